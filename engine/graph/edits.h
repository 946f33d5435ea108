#ifndef TENSORSIFT_ENGINE_GRAPH_EDITS_H_
#define TENSORSIFT_ENGINE_GRAPH_EDITS_H_

// Changes to a graph that keep its parts consistent. Mutators grow graphs with
// them, and the reducer shrinks graphs.

#include <cstdint>
#include <string>

#include "engine/graph/graph.h"

namespace tensorsift {

// A graph with more is large, and its tensors stay on the GPU.
inline constexpr double kLargeElements = 0x1p23;

// Null when there is none.
Tensor* FindTensor(Graph& graph, const std::string& name);

// Gives a valid tensor other sizes, and keeps its order of axes, its gaps and
// its zero strides. Its values go.
void Resize(Tensor& tensor, const Dims& dim);

// Resizes each op's results to what its operands now give, as far as it can.
void InferShapes(Graph& graph);

// Which sizes change together with the one that is named.
enum class Tie : uint8_t { kSameAxis, kSameSize, kNone };
void ChangeSize(Graph& graph, int tensor, int axis, int64_t size, Tie tie);

// Whether the tensor has sequence lengths or their sums, which edits keep.
bool HoldsLengths(const Graph& graph, const Tensor& tensor);

// Gives the tensors the size that one of them has on axis 1.
void EqualizeAxisOne(Graph& graph, const std::vector<std::string>& tensors,
                     size_t model);

// With the attributes that need it. Says whether the op had it.
bool EraseAttribute(Op& op, const std::string& name);

// Gives each scalar of shape [1] that is passed by value the rank of the op
// that reads it, as the frontend does.
void ExpandScalarRanks(Graph& graph);

// Drops unread inputs, and makes outputs of unread results.
void Prune(Graph& graph);

// Removes an op. Those that read its result read this operand of it instead.
void BypassOp(Graph& graph, int op, int operand);
// Removes ops. Their results that are still read become inputs.
void CutOps(Graph& graph, int first, int count);

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_GRAPH_EDITS_H_

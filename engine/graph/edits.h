// Edits that keep a graph's tensors and ops consistent with each other. The
// mutators use them to vary graphs, and the reducer to shrink them.

#ifndef TENSORSIFT_ENGINE_GRAPH_EDITS_H_
#define TENSORSIFT_ENGINE_GRAPH_EDITS_H_

#include <cstdint>
#include <string>

#include "engine/graph/case.h"

namespace tensorsift {

// Returns the tensor with this name, or null if there is none.
Tensor* FindTensor(Graph& graph, const std::string& name);

// Changes a valid tensor's sizes, keeping its order of axes, its gaps and its
// zero strides. The tensor's explicit values are discarded.
void Resize(Tensor& tensor, const Dims& dim);

// Resizes each op's results to the shapes that its operands imply. Stops at the
// first op that violates a constraint.
void InferShapes(Graph& graph);

// Which other axes ChangeSize changes, among those that had the same size: the
// same axis of every tensor, any axis of every tensor, or none.
enum class ResizeScope : uint8_t { kSameAxis, kSameSize, kNone };
// Sets one axis of the tensor with this index to `size`, changes the other axes
// that `scope` selects, and then infers the shapes of all results.
void ChangeSize(Graph& graph, int tensor, int axis, int64_t size,
                ResizeScope scope);

// Whether some op reads the tensor as sequence lengths, plain or cumulative.
// ChangeSize skips such a tensor, so that it keeps its values.
bool HoldsLengths(const Graph& graph, const Tensor& tensor);

// Whether the tensor's values are parameters of its op and not data, so that an
// edit of the data must keep them. That is so for sequence lengths, and for the
// scalars of a legacy call.
bool HoldsParameters(const Graph& graph, const Tensor& tensor);
// Returns whether any tensor lists its own values, not counting those
// for which HoldsParameters.
bool HasListedValues(const Case& test_case);

// Restores what the tensors of a legacy call have in common, after an edit of
// one of them. An output gets the type and layout of the input that it
// overwrites, and a virtual tensor the type of the output that it goes into.
// Other graphs are left unchanged.
void TieLegacyTensors(Graph& graph);

// Resizes axis 1 (channels or heads) of each named tensor to the size that it
// has in `tensors[model]`.
void EqualizeAxisOne(Graph& graph, const std::vector<std::string>& tensors,
                     size_t model);

// Erases an attribute, and every other attribute that depends on it. Returns
// whether the op had the attribute.
bool EraseAttribute(Op& op, const std::string& name);

// Gives each scalar of shape [1] that is passed by value the rank of the op
// that reads it, as the frontend does.
void ExpandScalarRanks(Graph& graph);

// Removes the tensors that no op reads or writes, and marks each result that no
// op reads as an output.
void Prune(Graph& graph);

// Removes the op with this index. Ops that read its result are rewired to read
// its input at position `operand`.
void BypassOp(Graph& graph, int op, int operand);
// Removes `count` ops, starting at index `first`. Any of their results that a
// remaining op reads becomes an input of the graph.
void CutOps(Graph& graph, int first, int count);

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_GRAPH_EDITS_H_

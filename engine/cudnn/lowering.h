// Turns a graph into cudnn-frontend's. Only the unity build includes this.

#ifndef TENSORSIFT_ENGINE_CUDNN_LOWERING_H_
#define TENSORSIFT_ENGINE_CUDNN_LOWERING_H_

// The frontend's own copy of this library must not be the first one seen.
// clang-format off
#include <nlohmann/json.hpp>
#include <cudnn_frontend.h>
// clang-format on

#include <cstdint>
#include <memory>
#include <vector>

#include "engine/graph/graph.h"
#include "engine/graph/op_spec.h"
#include "engine/graph/topology.h"

namespace tensorsift {
namespace fe = ::cudnn_frontend;

using FeTensor = std::shared_ptr<fe::graph::Tensor_attributes>;

fe::DataType_t ToCudnn(DataType type);

// How the variant pack names the tensor at this index of the graph.
inline int64_t UidOf(int tensor_index) { return tensor_index + 1; }

// Every dim, stride and attribute is passed on as written, right or wrong.
class Lowering {
 public:
  static void Lower(const Topology& topology, fe::graph::Graph& target);

  fe::graph::Graph& target() const { return *target_; }
  // Declares the tensor if no op has produced it.
  FeTensor Operand(const Tensor& tensor);
  // Describes the frontend's `result` as this tensor.
  void Define(const Tensor& tensor, const FeTensor& result);

 private:
  Lowering(const Topology& topology, fe::graph::Graph& target);
  void Describe(const Tensor& tensor,
                fe::graph::Tensor_attributes& lowered) const;

  const Topology* topology_;
  fe::graph::Graph* target_;
  std::vector<FeTensor> tensors_;
};

void LowerPointwise(const Node& node, Lowering& lowering);
void LowerReduction(const Node& node, Lowering& lowering);
void LowerMatmul(const Node& node, Lowering& lowering);
void LowerConv(const Node& node, Lowering& lowering);
void LowerAttention(const Node& node, Lowering& lowering);
void LowerMma(const Node& node, Lowering& lowering);

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_CUDNN_LOWERING_H_

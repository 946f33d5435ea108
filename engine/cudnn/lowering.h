// Turns a graph into cudnn-frontend's. Only the unity build includes this.

#ifndef TENSORSIFT_ENGINE_CUDNN_LOWERING_H_
#define TENSORSIFT_ENGINE_CUDNN_LOWERING_H_

// The frontend's own copy of this library must not be the first one seen.
// clang-format off
#include <nlohmann/json.hpp>
#include <cudnn_frontend.h>
// clang-format on

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include <absl/strings/ascii.h>

#include "engine/graph/graph.h"
#include "engine/graph/op_spec.h"
#include "engine/graph/topology.h"

namespace tensorsift {
namespace fe = ::cudnn_frontend;

using FeTensor = std::shared_ptr<fe::graph::Tensor_attributes>;

fe::DataType_t ToCudnn(DataType type);

// How the variant pack names the tensor at this index of the graph.
inline int64_t UidOf(int tensor_index) { return tensor_index + 1; }

// Choices are named after the frontend's, which it can read from JSON.
template <typename Enum>
Enum EnumNamed(const std::string& name) {
  return nlohmann::json(absl::AsciiStrToUpper(name)).get<Enum>();
}

// Every dim, stride and attribute is passed on as written, right or wrong.
class Lowering {
 public:
  static void Lower(const Topology& topology, fe::graph::Graph& target,
                    const std::vector<Field>& unset = {});

  fe::graph::Graph& target() const { return *target_; }

  // Declares the tensor if no op has produced it.
  FeTensor Operand(const Tensor& tensor);
  std::vector<FeTensor> Operands(const Node& node);
  // Null when the attribute is absent.
  FeTensor Attached(const Node& node, const std::string& attribute);
  // A result that the frontend wants to be handed. Null for null.
  FeTensor Declare(const Tensor* result);

  // Describes the frontend's `result` as this tensor.
  void Define(const Tensor& tensor, const FeTensor& result);
  // The same in pairs, for those that both sides have.
  template <size_t kCount>
  void Define(const std::vector<const Tensor*>& tensors,
              const std::array<FeTensor, kCount>& results) {
    for (size_t i = 0; i < std::min(tensors.size(), kCount); ++i) {
      if (tensors[i] != nullptr && results[i] != nullptr)
        Define(*tensors[i], results[i]);
    }
  }

  // Adds the compute type, and takes away what is to be left unset.
  template <typename Attributes>
  Attributes Finish(const Attributes& attributes, const Node& node) const {
    Attributes finished = Sets(Field::kAttributes) ? attributes : Attributes();
    if (Sets(Field::kCompute))
      finished.set_compute_data_type(ToCudnn(node.op->compute));
    return finished;
  }

 private:
  Lowering(const Topology& topology, fe::graph::Graph& target,
           std::vector<Field> unset);

  bool Sets(Field field) const {
    return std::ranges::count(unset_, field) == 0;
  }
  void Describe(const Tensor& tensor,
                fe::graph::Tensor_attributes& lowered) const;

  const Topology* topology_;
  fe::graph::Graph* target_;
  std::vector<Field> unset_;
  std::vector<FeTensor> tensors_;
};

void LowerPointwise(const Node& node, Lowering& lowering);
void LowerReduction(const Node& node, Lowering& lowering);
void LowerMatmul(const Node& node, Lowering& lowering);
void LowerConv(const Node& node, Lowering& lowering);
void LowerAttention(const Node& node, Lowering& lowering);
void LowerMma(const Node& node, Lowering& lowering);
void LowerNorm(const Node& node, Lowering& lowering);
void LowerResample(const Node& node, Lowering& lowering);
void LowerMovement(const Node& node, Lowering& lowering);
void LowerBlockScale(const Node& node, Lowering& lowering);
void LowerMoe(const Node& node, Lowering& lowering);

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_CUDNN_LOWERING_H_

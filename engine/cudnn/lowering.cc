#include "engine/cudnn/lowering.h"

#include <array>
#include <cstddef>

#include "engine/graph/layout.h"

namespace tensorsift {
fe::DataType_t ToCudnn(DataType type) {
  using enum fe::DataType_t;
  static constexpr std::array kTypes = {HALF,     BFLOAT16, FLOAT, DOUBLE,
                                        FP8_E4M3, FP8_E5M2, INT4,  INT8,
                                        UINT8,    INT32,    INT64, BOOLEAN};
  static_assert(kTypes.size() == kEnumNames<DataType>.size());
  return kTypes[static_cast<size_t>(type)];
}

Lowering::Lowering(const Topology& topology, fe::graph::Graph& target)
    : topology_(&topology),
      target_(&target),
      tensors_(topology.graph().tensors.size()) {}

void Lowering::Lower(const Topology& topology, fe::graph::Graph& target) {
  static constexpr std::array kFamilies = {LowerPointwise, LowerReduction,
                                           LowerMatmul,    LowerConv,
                                           LowerAttention, LowerMma};
  static_assert(kFamilies.size() == kEnumNames<Family>.size());
  // These reach only the tensors that the frontend makes inside an op.
  target.set_io_data_type(ToCudnn(topology.nodes().front().in[0]->type))
      .set_intermediate_data_type(fe::DataType_t::FLOAT)
      .set_compute_data_type(fe::DataType_t::FLOAT);
  Lowering lowering(topology, target);
  for (const Node& node : topology.nodes()) {
    kFamilies[static_cast<size_t>(node.spec->family)](node, lowering);
  }
}

FeTensor Lowering::Operand(const Tensor& tensor) {
  FeTensor& lowered = tensors_[topology_->IndexOf(tensor)];
  if (lowered == nullptr) {
    fe::graph::Tensor_attributes input;
    Describe(tensor, input);
    lowered = target_->tensor(input);
  }
  return lowered;
}

void Lowering::Define(const Tensor& tensor, const FeTensor& result) {
  Describe(tensor, *result);
  result->set_output(tensor.output);
  tensors_[topology_->IndexOf(tensor)] = result;
}

void Lowering::Describe(const Tensor& tensor,
                        fe::graph::Tensor_attributes& lowered) const {
  Dims dim = tensor.dim;
  Dims stride = tensor.stride;
  // An mma's matrices get the batch axis that cuDNN's matmul is documented
  // with.
  if (topology_->Has(Family::kMma) && tensor.rank() == 2) {
    dim.insert(dim.begin(), 1);
    stride.insert(stride.begin(), SpanElements(tensor));
  }
  lowered.set_name(tensor.name)
      .set_uid(UidOf(topology_->IndexOf(tensor)))
      .set_data_type(ToCudnn(tensor.type))
      .set_dim(dim)
      .set_stride(stride)
      .set_alignment(tensor.alignment)
      .set_is_pass_by_value(tensor.by_value);
}

}  // namespace tensorsift

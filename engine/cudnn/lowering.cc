#include "engine/cudnn/lowering.h"

#include <array>
#include <cstddef>

#include "engine/graph/lowered.h"

namespace tensorsift {
fe::DataType_t ToCudnn(DataType type) {
  using enum fe::DataType_t;
  static constexpr std::array kTypes = {
      HALF, BFLOAT16, FLOAT, DOUBLE, FP8_E4M3, FP8_E5M2, INT4,
      INT8, UINT8,    INT32, INT64,  BOOLEAN,  FP4_E2M1, FP8_E8M0};
  static_assert(kTypes.size() == kEnumNames<DataType>.size());
  return kTypes[static_cast<size_t>(type)];
}

Lowering::Lowering(const Topology& topology, fe::graph::Graph& target,
                   std::vector<Field> unset)
    : topology_(&topology),
      target_(&target),
      unset_(std::move(unset)),
      tensors_(topology.graph().tensors.size()) {}

void Lowering::Lower(const Topology& topology, fe::graph::Graph& target,
                     const std::vector<Field>& unset) {
  static constexpr std::array kFamilies = {
      LowerPointwise, LowerReduction,  LowerMatmul, LowerConv,
      LowerAttention, LowerMma,        LowerNorm,   LowerResample,
      LowerMovement,  LowerBlockScale, LowerMoe};
  static_assert(kFamilies.size() == kEnumNames<Family>.size());
  Lowering lowering(topology, target, unset);
  // These reach only the tensors that the frontend makes inside an op.
  if (lowering.Sets(Field::kInputType))
    target.set_io_data_type(ToCudnn(topology.nodes().front().in[0]->type));
  if (lowering.Sets(Field::kResultType))
    target.set_intermediate_data_type(fe::DataType_t::FLOAT);
  if (lowering.Sets(Field::kCompute))
    target.set_compute_data_type(fe::DataType_t::FLOAT);
  for (const Node& node : topology.nodes()) {
    kFamilies[static_cast<size_t>(node.spec->family)](node, lowering);
    for (const auto& [tensor, offsets] : node.ragged)
      lowering.Operand(*tensor)->set_ragged_offset(lowering.Operand(*offsets));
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

std::vector<FeTensor> Lowering::Operands(const Node& node) {
  std::vector<FeTensor> in;
  in.reserve(node.in.size());
  for (const Tensor* tensor : node.in) in.push_back(Operand(*tensor));
  return in;
}

FeTensor Lowering::Attached(const Node& node, const std::string& attribute) {
  const Tensor* tensor = node.Attached(attribute);
  return tensor == nullptr ? nullptr : Operand(*tensor);
}

FeTensor Lowering::Declare(const Tensor* result) {
  if (result == nullptr) return nullptr;
  FeTensor declared = Operand(*result);
  declared->set_output(result->output);
  return declared;
}

void Lowering::Define(const Tensor& tensor, const FeTensor& result) {
  Describe(tensor, *result);
  result->set_output(tensor.output);
  tensors_[topology_->IndexOf(tensor)] = result;
}

void Lowering::Describe(const Tensor& tensor,
                        fe::graph::Tensor_attributes& lowered) const {
  const Tensor given = AsLowered(tensor, *topology_);
  const bool input = topology_->RoleOf(tensor) == Role::kInput;
  lowered.set_name(given.name)
      .set_uid(UidOf(topology_->IndexOf(tensor)))
      .set_alignment(given.alignment)
      .set_is_pass_by_value(given.by_value);
  if (Sets(input ? Field::kInputType : Field::kResultType))
    lowered.set_data_type(ToCudnn(given.type));
  if (Sets(input ? Field::kInputDim : Field::kResultDim))
    lowered.set_dim(given.dim);
  if (Sets(input ? Field::kInputStride : Field::kResultStride))
    lowered.set_stride(given.stride);
}

}  // namespace tensorsift

// Turns a graph's tensors and scalars into the descriptors and arguments of
// legacy calls.

#include "engine/legacy/plan_builder.h"

#include <algorithm>
#include <map>

namespace tensorsift::legacy {

std::optional<Constant> ConstantOf(DataType type) {
  using enum DataType;
  static const auto* const kNames = new std::map<DataType, const char*>{
      {kF16, "HALF"},   {kBf16, "BFLOAT16"}, {kF32, "FLOAT"},
      {kF64, "DOUBLE"}, {kE4m3, "FP8_E4M3"}, {kE5m2, "FP8_E5M2"},
      {kI8, "INT8"},    {kU8, "UINT8"},      {kI32, "INT32"},
      {kI64, "INT64"},  {kBool, "BOOLEAN"}};
  if (!kNames->contains(type)) return std::nullopt;
  return Constant{absl::StrCat("CUDNN_DATA_", kNames->at(type))};
}

Dims Extended(Dims list, size_t size, int64_t filler) {
  list.resize(std::max(list.size(), size), filler);
  return list;
}

Descriptor PlanBuilder::Describe(const std::string& kind, std::string setter,
                                 std::vector<Argument> arguments,
                                 const Tensor* tensor) {
  const Descriptor descriptor{static_cast<int>(plan_.descriptors.size())};
  plan_.descriptors.push_back({kind, IndexOf(tensor)});
  arguments.insert(arguments.begin(), descriptor);
  SetUp(std::move(setter), std::move(arguments));
  return descriptor;
}

Argument PlanBuilder::Describe(const Tensor* tensor, int least_rank) {
  if (tensor == nullptr) return Null();
  const auto known = std::ranges::find(plan_.descriptors, IndexOf(tensor),
                                       &DescriptorSpec::tensor);
  if (known != plan_.descriptors.end() && known->kind == "Tensor")
    return Descriptor{static_cast<int>(known - plan_.descriptors.begin())};
  const Dims dim = Extended(tensor->dim, least_rank, 1);
  // Repeating the last stride keeps both NCHW and NHWC packed.
  return Describe(
      "Tensor", "cudnnSetTensorNdDescriptor",
      {ConstantOf(tensor->type).value_or(Constant()), std::ssize(dim), dim,
       Extended(tensor->stride, least_rank, tensor->stride.back())},
      tensor);
}

Argument PlanBuilder::Data(const Tensor* tensor) const {
  if (tensor == nullptr) return Null();
  return Address{IndexOf(tensor)};
}

Real PlanBuilder::Pointer(const Factor& factor, const Tensor& scaled) const {
  return {scaled.type == DataType::kF64 ? Real::As::kDouble : Real::As::kFloat,
          IndexOf(factor.scalar), factor.constant};
}

Real PlanBuilder::Number(const Tensor* scalar) const {
  return {.tensor = IndexOf(scalar)};
}

}  // namespace tensorsift::legacy

#include "oracle/family.h"

#include <array>
#include <cstddef>

namespace tensorsift {
std::vector<double>* Draft::Generated(const Tensor& tensor) const {
  const bool generated =
      topology.RoleOf(tensor) == Role::kInput && tensor.values.empty();
  return generated ? &inputs[topology.IndexOf(tensor)] : nullptr;
}

// By name, so that a tensor keeps its values when others come and go.
SplitMix Draft::StreamOf(const Tensor& tensor) const {
  return SplitMix(SplitMix(data.seed).Next() ^ StableHash(tensor.name));
}

Bounds Draft::Exactly(const Tensor& input) const {
  Bounds bounds;
  for (double value : inputs[topology.IndexOf(input)])
    bounds.push_back(Bound::Exactly(value));
  return bounds;
}

std::optional<std::vector<Bounds>> Draft::Operands(const Node& node) const {
  std::vector<Bounds> tensors(inputs.size());
  for (const Tensor* tensor : node.Operands()) {
    if (topology.RoleOf(*tensor) != Role::kInput) return std::nullopt;
    tensors[topology.IndexOf(*tensor)] = Exactly(*tensor);
  }
  return tensors;
}

FamilyOracle OracleOf(Family family) {
  static constexpr std::array kFamilies = {
      PointwiseOracle, ReductionOracle,  MatmulOracle, ConvOracle,
      AttentionOracle, MmaOracle,        NormOracle,   ResampleOracle,
      MovementOracle,  BlockScaleOracle, MoeOracle};
  static_assert(kFamilies.size() == kEnumNames<Family>.size());
  return kFamilies[static_cast<size_t>(family)]();
}

}  // namespace tensorsift

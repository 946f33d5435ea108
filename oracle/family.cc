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

FamilyOracle OracleOf(Family family) {
  static constexpr std::array kFamilies = {PointwiseOracle, ReductionOracle,
                                           MatmulOracle,    ConvOracle,
                                           AttentionOracle, MmaOracle};
  static_assert(kFamilies.size() == kEnumNames<Family>.size());
  return kFamilies[static_cast<size_t>(family)]();
}

}  // namespace tensorsift

// Builds the tables of all families and all ops, and answers which families a
// graph contains.

#include "engine/graph/family.h"

#include <algorithm>
#include <functional>

namespace tensorsift {

const FamilySpec& FamilyOf(Family family) {
  static const auto* const kFamilies = new auto(TabulateFamilies(
      []<Family kFamily> { return DescribeFamily<kFamily>(); }));
  return (*kFamilies)[static_cast<size_t>(family)];
}

const FamilySpec& FamilyOf(const Op& op) {
  return FamilyOf(FindOpSpec(op.name)->family);
}

const std::vector<OpSpec>& AllOpSpecs() {
  static const auto* const kSpecs = [] {
    auto* specs = new std::vector<OpSpec>;
    for (Family family : AllValues<Family>())
      std::ranges::copy(FamilyOf(family).ops, std::back_inserter(*specs));
    return specs;
  }();
  return *kSpecs;
}

const OpSpec* FindOpSpec(absl::string_view name) {
  const auto found = std::ranges::find(AllOpSpecs(), name, &OpSpec::name);
  return found == AllOpSpecs().end() ? nullptr : &*found;
}

std::vector<Family> FamiliesIn(const Topology& topology) {
  std::vector<Family> families;
  for (Family family : AllValues<Family>()) {
    if (topology.Has(family)) families.push_back(family);
  }
  std::ranges::sort(families, std::greater(),
                    [](Family family) { return FamilyOf(family).precedence; });
  return families;
}

bool HasFamilyThat(const Topology& topology, bool FamilySpec::* property) {
  return std::ranges::any_of(AllValues<Family>(), [&](Family family) {
    return topology.Has(family) && FamilyOf(family).*property;
  });
}

bool HasOperands(const Topology& topology, Operands operands) {
  return std::ranges::any_of(AllValues<Family>(), [&](Family family) {
    return topology.Has(family) && FamilyOf(family).operands == operands;
  });
}

}  // namespace tensorsift

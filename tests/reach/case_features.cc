// Sorts sizes and attributes into ranges, and joins those with a graph's
// traits.

#include "tests/reach/case_features.h"

#include <algorithm>
#include <cmath>
#include <variant>
#include <vector>

#include <absl/strings/str_cat.h>

#include "engine/graph/traits.h"
#include "fuzz/judge/pair_features.h"

namespace tensorsift::reach {

namespace {

// Returns a range such as "8 to 63". Each is 8 times as long as the one before.
std::string RangeOf(int64_t number) {
  if (number < 0) return "negative";
  if (number <= 1) return absl::StrCat(number);
  int64_t low = 2;
  for (const int64_t next : {8, 64, 512, 4096, 65536}) {
    if (number < next) return absl::StrCat(low, " to ", next - 1);
    low = next;
  }
  return absl::StrCat(low, " or more");
}

std::string KindOf(double number) {
  if (number == 0) return "0";
  return absl::StrCat(number < 0 ? "negative, " : "",
                      std::fmod(number, 0.125) == 0 ? "a" : "no",
                      " multiple of 1/8");
}

void AddRanges(const Node& node, std::set<std::string>& ranges) {
  // The first two operands determine nearly all other sizes.
  for (size_t i = 0; i < std::min<size_t>(node.in.size(), 2); ++i) {
    const Dims& dim = node.in[i]->dim;
    for (size_t axis = 0; axis < dim.size(); ++axis)
      ranges.insert(absl::StrCat("axis ", axis, " of operand ", i, " is ",
                                 RangeOf(dim[axis])));
  }
  for (const auto& [name, value] : node.op->attributes) {
    if (const auto* real = std::get_if<double>(&value)) {
      ranges.insert(absl::StrCat(name, " is ", KindOf(*real)));
    } else if (const auto* number = std::get_if<int64_t>(&value)) {
      ranges.insert(absl::StrCat(name, " is ", RangeOf(*number)));
    } else if (const auto* list = std::get_if<Dims>(&value);
               list != nullptr && !list->empty()) {
      ranges.insert(absl::StrCat("largest ", name, " is ",
                                 RangeOf(std::ranges::max(*list))));
    }
  }
}

bool ReadsAnInputTwice(const Topology& topology) {
  std::set<const Tensor*> read;
  for (const Node& node : topology.nodes()) {
    for (const Tensor* operand : node.Operands()) {
      if (topology.RoleOf(*operand) == Role::kInput &&
          !read.insert(operand).second)
        return true;
    }
  }
  return false;
}

}  // namespace

CaseFeatures FeaturesOf(const Topology& topology) {
  const Family family = judge::MainFamilyOf(topology);
  const std::vector<std::string> paired = judge::PairFeaturesOf(topology);
  CaseFeatures features{.family = std::string(Name(family)),
                        .traits = {paired.begin(), paired.end()}};
  if (ReadsAnInputTwice(topology)) features.traits.insert("input read twice");
  AddRanges(
      *std::ranges::find(topology.nodes(), family,
                         [](const Node& node) { return node.spec->family; }),
      features.ranges);
  for (const std::string& trait : TraitsOf(topology)) {
    // These traits describe values that a case lists. A generated case gets its
    // values from a seed.
    if (!trait.starts_with("own values")) features.all.insert(trait);
  }
  features.all.insert(features.traits.begin(), features.traits.end());
  features.all.insert(features.ranges.begin(), features.ranges.end());
  return features;
}

}  // namespace tensorsift::reach

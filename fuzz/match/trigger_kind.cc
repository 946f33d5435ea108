// Holds the table of trigger kinds.

#include "fuzz/match/trigger_kind.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>

#include "engine/graph/family.h"
#include "engine/rules/signature.h"
#include "fuzz/judge/pair_features.h"
#include "oracle/inputs.h"

namespace tensorsift::match {

namespace {

bool IsOperandStrideTrait(const Trait& trait) {
  static const LazyRE2 kIds = {
      "unaligned_rows|strided_list|stats_gaps|stats_not_row_major"};
  return RE2::FullMatch(trait.id, *kIds);
}

}  // namespace

std::string TriggerKindOf(const Trait& trait) {
  struct Kind {
    const char* name;
    LazyRE2 ids;
  };
  static const std::array<Kind, 9> kKinds = {
      {{kStridesKind,
        {"(input|filter|output)_(gaps|overlaps|permuted|column_major|"
         "odd_unit_stride)|mixed_layouts"}},
       {"span", {"span_past_.*|stride_past_int32"}},
       {"scale", {"(negative|zero)_scale"}},
       {"band", {"causal|bottom_right|(left|right)_bound"}},
       {"narrow type", {"type:(e4m3|e5m2|e2m1|i8|u8|i4)"}},
       {"ReLU's options", {"clip|slope.*"}},
       {"average", {"mode:avgpool_.*"}},
       {"extremum", {"mode:(min|max|amax)"}},
       {"comparison", {"op:cmp_.*"}}}};
  if (IsOperandStrideTrait(trait)) return kStridesKind;
  for (const Kind& kind : kKinds) {
    if (RE2::FullMatch(trait.id, *kind.ids)) return kind.name;
  }
  return trait.id;
}

std::string OperandTriggerKindOf(const Trait& trait) {
  std::string kind = TriggerKindOf(trait);
  if (kind != kStridesKind) return kind;
  return trait.id.substr(0, trait.id.find('_') + 1) + kind;
}

std::set<std::string> TriggerKindsOf(const std::vector<Trait>& traits) {
  std::set<std::string> kinds;
  for (const Trait& trait : traits) kinds.insert(TriggerKindOf(trait));
  return kinds;
}

bool IsUseOfFrontend(const std::string& kind) {
  return kind == "override_shapes" || kind.starts_with("transfer:");
}

bool IsOrdinaryData(const std::string& kind) {
  return kind == TraitOf(Pattern::kRandom).value_or(Trait()).id;
}

bool IsUsualRankOrType(const Trait& trait) {
  static const LazyRE2 kIds = {"rank:[3-5]|type:b?f16"};
  return RE2::FullMatch(trait.id, *kIds);
}

std::set<std::string> OperandStrideTraitsOf(const Topology& topology) {
  std::set<std::string> ids;
  for (const Trait& trait : DescribeTraits(topology)) {
    if (IsOperandStrideTrait(trait)) ids.insert(trait.id);
  }
  return ids;
}

const Node& MainNodeOf(const Topology& topology) {
  return *std::ranges::find(topology.nodes(), judge::MainFamilyOf(topology),
                            [](const Node& node) { return node.spec->family; });
}

Pattern ExactPatternFor(const Topology& topology) {
  return oracle::HasLongSums(topology) ? Pattern::kSparse : Pattern::kIntegers;
}

}  // namespace tensorsift::match

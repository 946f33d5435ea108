// Derives from the ops' specs which features exclude each other, and lists the
// exclusions that the specs do not show.

#include "fuzz/store/impossible.h"

#include <algorithm>
#include <array>
#include <optional>
#include <vector>

#include <absl/strings/str_split.h>

#include "engine/graph/family.h"

namespace tensorsift::store {

namespace {

using NamePair = std::pair<absl::string_view, absl::string_view>;

// The attribute that a trait needs, for the traits whose id is not that
// attribute's name.
constexpr auto kNeededAttributes = std::to_array<NamePair>({
    {"broadcast_bias", "bias"},
    {"broadcast_dropout_mask", "dropout_mask"},
    {"paged|ragged_table", "k_table"},
    {"max_or_sum_exp", "max"},
    {"composite|override_shapes", "implementation"},
    {"score_mod", "score_term"},
    {"cu_seq_len", "cu_q_lengths"},
    {"max_total_seq_len", "total_queries"},
    {"gather|scatter", "token_index"},
    {"argmax", "index"},
    {"edge_val_pad|neg_inf_pad", "padding_mode"},
    {"asymmetric_padding", "post_padding"},
    {"strided", "stride"},
});

// In each row, every trait on the left excludes every other one on the right.
// An entry is a trait's id, or a kind of trait such as "rank".
constexpr auto kExclusions = std::to_array<NamePair>({
    {"rank", "rank"},
    {"transfer", "transfer"},
    {"launch", "launch"},
    {"damage", "damage"},
    {"names", "names"},
    {"legacy|overwrites|per_activation",
     "transfer|launch|damage|names|knob_seed|kernel_cache|override_shapes|"
     "sm_count|opensource|unset|calls|vectorized|reordered"},
    {"channels_last", "mixed_layouts"},
    {"override_shapes", "composite|op:slice"},
    {"causal", "right_bound"},
    {"score_causal", "causal|right_bound|bottom_right"},
    {"dropout", "dropout_mask|broadcast_dropout_mask"},
    {"negative_scale", "zero_scale"},
    {"decode", "s_q_above_s_kv"},
    {"ragged|ragged_table|ragged_multiplier|head_major", "fused"},
    {"edge_val_pad", "neg_inf_pad"},
    {"gather", "scatter"},
    {"log_softmax", "fast_softmax"},
});

// Whether the list, which is written as "a|b", has the trait's id or its kind.
bool Lists(absl::string_view list, const Trait& trait) {
  for (absl::string_view entry : absl::StrSplit(list, '|')) {
    if (entry == trait.id || entry == trait.kind()) return true;
  }
  return false;
}

// Whether a graph has just one op of the family. Norms and the legacy calls
// often have a forward and a backward op together.
bool HasOneOp(Family family) {
  const FamilySpec& spec = FamilyOf(family);
  return spec.role >= FusionRole::kReduction && !spec.is_legacy &&
         family != Family::kNorm;
}

bool HasMode(const OpSpec& op, const Trait& trait) {
  const AttributeSpec* mode = op.FindAttribute("mode");
  return trait.kind() == "mode" && mode != nullptr &&
         std::ranges::count(mode->choices, trait.value()) > 0;
}

// Whether the op is one that gives a graph the trait, by its name, its mode or
// an attribute.
bool Gives(const OpSpec& op, const Trait& trait) {
  if (trait.kind() == "op") return op.name == trait.value();
  const auto row = std::ranges::find_if(
      kNeededAttributes,
      [&](const NamePair& needs) { return Lists(needs.first, trait); });
  return HasMode(op, trait) || op.FindAttribute(row == kNeededAttributes.end()
                                                    ? trait.id
                                                    : row->second) != nullptr;
}

// A feature, and what it demands of a graph of one family.
struct FeatureDemands {
  FeatureDemands(Family family, const std::string& name) {
    // The feature "fused" is no trait.
    const Trait* found = FindTrait(name);
    trait = found != nullptr ? *found : Trait{.name = name, .id = name};
    for (const OpSpec& op : FamilyOf(family).ops) {
      if (HasOneOp(family) && Gives(op, trait)) ops.push_back(&op);
      is_own_mode = is_own_mode || HasMode(op, trait);
    }
    for (const auto& [left, right] : kExclusions)
      sides.emplace_back(Lists(left, trait), Lists(right, trait));
  }

  bool Excludes(const FeatureDemands& other) const {
    for (size_t row = 0; row < sides.size(); ++row) {
      if (sides[row].first && other.sides[row].second) return true;
    }
    return (is_own_mode && other.is_own_mode) ||
           (!ops.empty() && !other.ops.empty() &&
            std::ranges::find_first_of(ops, other.ops) == ops.end());
  }

  Trait trait;
  // The graph needs one of these ops. An empty list demands nothing.
  std::vector<const OpSpec*> ops;
  // Whether the feature is a mode of the family's op.
  bool is_own_mode = false;
  // Whether the feature is on the left and on the right of each exclusion.
  std::vector<std::pair<bool, bool>> sides;
};

}  // namespace

bool CannotExist(const Trait& trait) { return trait.id == "output_overlaps"; }

std::set<FeaturePair> ImpossiblePairs(const std::string& family,
                                      const std::set<std::string>& features) {
  // A campaign that another release has stored may name an unknown family.
  const std::optional<Family> known = FromName<Family>(family);
  if (!known) return {};
  std::set<FeaturePair> pairs;
  std::vector<FeatureDemands> earlier;
  for (const std::string& name : features) {
    FeatureDemands second(*known, name);
    for (const FeatureDemands& first : earlier) {
      if (first.Excludes(second) || second.Excludes(first))
        pairs.emplace(first.trait.name, name);
    }
    earlier.push_back(std::move(second));
  }
  return pairs;
}

}  // namespace tensorsift::store

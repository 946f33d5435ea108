// Compares each tensor's strides with the layouts that applications usually
// use, and turns the differences into traits.

#include "engine/graph/layout_traits.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <set>

#include <absl/strings/str_cat.h>

#include "engine/graph/family.h"

namespace tensorsift {

namespace {

// The kind of tensor that a layout trait is about.
enum Part : uint8_t { kInput, kFilter, kOutput };
constexpr std::array kParts = {"input", "filter", "output"};

// A way in which one tensor's layout differs from a usual packed one.
enum Oddity : uint8_t {
  kOverlaps,
  kGaps,
  kPermuted,
  kColumnMajor,
  kOddUnitAxisStride
};
constexpr std::array kOddityNames = {"overlaps", "has gaps", "is permuted",
                                     "is column-major",
                                     "has an odd stride on a size-1 axis"};

constexpr std::array kOddityIds = {"overlaps", "gaps", "permuted",
                                   "column_major", "odd_unit_stride"};

Trait OddityTrait(size_t part, size_t oddity, bool notable = true) {
  return {absl::StrCat(kParts[part], " ", kOddityNames[oddity]), notable,
          absl::StrCat(kParts[part], "_", kOddityIds[oddity])};
}

// The layout traits that describe the graph as a whole.
enum Property : uint8_t {
  kLayoutsDiffer,
  kLowAlignment,
  kChannelsLast,
  kByValue,
  kPast2Gib,
  kPast4Gib
};
constexpr std::array kProperties = {
    std::pair("layouts differ", "mixed_layouts"),
    std::pair("low alignment", "low_alignment"),
    std::pair("channels last", "channels_last"),
    std::pair("by value", "by_value"),
    std::pair("span past 2 GiB", "span_past_2gib"),
    std::pair("span past 4 GiB", "span_past_4gib")};

Trait TraitOf(Property property, bool notable = true) {
  return {kProperties[property].first, notable, kProperties[property].second};
}

Part PartOf(const Topology& topology, const Tensor& tensor) {
  if (tensor.output) return kOutput;
  const bool is_filter =
      std::ranges::any_of(topology.nodes(), [&](const Node& node) {
        const auto filter = FamilyOf(node).filter;
        return filter != nullptr && filter(node) == &tensor;
      });
  return is_filter ? kFilter : kInput;
}

std::vector<Oddity> OdditiesOf(const Tensor& tensor,
                               const std::vector<AxisOrder>& usual,
                               bool matrices) {
  // A tensor whose elements share addresses has no meaningful order of axes, so
  // nothing else is reported for it.
  if (FindOverlap(tensor).kind != Overlap::Kind::kNone) return {kOverlaps};
  std::vector<Oddity> oddities;
  if (SpanElements(tensor) > ElementCount(tensor.dim))
    oddities.push_back(kGaps);
  const auto follows = [&](const AxisOrder& order) {
    return Follows(tensor, order);
  };
  if (std::ranges::none_of(usual, follows)) {
    oddities.push_back(kPermuted);
    return oddities;
  }
  const bool plain = std::ranges::any_of(usual, [&](const AxisOrder& order) {
    return tensor.stride == PackedStrides(tensor.dim, order);
  });
  if (oddities.empty() && !plain) oddities.push_back(kOddUnitAxisStride);
  if (matrices && !follows(usual.front())) oddities.push_back(kColumnMajor);
  return oddities;
}

bool HoldsMatrices(const Topology& topology, int rank) {
  return HasOperands(topology, Operands::kMatrices) ||
         (rank <= 3 && !HasOperands(topology, Operands::kImages));
}

}  // namespace

std::vector<AxisOrder> UsualOrders(const Topology& topology, int rank) {
  if (rank == 1) return {RowMajor(rank)};
  if (rank == 4 && HasOperands(topology, Operands::kHeads))
    return {RowMajor(rank), {0, 2, 1, 3}, {2, 0, 1, 3}};
  return {RowMajor(rank), HoldsMatrices(topology, rank) ? ColumnMajor(rank)
                                                        : ChannelsLast(rank)};
}

bool Follows(const Tensor& tensor, const AxisOrder& order) {
  int64_t previous = INT64_MAX;
  for (int axis : order) {
    if (tensor.dim[axis] == 1) continue;
    if (tensor.stride[axis] > previous) return false;
    previous = tensor.stride[axis];
  }
  return true;
}

std::vector<Trait> LayoutTraits(const Topology& topology) {
  const int rank = topology.nodes().front().in[0]->rank();
  const bool matrices = HoldsMatrices(topology, rank);
  const std::vector<AxisOrder> usual = UsualOrders(topology, rank);
  std::set<std::pair<Part, Oddity>> found;
  bool has_first_order_only = false;
  bool has_last_order_only = false;
  bool low_alignment = false;
  bool by_value = false;
  int64_t span = 0;
  for (const Tensor& tensor : topology.graph().tensors) {
    by_value = by_value || tensor.by_value;
    if (topology.RoleOf(tensor) == Role::kVirtual || tensor.by_value) continue;
    const std::vector<AxisOrder> orders =
        tensor.rank() == rank ? usual : UsualOrders(topology, tensor.rank());
    span = std::max(span, SpanBytes(tensor));
    const std::vector<Oddity> oddities = OdditiesOf(tensor, orders, matrices);
    for (Oddity oddity : oddities)
      found.emplace(PartOf(topology, tensor), oddity);
    low_alignment = low_alignment || tensor.alignment < kDefaultAlignment;
    if (std::ranges::count(oddities, kOverlaps) > 0) continue;
    has_first_order_only =
        has_first_order_only ||
        (Follows(tensor, orders.front()) && !Follows(tensor, orders.back()));
    has_last_order_only =
        has_last_order_only ||
        (Follows(tensor, orders.back()) && !Follows(tensor, orders.front()));
  }

  std::vector<Trait> traits;
  traits.reserve(found.size());
  for (const auto& [part, oddity] : found) {
    // Column-major operands are common in a matmul, so that trait is not
    // notable there.
    traits.push_back(OddityTrait(
        part, oddity,
        oddity != kColumnMajor || !HasOperands(topology, Operands::kMatrices)));
  }
  if (!matrices && !HasOperands(topology, Operands::kHeads) &&
      has_last_order_only)
    traits.push_back(
        TraitOf(has_first_order_only ? kLayoutsDiffer : kChannelsLast,
                has_first_order_only));
  if (low_alignment) traits.push_back(TraitOf(kLowAlignment));
  if (by_value)
    traits.push_back(TraitOf(
        kByValue, !HasFamilyThat(topology, &FamilySpec::has_statistics)));
  if (span > int64_t{1} << 31) traits.push_back(TraitOf(kPast2Gib));
  if (span > int64_t{1} << 32) traits.push_back(TraitOf(kPast4Gib));
  return traits;
}

std::vector<Trait> AllLayoutTraits() {
  std::vector<Trait> traits;
  traits.reserve(kProperties.size() + kParts.size() * kOddityNames.size());
  for (size_t property = 0; property < kProperties.size(); ++property)
    traits.push_back(TraitOf(static_cast<Property>(property)));
  for (size_t part = 0; part < kParts.size(); ++part) {
    for (size_t oddity = 0; oddity < kOddityNames.size(); ++oddity)
      traits.push_back(OddityTrait(part, oddity));
  }
  return traits;
}

}  // namespace tensorsift

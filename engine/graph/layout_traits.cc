#include "engine/graph/layout_traits.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <set>

#include <absl/strings/str_cat.h>

#include "engine/graph/conv.h"

namespace tensorsift {

namespace {

enum Part : uint8_t { kInput, kFilter, kOutput };
constexpr std::array kParts = {"input", "filter", "output"};

enum Quirk : uint8_t { kOverlaps, kGaps, kPermuted, kColumnMajor, kUnitStride };
constexpr std::array kQuirks = {"overlaps", "has gaps", "is permuted",
                                "is column-major",
                                "has an odd stride on a size-1 axis"};

constexpr const char* kLayoutsDiffer = "layouts differ";
constexpr const char* kLowAlignment = "low alignment";
constexpr const char* kChannelsLast = "channels last";
constexpr const char* kByValue = "by value";
constexpr const char* kPast2Gib = "span past 2 GiB";
constexpr const char* kPast4Gib = "span past 4 GiB";

std::string NameOf(size_t part, size_t quirk) {
  return absl::StrCat(kParts[part], " ", kQuirks[quirk]);
}

Part PartOf(const Topology& topology, const Tensor& tensor) {
  if (tensor.output) return kOutput;
  const bool filter =
      std::ranges::any_of(topology.nodes(), [&](const Node& node) {
        return node.spec->family == Family::kConv &&
               &PartsOf(node).w == &tensor;
      });
  return filter ? kFilter : kInput;
}

std::vector<Quirk> QuirksOf(const Tensor& tensor,
                            const std::vector<AxisOrder>& usual,
                            bool matrices) {
  // Where elements share addresses, there is no order of axes to speak of.
  if (FindOverlap(tensor).kind != Overlap::Kind::kNone) return {kOverlaps};
  std::vector<Quirk> quirks;
  if (SpanElements(tensor) > ElementCount(tensor.dim)) quirks.push_back(kGaps);
  const auto follows = [&](const AxisOrder& order) {
    return Follows(tensor, order);
  };
  if (std::ranges::none_of(usual, follows)) {
    quirks.push_back(kPermuted);
    return quirks;
  }
  const bool plain = std::ranges::any_of(usual, [&](const AxisOrder& order) {
    return tensor.stride == PackedStrides(tensor.dim, order);
  });
  if (quirks.empty() && !plain) quirks.push_back(kUnitStride);
  if (matrices && !follows(usual.front())) quirks.push_back(kColumnMajor);
  return quirks;
}

bool HoldsMatrices(const Topology& topology, int rank) {
  return topology.Has(Family::kMatmul) ||
         (rank <= 3 && !topology.Has(Family::kConv) &&
          !topology.Has(Family::kResample));
}

}  // namespace

std::vector<AxisOrder> UsualOrders(const Topology& topology, int rank) {
  if (rank == 1) return {RowMajor(rank)};
  if (rank == 4 && topology.Has(Family::kAttention))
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
  std::set<std::pair<Part, Quirk>> found;
  bool only_first = false;
  bool only_later = false;
  bool low_alignment = false;
  bool by_value = false;
  int64_t span = 0;
  for (const Tensor& tensor : topology.graph().tensors) {
    by_value = by_value || tensor.by_value;
    if (topology.RoleOf(tensor) == Role::kVirtual || tensor.by_value) continue;
    const std::vector<AxisOrder> orders =
        tensor.rank() == rank ? usual : UsualOrders(topology, tensor.rank());
    span = std::max(span, SpanBytes(tensor));
    const std::vector<Quirk> quirks = QuirksOf(tensor, orders, matrices);
    for (Quirk quirk : quirks) found.emplace(PartOf(topology, tensor), quirk);
    low_alignment = low_alignment || tensor.alignment < kDefaultAlignment;
    if (std::ranges::count(quirks, kOverlaps) > 0) continue;
    only_first = only_first || (Follows(tensor, orders.front()) &&
                                !Follows(tensor, orders.back()));
    only_later = only_later || (Follows(tensor, orders.back()) &&
                                !Follows(tensor, orders.front()));
  }

  std::vector<Trait> traits;
  traits.reserve(found.size());
  for (const auto& [part, quirk] : found) {
    // A matmul takes transposed operands as a matter of course.
    traits.push_back(
        {NameOf(part, quirk),
         quirk != kColumnMajor ||
             !(topology.Has(Family::kMatmul) || topology.Has(Family::kMoe))});
  }
  if (!matrices && !topology.Has(Family::kAttention) && only_later)
    traits.push_back({only_first ? kLayoutsDiffer : kChannelsLast, only_first});
  if (low_alignment) traits.push_back({kLowAlignment, true});
  if (by_value) traits.push_back({kByValue, !topology.Has(Family::kNorm)});
  if (span > int64_t{1} << 31) traits.push_back({kPast2Gib, true});
  if (span > int64_t{1} << 32) traits.push_back({kPast4Gib, true});
  return traits;
}

std::vector<std::string> LayoutTraitNames() {
  std::vector<std::string> names = {kLayoutsDiffer, kLowAlignment,
                                    kChannelsLast,  kByValue,
                                    kPast2Gib,      kPast4Gib};
  for (size_t part = 0; part < kParts.size(); ++part) {
    for (size_t quirk = 0; quirk < kQuirks.size(); ++quirk)
      names.push_back(NameOf(part, quirk));
  }
  return names;
}

}  // namespace tensorsift

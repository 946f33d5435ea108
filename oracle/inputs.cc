#include "oracle/inputs.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>

#include <absl/container/flat_hash_map.h>

#include "engine/graph/layout.h"
#include "oracle/family.h"
#include "oracle/indexing.h"

namespace tensorsift {
namespace {

struct IntegerRange {
  int64_t largest;
  bool with_zero;
};

// The largest integers whose sums of products stay exact in every tensor. Sums
// get no zeros, so that no term can go missing unseen.
IntegerRange ChooseIntegers(const Topology& topology) {
  constexpr int64_t kLargest = 7;
  int64_t terms = 1;
  for (const Node& node : topology.nodes()) {
    if (node.spec->family != Family::kAttention)
      terms = std::max(terms, node.spec->terms(node));
  }
  double exact_up_to = HUGE_VAL;
  for (const Tensor& tensor : topology.graph().tensors) {
    if (tensor.type == DataType::kBool || tensor.type == DataType::kE8m0)
      continue;
    const NumberFormat& format = FormatOf(tensor.type);
    exact_up_to = std::min(exact_up_to, format.precision > 0
                                            ? std::ldexp(1.0, format.precision)
                                            : format.highest);
  }
  const double largest =
      std::floor(std::sqrt(exact_up_to / static_cast<double>(terms)));
  return {static_cast<int64_t>(std::clamp<double>(largest, 1, kLargest)),
          terms == 1};
}

double DrawInteger(SplitMix& stream, IntegerRange range) {
  const int64_t drawn =
      stream.Below(2 * range.largest + (range.with_zero ? 1 : 0)) -
      range.largest;
  return static_cast<double>(drawn >= 0 && !range.with_zero ? drawn + 1
                                                            : drawn);
}

double DrawSpecial(SplitMix& stream, const NumberFormat& format) {
  const double smallest_normal = std::ldexp(1.0, format.min_exponent);
  const std::array specials = {0.0,
                               1.0,
                               0.5,
                               20.0,
                               100.0,
                               smallest_normal,
                               smallest_normal / 2,
                               format.highest,
                               format.has_infinity ? HUGE_VAL : format.highest,
                               std::numeric_limits<double>::quiet_NaN()};
  const double special = specials[stream.Below(specials.size())];
  return stream.Below(2) == 0 ? special : -special;
}

// A narrow integer is anything that it can hold. Half of the wide ones lie so
// close to an end of i32 that a sum of narrow products may pass it.
double DrawExtreme(SplitMix& stream, const NumberFormat& format) {
  if (format.storage_bits <= 8)
    return format.lowest +
           static_cast<double>(stream.Below(
               static_cast<int64_t>(format.highest - format.lowest) + 1));
  const auto distance =
      static_cast<double>(stream.Below(int64_t{1} << stream.Below(20)));
  const std::array places = {INT32_MIN + distance, -distance, distance,
                             INT32_MAX - distance};
  return places[stream.Below(places.size())];
}

double Draw(SplitMix& stream, DataType type, Pattern pattern,
            IntegerRange integers) {
  if (type == DataType::kBool) return static_cast<double>(stream.Below(2));
  if (!IsFloat(type) && pattern == Pattern::kExtremes)
    return DrawExtreme(stream, FormatOf(type));
  if (!IsFloat(type) || pattern == Pattern::kIntegers ||
      pattern == Pattern::kSparse) {
    const double value = DrawInteger(stream, integers);
    return type == DataType::kU8 || pattern == Pattern::kPositive
               ? std::abs(value)
               : value;
  }
  if (pattern == Pattern::kPositive) return 0.25 + 2 * stream.Unit();
  if (pattern == Pattern::kSpecial && stream.Below(4) == 0)
    return DrawSpecial(stream, FormatOf(type));
  return 4 * stream.Unit() - 2;
}

// Makes the values ones that the tensor's memory can really hold.
void Settle(const Tensor& tensor, std::vector<double>& values) {
  const NumberFormat& format = FormatOf(tensor.type);
  for (double& value : values) {
    if (std::isnan(value) && !format.has_nan()) value = 0;
    if (std::isfinite(value) || !format.has_infinity)
      value = std::clamp(value, format.lowest, format.highest);
    value = RoundTo(value, format);
  }
  if (FindOverlap(tensor).kind == Overlap::Kind::kNone) return;
  const std::vector<int64_t> offsets = Offsets(tensor.dim, tensor.stride);
  absl::flat_hash_map<int64_t, double> first_at;
  for (size_t i = 0; i < values.size(); ++i)
    values[i] = first_at.emplace(offsets[i], values[i]).first->second;
}

// So many terms of 1 and -1 add up exactly even in bf16.
constexpr int64_t kSparseTerms = 256;

bool HasLongSum(const Node& node) {
  const Family family = node.spec->family;
  return (family == Family::kConv || family == Family::kMatmul ||
          family == Family::kMoe) &&
         node.spec->terms(node) > kSparseTerms;
}

void ThinOut(const Node& node, const Draft& draft) {
  // Not the tensor's own stream, which drew the signs.
  SplitMix stream(~draft.StreamOf(*node.in[0]).Next());
  const int64_t terms = node.spec->terms(node);
  draft.Rewrite(node.in[0], [&](int64_t, double value) {
    return stream.Below(terms) < kSparseTerms ? value : 0;
  });
}

Inputs Make(const Topology& topology, const DataSpec& data,
            const CutsByNode* cuts) {
  Inputs inputs(topology.graph().tensors.size());
  const Draft draft{topology, data, inputs};
  const IntegerRange integers = ChooseIntegers(topology);
  const std::vector<const Tensor*> tensors = topology.TensorsWith(Role::kInput);
  for (const Tensor* tensor : tensors) {
    std::vector<double>& values = inputs[topology.IndexOf(*tensor)] =
        tensor->values;
    if (!values.empty()) continue;
    SplitMix stream = draft.StreamOf(*tensor);
    values.resize(ElementCount(tensor->dim));
    for (double& value : values)
      value = Draw(stream, tensor->type, data.pattern, integers);
  }
  const auto settle = [&](const std::vector<const Tensor*>& some) {
    for (const Tensor* tensor : some) {
      if (topology.RoleOf(*tensor) == Role::kInput)
        Settle(*tensor, inputs[topology.IndexOf(*tensor)]);
    }
  };
  for (const Node& node : topology.nodes()) {
    if (const auto shape = OracleOf(node.spec->family).shape_inputs)
      shape(node, draft);
    if (data.pattern == Pattern::kSparse && HasLongSum(node))
      ThinOut(node, draft);
  }
  settle(tensors);
  for (const Node& node : topology.nodes()) {
    const FamilyOracle family = OracleOf(node.spec->family);
    if (family.derive_inputs == nullptr) continue;
    if (cuts != nullptr && family.derive_inputs_in != nullptr) {
      family.derive_inputs_in(
          node, draft,
          cuts->contains(&node) ? cuts->at(&node) : std::vector<Cut>());
    } else {
      family.derive_inputs(node, draft);
    }
    settle(node.Operands());
  }
  return inputs;
}

}  // namespace

bool HasLongSums(const Topology& topology) {
  return std::ranges::any_of(topology.nodes(), HasLongSum);
}

Inputs MakeInputs(const Topology& topology, const DataSpec& data) {
  return Make(topology, data, nullptr);
}

Inputs MakeInputsForCuts(const Topology& topology, const DataSpec& data,
                         const CutsByNode& cuts) {
  return Make(topology, data, &cuts);
}

}  // namespace tensorsift

#include "engine/graph/op_traits.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <numeric>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "engine/graph/attention.h"
#include "engine/graph/conv.h"
#include "engine/graph/layout.h"
#include "engine/graph/layout_traits.h"
#include "engine/graph/norm.h"

namespace tensorsift {

namespace {

bool AnyAbove(const Dims& list, int64_t plain) {
  return std::ranges::any_of(list,
                             [&](int64_t entry) { return entry > plain; });
}

// Whether an operand of a pointwise op is stretched, and `pattern` holds of it.
template <typename Pattern>
bool Stretches(const Node& node, Pattern pattern) {
  return node.spec->family == Family::kPointwise &&
         std::ranges::any_of(node.in, [&](const Tensor* in) {
           return in->dim != node.out[0]->dim &&
                  pattern(in->dim, node.out[0]->dim);
         });
}

bool IsConv(const Node& node) { return node.spec->family == Family::kConv; }
bool HasWindow(const Node& node) {
  return IsConv(node) || node.spec->family == Family::kResample;
}
bool IsNorm(const Node& node) { return node.spec->family == Family::kNorm; }
bool Has(const Node& node, const char* attribute) {
  return node.op->attributes.contains(attribute);
}
bool Is(const Node& node, const char* attribute, const char* choice) {
  return node.op->Get<std::string>(attribute, "") == choice;
}
bool HasClip(const Node& node) {
  return node.op->Get("lower_clip", 0.0) != 0 || Has(node, "upper_clip");
}

// Whether some row may start off a multiple of 16 bytes.
bool HasUnalignedRows(const Tensor* tensor) {
  bool unaligned = tensor->alignment < kDefaultAlignment;
  for (int axis = 0; axis + 1 < tensor->rank(); ++axis) {
    unaligned = unaligned ||
                (tensor->dim.back() > 1 &&
                 tensor->stride[axis] %
                         (kDefaultAlignment / ElementBytes(tensor->type)) !=
                     0);
  }
  return unaligned;
}

bool StretchesOverScores(const Node& node, const char* name) {
  const Tensor* tensor = IsAttention(node) ? node.Attached(name) : nullptr;
  return tensor != nullptr && (tensor->dim[2] < node.in[kQ]->dim[2] ||
                               tensor->dim[3] < KeyCount(node));
}

bool HasLength(const Node& node, const char* name, double length) {
  const Tensor* lengths = node.Attached(name);
  return lengths != nullptr && std::ranges::count(lengths->values, length) > 0;
}

bool PadsPastWindow(const Node& node) {
  const ConvWindow window = WindowOf(node);
  const Dims taps = node.op->Get("window", Dims());
  for (size_t axis = 0; axis < taps.size(); ++axis) {
    if (std::max(window.padding[axis], window.post_padding[axis]) >= taps[axis])
      return true;
  }
  return false;
}

// Whether an axis that is normalised over lies outside one that is not.
bool NormalisesOuterAxes(const Node& node) {
  const Tensor& x = *NormPartsOf(node).x;
  const Dims statistics = StatisticsShape(node);
  bool folded = false;
  for (int axis : OrderOf(x)) {
    if (folded && statistics[axis] > 1) return true;
    folded = folded || statistics[axis] < x.dim[axis];
  }
  return false;
}

// Lengths, offsets, pages and sinks: short lists, which kernels index directly.
bool HasStridedList(const Node& node) {
  std::vector<const Tensor*> lists = {node.Result("dsink")};
  for (const char* name :
       {"q_lengths", "kv_lengths", "sink", "k_table", "v_table", "token_index"})
    lists.push_back(node.Attached(name));
  for (const auto& [tensor, offsets] : node.ragged) lists.push_back(offsets);
  if (node.spec->family == Family::kMoe) lists.push_back(node.in[2]);
  return std::ranges::any_of(lists, [](const Tensor* list) {
    return list != nullptr && SpanElements(*list) != ElementCount(list->dim);
  });
}

// Epsilon and momentum count as statistics here.
bool HasOddStatistics(const Node& node) {
  if (!IsNorm(node)) return false;
  bool odd = false;
  const auto note = [&](const Tensor* tensor, char letter) {
    odd = odd ||
          (absl::StrContains("miqe", letter) && tensor->type != DataType::kF32);
  };
  const NormLetters letters = NormLettersOf(node.op->name);
  for (size_t i = 0; i < letters.in.size(); ++i)
    note(node.in[i], letters.in[i]);
  for (size_t i = 0; i < letters.out.size(); ++i)
    note(node.out[i], letters.out[i]);
  for (const auto* named : {&node.attached, &node.results}) {
    for (const auto& [name, tensor] : *named) note(tensor, NormLetterOf(name));
  }
  return odd;
}

// Whether its rows or columns, whichever are contiguous, start off a multiple
// of 16 elements.
bool HasOddLeadingStride(const Tensor* matrix) {
  return std::max(matrix->stride[matrix->rank() - 2], matrix->stride.back()) %
             16 !=
         0;
}

bool ConvertsOddNarrowRows(const Node& node) {
  const Family family = node.spec->family;
  return (family == Family::kPointwise || family == Family::kBlockScale) &&
         std::ranges::any_of(node.in, [](const Tensor* in) {
           return in->rank() >= 2 && ElementCount(in->dim) > 1 &&
                  in->type != DataType::kE8m0 &&
                  FormatOf(in->type).storage_bits <= 8 &&
                  HasOddLeadingStride(in);
         });
}

// What attention writes going forward and reads going back. Null if none.
const Tensor* SoftmaxStatistics(const Node& node) {
  if (!IsAttention(node)) return nullptr;
  return IsBackward(*node.op) ? node.in[kStats] : node.Result("stats");
}

bool SlicesOffAlignment(const Node& node) {
  const Dims start = node.op->Get("start", Dims());
  const int64_t offset = std::inner_product(
      start.begin(), start.end(), node.in[0]->stride.begin(), int64_t{0});
  return offset % (kDefaultAlignment / ElementBytes(node.in[0]->type)) != 0;
}

// Whether the filter would not fit if the padding after were as that before.
bool NeedsPostPadding(const Node& node) {
  const ConvWindow window = WindowOf(node);
  const auto [x, w, y] = PartsOf(node);
  for (size_t axis = 0; axis < window.padding.size(); ++axis) {
    if ((w.dim[axis + 2] - 1) * window.dilation[axis] >=
        x.dim[axis + 2] + 2 * window.padding[axis])
      return true;
  }
  return false;
}

struct OpTrait {
  const char* name;
  bool notable;
  bool (*holds)(const Node&);
};

using N = const Node&;
using D = const Dims&;
// clang-format off
constexpr auto kOpTraits = std::to_array<OpTrait>({
  {"broadcast", true, [](N n) { return Stretches(n, [](D, D) { return true; }); }},
  {"broadcast of the first operand", false, [](N n) {
     return n.spec->family == Family::kPointwise && n.in[0]->dim != n.out[0]->dim; }},
  {"broadcast over the batch", false, [](N n) {
     return Stretches(n, [](D part, D whole) { return part[0] < whole[0] && ElementCount(part) > 1; }); }},
  {"broadcast of one value a batch", false, [](N n) {
     return Stretches(n, [](D part, D) { return part[0] > 1 && ElementCount(part) == part[0]; }); }},
  {"backward op", true, [](N n) { return n.op->name.ends_with("_bwd"); }},
  {"broadcast in a backward op", false, [](N n) {
     return n.op->name.ends_with("_bwd") && Stretches(n, [](D, D) { return true; }); }},
  {"negative scale", true, [](N n) { return n.op->Get("scale", 1.0) < 0; }},
  {"zero scale", true, [](N n) { return n.op->Get("scale", 1.0) == 0; }},
  {"causal", true, [](N n) { return n.op->Get("causal", false); }},
  {"bias", true, [](N n) { return Has(n, "bias"); }},
  {"broadcast bias", true, [](N n) { return StretchesOverScores(n, "bias"); }},
  {"grouped heads", true, [](N n) {
     return IsAttention(n) && n.in[kQ]->dim[1] > std::min(n.in[kK]->dim[1], n.in[kV]->dim[1]); }},
  {"unaligned rows", false, [](N n) {
     return IsAttention(n) && (std::ranges::any_of(n.in, HasUnalignedRows) ||
                               std::any_of(n.out.begin(), n.out.begin() + n.spec->outputs, HasUnalignedRows)); }},
  {"one query", false, [](N n) { return IsAttention(n) && n.in[kQ]->dim[2] == 1; }},
  {"queries off a multiple of 128", false, [](N n) { return IsAttention(n) && n.in[kQ]->dim[2] % 128 != 0; }},
  {"keys off a multiple of 128", false, [](N n) { return IsAttention(n) && KeyCount(n) % 128 != 0; }},
  {"one key", false, [](N n) { return IsAttention(n) && KeyCount(n) == 1; }},
  {"more queries than keys", false, [](N n) { return IsAttention(n) && n.in[kQ]->dim[2] > KeyCount(n); }},
  {"head sizes differ", false, [](N n) { return IsAttention(n) && n.in[kQ]->dim[3] != n.in[kV]->dim[3]; }},
  {"heads over 128", false, [](N n) { return IsAttention(n) && std::max(n.in[kQ]->dim[3], n.in[kV]->dim[3]) > 128; }},
  {"key and value heads differ", true, [](N n) { return IsAttention(n) && n.in[kK]->dim[1] != n.in[kV]->dim[1]; }},
  {"bottom-right diagonal", true, [](N n) { return Is(n, "diagonal", "bottom_right"); }},
  {"left bound", true, [](N n) { return Has(n, "left_bound"); }},
  {"right bound", true, [](N n) { return Has(n, "right_bound"); }},
  {"alibi", true, [](N n) { return n.op->Get("alibi", false); }},
  {"lengths", true, [](N n) { return Has(n, "q_lengths"); }},
  {"a batch without queries", true, [](N n) { return HasLength(n, "q_lengths", 0); }},
  {"a batch without keys", true, [](N n) { return HasLength(n, "kv_lengths", 0); }},
  {"rows without keys", false, [](N n) { return IsAttention(n) && HasRowsWithoutKeys(n); }},
  {"ragged", true, [](N n) { return !n.ragged.empty(); }},
  {"token totals", true, [](N n) { return Has(n, "total_queries") || Has(n, "total_keys"); }},
  {"paged", true, [](N n) { return Has(n, "k_table") || Has(n, "v_table"); }},
  {"page sizes differ", false, [](N n) {
     return Has(n, "k_table") && Has(n, "v_table") && n.in[kK]->dim[2] != n.in[kV]->dim[2]; }},
  {"sink", true, [](N n) { return Has(n, "sink"); }},
  {"sink gradient", true, [](N n) { return Has(n, "dsink"); }},
  {"bias gradient", true, [](N n) { return Has(n, "dbias"); }},
  {"statistics", true, [](N n) { return Has(n, "stats") || Has(n, "inv_variance"); }},
  {"softmax statistics not in f32", false, [](N n) {
     const Tensor* stats = SoftmaxStatistics(n);
     return stats != nullptr && stats->type != DataType::kF32; }},
  {"softmax statistics not row-major", false, [](N n) {
     const Tensor* stats = SoftmaxStatistics(n);
     return stats != nullptr && stats->ragged_offset.empty() && !Follows(*stats, RowMajor(stats->rank())); }},
  {"max or sum of scores", true, [](N n) { return Has(n, "max") || Has(n, "sum_exp"); }},
  {"dropout", true, [](N n) { return Has(n, "dropout"); }},
  {"dropout mask", true, [](N n) { return Has(n, "dropout_mask"); }},
  {"broadcast dropout mask", true, [](N n) { return StretchesOverScores(n, "dropout_mask"); }},
  {"composite form", true, [](N n) { return Is(n, "implementation", "composite"); }},
  {"groups", true, [](N n) { return IsConv(n) && PartsOf(n).x.dim[1] > PartsOf(n).w.dim[1]; }},
  {"depthwise", false, [](N n) { return IsConv(n) && PartsOf(n).x.dim[1] > 1 && PartsOf(n).w.dim[1] == 1; }},
  {"one input channel", false, [](N n) { return IsConv(n) && PartsOf(n).x.dim[1] == 1; }},
  {"dilation", true, [](N n) { return IsConv(n) && AnyAbove(WindowOf(n).dilation, 1); }},
  {"padding", false, [](N n) { return HasWindow(n) && AnyAbove(WindowOf(n).padding, 0); }},
  {"asymmetric padding", true, [](N n) { return HasWindow(n) && WindowOf(n).padding != WindowOf(n).post_padding; }},
  {"filter fits only with post-padding", false, [](N n) { return IsConv(n) && NeedsPostPadding(n); }},
  {"strided window", false, [](N n) { return HasWindow(n) && AnyAbove(WindowOf(n).stride, 1); }},
  {"flipped filter", true, [](N n) { return n.op->Get("flip", false); }},
  {"padding past the window", false, [](N n) { return HasWindow(n) && PadsPastWindow(n); }},
  {"edge padding", true, [](N n) { return Is(n, "padding_mode", "edge_val"); }},
  {"infinite padding", true, [](N n) { return Is(n, "padding_mode", "neg_inf"); }},
  {"index of the maximum", true, [](N n) { return Has(n, "index"); }},
  {"running statistics", true, [](N n) { return Has(n, "momentum"); }},
  {"statistics not in f32", true, HasOddStatistics},
  {"norm of one element", false, [](N n) { return IsNorm(n) && StatisticsShape(n) == NormPartsOf(n).x->dim; }},
  {"norm over outer axes", false, [](N n) { return IsNorm(n) && NormalisesOuterAxes(n); }},
  {"logical reshape", true, [](N n) { return n.op->Get("logical", false); }},
  {"slice with steps", true, [](N n) { return AnyAbove(n.op->Get("step", Dims()), 1); }},
  {"slice off 16 bytes", false, SlicesOffAlignment},
  {"operand in place", true, [](N n) { return Has(n, "in_place"); }},
  {"first operand in place", false, [](N n) { return n.op->Get<int64_t>("in_place", -1) == 0; }},
  {"matrix stride off a multiple of 16", false, [](N n) {
     return n.spec->family == Family::kMatmul && std::ranges::any_of(n.in, HasOddLeadingStride); }},
  {"narrow rows off a multiple of 16", false, ConvertsOddNarrowRows},
  {"three or more parts", false, [](N n) { return n.op->name == "concatenate" && n.in.size() > 2; }},
  {"strided list", false, HasStridedList},
  {"gathered tokens", true, [](N n) { return Has(n, "token_index"); }},
  {"clip", true, HasClip},
  {"slope", true, [](N n) { return n.op->Get("lower_clip_slope", 0.0) != 0; }},
  {"slope with a clip", false, [](N n) { return n.op->Get("lower_clip_slope", 0.0) != 0 && HasClip(n); }},
  {"slope above 1", false, [](N n) { return n.op->Get("lower_clip_slope", 0.0) > 1; }},
  {"alpha or beta", true, [](N n) { return n.op->Get("alpha", 1.0) != 1 || n.op->Get("beta", 1.0) != 1; }},
  {"negative beta", false, [](N n) { return n.op->Get("beta", 1.0) < 0; }},
  {"index of the batch", false, [](N n) { return n.op->name == "gen_index" && n.op->Get<int64_t>("axis", 1) == 0; }},
  {"deterministic", true, [](N n) { return n.op->Get("deterministic", false); }},
  {"f32 operands", false, [](N n) { return n.spec->family != Family::kPointwise && n.in[0]->type == DataType::kF32; }},
  {"sparse", true, [](N n) { return n.op->Get("sparse", false); }},
  {"mma of 16 rows", false, [](N n) { return n.spec->family == Family::kMma && n.in[0]->dim[0] == 16; }},
  {"first axis above 1", false, [](N n) { return n.out[0]->dim[0] > 1; }},
  {"stride past 2^31", false, [](N n) {
     const auto far = [](const Tensor* tensor) { return AnyAbove(tensor->stride, INT32_MAX); };
     return std::ranges::any_of(n.in, far) || std::ranges::any_of(n.out, far); }},
  {"extent past 65535", true, [](N n) {
     return std::ranges::any_of(n.in, [](const Tensor* in) { return AnyAbove(in->dim, 65535); }); }},
});
// clang-format on

}  // namespace

std::vector<Trait> OpTraits(const Topology& topology) {
  std::vector<Trait> traits;
  for (const OpTrait& trait : kOpTraits) {
    if (std::ranges::any_of(topology.nodes(), trait.holds))
      traits.push_back({trait.name, trait.notable});
  }
  return traits;
}

std::vector<Trait> UsageTraits(const Usage& usage) {
  std::vector<Trait> traits;
  if (usage.knob_seed != 0) traits.push_back({"sampled knobs", true});
  if (usage.transfer != Transfer::kNone)
    traits.push_back({absl::StrCat("transfer ", Name(usage.transfer)), true});
  if (usage.launch != LaunchMode::kDirect)
    traits.push_back({absl::StrCat("launch ", Name(usage.launch)), true});
  if (!usage.kernel_cache.empty()) traits.push_back({"kernel cache", true});
  if (!usage.unset.empty()) traits.push_back({"unset fields", true});
  if (!usage.calls.empty()) traits.push_back({"calls out of order", true});
  if (std::ranges::any_of(usage.calls, [](Call call) {
        return call == Call::kGetPlanName || call == Call::kGetEngineCount ||
               call == Call::kSerialize;
      }))
    traits.push_back({"early query", false});
  return traits;
}

std::vector<std::string> OpAndUsageTraitNames() {
  std::vector<std::string> names;
  names.reserve(kOpTraits.size());
  for (const OpTrait& trait : kOpTraits) names.emplace_back(trait.name);
  const auto add = [&](const Usage& usage) {
    for (Trait& trait : UsageTraits(usage))
      names.push_back(std::move(trait.name));
  };
  add({.knob_seed = 1,
       .kernel_cache = {0, 1},
       .unset = {Field::kCompute},
       .calls = {Call::kSerialize}});
  for (Transfer transfer : AllValues<Transfer>()) add({.transfer = transfer});
  for (LaunchMode launch : AllValues<LaunchMode>()) add({.launch = launch});
  return names;
}

}  // namespace tensorsift

// Reads an attention op's scales from its attributes and operands, and derives
// from its types how coarsely it may round.

#include "oracle/attention_constants.h"

#include <bit>
#include <numbers>

#include "engine/graph/layout.h"
#include "engine/ops/attention.h"

namespace tensorsift::oracle {

namespace {

Fp8Scales Fp8ScalesOf(const Node& node,
                      absl::FunctionRef<double(const Tensor&)> scalar) {
  if (!IsFp8Attention(*node.op) || IsMxFp8Attention(*node.op)) return {};
  const auto in = [&](int position) { return scalar(*node.in[position]); };
  if (!IsBackward(*node.op))
    return {.descale = {in(3), in(4), in(5), 1, 1},
            .p = in(7),
            .p_back = in(6),
            .result = {in(8), 1, 1}};
  return {.descale = {in(6), in(7), in(8), in(9), in(10)},
          .p = in(13),
          .p_back = in(11),
          .slope = in(17),
          .slope_back = in(12),
          .result = {in(14), in(15), in(16)}};
}

// Whether the case's seed gives each element of an input a draw of its own.
bool IsDrawnByElement(const Tensor& input) {
  return input.values.empty() &&
         FindOverlap(input).kind == Overlap::Kind::kNone;
}

int64_t UsesOf(const Tensor* tensor, const Topology& topology) {
  int64_t uses = 0;
  for (const Node& node : topology.nodes())
    uses += std::ranges::count(node.Operands(), tensor);
  return uses;
}

}  // namespace

bool HasIndependentDraws(const Node& node, const Topology& topology) {
  if (node.Has(kHasIndependentDraws))
    return node.op->Get(kHasIndependentDraws, false);
  // FP8's inputs are edited so that their sums do not cancel.
  if (IsFp8Attention(*node.op)) return false;
  // A backward pass's o is derived only if all of its operands are inputs.
  for (const Tensor* operand : node.Operands()) {
    if (topology.RoleOf(*operand) != Role::kInput) return false;
  }
  // A given inverse of dropout's scale may magnify o to any size.
  if (const Tensor* inverse = node.Attached("dropout_scale_inv");
      inverse != nullptr && !inverse->values.empty())
    return false;
  // A page table that is longer than there are pages repeats some of them.
  for (AttentionOperand operand : {kK, kV}) {
    const Tensor* table = PageTableOf(node, operand);
    if (table != nullptr &&
        (!IsDrawnByElement(*table) || table->dim[2] > node.in[operand]->dim[0]))
      return false;
  }
  return std::ranges::all_of(node.in, [&](const Tensor* operand) {
    return IsDrawnByElement(*operand) && UsesOf(operand, topology) == 1;
  });
}

AttentionConstants::AttentionConstants(
    const Node& node, const Numerics& numerics,
    absl::FunctionRef<double(const Tensor&)> scalar)
    : scale(static_cast<float>(node.op->Get("scale", 1.0))),
      accumulator(node, numerics, node.op->compute),
      is_fp8(IsFp8Attention(*node.op)),
      fp8(Fp8ScalesOf(node, scalar)),
      dropout_scale(1 / (1 - static_cast<double>(static_cast<float>(
                                 node.op->Get("dropout", 0.0))))) {
  if (const Tensor* given = node.Attached("scale_tensor"))
    scale = scalar(*given);
  if (const Tensor* cap = node.Attached("soft_cap")) soft_cap = scalar(*cap);
  if (node.op->Get("stats_log2", false)) stats_scale = std::numbers::log2e;
  has_empty_rows = LengthsOf(node, kQ) != nullptr || HasRowsWithoutKeys(node);
  leaves_padded_stats = numerics.leaves_padded_stats;
  if (const Tensor* given = node.Attached("dropout_scale"))
    dropout_scale = scalar(*given);
  if (const Tensor* inverse = node.Attached("dropout_scale_inv"))
    row_dot_scale = dropout_scale * scalar(*inverse);
  for (const Tensor* tensor :
       {node.in[kQ], node.in[kV],
        node.in[IsBackward(*node.op) && is_fp8 ? kDo : kV]}) {
    const NumberFormat& format = FormatOf(tensor->type);
    const bool tf32 = format.storage_bits == 32;
    rounding =
        std::max(rounding, tf32 ? 0x1p-10 : std::ldexp(1.0, -format.precision));
    underflow =
        std::max({underflow, 0x1p-126,
                  std::ldexp(1.0, format.min_exponent - format.precision + 1)});
    highest = std::min(highest, format.highest);
  }
}

// Query heads that share one key head may each round their contribution to its
// gradient before the contributions are added.
ShareRounding AttentionConstants::GradientRounding(const Node& node,
                                                   size_t result) const {
  // Rounding to a subnormal f16 may lose this much, however small the value is.
  constexpr double kSmallestF16 = 0x1p-24;
  const Tensor& gradient = *node.out[result];
  if (gradient.dim[1] == node.in[kQ]->dim[1]) return {};
  return {2 * std::min(rounding, 0x1p-8),
          gradient.type == DataType::kF16 ? kSmallestF16 : 0};
}

Bound AttentionConstants::PaddingOf(const Node& node,
                                    const Tensor& result) const {
  if (!result.ragged_offset.empty() || node.Has(kIsCutFromRagged) || is_fp8)
    return Bound::Absent();
  if (&result == node.Result("stats") && !leaves_padded_stats)
    return Bound::Exactly(-HUGE_VAL);
  const bool is_gradient =
      IsBackward(*node.op) &&
      std::count(node.out.begin(), node.out.begin() + 3, &result) > 0;
  return is_gradient ? Bound::Exactly(0) : Bound::Absent();
}

// The slopes come from "Train Short, Test Long" (Press, Smith and Lewis). With
// n the largest power of two that is at most the number of heads, the first n
// heads get 2^(-8/n), 2^(-16/n) and so on. The remaining heads get every other
// term of the sequence for 2n heads.
std::vector<double> PositionSlopes(const Node& node) {
  if (!node.op->Get("alibi", false)) return {};
  std::vector<double> slopes(node.in[kQ]->dim[1]);
  const auto power = static_cast<double>(std::bit_floor(slopes.size()));
  for (size_t i = 0; i < slopes.size(); ++i) {
    const auto head = static_cast<double>(i);
    slopes[i] =
        std::exp2(-8 * (head < power ? head + 1 : head - power + 0.5) / power);
  }
  return slopes;
}

}  // namespace tensorsift::oracle

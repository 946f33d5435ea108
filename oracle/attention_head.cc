// Extracts one head's matrices from attention's operands, and computes its
// scores with their modifiers, biases and masks.

#include "oracle/attention_head.h"

#include <algorithm>
#include <cmath>

#include "oracle/indexing.h"

namespace tensorsift::oracle {
namespace {

// Multiplies `values`, the elements of an MXFP8 operand, by their block scales.
void ApplyBlockScales(const Evaluation& evaluation, AttentionOperand operand,
                      Bounds& values) {
  const OperandScales scales = ScalesOf(evaluation.node, operand);
  if (scales.tensor == nullptr) return;
  Dims block = {1, 1, 1, 1};
  block[scales.axis] = OperandScales::kBlock;
  const std::vector<int64_t> scale_of =
      BlockIndices(evaluation.node.in[operand]->dim, block, scales.tensor->dim);
  const Bounds& factors = evaluation.Of(*scales.tensor);
  for (size_t i = 0; i < values.size(); ++i)
    values[i] = AtCorners(values[i], factors[scale_of[i]], std::multiplies());
}

// Whether the operands' values meet the conditions that HasIndependentDraws
// leaves to its caller.
bool CanScatter(const std::vector<Bounds>& operands) {
  bool has_negative_fraction = false;
  for (size_t operand : {kQ, kK, kV, kDo}) {
    if (operand >= operands.size()) break;
    const Bounds& values = operands[operand];
    if (std::ranges::any_of(values, [](const Bound& bound) {
          return bound.finite() && !bound.exact();
        }))
      return false;
    has_negative_fraction |=
        operand >= kV &&
        std::ranges::any_of(values, IsNegativeFraction, &Bound::value);
  }
  return has_negative_fraction;
}

}  // namespace

AttentionSetting::AttentionSetting(const Evaluation& of)
    : AttentionConstants(
          of.node, of.numerics,
          [&](const Tensor& tensor) { return of.Of(tensor)[0].value; }),
      evaluation(of),
      node(of.node),
      position_slopes(PositionSlopes(of.node)) {
  if (!of.products_may_be_exact) accumulator.RuleOutExactness();
  int last = kV;
  if (IsBackward(*node.op))
    last = IsMxFp8Attention(*node.op) ? kDo16Bit : kStats;
  for (int i = 0; i <= last; ++i) {
    operands.push_back(i == kStats ? of.In(i)
                                   : Multiplicand(of, i, node.op->compute));
    ApplyBlockScales(of, static_cast<AttentionOperand>(i), operands.back());
  }
  errors_scatter = of.products_may_be_exact &&
                   HasIndependentDraws(node, of.topology) &&
                   CanScatter(operands);
}

AttentionHead::AttentionHead(const AttentionSetting& setting, int64_t index)
    : setting_(setting),
      node_(setting.node),
      batch_(index / node_.in[kQ]->dim[1]),
      head_(index % node_.in[kQ]->dim[1]),
      rows_(QueryLength(node_, batch_)),
      keys_(KeyLength(node_, batch_)) {}

int64_t AttentionHead::Position(const Tensor& tensor, int64_t row,
                                int64_t column) const {
  const Dims& dim = tensor.dim;
  const int64_t head = (dim[0] == 1 ? 0 : batch_) * dim[1] +
                       head_ / (node_.in[kQ]->dim[1] / dim[1]);
  return (head * dim[2] + (dim[2] == 1 ? 0 : row)) * dim[3] +
         (dim[3] == 1 ? 0 : column);
}

IntervalMatrix AttentionHead::Of(AttentionOperand operand) const {
  operand = Resolved(node_, operand);
  const Tensor& tensor = *node_.in[operand];
  const Dims& dim = tensor.dim;
  const Bounds& values = setting_.operands[operand];
  const int64_t count = HasRowPerKey(operand) ? keys_ : rows_;
  const Tensor* table = PageTableOf(node_, operand);
  if (table == nullptr)
    return IntervalMatrix::From(values, Position(tensor, 0, 0), count, dim[3]);
  Bounds gathered;
  for (int64_t row = 0; row < count; ++row) {
    const auto page = static_cast<int64_t>(
        setting_.evaluation.Of(*table)[batch_ * table->dim[2] + row / dim[2]]
            .value);
    const auto first =
        values.begin() +
        ((page * dim[1] + head_ / (node_.in[kQ]->dim[1] / dim[1])) * dim[2] +
         row % dim[2]) *
            dim[3];
    gathered.insert(gathered.end(), first, first + dim[3]);
  }
  return IntervalMatrix::From(gathered, 0, count, dim[3]);
}

IntervalMatrix AttentionHead::Broadcast(const Tensor& tensor) const {
  const Bounds& values = setting_.evaluation.Of(tensor);
  IntervalMatrix intervals{Matrix(rows_, keys_), Matrix(rows_, keys_)};
  for (int64_t row = 0; row < rows_; ++row) {
    for (int64_t key = 0; key < keys_; ++key) {
      const Bound& bound = values[Position(tensor, row, key)];
      const bool known = bound.finite() || bound.high == -HUGE_VAL;
      intervals.center(row, key) =
          known ? bound.value : std::numeric_limits<double>::quiet_NaN();
      intervals.radius(row, key) = known ? bound.radius() : 0;
    }
  }
  return intervals;
}

void AttentionHead::AddBias(const Tensor& bias, IntervalMatrix& scores) const {
  const IntervalMatrix added = Broadcast(bias);
  scores.center += added.center;
  scores.radius = (added.center.array() == -HUGE_VAL)
                      .select(0, scores.radius + added.radius +
                                     kScoreError * added.center.cwiseAbs());
}

void AttentionHead::AddPositionBias(IntervalMatrix& scores) const {
  if (setting_.position_slopes.empty()) return;
  const double slope = setting_.position_slopes[head_];
  for (int64_t row = 0; row < rows_; ++row) {
    for (int64_t key = 0; key < keys_; ++key) {
      scores.center(row, key) += slope * static_cast<double>(key - row);
      scores.radius(row, key) +=
          kScoreError * slope * static_cast<double>(key + row);
    }
  }
}

void AttentionHead::ApplyScoreModifier(IntervalMatrix& scores,
                                       IntervalMatrix* slopes) const {
  const Tensor* factor = node_.Attached("score_factor");
  if (factor == nullptr && setting_.soft_cap == 0) return;
  IntervalMatrix factors = factor != nullptr
                               ? Broadcast(*factor)
                               : IntervalMatrix::Constant(rows_, keys_, 1);
  for (int64_t i = 0; i < rows_ * keys_; ++i) {
    const auto modified = ModifiedScore::Of(
        scores.center.data()[i], scores.radius.data()[i],
        factors.center.data()[i], factors.radius.data()[i], setting_.soft_cap);
    scores.center.data()[i] = modified.center;
    scores.radius.data()[i] = modified.radius;
    factors.center.data()[i] = modified.slope;
    factors.radius.data()[i] = modified.slope_radius;
  }
  if (slopes != nullptr) *slopes = std::move(factors);
}

void AttentionHead::MaskBlocks(const Tensor& mask,
                               IntervalMatrix& scores) const {
  for (int64_t row = 0; row < rows_; ++row) {
    for (int64_t key = 0; key < keys_; ++key) {
      const int64_t block = key / kMaskBlock;
      const auto byte = static_cast<unsigned>(
          setting_.evaluation
              .Of(mask)[Position(mask, row / kMaskBlock, block / 8)]
              .value);
      if ((byte >> block % 8 & 1) != 0) continue;
      scores.center(row, key) = -HUGE_VAL;
      scores.radius(row, key) = 0;
    }
  }
}

IntervalMatrix AttentionHead::Scores(IntervalMatrix* slopes) const {
  IntervalMatrix scores =
      Product(Of(kQ), Of(kK).Transposed(), setting_.accumulator)
          .Scaled(setting_.scale * setting_.fp8.descale[kQ] *
                  setting_.fp8.descale[kK]);
  scores.radius += kScoreError * scores.center.cwiseAbs();
  ApplyScoreModifier(scores, slopes);
  AddPositionBias(scores);
  for (const char* name : {"score_term", "bias"}) {
    if (const Tensor* bias = node_.Attached(name)) AddBias(*bias, scores);
  }
  if (const Tensor* mask = node_.Attached("block_mask"))
    MaskBlocks(*mask, scores);
  for (int64_t row = 0; row < rows_; ++row) {
    const KeyRange seen = KeysOfRow(node_, batch_, row);
    for (const auto& [first, count] :
         {std::pair<int64_t, int64_t>(0, seen.begin),
          {seen.end, keys_ - seen.end}}) {
      scores.center.row(row).segment(first, count).setConstant(-HUGE_VAL);
      scores.radius.row(row).segment(first, count).setZero();
      if (slopes == nullptr || slopes->center.size() == 0) continue;
      slopes->center.row(row).segment(first, count).setOnes();
      slopes->radius.row(row).segment(first, count).setZero();
    }
  }
  return scores;
}

IntervalMatrix AttentionHead::Mask() const {
  if (const Tensor* given = node_.Attached("dropout_mask"))
    return Broadcast(*given);
  if (node_.op->Get("dropout", 0.0) == 0)
    return IntervalMatrix::Constant(rows_, keys_, 1);
  IntervalMatrix mask = IntervalMatrix::Constant(rows_, keys_, 0.5, 0.5);
  const Tensor* dump = node_.Result("mask_dump");
  if (dump == nullptr || setting_.evaluation.Of(*dump).empty()) return mask;
  const Matrix drawn = Broadcast(*dump).center;
  const auto written = drawn.array() == 0 || drawn.array() == 1;
  return {written.select(drawn, mask.center), written.select(0, mask.radius)};
}

Bound AttentionHead::SinkScore() const {
  const Tensor* sink = node_.Attached("sink");
  return sink == nullptr ? Bound::Exactly(-HUGE_VAL)
                         : setting_.evaluation.Of(*sink)[Position(*sink, 0, 0)];
}

}  // namespace tensorsift::oracle

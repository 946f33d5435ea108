#include "oracle/attention_head.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace tensorsift {

namespace {

Fp8Scales ScalesOf(const AttentionSetting& setting) {
  const Node& node = setting.node;
  if (!IsFp8Attention(*node.op)) return {};
  const auto in = [&](int position) {
    return setting.Scalar(*node.in[position]);
  };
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

// From "Train Short, Test Long" (Press, Smith and Lewis): a geometric sequence
// for the largest power of two of heads, and every other term of the next such
// sequence for the rest.
double AlibiSlope(int64_t head, int64_t heads) {
  const auto power =
      static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(heads)));
  const double term = head < power ? static_cast<double>(head + 1)
                                   : static_cast<double>(head - power) + 0.5;
  return std::exp2(-8 * term / static_cast<double>(power));
}

}  // namespace

AttentionSetting::AttentionSetting(const Evaluation& of)
    : evaluation(of),
      node(of.node),
      scale(static_cast<float>(node.op->Get("scale", 1.0))),
      accumulator(of, node.op->compute) {
  fp8 = ScalesOf(*this);
  const bool backward = IsBackward(*node.op);
  for (int i = 0; i <= (backward ? kDo : kV); ++i)
    operands.push_back(Multiplicand(of, i, node.op->compute));
  if (backward) operands.push_back(of.In(kStats));
  for (const Tensor* tensor :
       {node.in[kQ], node.in[kV],
        node.in[backward && IsFp8Attention(*node.op) ? kDo : kV]}) {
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

Head::Head(const AttentionSetting& setting, int64_t index)
    : setting_(setting),
      node_(setting.node),
      batch_(index / node_.in[kQ]->dim[1]),
      head_(index % node_.in[kQ]->dim[1]),
      rows_(QueryLength(node_, batch_)),
      keys_(KeyLength(node_, batch_)) {}

int64_t Head::Position(const Tensor& tensor, int64_t row,
                       int64_t column) const {
  const Dims& dim = tensor.dim;
  const int64_t head = (dim[0] == 1 ? 0 : batch_) * dim[1] +
                       head_ / (node_.in[kQ]->dim[1] / dim[1]);
  return (head * dim[2] + (dim[2] == 1 ? 0 : row)) * dim[3] +
         (dim[3] == 1 ? 0 : column);
}

Balls Head::Of(AttentionOperand operand) const {
  const Tensor& tensor = *node_.in[operand];
  const Dims& dim = tensor.dim;
  const Bounds& values = setting_.operands[operand];
  const int64_t count = operand == kK || operand == kV ? keys_ : rows_;
  const Tensor* table = TableOf(node_, operand);
  if (table == nullptr)
    return Balls::From(values, Position(tensor, 0, 0), count, dim[3]);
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
  return Balls::From(gathered, 0, count, dim[3]);
}

Balls Head::Stretched(const Tensor& tensor) const {
  const Bounds& values = setting_.evaluation.Of(tensor);
  Balls balls{Matrix(rows_, keys_), Matrix(rows_, keys_)};
  for (int64_t row = 0; row < rows_; ++row) {
    for (int64_t key = 0; key < keys_; ++key) {
      const Bound& bound = values[Position(tensor, row, key)];
      const bool known = bound.finite() || bound.high == -HUGE_VAL;
      balls.center(row, key) =
          known ? bound.value : std::numeric_limits<double>::quiet_NaN();
      balls.radius(row, key) = known ? bound.radius() : 0;
    }
  }
  return balls;
}

void Head::AddBias(const Tensor& bias, Balls& scores) const {
  const Balls added = Stretched(bias);
  scores.center += added.center;
  scores.radius = (added.center.array() == -HUGE_VAL)
                      .select(0, scores.radius + added.radius +
                                     kScoreError * added.center.cwiseAbs());
}

void Head::AddAlibi(Balls& scores) const {
  const double slope = AlibiSlope(head_, node_.in[kQ]->dim[1]);
  for (int64_t row = 0; row < rows_; ++row) {
    for (int64_t key = 0; key < keys_; ++key) {
      scores.center(row, key) += slope * static_cast<double>(key - row);
      scores.radius(row, key) +=
          kScoreError * slope * static_cast<double>(key + row);
    }
  }
}

Balls Head::Scores() const {
  Balls scores = Product(Of(kQ), Of(kK).Transposed(), setting_.accumulator)
                     .Scaled(setting_.scale * setting_.fp8.descale[kQ] *
                             setting_.fp8.descale[kK]);
  scores.radius += kScoreError * scores.center.cwiseAbs();
  if (node_.op->Get("alibi", false)) AddAlibi(scores);
  if (const Tensor* bias = node_.Attached("bias")) AddBias(*bias, scores);
  for (int64_t row = 0; row < rows_; ++row) {
    const KeyRange seen = KeysOfRow(node_, batch_, row);
    for (const auto& [first, count] :
         {std::pair<int64_t, int64_t>(0, seen.begin),
          {seen.end, keys_ - seen.end}}) {
      scores.center.row(row).segment(first, count).setConstant(-HUGE_VAL);
      scores.radius.row(row).segment(first, count).setZero();
    }
  }
  return scores;
}

Balls Head::Mask() const {
  if (const Tensor* given = node_.Attached("dropout_mask"))
    return Stretched(*given);
  if (node_.op->Get("dropout", 0.0) == 0)
    return {Matrix::Ones(rows_, keys_), Matrix::Zero(rows_, keys_)};
  Balls mask{Matrix::Constant(rows_, keys_, 0.5),
             Matrix::Constant(rows_, keys_, 0.5)};
  const Tensor* dump = node_.Result("mask_dump");
  if (dump == nullptr || setting_.evaluation.Of(*dump).empty()) return mask;
  const Matrix drawn = Stretched(*dump).center;
  const auto written = drawn.array() == 0 || drawn.array() == 1;
  return {written.select(drawn, mask.center), written.select(0, mask.radius)};
}

double Head::DropoutScale() const {
  if (const Tensor* given = node_.Attached("dropout_scale"))
    return setting_.Scalar(*given);
  return 1 / (1 - static_cast<double>(
                      static_cast<float>(node_.op->Get("dropout", 0.0))));
}

Bound Head::Sink() const {
  const Tensor* sink = node_.Attached("sink");
  return sink == nullptr ? Bound::Exactly(-HUGE_VAL)
                         : setting_.evaluation.Of(*sink)[Position(*sink, 0, 0)];
}

}  // namespace tensorsift

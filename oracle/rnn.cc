// The oracle for RNNs: the precision that a plan must keep, and data on which
// the bounds stay tight over many steps.

#include <algorithm>

#include "oracle/host_processor.h"
#include "oracle/rnn_passes.h"

namespace tensorsift::oracle {

namespace {

// The gradients of x and of the weights are long sums, whose bounds would be
// wider than their values if the terms cancelled. So all patterns but `random`
// make the values positive on the way from x to y.
Draws::Kind FeedForwardDraws(const InputDraft& draft) {
  return draft.data.pattern == Pattern::kRandom ? Draws::Kind::kUniform
                                                : Draws::Kind::kPositive;
}

// Draws weights such that the magnitudes in each row add up to about `gain`. An
// error in the state then shrinks from step to step. With the pattern `random`
// all weights share that sum. Otherwise about `per_row` do, and the others are
// 0, so that each has a large effect.
void ShapeWeights(const Tensor* weights, Draws::Kind draws, int64_t per_row,
                  double gain, const InputDraft& draft) {
  if (weights == nullptr) return;
  const int64_t columns = weights->dim[2];
  const int64_t period =
      draft.data.pattern == Pattern::kRandom
          ? 1
          : std::clamp<int64_t>(columns / per_row, 1, weights->dim[1]);
  draft.DrawAs(weights, draws);
  draft.Edit(weights, {.kind = InputEdit::Kind::kBanded,
                       .a = gain * static_cast<double>(period) /
                            static_cast<double>(columns),
                       .rows = period,
                       .columns = columns});
}

// Draws x or dy.
void ShapeSequence(const Tensor* tensor, double scale,
                   const InputDraft& draft) {
  if (draft.data.pattern != Pattern::kSpecial)
    draft.DrawAs(tensor, FeedForwardDraws(draft));
  draft.Scale(tensor, scale);
}

// All values are small, because a saturated activation's slope has a large
// relative error.
void ShapeRnnInputs(const Node& node, const InputDraft& draft) {
  for (const auto& [name, tensor] : node.attached) {
    if (name.starts_with("w_")) continue;
    draft.DrawAs(tensor, Draws::Kind::kUniform);
    draft.Scale(tensor, 0.125);
  }
  if (node.forward != nullptr) {
    // The sums of this many rows still fit f16.
    constexpr double kMostRows = 8192;
    const Dims& dy = node.in[0]->dim;
    const auto rows = static_cast<double>(dy[0] * dy[1]);
    return ShapeSequence(node.in[0], std::min(kMostRows / rows, 1.0) / 2,
                         draft);
  }
  ShapeSequence(node.in[0], 0.25, draft);
  const Draws::Kind draws = FeedForwardDraws(draft);
  ShapeWeights(node.in[1], draws, 1, 0.75, draft);
  ShapeWeights(node.Attached("w_deeper"), draws, 1, 0.5, draft);
  ShapeWeights(node.Attached("w_projection"), draws, 1, 0.75, draft);
  ShapeWeights(node.in[2], Draws::Kind::kUniform, 2, 0.25, draft);
}

}  // namespace

RnnArithmetic RnnArithmeticOf(const Node& rnn, const Numerics& numerics) {
  const DataType type = rnn.in[0]->type;
  const bool is_f32 = type == DataType::kF32;
  const NumberFormat& format =
      FormatOf(is_f32 && numerics.narrows_inputs ? DataType::kF16 : type);
  // A conversion to TF32 may truncate its 11 bits, where storing rounds.
  const int precision = is_f32 && numerics.tensor_core ? 10 : format.precision;
  // PTX gives this error for the hardware's tanh, which has no form for f64.
  constexpr double kFastTanhError = 0x1p-11;
  return {IntervalReader(rnn.op->compute), std::ldexp(1.0, -precision),
          std::max(std::ldexp(1.0, format.min_exponent - format.precision),
                   0x1p-126),
          format.highest,
          rnn.op->compute == DataType::kF64 ? 0 : kFastTanhError};
}

Dims RowPlacesOf(const RnnSizes& sizes) {
  Dims places;
  int64_t next = 0;
  for (int64_t row = 0; row < sizes.steps * sizes.batch; ++row) {
    if (row / sizes.batch >= sizes.LengthOf(row % sizes.batch)) {
      places.push_back(kIdleRow);
    } else {
      places.push_back(sizes.packed ? next++ : row);
    }
  }
  return places;
}

template <>
FamilyOracle MakeOracle<Family::kRnn>() {
  return {.evaluate = HostProcessor::Evaluate<EvaluateRnn>,
          .shape_inputs = ShapeRnnInputs,
          .patterns = {}};
}

}  // namespace tensorsift::oracle

// Generates the CTC loss, with its labels and lengths.

#include <algorithm>

#include "fuzz/generate/legacy.h"

namespace tensorsift::generate {

namespace {

// Appends up to `wanted` labels for one sequence, as many as fit into its
// steps, and returns their number.
int64_t AppendLabels(Rng& rng, int64_t wanted, int64_t steps, int64_t classes,
                     Dims& labels) {
  const double repeat_chance = rng.Pick({0.0, 0.0, 0.2, 0.9});
  int64_t count = 0;
  for (; count < wanted; ++count) {
    const int64_t label = count > 0 && rng.Chance(repeat_chance)
                              ? labels.back()
                              : rng.Between(1, classes - 1);
    // Equal neighbours need a blank between them.
    steps -= count > 0 && label == labels.back() ? 2 : 1;
    if (steps < 0) break;
    labels.push_back(label);
  }
  return count;
}

}  // namespace

int DrawCtcLoss(Sketch& sketch) {
  Rng& rng = sketch.rng();
  if (sketch.documented() || rng.Chance(0.8)) sketch.type = DataType::kF32;
  // cuDNN has other kernels for sequences of over 255 labels.
  const bool is_long = !sketch.tiny && rng.Chance(0.08);
  const int64_t classes =
      1 + sketch.Widened(sketch.Size(is_long ? 32 : 130), 8192);
  const int64_t steps =
      is_long ? rng.Between(300, 400) : sketch.Widened(sketch.Size(80), 1024);
  const int64_t batch =
      is_long ? sketch.Size(2) : sketch.Widened(sketch.Size(17), 128);
  const bool has_short_inputs = !is_long && rng.Chance(0.4);
  Dims labels;
  Dims label_lengths;
  Dims input_lengths;
  for (int64_t sequence = 0; sequence < batch; ++sequence) {
    const int64_t length =
        has_short_inputs ? DrawSequenceLength(sketch, steps) : steps;
    const int64_t wanted =
        is_long ? rng.Pick<int64_t>({255, 256, 257, 280})
                : rng.Draw<int64_t>(
                      {{0.4, 0}, {1, length}, {8, rng.LogBetween(1, length)}});
    input_lengths.push_back(length);
    label_lengths.push_back(AppendLabels(rng, wanted, length, classes, labels));
  }
  Op op{.name = "ctc_loss",
        .attributes = {{"labels", labels}, {"label_lengths", label_lengths}}};
  if (has_short_inputs) op.attributes["input_lengths"] = input_lengths;
  const int x = sketch.Input({steps, batch, classes});
  if (rng.Chance(0.8))
    op.attributes["gradient"] =
        sketch[sketch.Result({steps, batch, classes})].name;
  const int loss = sketch.Apply(op, {x}, {1, batch, 1});
  sketch.KeepLayout(loss);
  return loss;
}

}  // namespace tensorsift::generate

// Generates recurrent networks, with and without their backward pass.

#include "engine/ops/rnn.h"

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

#include "fuzz/generate/common.h"
#include "fuzz/generate/legacy.h"

namespace tensorsift::generate {

namespace {

AxisOrder BatchBeforeSteps(int /*rank*/) { return {1, 0, 2}; }

// Draws every size but the lengths, so that both passes stay within the cost of
// an ordinary case.
RnnSizes DrawRnnSizes(const Sketch& sketch) {
  Rng& rng = sketch.rng();
  RnnSizes sizes;
  sizes.SetCell(rng.Draw<RnnCell>({{5, RnnCell::kLstm},
                                   {3, RnnCell::kGru},
                                   {1, RnnCell::kRelu},
                                   {1.5, RnnCell::kTanh}}));
  const bool is_long = !sketch.tiny && rng.Chance(0.08);
  sizes.layers =
      sketch.tiny ? 1 : sketch.Widened(rng.Pick({1, 1, 1, 2, 2, 3}), 8);
  sizes.directions = rng.Chance(0.4) ? 2 : 1;
  // The persistent algorithms are written for the round sizes.
  sizes.hidden = !is_long && !sketch.tiny && rng.Chance(0.35)
                     ? rng.Pick({16, 32, 32, 64, 64, 96, 128, 256})
                     : sketch.Widened(sketch.Size(is_long ? 8 : 65), 512);
  sizes.inputs =
      rng.Chance(0.2) ? sizes.hidden : sketch.Widened(sketch.Size(65), 2048);
  const bool projects =
      sizes.cell == RnnCell::kLstm && sizes.hidden > 1 && rng.Chance(0.3);
  sizes.outputs = projects ? sketch.Size(sizes.hidden - 1) : sizes.hidden;
  // Both passes together cost four times as much as the forward pass.
  const int64_t rows =
      std::max<int64_t>(static_cast<int64_t>(kLargestCaseCost.multiplications) /
                            (4 * sizes.WorkOfOneRow()),
                        1);
  sizes.steps =
      is_long
          ? rng.Between(100, 400)
          : std::min(rows, sketch.tiny
                               ? 1
                               : sketch.Widened(rng.LogBetween(1, 24), 100));
  const int64_t largest_batch = std::clamp<int64_t>(rows / sizes.steps, 1, 512);
  sizes.batch = sketch.Widened(
      sketch.Size(std::min<int64_t>(largest_batch, 65)), largest_batch);
  return sizes;
}

// Draws the lengths and the attributes that go with them.
void DrawRnnLengths(const Sketch& sketch, RnnSizes& sizes, Op& op) {
  Rng& rng = sketch.rng();
  sizes.lengths.resize(sizes.batch);
  for (int64_t& length : sizes.lengths)
    length = DrawSequenceLength(sketch, sizes.steps);
  sizes.packed = rng.Chance(0.4);
  if (sizes.packed || rng.Chance(0.3))
    std::ranges::sort(sizes.lengths, std::greater());
  op.attributes["lengths"] = sizes.lengths;
  if (sizes.packed) {
    op.attributes["packed"] = true;
  } else if (sketch.type != DataType::kBf16 && rng.Chance(0.5)) {
    op.attributes["padding_fill"] = rng.Pick({0.0, 0.0, -1.0, 3.5});
  }
}

}  // namespace

int DrawRnn(Sketch& sketch) {
  Rng& rng = sketch.rng();
  RnnSizes sizes = DrawRnnSizes(sketch);
  Op op{.name = "rnn", .attributes = {{"mode", std::string(Name(sizes.cell))}}};
  if (rng.Chance(0.5)) DrawRnnLengths(sketch, sizes, op);
  // No descriptor of these calls has strides.
  sketch.odd_tensors = 0;
  const Sketch::Order order =
      !sizes.packed && rng.Chance(0.35) ? BatchBeforeSteps : RowMajor;
  const auto add_sequence = [&](int64_t width, bool is_result) {
    const Dims dim = sizes.SequenceShape(width);
    const int tensor = is_result ? sketch.Result(dim) : sketch.Input(dim);
    sketch[tensor].stride = PackedStrides(dim, order(3));
    return tensor;
  };
  // Gives the op an optional tensor with the shape of the named operand.
  const auto attach = [&](Op& to, const std::string& attribute,
                          const std::string& like, double chance) {
    if ((like == "cx" && sizes.cell != RnnCell::kLstm) || !rng.Chance(chance))
      return;
    const Dims dim = RnnOperandShape(sizes, like);
    const bool is_result =
        FindOpSpec(to.name)->FindAttribute(attribute)->kind ==
        AttributeSpec::Kind::kResult;
    to.attributes[attribute] =
        sketch[is_result ? sketch.Result(dim) : sketch.Input(dim)].name;
  };

  const std::vector<int> in = {
      add_sequence(sizes.inputs, false),
      sketch.Input(RnnOperandShape(sizes, "w_input")),
      sketch.Input(RnnOperandShape(sizes, "w_hidden"))};
  attach(op, "w_deeper", "w_deeper", sizes.layers > 1 ? 1 : 0);
  attach(op, "w_projection", "w_projection",
         sizes.outputs < sizes.hidden ? 1 : 0);
  const double bias_chance = rng.Pick({1.0, 0.5});
  attach(op, "input_bias", "input_bias", bias_chance);
  attach(op, "hidden_bias", "hidden_bias", bias_chance);
  for (const std::string state : {"h", "c"}) {
    attach(op, state + "x", state + "x", 0.65);
    attach(op, state + "y", state + "x", 0.65);
  }
  if (sizes.layers > 1 && rng.Chance(0.06))
    op.attributes["dropout"] = DrawDropoutRate(rng);
  const bool has_backward = rng.Chance(0.55);
  if (!has_backward && rng.Chance(0.3)) op.attributes["training"] = true;
  const int y = add_sequence(sizes.directions * sizes.outputs, true);
  sketch[y].output = true;
  sketch.Connect(op, in, {y});
  if (!has_backward) return y;

  Op backward{.name = "rnn_backward"};
  attach(backward, "dhy", "hx", 0.6);
  attach(backward, "dcy", "cx", 0.6);
  const double weight_chance = rng.Pick({1.0, 1.0, 1.0, 0.5, 0.0});
  for (const std::string name : kRnnOperands) {
    if (name.ends_with("x")) {
      attach(backward, "d" + name, name, 0.65);
    } else if (name == "w_input" || name == "w_hidden" || op.HasOneOf(name)) {
      attach(backward, "d" + name, name, weight_chance);
    }
  }
  const int dy = add_sequence(sizes.directions * sizes.outputs, false);
  const int dx = add_sequence(sizes.inputs, true);
  sketch.Connect(backward, {dy, y}, {dx});
  return dx;
}

}  // namespace tensorsift::generate

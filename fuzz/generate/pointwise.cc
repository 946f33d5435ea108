#include "engine/graph/pointwise.h"

#include <algorithm>
#include <string>
#include <vector>

#include <absl/strings/match.h>

#include "engine/graph/op_spec.h"
#include "fuzz/generate/policy.h"
#include "fuzz/generate/sketch.h"

namespace tensorsift {

namespace {

std::string DrawMode(Dice& dice, bool exact) {
  if (exact)
    return dice.Pick({"add", "add", "sub", "neg", "abs", "max", "min",
                      "relu_fwd", "identity"});
  static const auto* const kSpecs = new std::vector<OpSpec>(PointwiseSpecs());
  const std::string& mode = dice.Among(*kSpecs).name;
  // These have engines only within a fusion that has a generator of its own.
  return ArithmeticOf(mode) == Arithmetic::kLogic && dice.Chance(0.6)
             ? dice.Among(*kSpecs).name
             : mode;
}

// The shape of an operand that is stretched to `whole`.
Dims DrawOperandShape(Sketch& sketch, Dims whole) {
  Dice& dice = sketch.dice();
  if (!dice.Chance(policy::kBroadcastOperand)) return whole;
  // The guide's patterns: 'x' keeps an axis, and the last mark covers the rest.
  const std::string kept = whole.size() == 3 ? dice.Pick({"1", "xx1", "x1x"})
                                             : dice.Pick({"1", "1x1", "x1x"});
  for (size_t axis = 0; axis < whole.size(); ++axis) {
    const bool stretched = sketch.documented()
                               ? kept[std::min(axis, kept.size() - 1)] == '1'
                               : dice.Chance(policy::kStretchedAxis);
    if (stretched) whole[axis] = 1;
  }
  return whole;
}

int DrawOperand(Sketch& sketch, const Dims& whole) {
  const int operand = sketch.Input(DrawOperandShape(sketch, whole));
  sketch[operand].by_value = ElementCount(sketch[operand].dim) == 1 &&
                             sketch.dice().Chance(policy::kByValueScalar);
  return operand;
}

// `others` are tensors of x's shape that may be read again.
int Append(Sketch& sketch, int x, const std::string& mode,
           const std::vector<int>& others) {
  Dice& dice = sketch.dice();
  const Dims whole = sketch[x].dim;
  Op op = DrawPointwiseOp(dice, mode, sketch[x].rank());
  if (ArithmeticOf(mode) == Arithmetic::kLogic)
    op.compute = dice.Pick({DataType::kBool, DataType::kI32, DataType::kF32});

  std::vector<int> in = {x};
  while (std::ssize(in) < FindOpSpec(mode)->inputs)
    in.push_back(others.empty() ? DrawOperand(sketch, whole)
                                : dice.Among(others));
  if (!sketch.documented() && dice.Chance(0.25)) dice.Shuffle(in);
  return sketch.Apply(op, in, whole);
}

}  // namespace

Op DrawPointwiseOp(Dice& dice, const std::string& mode, int rank) {
  Op op{.name = mode};
  for (const AttributeSpec& attribute : FindOpSpec(mode)->attributes) {
    if (attribute.name == "axis") {
      op.attributes["axis"] = dice.Between(0, rank - 1);
    } else if (!dice.Chance(policy::kOptionalAttribute)) {
      continue;
    } else if (attribute.name == "lower_clip") {
      op.attributes[attribute.name] = dice.Pick({-2.0, -0.5, 0.0, 1.0});
    } else if (attribute.name == "upper_clip") {
      op.attributes[attribute.name] = dice.Pick({1.0, 1.5, 6.0});
    } else {
      op.attributes[attribute.name] = dice.Pick({-1.0, 0.125, 0.5, 1.0, 2.0});
    }
  }
  return op;
}

int DrawPointwiseInput(Sketch& sketch, int64_t most_elements) {
  Dice& dice = sketch.dice();
  const int rank = sketch.documented() ? dice.Draw(policy::kDocumentedRanks)
                                       : dice.Draw(policy::kOddRanks);
  if (rank == 3 && dice.Chance(policy::kEngineless)) sketch.order = ColumnMajor;
  if (rank > 3 && (sketch.documented() || !dice.Chance(policy::kChannelsFirst)))
    sketch.order = ChannelsLast;
  sketch.odd_tensors =
      rank == 3 ? policy::kOddWhereTaken : policy::kOddWhereDeclined;
  return sketch.Input(sketch.Shape(rank, most_elements));
}

int AppendPointwise(Sketch& sketch, int x, bool exact) {
  return Append(sketch, x, DrawMode(sketch.dice(), exact), {});
}

int DrawBroadcast(Sketch& sketch) {
  Dice& dice = sketch.dice();
  const int x = DrawPointwiseInput(sketch, policy::kPointwiseElements);
  // Layouts are best seen through an op that hides no element.
  const bool plain = dice.Chance(sketch.documented() ? 0.2 : 0.6);
  const int y = Append(
      sketch, x,
      plain ? dice.Pick({"add", "sub", "mul"}) : DrawMode(dice, false), {});
  if (!sketch.documented() && sketch.graph().ops[0].in.size() > 1 &&
      dice.Chance(0.1)) {
    // Both operands are stretched, each on axes that the other has.
    for (int axis = 0; axis < sketch[x].rank(); ++axis) {
      if (sketch[x + 1].dim[axis] > 1 && dice.Chance(0.5))
        sketch[x].dim[axis] = 1;
    }
    sketch[x].stride =
        PackedStrides(sketch[x].dim, sketch.order(sketch[x].rank()));
  }
  return y;
}

int DrawChain(Sketch& sketch) {
  Dice& dice = sketch.dice();
  const int64_t length = dice.LogBetween(1, policy::kLongestChain);
  const bool diamonds = dice.Chance(0.4);
  const bool fans_out = dice.Chance(0.4);
  const bool wide = dice.Chance(policy::kF32Intermediate);
  const DataType stored = sketch.type;

  std::vector<int> made = {DrawPointwiseInput(sketch, policy::kChainElements)};
  std::vector<int>
      shared;  // Most of a long graph's operands are read many times.
  for (int64_t i = 0; i < length; ++i) {
    const int from = fans_out && dice.Chance(policy::kBranchInChain)
                         ? dice.Among(made)
                         : made.back();
    std::vector<int> others;
    if (diamonds && dice.Chance(policy::kBranchInChain)) {
      others = made;
    } else if (shared.size() > 3) {
      others = shared;
    }
    const auto first_new = static_cast<int>(sketch.graph().tensors.size());
    const bool exact =
        !dice.Chance(policy::kInexactOpsInChain / static_cast<double>(length));
    const int y = Append(sketch, from, DrawMode(dice, exact), others);
    for (int input = first_new; input < y; ++input) shared.push_back(input);
    sketch[y].output = fans_out && dice.Chance(policy::kExtraOutput);
    sketch[y].type =
        wide && !sketch[y].output && i + 1 < length ? DataType::kF32 : stored;
    made.push_back(y);
  }
  return made.back();
}

}  // namespace tensorsift

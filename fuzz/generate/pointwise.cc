// Generates pointwise graphs: a single op with broadcast operands, and chains
// of up to a thousand ops.

#include "engine/ops/pointwise.h"

#include <algorithm>
#include <string>
#include <vector>

#include "engine/graph/family.h"
#include "fuzz/generate/common.h"
#include "fuzz/generate/sketch.h"

namespace tensorsift::generate {

namespace {

std::string DrawPointwiseName(Rng& rng, bool exact) {
  if (exact)
    return rng.Pick({"add", "add", "sub", "neg", "abs", "max", "min",
                     "relu_fwd", "identity"});
  const std::vector<OpSpec>& specs = FamilyOf(Family::kPointwise).ops;
  const std::string& mode = rng.Among(specs).name;
  // A logical op is mostly redrawn, because it has engines only within a fusion
  // that fusion.cc generates.
  return ArithmeticOf(mode) == Arithmetic::kLogic && rng.Chance(0.6)
             ? rng.Among(specs).name
             : mode;
}

// Draws the sizes of an operand that is broadcast to `whole`.
Dims DrawOperandShape(Sketch& sketch, const Dims& whole) {
  Rng& rng = sketch.rng();
  if (!rng.Chance(0.6)) return whole;
  // These are the patterns of broadcasting that NVIDIA documents.
  const std::string kept = whole.size() == 3 ? rng.Pick({"1", "xx1", "x1x"})
                                             : rng.Pick({"1", "1x1", "x1x"});
  return CollapseAxes(rng, whole, sketch.documented() ? kept : "");
}

int DrawOperand(Sketch& sketch, const Dims& whole) {
  const int operand = sketch.Input(DrawOperandShape(sketch, whole));
  sketch[operand].by_value =
      ElementCount(sketch[operand].dim) == 1 && sketch.rng().Chance(0.3);
  return operand;
}

// Applies the op `mode` to `x`. Its further operands are drawn from `others`,
// which are existing tensors that fit x's shape, or are new inputs if that list
// is empty.
int AppendNamedPointwise(Sketch& sketch, int x, const std::string& mode,
                         const std::vector<int>& others = {}) {
  Rng& rng = sketch.rng();
  const Dims whole = sketch[x].dim;
  Op op = DrawPointwiseOp(rng, mode, sketch[x].rank());
  if (ArithmeticOf(mode) == Arithmetic::kLogic)
    op.compute = rng.Pick({DataType::kBool, DataType::kI32, DataType::kF32});

  std::vector<int> in = {x};
  while (std::ssize(in) < FindOpSpec(mode)->inputs)
    in.push_back(others.empty() ? DrawOperand(sketch, whole)
                                : rng.Among(others));
  if (!sketch.documented() && rng.Chance(0.25)) rng.Shuffle(in);
  return sketch.Apply(op, in, whole);
}

}  // namespace

Op DrawPointwiseOp(Rng& rng, const std::string& mode, int rank) {
  Op op{.name = mode};
  for (const AttributeSpec& attribute : FindOpSpec(mode)->attributes) {
    if (attribute.name == "axis") {
      op.attributes["axis"] = rng.Between(0, rank - 1);
    } else if (!rng.Chance(0.4)) {
      continue;
    } else if (attribute.name == "lower_clip") {
      op.attributes[attribute.name] = DrawReal(rng, {-2.0, -0.5, 0.0, 1.0});
    } else if (attribute.name == "upper_clip") {
      op.attributes[attribute.name] =
          std::max(DrawReal(rng, {1.0, 1.5, 6.0}), op.Get("lower_clip", 0.0));
    } else {
      op.attributes[attribute.name] =
          DrawReal(rng, {-1.0, 0.125, 0.5, 1.0, 2.0});
    }
  }
  return op;
}

int DrawPointwiseInput(Sketch& sketch, int64_t most_elements) {
  Rng& rng = sketch.rng();
  const int rank = sketch.documented() ? rng.Draw<int>({{4, 3}, {4, 4}, {2, 5}})
                                       : rng.Draw<int>({{0.4, 1},
                                                        {7, 2},
                                                        {14, 3},
                                                        {3, 4},
                                                        {1.5, 5},
                                                        {0.7, 6},
                                                        {0.5, 7},
                                                        {0.5, 8}});
  if (rank == 3 && rng.Chance(kNoEngineChance)) sketch.order = ColumnMajor;
  if (rank > 3 && (sketch.documented() || !rng.Chance(kChannelsFirstChance)))
    sketch.order = ChannelsLast;
  sketch.odd_tensors = rank == 3 ? kManyOddTensors : kFewOddTensors;
  return sketch.Input(sketch.Shape(rank, most_elements));
}

int AppendPointwise(Sketch& sketch, int x, bool exact) {
  return AppendNamedPointwise(sketch, x,
                              DrawPointwiseName(sketch.rng(), exact));
}

int DrawBroadcast(Sketch& sketch) {
  Rng& rng = sketch.rng();
  const int x = DrawPointwiseInput(sketch, kMostPointwiseElements);
  // add, sub and mul are favoured because every input element affects their
  // result, so an element read from the wrong place shows.
  const bool plain = rng.Chance(sketch.documented() ? 0.2 : 0.6);
  const std::string mode =
      plain ? rng.Pick({"add", "sub", "mul"}) : DrawPointwiseName(rng, false);
  const int y = AppendNamedPointwise(sketch, x, mode);
  if (!sketch.documented() && sketch.graph().ops[0].in.size() > 1 &&
      rng.Chance(0.1)) {
    // Sometimes `x` is broadcast as well, along axes on which the other operand
    // has its full size.
    for (int axis = 0; axis < sketch[x].rank(); ++axis) {
      if (sketch[x + 1].dim[axis] > 1 && rng.Chance(0.5))
        sketch[x].dim[axis] = 1;
    }
    sketch[x].stride =
        PackedStrides(sketch[x].dim, sketch.order(sketch[x].rank()));
  }
  return y;
}

int DrawChain(Sketch& sketch) {
  constexpr double kBranchChance = 0.3;
  Rng& rng = sketch.rng();
  const int64_t length = rng.LogBetween(1, kLongestChain);
  const bool rereads_results = rng.Chance(0.4);
  const bool fans_out = rng.Chance(0.4);
  const bool wide = rng.Chance(kF32IntermediateChance);
  const DataType stored = sketch.type;

  std::vector<int> made = {DrawPointwiseInput(sketch, /*most_elements=*/256)};
  // The inputs that ops have added. Once there are four, later ops reuse them.
  std::vector<int> shared;
  for (int64_t i = 0; i < length; ++i) {
    const int from =
        fans_out && rng.Chance(kBranchChance) ? rng.Among(made) : made.back();
    std::vector<int> others;
    if (rereads_results && rng.Chance(kBranchChance)) {
      others = made;
    } else if (shared.size() > 3) {
      others = shared;
    }
    const auto first_new = static_cast<int>(sketch.graph().tensors.size());
    // A chain has 0.7 inexact ops on average, whatever its length. With more,
    // its error bounds would grow too wide to be useful.
    const bool exact = !rng.Chance(0.7 / static_cast<double>(length));
    const int y = AppendNamedPointwise(sketch, from,
                                       DrawPointwiseName(rng, exact), others);
    for (int input = first_new; input < y; ++input) shared.push_back(input);
    sketch[y].output = fans_out && rng.Chance(kExtraOutputChance);
    sketch[y].type =
        wide && !sketch[y].output && i + 1 < length ? DataType::kF32 : stored;
    made.push_back(y);
  }
  return made.back();
}

}  // namespace tensorsift::generate

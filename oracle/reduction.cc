#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "engine/graph/layout.h"
#include "oracle/family.h"
#include "oracle/indexing.h"
#include "oracle/sums.h"

namespace tensorsift {
namespace {

constexpr double kFinalStepError =
    0x1p-21;  // Of avg's division and norm2's root.

Bound Magnitude(const Bound& x) {
  return {std::abs(x.value),
          x.Contains(0) ? 0 : std::min(std::abs(x.low), std::abs(x.high)),
          std::max(-x.low, x.high)};
}

Bound Sum(const Bounds& terms, const Accumulator& accumulator) {
  const Balls row = Balls::From(terms, 0, 1, std::ssize(terms));
  const Balls ones = {Matrix::Ones(row.center.size(), 1),
                      Matrix::Zero(row.center.size(), 1)};
  const Balls sum = Product(row, ones, accumulator);
  return Bound::Around(sum.center(0, 0), sum.radius(0, 0));
}

Bound Average(Bounds terms, const Accumulator& accumulator) {
  // The division may come before the sum, whose terms are then no integers.
  for (Bound& term : terms) {
    const auto count = static_cast<double>(terms.size());
    term = Bound::Around(
        term.value / count,
        (term.radius() + kFinalStepError * std::abs(term.value)) / count);
  }
  return Sum(terms, accumulator);
}

Bound Norm2(Bounds terms, const Accumulator& accumulator) {
  for (Bound& term : terms)
    term = {term.value * term.value, term.low * term.low,
            term.high * term.high};
  const Bound sum = Sum(terms, accumulator);
  if (!sum.finite()) return sum;
  return {std::sqrt(sum.value),
          std::sqrt(std::max(sum.low, 0.0)) * (1 - kFinalStepError),
          std::sqrt(sum.high) * (1 + kFinalStepError)};
}

Bound Extreme(const Bounds& terms, bool largest) {
  const auto pick = [&](double a, double b) {
    return largest ? std::max(a, b) : std::min(a, b);
  };
  Bound best = terms[0];
  for (const Bound& term : terms) {
    best = {pick(best.value, term.value), pick(best.low, term.low),
            pick(best.high, term.high)};
  }
  return best;
}

Bound Multiplied(const Bounds& terms, bool skip_zeros,
                 const Accumulator& accumulator, const NumberFormat& format) {
  double value = 1;
  double outer = 1;     // The product of the factors at their largest.
  double largest = 1;   // The largest partial product in any order.
  double smallest = 1;  // And the smallest that is not zero.
  bool integers = true;
  for (const Bound& term : terms) {
    if (skip_zeros && term.Contains(0)) {
      if (!term.exact()) return Bound::Undefined();
      continue;
    }
    const double size = std::abs(term.value) + term.radius();
    value *= term.value;
    outer *= size;
    largest *= std::max(size, 1.0);
    smallest *= size == 0 ? 1 : std::min(size, 1.0);
    integers = integers && term.exact() && term.value == std::trunc(term.value);
  }
  const bool underflows =
      format.precision > 0 && smallest < std::ldexp(1.0, format.min_exponent);
  if (underflows || std::isinf(accumulator.Error(largest, largest, 1, false)))
    return Bound::Undefined(value);
  return Bound::Around(
      value, outer - std::abs(value) +
                 accumulator.Error(outer, outer, std::ssize(terms), integers));
}

Bound Fold(const std::string& mode, Bounds& terms,
           const Accumulator& accumulator, const NumberFormat& format) {
  const bool picks = mode == "min" || mode == "max" || mode == "amax";
  // Whether a NaN wins is not documented, nor the value that an extreme starts
  // from, and the order of a sum decides what its infinities make.
  if (!std::ranges::all_of(terms, &Bound::finite)) return Bound::Undefined();
  if (mode == "amax" || mode == "norm1" || mode == "norm2")
    std::ranges::transform(terms, terms.begin(), Magnitude);
  if (picks) return Extreme(terms, mode != "min");
  if (mode == "avg") return Average(terms, accumulator);
  if (mode == "norm2") return Norm2(terms, accumulator);
  if (mode == "add" || mode == "norm1") return Sum(terms, accumulator);
  return Multiplied(terms, mode == "mul_no_zeros", accumulator, format);
}

std::vector<Bounds> EvaluateReduction(const Evaluation& evaluation) {
  const Node& node = evaluation.node;
  const Dims& kept = node.out[0]->dim;
  Dims folded = node.in[0]->dim;
  const Dims stride = PackedStrides(folded);
  for (size_t axis = 0; axis < folded.size(); ++axis)
    folded[axis] /= kept[axis];
  const std::vector<int64_t> steps = Offsets(folded, stride);

  const NumberFormat& compute = FormatOf(node.op->compute);
  Accumulator accumulator(node.op->compute);
  // Blocks add their shares into the output itself.
  accumulator.NarrowTo(node.out[0]->type);
  const auto mode = node.op->Get<std::string>("mode", "");
  Bounds result;
  Bounds terms(steps.size());
  for (int64_t first : Offsets(kept, stride)) {
    for (size_t i = 0; i < steps.size(); ++i)
      terms[i] = Held(evaluation.In(0)[first + steps[i]], compute);
    result.push_back(Held(Fold(mode, terms, accumulator, compute), compute));
  }
  return OneResult(std::move(result));
}

std::optional<Cut> CutReduction(const Wanted& wanted) {
  Cut cut(wanted.node);
  for (size_t axis = 0; axis < wanted.box.size.size(); ++axis) {
    if (cut.results[0].size[axis] > 1)
      cut.operands[0].CopyAxis(axis, wanted.box, axis);
  }
  cut.results[0] = wanted.box;
  return cut;
}

}  // namespace

FamilyOracle ReductionOracle() {
  return {.evaluate = EvaluateReduction, .cut = CutReduction};
}

}  // namespace tensorsift

// The oracle for reductions, which fold some axes of a tensor with a sum, a
// product, a minimum, a maximum or a norm.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "engine/graph/layout.h"
#include "oracle/family.h"
#include "oracle/indexing.h"
#include "oracle/reduction_formulas.h"
#include "oracle/sums.h"

namespace tensorsift::oracle {
namespace {

Bound Sum(const Bounds& terms, const Accumulator& accumulator) {
  const int64_t count = std::ssize(terms);
  return Product(IntervalMatrix::From(terms, 0, 1, count),
                 IntervalMatrix::Constant(count, 1, 1), accumulator)
      .At(0, 0);
}

Bound ReduceTerms(ReductionMode mode, Bounds& terms,
                  const Accumulator& accumulator, const NumberFormat& format) {
  // A NaN or an infinity makes the result undefined. cuDNN documents neither
  // how min and max treat a NaN nor their starting value, and a sum with
  // infinities depends on its order.
  if (!std::ranges::all_of(terms, &Bound::finite)) return Bound::Undefined();
  for (Bound& term : terms)
    term = ReductionTerm(mode, term, static_cast<double>(terms.size()));
  if (IsMinOrMax(mode)) {
    Bound best = terms[0];
    for (const Bound& term : terms) best = MinOrMax(mode, best, term);
    return best;
  }
  if (!IsProductMode(mode)) return ResultOfSum(mode, Sum(terms, accumulator));
  RunningProduct factors;
  for (const Bound& term : terms) factors.Add(mode, term);
  return factors.Result(std::ssize(terms), accumulator, format);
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
  // Thread blocks may add their partial sums directly into the output, so the
  // sum may have only the precision of the output's type.
  accumulator.NarrowTo(node.out[0]->type);
  const ReductionMode mode =
      *FromName<ReductionMode>(node.op->Get<std::string>("mode", ""));
  Bounds result;
  Bounds terms(steps.size());
  for (int64_t first : Offsets(kept, stride)) {
    for (size_t i = 0; i < steps.size(); ++i)
      terms[i] = RoundedOutward(evaluation.In(0)[first + steps[i]], compute);
    result.push_back(RoundedOutward(
        ReduceTerms(mode, terms, accumulator, compute), compute));
  }
  return OneResult(std::move(result));
}

void CutReduction(const CutRequest& wanted, Cut& cut) {
  for (size_t axis = 0; axis < wanted.box.size.size(); ++axis) {
    if (cut.results[0].size[axis] > 1)
      cut.operands[0].CopyAxis(axis, wanted.box, axis);
  }
  cut.results[0] = wanted.box;
}

}  // namespace

template <>
FamilyOracle MakeOracle<Family::kReduction>() {
  return {.evaluate = EvaluateReduction, .cut = CutReduction};
}

}  // namespace tensorsift::oracle

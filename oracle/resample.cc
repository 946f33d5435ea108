// The oracle for max pooling, average pooling and twofold upsampling.

#include <algorithm>

#include "engine/graph/layout.h"
#include "engine/ops/conv.h"
#include "oracle/family.h"
#include "oracle/indexing.h"
#include "oracle/interval.h"
#include "oracle/resample_formulas.h"

namespace tensorsift::oracle {

namespace {

// Returns the elements in the pooling window of the output element at `place`,
// in row-major order. Padding that the mode ignores is absent.
Bounds WindowElements(const Evaluation& evaluation, const ConvWindow& window,
                      const Dims& place) {
  const Op& op = *evaluation.node.op;
  const Dims& dim = evaluation.node.in[0]->dim;
  const Dims taps = op.Get("window", Dims());
  const auto mode = op.Get<std::string>("mode", "");
  const auto padding = op.Get<std::string>("padding_mode", "zero");
  Bounds elements;
  for (int64_t tap = 0; tap < ElementCount(taps); ++tap) {
    const Dims shift = Unravel(tap, taps);
    int64_t nearest = place[0] * dim[1] + place[1];
    bool inside = true;
    for (size_t axis = 0; axis < taps.size(); ++axis) {
      const int64_t at = place[axis + 2] * window.stride[axis] -
                         window.padding[axis] + shift[axis];
      inside = inside && at >= 0 && at < dim[axis + 2];
      nearest = nearest * dim[axis + 2] +
                std::clamp<int64_t>(at, 0, dim[axis + 2] - 1);
    }
    if (!inside && (mode == "avgpool_exclude_padding" ||
                    (mode == "maxpool" && padding == "neg_inf"))) {
      elements.push_back(Bound::Absent());
    } else if (inside || padding == "edge_val") {
      elements.push_back(evaluation.In(0)[nearest]);
    } else {
      elements.push_back(padding == "zero" ? Bound::Exactly(0)
                                           : Bound::Undefined());
    }
  }
  return elements;
}

// Returns the bounds of a window's maximum and of the position of its first
// occurrence. If an element is inexact, any position is admitted.
std::pair<Bound, Bound> MaxAndPosition(const Bounds& elements) {
  Bound best = Bound::Exactly(-HUGE_VAL);
  double position = 0;
  bool exact = true;
  for (size_t tap = 0; tap < elements.size(); ++tap) {
    const Bound& bound = elements[tap];
    if (bound.absent()) continue;
    if (bound.value > best.value) position = static_cast<double>(tap);
    best = {std::max(best.value, bound.value), std::max(best.low, bound.low),
            std::max(best.high, bound.high)};
    exact = exact && bound.exact();
  }
  return {best,
          exact ? Bound::Exactly(position)
                : Bound{position, 0, static_cast<double>(elements.size() - 1)}};
}

Bound Average(const Bounds& elements, DataType compute) {
  IntervalSum sum;
  for (const Bound& bound : elements) {
    if (!bound.absent())
      sum.Add(
          Interval::From(bound, IsFloat(compute) ? compute : DataType::kF32));
  }
  return RoundedOutward(sum.Mean().bound(), FormatOf(compute));
}

Bounds Upsample(const Evaluation& evaluation) {
  const Node& node = evaluation.node;
  const Dims& dim = node.in[0]->dim;
  Bounds result;
  for (int64_t i = 0; i < ElementCount(node.out[0]->dim); ++i) {
    const Dims place = Unravel(i, node.out[0]->dim);
    const auto along = [&](int axis, bool after) {
      return std::min((place[axis] + (after ? 1 : 0)) / 2, dim[axis] - 1);
    };
    const auto pixel = [&](bool other_row, bool other_column) {
      return evaluation.In(
          0)[((place[0] * dim[1] + place[1]) * dim[2] + along(2, other_row)) *
                 dim[3] +
             along(3, other_column)];
    };
    result.push_back(
        node.op->name == "upsample_nearest"
            ? RoundedOutward(pixel(false, false), FormatOf(node.op->compute))
            : BilinearMean({pixel(false, false), pixel(false, true),
                            pixel(true, false), pixel(true, true)},
                           node.op->compute));
  }
  return result;
}

std::vector<Bounds> EvaluateResample(const Evaluation& evaluation) {
  const Node& node = evaluation.node;
  if (node.op->name != "resample") return OneResult(Upsample(evaluation));
  const ConvWindow window = WindowOf(node);
  const Dims& dim = node.out[0]->dim;
  const bool max = node.op->Get<std::string>("mode", "") == "maxpool";
  std::vector<Bounds> results(2);
  for (int64_t i = 0; i < ElementCount(dim); ++i) {
    Bounds elements = WindowElements(evaluation, window, Unravel(i, dim));
    std::pair pooled(Bound::Undefined(), Bound::Undefined());
    const auto ends = [&](const Bound& bound) {
      return !bound.absent() && MakesPoolingUndefined(bound, max);
    };
    if (const auto nan = std::ranges::find_if(elements, &Bound::must_be_nan);
        nan != elements.end()) {
      pooled.first = *nan;
    } else if (std::ranges::none_of(elements, ends)) {
      for (Bound& bound : elements)
        bound = bound.absent()
                    ? bound
                    : RoundedOutward(bound, FormatOf(node.op->compute));
      if (max) {
        pooled = MaxAndPosition(elements);
        if (pooled.first.high == -HUGE_VAL)
          pooled = {MaxOfEmptyWindow(node.out[0]->type), Bound::Absent()};
      } else {
        pooled.first = std::ranges::all_of(elements, &Bound::absent)
                           ? Bound::Absent()
                           : Average(elements, node.op->compute);
      }
    }
    results[0].push_back(pooled.first);
    results[1].push_back(pooled.second);
  }
  results.resize(node.out.size());
  return results;
}

void CutResample(const CutRequest& wanted, Cut& cut) {
  cut.operands[0].Follow(wanted.box, 2);
  if (wanted.node.op->name != "resample")
    return cut.results[0].Follow(wanted.box, 2);
  std::ranges::fill(cut.results, wanted.box);
  cut.FitWindow(wanted.node, cut.op.Get("window", Dims()), cut.operands[0],
                cut.results[0], /*reads_y=*/false);
}

}  // namespace

template <>
FamilyOracle MakeOracle<Family::kResample>() {
  return {.evaluate = EvaluateResample, .cut = CutResample};
}

}  // namespace tensorsift::oracle

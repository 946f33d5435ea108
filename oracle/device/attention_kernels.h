// The GPU kernels for the steps of attention's forward pass that lie between
// its matrix products. They work on a chunk, which is a range of heads and a
// range of rows in each. Elements past a batch's sequence lengths are zero.

#ifndef TENSORSIFT_ORACLE_DEVICE_ATTENTION_KERNELS_H_
#define TENSORSIFT_ORACLE_DEVICE_ATTENTION_KERNELS_H_

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>

#include "engine/ops/attention.h"
#include "oracle/attention_constants.h"
#include "oracle/device/fold.h"
#include "oracle/device/product_kernels.h"

namespace tensorsift::reference {

// The coordinates of one element in a chunk's matrices.
struct HeadElement {
  // The row's number when the rows of all heads of the chunk are counted
  // together.
  int64_t chunk_row;
  // The head's number when the heads of all batches are counted together.
  int64_t flat_head;
  int64_t batch;
  int64_t head;
  int64_t row;
  int64_t column;
  int64_t queries;  // The sequence lengths of the element's batch.
  int64_t keys;

  bool is_score() const { return row < queries && column < keys; }
};

// A range of heads, counted through all batches, and a range of rows in each.
struct HeadChunk {
  int64_t heads_per_batch = 1;
  // The number of queries and the number of keys of each batch.
  const std::array<int64_t, 2>* lengths = nullptr;
  int64_t first_head = 0;
  int64_t heads = 0;
  int64_t first_row = 0;
  int64_t rows = 0;

  // Returns the coordinates of element number `item` in the chunk's row-major
  // matrices, which have `columns` columns.
  HeadElement At(int64_t item, int64_t columns) const {
    HeadElement at{};
    at.column = TakeDigit(item, columns);
    at.chunk_row = item;
    at.row = first_row + TakeDigit(item, rows);
    at.batch = at.flat_head = first_head + item;
    at.head = TakeDigit(at.batch, heads_per_batch);
    at.queries = lengths[at.batch][0];
    at.keys = lengths[at.batch][1];
    return at;
  }
};

// Addresses a tensor by batch, head, row and column. The tensor may be
// broadcast over any axis, and `group` consecutive query heads share one of its
// heads.
template <typename Array>
struct ByHead {
  Array tensor;
  std::array<int64_t, 4> stride{};
  int64_t group = 1;

  int64_t Index(const HeadElement& at) const {
    return at.batch * stride[0] + at.head / group * stride[1] +
           at.row * stride[2] + at.column * stride[3];
  }
  oracle::Bound Get(const HeadElement& at) const {
    return tensor.Get(Index(at));
  }
  void Put(const HeadElement& at, const oracle::Bound& bound) const {
    tensor.Put(Index(at), bound);
  }
};

// Copies a chunk of q, k, v or do into dense matrices of intervals. It resolves
// page tables and applies MXFP8's block scales.
struct GatherHeadsKernel {
  HeadChunk chunk;
  int64_t columns;
  bool rows_are_keys;
  ByHead<Multiplicands> from;
  ByHead<DeviceArray> table;
  int64_t page_rows;
  MidRad* to;
  ByHead<DeviceArray> scales;
  bool scales_run_along_rows;

  void operator()(Items items) const {
    for (int64_t i : items) {
      HeadElement at = chunk.At(i, columns);
      to[i] = {};
      if (at.row >= (rows_are_keys ? at.keys : at.queries)) continue;
      if (table.tensor) {
        const int64_t row_in_page = TakeDigit(at.row, page_rows);
        at.batch = static_cast<int64_t>(table.Get(at).value);
        at.row = row_in_page;
      }
      to[i] = from.tensor.Get(from.Index(at));
      if (!scales.tensor) continue;
      (scales_run_along_rows ? at.row : at.column) /= OperandScales::kBlock;
      to[i] = to[i].Times(MidRad::From(scales.Get(at)));
    }
  }
};

// Counts that accumulate over all chunks of a pass. The host reads them to
// decide whether the pass must be repeated.
struct AttentionTotals {
  // Nonzero if some conversion to the operands' type may overflow.
  uint64_t overflows;
  // How many elements of the dumped dropout mask count, and how many are 1.
  uint64_t dumped;
  uint64_t kept;
  // The largest magnitude among the probabilities or, in a backward pass, in
  // the gradient of the scores.
  oracle::Amax inner;
};

// The operands and formulas that all kernels on attention's scores share.
struct ScoreContext {
  // The points at which a plan converts values to the operands' narrow type. An
  // overflow at one of them leaves everything computed from it undefined, for
  // the whole head.
  enum Conversion : uint8_t {
    kKept,
    kWeights,
    kGradient,
    kScaledGradient,
    kBiasGradient
  };

  oracle::AttentionConstants constants;
  HeadChunk chunk;
  int64_t keys = 0;  // The number of columns in a chunk's scores.
  // The dot products of q and k, each of `depth` terms. `integers` says that
  // both operands hold only integers.
  const ProductSum* products = nullptr;
  int64_t depth = 0;
  bool integers = false;
  // Each head's entry of PositionSlopes, or null if the op has none.
  const double* slopes = nullptr;
  ByHead<DeviceArray> bias;
  ByHead<DeviceArray> sink;
  ByHead<DeviceArray> factor;
  ByHead<DeviceArray> term;
  ByHead<DeviceArray> block_mask;
  Band band;
  // Whether the plan draws the dropout mask at random.
  bool draws_mask = false;
  // The dropout mask that the op is given, or that a plan has dumped.
  ByHead<DeviceArray> mask;
  ByHead<ResultWriter> mask_dump;
  // The probability of keeping a weight if the dumped mask keeps an implausible
  // share, and otherwise -1. Each element of the mask is then expected to equal
  // this probability, so that the comparison fails.
  double implausible_keep = -1;
  // For each head, a bit for each Conversion that may overflow.
  uint32_t* overflows = nullptr;
  AttentionTotals* totals = nullptr;

  // As MidRad::From, but minus infinity, which masks a score, stays as it is.
  static MidRad ToMidRad(const oracle::Bound& bound) {
    return bound.high == -HUGE_VAL ? MidRad{bound.value} : MidRad::From(bound);
  }

  oracle::Bound SinkOf(const HeadElement& at) const {
    return sink.tensor ? sink.Get(at) : oracle::Bound::Exactly(-HUGE_VAL);
  }

  bool IsMasked(HeadElement at) const {
    const int64_t diagonal =
        at.row + (band.from_bottom_right ? at.keys - at.queries : 0);
    if (at.column <= diagonal - band.left || at.column > diagonal + band.right)
      return true;
    if (!block_mask.tensor) return false;
    at.row /= kMaskBlock;
    at.column /= kMaskBlock;
    const int64_t bit = TakeDigit(at.column, 8);
    return (static_cast<unsigned>(block_mask.Get(at).value) >> bit & 1) == 0;
  }

  static MidRad WithBias(const MidRad& score, const ByHead<DeviceArray>& of,
                         const HeadElement& at) {
    if (!of.tensor) return score;
    const MidRad added = ToMidRad(of.Get(at));
    return {score.center + added.center,
            added.center == -HUGE_VAL
                ? 0
                : score.radius + added.radius +
                      oracle::kScoreError * std::abs(added.center)};
  }

  bool IsModified() const { return factor.tensor || constants.soft_cap != 0; }

  // Returns a score as softmax receives it. A masked score is minus infinity
  // with no error. If the op has a score modifier, `modifier` receives its
  // derivative.
  MidRad Score(const HeadElement& at, MidRad* modifier = nullptr) const {
    if (IsMasked(at)) return {-HUGE_VAL};
    const oracle::Fp8Scales& fp8 = constants.fp8;
    MidRad score =
        products[at.chunk_row * keys + at.column]
            .Total(constants.accumulator, depth, integers)
            .Scaled(constants.scale * fp8.descale[kQ] * fp8.descale[kK]);
    score.radius += oracle::kScoreError * std::abs(score.center);
    if (IsModified()) {
      const MidRad by = factor.tensor ? ToMidRad(factor.Get(at)) : MidRad{1};
      const auto modified = oracle::ModifiedScore::Of(
          score.center, score.radius, by.center, by.radius, constants.soft_cap);
      score = {modified.center, modified.radius};
      if (modifier != nullptr)
        *modifier = {modified.slope, modified.slope_radius};
    }
    if (slopes != nullptr) {
      const double slope = slopes[at.head];
      score.center += slope * static_cast<double>(at.column - at.row);
      score.radius +=
          oracle::kScoreError * slope * static_cast<double>(at.column + at.row);
    }
    return WithBias(WithBias(score, term, at), bias, at);
  }

  // Returns the dropout mask's element: 1 to keep a probability and 0 to drop
  // it. An element that the plan draws at random and has not dumped may be
  // anything from 0 to 1.
  MidRad Mask(const HeadElement& at) const {
    if (!mask.tensor) return draws_mask ? MidRad{0.5, 0.5} : MidRad{1};
    const MidRad given = ToMidRad(mask.Get(at));
    return draws_mask && given.center < 0 ? MidRad{0.5, 0.5} : given;
  }

  // Widens `x` by the error of `roundings` conversions to the operands' type,
  // made while it is multiplied by `scale`. A possible overflow is recorded,
  // and from then on makes this conversion undefined in the whole head.
  MidRad Converted(MidRad x, int roundings, double scale, Conversion conversion,
                   const HeadElement& at) const {
    const double size = std::abs(x.center) + x.radius;
    x.radius += (roundings * constants.rounding + oracle::kScoreError) * size +
                constants.underflow / std::abs(scale);
    uint32_t* seen = &overflows[at.flat_head];
    if ((__atomic_load_n(seen, __ATOMIC_RELAXED) >> conversion & 1) != 0) {
      x.radius = HUGE_VAL;
    } else if (size * std::abs(scale) > constants.highest) {
      __atomic_fetch_or(seen, 1U << conversion, __ATOMIC_RELAXED);
      AtomicMax(&totals->overflows, 1);
    }
    return x;
  }

  // Returns a probability as it enters the product with v or do: after dropout,
  // and rounded `roundings` times to the operands' type.
  MidRad AfterDropout(const MidRad& weight, int roundings,
                      const HeadElement& at) const {
    const oracle::Fp8Scales& fp8 = constants.fp8;
    MidRad kept = Converted(weight.Times(Mask(at)), roundings, fp8.p, kKept, at)
                      .Scaled(constants.dropout_scale);
    kept.radius += constants.dropout_scale == 1 ? 0 : constants.underflow;
    if (fp8.p > constants.highest) kept.radius = HUGE_VAL;
    return kept.Scaled(fp8.p * fp8.p_back);
  }
};

// Writes the bounds of the dumped dropout mask, and counts the weights that it
// keeps. cuDNN's kernels skip masked scores and dump nothing for them, so those
// elements are absent.
struct DumpMaskKernel : ScoreContext {
  bool is_drawn;

  void operator()(Items items) const {
    uint64_t dumped = 0;
    uint64_t kept = 0;
    for (int64_t i : items) {
      const HeadElement at = chunk.At(i, keys);
      oracle::Bound bound = oracle::Bound::Absent();
      if (at.is_score() && Score(at).center != -HUGE_VAL)
        bound = is_drawn ? oracle::Bound::Exactly(std::ceil(Mask(at).center))
                         : oracle::Bound{1, 0, 1};
      dumped += bound.exact() ? 1 : 0;
      kept += bound.low == 1 ? 1 : 0;
      mask_dump.Put(at, bound.exact() && implausible_keep >= 0
                            ? oracle::Bound::Exactly(implausible_keep)
                            : bound);
    }
    AtomicAdd(&totals->dumped, dumped);
    AtomicAdd(&totals->kept, kept);
  }
};

// A fold that finds the maximum and the sum of exponentials of each row of
// scores, and writes the row's statistics.
struct Softmax : ScoreContext {
  struct Partial {
    double top = -HUGE_VAL;
    double sum = 0;  // The sum of exp(score - top).
    // The largest error of a score.
    double score_error = 0;
  };

  oracle::SoftmaxRow* rows;

  // The op's results stats, max and sum_exp.
  std::array<ByHead<ResultWriter>, 3> results;
  // The backward op's input to which the statistics go, when it is derived.
  ByHead<DeviceArray> derived_stats;
  // The bound of the statistics in rows past a batch's length.
  oracle::Bound padded_stats;

  void Add(int64_t row, Items columns, Partial& partial) const {
    HeadElement at = chunk.At(row, 1);
    for (int64_t column : columns) {
      at.column = column;
      if (!at.is_score()) return;
      const MidRad score = Score(at);
      Merge(partial, {score.center, 1, score.radius});
    }
  }
  static void Merge(Partial& partial, const Partial& more) {
    partial.score_error = std::max(partial.score_error, more.score_error);
    if (more.top == -HUGE_VAL) return;
    if (more.top > partial.top || std::isnan(more.top)) {
      partial.sum = partial.sum * std::exp(partial.top - more.top) + more.sum;
      partial.top = more.top;
    } else {
      partial.sum += more.sum * std::exp(more.top - partial.top);
    }
  }
  void Finish(int64_t row, Partial all) const {
    const HeadElement at = chunk.At(row, 1);
    const oracle::Bound of_sink = SinkOf(at);
    Merge(all, {of_sink.value, 1, of_sink.radius()});
    if (all.top == HUGE_VAL) all.sum = std::numeric_limits<double>::quiet_NaN();
    const oracle::SoftmaxRow softmax = rows[row] =
        oracle::SoftmaxRow::Of(all.top, all.sum, all.score_error, at.keys);
    const bool present = at.row < at.queries;
    results[0].Put(
        at, present ? softmax.Stats(constants.stats_scale) : padded_stats);
    results[1].Put(at, present ? softmax.Max() : oracle::Bound::Absent());
    results[2].Put(at, present ? softmax.SumExp() : oracle::Bound::Absent());
    derived_stats.tensor.SetNearest(
        derived_stats.Index(at), present ? softmax.Stats(1).value : -HUGE_VAL);
  }
};
using SoftmaxKernel = FoldKernel<Softmax>;

// Computes a chunk's probabilities from its scores and their rows' sums. `kept`
// receives them after dropout and rounding.
struct ProbabilitiesKernel : ScoreContext {
  const oracle::SoftmaxRow* rows;
  MidRad* kept;
  MidRad* weights;  // Receives the probabilities before dropout. May be null.

  void operator()(Items items) const {
    for (int64_t i : items) {
      const HeadElement at = chunk.At(i, keys);
      kept[i] = {};
      if (weights != nullptr) weights[i] = {};
      if (!at.is_score()) continue;
      MidRad weight;
      if (const oracle::SoftmaxRow& row = rows[at.chunk_row]; !row.is_empty()) {
        weight.center = std::exp(Score(at).center - row.top) / row.sum;
        weight.radius = weight.center * row.relative;
      }
      if (weights != nullptr) weights[i] = weight;
      kept[i] = AfterDropout(weight, constants.forward_roundings(), at);
    }
  }
};

// Writes the forward pass's output to the input o of a backward op.
struct DeriveOutputKernel {
  HeadChunk chunk;
  int64_t columns;
  const ProductSum* sums;
  oracle::Fp8Scales fp8;
  ByHead<DeviceArray> o;

  void operator()(Items items) const {
    for (int64_t i : items) {
      const HeadElement at = chunk.At(i, columns);
      if (at.row < at.queries)
        o.tensor.SetNearest(o.Index(at),
                            sums[i].center * fp8.descale[kV] / fp8.descale[kO]);
    }
  }
};

}  // namespace tensorsift::reference

#endif  // TENSORSIFT_ORACLE_DEVICE_ATTENTION_KERNELS_H_

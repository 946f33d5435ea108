// The steps of attention's forward pass between its products. They work on a
// chunk: some heads, and some rows of each. What lies past a batch's lengths is
// zero.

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
#include "oracle/draws.h"

namespace tensorsift {

// An element of one of a chunk's matrices.
struct HeadElement {
  int64_t chunk_row;  // Counted through all heads of the chunk.
  int64_t flat_head;  // Counted through all batches.
  int64_t batch;
  int64_t head;
  int64_t row;
  int64_t column;
  int64_t queries;  // The batch's lengths.
  int64_t keys;

  bool is_score() const { return row < queries && column < keys; }
};

struct HeadChunk {
  int64_t heads_per_batch = 1;
  const std::array<int64_t, 2>* lengths = nullptr;  // By batch.
  int64_t first_head = 0;
  int64_t heads = 0;
  int64_t first_row = 0;
  int64_t rows = 0;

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

// A tensor that may be broadcast over any axis, or shared among heads.
template <typename Array>
struct ByHead {
  Array tensor;
  std::array<int64_t, 4> stride{};
  int64_t group = 1;

  int64_t Index(const HeadElement& at) const {
    return at.batch * stride[0] + at.head / group * stride[1] +
           at.row * stride[2] + at.column * stride[3];
  }
  Bound Get(const HeadElement& at) const { return tensor.Get(Index(at)); }
  void Put(const HeadElement& at, const Bound& bound) const {
    tensor.Put(Index(at), bound);
  }
};

// Copies q, k, v or do, with pages resolved and MXFP8's scales applied.
struct GatherHeadsKernel {
  HeadChunk chunk;
  int64_t columns;
  bool rows_are_keys;
  ByHead<Multiplicands> from;
  ByHead<Store> table;
  int64_t page_rows;
  MidRad* to;
  ByHead<Store> scales;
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

// What a whole pass finds, and may have to be repeated for.
struct AttentionTotals {
  uint64_t overflows;
  uint64_t dumped;
  uint64_t kept;
  Amax inner;  // Of the probabilities, or of the scores' gradient.
};

// What the kernels on scores share.
struct ScoreContext {
  // The conversions to a narrow type. An overflow in one leaves all that
  // follows from it undefined, for the whole head.
  enum Conversion : uint8_t {
    kKept,
    kWeights,
    kGradient,
    kScaledGradient,
    kBiasGradient
  };

  AttentionConstants constants;
  HeadChunk chunk;
  int64_t keys = 0;                      // Columns of a chunk's scores.
  const ProductSum* products = nullptr;  // Of q and k.
  int64_t depth = 0;
  bool integers = false;
  const double* slopes = nullptr;
  ByHead<Store> bias;
  ByHead<Store> sink;
  ByHead<Store> factor;
  ByHead<Store> term;
  ByHead<Store> block_mask;
  Band band;
  bool draws_mask = false;
  ByHead<Store> mask;  // As given, or as a plan drew it.
  ByHead<Sink> mask_dump;
  double implausible_keep =
      -1;  // Set when the drawn mask keeps the wrong share.
  uint32_t* overflows = nullptr;  // By head, a bit for each conversion.
  AttentionTotals* totals = nullptr;

  static MidRad Known(const Bound& bound) {
    return bound.high == -HUGE_VAL ? MidRad{bound.value} : MidRad::From(bound);
  }

  Bound SinkOf(const HeadElement& at) const {
    return sink.tensor ? sink.Get(at) : Bound::Exactly(-HUGE_VAL);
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

  static MidRad WithBias(const MidRad& score, const ByHead<Store>& of,
                         const HeadElement& at) {
    if (!of.tensor) return score;
    const MidRad added = Known(of.Get(at));
    return {score.center + added.center,
            added.center == -HUGE_VAL
                ? 0
                : score.radius + added.radius +
                      kScoreError * std::abs(added.center)};
  }

  bool IsModified() const { return factor.tensor || constants.soft_cap != 0; }

  // A masked score is minus infinity, with no error. `modifier` gets the score
  // modifier's derivative.
  MidRad Score(const HeadElement& at, MidRad* modifier = nullptr) const {
    if (IsMasked(at)) return {-HUGE_VAL};
    const Fp8Scales& fp8 = constants.fp8;
    MidRad score =
        products[at.chunk_row * keys + at.column]
            .Total(constants.accumulator, depth, integers)
            .Scaled(constants.scale * fp8.descale[0] * fp8.descale[1]);
    score.radius += kScoreError * std::abs(score.center);
    if (IsModified()) {
      const MidRad by = factor.tensor ? Known(factor.Get(at)) : MidRad{1};
      const auto modified = ModifiedScore::Of(
          score.center, score.radius, by.center, by.radius, constants.soft_cap);
      score = {modified.center, modified.radius};
      if (modifier != nullptr)
        *modifier = {modified.slope, modified.slope_radius};
    }
    if (slopes != nullptr) {
      const double slope = slopes[at.head];
      score.center += slope * static_cast<double>(at.column - at.row);
      score.radius +=
          kScoreError * slope * static_cast<double>(at.column + at.row);
    }
    return WithBias(WithBias(score, term, at), bias, at);
  }

  // A mask that has yet to be drawn may be anything from 0 to 1.
  MidRad Mask(const HeadElement& at) const {
    if (!mask.tensor) return draws_mask ? MidRad{0.5, 0.5} : MidRad{1};
    const MidRad given = Known(mask.Get(at));
    return draws_mask && given.center < 0 ? MidRad{0.5, 0.5} : given;
  }

  MidRad Converted(MidRad x, int roundings, double scale, Conversion conversion,
                   const HeadElement& at) const {
    const double size = std::abs(x.center) + x.radius;
    x.radius += (roundings * constants.rounding + kScoreError) * size +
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

  // A probability as the next product gets it.
  MidRad Kept(const MidRad& weight, int roundings,
              const HeadElement& at) const {
    const Fp8Scales& fp8 = constants.fp8;
    MidRad kept = Converted(weight.Times(Mask(at)), roundings, fp8.p, kKept, at)
                      .Scaled(constants.dropout_scale);
    kept.radius += constants.dropout_scale == 1 ? 0 : constants.underflow;
    if (fp8.p > constants.highest) kept.radius = HUGE_VAL;
    return kept.Scaled(fp8.p * fp8.p_back);
  }
};

// Kernels skip masked scores, and dump nothing for them.
struct DumpMaskKernel : ScoreContext {
  bool is_drawn;

  void operator()(Items items) const {
    uint64_t dumped = 0;
    uint64_t kept = 0;
    for (int64_t i : items) {
      const HeadElement at = chunk.At(i, keys);
      Bound bound = Bound::Absent();
      if (at.is_score() && Score(at).center != -HUGE_VAL)
        bound = is_drawn ? Bound::Exactly(std::ceil(Mask(at).center))
                         : Bound{1, 0, 1};
      dumped += bound.exact() ? 1 : 0;
      kept += bound.low == 1 ? 1 : 0;
      mask_dump.Put(at, bound.exact() && implausible_keep >= 0
                            ? Bound::Exactly(implausible_keep)
                            : bound);
    }
    AtomicAdd(&totals->dumped, dumped);
    AtomicAdd(&totals->kept, kept);
  }
};

struct Softmax : ScoreContext {
  struct Partial {
    double top = -HUGE_VAL;
    double sum = 0;  // Of exp(score - top).
    double drift = 0;
  };

  SoftmaxRow* rows;

  std::array<ByHead<Sink>, 3> results;  // stats, max and sum_exp.
  ByHead<Store> derived_stats;
  Bound padded_stats;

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
    partial.drift = std::max(partial.drift, more.drift);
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
    const Bound of_sink = SinkOf(at);
    Merge(all, {of_sink.value, 1, of_sink.radius()});
    if (all.top == HUGE_VAL) all.sum = std::numeric_limits<double>::quiet_NaN();
    const SoftmaxRow softmax = rows[row] =
        SoftmaxRow::Of(all.top, all.sum, all.drift, at.keys);
    const bool present = at.row < at.queries;
    results[0].Put(
        at, present ? softmax.Stats(constants.stats_scale) : padded_stats);
    results[1].Put(at, present ? softmax.Max() : Bound::Absent());
    results[2].Put(at, present ? softmax.SumExp() : Bound::Absent());
    if (const Store& stats = derived_stats.tensor; stats)
      stats.SetValue(
          derived_stats.Index(at),
          Settled(present ? softmax.Stats(1).value : -HUGE_VAL, stats.type));
  }
};
using SoftmaxKernel = FoldKernel<Softmax>;

struct ProbabilitiesKernel : ScoreContext {
  const SoftmaxRow* rows;
  MidRad* kept;
  MidRad* weights;  // May be null.

  void operator()(Items items) const {
    for (int64_t i : items) {
      const HeadElement at = chunk.At(i, keys);
      kept[i] = {};
      if (weights != nullptr) weights[i] = {};
      if (!at.is_score()) continue;
      MidRad weight;
      if (const SoftmaxRow& row = rows[at.chunk_row]; !row.is_empty()) {
        weight.center = std::exp(Score(at).center - row.top) / row.sum;
        weight.radius = weight.center * row.relative;
      }
      if (weights != nullptr) weights[i] = weight;
      kept[i] = Kept(weight, constants.forward_roundings(), at);
    }
  }
};

// Writes o to the input of a backward pass.
struct DeriveOutputKernel {
  HeadChunk chunk;
  int64_t columns;
  const ProductSum* sums;
  Fp8Scales fp8;
  ByHead<Store> o;

  void operator()(Items items) const {
    for (int64_t i : items) {
      const HeadElement at = chunk.At(i, columns);
      if (at.row < at.queries)
        o.tensor.SetValue(o.Index(at), Settled(sums[i].center * fp8.descale[2] /
                                                   fp8.descale[3],
                                               o.tensor.type));
    }
  }
};

}  // namespace tensorsift

#endif  // TENSORSIFT_ORACLE_DEVICE_ATTENTION_KERNELS_H_

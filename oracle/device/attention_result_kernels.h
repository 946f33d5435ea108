// From the chunks of attention to its results, which several heads may share.

#ifndef TENSORSIFT_ORACLE_DEVICE_ATTENTION_RESULT_KERNELS_H_
#define TENSORSIFT_ORACLE_DEVICE_ATTENTION_RESULT_KERNELS_H_

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>

#include "oracle/device/attention_kernels.h"

namespace tensorsift {

// Adds a chunk's shares to a result. Its items are the elements of the result
// that the chunk may reach.
struct AddSharesKernel {
  enum class Extent : uint8_t { kQueries, kKeys, kAll };

  HeadChunk chunk;  // With the rows of the shares.
  int64_t columns = 1;
  Extent row_extent = Extent::kAll;
  Extent column_extent = Extent::kAll;

  // The shares are one of these two.
  const MidRad* shares = nullptr;
  const ProductSum* sums = nullptr;
  Accumulator accumulator;
  double factor = 1;
  ShareRounding rounding;
  std::array<int64_t, 4> dim{};
  std::array<int64_t, 4> stride{};
  int64_t first_own_head = 0;  // Of the result, counted through its batches.
  Bound* totals = nullptr;     // Null where each element has one share.
  Bound padding = Bound::Absent();  // For an element that no share reaches.
  Sink result;

  static bool Reaches(Extent extent, int64_t index, const HeadElement& at) {
    return extent == Extent::kAll ||
           index < (extent == Extent::kKeys ? at.keys : at.queries);
  }

  void operator()(Items items) const {
    const int64_t group = chunk.heads_per_batch / dim[1];
    const int64_t past = chunk.first_head + chunk.heads;
    for (int64_t item : items) {
      const int64_t column = dim[3] == 1 ? 0 : TakeDigit(item, columns);
      const int64_t row = dim[2] == 1 ? 0 : TakeDigit(item, chunk.rows);
      int64_t batch = first_own_head + item;
      const int64_t head = TakeDigit(batch, dim[1]);
      const int64_t index = batch * stride[0] + head * stride[1] +
                            (chunk.first_row + row) * stride[2] +
                            column * stride[3];
      Bound sum = totals != nullptr ? totals[index] : Bound::Absent();
      const int64_t last_batch =
          dim[0] == 1 ? (past - 1) / chunk.heads_per_batch : batch;
      if (dim[0] == 1) batch = chunk.first_head / chunk.heads_per_batch;
      for (; batch <= last_batch; ++batch) {
        const int64_t first = batch * chunk.heads_per_batch + head * group;
        for (int64_t from = std::max(first, chunk.first_head);
             from < std::min(first + group, past); ++from)
          AddHead(from - chunk.first_head, row, column, sum);
      }
      if (sum.absent()) sum = padding;
      if (totals != nullptr) {
        totals[index] = sum;
      } else {
        result.Put(index, sum);
      }
    }
  }

  void AddHead(int64_t head, int64_t first_row, int64_t first_column,
               Bound& sum) const {
    for (int64_t row = first_row;
         row < (dim[2] == 1 ? chunk.rows : first_row + 1); ++row) {
      for (int64_t column = first_column;
           column < (dim[3] == 1 ? columns : first_column + 1); ++column) {
        const int64_t i = (head * chunk.rows + row) * columns + column;
        const HeadElement at = chunk.At(i, columns);
        if (!Reaches(row_extent, at.row, at) ||
            !Reaches(column_extent, column, at))
          continue;
        const MidRad share =
            sums == nullptr
                ? shares[i]
                : sums[i]
                      .Total(accumulator,
                             row_extent == Extent::kKeys ? at.queries : at.keys,
                             false)
                      .Scaled(factor);
        sum = rounding.Add(sum, share.center, share.radius);
      }
    }
  }
};

struct PublishSharesKernel {
  const Bound* totals;
  bool is_scaled;
  double scale;
  Sink result;

  void operator()(Items items) const {
    for (int64_t i : items)
      result.Put(i, is_scaled ? ScaledResult(totals[i], scale) : totals[i]);
  }
};

// Of bounds, or else of intervals times a factor.
struct AmaxFold {
  using Partial = Amax;

  const Bound* bounds = nullptr;
  const MidRad* intervals = nullptr;
  double factor = 1;
  Amax* so_far = nullptr;                        // May be null.
  std::optional<AttentionConstants> of_weights;  // For the probabilities.
  Sink result;

  void Add(int64_t /*group*/, Items elements, Amax& amax) const {
    for (int64_t i : elements)
      amax.Add(bounds != nullptr ? bounds[i]
                                 : intervals[i].Scaled(factor).bound());
  }
  static void Merge(Amax& amax, const Amax& more) { amax.Merge(more); }
  void Finish(int64_t /*group*/, Amax amax) const {
    if (so_far != nullptr) {
      amax.Merge(*so_far);
      *so_far = amax;
    }
    result.Put(
        0, of_weights ? of_weights->AmaxOfWeights(amax.bound()) : amax.bound());
  }
};
using AmaxKernel = FoldKernel<AmaxFold>;

}  // namespace tensorsift

#endif  // TENSORSIFT_ORACLE_DEVICE_ATTENTION_RESULT_KERNELS_H_

// The GPU kernels that combine the contributions (shares) of attention's heads
// into its results. Several heads may contribute to one element.

#ifndef TENSORSIFT_ORACLE_DEVICE_ATTENTION_RESULT_KERNELS_H_
#define TENSORSIFT_ORACLE_DEVICE_ATTENTION_RESULT_KERNELS_H_

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>

#include "oracle/device/attention_kernels.h"

namespace tensorsift::reference {

// Which of a batch's sequence lengths limits an axis of the shares, if any.
enum class ShareExtent : uint8_t { kQueries, kKeys, kAll };

// The shares of a chunk's heads in one result.
struct HeadShares {
  // The heads that contribute, and the range of rows in their shares.
  HeadChunk chunk;
  int64_t columns = 1;
  ShareExtent row_extent = ShareExtent::kAll;
  ShareExtent column_extent = ShareExtent::kAll;

  // Exactly one of these two holds the shares: `shares` as finished intervals,
  // or `sums` as sums of products that still need their error and `factor`.
  const MidRad* shares = nullptr;
  const ProductSum* sums = nullptr;
  double factor = 1;
  // Whether `sums` come from ScatterProductKernel. `factor` is then 1.
  bool has_scatters = false;
  oracle::ShareRounding rounding;
};

// Adds the shares to their result. Each item is an element of the result to
// which the chunk may contribute.
struct AddSharesKernel : HeadShares {
  oracle::Accumulator accumulator;
  std::array<int64_t, 4> dim{};
  std::array<int64_t, 4> stride{};
  // The first head of the result that the chunk contributes to, counted through
  // the result's batches.
  int64_t first_own_head = 0;
  // Running totals that receive the sums instead of `result`. Null if the
  // elements are final after this launch.
  oracle::Bound* totals = nullptr;
  // The Scatter of each of `totals`. Null if the result has none.
  oracle::Scatter* scatters = nullptr;
  // The bound of an element to which no head contributes.
  oracle::Bound padding = oracle::Bound::Absent();
  ResultWriter result;

  static bool Reaches(ShareExtent extent, int64_t index,
                      const HeadElement& at) {
    return extent == ShareExtent::kAll ||
           index < (extent == ShareExtent::kKeys ? at.keys : at.queries);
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
      oracle::Bound sum =
          totals != nullptr ? totals[index] : oracle::Bound::Absent();
      oracle::Scatter scatter =
          scatters != nullptr ? scatters[index] : oracle::Scatter();
      const int64_t last_batch =
          dim[0] == 1 ? (past - 1) / chunk.heads_per_batch : batch;
      if (dim[0] == 1) batch = chunk.first_head / chunk.heads_per_batch;
      for (; batch <= last_batch; ++batch) {
        const int64_t first = batch * chunk.heads_per_batch + head * group;
        for (int64_t from = std::max(first, chunk.first_head);
             from < std::min(first + group, past); ++from)
          AddHead(from - chunk.first_head, row, column, sum, scatter);
      }
      if (sum.absent()) sum = padding;
      if (totals != nullptr) {
        totals[index] = sum;
        if (scatters != nullptr) scatters[index] = scatter;
      } else {
        result.Put(index, scatter.Tightened(sum));
      }
    }
  }

  void AddHead(int64_t head, int64_t first_row, int64_t first_column,
               oracle::Bound& sum, oracle::Scatter& scatter) const {
    for (int64_t row = first_row;
         row < (dim[2] == 1 ? chunk.rows : first_row + 1); ++row) {
      for (int64_t column = first_column;
           column < (dim[3] == 1 ? columns : first_column + 1); ++column) {
        const int64_t i = (head * chunk.rows + row) * columns + column;
        const HeadElement at = chunk.At(i, columns);
        if (!Reaches(row_extent, at.row, at) ||
            !Reaches(column_extent, column, at))
          continue;
        const MidRad share = sums == nullptr ? shares[i] : Total(sums[i], at);
        sum = rounding.Add(sum, share.center, share.radius);
        if (has_scatters) scatter.Add(sums[i].scatter());
      }
    }
  }

  // Returns a share with the radius of the worst case.
  MidRad Total(const ProductSum& sum, const HeadElement& at) const {
    const int64_t terms =
        row_extent == ShareExtent::kKeys ? at.queries : at.keys;
    if (has_scatters)
      return {sum.center, sum.scatter().WorstRadius(accumulator, terms)};
    return sum.Total(accumulator, terms, false).Scaled(factor);
  }
};

// Writes a result's running totals to the result, times FP8's scale if
// `is_scaled` is set.
struct PublishSharesKernel {
  const oracle::Bound* totals;
  const oracle::Scatter* scatters;  // May be null.
  bool is_scaled;
  double scale;
  ResultWriter result;

  void operator()(Items items) const {
    for (int64_t i : items) {
      const oracle::Bound total =
          scatters == nullptr ? totals[i] : scatters[i].Tightened(totals[i]);
      result.Put(i, is_scaled ? oracle::ScaledResult(total, scale) : total);
    }
  }
};

// A fold that finds the largest magnitude (amax) in `bounds` or, if that is
// null, in `intervals` times `factor`.
struct AmaxFold {
  using Partial = oracle::Amax;

  const oracle::Bound* bounds = nullptr;
  const MidRad* intervals = nullptr;
  double factor = 1;
  // The amax of earlier chunks, which is included and updated. May be null.
  oracle::Amax* so_far = nullptr;
  // Set if the elements are probabilities, for which AmaxOfWeights applies.
  std::optional<oracle::AttentionConstants> of_weights;
  ResultWriter result;

  void Add(int64_t /*group*/, Items elements, oracle::Amax& amax) const {
    for (int64_t i : elements)
      amax.Add(bounds != nullptr ? bounds[i]
                                 : intervals[i].Scaled(factor).bound());
  }
  static void Merge(oracle::Amax& amax, const oracle::Amax& more) {
    amax.Merge(more);
  }
  void Finish(int64_t /*group*/, oracle::Amax amax) const {
    if (so_far != nullptr) {
      amax.Merge(*so_far);
      *so_far = amax;
    }
    result.Put(
        0, of_weights ? of_weights->AmaxOfWeights(amax.bound()) : amax.bound());
  }
};
using AmaxKernel = FoldKernel<AmaxFold>;

}  // namespace tensorsift::reference

#endif  // TENSORSIFT_ORACLE_DEVICE_ATTENTION_RESULT_KERNELS_H_

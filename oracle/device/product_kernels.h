// The GPU kernels for batched matrix products of intervals. An operand may be
// read through a convolution's window, without being unfolded in memory.

#ifndef TENSORSIFT_ORACLE_DEVICE_PRODUCT_KERNELS_H_
#define TENSORSIFT_ORACLE_DEVICE_PRODUCT_KERNELS_H_

#include <algorithm>
#include <array>
#include <cstdint>
#include <type_traits>

#include "oracle/accumulator.h"
#include "oracle/device/device_array.h"
#include "oracle/device/fold.h"
#include "oracle/non_finite.h"
#include "oracle/scatter.h"

namespace tensorsift::reference {

inline constexpr int kMaxSpatialAxes = 3;

// The contribution of one index of a product (batch, row, column or term) to
// the location of an operand's element. The contributions are added up.
struct ElementPlace {
  int64_t offset;
  // The coordinates in the image, which show whether the element is padding.
  std::array<int64_t, kMaxSpatialAxes> pixel;
  // In dgrad, the remainders of dividing by the convolution's strides, packed
  // into one number. A tap contributes to a pixel only if their two cancel.
  int64_t remainder;
};

// Maps one index of a product to a location in an operand. The index may run
// over several of the operand's axes.
struct OperandAxes {
  struct Axis {
    int64_t size = 1;
    int64_t stride = 0;
    // For an axis of an image's pixels or a filter's taps, `spatial` is the
    // image's spatial axis, and otherwise -1. Index i moves the pixel along
    // that axis by sign * ((scale * i + shift) / step).
    int16_t spatial = -1;
    int16_t sign = 1;
    int64_t scale = 1;
    int64_t shift = 0;
    int64_t step = 1;
    // The factor with which this axis's remainder enters
    // ElementPlace::remainder.
    int64_t remainder_weight = 0;
  };

  int rank = 0;
  // The fastest-varying axis comes first.
  std::array<Axis, kMaxRank - 2> axes{};

  [[gnu::noinline]] ElementPlace operator()(int64_t index) const {
    ElementPlace place{};
    for (int i = 0; i < rank; ++i) {
      const Axis& axis = axes[i];
      int64_t at = TakeDigit(index, axis.size) * axis.scale + axis.shift;
      if (axis.step > 1)
        place.remainder +=
            axis.sign * TakeDigit(at, axis.step) * axis.remainder_weight;
      place.offset += axis.sign * at * axis.stride;
      for (int spatial = 0; spatial < kMaxSpatialAxes; ++spatial)
        place.pixel[spatial] += spatial == axis.spatial ? axis.sign * at : 0;
    }
    return place;
  }
};

// A summary of all elements of an operand, after any conversion that the plan
// may make. It decides which product kernel can be used.
struct OperandFacts {
  double largest = 0;
  bool has_nan = false;
  bool has_fraction = false;  // True if some element is not an exact integer.
  bool has_radius = false;
  bool has_negative_fraction = false;
};

// Reads an operand's elements as intervals that cover any conversion to a
// narrower type that the plan may make.
struct Multiplicands {
  // A product of one operand's kNonFinite and the other's kSigns counts the
  // terms that the first makes infinite or NaN. An infinite term adds its sign
  // to the center and 1 to the magnitude, and one that is NaN adds to the
  // radius. Padding reads as 0 without a radius, and so adds nothing.
  enum class View : uint8_t { kValues, kNonFinite, kSigns };

  DeviceArray store;
  oracle::Narrowing narrowing;
  View view = View::kValues;
  bool keeps_infinities = false;  // See Factor::Of.

  [[gnu::noinline]] MidRad Get(int64_t offset) const {
    const oracle::Bound bound = narrowing(store.Get(offset));
    if (view == View::kValues) return MidRad::From(bound);
    const auto factor = oracle::Factor::Of(bound, keeps_infinities);
    const bool all = view == View::kSigns;
    return {all || factor.is_infinite ? factor.sign : 0.0,
            factor.is_nan || (all && factor.is_zero) ? 1.0 : 0.0};
  }
};

// One operand of a batched matrix product, and how to find its elements.
struct ProductOperand {
  Multiplicands values;
  OperandFacts facts;
  int64_t first = 0;
  OperandAxes batch;
  // The index that is not summed over: the rows of a, or the columns of b.
  OperandAxes outer;
  OperandAxes terms;
  bool terms_are_adjacent = false;
  // True if the operand is a convolution's image of size `pixels`, which reads
  // as 0 outside that size.
  bool is_image = false;
  std::array<int64_t, kMaxSpatialAxes> pixels = {1, 1, 1};
  // If not empty, a table that gives the operand's row for each row of the
  // product. It gathers the tokens of a grouped matmul.
  DeviceArray outer_index;

  ElementPlace Outer(int64_t of_batch, int64_t index) const {
    ElementPlace place = outer(
        outer_index ? static_cast<int64_t>(outer_index.Value(index)) : index);
    place.offset += first + batch(of_batch).offset;
    return place;
  }
  // Whether the sum of two contributions is a pixel of the image, and not
  // padding or a point between pixels.
  bool IsInside(const ElementPlace& a, const ElementPlace& b) const {
    bool inside = a.remainder + b.remainder == 0;
    for (int axis = 0; axis < kMaxSpatialAxes; ++axis)
      inside &= static_cast<uint64_t>(a.pixel[axis] + b.pixel[axis]) <
                static_cast<uint64_t>(pixels[axis]);
    return inside;
  }
};

// A sum of products of intervals, without the rounding error of the additions.
// `magnitude` is the sum of the terms' absolute values, from which Total
// computes that error.
struct ProductSum {
  double center = 0;
  double radius = 0;
  double magnitude = 0;

  void Add(const ProductSum& other) {
    center += other.center;
    radius += other.radius;
    magnitude += other.magnitude;
  }
  void Add(const MidRad& a, const MidRad& b) {
    const MidRad term = a.Times(b);
    Add({term.center, term.radius, std::abs(term.center)});
  }
  MidRad Total(const oracle::Accumulator& accumulator, int64_t terms,
               bool integers) const {
    return {center, radius + accumulator.Error(center, magnitude + radius,
                                               terms, integers || terms == 0)};
  }
  // ScatterProductKernel writes a Scatter in place of `radius` and `magnitude`.
  oracle::Scatter scatter() const { return {radius, magnitude}; }
};

// A part of a product's result: a range of batches, of rows and of columns.
struct ProductBox {
  std::array<int64_t, 3> first{};
  std::array<int64_t, 3> size{};

  int64_t elements() const { return size[0] * size[1] * size[2]; }
};

// The arguments of a ProductKernel. Each sum may be split into ranges of
// `terms_per_split` terms, which different thread blocks compute.
struct ProductWork {
  ProductOperand a;
  ProductOperand b;
  ProductBox box;
  int64_t terms = 0;
  int64_t terms_per_split = 0;
  // Receives the box's sums in row-major order, once for each split.
  ProductSum* sums = nullptr;
  bool accumulates = false;  // Whether they are added to what `sums` holds.
  // If not null, each sum gets a Scatter, and this holds each batch's
  // Accumulator::RelativeError. Both operands must then be arrays of intervals,
  // and those of b must be exact.
  const double* relative_errors = nullptr;

  bool integers() const {
    return !a.facts.has_fraction && !b.facts.has_fraction;
  }
};

enum class ProductKind : uint8_t {
  kExactSums,  // For sums of integers that are exact in f32. It is much faster.
  kIntervals,
  kScatters,  // See ProductWork::relative_errors.
};

// A tiled matrix product. Each thread block computes one square tile of the
// result, from slices of the operands that it loads into shared memory.
template <ProductKind kKind>
struct ProductKernel : ProductWork {
  static constexpr bool kExact = kKind == ProductKind::kExactSums;
  static constexpr bool kScatters = kKind == ProductKind::kScatters;
  // A block's threads form a square of kSide by kSide, and each thread computes
  // kEach by kEach sums.
  static constexpr int kSide = 16;
  static constexpr int kEach = kExact ? 8 : 4;
  static constexpr int kTile = kSide * kEach;
  // How many terms are loaded at once, and how many have their locations
  // computed at once.
  static constexpr int kSlice = 16;
  static constexpr int kTermPlaces = 64;
  using Number = std::conditional_t<kExact, float, double>;
  using Slice =
      std::array<std::array<Number, kTile + 16 / sizeof(Number)>, kSlice>;

  struct Shared {
    // In each of these arrays, index 0 is for operand a and index 1 for b.
    alignas(16) std::array<Slice, 2> centers;
    alignas(16) std::array<Slice, kExact ? 0 : 2> radii;
    std::array<std::array<ElementPlace, kTile>, 2> outer;
    std::array<std::array<ElementPlace, kTermPlaces>, 2> terms;
  };
  struct Thread {
    std::array<std::array<std::conditional_t<kExact, float, ProductSum>, kEach>,
               kEach>
        sums;
  };

  static int64_t TilesOver(int64_t size) { return (size + kTile - 1) / kTile; }

  // Computes one tile of one split. `block.Each(f)` calls f(thread, state) on
  // every thread of the block, and waits for all of them.
  template <typename Block>
  void operator()(Block& block, Shared& shared, int64_t tile) const {
    const int64_t column = TakeDigit(tile, TilesOver(box.size[2])) * kTile;
    const int64_t row = TakeDigit(tile, TilesOver(box.size[1])) * kTile;
    const int64_t batch = TakeDigit(tile, box.size[0]);
    const int64_t split = tile;
    const int rows = std::min<int64_t>(box.size[1] - row, +kTile);
    const int columns = std::min<int64_t>(box.size[2] - column, +kTile);
    const double relative_error =
        kScatters ? relative_errors[box.first[0] + batch] : 0;
    block.Each([&](int thread, Thread& own) {
      own = {};
      const int side = thread / kTile;
      const int i = thread % kTile;
      if (side < 2 && i < (side == 0 ? rows : columns))
        shared.outer[side][i] = Operand(side).Outer(
            box.first[0] + batch,
            box.first[1 + side] + (side == 0 ? row : column) + i);
    });
    const int64_t past = std::min(terms, (split + 1) * terms_per_split);
    for (int64_t term = split * terms_per_split; term < past;
         term += kTermPlaces) {
      block.Each([&](int thread, Thread&) {
        if (const int side = thread / kTermPlaces; side < 2)
          shared.terms[side][thread % kTermPlaces] =
              Operand(side).terms(term + thread % kTermPlaces);
      });
      for (int first = 0; first < kTermPlaces && term + first < past;
           first += kSlice) {
        const int count = std::min<int64_t>(past - term - first, +kSlice);
        block.Each([&](int thread, Thread&) {
#pragma nounroll
          for (int side = 0; side < 2; ++side)
            Load(shared,
                 {thread, side, side == 0 ? rows : columns, first, count});
        });
        block.Each([&](int thread, Thread& own) {
          if (thread / kSide * kEach < rows && thread % kSide < columns)
            Multiply(shared, thread, relative_error, own);
        });
      }
    }
    block.Each([&](int thread, Thread& own) {
      Write(thread, own, rows, columns,
            sums +
                ((split * box.size[0] + batch) * box.size[1] + row) *
                    box.size[2] +
                column);
    });
  }

 private:
  // Tells one thread which slice to load: the operand (`side`), how many of the
  // tile's rows or columns exist (`outer`), and the range of terms.
  struct Part {
    int thread;
    int side;
    int outer;
    int first_term;
    int terms;
  };

  const ProductOperand& Operand(int side) const { return side == 0 ? a : b; }

  // Loads a slice into shared memory. It branches on the operand's type once,
  // outside the loop, so that a thread's loads can be in flight together.
  void Load(Shared& shared, const Part& part) const {
    const ProductOperand& operand = Operand(part.side);
    const DeviceArray& store = operand.values.store;
    const void* data = store.data;
    const auto is = [&](DataType type) {
      return store.kind == DeviceArray::Kind::kValues && store.type == type;
    };
    if (kScatters || store.kind == DeviceArray::Kind::kIntervals) {
      LoadWith(shared, part, [data](int64_t i) {
        return static_cast<const MidRad*>(data)[i];
      });
    } else if (operand.facts.has_radius || operand.facts.has_nan) {
      LoadWith(shared, part, [&](int64_t i) { return operand.values.Get(i); });
    } else if (store.kind == DeviceArray::Kind::kBounds) {
      LoadWith(shared, part, [data](int64_t i) {
        return static_cast<const oracle::Bound*>(data)[i].value;
      });
    } else if (is(DataType::kBf16)) {
      LoadWith(shared, part, [data](int64_t i) {
        return std::bit_cast<float>(
            uint32_t{static_cast<const uint16_t*>(data)[i]} << 16);
      });
    } else if (is(DataType::kF16)) {
      LoadWith(shared, part, [data](int64_t i) {
        return static_cast<float>(static_cast<const _Float16*>(data)[i]);
      });
    } else if (is(DataType::kF32)) {
      LoadWith(shared, part, [data](int64_t i) {
        return static_cast<const float*>(data)[i];
      });
    } else {
      LoadWith(shared, part, [&](int64_t i) { return operand.values.Get(i); });
    }
  }

  template <typename Read>
  void LoadWith(Shared& shared, const Part& part, Read read) const {
    using Element = decltype(read(0));
    const ProductOperand& operand = Operand(part.side);
    const bool adjacent = operand.terms_are_adjacent;
    const auto outer_of = [&](int n) {
      return adjacent ? part.thread / kSlice + n * (kBlockThreads / kSlice)
                      : part.thread % kTile;
    };
    const auto term_of = [&](int n) {
      return adjacent ? part.thread % kSlice
                      : part.thread / kTile + n * (kBlockThreads / kTile);
    };
    if (outer_of(0) >= part.outer) return;
    std::array<Element, kEach> elements;
#pragma unroll
    for (int n = 0; n < kEach; ++n) {
      const ElementPlace& outer = shared.outer[part.side][outer_of(n)];
      const ElementPlace& term =
          shared.terms[part.side][part.first_term + term_of(n)];
      const bool inside = outer_of(n) < part.outer && term_of(n) < part.terms &&
                          (!operand.is_image || operand.IsInside(outer, term));
      // An element outside the operand reads offset 0 and discards it, because
      // a branch around the load would wait for the previous load.
      const Element element = read(inside ? outer.offset + term.offset : 0);
      elements[n] = inside ? element : Element();
    }
#pragma unroll
    for (int n = 0; n < kEach; ++n) {
      Number& center = shared.centers[part.side][term_of(n)][outer_of(n)];
      if constexpr (std::is_same_v<Element, MidRad>) {
        center = elements[n].center;
        if constexpr (!kExact)
          shared.radii[part.side][term_of(n)][outer_of(n)] = elements[n].radius;
      } else {
        center = elements[n];
        if constexpr (!kExact)
          shared.radii[part.side][term_of(n)][outer_of(n)] = 0;
      }
    }
  }

  // Adds the products of one slice to the thread's sums. Sums for rows and
  // columns past the result's edge hold garbage, and Write skips them.
  [[gnu::always_inline]] static void Multiply(const Shared& shared, int thread,
                                              double relative_error,
                                              Thread& own) {
#pragma clang fp contract(fast)
    const int first_row = thread / kSide * kEach;
#pragma unroll 4
    for (int term = 0; term < kSlice; ++term) {
#pragma unroll
      for (int i = 0; i < kEach; ++i) {
#pragma unroll
        for (int j = 0; j < kEach; ++j) {
          const int column = thread % kSide + j * kSide;
          const Number x = shared.centers[0][term][first_row + i];
          const Number y = shared.centers[1][term][column];
          if constexpr (kExact) {
            own.sums[i][j] += x * y;
          } else if constexpr (kScatters) {
            const double x_radius = shared.radii[0][term][first_row + i];
            const double error =
                x_radius + relative_error * (std::abs(x) + x_radius);
            ProductSum& sum = own.sums[i][j];
            sum.center += x * y;
            sum.radius += error * std::abs(y);
            sum.magnitude += (error * error) * (y * y);
          } else {
            const double x_radius = shared.radii[0][term][first_row + i];
            const double y_radius = shared.radii[1][term][column];
            ProductSum& sum = own.sums[i][j];
            sum.center += x * y;
            sum.magnitude += std::abs(x) * std::abs(y);
            sum.radius += x_radius * (std::abs(y) + y_radius);
            sum.radius += std::abs(x) * y_radius;
          }
        }
      }
    }
  }

  [[gnu::always_inline]] void Write(int thread, const Thread& own, int rows,
                                    int columns, ProductSum* corner) const {
#pragma unroll
    for (int i = 0; i < kEach; ++i) {
#pragma unroll
      for (int j = 0; j < kEach; ++j) {
        const int row = thread / kSide * kEach + i;
        const int column = thread % kSide + j * kSide;
        if (row >= rows || column >= columns) continue;
        ProductSum sum;
        if constexpr (kExact) {
          sum = {own.sums[i][j], 0, std::abs(own.sums[i][j])};
        } else {
          sum = own.sums[i][j];
        }
        ProductSum& to = corner[row * box.size[2] + column];
        if (accumulates) sum.Add(to);
        to = sum;
      }
    }
  }
};
using ExactProductKernel = ProductKernel<ProductKind::kExactSums>;
using IntervalProductKernel = ProductKernel<ProductKind::kIntervals>;
using ScatterProductKernel = ProductKernel<ProductKind::kScatters>;

// Adds up the partial sums of a product that was split along its terms.
struct JoinSplitsKernel {
  const ProductSum* splits;
  int64_t split_count;
  ProductSum* sums;
  bool accumulates;

  void operator()(Items items) const {
    for (int64_t i : items) {
      ProductSum sum = accumulates ? sums[i] : ProductSum();
      for (int64_t split = 0; split < split_count; ++split)
        sum.Add(splits[split * items.count + i]);
      sums[i] = sum;
    }
  }
};

// Adds the rounding error to the sums of a matmul or a convolution, and writes
// them to the result as bounds.
struct FinishProductKernel {
  const ProductSum* sums;  // Null if every element of the result is undefined.
  ProductBox box;
  oracle::Accumulator accumulator;
  int64_t terms;
  bool integers;
  double transform_error;
  bool may_round_to_f16;
  ResultWriter result;
  // Where the batches, the rows and the columns lie in the result.
  std::array<OperandAxes, 3> axes;
  int64_t result_first;
  // For batches, rows and columns, an optional table that maps each index of
  // the product to an index of the result.
  std::array<const int64_t*, 3> places;
  // If true, `sums` count the terms that are not finite, as Multiplicands::View
  // describes. Only the elements that have such terms are then written.
  bool counts_non_finite = false;

  void operator()(Items items) const {
    for (const int64_t i : items) {
      oracle::Bound bound = oracle::Bound::Undefined();
      if (counts_non_finite) {
        const auto [balance, nans, infinities] = sums[i];
        const oracle::NonFiniteTerms found = {nans > 0 || balance > -infinities,
                                              nans > 0 || balance < infinities};
        if (!found.any()) continue;
        bound = found.bound();
      } else if (sums != nullptr) {
        const MidRad sum = sums[i].Total(accumulator, terms, integers);
        bound = oracle::Bound::Around(sum.center, sum.radius + transform_error);
      }
      if (may_round_to_f16)
        bound = oracle::RoundedOutward(bound, FormatOf(DataType::kF16));
      int64_t offset = result_first;
      int64_t rest = i;
      for (int axis = 2; axis >= 0; --axis) {
        const int64_t index = box.first[axis] + TakeDigit(rest, box.size[axis]);
        offset +=
            axes[axis](places[axis] == nullptr ? index : places[axis][index])
                .offset;
      }
      result.Put(offset, bound);
    }
  }
};

// A fold that computes the OperandFacts of a whole operand.
struct OperandScan {
  using Partial = OperandFacts;

  Multiplicands values;
  OperandFacts* facts;

  void Add(int64_t /*group*/, Items elements, OperandFacts& partial) const {
    for (int64_t i : elements) {
      const MidRad x = values.Get(i);
      Merge(partial, {std::abs(x.center), std::isnan(x.center), !x.IsInteger(),
                      x.radius != 0, oracle::IsNegativeFraction(x.center)});
    }
  }
  static void Merge(OperandFacts& facts, const OperandFacts& more) {
    facts = {std::max(facts.largest, more.largest),
             facts.has_nan || more.has_nan,
             facts.has_fraction || more.has_fraction,
             facts.has_radius || more.has_radius,
             facts.has_negative_fraction || more.has_negative_fraction};
  }
  void Finish(int64_t /*group*/, const OperandFacts& partial) const {
    *facts = partial;
  }
};
using OperandScanKernel = FoldKernel<OperandScan>;

// A fold that finds the largest Euclidean norm of an operand's columns, over
// all batches. `largest_bits` receives the bits of that double.
struct ColumnNorms {
  using Partial = double;

  ProductOperand operand;
  int64_t columns;
  uint64_t* largest_bits;

  void Add(int64_t group, Items terms, double& squares) const {
    const int64_t first =
        operand.Outer(group / columns, group % columns).offset;
    for (int64_t term : terms) {
      const double x =
          operand.values.Get(first + operand.terms(term).offset).center;
      squares += x * x;
    }
  }
  static void Merge(double& squares, double more) { squares += more; }
  void Finish(int64_t /*group*/, double squares) const {
    AtomicMax(largest_bits, std::bit_cast<uint64_t>(std::sqrt(squares)));
  }
};
using ColumnNormsKernel = FoldKernel<ColumnNorms>;

}  // namespace tensorsift::reference

#endif  // TENSORSIFT_ORACLE_DEVICE_PRODUCT_KERNELS_H_

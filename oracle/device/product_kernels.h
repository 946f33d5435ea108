// Batched products of matrices, whose elements may be patches of an image.

#ifndef TENSORSIFT_ORACLE_DEVICE_PRODUCT_KERNELS_H_
#define TENSORSIFT_ORACLE_DEVICE_PRODUCT_KERNELS_H_

#include <algorithm>
#include <array>
#include <cstdint>
#include <type_traits>

#include "oracle/accumulator.h"
#include "oracle/device/fold.h"
#include "oracle/device/store.h"

namespace tensorsift {

inline constexpr int kMostSpatialAxes = 3;

// What one index of a product adds to the place of an operand's element.
struct ElementPlace {
  int64_t offset;
  std::array<int64_t, kMostSpatialAxes> pixel;
  // In dgrad, what the strides leave over. A tap meets a pixel only if the two
  // cancel.
  int64_t remainder;
};

// One index of a product, as axes of an operand.
struct OperandAxes {
  struct Axis {
    int64_t size = 1;
    int64_t stride = 0;
    // An axis of an image's pixels or of a filter's taps moves the pixel by
    // sign * (scale * index + shift) / step.
    int16_t spatial = -1;
    int16_t sign = 1;
    int64_t scale = 1;
    int64_t shift = 0;
    int64_t step = 1;
    int64_t remainder_weight = 0;
  };

  int rank = 0;
  std::array<Axis, kMaxRank - 2> axes{};  // The fastest first.

  [[gnu::noinline]] ElementPlace operator()(int64_t index) const {
    ElementPlace place{};
    for (int i = 0; i < rank; ++i) {
      const Axis& axis = axes[i];
      int64_t at = TakeDigit(index, axis.size) * axis.scale + axis.shift;
      if (axis.step > 1)
        place.remainder +=
            axis.sign * TakeDigit(at, axis.step) * axis.remainder_weight;
      place.offset += axis.sign * at * axis.stride;
      for (int spatial = 0; spatial < kMostSpatialAxes; ++spatial)
        place.pixel[spatial] += spatial == axis.spatial ? axis.sign * at : 0;
    }
    return place;
  }
};

// What a scan of a whole operand finds, after the plan has narrowed it.
struct OperandFacts {
  double largest = 0;
  bool has_nan = false;
  bool has_fraction = false;  // Or a radius.
  bool has_radius = false;
};

struct Multiplicands {
  Store store;
  Narrowing narrowing;

  [[gnu::noinline]] MidRad Get(int64_t offset) const {
    return MidRad::From(narrowing(store.Get(offset)));
  }
};

struct ProductOperand {
  Multiplicands values;
  OperandFacts facts;
  int64_t first = 0;
  OperandAxes batch;
  OperandAxes outer;  // The rows of a, or the columns of b.
  OperandAxes terms;
  bool terms_are_adjacent = false;
  bool is_image = false;
  std::array<int64_t, kMostSpatialAxes> pixels = {1, 1, 1};
  Store outer_index;  // Where there is one, it says which row each row is.

  ElementPlace Outer(int64_t of_batch, int64_t index) const {
    ElementPlace place = outer(
        outer_index ? static_cast<int64_t>(outer_index.Value(index)) : index);
    place.offset += first + batch(of_batch).offset;
    return place;
  }
  bool IsInside(const ElementPlace& a, const ElementPlace& b) const {
    bool inside = a.remainder + b.remainder == 0;
    for (int axis = 0; axis < kMostSpatialAxes; ++axis)
      inside &= static_cast<uint64_t>(a.pixel[axis] + b.pixel[axis]) <
                static_cast<uint64_t>(pixels[axis]);
    return inside;
  }
};

// A sum of products, before the error of adding them up.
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
  MidRad Total(const Accumulator& accumulator, int64_t terms,
               bool integers) const {
    return {center, radius + accumulator.Error(center, magnitude + radius,
                                               terms, integers || terms == 0)};
  }
};

// Batches, rows and columns of a product's result.
struct ProductBox {
  std::array<int64_t, 3> first{};
  std::array<int64_t, 3> size{};

  int64_t elements() const { return size[0] * size[1] * size[2]; }
};

struct ProductWork {
  ProductOperand a;
  ProductOperand b;
  ProductBox box;
  int64_t terms = 0;
  int64_t terms_per_split = 0;
  ProductSum* sums =
      nullptr;  // The box in row-major order, once for each split.
  bool accumulates = false;
};

// Each block computes a square tile, from slices of the operands that it
// shares. With kExact the sums are of integers and fit an f32, which is much
// faster.
template <bool kExact>
struct ProductKernel : ProductWork {
  static constexpr int kSide = 16;  // Of the block's square of threads.
  static constexpr int kEach = kExact ? 8 : 4;
  static constexpr int kTile = kSide * kEach;
  static constexpr int kSlice = 16;
  static constexpr int kTermPlaces = 64;
  using Number = std::conditional_t<kExact, float, double>;
  using Slice =
      std::array<std::array<Number, kTile + 16 / sizeof(Number)>, kSlice>;

  struct Shared {
    // By operand.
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

  // `block.Each(f)` calls f(thread, state) on every thread, and waits for all.
  template <typename Block>
  void operator()(Block& block, Shared& shared, int64_t tile) const {
    const int64_t column = TakeDigit(tile, TilesOver(box.size[2])) * kTile;
    const int64_t row = TakeDigit(tile, TilesOver(box.size[1])) * kTile;
    const int64_t batch = TakeDigit(tile, box.size[0]);
    const int64_t split = tile;
    const int rows = std::min<int64_t>(box.size[1] - row, +kTile);
    const int columns = std::min<int64_t>(box.size[2] - column, +kTile);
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
            Multiply(shared, thread, own);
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
  // One thread's part in loading a slice.
  struct Part {
    int thread;
    int side;
    int outer;
    int first_term;
    int terms;
  };

  const ProductOperand& Operand(int side) const { return side == 0 ? a : b; }

  // The type is looked at once, so that a thread's loads are in flight
  // together.
  void Load(Shared& shared, const Part& part) const {
    const ProductOperand& operand = Operand(part.side);
    const Store& store = operand.values.store;
    const void* data = store.data;
    const auto is = [&](DataType type) {
      return store.kind == Store::Kind::kValues && store.type == type;
    };
    if (store.kind == Store::Kind::kIntervals) {
      LoadWith(shared, part, [data](int64_t i) {
        return static_cast<const MidRad*>(data)[i];
      });
    } else if (operand.facts.has_radius || operand.facts.has_nan) {
      LoadWith(shared, part, [&](int64_t i) { return operand.values.Get(i); });
    } else if (store.kind == Store::Kind::kBounds) {
      LoadWith(shared, part, [data](int64_t i) {
        return static_cast<const Bound*>(data)[i].value;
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
      // Something is read in any case, as a branch would wait for the last
      // load.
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

  // Rows and columns past the result hold anything, and are never written.
  [[gnu::always_inline]] static void Multiply(const Shared& shared, int thread,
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
using ExactProductKernel = ProductKernel<true>;
using IntervalProductKernel = ProductKernel<false>;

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

// Turns the sums of a matmul or a convolution into bounds.
struct FinishProductKernel {
  const ProductSum* sums;  // Null when every element is undefined.
  ProductBox box;
  Accumulator accumulator;
  int64_t terms;
  bool integers;
  double transform_error;
  bool may_round_to_f16;
  Sink result;
  std::array<OperandAxes, 3>
      axes;  // Of batches, rows and columns in the result.
  int64_t result_first;
  std::array<const int64_t*, 3> places;  // Null, or where each index goes.

  void operator()(Items items) const {
    for (const int64_t i : items) {
      Bound bound = Bound::Undefined();
      if (sums != nullptr) {
        const MidRad sum = sums[i].Total(accumulator, terms, integers);
        bound = Bound::Around(sum.center, sum.radius + transform_error);
      }
      if (may_round_to_f16) bound = Held(bound, FormatOf(DataType::kF16));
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

struct OperandScan {
  using Partial = OperandFacts;

  Multiplicands values;
  OperandFacts* facts;

  void Add(int64_t /*group*/, Items elements, OperandFacts& partial) const {
    for (int64_t i : elements) {
      const MidRad x = values.Get(i);
      Merge(partial, {std::abs(x.center), std::isnan(x.center), !x.IsInteger(),
                      x.radius != 0});
    }
  }
  static void Merge(OperandFacts& facts, const OperandFacts& more) {
    facts = {std::max(facts.largest, more.largest),
             facts.has_nan || more.has_nan,
             facts.has_fraction || more.has_fraction,
             facts.has_radius || more.has_radius};
  }
  void Finish(int64_t /*group*/, const OperandFacts& partial) const {
    *facts = partial;
  }
};
using OperandScanKernel = FoldKernel<OperandScan>;

// The largest norm of a column, in any batch.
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

}  // namespace tensorsift

#endif  // TENSORSIFT_ORACLE_DEVICE_PRODUCT_KERNELS_H_

// The GPU kernels of the ops that compute each element from a few others:
// pointwise ops, resampling, block scaling and RoPE.

#ifndef TENSORSIFT_ORACLE_DEVICE_ELEMENT_KERNELS_H_
#define TENSORSIFT_ORACLE_DEVICE_ELEMENT_KERNELS_H_

#include <algorithm>
#include <array>
#include <cstdint>

#include "oracle/block_scale_formulas.h"
#include "oracle/device/device_array.h"
#include "oracle/device/walk.h"
#include "oracle/interval.h"
#include "oracle/pointwise_formulas.h"
#include "oracle/resample_formulas.h"
#include "oracle/rope_formulas.h"

namespace tensorsift::reference {

struct PointwiseKernel {
  oracle::PointwiseFormula formula;
  // True for gen_index. The walk's first offset is then the index to output.
  bool gives_index = false;
  std::array<DeviceArray, 3> operands;
  Walk<3> walk;
  ResultWriter result;

  void operator()(Items items) const {
    for (int64_t i : items) {
      const auto offsets = walk(i);
      oracle::PointwiseOperands in;
      for (int j = 0; j < formula.operands; ++j)
        in[j] = operands[j].Get(offsets[j]);
      result.Put(
          i, gives_index
                 ? oracle::RoundedOutward(
                       oracle::Bound::Exactly(static_cast<double>(offsets[0])),
                       FormatOf(formula.compute))
                 : formula(in));
    }
  }
};

// Computes max or average pooling. Each item is an element of y.
struct PoolingKernel {
  enum class Padding : uint8_t { kLeftOut, kZero, kEdge, kUndefined };
  struct Axis {
    int64_t size = 1;  // The size of x along this axis.
    int64_t stride = 0;
    int64_t window = 1;
    int64_t step = 1;
    int64_t padding = 0;
  };
  static constexpr int kAxes = kMaxRank - 2;

  DeviceArray x;
  // Maps an item to the start of its channel in x, its offset in `index`, and
  // its coordinate on each spatial axis of y.
  Walk<2 + kAxes> walk;
  int rank = 0;
  std::array<Axis, kAxes> axes;
  int64_t taps = 1;
  bool is_max = false;
  Padding padding = Padding::kZero;
  DataType compute = DataType::kF32;
  DataType y_type = DataType::kF32;
  ResultWriter y;
  ResultWriter index;

  void operator()(Items items) const {
    for (int64_t i : items) {
      const auto place = walk(i);
      const std::array<oracle::Bound, 2> pooled = Pool(place);
      y.Put(i, pooled[0]);
      index.Put(place[1], pooled[1]);
    }
  }

  // Returns element number `tap` of the window at `place`. Padding that the
  // mode ignores is absent.
  oracle::Bound Tap(const Walk<2 + kAxes>::Offsets& place, int64_t tap) const {
    int64_t nearest = place[0];
    bool inside = true;
    for (int i = rank - 1; i >= 0; --i) {
      const Axis& axis = axes[i];
      const int64_t at =
          place[2 + i] * axis.step - axis.padding + TakeDigit(tap, axis.window);
      inside = inside && at >= 0 && at < axis.size;
      nearest += std::clamp<int64_t>(at, 0, axis.size - 1) * axis.stride;
    }
    if (inside || padding == Padding::kEdge) return x.Get(nearest);
    if (padding == Padding::kLeftOut) return oracle::Bound::Absent();
    return padding == Padding::kZero ? oracle::Bound::Exactly(0)
                                     : oracle::Bound::Undefined();
  }

  // Returns the bounds of the window's result and of the position of its first
  // maximum.
  std::array<oracle::Bound, 2> Pool(
      const Walk<2 + kAxes>::Offsets& place) const {
    oracle::Bound best = oracle::Bound::Exactly(-HUGE_VAL);
    double position = 0;
    bool exact = true;
    bool empty = true;
    bool is_open = false;
    oracle::IntervalSum sum;
    for (int64_t tap = 0; tap < taps; ++tap) {
      oracle::Bound held = Tap(place, tap);
      if (held.absent()) continue;
      if (held.must_be_nan()) return {held, oracle::Bound::Undefined()};
      is_open = is_open || oracle::MakesPoolingUndefined(held, is_max);
      held = oracle::RoundedOutward(held, FormatOf(compute));
      empty = false;
      exact = exact && held.exact();
      if (held.value > best.value) position = static_cast<double>(tap);
      best = {std::max(best.value, held.value), std::max(best.low, held.low),
              std::max(best.high, held.high)};
      if (!is_max)
        sum.Add(oracle::Interval::From(
            held, IsFloat(compute) ? compute : DataType::kF32));
    }
    if (is_open)
      return {oracle::Bound::Undefined(), oracle::Bound::Undefined()};
    if (is_max && best.high == -HUGE_VAL)
      return {oracle::MaxOfEmptyWindow(y_type), oracle::Bound::Absent()};
    if (empty) return {oracle::Bound::Absent(), oracle::Bound::Absent()};
    if (!is_max)
      return {oracle::RoundedOutward(sum.Mean().bound(), FormatOf(compute)),
              oracle::Bound()};
    return {best,
            exact ? oracle::Bound::Exactly(position)
                  : oracle::Bound{position, 0, static_cast<double>(taps - 1)}};
  }
};

// Computes twofold nearest or bilinear upsampling. Each item is an element of
// y.
struct UpsamplingKernel {
  DeviceArray x;
  // Maps an item to the start of its channel in x, and its row and column in y.
  Walk<3> walk;
  std::array<int64_t, 2> size;
  std::array<int64_t, 2> stride;
  bool is_nearest;
  DataType compute;
  ResultWriter y;

  void operator()(Items items) const {
    for (int64_t i : items) {
      const auto place = walk(i);
      std::array<oracle::Bound, 4> pixels;
      for (int corner = 0; corner < 4; ++corner) {
        int64_t offset = place[0];
        for (int axis : {0, 1}) {
          const int64_t half = place[1 + axis] + (corner >> axis & 1);
          offset += std::min(half, 2 * size[axis] - 1) / 2 * stride[axis];
        }
        pixels[corner] = x.Get(offset);
      }
      y.Put(i, is_nearest ? oracle::RoundedOutward(pixels[0], FormatOf(compute))
                          : BilinearMean(pixels, compute));
    }
  }
};

struct RopeKernel {
  oracle::Rotation rotation;
  DeviceArray x;
  DeviceArray angles;
  // Maps an item to the start of its row in x, the start of its row of angles,
  // and its column.
  Walk<3> walk;
  int64_t x_stride;
  int64_t angle_stride;
  int64_t kept;  // The number of leading columns that are not rotated.
  int64_t pairs;
  ResultWriter y;

  void operator()(Items items) const {
    for (int64_t i : items) {
      const auto [row, of_angles, column] = walk(i);
      const oracle::Bound own = x.Get(row + column * x_stride);
      if (column < kept) {
        y.Put(i, rotation.Scaled(own));
        continue;
      }
      const bool is_first = column < kept + pairs;
      const int64_t other = is_first ? column + pairs : column - pairs;
      y.Put(i, rotation.Rotated(
                   own, x.Get(row + other * x_stride), is_first,
                   oracle::Hull(
                       angles.Get(of_angles + (column - kept) * angle_stride),
                       angles.Get(of_angles + (other - kept) * angle_stride))));
    }
  }
};

// Quantizes or dequantizes a tensor by blocks. Each item is one block, and one
// thread visits all of its elements.
struct BlockScaleKernel {
  struct Axis {
    int64_t size = 1;
    int64_t block = 1;
    int64_t x_stride = 0;
    int64_t y_stride = 0;
    int64_t scale_stride = 0;
  };

  int rank = 0;
  std::array<Axis, kMaxRank> axes;
  int64_t block_elements = 1;
  DeviceArray x;
  // The scales to dequantize with. Empty when the op quantizes.
  DeviceArray given_scales;
  DataType compute = DataType::kF32;
  double relative_error = 0;
  DataType y_type = DataType::kF32;
  DataType scale_type = DataType::kF32;
  ResultWriter y;
  ResultWriter scales;

  void operator()(Items items) const {
    for (int64_t block : items) {
      const int64_t scale_at = Offsets(block, 0)[2];
      oracle::Bound scale;
      if (given_scales) {
        scale = given_scales.Get(scale_at);
      } else {
        for (int64_t i = 0; i < block_elements; ++i) {
          if (const int64_t at = Offsets(block, i)[0]; at >= 0)
            scale = oracle::LargerAmax(scale, x.Get(at));
        }
        scale = oracle::BlockScale(scale, y_type, scale_type);
        scales.Put(scale_at, scale);
      }
      for (int64_t i = 0; i < block_elements; ++i) {
        const auto [from, to, ignored] = Offsets(block, i);
        if (from < 0) continue;
        y.Put(to, given_scales ? oracle::Dequantized(x.Get(from), scale,
                                                     compute, relative_error)
                               : oracle::Quantized(x.Get(from), scale, y_type));
      }
    }
  }

  // Returns the offsets in x, y and the scales of one element of a block. They
  // are -1 if the element lies past the tensor's end, in a partial block.
  std::array<int64_t, 3> Offsets(int64_t block, int64_t element) const {
    std::array<int64_t, 3> offsets{};
    for (int i = rank - 1; i >= 0; --i) {
      const Axis& axis = axes[i];
      const int64_t which = TakeDigit(block, (axis.size - 1) / axis.block + 1);
      const int64_t at = which * axis.block + TakeDigit(element, axis.block);
      if (at >= axis.size) return {-1, -1, -1};
      offsets[0] += at * axis.x_stride;
      offsets[1] += at * axis.y_stride;
      offsets[2] += which * axis.scale_stride;
    }
    return offsets;
  }
};

}  // namespace tensorsift::reference

#endif  // TENSORSIFT_ORACLE_DEVICE_ELEMENT_KERNELS_H_

// The arrays in which the GPU reference keeps values and bounds, and the
// functions through which its kernels read and write them.

#ifndef TENSORSIFT_ORACLE_DEVICE_DEVICE_ARRAY_H_
#define TENSORSIFT_ORACLE_DEVICE_DEVICE_ARRAY_H_

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

#include "oracle/bound.h"
#include "oracle/draws.h"
#include "oracle/encoding.h"

namespace tensorsift::reference {

// An interval in midpoint-radius form. An undefined value has the center NaN.
struct MidRad {
  double center = 0;
  double radius = 0;

  static MidRad From(const oracle::Bound& bound) {
    if (!bound.finite()) return {std::numeric_limits<double>::quiet_NaN()};
    return {bound.value, bound.radius()};
  }
  oracle::Bound bound() const { return oracle::Bound::Around(center, radius); }
  bool IsInteger() const { return radius == 0 && center == std::trunc(center); }
  MidRad Scaled(double factor) const {
    return {center * factor, radius * std::abs(factor)};
  }
  MidRad Times(const MidRad& other) const {
    return {center * other.center,
            radius * (std::abs(other.center) + other.radius) +
                std::abs(center) * other.radius};
  }
};

// Returns the same as Decode, with a fast path for f16 and bf16, the types of
// most large tensors.
inline double ValueOf(uint64_t bits, DataType type) {
  if (type == DataType::kBf16)
    return std::bit_cast<float>(static_cast<uint32_t>(bits) << 16);
  if (type == DataType::kF16)
    return static_cast<float>(
        std::bit_cast<_Float16>(static_cast<uint16_t>(bits)));
  return oracle::Decode(bits, type);
}

inline uint64_t LoadBits(const void* data, int bytes, int64_t index) {
  if (bytes == 2) return static_cast<const uint16_t*>(data)[index];
  if (bytes == 4) return static_cast<const uint32_t*>(data)[index];
  if (bytes == 1) return static_cast<const uint8_t*>(data)[index];
  return static_cast<const uint64_t*>(data)[index];
}

inline void StoreBits(void* data, int bytes, int64_t index, uint64_t bits) {
  if (bytes == 2) {
    static_cast<uint16_t*>(data)[index] = bits;
  } else if (bytes == 4) {
    static_cast<uint32_t*>(data)[index] = bits;
  } else if (bytes == 1) {
    static_cast<uint8_t*>(data)[index] = bits;
  } else {
    static_cast<uint64_t*>(data)[index] = bits;
  }
}

// A view of a dense array in GPU memory, with one entry for each element of a
// tensor. An element smaller than a byte takes a whole byte.
struct DeviceArray {
  enum class Kind : uint8_t {
    kValues,  // An input's values, each encoded in `type`.
    // An output's bounds: low, high and value, each encoded in `type`. An
    // undefined or absent element is marked by low > high.
    kExpected,
    kBounds,     // Bound structs, which one op passes on to the next.
    kIntervals,  // MidRad structs, ready to be an operand of a product.
  };

  DeviceArray() = default;
  DeviceArray(Kind of_kind, DataType of_type, void* memory = nullptr)
      : kind(of_kind),
        type(of_type),
        bytes(ElementBytes(of_type)),
        data(memory) {}

  explicit operator bool() const { return data != nullptr; }
  int64_t BytesPerElement() const {
    if (kind == Kind::kValues) return bytes;
    if (kind == Kind::kExpected) return 3 * bytes;
    return kind == Kind::kBounds ? sizeof(oracle::Bound) : sizeof(MidRad);
  }

  uint64_t Bits(int64_t index) const { return LoadBits(data, bytes, index); }
  double Value(int64_t index) const { return ValueOf(Bits(index), type); }
  void SetBits(int64_t index, uint64_t bits) const {
    StoreBits(data, bytes, index, bits);
  }
  void SetValue(int64_t index, double value) const {
    SetBits(index, oracle::Encode(value, type));
  }
  // Writes the nearest value that `type` holds, unless the array is empty.
  void SetNearest(int64_t index, double value) const {
    if (data != nullptr) SetValue(index, oracle::Settled(value, type));
  }

  // Returns an element's bound. The kind must not be kIntervals.
  oracle::Bound Get(int64_t index) const {
    if (kind == Kind::kValues) return oracle::Bound::Exactly(Value(index));
    if (kind == Kind::kBounds)
      return static_cast<const oracle::Bound*>(data)[index];
    const oracle::Bound bound = {Value(3 * index + 2), Value(3 * index),
                                 Value(3 * index + 1)};
    if (!(bound.low > bound.high)) return bound;
    return bound.value == bound.low ? oracle::Bound::Absent()
                                    : oracle::Bound::Undefined();
  }

  // Writes an element of a kExpected array. `bound` must have been through
  // Stored, so that `type` can represent its ends.
  void SetExpected(int64_t index, oracle::Bound bound) const {
    if (bound.undefined()) {
      const NumberFormat& format = FormatOf(type);
      bound = {bound.absent() ? format.highest : format.lowest, format.highest,
               format.lowest};
    } else if (!bound.Admits(bound.value)) {
      bound.value = bound.low;
    }
    SetValue(3 * index, bound.low);
    SetValue(3 * index + 1, bound.high);
    SetValue(3 * index + 2, bound.value);
  }

  Kind kind = Kind::kValues;
  DataType type = DataType::kF32;
  int bytes = 4;
  void* data = nullptr;
};

// Writes an op's result to the arrays that need it: `passed_on` for later ops,
// and `expected` for the comparison. Either or both may be empty.
struct ResultWriter {
  DeviceArray passed_on;
  DeviceArray expected;

  [[gnu::noinline]] void Put(int64_t index, oracle::Bound bound) const {
    if (passed_on)
      static_cast<oracle::Bound*>(passed_on.data)[index] =
          oracle::AsIntermediate(bound, passed_on.type);
    if (expected)
      expected.SetExpected(index, oracle::Stored(bound, expected.type));
  }
};

inline void AtomicAdd(uint64_t* total, uint64_t more) {
  if (more != 0) __atomic_fetch_add(total, more, __ATOMIC_RELAXED);
}
// Atomically raises `*largest` to `candidate`, and returns its earlier value.
inline uint64_t AtomicMax(uint64_t* largest, uint64_t candidate) {
  const uint64_t seen = __atomic_load_n(largest, __ATOMIC_RELAXED);
  return candidate <= seen
             ? seen
             : __atomic_fetch_max(largest, candidate, __ATOMIC_RELAXED);
}

}  // namespace tensorsift::reference

#endif  // TENSORSIFT_ORACLE_DEVICE_DEVICE_ARRAY_H_

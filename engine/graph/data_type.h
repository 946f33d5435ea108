// The element types of tensors, and the range and precision of each.

#ifndef TENSORSIFT_ENGINE_GRAPH_DATA_TYPE_H_
#define TENSORSIFT_ENGINE_GRAPH_DATA_TYPE_H_

#include <array>
#include <cstdint>

#include <absl/strings/string_view.h>

#include "engine/graph/enum_names.h"

namespace tensorsift {
enum class DataType : uint8_t {
  kF16,
  kBf16,
  kF32,
  kF64,
  kE4m3,
  kE5m2,
  kI4,
  kI8,
  kU8,
  kI32,
  kI64,
  kBool,
  kE2m1,
  kE8m0,
};

constexpr auto EnumNames(DataType /*unused*/) {
  return std::to_array<absl::string_view>({"f16", "bf16", "f32", "f64", "e4m3",
                                           "e5m2", "i4", "i8", "u8", "i32",
                                           "i64", "bool", "e2m1", "e8m0"});
}

// The set of numbers that a type holds.
// Reproducers hold the text of this struct, so it may use only built-in types.
struct NumberFormat {
  int storage_bits;  // cuDNN packs i4, e2m1 and bool, low bits first.
  int precision;     // Significant bits; 0 for integers and bool.
  int min_exponent;  // The exponent of the smallest normal number.
  double lowest;
  double highest;
  bool has_infinity;

  bool has_nan() const { return precision > 0 && storage_bits >= 8; }
};

const NumberFormat& FormatOf(DataType type);

inline bool IsFloat(DataType type) { return FormatOf(type).precision > 0; }

inline bool IsFp8(DataType type) {
  return type == DataType::kE4m3 || type == DataType::kE5m2;
}

// Whether the type is f16 or bf16.
inline bool Is16BitFloat(DataType type) {
  return type == DataType::kF16 || type == DataType::kBf16;
}

// Returns the size of one element in bytes. A type narrower than a byte counts
// as 1.
inline int ElementBytes(DataType type) {
  return (FormatOf(type).storage_bits + 7) / 8;
}

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_GRAPH_DATA_TYPE_H_

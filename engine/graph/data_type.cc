// The table of each data type's width, precision and range.

#include "engine/graph/data_type.h"

#include <array>
#include <cfloat>
#include <cstddef>
#include <cstdint>

namespace tensorsift {
const NumberFormat& FormatOf(DataType type) {
  static constexpr auto kFormats = std::to_array<NumberFormat>({
      {16, 11, -14, -65504, 65504, true},
      {16, 8, -126, -0x1.fep127, 0x1.fep127, true},
      {32, 24, -126, -FLT_MAX, FLT_MAX, true},
      {64, 53, -1022, -DBL_MAX, DBL_MAX, true},
      {8, 4, -6, -448, 448, false},
      {8, 3, -14, -57344, 57344, true},
      {4, 0, 0, -8, 7, false},
      {8, 0, 0, -128, 127, false},
      {8, 0, 0, 0, 255, false},
      {32, 0, 0, INT32_MIN, INT32_MAX, false},
      // i64 is limited to 2^53, because values are held in doubles.
      {64, 0, 0, -0x1p53, 0x1p53, false},
      {1, 0, 0, 0, 1, false},
      {4, 2, 0, -6, 6, false},
      // e8m0 holds a power of two, with no sign and no zero.
      {8, 1, -127, 0x1p-127, 0x1p127, false},
  });
  static_assert(kFormats.size() == kEnumNames<DataType>.size());
  return kFormats[static_cast<size_t>(type)];
}

}  // namespace tensorsift

// Converts between numbers and their bits in a tensor's data type.

#ifndef TENSORSIFT_ORACLE_ENCODING_H_
#define TENSORSIFT_ORACLE_ENCODING_H_

#include <bit>
#include <cstdint>

#include "engine/graph/data_type.h"
#include "oracle/portable/number_bits.h"  // IWYU pragma: export

namespace tensorsift::oracle {

static_assert(std::endian::native == std::endian::little);

// Returns the bits of `value`, which must be a number that the type holds.
inline uint64_t Encode(double value, DataType type) {
  return Encode(value, FormatOf(type));
}
inline double Decode(uint64_t bits, DataType type) {
  return Decode(bits, FormatOf(type));
}

}  // namespace tensorsift::oracle

#endif  // TENSORSIFT_ORACLE_ENCODING_H_

// Encodes and decodes a number by looking up the format of its data type.

#include "oracle/encoding.h"

#include <bit>

namespace tensorsift::oracle {

static_assert(std::endian::native == std::endian::little);

uint64_t Encode(double value, DataType type) {
  return Encode(value, FormatOf(type));
}

double Decode(uint64_t bits, DataType type) {
  return Decode(bits, FormatOf(type));
}

}  // namespace tensorsift::oracle

// Converts between numbers and their bits in a tensor's data type.

#ifndef TENSORSIFT_ORACLE_ENCODING_H_
#define TENSORSIFT_ORACLE_ENCODING_H_

#include <cstdint>

#include "engine/graph/data_type.h"
#include "oracle/portable/number_bits.h"  // IWYU pragma: export

namespace tensorsift::oracle {

// Returns the bits of `value`, which must be a number that the type holds.
uint64_t Encode(double value, DataType type);
double Decode(uint64_t bits, DataType type);

}  // namespace tensorsift::oracle

#endif  // TENSORSIFT_ORACLE_ENCODING_H_

// Finds, reads and writes one element among a tensor's bytes. Reproducers hold
// this text, so it must keep to the limits that split_mix.h lists.

#ifndef TENSORSIFT_ORACLE_PORTABLE_ELEMENT_ACCESS_H_
#define TENSORSIFT_ORACLE_PORTABLE_ELEMENT_ACCESS_H_

#include <stdint.h>
#include <string.h>

#include "oracle/portable/number_bits.h"

namespace tensorsift::oracle {

// Returns the offset of an element of a ragged [batch, head, row, column]
// tensor, or -1 if its batch is too short to have that row. `position` is the
// element's row-major position, `offset` is where the strides alone would put
// it, and batch b lies between starts[b] and starts[b + 1].
inline int64_t RaggedOffset(int64_t position, int64_t offset,
                            const int64_t* dim, const int64_t* stride,
                            const int64_t* starts) {
  const int64_t batch = position / (dim[1] * dim[2] * dim[3]);
  const int64_t rows = (starts[batch + 1] - starts[batch]) / stride[2];
  if (position / dim[3] % dim[2] >= rows) return -1;
  return offset - batch * stride[0] + starts[batch];
}

// Reads the element at `offset` in a little-endian array whose elements have
// `bits` bits. Elements of less than a byte are packed, low bits first. A
// negative offset reads as 0.
inline uint64_t ReadElement(const void* array, int64_t offset, int bits) {
  if (offset < 0) return 0;
  const uint8_t* first = static_cast<const uint8_t*>(array) + offset * bits / 8;
  if (bits <= 8) return (*first >> (offset * bits % 8)) & LowBits(bits);
  uint64_t code = 0;
  // The sizes are constants so that each copy is one load.
  if (bits == 16) memcpy(&code, first, 2);
  if (bits == 32) memcpy(&code, first, 4);
  if (bits == 64) memcpy(&code, first, 8);
  return code;
}

// Writes an element of such an array, unless the offset is negative.
inline void WriteElement(void* array, int64_t offset, int bits, uint64_t code) {
  if (offset < 0) return;
  uint8_t* first = static_cast<uint8_t*>(array) + offset * bits / 8;
  if (bits >= 8) {
    memcpy(first, &code, bits / 8);
    return;
  }
  const int64_t shift = offset * bits % 8;
  const uint64_t mask = LowBits(bits) << shift;
  *first = (*first & ~mask) | ((code << shift) & mask);
}

}  // namespace tensorsift::oracle

#endif  // TENSORSIFT_ORACLE_PORTABLE_ELEMENT_ACCESS_H_

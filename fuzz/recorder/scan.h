// How the recorder looks for NaN and infinity in a tensor. The functions are
// constexpr, which lets them run on the GPU as well as on the host.

#ifndef TENSORSIFT_FUZZ_RECORDER_SCAN_H_
#define TENSORSIFT_FUZZ_RECORDER_SCAN_H_

#include <array>
#include <cstdint>

namespace tensorsift::recorder {

// A strided tensor of floats, as the kernel that looks for NaN walks it.
struct Walk {
  static constexpr int kMostAxes = 8;

  constexpr bool IsNonFinite(uint64_t bits) const {
    return (bits & non_finite_bits) == non_finite_bits && bits != harmless_bits;
  }

  int64_t elements = 0;  // 0 for a tensor that is not scanned.
  int64_t element_bytes = 0;
  // An element is NaN or infinite if it has all the bits of `non_finite_bits`.
  // One that equals `harmless_bits` does not count, as minus infinity in a
  // mask.
  uint64_t non_finite_bits = 0;
  uint64_t harmless_bits = 0;
  // The axes, from the innermost. The first size of 0 ends the list.
  std::array<int64_t, kMostAxes> sizes{};
  std::array<int64_t, kMostAxes> strides{};
};

// Returns the bits of the element that the walk reaches at this step.
constexpr uint64_t BitsOf(const void* data, const Walk& walk, int64_t step) {
  int64_t offset = 0;
  int axis = 0;
  for (; axis + 1 < Walk::kMostAxes && walk.sizes[axis + 1] != 0; ++axis) {
    offset += step % walk.sizes[axis] * walk.strides[axis];
    step /= walk.sizes[axis];
  }
  offset += step * walk.strides[axis];
  return walk.element_bytes == 2   ? static_cast<const uint16_t*>(data)[offset]
         : walk.element_bytes == 4 ? static_cast<const uint32_t*>(data)[offset]
         : walk.element_bytes == 8 ? static_cast<const uint64_t*>(data)[offset]
                                   : static_cast<const uint8_t*>(data)[offset];
}

}  // namespace tensorsift::recorder

#endif  // TENSORSIFT_FUZZ_RECORDER_SCAN_H_

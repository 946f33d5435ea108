// Poisons memory before a plan runs and inspects it afterwards, one 64-bit word
// at a time. The GPU kernels are loops around these functions, so this file
// includes no C++ library headers.

#ifndef TENSORSIFT_ENGINE_DEVICE_REGION_H_
#define TENSORSIFT_ENGINE_DEVICE_REGION_H_

#include <stdint.h>  // NOLINT(modernize-deprecated-headers)

#ifdef __CUDA__
#define TS_HOST_DEVICE __attribute__((host, device))
#else
#define TS_HOST_DEVICE
#endif

namespace tensorsift::device {
// Counts the bytes that changed though they should not have. Both fields start
// at zero.
struct Damage {
  uint64_t bytes;
  // The bitwise complement of the first such byte's offset, so that an atomic
  // maximum finds the lowest offset.
  uint64_t inverted_first;
};

// A buffer, or one piece of it, together with the red zones around it.
struct Region {
  uint64_t* words;
  uint64_t word_count;
  uint64_t poison;  // Repeated through all that the image does not cover.
  // The byte offsets in `words` at which the buffer begins and ends.
  uint64_t begin;
  uint64_t end;
  const uint8_t* image;  // The buffer's initial bytes, or null for poison.
  uint8_t* result;       // Receives a writable buffer's bytes. May be null.
  bool writable;         // Whether a change inside the buffer is allowed.
  Damage* damage;
};

TS_HOST_DEVICE inline bool InBuffer(const Region& region, uint64_t offset) {
  return offset >= region.begin && offset < region.end;
}

// Returns what the region's word at `index` holds before the plan runs.
TS_HOST_DEVICE inline uint64_t InitialWord(const Region& region,
                                           uint64_t index) {
  const uint64_t start = index * 8;
  uint64_t word = region.poison;
  if (region.image == nullptr || start + 8 <= region.begin ||
      start >= region.end)
    return word;
  for (uint64_t i = 0; i < 8; ++i) {
    if (!InBuffer(region, start + i)) continue;
    word &= ~(uint64_t{0xff} << (8 * i));
    word |= uint64_t{region.image[start + i - region.begin]} << (8 * i);
  }
  return word;
}

// Copies the word's bytes that lie in a writable buffer to the result, and
// counts any other byte that has changed as damage.
TS_HOST_DEVICE inline void InspectWord(const Region& region, uint64_t index) {
  const uint64_t start = index * 8;
  const bool outside = start + 8 <= region.begin || start >= region.end;
  const bool inside = start >= region.begin && start + 8 <= region.end;
  if (inside && region.writable && region.result == nullptr) return;
  const uint64_t word = region.words[index];
  const uint64_t changed = word ^ InitialWord(region, index);
  if (changed == 0 && (outside || !region.writable)) return;
  for (uint64_t i = 0; i < 8; ++i) {
    const uint64_t offset = start + i;
    if (region.writable && InBuffer(region, offset)) {
      if (region.result != nullptr) {
        region.result[offset - region.begin] =
            static_cast<uint8_t>(word >> (8 * i));
      }
    } else if (((changed >> (8 * i)) & 0xff) != 0) {
      __atomic_fetch_add(&region.damage->bytes, 1, __ATOMIC_RELAXED);
      __atomic_fetch_max(&region.damage->inverted_first, ~offset,
                         __ATOMIC_RELAXED);
    }
  }
}

}  // namespace tensorsift::device

#endif  // TENSORSIFT_ENGINE_DEVICE_REGION_H_

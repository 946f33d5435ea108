// The arithmetic of placements: at which offset in its allocation a buffer
// lies. C++ reproducers hold the text of this header, so it may use only
// `size_t` and `Placement`.

#ifndef TENSORSIFT_ENGINE_DEVICE_PLACEMENT_H_
#define TENSORSIFT_ENGINE_DEVICE_PLACEMENT_H_

#include <cstddef>

#include "engine/graph/case.h"

namespace tensorsift::device {

inline constexpr size_t kWorkspaceAlignment = 256;

inline size_t RoundUp(size_t value, size_t step) {
  return (value + step - 1) / step * step;
}

// Returns where a buffer of `bytes` starts in an allocation of `room` bytes at
// the address `base`, as an offset from that address.
inline size_t Place(size_t base, size_t room, size_t bytes, size_t alignment,
                    Placement placement) {
  if (placement == Placement::kEnd)
    return (base + room - bytes) / alignment * alignment - base;
  size_t address = RoundUp(base, alignment);
  if (placement == Placement::kInset && address / alignment % 2 == 0)
    address += alignment;
  return address - base;
}

}  // namespace tensorsift::device

#endif  // TENSORSIFT_ENGINE_DEVICE_PLACEMENT_H_

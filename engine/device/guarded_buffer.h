// Places a tensor or a workspace in GPU memory between guard pages, and works
// out its red zones. Graphs of every size get their buffers from here.

#ifndef TENSORSIFT_ENGINE_DEVICE_GUARDED_BUFFER_H_
#define TENSORSIFT_ENGINE_DEVICE_GUARDED_BUFFER_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include <absl/status/status.h>

#include "engine/device/device.h"
#include "engine/device/placement.h"

namespace tensorsift::device {

// The memory for one tensor, or for any workspace up to a given size. Give it
// memory with Allocate or Adopt before calling Start or Regions.
class GuardedBuffer {
 public:
  // With `only`, the buffer serves that placement alone. Without it, the buffer
  // serves every placement that has guard pages.
  GuardedBuffer(const Tensor& tensor, std::optional<Placement> only);
  GuardedBuffer(int64_t workspace_bytes, std::optional<Placement> only);

  // Treats the gaps between a tensor's pieces (see PiecesOf) as part of the
  // buffer, so that they are mapped and inspected too.
  void JoinPieces() { pieces_ = {{0, span_}}; }
  bool is_one_piece() const { return pieces_.size() == 1; }

  // Allocates whole pages, of which only those near a piece are mapped. The red
  // zones reach at least one page to each side, where that is mapped.
  absl::Status Allocate(Device& device);
  // Returns an upper bound on the GPU memory that Allocate takes.
  double memory_bytes() const;
  // Puts a buffer of one piece in the caller's memory, which must have at least
  // padded_bytes(). All the rest of that memory becomes red zone.
  void Adopt(std::shared_ptr<Allocation> memory);
  // Returns the span plus enough room to align it in any placement.
  size_t padded_bytes() const;
  void Free() { memory_.reset(); }

  // Returns the bytes from the buffer's start to its end, gaps included.
  int64_t span() const { return span_; }
  // Returns the address that a plan is given when it uses `bytes` of the span.
  std::byte* Start(Placement placement, int64_t bytes) const;
  // Returns a copy of `contents` for each piece, with the location of the piece
  // and its red zones filled in. An image holds the pieces one after another.
  std::vector<Region> Regions(Placement placement, int64_t bytes,
                              Region contents) const;

 private:
  // Returns the ranges of the allocation in which each piece may come to lie.
  std::vector<Piece> MappedRanges() const;

  int64_t span_;
  int64_t alignment_;
  std::optional<Placement> only_;
  std::vector<Piece> pieces_;
  size_t allocation_bytes_ = RoundUp(padded_bytes(), kPageBytes);
  size_t red_zone_bytes_ = kPageBytes;
  std::shared_ptr<Allocation> memory_;
};

}  // namespace tensorsift::device

#endif  // TENSORSIFT_ENGINE_DEVICE_GUARDED_BUFFER_H_

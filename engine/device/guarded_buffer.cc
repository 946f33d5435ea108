// Computes where a buffer starts in its allocation for each placement, which
// pages to map for it, and how far its red zones reach.

#include "engine/device/guarded_buffer.h"

#include <algorithm>
#include <utility>

#include "engine/graph/status_macros.h"

namespace tensorsift::device {
namespace {

// Sizes are capped at this, which no GPU has, so that sums do not overflow.
constexpr int64_t kImpossibleBytes = int64_t{1} << 50;

}  // namespace

GuardedBuffer::GuardedBuffer(const Tensor& tensor,
                             std::optional<Placement> only)
    : span_(std::min(SpanBytes(tensor), kImpossibleBytes)),
      alignment_(std::clamp<int64_t>(
          tensor.alignment, ElementBytes(tensor.type), kImpossibleBytes)),
      only_(only),
      pieces_({{0, span_}}) {
  // Pieces save memory but not address space, so a longer span is counted whole
  // and found not to fit.
  constexpr int64_t kLongestSparseSpan = int64_t{1} << 40;
  // With a larger alignment, the placements could move one piece into the pages
  // of the next.
  if (span_ <= kLongestSparseSpan &&
      (only || std::cmp_less_equal(alignment_, kPageBytes)))
    pieces_ = PiecesOf(tensor);
}

GuardedBuffer::GuardedBuffer(int64_t workspace_bytes,
                             std::optional<Placement> only)
    : span_(std::min(workspace_bytes, kImpossibleBytes)),
      alignment_(kWorkspaceAlignment),
      only_(only),
      pieces_({{0, span_}}) {}

size_t GuardedBuffer::padded_bytes() const {
  return RoundUp(span_ + 2 * alignment_, sizeof(uint64_t));
}

std::vector<Piece> GuardedBuffer::MappedRanges() const {
  std::vector<Piece> ranges = pieces_;
  for (Piece& range : ranges) {
    if (only_ && !is_one_piece()) {
      range.offset += Place(0, allocation_bytes_, span_, alignment_, *only_);
    } else {
      range.bytes += static_cast<int64_t>(allocation_bytes_) - span_;
    }
  }
  return ranges;
}

double GuardedBuffer::memory_bytes() const {
  double bytes = 0;
  for (const Piece& range : MappedRanges())
    bytes += static_cast<double>(range.bytes + kPageBytes);
  return bytes;
}

absl::Status GuardedBuffer::Allocate(Device& device) {
  TS_ASSIGN_OR_RETURN(
      memory_, only_ == Placement::kPlain
                   ? device.AllocatePlain(allocation_bytes_)
                   : device.AllocateGuarded(allocation_bytes_, MappedRanges()));
  return absl::OkStatus();
}

void GuardedBuffer::Adopt(std::shared_ptr<Allocation> memory) {
  allocation_bytes_ = red_zone_bytes_ = memory->size();
  memory_ = std::move(memory);
}

std::byte* GuardedBuffer::Start(Placement placement, int64_t bytes) const {
  // The pages of separate pieces were chosen before the address was known.
  const size_t base =
      is_one_piece() ? reinterpret_cast<size_t>(memory_->data()) : 0;
  // An empty workspace still gets a pointer into mapped memory.
  return memory_->data() + Place(base, allocation_bytes_,
                                 std::max<int64_t>(bytes, 1), alignment_,
                                 placement);
}

std::vector<Region> GuardedBuffer::Regions(Placement placement, int64_t bytes,
                                           Region contents) const {
  const size_t start = Start(placement, bytes) - memory_->data();
  const std::vector<Piece> mapped = MappedRanges();
  std::vector<Region> regions;
  for (size_t i = 0; i < pieces_.size(); ++i) {
    const size_t begin = start + pieces_[i].offset;
    const size_t end = begin + std::min(pieces_[i].bytes, bytes);
    const size_t low = std::max<size_t>(
        mapped[i].offset, begin - std::min(begin, red_zone_bytes_));
    const size_t high = std::min<size_t>(mapped[i].offset + mapped[i].bytes,
                                         end + red_zone_bytes_);
    const size_t first = low / kPageBytes * kPageBytes;
    const size_t past = std::min(RoundUp(high, kPageBytes), allocation_bytes_);
    contents.words = reinterpret_cast<uint64_t*>(memory_->data() + first);
    contents.word_count = (past - first) / sizeof(uint64_t);
    contents.begin = begin - first;
    contents.end = end - first;
    regions.push_back(contents);
    if (contents.image != nullptr) contents.image += end - begin;
  }
  return regions;
}

}  // namespace tensorsift::device

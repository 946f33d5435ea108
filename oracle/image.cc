#include "oracle/image.h"

#include <algorithm>
#include <cstring>

#include "engine/graph/layout.h"
#include "engine/graph/tiles.h"
#include "oracle/indexing.h"

namespace tensorsift {
char PoisonByte(Poison poison) {
  return poison == Poison::kNan ? '\xff' : '\x7b';
}

ImageMap::ImageMap(const Tensor& tensor, const Dims& batch_offsets)
    : tensor_(&tensor),
      bits_(FormatOf(tensor.type).storage_bits),
      pieces_(PiecesOf(tensor)),
      offsets_([&] {
        const Tensor view = Untiled(tensor, RowMajor(tensor.rank()));
        return Offsets(view.dim, view.stride);
      }()) {
  for (const Piece& piece : pieces_) bytes_ += piece.bytes;
  if (!batch_offsets.empty()) PlaceBatches(batch_offsets);
  if (pieces_.size() > 1) CloseFarGaps();
  if (!tensor.output ||
      (SpanElements(tensor) == std::ssize(offsets_) && batch_offsets.empty()))
    return;
  std::vector<bool> used(bytes_);
  for (int64_t offset : offsets_) {
    if (offset != kNowhere)
      std::fill_n(used.begin() + offset * bits_ / 8, ElementBytes(tensor.type),
                  true);
  }
  for (int64_t byte = 0; byte < bytes_; ++byte) {
    if (used[byte]) continue;
    if (byte == 0 || used[byte - 1]) gaps_.push_back({byte, 0});
    ++gaps_.back().bytes;
  }
}

void ImageMap::PlaceBatches(const Dims& batch_offsets) {
  const Dims& dim = tensor_->dim;
  for (int64_t i = 0; i < std::ssize(offsets_); ++i) {
    const int64_t batch = i / (dim[1] * dim[2] * dim[3]);
    const int64_t rows =
        (batch_offsets[batch + 1] - batch_offsets[batch]) / tensor_->stride[2];
    offsets_[i] =
        i / dim[3] % dim[2] < rows
            ? offsets_[i] - batch * tensor_->stride[0] + batch_offsets[batch]
            : kNowhere;
  }
}

void ImageMap::CloseFarGaps() {
  const int64_t size = ElementBytes(tensor_->type);
  for (int64_t& offset : offsets_) {
    int64_t before = 0;
    auto piece = pieces_.begin();
    for (; offset * size >= piece->offset + piece->bytes; ++piece)
      before += piece->bytes;
    offset += (before - piece->offset) / size;
  }
}

int64_t ImageMap::Address(int64_t byte) const {
  auto piece = pieces_.begin();
  for (; byte >= piece->bytes; ++piece) byte -= piece->bytes;
  return piece->offset + byte;
}

uint64_t ImageMap::Read(absl::string_view image, int64_t element) const {
  if (offsets_[element] == kNowhere) return 0;
  const int64_t bit = offsets_[element] * bits_;
  const char* first = image.data() + bit / 8;
  uint64_t bits = 0;
  // Constant sizes, so that each copy is one load.
  if (bits_ == 16) {
    std::memcpy(&bits, first, 2);
  } else if (bits_ == 32) {
    std::memcpy(&bits, first, 4);
  } else if (bits_ == 64) {
    std::memcpy(&bits, first, 8);
  } else {
    bits = (static_cast<uint8_t>(*first) >> (bit % 8)) & LowBits(bits_);
  }
  return bits;
}

void ImageMap::Write(std::string& image, int64_t element, uint64_t bits) const {
  if (offsets_[element] == kNowhere) return;
  const int64_t bit = offsets_[element] * bits_;
  char* first = &image[bit / 8];
  if (bits_ >= 8) {
    std::memcpy(first, &bits, bits_ / 8);
    return;
  }
  const uint64_t mask = LowBits(bits_) << (bit % 8);
  *first = static_cast<char>((static_cast<uint8_t>(*first) & ~mask) |
                             ((bits << (bit % 8)) & mask));
}

std::string ImageMap::Pack(const std::vector<double>& values,
                           Poison poison) const {
  std::string image(bytes_, PoisonByte(poison));
  for (int64_t i = 0; i < std::ssize(values); ++i)
    Write(image, i, Encode(values[i], tensor_->type));
  return image;
}

std::string ImageMap::Blank(const Bounds& expected, Poison poison) const {
  std::string image(bytes_, PoisonByte(poison));
  if (IsFloat(tensor_->type)) return image;
  for (int64_t i = 0; i < std::ssize(expected); ++i) {
    const uint64_t bits = Read(image, i);
    // Flipping the top bit moves an integer by half of its range.
    if (expected[i].Admits(Decode(bits, tensor_->type)))
      Write(image, i, bits ^ (uint64_t{1} << (bits_ - 1)));
  }
  return image;
}

}  // namespace tensorsift

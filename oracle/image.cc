// Works out where each element of a tensor lies in its image, and builds the
// images of inputs and of outputs that are yet to be written.

#include "oracle/image.h"

#include <algorithm>

#include "engine/graph/layout.h"
#include "engine/graph/tiles.h"
#include "oracle/indexing.h"
#include "oracle/portable/element_access.h"

namespace tensorsift::oracle {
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
  for (int64_t i = 0; !batch_offsets.empty() && i < size(); ++i)
    offsets_[i] = RaggedOffset(i, offsets_[i], tensor.dim.data(),
                               tensor.stride.data(), batch_offsets.data());
  if (pieces_.size() > 1) CloseFarGaps();
  if (!tensor.output ||
      (SpanElements(tensor) == std::ssize(offsets_) && batch_offsets.empty()))
    return;
  std::vector<bool> used(bytes_);
  for (int64_t offset : offsets_) {
    if (offset >= 0)
      std::fill_n(used.begin() + offset * bits_ / 8, ElementBytes(tensor.type),
                  true);
  }
  for (int64_t byte = 0; byte < bytes_; ++byte) {
    if (used[byte]) continue;
    if (byte == 0 || used[byte - 1]) gaps_.push_back({byte, 0});
    ++gaps_.back().bytes;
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
  return ReadElement(image.data(), offsets_[element], bits_);
}

void ImageMap::Write(std::string& image, int64_t element, uint64_t bits) const {
  WriteElement(image.data(), offsets_[element], bits_, bits);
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

}  // namespace tensorsift::oracle

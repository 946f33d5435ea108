// A tensor's image is the host's copy of the bytes of its buffer on the GPU.
// This file maps between the tensor's elements and those bytes.

#ifndef TENSORSIFT_ORACLE_IMAGE_H_
#define TENSORSIFT_ORACLE_IMAGE_H_

#include <cstdint>
#include <string>
#include <vector>

#include <absl/strings/string_view.h>

#include "engine/graph/case.h"
#include "engine/graph/graph.h"
#include "engine/graph/layout.h"
#include "oracle/bound.h"
#include "oracle/encoding.h"

namespace tensorsift::oracle {
// Returns the byte that, when repeated, reads as NaN (for Poison::kNan) or as a
// large finite number (for Poison::kFinite) in the float types.
char PoisonByte(Poison poison);

// Says where each element of a valid tensor lies in the tensor's image. An
// `element` is a row-major position.
class ImageMap {
 public:
  // A ragged tensor needs its BatchOffsets. The rows that its batches lack read
  // as 0, and writes to them are dropped.
  explicit ImageMap(const Tensor& tensor, const Dims& batch_offsets = {});

  // The number of elements.
  int64_t size() const { return std::ssize(offsets_); }

  const Tensor& tensor() const { return *tensor_; }
  // The length of the image.
  int64_t bytes() const { return bytes_; }
  // The bytes of an output that hold no part of any element.
  const std::vector<Piece>& gaps() const { return gaps_; }

  // Returns the offset in the GPU's buffer of a byte of the image. The two
  // differ because the image leaves out the wide gaps between a tensor's
  // pieces.
  int64_t Address(int64_t byte) const;

  // Returns the element's offset from the start of the image, in elements. The
  // offset is negative in a row that a ragged tensor lacks.
  int64_t Offset(int64_t element) const { return offsets_[element]; }

  // These read and write the bits of one element.
  uint64_t Read(absl::string_view image, int64_t element) const;
  void Write(std::string& image, int64_t element, uint64_t bits) const;

  // Returns the image of an input with these values, with poison in its gaps.
  std::string Pack(const std::vector<double>& values, Poison poison) const;
  // Returns the poisoned image of an output before a run. An integer whose
  // poison lies within its bound is changed, so that it fails if left
  // unwritten.
  std::string Blank(const Bounds& expected, Poison poison) const;

 private:
  // Turns offsets in the buffer into offsets in the image.
  void CloseFarGaps();

  const Tensor* tensor_ = nullptr;
  int bits_ = 0;
  std::vector<Piece> pieces_;
  int64_t bytes_ = 0;
  std::vector<int64_t> offsets_;
  std::vector<Piece> gaps_;
};

}  // namespace tensorsift::oracle

#endif  // TENSORSIFT_ORACLE_IMAGE_H_

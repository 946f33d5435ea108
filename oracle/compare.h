// Compares the bytes that a plan wrote to an output with the oracle's bounds,
// for every op and type. It also decides whether bounds are tight enough for a
// pass to mean anything.

#ifndef TENSORSIFT_ORACLE_COMPARE_H_
#define TENSORSIFT_ORACLE_COMPARE_H_

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

#include <absl/strings/string_view.h>

#include "engine/graph/graph.h"
#include "oracle/bound.h"
#include "oracle/image.h"

namespace tensorsift::oracle {
// An output element that lies outside its bound.
struct WrongElement {
  Dims index;
  Bound expected;
  double actual = 0;
  // True if the element still holds the poison that it had before the run.
  bool unwritten = false;

  // Returns the error as a share of the expected value. It is infinite if
  // either value is not finite, or if the element is unwritten.
  double RelativeError() const;
  // Returns a text such as "off by 18%", "NaN" or "unwritten".
  std::string DescribeError() const;
  // Returns a text such as "[0, 1] is 13, expected 11 (off by 18%)".
  std::string ToString() const;
};

// The result of comparing one output tensor with its bounds.
struct Comparison {
  // The largest sizes of `first_wrong` and of `marks`.
  static constexpr size_t kListed = 3;
  static constexpr size_t kMarked = 2048;

  int64_t wrong = 0;
  // How many of the wrong elements still hold their poison.
  int64_t unwritten = 0;
  std::vector<WrongElement> first_wrong;
  // One character for each of the tensor's first elements: '.' if it is right,
  // 'x' if wrong and 'u' if unwritten. Empty if no element is wrong.
  std::string marks;
  // How many bytes changed in the gaps that the strides leave between elements,
  // and the offset of the first such byte in the buffer.
  int64_t gap_bytes_written = 0;
  int64_t first_gap_written = 0;
  // The largest ratio of an element's error to the radius of its bound, among
  // the elements whose bound is not exact.
  double bound_used = 0;
};

// Checks each element of an output against `expected`, and each gap for stray
// writes. `blank` holds the output's bytes before the run, and `image` after.
Comparison Compare(const ImageMap& map, const Bounds& expected,
                   absl::string_view blank, absl::string_view image);

// The lower limit of TypicalSize, so that an output that should be all zeros
// still has a magnitude to compare its bounds' radii with.
inline constexpr double kSmallestScale = 0x1p-10;

// Returns the median magnitude of the finite, nonzero expected values, or
// kSmallestScale if that is larger.
double TypicalSize(const Bounds& expected);

// Whether `bound` would catch an error of a quarter of the element's magnitude,
// or of `typical_size` if that is larger.
inline bool IsTight(const Bound& bound, double typical_size) {
  return bound.exact() || bound.must_be_nan() ||
         (bound.finite() &&
          bound.radius() < std::max(std::abs(bound.value), typical_size) / 4);
}

// Whether a pass against these bounds means something: at least half of the
// elements that are not absent must satisfy IsTight.
bool IsConclusive(const Bounds& expected);

}  // namespace tensorsift::oracle

#endif  // TENSORSIFT_ORACLE_COMPARE_H_

// Reads and writes the file that holds a program's own values for a case. It is
// a safetensors file, with each tensor under its name in the case.

#ifndef TENSORSIFT_FUZZ_JUDGE_VALUES_FILE_H_
#define TENSORSIFT_FUZZ_JUDGE_VALUES_FILE_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "engine/graph/case.h"

namespace tensorsift::judge {

// The elements of one tensor, packed in row-major order.
struct KeptTensor {
  const Tensor* tensor;
  std::string bytes;
};

// An element of an output in which the program got NaN or an infinity.
struct NonFiniteElement {
  std::string tensor;
  int64_t position = 0;  // In row-major order.
};

// Whether a values file can hold the tensor. It cannot hold ragged, vectorized
// and tiled tensors, or types of less than a byte.
bool FitsValuesFile(const Tensor& tensor);

absl::Status WriteValuesFile(const std::string& path,
                             const std::vector<KeptTensor>& tensors,
                             const std::optional<NonFiniteElement>& non_finite);

// Checks that the case's values file, if it has one, is whole and fits the
// graph. Returns the element that the file names as not finite, if any.
absl::StatusOr<std::optional<NonFiniteElement>> CheckValuesFile(
    const Case& test_case);

// Moves the values of the case's file, if it has one, into the case's tensors.
absl::Status ListValuesOfFile(Case& test_case);

}  // namespace tensorsift::judge

#endif  // TENSORSIFT_FUZZ_JUDGE_VALUES_FILE_H_

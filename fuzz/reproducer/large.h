// Prepares a large reproducer, which makes its inputs and checks its outputs on
// the GPU. The C++ and Python programs compile the same CUDA source for that.

#ifndef TENSORSIFT_FUZZ_REPRODUCER_LARGE_H_
#define TENSORSIFT_FUZZ_REPRODUCER_LARGE_H_

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include <absl/status/statusor.h>

#include "fuzz/reproducer/derived_inputs.h"
#include "fuzz/reproducer/reproducer.h"

namespace tensorsift::reproducer {

// What a large reproducer checks in the outputs. An output is known by its
// index among the graph's tensors.
struct LargeChecks {
  // The bounds of some elements, by output and row-major position.
  std::map<std::pair<int, int64_t>, oracle::Bound> expected;
  std::set<int> written_whole;  // Outputs whose every element must be written.
  // Describes the checks in sentences. It holds no text from the case, so it
  // can go into a comment.
  std::string in_words;
};

// Returns the element's row-major position, or nothing if it lies outside the
// output.
std::optional<int64_t> PositionIn(const Tensor& output,
                                  const oracle::WrongElement& element);

// Returns an error, with the reason, if the kernels cannot make the graph's
// inputs.
absl::Status CheckLargeInputs(const Topology& topology,
                              const InputBoxes& inputs);

// Chooses the checks of a graph that has passed CheckLargeInputs.
absl::StatusOr<LargeChecks> ChooseChecks(const Topology& topology,
                                         const InputBoxes& inputs,
                                         const Numerics& numerics,
                                         const Symptom& symptom);
// Returns the data for kernels.cu.mustache.
TemplateData DescribeKernels(const Topology& topology, const InputBoxes& inputs,
                             const LargeChecks& checks);

}  // namespace tensorsift::reproducer

#endif  // TENSORSIFT_FUZZ_REPRODUCER_LARGE_H_

#ifndef TENSORSIFT_FUZZ_REPRODUCER_REPRODUCER_H_
#define TENSORSIFT_FUZZ_REPRODUCER_REPRODUCER_H_

#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "engine/cudnn/calls.h"
#include "engine/graph/case.h"
#include "engine/graph/plan.h"
#include "engine/graph/platform.h"
#include "oracle/compare.h"

namespace tensorsift {

// That of a GitHub issue.
inline constexpr size_t kLongestReproducer = 64000;

// What was seen when the case ran, for a program that cannot check everything.
struct Symptom {
  std::string tensor;  // The output that has these wrong elements.
  std::vector<WrongElement> wrong;
  bool differs_between_runs = false;
  bool hangs = false;
  // Only a check that the frontend was compiled with shows it.
  bool needs_assertions = false;
  bool needs_address_sanitizer = false;
  // Whether a kernel on the wrong stream may be what is wrong.
  bool may_be_the_stream = true;
  // A later frontend may refuse the graph, and a full cuDNN has other engines.
  std::optional<Version> frontend;
  bool jit_only = false;
};

// Whether the graph is valid, and too large for a program to make its data on
// the host.
bool NeedsLargeReproducer(const Graph& graph);

// A program that needs nothing of this project, and exits non-zero while cuDNN
// gets the case wrong. It runs the case's plan, or else every plan, and holds
// each to the bounds of `numerics`, leaving out those whose notes allow wider
// ones. Where its data cannot be made on the host, it is the program below. It
// is never longer than kLongestReproducer.
absl::StatusOr<std::string> WriteReproducer(const Case& test_case,
                                            const Numerics& numerics,
                                            Language language,
                                            const Symptom& symptom = {},
                                            std::string* checks = nullptr);

// A short one for a valid graph of any size. It makes its data on the GPU, and
// compares the symptom's elements and a few others. It says which in `checks`,
// unless that is null.
absl::StatusOr<std::string> WriteLargeReproducer(const Case& test_case,
                                                 const Numerics& numerics,
                                                 Language language,
                                                 const Symptom& symptom,
                                                 std::string* checks = nullptr);

// The graph in plain PyTorch, against PyTorch's own float64 without cuDNN. An
// error says what PyTorch cannot say.
absl::StatusOr<std::string> WriteTorchReproducer(const Case& test_case);
// Whether PyTorch gives any of the graph's ops to cuDNN.
bool TorchUsesCudnnFor(const Graph& graph);

// The kernel for plain mlir-opt, under the command that takes it to the stage
// that the case's plan names.
absl::StatusOr<std::string> WriteMlirReproducer(const Case& test_case,
                                                bool shape_is_array);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_REPRODUCER_REPRODUCER_H_

// Writes a failing case as a short program that needs nothing of this project,
// for a bug report.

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

namespace tensorsift::reproducer {

// The most bytes that a reproducer has, so that it fits into a GitHub issue.
inline constexpr size_t kLongestReproducer = 64000;

// How the case failed when it ran. A reproducer is too short to check
// everything, so this tells it what to look for.
struct Symptom {
  std::string tensor;  // The name of the output that has the `wrong` elements.
  std::vector<oracle::WrongElement> wrong;
  bool differs_between_runs = false;
  bool hangs = false;
  // Whether the failure shows without a look at any element, as a fault does.
  bool shows_without_values = false;
  // Whether the failure shows only if the frontend is compiled with libstdc++'s
  // assertions, or with AddressSanitizer.
  bool needs_assertions = false;
  bool needs_address_sanitizer = false;
  // Whether the failure may come from a kernel that ran on the wrong stream.
  bool may_be_the_stream = true;
  // The frontend that failed, and whether cuDNN had only its runtime-compiled
  // engines. The program asks for the same, because a later frontend may refuse
  // the graph and a full cuDNN has other engines.
  std::optional<Version> frontend;
  bool jit_only = false;
};

// Returns an error, which names the forms that exist, if the language has no
// binding of the case's API.
absl::Status CheckLanguage(const Case& test_case, cudnn::Language language);

// Whether the graph is valid, and too large for a program to make its data on
// the host.
bool NeedsLargeReproducer(const Graph& graph);

// Returns a stand-alone program of at most kLongestReproducer bytes, which
// exits non-zero while cuDNN gets the case wrong. The program runs the case's
// plan, or else every plan, and checks the bounds for `numerics`. It skips
// plans whose numerical notes allow wider bounds. A legacy case gets the plans
// of DescribeLegacyCalls, so it needs the numerics of LegacyNumerics. A case
// whose data cannot be made on the host gets the program of
// WriteLargeReproducer. If the program checks less than usual, `checks` is set
// to an explanation for the user.
absl::StatusOr<std::string> WriteReproducer(const Case& test_case,
                                            const Numerics& numerics,
                                            cudnn::Language language,
                                            const Symptom& symptom = {},
                                            std::string* checks = nullptr);

// Returns a short reproducer for a valid graph of any size. The program makes
// its data on the GPU, and compares the symptom's elements and a few others.
// Unless `checks` is null, it is set to a description of what the program
// checks.
absl::StatusOr<std::string> WriteLargeReproducer(const Case& test_case,
                                                 const Numerics& numerics,
                                                 cudnn::Language language,
                                                 const Symptom& symptom,
                                                 std::string* checks = nullptr);

// Returns a program that runs the graph in plain PyTorch, and compares that
// with PyTorch's own float64 without cuDNN. Fails if PyTorch cannot express the
// graph.
absl::StatusOr<std::string> WriteTorchReproducer(const Case& test_case);
// Whether PyTorch gives any of the graph's ops to cuDNN.
bool TorchUsesCudnnFor(const Graph& graph);

// Returns the case's MLIR kernel, with the mlir-opt command that lowers it to
// the stage that the case's plan names. `shape_is_array` says how the MLIR
// release under test spells an mma's shape.
absl::StatusOr<std::string> WriteMlirReproducer(const Case& test_case,
                                                bool shape_is_array);

}  // namespace tensorsift::reproducer

#endif  // TENSORSIFT_FUZZ_REPRODUCER_REPRODUCER_H_

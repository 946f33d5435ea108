// Writes the plain Python reproducer: an ordinary script of about 30 lines with
// NVIDIA's binding and PyTorch, for wrong values that plain buffers show.

#ifndef TENSORSIFT_FUZZ_REPRODUCER_PLAIN_H_
#define TENSORSIFT_FUZZ_REPRODUCER_PLAIN_H_

#include <optional>
#include <string>

#include <absl/functional/function_ref.h>

#include "engine/graph/executor.h"
#include "fuzz/judge/outcome.h"

namespace tensorsift::reproducer {

// Returns the script, or nothing if the failure needs more than such a script
// can do. `run` judges a case on the library. The script is written only if the
// library was seen to fail on the script's own data, on plain buffers, by more
// than the script tolerates.
std::optional<std::string> WritePlainReproducer(
    const judge::Failure& failure, const Environment& environment,
    absl::FunctionRef<judge::Outcome(const Case&)> run);

}  // namespace tensorsift::reproducer

#endif  // TENSORSIFT_FUZZ_REPRODUCER_PLAIN_H_

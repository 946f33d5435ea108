#ifndef TENSORSIFT_FUZZ_CLI_TERMINAL_H_
#define TENSORSIFT_FUZZ_CLI_TERMINAL_H_

// Text for people.

#include <memory>
#include <string>

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>

#include "engine/graph/engine.h"
#include "engine/rules/verdict.h"
#include "fuzz/cli/commands.h"

namespace tensorsift {

// With control characters, which a case's names may hold, spelt out.
std::string Printable(absl::string_view text);

enum class Tone : uint8_t { kGood, kDoubtful, kBad };

// In colour when standard output is a terminal that has some, unless NO_COLOR
// is set.
std::string Paint(absl::string_view text, Tone tone);
std::string Paint(Verdict verdict);

// "cuDNN 9.19.0 (/usr/lib), frontend 1.23.0, NVIDIA H200"
std::string Describe(const Environment& environment);

// Finds the cuDNN, the frontend and the GPUs that the options name.
absl::Status PrepareWorker(WorkerOptions& worker, int gpus);

// Starts a worker and prints its warnings. Obeys --require-gpu.
absl::StatusOr<std::unique_ptr<WorkerClient>> OpenWorker(
    const EngineArguments& arguments, bool with_mlir = true);

// How the user started this program, as a word of a shell command.
std::string ProgramName();

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_CLI_TERMINAL_H_

// Runs the user's program on one library of the gate, and captures its calls.

#ifndef TENSORSIFT_FUZZ_GATE_PROGRAM_RUN_H_
#define TENSORSIFT_FUZZ_GATE_PROGRAM_RUN_H_

#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "fuzz/gate/program_sides.h"
#include "fuzz/import/run_import.h"

namespace tensorsift::gate {

// Captures `program` on the cuDNN of `environment`, and adds its cases to
// `cases`. `role` is "baseline" or "candidate", and the program's output goes
// to the file ROLE.log in `program.out`. Fails if the program does, with its
// last words, or if it loads a part of another cuDNN.
absl::StatusOr<CapturedFolder> RunProgramOn(importer::CaptureConfig program,
                                            const Environment& environment,
                                            const char* role,
                                            std::vector<CaseResult>& cases);

}  // namespace tensorsift::gate

#endif  // TENSORSIFT_FUZZ_GATE_PROGRAM_RUN_H_

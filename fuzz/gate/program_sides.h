// Gives each library of a gate the cases and the plans that the program was
// seen to run on it.

#ifndef TENSORSIFT_FUZZ_GATE_PROGRAM_SIDES_H_
#define TENSORSIFT_FUZZ_GATE_PROGRAM_SIDES_H_

#include <optional>
#include <string>
#include <vector>

#include "fuzz/gate/results.h"
#include "fuzz/system/files.h"

namespace tensorsift::gate {

// The capture.json of one folder.
struct CapturedFolder {
  sys::Path path;
  importer::CaptureRecord record;
};

// Returns each folder with only its runs on this version of cuDNN. Returns none
// if some folder has no such run that names its plans.
std::vector<CapturedFolder> RunsOn(const std::vector<CapturedFolder>& folders,
                                   const std::string& cudnn);

// The cases for one library.
struct Side {
  std::vector<CaseResult> cases;
  std::optional<ProgramRun> program;  // Empty if it was not observed there.
};

// Returns the side on which the program made the runs `own`. It has each of
// `cases` whose graph ran in those, also with the lengths and values of another
// run in `all`, and the cases that belong to no run.
Side ObservedSide(const std::vector<CaseResult>& cases,
                  const std::vector<CapturedFolder>& own,
                  const std::vector<CapturedFolder>& all,
                  const std::string& cudnn);

// Adds to the baseline the graphs that only the candidate ran and autotuned, so
// that it shows whether the tried plans were wrong before.
void AddTriedGraphs(const Side& candidate, Side& baseline);

// Whether a program that was captured on one library alone may pick any plan on
// the other: it ran several plans of a graph, or one that is the default on
// neither library. `baseline` and `candidate` may be results yet to be run.
bool MayPickAnyPlan(const std::vector<CaseResult>& baseline,
                    const std::vector<CaseResult>& candidate);

}  // namespace tensorsift::gate

#endif  // TENSORSIFT_FUZZ_GATE_PROGRAM_SIDES_H_

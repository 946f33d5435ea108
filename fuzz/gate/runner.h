// Generates the gate's suite, and runs lists of cases on pools of workers.

#ifndef TENSORSIFT_FUZZ_GATE_RUNNER_H_
#define TENSORSIFT_FUZZ_GATE_RUNNER_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include <absl/status/statusor.h>

#include "engine/rules/known_issue.h"
#include "fuzz/gate/results.h"
#include "fuzz/system/progress.h"
#include "fuzz/worker/pool.h"

namespace tensorsift::gate {

// Returns the first `count` cases of a fixed sequence of generated cases.
std::vector<CaseResult> MakeSuite(int64_t count);
// Whether the case is one of the suite's layers of realistic size. These run
// only their default plan, and are timed.
bool IsTimedLayer(const CaseResult& entry);

// Gives every case the choice of `gate --plans`. Cases with the same key are
// one case to a baseline and must run the same plans, so with kUsed each of
// them gets the `used` plans of all of them.
void SetPlanChoice(std::optional<GatePlans> plans,
                   std::vector<CaseResult>& cases);

// Returns how long each case may take to judge, in one common unit.
std::vector<double> EstimateCosts(const std::vector<CaseResult>& cases,
                                  const Environment& environment);

// Adds a stage to the progress bar, with one task for each case.
sys::Progress::Stage AddStage(sys::Progress& progress, const char* name,
                              const std::vector<CaseResult>& cases,
                              const Environment& environment);

// Returns the cases' indices in the order in which to start them. A long case
// that starts late keeps the gate waiting, so cases that hung on a saved
// baseline come first, then those from files, and then the suite, each from
// its costliest case down.
std::vector<size_t> OrderOfRuns(const Results& results);

// The cases to run on one library.
struct CasesOnLibrary {
  worker::WorkerPool* workers;
  // The known issues that apply to that library, or null to run unguarded.
  const KnownIssues* guard;
  const std::vector<CaseResult>* cases;
  sys::Progress::Stage stage;
  // Called with each result, on the thread that ran the case. May be empty.
  std::function<void(const CaseResult&)> on_result;
};

// Runs the libraries' cases side by side, on each one's first worker and on
// further ones, which stay in the pools. Returns the results in the same order.
// After a harness error, the library's remaining cases are not run.
absl::StatusOr<std::vector<Results>> RunCases(
    const std::vector<CasesOnLibrary>& libraries, int jobs);

// Judges one case. `on_progress` is told what fraction of it is done.
judge::Outcome RunCase(worker::WorkerClient& worker, const CaseResult& entry,
                       const KnownIssues* guard,
                       const std::function<void(double)>& on_progress);

}  // namespace tensorsift::gate

#endif  // TENSORSIFT_FUZZ_GATE_RUNNER_H_

// Confirms and reduces a gate's new failures. That takes few cores for a long
// time, so it begins while the other cases are still being checked.

#ifndef TENSORSIFT_FUZZ_GATE_FAILURE_TRIAGE_H_
#define TENSORSIFT_FUZZ_GATE_FAILURE_TRIAGE_H_

#include <atomic>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "fuzz/gate/cause_reduction.h"
#include "fuzz/gate/confirmation.h"
#include "fuzz/system/progress.h"

namespace tensorsift::gate {

struct FailureTriageOptions {
  LibrarySetup candidate;
  // Empty if there is no baseline, or only its saved results.
  std::optional<LibrarySetup> baseline;
  // All known issues, and those that apply to the candidate.
  const KnownIssues* issues;
  const KnownIssues* live_issues;
  int causes_to_shrink = 0;  // With 0, no cause is reduced at all.
  int jobs = 1;
};

class FailureTriage {
 public:
  explicit FailureTriage(const FailureTriageOptions& options);
  FailureTriage(const FailureTriage&) = delete;
  FailureTriage& operator=(const FailureTriage&) = delete;
  // Cancels whatever is still running.
  ~FailureTriage();

  // Begins to work, with half of the jobs, on the results that the two Add
  // methods bring. `baseline` has those of the baseline's results that are
  // known already, and is empty if the gate has no baseline.
  void Begin(const Environment& candidate, std::optional<Results> baseline);
  // These two are thread-safe, and do nothing before Begin.
  void AddCandidateResult(const CaseResult& result);
  void AddBaselineResult(const CaseResult& result);

  // Does what is left for the complete results in `run`, corrects their
  // failures, and sets `run.diffs` and `run.reduced`. `run.diffs` must be those
  // of the results as they are.
  absl::Status Finish(GateRun& run, sys::Progress& progress);

 private:
  // Removes the failing cases that have a result on both libraries from those
  // that wait, and returns them.
  GateRun TakeCompleteCases();
  // Adds the cases that `run.diffs` calls new to `suspects_`. Returns whether
  // there were any.
  bool AddSuspects(const GateRun& run);
  // Brings the results of `run` and its diffs up to date with the tasks.
  void ApplyTo(GateRun& run) const;
  // Starts the tasks that are due, until `jobs` are running.
  void StartTasks(int jobs);
  // Waits a moment, and returns whether a task has ended.
  bool Poll();
  int running() const;
  void StopThread();

  std::atomic<bool> cancelled_ = false;
  const FailureTriageOptions options_;
  Confirmations confirmations_;
  CauseReductions reductions_;
  // The cases with new failures. Comparing all cases after each task would take
  // too long.
  GateRun suspects_;

  std::mutex mutex_;  // Guards the next three members.
  bool takes_results_ = false;
  std::vector<CaseResult> waiting_;  // The candidate's failing cases.
  std::map<std::string, CaseResult> baseline_by_name_;
  std::jthread thread_;
};

}  // namespace tensorsift::gate

#endif  // TENSORSIFT_FUZZ_GATE_FAILURE_TRIAGE_H_

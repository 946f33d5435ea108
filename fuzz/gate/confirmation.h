// Tests whether a gate's new failures repeat, and whether the baseline has them
// too.

#ifndef TENSORSIFT_FUZZ_GATE_CONFIRMATION_H_
#define TENSORSIFT_FUZZ_GATE_CONFIRMATION_H_

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "fuzz/gate/background_task.h"
#include "fuzz/gate/decision.h"
#include "fuzz/worker/options.h"

namespace tensorsift::gate {

// How to run a case on one library.
struct LibrarySetup {
  worker::WorkerOptions worker;
  // The known issues that apply to that library, or null to run unguarded.
  const KnownIssues* guard = nullptr;
};

// What further runs of one case have shown.
struct Confirmation {
  // These replace the case's failures on each library. The candidate's say in
  // how many of the runs they appeared.
  std::vector<CaseFailure> on_candidate;
  std::optional<std::vector<CaseFailure>> on_baseline;
  // Whether the failures came every time, and never on the baseline.
  bool is_certain = false;
};

// Runs each case that has a new failure again in fresh workers, on the
// candidate and on the baseline. Once enough failures are certain, only those
// of the user's own cases and those that may be chance are still run. A case is
// identified by its name.
class Confirmations {
 public:
  // `baseline` is empty if there is none, or only its saved results.
  Confirmations(LibrarySetup candidate, std::optional<LibrarySetup> baseline)
      : candidate_(std::move(candidate)), baseline_(std::move(baseline)) {}

  // Starts up to `most` cases of `run.diffs`. Returns the indices of the cases
  // that are running or wait for their turn.
  std::set<size_t> Start(const GateRun& run, int most);
  // Collects the runs that have ended, and returns whether there were any.
  bool Poll();
  int running() const;
  // Returns the error of a case on which the harness failed.
  absl::Status status() const;

  // Writes all that has been collected into the results of `run`.
  void ApplyTo(GateRun& run) const;

 private:
  bool IsWorthConfirming(const CaseResult& now, bool has_baseline) const;

  LibrarySetup candidate_;
  std::optional<LibrarySetup> baseline_;
  std::map<std::string, BackgroundTask<Confirmation>> tasks_;
};

}  // namespace tensorsift::gate

#endif  // TENSORSIFT_FUZZ_GATE_CONFIRMATION_H_

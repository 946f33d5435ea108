// Reduces a failing case to a simpler one with the same bug, and records the
// nearby cases that pass.

#ifndef TENSORSIFT_FUZZ_REDUCE_REDUCER_H_
#define TENSORSIFT_FUZZ_REDUCE_REDUCER_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <absl/status/status.h>
#include <absl/time/time.h>

#include "fuzz/judge/outcome.h"
#include "fuzz/reduce/prober.h"
#include "fuzz/reduce/simplify.h"

namespace tensorsift::reduce {

// A valid case, one simplification away from a failing one, that the library
// gets right. If the failure is in planning, the neighbour only has to get
// through planning.
struct Neighbour {
  Case passing;
  // The traits of the failing case that `passing` does not have.
  std::vector<std::string> lacks;
};

// Reports progress. While a watcher exists, every Reducer on the same thread
// calls its listener, so the listener need not be passed down through triage.
class ReductionWatcher {
 public:
  enum class Step : uint8_t { kDropTraits, kShrink };
  // Called before each candidate is run, with an estimate from 0 to 1 of how
  // much of the step is done.
  using Listener = std::function<void(Step, double share)>;

  explicit ReductionWatcher(Listener listener);
  ReductionWatcher(const ReductionWatcher&) = delete;
  ReductionWatcher& operator=(const ReductionWatcher&) = delete;
  ~ReductionWatcher();

 private:
  // The thread's previous listener, which the destructor restores.
  Listener outer_;
};

// Makes a failing case simpler for as long as it shows the same bug: the same
// kind of failure, on an engine that failed before, with no new notable trait,
// and with errors that are no easier to put down to rounding.
class Reducer {
 public:
  Reducer(Prober& prober, judge::Failure failure, absl::Time deadline);

  // Removes the ops, layouts, attributes, types and data that the failure does
  // not need.
  absl::Status DropTraits();
  // Makes the tensors' sizes as small as the failure allows.
  absl::Status Shrink();

  // Returns the failure of the simplest case so far.
  const judge::Failure& failure() const { return failure_; }
  bool ran_out_of_time() const { return ran_out_of_time_; }
  // Returns the passing neighbours of the current case that the last step
  // found.
  const std::vector<Neighbour>& neighbours() const { return neighbours_; }

 private:
  // Tries the simplifier's candidates, and returns whether the case became
  // simpler.
  absl::StatusOr<bool> Apply(Simplifier simplifier);
  // Runs a candidate. If it fails in the same way, it becomes the current case
  // and the result is true. If it passes, it is recorded as a neighbour.
  absl::StatusOr<bool> Try(const Case& candidate);
  // Returns whether the candidate is worth running, which it is not if it could
  // lead to a different bug.
  bool IsWorthTrying(const Case& candidate) const;
  void ReportProgress() const;

  Prober* prober_;
  judge::Failure failure_;
  absl::Time start_;
  absl::Time deadline_;
  ReductionWatcher::Step step_ = ReductionWatcher::Step::kDropTraits;
  // An estimate from 0 to 1 of how much of `step_` is done.
  double share_done_ = 0;
  bool ran_out_of_time_ = false;
  // The hashes of the cases that have been considered.
  std::set<uint64_t> tried_;
  std::vector<Neighbour> neighbours_;
};

// Returns whether the candidate's failure is easier to put down to rounding
// than the current one: its errors are slight where those were gross, or only
// one or two of many slight errors are left.
bool IsMoreDoubtful(const judge::Diagnosis& candidate,
                    const judge::Diagnosis& current);

// Returns the plans on which to try a case that is derived from the failing
// one.
judge::PlanChoice PlansLike(const judge::Failure& failure);
// Returns whether the outcome of such a derived case shows that the bug is
// gone. Only a pass does for a failure in execution, while getting through
// planning is enough for a failure in planning.
bool ShowsBugIsGone(const judge::Outcome& outcome,
                    const judge::Failure& failure);

// Returns the failure in `outcome` that is of the same kind as `earlier`, if
// there is one. It is slight only if `earlier` is, or no plan fails otherwise.
std::optional<judge::Failure> FindRepeat(const Case& test_case,
                                         const judge::Outcome& outcome,
                                         const judge::Failure& earlier);

}  // namespace tensorsift::reduce

#endif  // TENSORSIFT_FUZZ_REDUCE_REDUCER_H_

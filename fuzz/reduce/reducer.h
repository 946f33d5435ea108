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

namespace tensorsift {

// A valid case, one step from a failing one, that cuDNN gets right. Where
// planning is what fails, it only has to survive that.
struct Neighbour {
  Case passing;
  std::vector<std::string> lacks;  // Traits of the failing case.
};

// While it lives, it hears from every Reducer on its thread, however deep in
// triage that runs.
class ReductionWatcher {
 public:
  enum class Step : uint8_t { kDropTraits, kShrink };
  // Called before each candidate is run, with a guess at the share of the step
  // that is done.
  using Listener = std::function<void(Step, double share)>;

  explicit ReductionWatcher(Listener listener);
  ReductionWatcher(const ReductionWatcher&) = delete;
  ReductionWatcher& operator=(const ReductionWatcher&) = delete;
  ~ReductionWatcher();

 private:
  Listener outer_;
};

// Makes a failing case simpler for as long as it stays the same bug: the same
// kind of failure, on an engine that had it before, with no notable trait that
// is new.
class Reducer {
 public:
  Reducer(Prober& prober, Failure failure, absl::Time deadline);

  // Takes away ops, layouts, attributes, types and data that do not matter.
  absl::Status DropTraits();
  absl::Status Shrink();

  const Failure& failure() const { return failure_; }
  bool ran_out_of_time() const { return ran_out_of_time_; }
  // Of the present case, as the last step found them.
  const std::vector<Neighbour>& neighbours() const { return neighbours_; }

 private:
  // Whether the case became simpler.
  absl::StatusOr<bool> Apply(Simplifier simplifier);
  absl::StatusOr<bool> Try(const Case& candidate);
  bool IsStepForward(const Case& candidate) const;
  void ReportProgress() const;

  Prober* prober_;
  Failure failure_;
  absl::Time start_;
  absl::Time deadline_;
  ReductionWatcher::Step step_ = ReductionWatcher::Step::kDropTraits;
  double share_done_ = 0;  // Of that step.
  bool ran_out_of_time_ = false;
  std::set<uint64_t> tried_;
  std::vector<Neighbour> neighbours_;
};

// The plans on which a case like the failing one is tried.
PlanChoice PlansLike(const Failure& failure);
// Whether such a case got right what the failing one got wrong.
bool IsRight(const Outcome& outcome, const Failure& failure);

// The failure in the outcome that is of the same kind as `earlier`.
std::optional<Failure> FindRepeat(const Case& test_case, const Outcome& outcome,
                                  const Failure& earlier);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_REDUCE_REDUCER_H_

#ifndef TENSORSIFT_FUZZ_CAMPAIGN_TRIAGE_QUEUE_H_
#define TENSORSIFT_FUZZ_CAMPAIGN_TRIAGE_QUEUE_H_

#include <atomic>
#include <cstdint>
#include <functional>
#include <future>
#include <list>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <absl/status/status.h>

#include "fuzz/campaign/intake.h"
#include "fuzz/system/clock.h"
#include "fuzz/triage/triage.h"

namespace tensorsift {

// Decides which of a campaign's findings to triage when. The work is done on
// other threads; only the caller's thread touches the store.
class TriageQueue {
 public:
  // From the most urgent.
  enum class Work : uint8_t {
    kNew,    // Confirms, reduces and writes up what has no known cause.
    kTest,   // Tests whether a finding has the cause that fits it.
    kKnown,  // Reduces what is known, or what a test left open.
  };

  struct Hooks {
    std::function<void(const Finding&)> on_new_cause;
    std::function<absl::Status(const std::string& reason, const Case&)>
        on_harness_error;
  };

  // `baseline` may be null.
  TriageQueue(Store& store, TriageOptions options, const Catalog* baseline,
              Hooks hooks);
  TriageQueue(const TriageQueue&) = delete;
  TriageQueue& operator=(const TriageQueue&) = delete;
  // Cancels what is running. Its findings stay at the stage that they had.
  ~TriageQueue();

  absl::Status Submit(Finding raw);

  // Takes in finished work, and keeps up to `threads` busy with work no less
  // urgent than `least`. Beside `fuzzing` it takes five eighths of them.
  absl::Status Pump(int threads, bool fuzzing, Work least = Work::kKnown);

  // As of the last Pump.
  bool busy(Work least = Work::kKnown) const;
  // A guess at how long so many threads need for what is new or untested.
  absl::Duration Backlog(int threads) const;

 private:
  struct Waiting {
    const Finding* finding;
    Work work;
  };
  struct Task {
    std::vector<Finding> inputs;
    Work work;
    std::future<std::vector<absl::StatusOr<Triaged>>> results;
    absl::Time start = MonotonicNow();
  };

  // The most urgent first, with what is running.
  std::vector<Waiting> Unfinished() const;
  bool CanStart(const Finding& finding, Work work) const;
  void StartTriage(const Finding& finding, Work work);
  void StartTests(const Finding& first, const std::vector<Waiting>& waiting);
  absl::Status TakeInFinished();

  Store& store_;
  TriageOptions options_;
  Hooks hooks_;
  Intake intake_;
  std::atomic<bool> cancelled_ = false;
  std::list<Task> tasks_;
  std::set<std::string> given_up_;  // The harness failed on these in this run.
  bool look_for_work_ = true;
  // What one stage of a new finding, and one test, have taken of late.
  absl::Duration stage_time_ = absl::Seconds(10);
  absl::Duration test_time_ = absl::Seconds(2);
};

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_CAMPAIGN_TRIAGE_QUEUE_H_

// Schedules the triage of a campaign's findings.

#ifndef TENSORSIFT_FUZZ_CAMPAIGN_TRIAGE_QUEUE_H_
#define TENSORSIFT_FUZZ_CAMPAIGN_TRIAGE_QUEUE_H_

#include <atomic>
#include <cstdint>
#include <functional>
#include <future>
#include <list>
#include <set>
#include <string>
#include <vector>

#include <absl/status/status.h>

#include "fuzz/campaign/intake.h"
#include "fuzz/system/clock.h"
#include "fuzz/triage/triage.h"

namespace tensorsift::campaign {

// Decides which findings to triage in which order. The triage runs on other
// threads, and only the caller's thread touches the store.
class TriageQueue {
 public:
  // The kinds of work, with the most urgent first.
  enum class Work : uint8_t {
    // Confirming, reducing and writing up a finding that nothing explains.
    kNew,
    // Testing by experiment whether a finding belongs to the cause or known
    // issue that fits it.
    kTest,
    // Reducing a finding that is already explained, or whose experiment decided
    // nothing.
    kKnown,
  };

  struct Hooks {
    std::function<void(const triage::Finding&)> on_new_cause;
    std::function<absl::Status(const std::string& reason, const Case&)>
        on_harness_error;
  };

  // `baseline` may be null.
  TriageQueue(store::CampaignStore& store, triage::TriageOptions options,
              const store::Catalog* baseline, Hooks hooks);
  TriageQueue(const TriageQueue&) = delete;
  TriageQueue& operator=(const TriageQueue&) = delete;
  // Cancels the running tasks. Their findings stay at the stage that they had.
  ~TriageQueue();

  // Stores or counts a newly reported failure. A later Pump starts its triage.
  absl::Status Submit(triage::Finding raw);

  // Stores the results of finished tasks, and keeps up to `threads` threads
  // busy with work that is at least as urgent as `least`. While `fuzzing` is
  // set, it uses only five eighths of them. It does not block.
  absl::Status Pump(int threads, bool fuzzing, Work least = Work::kKnown);

  // Returns whether the last Pump left a task running that is at least as
  // urgent as `least`.
  bool busy(Work least = Work::kKnown) const;
  // Returns an estimate of how long `threads` threads need for the findings
  // that are new or untested.
  absl::Duration Backlog(int threads) const;

 private:
  struct Waiting {
    const triage::Finding* finding;
    Work work;
  };
  struct Task {
    std::vector<triage::Finding> inputs;
    Work work;
    std::future<std::vector<absl::StatusOr<triage::TriageResult>>> results;
    absl::Time start = sys::MonotonicNow();
  };

  // Returns the findings that need work, including those being worked on, with
  // the most urgent first.
  std::vector<Waiting> Unfinished() const;
  // Returns false if the finding is being worked on, if a running reduction may
  // explain it, or if it is large and too many large cases are running.
  bool CanStart(const triage::Finding& finding, Work work) const;
  void StartTriage(const triage::Finding& finding, Work work);
  // Starts the experiment of `first`, and those of a few other waiting findings
  // in the same worker.
  void StartTests(const triage::Finding& first,
                  const std::vector<Waiting>& waiting);
  absl::Status StoreFinishedTasks();

  store::CampaignStore& store_;
  triage::TriageOptions options_;
  Hooks hooks_;
  Intake intake_;
  std::atomic<bool> cancelled_ = false;
  std::list<Task> tasks_;
  // The signatures of the findings whose triage ended in a harness error. This
  // run does not try them again.
  std::set<std::string> given_up_;
  bool look_for_work_ = true;
  // Moving averages of the time for one stage of a new finding, and for one
  // experiment.
  absl::Duration stage_time_ = absl::Seconds(10);
  absl::Duration test_time_ = absl::Seconds(2);
};

}  // namespace tensorsift::campaign

#endif  // TENSORSIFT_FUZZ_CAMPAIGN_TRIAGE_QUEUE_H_

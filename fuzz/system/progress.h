// Shows the progress of a long command on standard error.

#ifndef TENSORSIFT_FUZZ_SYSTEM_PROGRESS_H_
#define TENSORSIFT_FUZZ_SYSTEM_PROGRESS_H_

#include <condition_variable>
#include <cstddef>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include <absl/time/time.h>

#include "fuzz/system/clock.h"
#include "fuzz/system/work_estimate.h"

namespace tensorsift::sys {

// Shows a command's progress for as long as the object exists: as a bar on a
// terminal, and otherwise as lines at growing intervals. A short run shows
// nothing. The object draws from a thread of its own, and is thread-safe.
class Progress {
 public:
  // A handle for reporting on the tasks of one stage. It must not outlive the
  // Progress that it came from.
  class Stage {
   public:
    // Records that the fraction `share` of a task is done. The first call for a
    // task marks its start.
    void Report(size_t task, double share) const;
    void Finish(size_t task) const;

   private:
    friend Progress;
    Stage(Progress& progress, size_t index)
        : progress_(&progress), index_(index) {}

    Progress* progress_;
    size_t index_;
  };

  explicit Progress(std::string title);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  // Adds a stage with one task for each weight, which is the task's expected
  // cost as in WorkEstimate. The stage is shown as "name, 3 of 68 units", and
  // `name` or `units` may be empty. The time estimate covers all stages added
  // so far. If the tasks have `labels`, a task that takes long is shown by its
  // label.
  Stage AddStage(std::string name, std::string units,
                 const std::vector<double>& weights,
                 std::vector<std::string> labels = {});
  // Keeps this share of the bar's remaining length for stages that are added
  // later. The bar never runs backwards, so without this it would fill up
  // before them. It applies from the next call of AddStage.
  void HoldBack(double share);
  // Returns the share of the bar that is full.
  double ShareShown();
  // Sets a few words that are shown after the stage.
  void Annotate(std::string note);

  // Erases the bar, and keeps it away until the returned lock is released.
  // Other code must hold this lock while it prints, and must flush whole lines.
  [[nodiscard]] std::unique_lock<std::mutex> Pause();

 private:
  // The state of one stage.
  struct Tasks {
    std::string name;
    std::string units;
    size_t first = 0;  // The number of its first task in `estimate_`.
    size_t count = 0;
    std::vector<std::string> labels;
    size_t finished = 0;
    std::map<size_t, absl::Duration> running_since;  // The start of each task.

    // Returns text such as "45s on LABEL" for the task that has been running
    // longest, or "" if no labelled task has been running for long.
    std::string DescribeSlowTask(absl::Duration now) const;
  };

  absl::Duration Elapsed() const;
  // The body of `ticker_`, which shows the progress until `stopping_` is set.
  void ShowUntilStopped();
  // Brings `shown_` up to date. The caller holds `state_mutex_`.
  void Advance();
  std::string Line();
  void Draw();

  const std::string title_;
  const bool can_redraw_;  // Whether a bar is shown rather than lines.
  const absl::Time start_ = MonotonicNow();

  // Guards the members up to `screen_mutex_`. It is separate from that, so that
  // a blocked write to standard error does not block the tasks that report.
  std::mutex state_mutex_;
  WorkEstimate estimate_;
  std::vector<Tasks> stages_;
  size_t current_ = 0;  // The stage that reported last.
  std::string note_;
  double shown_ = 0;  // The share of the bar that is full.
  double held_back_ = 0;
  // Since the last stage was added, the bar moves from `from_` to `to_` while
  // the estimate moves from `estimate_from_` to 1.
  double from_ = 0;
  double to_ = 1;
  double estimate_from_ = 0;

  // Guards standard error and the three flags below.
  std::mutex screen_mutex_;
  std::condition_variable stopped_;
  bool stopping_ = false;
  bool drawn_ = false;
  bool printed_ = false;  // Whether other code has printed since the last bar.

  std::thread ticker_;
};

}  // namespace tensorsift::sys

#endif  // TENSORSIFT_FUZZ_SYSTEM_PROGRESS_H_

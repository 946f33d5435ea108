// Estimates how much of a command's work is done and how long the rest will
// take.

#ifndef TENSORSIFT_FUZZ_SYSTEM_WORK_ESTIMATE_H_
#define TENSORSIFT_FUZZ_SYSTEM_WORK_ESTIMATE_H_

#include <cstddef>
#include <map>
#include <optional>
#include <vector>

#include <absl/time/time.h>

namespace tensorsift::sys {

// Tracks a list of weighted tasks, which may run in parallel. Every `now` is
// the time since the start of the work.
class WorkEstimate {
 public:
  // Adds a task. `weight` is its expected cost, in a unit common to all tasks,
  // or 0 if the cost is unknown. Tasks are numbered from 0 in the order of
  // adding.
  void Add(double weight);
  // Records that the fraction `share` of a task is done. The first call marks
  // the task's start. The recorded share never falls, and stays below 1 until
  // Finish is called.
  void Report(size_t task, double share, absl::Duration now);
  // Marks the task as finished. Returns false if it already was.
  bool Finish(size_t task);

  // Returns the fraction of all the work that is done, from 0 to 1. Returns
  // nothing while a task of unknown cost is running.
  std::optional<double> ShareDone() const;
  // Returns the expected time until all tasks are finished. Returns nothing
  // when ShareDone does, or while too little is done to extrapolate from.
  std::optional<absl::Duration> TimeLeft(absl::Duration now) const;

 private:
  struct Running {
    absl::Duration start;
    double share = 0;
  };

  std::vector<double> weights_;
  std::vector<bool> finished_;
  std::map<size_t, Running> running_;
  double total_weight_ = 0;
  double finished_weight_ = 0;
};

}  // namespace tensorsift::sys

#endif  // TENSORSIFT_FUZZ_SYSTEM_WORK_ESTIMATE_H_

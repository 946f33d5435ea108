// Extrapolates the time that is left from the pace of the work so far.

#include "fuzz/system/work_estimate.h"

#include <algorithm>

namespace tensorsift::sys {

void WorkEstimate::Add(double weight) {
  weights_.push_back(weight);
  finished_.push_back(false);
  total_weight_ += weight;
}

void WorkEstimate::Report(size_t task, double share, absl::Duration now) {
  constexpr double kNearlyDone = 0.99;
  if (finished_[task]) return;
  Running& running = running_.try_emplace(task, Running{now}).first->second;
  running.share = std::max(running.share, std::min(share, kNearlyDone));
}

bool WorkEstimate::Finish(size_t task) {
  if (finished_[task]) return false;
  finished_[task] = true;
  finished_weight_ += weights_[task];
  running_.erase(task);
  return true;
}

std::optional<double> WorkEstimate::ShareDone() const {
  if (total_weight_ == 0) return std::nullopt;
  double done = finished_weight_;
  for (const auto& [task, running] : running_) {
    if (weights_[task] == 0) return std::nullopt;
    done += weights_[task] * running.share;
  }
  return std::min(done / total_weight_, 1.0);
}

std::optional<absl::Duration> WorkEstimate::TimeLeft(absl::Duration now) const {
  constexpr double kMinShareOfAll = 0.002;
  // A task's first steps, such as planning, say little about its pace.
  constexpr double kMinShareOfTask = 0.1;
  const double done = ShareDone().value_or(0);
  if (done < kMinShareOfAll) return std::nullopt;
  absl::Duration left = now * ((1 - done) / done);
  // The work lasts at least as long as its slowest running task, because idle
  // workers cannot help with that task.
  for (const auto& [task, running] : running_) {
    if (running.share >= kMinShareOfTask)
      left = std::max(
          left, (now - running.start) * ((1 - running.share) / running.share));
  }
  return left;
}

}  // namespace tensorsift::sys

// Takes timing samples of several plans in turn, and reduces them to a median
// and a noise.

#include "fuzz/judge/timing.h"

#include <algorithm>
#include <utility>

#include <absl/strings/str_format.h>

#include "engine/graph/status_macros.h"
#include "fuzz/judge/library_spec.h"
#include "fuzz/judge/plan_check.h"

namespace tensorsift::judge {

namespace {

// The samples of one plan on one library, in microseconds.
struct PlanSamples {
  size_t library;
  std::string plan;
  std::vector<double> elapsed;
  std::vector<double> kernels;
};

// Returns whether further samples would hardly move the median. A long plan
// varies little, and so do samples that already agree.
bool AreEnough(const std::vector<double>& samples) {
  constexpr double kLongMicroseconds = 5e4;
  constexpr double kAgreement = 0.015;
  if (samples.empty()) return false;
  const auto [least, most] = std::ranges::minmax(samples);
  return least > kLongMicroseconds || most <= least * (1 + kAgreement);
}

absl::Status Build(const Case& test_case, const PlansToTime& library) {
  if (library.plans.empty()) return absl::OkStatus();
  if (library.executor->checker() == nullptr ||
      !LibrarySpecOf(test_case).has_heuristics)
    return absl::UnimplementedError("only cuDNN's plans are timed, on a GPU");
  TS_RETURN_IF_ERROR(
      library.executor->Plan(test_case.graph, library.api).status());
  for (const std::string& plan : library.plans)
    TS_RETURN_IF_ERROR(library.executor->Build(plan).status());
  return absl::OkStatus();
}

// Takes samples, and keeps the case's tensors loaded in each library's checker
// for as long as the GPU has room for all of them.
class PlanTimer {
 public:
  explicit PlanTimer(const Case& test_case)
      : case_{.graph = test_case.graph,
              .data = test_case.data,
              .run = {.placement = Placement::kPlain}} {}
  PlanTimer(const PlanTimer&) = delete;
  PlanTimer& operator=(const PlanTimer&) = delete;
  ~PlanTimer() { Unload(); }

  absl::StatusOr<std::vector<double>> Time(DeviceChecker& checker,
                                           const std::string& plan,
                                           Clock clock) {
    auto samples = Try(checker, plan, clock);
    if (!absl::IsResourceExhausted(samples.status()) || loaded_.size() == 1)
      return samples;
    // The GPU cannot hold the tensors of every library at once, so the others'
    // are freed.
    Unload();
    return Try(checker, plan, clock);
  }

 private:
  absl::StatusOr<std::vector<double>> Try(DeviceChecker& checker,
                                          const std::string& plan,
                                          Clock clock) {
    if (std::ranges::count(loaded_, &checker) == 0) {
      checker.Load(case_);
      loaded_.push_back(&checker);
    }
    return checker.Time(plan, clock, /*may_wait=*/loaded_.size() == 1);
  }

  void Unload() {
    for (DeviceChecker* checker : std::exchange(loaded_, {})) checker->Unload();
  }

  Case case_;
  std::vector<DeviceChecker*> loaded_;
};

}  // namespace

PlanTime Summarize(std::vector<double> samples) {
  std::ranges::sort(samples);
  const size_t quarter = samples.size() / 4;
  const double median = samples[samples.size() / 2];
  const double spread =
      samples[samples.size() - 1 - quarter] - samples[quarter];
  return {median, median > 0 ? spread / 2 / median : 0};
}

std::string FormatTime(double microseconds) {
  if (microseconds < 1e3) return absl::StrFormat("%.1f us", microseconds);
  return microseconds < 1e6 ? absl::StrFormat("%.2f ms", microseconds / 1e3)
                            : absl::StrFormat("%.2f s", microseconds / 1e6);
}

absl::StatusOr<std::vector<PlanTimes>> TimePlans(
    const Case& test_case, const std::vector<PlansToTime>& libraries,
    std::mutex& gpu, bool with_kernel_times) {
  constexpr int kRounds = 3;
  std::vector<PlanSamples> all;
  for (size_t library = 0; library < libraries.size(); ++library) {
    TS_RETURN_IF_ERROR(Build(test_case, libraries[library]));
    for (const std::string& plan : libraries[library].plans)
      all.push_back({library, plan});
  }

  const std::scoped_lock lock(gpu);
  PlanTimer timer(test_case);
  for (int round = 0; round < kRounds; ++round) {
    for (PlanSamples& series : all) {
      if (AreEnough(series.elapsed)) continue;
      DeviceChecker& checker = *libraries[series.library].executor->checker();
      TS_ASSIGN_OR_RETURN(const std::vector<double> samples,
                          timer.Time(checker, series.plan, Clock::kElapsed));
      series.elapsed.insert(series.elapsed.end(), samples.begin(),
                            samples.end());
      // The durations of kernels do not depend on the host, and so vary less.
      if (round > 0 || !with_kernel_times) continue;
      TS_ASSIGN_OR_RETURN(series.kernels,
                          timer.Time(checker, series.plan, Clock::kKernels));
    }
    // The order is reversed each time, so that no library always goes first.
    std::ranges::reverse(all);
  }
  std::vector<PlanTimes> times(libraries.size());
  for (const PlanSamples& series : all) {
    PlanTiming& timing = times[series.library][series.plan];
    timing = {Summarize(series.elapsed)};
    if (with_kernel_times && std::ranges::min(series.kernels) > 0)
      timing.kernels = Summarize(series.kernels);
  }
  return times;
}

}  // namespace tensorsift::judge

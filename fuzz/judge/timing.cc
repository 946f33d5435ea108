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
  DeviceChecker* checker;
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
  // With `has_memory`, no other case holds GPU memory. Otherwise the methods
  // fail as resource exhausted as soon as the memory does not suffice.
  PlanTimer(const Case& test_case, bool has_memory)
      : case_{.graph = test_case.graph,
              .data = test_case.data,
              .run = {.placement = Placement::kPlain}},
        has_memory_(has_memory) {}
  PlanTimer(const PlanTimer&) = delete;
  PlanTimer& operator=(const PlanTimer&) = delete;
  ~PlanTimer() { Unload(); }

  // Makes the inputs and loads the kernels, which takes longer than sampling.
  absl::Status WarmUp(const std::vector<PlanSamples>& all) {
    for (const PlanSamples& series : all)
      TS_RETURN_IF_ERROR(Time(series, Clock::kNone).status());
    return absl::OkStatus();
  }

  absl::StatusOr<std::vector<PlanSamples>> Sample(std::vector<PlanSamples> all,
                                                  bool with_kernel_times) {
    constexpr int kRounds = 3;
    for (int round = 0; round < kRounds; ++round) {
      for (PlanSamples& series : all) {
        if (AreEnough(series.elapsed)) continue;
        TS_ASSIGN_OR_RETURN(const std::vector<double> samples,
                            Time(series, Clock::kElapsed));
        series.elapsed.insert(series.elapsed.end(), samples.begin(),
                              samples.end());
        // The durations of kernels do not depend on the host, and so vary less.
        if (round > 0 || !with_kernel_times) continue;
        TS_ASSIGN_OR_RETURN(series.kernels, Time(series, Clock::kKernels));
      }
      // The order is reversed each time, so that no library always goes first.
      std::ranges::reverse(all);
    }
    return all;
  }

 private:
  absl::StatusOr<std::vector<double>> Time(const PlanSamples& series,
                                           Clock clock) {
    auto samples = Try(series, clock);
    if (!absl::IsResourceExhausted(samples.status()) || loaded_.size() == 1 ||
        !has_memory_)
      return samples;
    // The GPU cannot hold the tensors of every library at once, so the others'
    // are freed.
    Unload();
    return Try(series, clock);
  }

  absl::StatusOr<std::vector<double>> Try(const PlanSamples& series,
                                          Clock clock) {
    if (std::ranges::count(loaded_, series.checker) == 0) {
      series.checker->Load(case_);
      loaded_.push_back(series.checker);
    }
    return series.checker->Time(
        series.plan, clock, /*may_wait=*/has_memory_ && loaded_.size() == 1);
  }

  void Unload() {
    for (DeviceChecker* checker : std::exchange(loaded_, {})) checker->Unload();
  }

  Case case_;
  bool has_memory_;
  std::vector<DeviceChecker*> loaded_;
};

// Samples the plans while other threads hold memory, and warms them up at the
// same time as those threads do.
absl::StatusOr<std::vector<PlanSamples>> SampleBesideOthers(
    const Case& test_case, const std::vector<PlanSamples>& all, GpuTurns& gpu,
    bool with_kernel_times) {
  const absl::ReaderMutexLock memory(&gpu.memory);
  PlanTimer timer(test_case, /*has_memory=*/false);
  {
    const absl::ReaderMutexLock kernels(&gpu.kernels);
    TS_RETURN_IF_ERROR(timer.WarmUp(all));
  }
  const absl::WriterMutexLock kernels(&gpu.kernels);
  return timer.Sample(all, with_kernel_times);
}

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
    GpuTurns& gpu, bool with_kernel_times) {
  std::vector<PlanSamples> all;
  for (size_t library = 0; library < libraries.size(); ++library) {
    TS_RETURN_IF_ERROR(Build(test_case, libraries[library]));
    for (const std::string& plan : libraries[library].plans)
      all.push_back({library, libraries[library].executor->checker(), plan});
  }
  auto sampled = SampleBesideOthers(test_case, all, gpu, with_kernel_times);
  if (absl::IsResourceExhausted(sampled.status())) {
    const absl::WriterMutexLock memory(&gpu.memory);
    sampled = PlanTimer(test_case, /*has_memory=*/true)
                  .Sample(all, with_kernel_times);
  }
  TS_RETURN_IF_ERROR(sampled.status());
  std::vector<PlanTimes> times(libraries.size());
  for (const PlanSamples& series : *sampled) {
    PlanTiming& timing = times[series.library][series.plan];
    timing = {Summarize(series.elapsed)};
    if (with_kernel_times && std::ranges::min(series.kernels) > 0)
      timing.kernels = Summarize(series.kernels);
  }
  return times;
}

}  // namespace tensorsift::judge

// Measures how long a case's plans take on the GPU, on one release of cuDNN or
// several side by side.

#ifndef TENSORSIFT_FUZZ_JUDGE_TIMING_H_
#define TENSORSIFT_FUZZ_JUDGE_TIMING_H_

#include <map>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>
#include <absl/synchronization/mutex.h>

#include "engine/graph/case.h"
#include "engine/graph/executor.h"

namespace tensorsift::judge {

// The time that one launch of a plan takes.
struct PlanTime {
  double microseconds = 0;  // The median of the samples.
  double noise = 0;  // Half the interquartile range, divided by the median.
};

// The times of one plan on each Clock.
struct PlanTiming : PlanTime {
  std::optional<PlanTime> kernels;  // Empty where CUPTI is missing.
};
using PlanTimes = std::map<std::string, PlanTiming>;

// Returns the median and the noise of one or more samples, in microseconds.
PlanTime Summarize(std::vector<double> samples);

// Returns text such as "12.3 us", "4.56 ms" or "1.20 s".
std::string FormatTime(double microseconds);

// The plans to time on one release of cuDNN.
struct PlansToTime {
  Executor* executor;
  std::vector<std::string> plans;  // Each must have run without a failure.
  Api api = Api::kGraphApi;        // The API that offered the plans.
};

// The locks with which threads that time plans share one GPU.
struct GpuTurns {
  // Held exclusively by a case whose tensors do not fit beside other cases'.
  absl::Mutex memory;
  // Held exclusively to take samples, and shared to run any other kernel.
  absl::Mutex kernels;
};

// Times one case's plans on plain buffers. The plans take turns, so that a
// drift of the GPU's clocks affects all alike. Returns one result for each of
// `libraries`.
absl::StatusOr<std::vector<PlanTimes>> TimePlans(
    const Case& test_case, const std::vector<PlansToTime>& libraries,
    GpuTurns& gpu, bool with_kernel_times);

}  // namespace tensorsift::judge

#endif  // TENSORSIFT_FUZZ_JUDGE_TIMING_H_

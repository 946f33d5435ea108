// Measures the times of plans for the gate, after their results have been
// checked.

#ifndef TENSORSIFT_FUZZ_GATE_TIMING_RUN_H_
#define TENSORSIFT_FUZZ_GATE_TIMING_RUN_H_

#include <optional>

#include <absl/status/status.h>

#include "fuzz/gate/runner.h"

namespace tensorsift::gate {

// Whether the gate times the case: it is one of the user's cuDNN cases or one
// of the suite's layers, it has generated data, and a plan that a program would
// run did not fail.
bool IsToBeTimed(const CaseResult& result);

// The workers that time plans.
struct TimingWorkers {
  worker::WorkerPool& candidate;
  // Null if there is no baseline, or only its saved results.
  worker::WorkerPool* baseline;
  int jobs = 1;
};

// Stores the plans' times in the costs of `results`, and in those of `baseline`
// if that has a worker. A case that looks slower than on the baseline is timed
// again. A case that cannot be timed gets a warning.
absl::Status TimeCases(const TimingWorkers& workers,
                       std::optional<double> max_slowdown, Results& results,
                       Results* baseline, sys::Progress& progress);

}  // namespace tensorsift::gate

#endif  // TENSORSIFT_FUZZ_GATE_TIMING_RUN_H_

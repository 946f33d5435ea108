// Adds up what an observed program spends in cuDNN on each library: on its
// kernels, on building its plans, and in workspace.

#ifndef TENSORSIFT_FUZZ_GATE_PROGRAM_COST_H_
#define TENSORSIFT_FUZZ_GATE_PROGRAM_COST_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "fuzz/gate/performance.h"

namespace tensorsift::gate {

struct ProgramTotals : ProgramRun {
  // The kept plans, each as often as the program ran it for its results.
  judge::PlanTime kernels;
  int64_t untimed_plans = 0;    // The kept plans that `kernels` lacks.
  int64_t workspace_bytes = 0;  // The largest of a kept plan.
};

// Graphs that differ only in one size, as those of a growing sequence do.
struct SizeFamily {
  std::string example;  // A description of one of them.
  int64_t graphs = 0;
  int64_t least = 0;
  int64_t most = 0;
};

struct ProgramCost {
  std::optional<ProgramTotals> before;  // Empty without an observed baseline.
  ProgramTotals now;
  // The graphs that the program ran on both libraries. A graph that only one
  // side runs through cuDNN takes time on the other too, which is not seen.
  ProgramTime shared;
  // Whether the times are the kernels' own, and not those between CUDA events.
  bool is_by_kernels = true;
  std::optional<SizeFamily> family;  // The candidate's largest, if it is large.

  double Slowdown() const;  // Of the shared graphs, as a fraction.
  // Returns a sentence for each cost that has grown by more than this fraction.
  std::vector<std::string> PastLimit(double limit) const;
};

// `results` must be of an observed program. `baseline` may be null.
ProgramCost CostOfProgram(const Results& results, const Results* baseline);

// Returns text such as "0 plans in 0.00 s -> 200 plans in 12.61 s".
std::string DescribeBuilding(const ProgramCost& cost);

}  // namespace tensorsift::gate

#endif  // TENSORSIFT_FUZZ_GATE_PROGRAM_COST_H_

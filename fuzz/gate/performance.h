// Compares the times and workspaces of plans between the baseline and the
// candidate.

#ifndef TENSORSIFT_FUZZ_GATE_PERFORMANCE_H_
#define TENSORSIFT_FUZZ_GATE_PERFORMANCE_H_

#include <optional>
#include <string>
#include <vector>

#include "fuzz/gate/results.h"

namespace tensorsift::gate {

// The plan that a program would run for one case on the baseline, and the one
// that it would run on the candidate.
struct PlanPair {
  struct Side {
    std::string plan;
    PlanCost cost;
  };

  size_t index = 0;  // The case's index in the candidate's results.
  Side before;
  Side now;

  bool IsTimed() const { return before.cost.time && now.cost.time; }
  // The next three need a pair that is timed. Slowdown and noise are fractions
  // of the time: 0.1 is 10%.
  double Slowdown() const;
  double Noise() const;
  // Whether the candidate is slower by more than this fraction, and by more
  // than the half microsecond that a CUDA event can resolve.
  bool IsSlowerBy(double share) const;
  // Whether the workspace has grown by more than this fraction, and by at least
  // 1 MiB.
  bool NeedsMoreMemoryBy(double share) const;
};

// The time that the user's program spends in cuDNN: the sum over its graphs,
// each counted as often as the program executed it.
struct ProgramTime {
  judge::PlanTime before;
  judge::PlanTime now;
  int64_t graphs = 0;
  int64_t executions = 0;
};

// Adds the time of a plan's executions to a sum. The sum's noise is the
// weighted mean and does not average out, because the GPU's clocks may drift
// for all graphs alike.
void AddTime(const judge::PlanTime& time, int64_t executions,
             judge::PlanTime& sum);

struct Performance {
  // Every pair that has a time on both libraries.
  std::vector<PlanPair> timed;
  // The next three lists are sorted with the worst pair first.
  std::vector<PlanPair> default_changed;
  std::vector<PlanPair> slower;
  std::vector<PlanPair> more_memory;
  // Empty unless one of the user's own cases was timed on both libraries.
  std::optional<ProgramTime> total;
};

// Returns the pair of default plans and, if it differs, the pair of the fastest
// plans among those that the case names. The last pair is the one that the
// program would run. For an observed program it is the only one.
std::vector<PlanPair> PairsOf(const CaseResult& before, const CaseResult& now,
                              size_t index);

// The growth of a workspace above which reports list a plan.
inline constexpr double kListedGrowth = 0.1;

// Returns the slowdown above which reports list a plan: 5%, or --max-slowdown
// if that is less.
double ListedSlowdown(std::optional<double> max_slowdown);

Performance ComparePerformance(const Results& results, const Results& baseline,
                               std::optional<double> max_slowdown);

// Returns text such as "12.0 us -> 14.4 us, +20.0% (noise 0.3%); eng1 -> eng2".
std::string DescribeTimes(const PlanPair& pair);
std::string DescribeWorkspaces(const PlanPair& pair);
std::string DescribeTotal(const ProgramTime& total);
// Formats a fraction with its sign: 0.2 gives "+20.0%".
std::string FormatChange(double share);

}  // namespace tensorsift::gate

#endif  // TENSORSIFT_FUZZ_GATE_PERFORMANCE_H_

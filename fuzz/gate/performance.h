#ifndef TENSORSIFT_FUZZ_GATE_PERFORMANCE_H_
#define TENSORSIFT_FUZZ_GATE_PERFORMANCE_H_

#include <optional>
#include <string>
#include <vector>

#include "fuzz/gate/results.h"

namespace tensorsift {

// The plan that a program gets for one case, on the baseline and now.
struct PlanPair {
  struct Side {
    std::string plan;
    PlanCost cost;
  };

  size_t index = 0;  // Among the candidate's cases.
  Side before;
  Side now;

  bool IsTimed() const { return before.cost.time && now.cost.time; }
  // These three are for a pair that is timed. 0.1 is 10%.
  double Slowdown() const;
  double Noise() const;
  // By more than this share, and by more than an event can resolve.
  bool IsSlowerBy(double share) const;
  // Whether its workspace has grown by more than this share, and by 1 MiB or
  // more.
  bool NeedsMoreMemoryBy(double share) const;
};

// One step of the user's program: its graphs, each as often as it ran.
struct ModelTime {
  PlanTime before;
  PlanTime now;
  int64_t graphs = 0;
  int64_t executions = 0;
};

struct Performance {
  std::vector<PlanPair> timed;
  // Each of these has the worst first.
  std::vector<PlanPair> default_changed;
  std::vector<PlanPair> slower;
  std::vector<PlanPair> more_memory;
  std::optional<ModelTime> total;
};

// The default plans, and then the fastest of those that the case names if they
// are others. The last pair is the program's.
std::vector<PlanPair> PairsOf(const CaseResult& before, const CaseResult& now,
                              size_t index);

// The slowdown from which a plan is listed.
double ListedSlowdown(std::optional<double> max_slowdown);

Performance ComparePerformance(const Results& results, const Results& baseline,
                               std::optional<double> max_slowdown);

// "12.0 us -> 14.4 us, +20.0% (noise 0.3%); eng1 -> eng2"
std::string DescribeTimes(const PlanPair& pair);
std::string DescribeWorkspaces(const PlanPair& pair);
std::string DescribeTotal(const ModelTime& total);
// "+20.0%"
std::string FormatChange(double share);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_GATE_PERFORMANCE_H_

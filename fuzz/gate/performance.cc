// Pairs the plans that a program would run on each library, and finds those
// that became slower or need more memory.

#include "fuzz/gate/performance.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include "fuzz/gate/mask_dump_cases.h"

namespace tensorsift::gate {

namespace {

PlanPair::Side SideOf(const CaseResult& result, const std::string& plan) {
  const auto found = result.costs.find(plan);
  return {plan, found == result.costs.end() ? PlanCost() : found->second};
}

// Returns the fastest of `plans` that ran, or else the default plan. Returns
// nothing if that did not run either.
std::optional<PlanPair::Side> Fastest(const CaseResult& result,
                                      std::vector<std::string> plans) {
  const auto lacks = [&](const std::string& plan) {
    return !result.costs.contains(plan);
  };
  std::erase_if(plans, lacks);
  if (plans.empty()) plans = {result.default_plan.value_or("")};
  if (lacks(plans.front())) return std::nullopt;
  return SideOf(result,
                std::ranges::min(plans, {}, [&](const std::string& plan) {
                  return result.costs.at(plan)
                      .time.value_or(judge::PlanTime{HUGE_VAL})
                      .microseconds;
                }));
}

int64_t Growth(const PlanPair& pair) {
  return pair.now.cost.workspace_bytes - pair.before.cost.workspace_bytes;
}

// Adds a case to the total. Its time is that of its kernels, where both sides
// have that.
void Add(const PlanPair& pair, int64_t executions, ProgramTime& total) {
  const bool by_kernels =
      pair.before.cost.kernel_time && pair.now.cost.kernel_time;
  const auto clock = by_kernels ? &PlanCost::kernel_time : &PlanCost::time;
  AddTime(*(pair.before.cost.*clock), executions, total.before);
  AddTime(*(pair.now.cost.*clock), executions, total.now);
  ++total.graphs;
  total.executions += executions;
}

std::string Describe(const judge::PlanTime& before,
                     const judge::PlanTime& now) {
  return absl::StrFormat(
      "%s -> %s, %s (noise %.1f%%)", judge::FormatTime(before.microseconds),
      judge::FormatTime(now.microseconds),
      FormatChange(now.microseconds / before.microseconds - 1),
      100 * (before.noise + now.noise));
}

std::string DescribePlans(const PlanPair& pair) {
  return pair.before.plan == pair.now.plan
             ? pair.now.plan
             : absl::StrCat(pair.before.plan, " -> ", pair.now.plan);
}

}  // namespace

void AddTime(const judge::PlanTime& time, int64_t executions,
             judge::PlanTime& sum) {
  const double added = time.microseconds * static_cast<double>(executions);
  if (added == 0) return;
  sum = {sum.microseconds + added,
         (sum.noise * sum.microseconds + time.noise * added) /
             (sum.microseconds + added)};
}

double PlanPair::Slowdown() const {
  return now.cost.time->microseconds / before.cost.time->microseconds - 1;
}

double PlanPair::Noise() const {
  return before.cost.time->noise + now.cost.time->noise;
}

bool PlanPair::IsSlowerBy(double share) const {
  constexpr double kLeastMicroseconds = 0.5;
  return Slowdown() > share &&
         now.cost.time->microseconds >
             before.cost.time->microseconds + kLeastMicroseconds;
}

bool PlanPair::NeedsMoreMemoryBy(double share) const {
  constexpr int64_t kLeastBytes = 1 << 20;
  return Growth(*this) >= kLeastBytes &&
         static_cast<double>(Growth(*this)) >
             share * static_cast<double>(before.cost.workspace_bytes);
}

std::vector<PlanPair> PairsOf(const CaseResult& before, const CaseResult& now,
                              size_t index) {
  if (now.observed && before.observed) {
    const auto most_run = [](const CaseResult& result) {
      const auto& kept = result.observed->kept;
      const auto most = std::ranges::max_element(
          kept, {}, [](const auto& plan) { return plan.second; });
      return SideOf(result, most == kept.end() ? "" : most->first);
    };
    const PlanPair pair{index, most_run(before), most_run(now)};
    if (!before.costs.contains(pair.before.plan) ||
        !now.costs.contains(pair.now.plan))
      return {};
    return {pair};
  }
  std::vector<std::string> named = now.test_case.used;
  if (!now.test_case.run.plan.empty()) named.push_back(now.test_case.run.plan);
  // A program that ran only the default plan of one library is taken to run the
  // default plan of the other too.
  if (now.FallsBackToDefault() && now.test_case.used.size() == 1 &&
      named.size() == 1 &&
      (named[0] == before.default_plan || named[0] == now.default_plan))
    named.clear();
  std::vector<PlanPair> pairs;
  for (const std::vector<std::string>& plans :
       {std::vector<std::string>(), named}) {
    const std::optional<PlanPair::Side> old_side = Fastest(before, plans);
    const std::optional<PlanPair::Side> new_side = Fastest(now, plans);
    if (old_side && new_side &&
        (pairs.empty() || pairs[0].before.plan != old_side->plan ||
         pairs[0].now.plan != new_side->plan))
      pairs.push_back({index, *old_side, *new_side});
  }
  return pairs;
}

double ListedSlowdown(std::optional<double> max_slowdown) {
  constexpr double kUsual = 0.05;
  return std::min(max_slowdown.value_or(kUsual), kUsual);
}

Performance ComparePerformance(const Results& results, const Results& baseline,
                               std::optional<double> max_slowdown) {
  const ResultIndex earlier(&baseline);
  const MaskDumpCases mask_dumps(results.cases);
  Performance performance;
  ProgramTime total;
  for (size_t index = 0; index < results.cases.size(); ++index) {
    const CaseResult& now = results.cases[index];
    const CaseResult* before = earlier.Find(now);
    if (before == nullptr || mask_dumps.IsMaskDump(now)) continue;
    const std::string old_default = before->default_plan.value_or("");
    const std::string new_default = now.default_plan.value_or("");
    if (now.FallsBackToDefault() && !old_default.empty() &&
        !new_default.empty() && old_default != new_default)
      performance.default_changed.push_back(
          {index, SideOf(*before, old_default), SideOf(now, new_default)});
    const std::vector<PlanPair> pairs = PairsOf(*before, now, index);
    for (const PlanPair& pair : pairs) {
      if (pair.NeedsMoreMemoryBy(kListedGrowth))
        performance.more_memory.push_back(pair);
      if (!pair.IsTimed()) continue;
      performance.timed.push_back(pair);
      if (pair.IsSlowerBy(std::max(ListedSlowdown(max_slowdown), pair.Noise())))
        performance.slower.push_back(pair);
    }
    if (now.origin == Origin::kUser && !pairs.empty() && pairs.back().IsTimed())
      Add(pairs.back(), std::max<int64_t>(now.test_case.executions, 1), total);
  }
  if (total.graphs > 0) performance.total = total;
  std::ranges::sort(performance.slower, std::greater(), &PlanPair::Slowdown);
  std::ranges::sort(performance.more_memory, std::greater(), Growth);
  std::ranges::sort(performance.default_changed, {}, [](const PlanPair& pair) {
    return std::pair(pair.IsTimed() ? -pair.Slowdown() : HUGE_VAL, pair.index);
  });
  return performance;
}

std::string FormatChange(double share) {
  return absl::StrFormat("%+.1f%%", 100 * share);
}

std::string DescribeTimes(const PlanPair& pair) {
  if (!pair.IsTimed()) return DescribePlans(pair);
  return absl::StrCat(Describe(*pair.before.cost.time, *pair.now.cost.time),
                      "; ", DescribePlans(pair));
}

std::string DescribeWorkspaces(const PlanPair& pair) {
  const auto mebibytes = [](const PlanPair::Side& side) {
    return static_cast<double>(side.cost.workspace_bytes) / 0x1p20;
  };
  return absl::StrFormat("%.1f MiB -> %.1f MiB; %s", mebibytes(pair.before),
                         mebibytes(pair.now), DescribePlans(pair));
}

std::string DescribeTotal(const ProgramTime& total) {
  return absl::StrCat(
      Describe(total.before, total.now), ", for ", total.executions,
      total.executions == 1 ? " execution" : " executions", " of ",
      total.graphs, total.graphs == 1 ? " graph" : " graphs");
}

}  // namespace tensorsift::gate

// Weighs each plan's time by the program's runs of it, and finds graphs that
// differ in one size.

#include "fuzz/gate/program_cost.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include "fuzz/gate/mask_dump_cases.h"
#include "fuzz/import/case_name.h"

namespace tensorsift::gate {

namespace {

// What the cases with one description cost on one library.
struct GraphCost {
  judge::PlanTime time;
  int64_t runs = 0;
  bool is_timed = true;
};
using GraphCosts = std::map<std::string, GraphCost>;

bool HasKernelTimes(const Results& results) {
  return std::ranges::all_of(results.cases, [](const CaseResult& result) {
    return std::ranges::all_of(result.costs, [](const auto& plan) {
      return !plan.second.time || plan.second.kernel_time;
    });
  });
}

ProgramTotals TotalsOf(const Results& results, bool by_kernels,
                       GraphCosts& by_graph) {
  ProgramTotals totals{*results.program};
  const MaskDumpCases mask_dumps(results.cases);
  for (const CaseResult& result : results.cases) {
    if (!result.observed || mask_dumps.IsMaskDump(result)) continue;
    for (const auto& [plan, runs] : result.observed->kept) {
      if (runs == 0) continue;
      const PlanCost cost =
          result.costs.contains(plan) ? result.costs.at(plan) : PlanCost();
      GraphCost& graph =
          by_graph[importer::DescribeGraph(result.test_case.graph)];
      totals.workspace_bytes =
          std::max(totals.workspace_bytes, cost.workspace_bytes);
      graph.runs += runs;
      if (const auto& time = by_kernels ? cost.kernel_time : cost.time) {
        AddTime(*time, runs, totals.kernels);
        AddTime(*time, runs, graph.time);
      } else {
        ++totals.untimed_plans;
        graph.is_timed = false;
      }
    }
  }
  return totals;
}

// Returns the places at which two lists of sizes differ, if one size of the
// first has become one other size in all of them. Otherwise it returns none.
std::vector<size_t> PlacesOfOneChange(const Dims& from, const Dims& to) {
  std::vector<size_t> places;
  for (size_t i = 0; i < from.size(); ++i) {
    if (from[i] == to[i]) continue;
    if (!places.empty() &&
        (from[i] != from[places[0]] || to[i] != to[places[0]]))
      return {};
    places.push_back(i);
  }
  return places;
}

std::optional<SizeFamily> LargestFamily(const Results& results) {
  constexpr int64_t kLeastGraphs = 8;
  constexpr int kMostExamples = 64;
  // The sizes of all tensors of each graph, by all else that describes it.
  std::map<std::string, std::map<Dims, const Graph*>> alike;
  for (const CaseResult& result : results.cases) {
    const Graph& graph = result.test_case.graph;
    std::string rest;
    Dims sizes;
    for (const Op& op : graph.ops) absl::StrAppend(&rest, op.name, " ");
    for (const Tensor& tensor : graph.tensors) {
      absl::StrAppend(&rest, tensor.name, Name(tensor.type), tensor.rank(),
                      " ");
      sizes.insert(sizes.end(), tensor.dim.begin(), tensor.dim.end());
    }
    if (result.observed) alike[rest][sizes] = &graph;
  }
  SizeFamily largest;
  for (const auto& [rest, graphs] : alike) {
    int examples = 0;
    for (const auto& [sizes, example] : graphs) {
      if (++examples > kMostExamples) break;
      std::map<std::vector<size_t>, std::set<int64_t>> sizes_by_places;
      for (const auto& [other, graph] : graphs) {
        if (const std::vector<size_t> places = PlacesOfOneChange(sizes, other);
            !places.empty())
          sizes_by_places[places].insert({sizes[places[0]], other[places[0]]});
      }
      for (const auto& [places, seen] : sizes_by_places) {
        if (std::ssize(seen) > largest.graphs)
          largest = {importer::DescribeGraph(*example), std::ssize(seen),
                     *seen.begin(), *seen.rbegin()};
      }
    }
  }
  return largest.graphs >= kLeastGraphs ? std::optional(largest) : std::nullopt;
}

}  // namespace

double ProgramCost::Slowdown() const {
  return shared.graphs == 0
             ? 0
             : shared.now.microseconds / shared.before.microseconds - 1;
}

std::vector<std::string> ProgramCost::PastLimit(double limit) const {
  // Loading cuDNN's libraries from a cold disk can take most of a second.
  constexpr double kLeastSeconds = 1;
  std::vector<std::string> sentences;
  if (!before) return sentences;
  if (Slowdown() > std::max(limit, shared.before.noise + shared.now.noise))
    sentences.push_back("its kernels take " + DescribeTotal(shared));
  if (now.build_seconds >
      before->build_seconds +
          std::max(kLeastSeconds, limit * before->build_seconds))
    sentences.push_back("it builds " + DescribeBuilding(*this));
  const PlanPair largest{.before = {.cost = {before->workspace_bytes}},
                         .now = {.cost = {now.workspace_bytes}}};
  if (shared.graphs > 0 &&
      largest.NeedsMoreMemoryBy(std::max(limit, kListedGrowth)))
    sentences.push_back(
        absl::StrFormat("its largest workspace is %.1f MiB -> %.1f MiB",
                        static_cast<double>(before->workspace_bytes) / 0x1p20,
                        static_cast<double>(now.workspace_bytes) / 0x1p20));
  return sentences;
}

ProgramCost CostOfProgram(const Results& results, const Results* baseline) {
  const bool has_baseline = baseline != nullptr && baseline->program;
  ProgramCost cost{
      .is_by_kernels = HasKernelTimes(results) &&
                       (!has_baseline || HasKernelTimes(*baseline)),
      .family = LargestFamily(results)};
  GraphCosts now;
  GraphCosts before;
  cost.now = TotalsOf(results, cost.is_by_kernels, now);
  if (has_baseline)
    cost.before = TotalsOf(*baseline, cost.is_by_kernels, before);
  for (const auto& [graph, own] : now) {
    const auto earlier = before.find(graph);
    if (earlier == before.end() || !own.is_timed || !earlier->second.is_timed)
      continue;
    // The program may run a graph more often in one run than in the other, so
    // both sides get the candidate's count.
    judge::PlanTime once = earlier->second.time;
    once.microseconds /= static_cast<double>(earlier->second.runs);
    AddTime(once, own.runs, cost.shared.before);
    AddTime(own.time, 1, cost.shared.now);
    ++cost.shared.graphs;
    cost.shared.executions += own.runs;
  }
  return cost;
}

std::string DescribeBuilding(const ProgramCost& cost) {
  const auto describe = [](const ProgramRun& run) {
    return absl::StrFormat("%d plan%s in %.2f s", run.built_plans,
                           run.built_plans == 1 ? "" : "s", run.build_seconds);
  };
  return (cost.before ? describe(*cost.before) + " -> " : "") +
         describe(cost.now);
}

}  // namespace tensorsift::gate

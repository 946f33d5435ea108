// Matches the backend's executions with the frontend's graphs, and counts them
// without counting any twice.

#include "fuzz/import/executions.h"

#include <algorithm>

namespace tensorsift::importer {
namespace {

// Returns the keys of the frontend graphs that an execution of `plan` on the
// backend graph `of_backend` may belong to. They are the matching graphs that
// built this plan, or else the only matching graph that built no plan.
std::set<std::string> FrontendGraphsOf(
    const BackendHistory& of_backend, const std::string& plan,
    const std::vector<FrontendHistory>& frontend) {
  std::set<std::string> builders;
  // The matching graphs with no logged plan, such as one from a file of JSON.
  std::set<std::string> planless;
  for (const FrontendHistory& of_frontend : frontend) {
    if (!of_frontend.MayLowerTo(of_backend.outline)) continue;
    if (of_frontend.built.contains(plan)) builders.insert(of_frontend.graph);
    if (of_frontend.built.empty()) planless.insert(of_frontend.graph);
  }
  return builders.empty() && planless.size() == 1 ? planless : builders;
}

}  // namespace

int64_t RunsAfterAutotuning(const PlanCounts& counts) {
  if (counts.empty()) return 0;
  const auto [least, most] =
      std::ranges::minmax_element(counts, {}, &PlanCounts::value_type::second);
  const bool autotuned = counts.size() >= 3 && least->second < most->second;
  return most->second - (autotuned ? least->second : 0);
}

std::map<std::string, PlanCounts> Executions::PlansByGraph() const {
  std::map<std::string, PlanCounts> plans;
  for (const FrontendHistory& of_frontend : frontend) {
    PlanCounts& own = plans[of_frontend.graph];
    for (const auto& [plan, count] : of_frontend.executed) own[plan] += count;
    // The guesses in `likely_executed` are not needed if the backend's log has
    // the graph.
    if (std::ranges::any_of(backend, [&](const auto& entry) {
          return of_frontend.MayLowerTo(entry.second.outline);
        }))
      continue;
    for (const std::string& plan : of_frontend.likely_executed) ++own[plan];
  }
  std::map<std::pair<std::string, std::string>, int64_t> in_backend;
  for (const auto& [text, history] : backend) {
    for (const auto& [plan, count] : history.executed) {
      std::set<std::string> graphs = FrontendGraphsOf(history, plan, frontend);
      graphs.insert(history.graphs.begin(), history.graphs.end());
      for (const std::string& graph : graphs)
        in_backend[{graph, plan}] += count;
    }
  }
  // Both logs describe the same executions, so their counts are not added.
  for (const auto& [key, count] : in_backend) {
    int64_t& most = plans[key.first][key.second];
    most = std::max(most, count);
  }
  for (const auto& [graph, history] : legacy) plans[graph] = history.executed;
  return plans;
}

CallCounts Executions::Calls() const {
  CallCounts calls{.left_out = unnamed};
  for (const auto& [graph, history] : legacy)
    calls.by_graph[graph] = history.calls;
  bool backend_saw_calls = !unnamed.empty();
  for (const auto& [text, history] : backend) {
    for (const auto& [plan, count] : history.executed) {
      backend_saw_calls = true;
      std::set<std::string> graphs = FrontendGraphsOf(history, plan, frontend);
      if (graphs.empty()) graphs = history.graphs;
      graphs.erase("");
      if (!graphs.empty()) {
        calls.by_graph[*graphs.begin()] += count;
      } else if (history.graphs.empty()) {
        calls.left_out
            ["the logs have the execution of a graph and not its creation; log "
             "from the program's start"] += count;
      } else if (HasFrontendGraphOf(history.outline)) {
        calls.left_out
            ["the logs do not say which of several like graphs ran the plan " +
             plan] += count;
      } else {
        calls.left_out[history.why_not_imported] += count;
      }
    }
  }
  if (backend_saw_calls) return calls;
  for (const FrontendHistory& of_frontend : frontend) {
    int64_t count = std::ssize(of_frontend.likely_executed);
    for (const auto& [plan, executions] : of_frontend.executed)
      count += executions;
    if (count == 0) continue;
    (of_frontend.graph.empty() ? calls.left_out[of_frontend.why_not_imported]
                               : calls.by_graph[of_frontend.graph]) += count;
  }
  return calls;
}

bool Executions::HasFrontendGraphOf(
    const std::optional<GraphOutline>& of_backend) const {
  return std::ranges::any_of(frontend, [&](const FrontendHistory& of_frontend) {
    return of_frontend.MayLowerTo(of_backend);
  });
}

}  // namespace tensorsift::importer

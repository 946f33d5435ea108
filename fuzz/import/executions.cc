#include "fuzz/import/executions.h"

#include <algorithm>

#include <absl/strings/str_cat.h>

namespace tensorsift {
namespace {

bool MayBeOneGraph(const FrontendHistory& whole, const BackendHistory& parts) {
  return whole.outline && parts.outline &&
         whole.outline->MayBecome(*parts.outline);
}

// The whole graphs that an execution in the backend stands for.
std::set<std::string> WholeGraphsOf(
    const BackendHistory& parts, const std::string& plan,
    const std::vector<FrontendHistory>& frontend) {
  std::set<std::string> builders;
  std::set<std::string> bare;  // Such as a graph's JSON alone.
  for (const FrontendHistory& whole : frontend) {
    if (!MayBeOneGraph(whole, parts)) continue;
    if (whole.built.contains(plan)) builders.insert(whole.graph);
    if (whole.built.empty()) bare.insert(whole.graph);
  }
  return builders.empty() && bare.size() == 1 ? bare : builders;
}

}  // namespace

std::map<std::string, PlanCounts> Executions::PlansByGraph() const {
  std::map<std::string, PlanCounts> plans;
  for (const FrontendHistory& whole : frontend) {
    PlanCounts& own = plans[whole.graph];
    for (const auto& [plan, count] : whole.executed) own[plan] += count;
    // The backend's log knows better, where it has the graph.
    if (std::ranges::any_of(backend, [&](const auto& entry) {
          return MayBeOneGraph(whole, entry.second);
        }))
      continue;
    for (const std::string& plan : whole.likely_executed) ++own[plan];
  }
  std::map<std::pair<std::string, std::string>, int64_t> in_backend;
  for (const auto& [text, history] : backend) {
    for (const auto& [plan, count] : history.executed) {
      std::set<std::string> graphs = WholeGraphsOf(history, plan, frontend);
      graphs.insert(history.graphs.begin(), history.graphs.end());
      for (const std::string& graph : graphs)
        in_backend[{graph, plan}] += count;
    }
  }
  // Both logs tell of the same executions.
  for (const auto& [key, count] : in_backend) {
    int64_t& most = plans[key.first][key.second];
    most = std::max(most, count);
  }
  return plans;
}

CallCounts Executions::Calls() const {
  CallCounts calls{.left_out = unnamed};
  bool backend_saw_calls = !unnamed.empty();
  for (const auto& [text, history] : backend) {
    for (const auto& [plan, count] : history.executed) {
      backend_saw_calls = true;
      std::set<std::string> graphs = WholeGraphsOf(history, plan, frontend);
      if (graphs.empty()) graphs = history.graphs;
      graphs.erase("");
      if (!graphs.empty()) {
        calls.by_graph[*graphs.begin()] += count;
      } else if (history.graphs.empty()) {
        calls.left_out
            ["the logs have the execution of a graph and not its creation; log "
             "from the program's start"] += count;
      } else if (history.outline && HasWholeGraphOf(*history.outline)) {
        calls.left_out
            ["the logs do not say which of several like graphs ran the plan " +
             plan] += count;
      } else {
        calls.left_out[history.why_not_imported] += count;
      }
    }
  }
  if (backend_saw_calls) return calls;
  for (const FrontendHistory& whole : frontend) {
    int64_t count = std::ssize(whole.likely_executed);
    for (const auto& [plan, executions] : whole.executed) count += executions;
    if (count == 0) continue;
    (whole.graph.empty() ? calls.left_out[whole.why_not_imported]
                         : calls.by_graph[whole.graph]) += count;
  }
  return calls;
}

bool Executions::HasWholeGraphOf(const GraphOutline& of_backend) const {
  return std::ranges::any_of(frontend, [&](const FrontendHistory& whole) {
    return whole.outline && whole.outline->MayBecome(of_backend);
  });
}

}  // namespace tensorsift

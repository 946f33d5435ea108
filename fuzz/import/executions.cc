// Matches the backend's executions with the frontend's graphs, and counts them
// without counting any twice.

#include "fuzz/import/executions.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "engine/graph/layout.h"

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

// Whether each buffer of a frontend graph has its size under the same uid in
// the backend graph. Otherwise the recorder would read the wrong buffers.
bool HasUidsOf(const Imported& imported, const GraphOutline& of_backend) {
  const auto agrees = [&](uint64_t uid, int64_t bytes) {
    const auto found = of_backend.bytes_by_uid.find(uid);
    return found == of_backend.bytes_by_uid.end() || found->second == bytes;
  };
  return std::ranges::all_of(imported.graph.tensors,
                             [&](const Tensor& tensor) {
                               return !imported.sources.contains(tensor.name) ||
                                      agrees(imported.sources.at(tensor.name),
                                             SpanBytes(tensor));
                             }) &&
         std::ranges::all_of(
             imported.scalar_attributes, [&](const ScalarAttribute& scalar) {
               return agrees(scalar.uid, ElementBytes(scalar.type));
             });
}

// Returns the keys of the imported graphs that an execution may belong to. It
// is counted for the first of them.
std::set<std::string> CandidatesFor(
    const BackendHistory& of_backend, const std::string& plan,
    const std::vector<FrontendHistory>& frontend) {
  std::set<std::string> graphs = FrontendGraphsOf(of_backend, plan, frontend);
  if (graphs.empty()) graphs = of_backend.graphs;
  graphs.erase("");
  return graphs;
}

}  // namespace

PlanCounts Burst::Trials() const {
  if (counts_.size() < 2) return {};
  // The last plan may be the winner, which has then run for its results too.
  PlanCounts trials = counts_;
  trials.erase(last_);
  const int64_t of_others =
      std::ranges::max_element(trials, {}, &PlanCounts::value_type::second)
          ->second;
  trials[last_] = std::min(counts_.at(last_), of_others);
  return trials;
}

void Executions::CountReplays() {
  for (const CudaGraph& graph : std::exchange(cuda_graphs, {})) {
    for (int64_t* count : graph.counts) *count += graph.launches - 1;
  }
}

std::map<std::string, PlanUse> Executions::PlansByGraph() const {
  std::map<std::string, PlanUse> uses;
  for (const FrontendHistory& of_frontend : frontend) {
    bool backend_has_graph = false;
    bool backend_has_runs = false;
    for (const auto& [text, history] : backend) {
      if (!of_frontend.MayLowerTo(history.outline) &&
          !history.graphs.contains(of_frontend.graph))
        continue;
      backend_has_graph = true;
      backend_has_runs = backend_has_runs || !history.executed.empty();
    }
    // Both logs describe the same executions, and the backend's is exact.
    if (backend_has_runs) continue;
    PlanCounts& kept = uses[of_frontend.graph].kept;
    for (const auto& [plan, count] : of_frontend.executed) kept[plan] += count;
    if (backend_has_graph) continue;
    for (const std::string& plan : of_frontend.likely_executed) ++kept[plan];
  }
  for (const auto& [text, history] : backend) {
    for (const auto& [plan, count] : history.executed) {
      const int64_t trials =
          history.trials.contains(plan) ? history.trials.at(plan) : 0;
      const int64_t runs = count - trials;
      std::set<std::string> graphs = CandidatesFor(history, plan, frontend);
      const std::string counted = graphs.empty() ? "" : *graphs.begin();
      graphs.insert(history.graphs.begin(), history.graphs.end());
      for (const std::string& graph : graphs) {
        uses[graph].Add(
            runs > 0 || trials == 0
                ? PlanUse{.kept = {{plan, graph == counted ? runs : 0}}}
                : PlanUse{.tried = {plan}});
      }
    }
  }
  for (const auto& [graph, history] : legacy)
    uses[graph].kept = history.executed;
  return uses;
}

std::shared_ptr<const Imported> Executions::GraphOf(
    uint64_t text_hash, const std::string& plan) const {
  const auto found = backend.find(text_hash);
  if (found == backend.end()) return nullptr;
  const BackendHistory& history = found->second;
  const std::set<std::string> graphs = CandidatesFor(history, plan, frontend);
  if (graphs.empty()) return nullptr;
  for (const auto& each : std::views::reverse(frontend)) {
    if (each.graph == *graphs.begin() && each.MayLowerTo(history.outline) &&
        HasUidsOf(*each.imported, *history.outline))
      return each.imported;
  }
  return history.imported;
}

CallCounts Executions::Calls() const {
  CallCounts calls{.left_out = unnamed};
  for (const auto& [graph, history] : legacy)
    calls.by_graph[graph] = history.calls;
  bool backend_saw_calls = !unnamed.empty();
  for (const auto& [text, history] : backend) {
    for (const auto& [plan, count] : history.executed) {
      backend_saw_calls = true;
      const std::set<std::string> graphs =
          CandidatesFor(history, plan, frontend);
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

std::set<std::string> Executions::GraphsSeenAligned() const {
  std::set<std::string> aligned;
  std::set<std::string> unaligned;
  for (const FrontendHistory& of_frontend : frontend) {
    for (const auto& [text, history] : backend) {
      if (of_frontend.MayLowerTo(history.outline))
        (history.outline->has_default_alignment ? aligned : unaligned)
            .insert(of_frontend.graph);
    }
  }
  for (const std::string& graph : unaligned) aligned.erase(graph);
  return aligned;
}

bool Executions::HasFrontendGraphOf(
    const std::optional<GraphOutline>& of_backend) const {
  return std::ranges::any_of(frontend, [&](const FrontendHistory& of_frontend) {
    return of_frontend.MayLowerTo(of_backend);
  });
}

}  // namespace tensorsift::importer

// Draws a sample of graphs, and compares the engines that two libraries offer
// for them.

#include "fuzz/campaign/new_engines.h"

#include <algorithm>
#include <vector>

#include "engine/graph/status_macros.h"
#include "engine/graph/validator.h"
#include "fuzz/generate/generator.h"
#include "fuzz/judge/pair_features.h"

namespace tensorsift::campaign {

namespace {

// Attention's engines get other numbers with each release, so a new number says
// nothing there. A legacy call has no engines.
bool HasStableEngines(const Graph& graph) {
  const Topology topology(graph);
  return graph.api == Api::kGraphApi && !FindViolation(topology) &&
         !topology.Has(Family::kAttention) && !topology.Has(Family::kMma);
}

std::vector<Graph> DrawSample(const CampaignOptions& options) {
  constexpr int kGraphsOfEachFocus = 25;
  generate::Rng rng(options.seed);
  std::vector<Graph> graphs;
  for (const generate::Focus focus :
       options.focuses.empty() ? generate::DefaultFocuses() : options.focuses) {
    for (int i = 0; i < kGraphsOfEachFocus; ++i) {
      Graph graph = generate::Generate(rng, focus).graph;
      graph.usage = {};
      if (HasStableEngines(graph)) graphs.push_back(std::move(graph));
    }
  }
  return graphs;
}

absl::StatusOr<std::set<std::string>> OfferedEngines(
    worker::WorkerOptions options, const std::vector<Graph>& graphs) {
  // A graph that is slow to plan is not worth the campaign's wait.
  options.plan_deadline = absl::Seconds(5);
  options.retries_hangs = false;
  TS_ASSIGN_OR_RETURN(const auto worker, worker::WorkerClient::Open(options));
  std::set<std::string> engines;
  for (const Graph& graph : graphs) {
    for (const PlanOffer& offer :
         worker->Plan(graph, graph.api).value_or(std::vector<PlanOffer>()))
      engines.insert(judge::EngineKeyOf(graph, offer.name));
  }
  return engines;
}

}  // namespace

absl::StatusOr<std::set<std::string>> FindNewEngines(
    const CampaignOptions& options) {
  const std::vector<Graph> graphs = DrawSample(options);
  TS_ASSIGN_OR_RETURN(std::set<std::string> engines,
                      OfferedEngines(options.worker, graphs));
  TS_ASSIGN_OR_RETURN(const std::set<std::string> old,
                      OfferedEngines(*options.baseline_library, graphs));
  std::erase_if(
      engines, [&](const std::string& engine) { return old.contains(engine); });
  return engines;
}

}  // namespace tensorsift::campaign

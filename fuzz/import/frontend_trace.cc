// Recognises the frontend's lines about building and executing plans, and
// credits each to a graph.

#include "fuzz/import/frontend_trace.h"

#include <cstdint>
#include <utility>
#include <vector>

#include <absl/strings/numbers.h>

#include "fuzz/import/log_line.h"
#include "fuzz/import/plan_name.h"

namespace tensorsift::importer {

void FrontendTrace::TakeGraph(const nlohmann::json& logged,
                              const absl::StatusOr<Imported>& imported) {
  building_ = executions_.frontend.size();
  is_lowered_ = false;
  FrontendHistory& history = executions_.frontend.emplace_back();
  if (imported.ok())
    history = {.graph = imported->Key(),
               .outline = OutlineOfFrontend(imported->graph),
               .imported = std::make_shared<Imported>(*imported)};
  history.why_not_imported = std::string(imported.status().message());
  if (logged.contains("graph_uid"))
    by_uid_[logged.at("graph_uid").dump()] = *building_;
}

void FrontendTrace::TakeLowering(absl::string_view line, bool has_json) {
  if (!has_json) building_.reset();
  if (!building_) return;
  FrontendHistory& history = executions_.frontend[*building_];
  int64_t operations = 0;
  if (std::exchange(is_lowered_, true)) {
    // A second lowering without a new graph means that several graphs were
    // logged before any was built. The log then does not show which graph the
    // operations and plans belong to.
    if (history.outline) history.outline->operations.reset();
    history.built.clear();
    building_.reset();
  } else if (history.outline &&
             absl::SimpleAtoi(TextBetween(line, " has ", " ").value_or(""),
                              &operations)) {
    history.outline->operations = operations;
  }
}

void FrontendTrace::TakeLine(absl::string_view line) {
  if (const auto built = TextBetween(
          line, "CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR : ", ",")) {
    Built(*built);
  } else if (const auto uid =
                 TextBetween(line, "INFO: Executing graph_uid ", " ")) {
    // A plan that was read from a cache has no graph in the log.
    if (by_uid_.try_emplace(*uid, executions_.frontend.size()).second)
      executions_.frontend.push_back(
          {.why_not_imported = "the plan was read from a cache, and its graph "
                               "is not in the log"});
    executing_ = by_uid_.at(*uid);
  } else if (const auto executed =
                 TextBetween(line, "INFO: Executing ", "...")) {
    Executed(*executed);
  }
}

void FrontendTrace::Built(const std::string& tag) {
  const std::optional<std::string> plan = PlanInTag(tag);
  if (!plan || !building_) return;
  FrontendHistory& history = executions_.frontend[*building_];
  history.built.insert(*plan);
  builders_[tag].try_emplace(history.graph, *building_);
}

void FrontendTrace::Executed(const std::string& tag) {
  const std::optional<std::string> plan = PlanInTag(tag);
  if (!plan) return;
  if (const auto named = std::exchange(executing_, std::nullopt)) {
    ++executions_.frontend[*named].executed[*plan];
    return;
  }
  if (const auto& builders = builders_[tag]; builders.size() == 1) {
    FrontendHistory& history = executions_.frontend[builders.begin()->second];
    if (history.built.contains(*plan)) ++history.executed[*plan];
    return;
  }
  // Several graphs built this plan. Programs build a graph when they first need
  // it, so if just one of them has yet to run the plan, the execution is
  // probably that graph's.
  std::vector<FrontendHistory*> waiting;
  for (const auto& [graph, index] : builders_[tag]) {
    FrontendHistory& history = executions_.frontend[index];
    if (history.built.contains(*plan) && !history.executed.contains(*plan) &&
        !history.likely_executed.contains(*plan))
      waiting.push_back(&history);
  }
  if (waiting.size() == 1) waiting.front()->likely_executed.insert(*plan);
}

}  // namespace tensorsift::importer

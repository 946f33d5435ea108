#include "fuzz/import/frontend_trace.h"

#include <cstdint>
#include <utility>
#include <vector>

#include <absl/strings/numbers.h>

#include "fuzz/import/plan_name.h"

namespace tensorsift {
namespace {

// What lies between the two, or from the first to the line's end.
std::optional<std::string> Between(absl::string_view line,
                                   absl::string_view before,
                                   absl::string_view after) {
  const size_t start = line.find(before);
  if (start == absl::string_view::npos) return std::nullopt;
  line.remove_prefix(start + before.size());
  return std::string(line.substr(0, line.find(after)));
}

}  // namespace

void FrontendTrace::TakeGraph(const nlohmann::json& logged,
                              const absl::StatusOr<Imported>& imported) {
  building_ = executions_.frontend.size();
  is_lowered_ = false;
  FrontendHistory& history = executions_.frontend.emplace_back();
  if (imported.ok())
    history = {imported->Key(), OutlineOfWhole(imported->graph)};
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
    // Several graphs were logged before any was built, so nothing says whose
    // operations and plans these were.
    if (history.outline) history.outline->operations.reset();
    history.built.clear();
    building_.reset();
  } else if (history.outline &&
             absl::SimpleAtoi(Between(line, " has ", " ").value_or(""),
                              &operations)) {
    history.outline->operations = operations;
  }
}

void FrontendTrace::TakeLine(absl::string_view line) {
  if (const auto built =
          Between(line, "CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR : ", ",")) {
    Built(*built);
  } else if (const auto uid =
                 Between(line, "INFO: Executing graph_uid ", " ")) {
    // A plan that was read from a cache has no graph in the log.
    if (by_uid_.try_emplace(*uid, executions_.frontend.size()).second)
      executions_.frontend.push_back(
          {.why_not_imported = "the plan was read from a cache, and its graph "
                               "is not in the log"});
    executing_ = by_uid_.at(*uid);
  } else if (const auto executed = Between(line, "INFO: Executing ", "...")) {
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
  // Programs build a graph when they first need it. So the execution is that
  // of the one builder which has yet to run the plan, if there is just one.
  std::vector<FrontendHistory*> waiting;
  for (const auto& [graph, index] : builders_[tag]) {
    FrontendHistory& history = executions_.frontend[index];
    if (history.built.contains(*plan) && !history.executed.contains(*plan) &&
        !history.likely_executed.contains(*plan))
      waiting.push_back(&history);
  }
  if (waiting.size() == 1) waiting.front()->likely_executed.insert(*plan);
}

}  // namespace tensorsift

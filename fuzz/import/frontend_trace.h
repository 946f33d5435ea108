// Follows a frontend log to learn which plans each graph built and executed.

#ifndef TENSORSIFT_FUZZ_IMPORT_FRONTEND_TRACE_H_
#define TENSORSIFT_FUZZ_IMPORT_FRONTEND_TRACE_H_

#include <cstddef>
#include <map>
#include <optional>
#include <string>

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>
#include <nlohmann/json.hpp>

#include "fuzz/import/executions.h"
#include "fuzz/import/imported.h"

namespace tensorsift::importer {

// Reads the frontend's log of one process, and adds its graphs and plans to an
// Executions. Newer frontends log which graph they execute. Older ones log only
// the plan's tag, such as "ConvFwd_eng71_k2=1", so the execution is credited to
// the graph that built a plan with that tag.
class FrontendTrace {
 public:
  explicit FrontendTrace(Executions& executions) : executions_(executions) {}

  // Takes a graph's JSON and the result of importing it. `logged` is null if
  // the JSON could not be parsed.
  void TakeGraph(const nlohmann::json& logged,
                 const absl::StatusOr<Imported>& imported);
  // Takes the line that ends the lowering of a graph to the backend. `has_json`
  // is false for the frontend's older interface, which logs that line but no
  // JSON.
  void TakeLowering(absl::string_view line, bool has_json);
  // Takes any other line of the frontend.
  void TakeLine(absl::string_view line);

 private:
  void Built(const std::string& tag);
  void Executed(const std::string& tag);

  Executions& executions_;

  // Each size_t below is an index into `executions_.frontend`.
  std::optional<size_t> building_;  // The graph that new plans belong to.
  bool is_lowered_ = false;         // Whether that graph has been lowered.
  std::map<std::string, size_t> by_uid_;
  std::optional<size_t> executing_;  // The graph named for the next execution.
  // For each plan's tag, the graphs that built it, by their Imported::Key.
  std::map<std::string, std::map<std::string, size_t>> builders_;
};

}  // namespace tensorsift::importer

#endif  // TENSORSIFT_FUZZ_IMPORT_FRONTEND_TRACE_H_

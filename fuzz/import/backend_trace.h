#ifndef TENSORSIFT_FUZZ_IMPORT_BACKEND_TRACE_H_
#define TENSORSIFT_FUZZ_IMPORT_BACKEND_TRACE_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>
#include <nlohmann/json.hpp>

#include "fuzz/import/executions.h"
#include "fuzz/import/imported.h"
#include "fuzz/import/plan_name.h"

namespace tensorsift {

// Follows one backend log for the plans that were executed.
//
// An execution spells its graph as indented text, and most have no JSON. But
// the same text is logged when the graph is finalized, and the next record of
// that thread is its JSON. So the text is only hashed, and never parsed.
class BackendTrace {
 public:
  explicit BackendTrace(Executions& executions) : executions_(executions) {}

  // Takes the whole JSON of an "apiLog" line.
  void TakeGraph(const nlohmann::json& logged,
                 const absl::StatusOr<Imported>& imported);
  void TakeLine(absl::string_view line);
  void Finish();
  // Whether the log has stopped within a record, though its earlier records
  // were whole.
  bool EndsWithinRecord() const {
    return has_whole_record_ && !record_.function.empty();
  }

 private:
  struct Execution {
    uint64_t text;
    LoggedPlan plan;
  };
  // From "I! CuDNN (v91900 56) function" to the line that names the thread.
  struct Record {
    std::string function;
    std::optional<uint64_t> text;       // The hash of its graph.
    std::optional<size_t> graph_depth;  // Set while that graph lasts.
    std::optional<std::string> graph;   // Of its JSON, as in BackendHistory.
    std::optional<GraphOutline> outline;
    std::optional<LoggedPlan> plan;
    bool declined = false;
    bool has_arguments = false;  // A record of a status or a warning has none.
    std::string why_not_imported;
  };
  struct Thread {
    std::optional<uint64_t> text;  // Of its last record.
    // Its status comes in a later record.
    std::optional<Execution> pending;
    // It has made a call whose graph or plan could not be read.
    bool has_unread_call = false;
  };

  void TakeField(absl::string_view line);
  void EndRecord(const std::string& thread_name);
  void Settle(Thread& thread);

  Executions& executions_;
  Record record_;
  bool has_whole_record_ = false;
  std::map<std::string, Thread> threads_;
};

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_IMPORT_BACKEND_TRACE_H_

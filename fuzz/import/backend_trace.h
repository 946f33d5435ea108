// Follows a backend log to learn which plans the program executed on which
// graphs.

#ifndef TENSORSIFT_FUZZ_IMPORT_BACKEND_TRACE_H_
#define TENSORSIFT_FUZZ_IMPORT_BACKEND_TRACE_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>
#include <nlohmann/json.hpp>

#include "fuzz/import/executions.h"
#include "fuzz/import/imported.h"
#include "fuzz/import/plan_name.h"

namespace tensorsift::importer {

// Reads the backend's log of one process, and adds what was executed to an
// Executions.
//
// The record of an execution describes its graph as indented text, and usually
// has no JSON. But the same text is logged when the graph is finalized, and the
// next record of that thread is the graph's JSON. So the text is never parsed:
// its hash is enough to link an execution to the JSON.
class BackendTrace {
 public:
  struct Execution {
    uint64_t text_hash;
    std::string plan;
  };

  explicit BackendTrace(Executions& executions) : executions_(executions) {}

  // Takes the whole JSON of an "apiLog" line, the result of importing its
  // graph, and that graph's outline.
  void TakeGraph(const nlohmann::json& logged,
                 const absl::StatusOr<Imported>& imported,
                 const std::optional<GraphOutline>& outline);
  // Takes any other line of the log.
  void TakeLine(absl::string_view line);
  // From now on, executions in the log are not counted. The caller gets each
  // from TakeExecution, and counts it as often as it runs.
  void HoldExecutions() { holds_executions_ = true; }
  // Returns the execution that the latest lines describe. Fails if they do not
  // name its graph and its plan.
  absl::StatusOr<Execution> TakeExecution();
  // Counts an execution on the thread with this name, or as a part of
  // `cuda_graph` if that is not null.
  void Count(const absl::StatusOr<Execution>& execution,
             const std::string& thread_name, CudaGraph* cuda_graph = nullptr);
  // Call this at the end of the log, to count the executions that are pending.
  void Finish();
  // Whether the log stops in the middle of a record. A log in which no record
  // has its last line is taken for an excerpt, and gives false.
  bool EndsWithinRecord() const {
    return has_whole_record_ && !record_.function.empty();
  }

 private:
  // What the log says of one call: the lines from "I! CuDNN (v91900 56)
  // function" to the one that names the process and the thread.
  struct Record {
    std::string function;
    // The hash of the indented text that describes the call's graph.
    std::optional<uint64_t> text_hash;
    // The indentation of that text's heading, while the text is being read.
    std::optional<size_t> graph_depth;
    // Imported::Key of the record's JSON, or "" if that could not be imported.
    std::optional<std::string> graph;
    std::optional<GraphOutline> outline;
    std::optional<LoggedPlan> plan;
    bool declined = false;  // Whether cuDNN refused to run the plan.
    // False for a record that only reports a status or a warning.
    bool has_arguments = false;
    std::string why_not_imported;
    std::shared_ptr<const Imported> imported;
  };
  struct Thread {
    // The `text_hash` of the thread's previous record.
    std::optional<uint64_t> text_hash;
    // An execution that is not yet counted, because a later record may report
    // that cuDNN refused it.
    std::optional<absl::StatusOr<Execution>> pending;
    // Whether the thread has made a call to execute that is not yet counted,
    // even one whose graph or plan could not be read.
    bool has_uncounted_call = false;
    Burst burst;
    uint64_t burst_text_hash = 0;  // Of the latest execution in `burst`.
    std::map<std::string, uint64_t> text_hash_by_plan;  // For all of those.
  };

  // Whether both hashes stand for one graph. A graph has two, because some
  // engines log it as indented text and others as JSON.
  bool IsSameGraph(uint64_t text_hash, uint64_t other) const;
  // Takes a line from inside a record, without its prefix "i! ".
  void TakeField(absl::string_view line);
  void EndRecord(const std::string& thread_name);
  // Counts or holds the thread's execution that is not yet counted, if any.
  void CountPending(const std::string& thread_name);
  void EndBurst(Thread& thread);

  Executions& executions_;
  Record record_;
  bool has_whole_record_ = false;
  bool holds_executions_ = false;
  std::optional<absl::StatusOr<Execution>> held_;
  std::map<std::string, Thread> threads_;
};

}  // namespace tensorsift::importer

#endif  // TENSORSIFT_FUZZ_IMPORT_BACKEND_TRACE_H_

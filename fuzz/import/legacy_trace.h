// Follows a backend log to learn which legacy calls the program made.

#ifndef TENSORSIFT_FUZZ_IMPORT_LEGACY_TRACE_H_
#define TENSORSIFT_FUZZ_IMPORT_LEGACY_TRACE_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <absl/functional/function_ref.h>
#include <absl/strings/string_view.h>

#include "fuzz/import/legacy_call.h"
#include "fuzz/import/legacy_functions.h"
#include "fuzz/import/log_reader.h"

namespace tensorsift::importer {

// Reads the backend's log of one process. Each of the program's legacy calls is
// counted once: in `executions` with the graph that is passed to `take`, or in
// `facts` as left out.
//
// A call is not imported at once, because a backward call may join it, or the
// next record may say that cuDNN refused it.
class LegacyTrace {
 public:
  LegacyTrace(Executions& executions,
              absl::FunctionRef<void(const LoggedGraph&)> take, LogFacts& facts)
      : executions_(executions), take_(take), facts_(facts) {}

  // Takes the line with this number.
  void TakeLine(int64_t number, absl::string_view line);
  // Whether the current record's graph may be one that cuDNN built inside a
  // legacy call, as it does for a convolution. Only the record's last line,
  // which names its thread, can tell.
  bool MayHaveInnerGraph() const {
    return function_.ends_with("Visualize") && !in_legacy_call_.empty();
  }
  // Whether that last line names a thread that is inside a legacy call.
  bool IsInLegacyCall(const std::string& thread) const {
    return in_legacy_call_.contains(thread);
  }
  // Sets the CUDA graph that the next calls are captured into. It may be null.
  void set_cuda_graph(CudaGraph* graph) { cuda_graph_ = graph; }
  // Imports the latest call with the passes before it, and counts nothing.
  absl::StatusOr<LegacyImport> ImportLatestCall() const;
  // Call this at the end of the log, to import the calls that are waiting.
  void Finish();

 private:
  // A forward call and the backward calls that belong to it, or a lone call.
  struct Series {
    std::vector<LoggedCall> calls;
    // How many of the first calls have been counted already. A program may run
    // several backward passes after one forward pass.
    size_t counted = 0;
    size_t bytes = 0;
  };
  // The last call of a thread that may compute something.
  struct LastCall {
    LoggedCall call;
    std::string series;  // Its key in `waiting_`.
  };

  // `thread` is from ThreadIn, or empty if the log lacks it.
  void EndRecord(const std::string& thread);
  void TakeCall(LoggedCall call, const std::string& thread);
  // Forgets the thread's last call if it was to this function.
  void TakeRefusal(const std::string& function, const std::string& thread);
  // Imports and counts the calls of the series that are not yet counted.
  void Count(Series& series);
  void LeaveOut(const LoggedCall& call, absl::string_view reason);
  // Counts and forgets each series that began before this line.
  void CloseSeriesBefore(int64_t line);

  Executions& executions_;
  absl::FunctionRef<void(const LoggedGraph&)> take_;
  LogFacts& facts_;
  std::string function_;  // The function of the record that is being read.
  // The threads that have made a legacy call since their last call of the graph
  // API. The log does not say when a call returns.
  std::set<std::string> in_legacy_call_;
  // The record that is being read, unless it is of no interest.
  std::optional<LoggedCall> record_;
  bool is_error_ = false;    // Whether that record reports an error.
  bool is_refusal_ = false;  // Whether the error means that nothing ran.
  // The last values of the settings that a call's own record lacks.
  std::map<std::string, std::string> settings_;
  std::map<std::string, LastCall> last_calls_;  // By thread.
  std::map<std::string, Series> waiting_;
  size_t waiting_bytes_ = 0;
  std::string latest_series_;  // The key of the series that the latest call
                               // joined, or "".
  CudaGraph* cuda_graph_ = nullptr;
};

}  // namespace tensorsift::importer

#endif  // TENSORSIFT_FUZZ_IMPORT_LEGACY_TRACE_H_

// Reads one log of any kind, and finds the graphs and the executions in it.

#ifndef TENSORSIFT_FUZZ_IMPORT_LOG_READER_H_
#define TENSORSIFT_FUZZ_IMPORT_LOG_READER_H_

#include <cstdint>
#include <istream>
#include <map>
#include <string>

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include "fuzz/import/executions.h"
#include "fuzz/import/imported.h"

namespace tensorsift::importer {

// What a log shows besides its graphs.
struct LogFacts {
  bool has_attention = false;  // As one op, or lowered to several.
  bool is_utf16 = false;
  bool is_cut_short = false;
  bool has_too_many_processes = false;  // If set, reading stopped early.
  bool has_backend_lines = false;
  bool has_frontend_lines = false;

  // How many graphs the frontend lowered to the backend, and how many of those
  // were built through its Graph API. Its older interface logs no JSON.
  int64_t lowered_graphs = 0;
  int64_t lowered_by_graph_api = 0;
  // How many graphs the frontend and the backend each logged as JSON.
  int64_t frontend_json_graphs = 0;
  int64_t backend_json_graphs = 0;

  // The number of legacy calls that no case covers, by the reason.
  std::map<std::string, int64_t> calls_left_out;
  // The versions of cuDNN and the frontend that the frontend's JSON names, if
  // any.
  std::string cudnn;
  std::string frontend;
};

// One graph of a log.
struct LoggedGraph {
  int64_t line = 0;  // The number of the line on which it starts.
  absl::StatusOr<Imported> imported;
  // Set for a graph of the backend's log, to match it with the frontend's log.
  std::optional<GraphOutline> outline;
};

// Reads a frontend log, a backend log or a graph's JSON, a line at a time. Each
// graph is passed to `take`, and the plans that were built and executed are
// added to `executions`. `on_progress` is called about every thousand lines.
LogFacts ReadLog(std::istream& log, Executions& executions,
                 absl::FunctionRef<void(const LoggedGraph&)> take,
                 absl::FunctionRef<void()> on_progress);

}  // namespace tensorsift::importer

#endif  // TENSORSIFT_FUZZ_IMPORT_LOG_READER_H_

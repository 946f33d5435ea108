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

namespace tensorsift {

// What a log shows besides its graphs.
struct LogFacts {
  bool has_attention = false;  // Whole or taken apart.
  bool is_utf16 = false;
  bool is_cut_short = false;
  bool has_too_many_processes = false;  // Reading has stopped there.
  bool has_backend_lines = false;
  bool has_frontend_lines = false;

  // The graphs that the frontend handed to the backend, and how many of them
  // went through its Graph API. Its older interface logs no JSON.
  int64_t lowered_graphs = 0;
  int64_t lowered_by_graph_api = 0;
  int64_t frontend_json_graphs = 0;
  int64_t backend_json_graphs = 0;

  // The calls of functions that compute without a graph, by their name.
  std::map<std::string, int64_t> legacy_calls;
  // The versions that the frontend's JSON names. They may be empty.
  std::string cudnn;
  std::string frontend;
};

// One graph of a log.
struct LoggedGraph {
  int64_t line = 0;  // Where it starts.
  absl::StatusOr<Imported> imported;
  // Set for a graph of the backend's log, which the frontend's may have too.
  std::optional<GraphOutline> outline;
};

// Reads a frontend log, a backend log or a graph's JSON, a line at a time. Each
// graph goes to `take`, and what became of it to `executions`. `on_progress` is
// called now and then.
LogFacts ReadLog(std::istream& log, Executions& executions,
                 absl::FunctionRef<void(const LoggedGraph&)> take,
                 absl::FunctionRef<void()> on_progress);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_IMPORT_LOG_READER_H_

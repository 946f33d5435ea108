// Turns a program's logs into cases, and reports which of the program's calls
// those cases leave out.

#ifndef TENSORSIFT_FUZZ_IMPORT_IMPORTER_H_
#define TENSORSIFT_FUZZ_IMPORT_IMPORTER_H_

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>

#include "engine/graph/case.h"
#include "fuzz/import/capture_record.h"
#include "fuzz/import/executions.h"
#include "fuzz/import/log_reader.h"
#include "fuzz/import/observations.h"
#include "fuzz/import/process_log.h"
#include "fuzz/system/files.h"

namespace tensorsift::importer {

struct ImportedCase {
  std::string file_name;
  std::string place;  // Where the graph was first logged, as "LOG:LINE".
  Case test_case;
  std::set<std::string> assumed;
  // Where the case's values file lies until it is stored. Empty without one.
  sys::Path values_file;
  // For a call that turned finite inputs into NaN or infinity, that output.
  std::string non_finite_tensor;
};

struct ImportResult {
  int64_t graphs = 0;  // How many graphs were read, including repeats.
  bool has_attention = false;
  std::vector<ImportedCase> cases;
  CapturedRun run;
  // See Observations::first_non_finite_input.
  std::string first_non_finite_input;
};

// Reads any number of logs, and makes one case for each distinct graph in them.
class Importer {
 public:
  // `values_folder` receives the values files of a recorded program.
  explicit Importer(sys::Path values_folder = {})
      : observations_(std::move(values_folder)) {}

  // Reads one log. A log that cannot be read is an error, and is also listed in
  // the result as left out. `on_progress` gets the number of the file's bytes
  // that have been read.
  absl::Status Read(const sys::Path& file,
                    absl::FunctionRef<void(int64_t)> on_progress);

  // These five serve the recorder. Follow returns a reader for a log whose
  // lines arrive one by one.
  ProcessLog& Follow(const std::string& name);
  void LeaveOutCall(const std::string& reason) {
    ++executions_.unnamed[reason];
  }
  Executions& executions() { return executions_; }
  Observations& observations() { return observations_; }
  CapturedRun& run() { return run_; }

  // Returns the cases. Call it once, after the last log, because any log may
  // add to what is known of a graph.
  ImportResult Finish();

 private:
  // A graph as it was first logged.
  struct FirstSeen {
    std::string place;
    Imported imported;
  };
  struct FollowedLog {
    std::function<void(const LoggedGraph&)> take;
    std::optional<ProcessLog> reader;
  };
  // A graph that could not be imported from the log in which it appeared. The
  // outline shows whether the frontend's log has it after all.
  struct Skipped {
    LeftOut entry;
    std::optional<GraphOutline> outline;
  };

  void Take(const std::string& place, const LoggedGraph& graph);
  // Adds the cases of one logged graph, which stands for this many calls.
  void AddCasesOf(const FirstSeen& logged, bool is_seen_aligned,
                  const PlanUse& use, int64_t calls,
                  ImportResult& result) const;
  std::vector<LeftOut> WhatIsLeftOut(const CallCounts& calls) const;

  int64_t graphs_ = 0;
  Executions executions_;
  Observations observations_;
  CapturedRun run_;
  std::deque<std::pair<std::string, LogFacts>> logs_;  // Each with its name.
  std::deque<FollowedLog> followed_logs_;
  std::vector<LeftOut> unreadable_logs_;  // One entry for each reason.
  std::vector<FirstSeen> distinct_graphs_;
  std::set<std::string> keys_;  // Of `distinct_graphs_`.
  std::map<std::string, std::vector<Skipped>> skipped_;  // By reason.
};

}  // namespace tensorsift::importer

#endif  // TENSORSIFT_FUZZ_IMPORT_IMPORTER_H_

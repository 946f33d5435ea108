// Turns a program's logs into cases, and reports which of the program's calls
// those cases leave out.

#ifndef TENSORSIFT_FUZZ_IMPORT_IMPORTER_H_
#define TENSORSIFT_FUZZ_IMPORT_IMPORTER_H_

#include <cstdint>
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
#include "fuzz/system/files.h"

namespace tensorsift::importer {

struct ImportedCase {
  std::string file_name;
  std::string place;  // Where the graph was first logged, as "LOG:LINE".
  Case test_case;
  std::set<std::string> assumed;
};

struct ImportResult {
  int64_t graphs = 0;  // How many graphs were read, including repeats.
  bool has_attention = false;
  std::vector<ImportedCase> cases;
  CapturedRun run;
};

// Reads any number of logs, and makes one case for each distinct graph in them.
class Importer {
 public:
  // Reads one log. A log that cannot be read is an error, and is also listed in
  // the result as left out. `on_progress` gets the number of the file's bytes
  // that have been read.
  absl::Status Read(const sys::Path& file,
                    absl::FunctionRef<void(int64_t)> on_progress);

  // Returns the cases. Call it after the last log, because any log may add to
  // what is known of a graph.
  ImportResult Finish() const;

 private:
  // A graph that could not be imported from the log in which it appeared. The
  // outline shows whether the frontend's log has it after all.
  struct Skipped {
    LeftOut entry;
    std::optional<GraphOutline> outline;
  };

  void Take(const std::string& place, const LoggedGraph& graph);
  // Adds a case for `imported` unless it has one. The case gets the executed
  // plans of `logged`, which is the same graph or the one that it was derived
  // from.
  void Keep(const std::string& place, const Imported& imported,
            const Imported& logged);
  std::vector<LeftOut> WhatIsLeftOut(const CallCounts& calls) const;

  int64_t graphs_ = 0;
  Executions executions_;
  std::vector<std::pair<std::string, LogFacts>> logs_;  // Each with its name.
  std::set<std::string> readable_logs_;   // The value for CapturedRun::logs.
  std::vector<LeftOut> unreadable_logs_;  // One entry for each reason.
  std::vector<ImportedCase> cases_;  // As yet without their executed plans.
  // For each case's file name, the keys of the logged graphs whose executed
  // plans the case gets.
  std::map<std::string, std::set<std::string>> logged_as_;
  std::map<std::string, std::vector<Skipped>> skipped_;  // By reason.
};

}  // namespace tensorsift::importer

#endif  // TENSORSIFT_FUZZ_IMPORT_IMPORTER_H_

#ifndef TENSORSIFT_FUZZ_IMPORT_IMPORTER_H_
#define TENSORSIFT_FUZZ_IMPORT_IMPORTER_H_

// Reads a program's logs, and says which cases they make and what those leave
// out.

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

namespace tensorsift {

struct ImportedCase {
  std::string file_name;
  std::string place;  // A log's name and a line.
  Case test_case;
  std::set<std::string> assumed;
};

struct ImportResult {
  int64_t graphs = 0;  // Those read, with their repeats.
  bool has_attention = false;
  std::vector<ImportedCase> cases;
  CapturedRun run;
};

class Importer {
 public:
  // A log that cannot be read is an error, and is also among what is left out.
  // `on_progress` is told how many of the file's bytes have been read.
  absl::Status Read(const Path& file,
                    absl::FunctionRef<void(int64_t)> on_progress);

  // Call it after the last log, as any of them may say more of a graph.
  ImportResult Finish() const;

 private:
  struct Found {
    std::string file_name;
    std::string place;
    Imported imported;
    std::set<std::string> logged_as;  // The graphs whose plans it takes.
  };
  // A graph that could not be imported from the log that it was met in.
  struct Skipped {
    LeftOut entry;
    std::optional<GraphOutline> outline;
  };

  void Take(const std::string& place, const LoggedGraph& graph);
  void Keep(const std::string& place, const Imported& imported,
            const Imported& logged);
  std::vector<LeftOut> WhatIsLeftOut(const CallCounts& calls) const;

  int64_t graphs_ = 0;
  Executions executions_;
  std::vector<std::pair<std::string, LogFacts>> logs_;  // Each with its name.
  std::set<std::string> readable_logs_;  // As CapturedRun::logs has them.
  std::vector<LeftOut> unreadable_logs_;
  std::vector<Found> found_;
  std::map<std::string, size_t> indices_;  // Into `found_`, by file name.
  std::map<std::string, std::vector<Skipped>> skipped_;  // By reason.
};

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_IMPORT_IMPORTER_H_

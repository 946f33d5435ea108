// The file capture.json, which lies beside the cases that `capture` and
// `import` write. It records how many of the program's calls those cases cover,
// and what they leave out.

#ifndef TENSORSIFT_FUZZ_IMPORT_CAPTURE_RECORD_H_
#define TENSORSIFT_FUZZ_IMPORT_CAPTURE_RECORD_H_

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>
#include <nlohmann/json.hpp>

namespace tensorsift::importer {

inline constexpr const char* kCaptureFile = "capture.json";

// Something that the program did in cuDNN and that no case covers.
struct LeftOut {
  std::string reason;
  // Where it first appeared: a log's name, perhaps with a line number.
  std::string first;
  int64_t count = 1;  // How often it appeared in the logs.
  int64_t calls = 0;  // How many of the program's calls it accounts for.

  bool operator==(const LeftOut&) const = default;
};

// The plans that a program ran on one graph.
struct PlanUse {
  // The plans whose results it used, with how often it ran each for them.
  std::map<std::string, int64_t> kept;
  // The plans that only its autotuner ran.
  std::set<std::string> tried;

  // Adds the plans and the runs of `other`. A plan that either has kept is
  // kept.
  void Add(const PlanUse& other);
  // Returns the kept and the tried plans.
  std::vector<std::string> Plans() const;
  int64_t Runs() const;  // Of all kept plans.
  bool operator==(const PlanUse&) const = default;
};

// What one run of a program did with one case.
struct CaseUse : PlanUse {
  // Identifies the graph without its lengths and values. The cases that differ
  // only in those have the same plans.
  std::string graph;

  bool operator==(const CaseUse&) const = default;
};

// One run of `capture`, or one of `import`.
struct CapturedRun {
  std::string id;
  std::string program;  // The program's file name. Empty for an import.
  // For an import, the name and the size of each log that could be read.
  std::set<std::string> logs;
  // The versions of cuDNN and of the frontend. Each is empty if no log names
  // it.
  std::string cudnn;
  std::string frontend;
  // How the program ended, such as "exit code 0". Empty for an import.
  std::string ended;
  // The file name of each case, and how many of the program's calls it covers.
  std::map<std::string, int64_t> cases;
  std::vector<LeftOut> left_out;
  // What the logs did not say, and what was assumed in its place.
  std::set<std::string> assumed;
  // By the case's file name. Records in format 1 have none.
  std::map<std::string, CaseUse> uses;
  // The folders from which the program loaded cuDNN's libraries. Empty unless
  // the recorder saw that.
  std::set<std::string> library_folders;
  // How many plans the program built, and how long it spent in cuDNN for that.
  // Only the recorder measures them.
  int64_t built_plans = 0;
  double build_seconds = 0;

  // Returns the number of calls that the logs showed, covered or not:
  // executions of graphs, and calls of legacy functions.
  int64_t calls() const;
  bool operator==(const CapturedRun&) const = default;
};

// The contents of capture.json.
using CaptureRecord = std::vector<CapturedRun>;

std::string FormatCaptureRecord(const CaptureRecord& record);
absl::StatusOr<CaptureRecord> ParseCaptureRecord(absl::string_view text);

// NOLINTBEGIN(readability-identifier-naming): the library fixes these names.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LeftOut, reason, first, count, calls)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PlanUse, kept, tried)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CaseUse, kept, tried, graph)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CapturedRun, id, program, logs, cudnn,
                                   frontend, ended, cases, left_out, assumed,
                                   uses, library_folders, built_plans,
                                   build_seconds)
// NOLINTEND(readability-identifier-naming)

}  // namespace tensorsift::importer

#endif  // TENSORSIFT_FUZZ_IMPORT_CAPTURE_RECORD_H_

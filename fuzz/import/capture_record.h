#ifndef TENSORSIFT_FUZZ_IMPORT_CAPTURE_RECORD_H_
#define TENSORSIFT_FUZZ_IMPORT_CAPTURE_RECORD_H_

// capture.json, which lies beside the cases that `capture` and `import` write.
// It says how much of the program those cases stand for.

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>
#include <nlohmann/json.hpp>

namespace tensorsift {

inline constexpr const char* kCaptureFile = "capture.json";

// Something that the program did in cuDNN, and that no case stands for.
struct LeftOut {
  std::string reason;
  // Where it was first met: a log's name, and perhaps a line.
  std::string first;
  int64_t count = 1;  // How often it was met.
  int64_t calls = 0;  // How many of the program's calls it takes in.

  bool operator==(const LeftOut&) const = default;
};

// One run of `capture`, or one of `import`.
struct CapturedRun {
  std::string id;
  std::string program;  // Its file's name. Empty for an import.
  // For an import, the name and the size of each log that could be read.
  std::set<std::string> logs;
  // The versions are empty where no log names them.
  std::string cudnn;
  std::string frontend;
  std::string ended;  // Such as "exit code 0". Empty for an import.
  // The file name of each case, and how many calls it stands for.
  std::map<std::string, int64_t> cases;
  std::vector<LeftOut> left_out;
  std::set<std::string> assumed;

  // The executions of graphs and the calls of legacy functions that were seen.
  int64_t calls() const;
  bool operator==(const CapturedRun&) const = default;
};

using CaptureRecord = std::vector<CapturedRun>;

std::string FormatCaptureRecord(const CaptureRecord& record);
absl::StatusOr<CaptureRecord> ParseCaptureRecord(absl::string_view text);

// NOLINTNEXTLINE(readability-identifier-naming): the library fixes these names.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LeftOut, reason, first, count, calls)

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_IMPORT_CAPTURE_RECORD_H_

// Says whether a graph is valid, documented and free of known issues, without
// executing it.

#ifndef TENSORSIFT_FUZZ_CHECK_CHECK_H_
#define TENSORSIFT_FUZZ_CHECK_CHECK_H_

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "engine/graph/support.h"
#include "engine/graph/validator.h"
#include "fuzz/check/checked_library.h"
#include "fuzz/judge/exposure.h"
#include "fuzz/setup/run_config.h"

namespace tensorsift::check {

struct CheckConfig : setup::RunConfig {
  AskedPlatform platform;
};

// A known issue whose rule a graph meets.
struct IssueMatch {
  const KnownIssue* issue;
  judge::Exposure exposure;
  Advice advice;
  // Whether a plan that the program may run has the issue, and the case's data
  // can trigger it.
  bool hits_case;
};

struct CheckResult {
  const CheckedLibrary* library;  // The release that the answer is for.
  MaybeViolation violation;
  // The remaining fields are filled in for a valid graph only.
  std::optional<Support> support;
  std::vector<std::string> traits;
  std::vector<IssueMatch> matches;

  // Whether the graph is valid and no known issue hits the case.
  bool IsClean() const;
};

// Checks cases. Each is checked against the release that the
// config names, or else the one that the case was captured on, or else the one
// on this machine. Results point into the checker.
class StaticChecker {
 public:
  // Fails if the known issues cannot be read, or if the config names a cuDNN
  // that cannot be loaded.
  static absl::StatusOr<StaticChecker> Open(CheckConfig config);

  CheckResult Check(const Case& test_case);
  // Returns one result for each case. Planning takes most of the time, so a
  // long list is spread over the config's jobs.
  std::vector<CheckResult> CheckAll(const std::vector<Case>& cases);

  // Returns each release that cases were checked against so far, once for each
  // reason for which it was chosen.
  std::vector<const CheckedLibrary*> Libraries() const;

 private:
  StaticChecker(CheckConfig config, KnownIssues issues);
  CheckedLibrary& LibraryFor(const Case& test_case);

  CheckConfig config_;
  KnownIssues issues_;
  // These two describe the cuDNN on this machine.
  std::optional<Version> local_version_;
  bool is_local_jit_only_;
  using LibraryKey = std::pair<std::optional<Version>, std::string>;
  std::map<LibraryKey, CheckedLibrary> libraries_;
  // The checkers of the other jobs, each with planners of its own.
  std::vector<std::unique_ptr<StaticChecker>> helpers_;
};

}  // namespace tensorsift::check

#endif  // TENSORSIFT_FUZZ_CHECK_CHECK_H_

#ifndef TENSORSIFT_FUZZ_CLI_CHECKED_LIBRARY_H_
#define TENSORSIFT_FUZZ_CLI_CHECKED_LIBRARY_H_

// The cuDNN that `check` answers for: its known issues and its default plans.

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "engine/rules/known_issue.h"
#include "fuzz/cli/advice.h"
#include "fuzz/worker/client.h"

namespace tensorsift {

class CheckedLibrary {
 public:
  // `source` says why this release was chosen. A program that was captured on
  // the release may have any frontend, so with `any_frontend` the issues of
  // each count.
  CheckedLibrary(AskedPlatform platform, std::string source, bool any_frontend,
                 const KnownIssues& issues, WorkerOptions worker);

  const AskedPlatform& platform() const { return platform_; }
  const KnownIssues& live_issues() const { return live_issues_; }
  // Sentences on what of the platform was never tried.
  const std::vector<std::string>& untried() const { return untried_; }

  // Starts cuDNN when an answer first depends on its heuristics. Null if the
  // library here is not the one asked about.
  Engine* Planner();

  // Says which release the answers are for, and whose default plans they
  // assume.
  std::string Describe() const;

 private:
  absl::StatusOr<std::unique_ptr<WorkerClient>> OpenPlanner() const;

  AskedPlatform platform_;
  std::string source_;
  KnownIssues live_issues_;
  std::vector<std::string> untried_;
  WorkerOptions worker_;
  std::optional<absl::StatusOr<std::unique_ptr<WorkerClient>>> planner_;
};

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_CLI_CHECKED_LIBRARY_H_

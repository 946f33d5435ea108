// One release of cuDNN that `tensorsift check` answers for, with its known
// issues and its default plans.

#ifndef TENSORSIFT_FUZZ_CHECK_CHECKED_LIBRARY_H_
#define TENSORSIFT_FUZZ_CHECK_CHECKED_LIBRARY_H_

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "engine/rules/known_issue.h"
#include "fuzz/check/advice.h"
#include "fuzz/worker/client.h"

namespace tensorsift::check {

class CheckedLibrary {
 public:
  // `source` is a phrase for Describe that says why this release was chosen.
  // With `any_frontend`, the issues of both the older and the pinned frontend
  // count, as is needed for a captured program, which may use either.
  CheckedLibrary(AskedPlatform platform, std::string source, bool any_frontend,
                 const KnownIssues& issues, worker::WorkerOptions worker);

  const AskedPlatform& platform() const { return platform_; }
  const KnownIssues& live_issues() const { return live_issues_; }
  // The sentences of DescribeWhatIsUntried.
  const std::vector<std::string>& untried() const { return untried_; }

  // Returns an executor that plans with this release, and starts it on the
  // first call. Returns null if the cuDNN or the GPU on this machine is not the
  // one asked about.
  Executor* Planner();
  enum class PlannerState : uint8_t { kNotNeeded, kOpen, kUnavailable };
  PlannerState planner_state() const;
  // Whether a planner is open, and further ones could be opened beside it.
  bool CanPlanInParallel() const;

  // Says which release the answers are for, and whose default plans they
  // assume.
  std::string Describe() const;

 private:
  absl::StatusOr<std::unique_ptr<worker::WorkerClient>> OpenPlanner() const;

  AskedPlatform platform_;
  std::string source_;
  KnownIssues live_issues_;
  std::vector<std::string> untried_;
  worker::WorkerOptions worker_;
  std::optional<absl::StatusOr<std::unique_ptr<worker::WorkerClient>>> planner_;
};

}  // namespace tensorsift::check

#endif  // TENSORSIFT_FUZZ_CHECK_CHECKED_LIBRARY_H_

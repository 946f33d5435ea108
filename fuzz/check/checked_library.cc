// Selects the known issues of a release, and starts that release when its
// heuristics are needed.

#include "fuzz/check/checked_library.h"

#include <algorithm>
#include <utility>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "engine/graph/status_macros.h"
#include "engine/rules/live_issues.h"
#include "fuzz/worker/frontends.h"

namespace tensorsift::check {

namespace {

// Whether this machine's plans hold for the GPU that is asked about. `found` is
// the machine's own GPU. Without one, cuDNN plans for the chosen profile, if
// there is one.
bool CanPlanFor(const std::string& asked, const std::string& found,
                const GpuProfile* profile) {
  if (found.empty()) return asked.empty() || profile != nullptr;
  return asked.empty() || IsGpuModel(found, asked);
}

void AddMissing(KnownIssues more, KnownIssues& issues) {
  for (KnownIssue& issue : more) {
    if (std::ranges::count(issues, issue.id, &KnownIssue::id) == 0)
      issues.push_back(std::move(issue));
  }
}

}  // namespace

CheckedLibrary::CheckedLibrary(AskedPlatform platform, std::string source,
                               bool any_frontend, const KnownIssues& issues,
                               worker::WorkerOptions worker)
    : platform_(std::move(platform)),
      source_(std::move(source)),
      untried_(DescribeWhatIsUntried(issues, platform_)),
      worker_(std::move(worker)) {
  Platform resolved = platform_.Resolved();
  live_issues_ = LiveIssuesOn(issues, resolved);
  if (any_frontend) {
    resolved.frontend = worker::UsualFrontendOf({});
    AddMissing(LiveIssuesOn(issues, resolved), live_issues_);
  }
  if (platform_.cudnn) return;
  // If the release is not known, the issues of every release count.
  KnownIssues of_cudnn = issues;
  std::erase_if(of_cudnn, [](const KnownIssue& issue) {
    return issue.library != Library::kCudnn || issue.only_jit;
  });
  AddMissing(std::move(of_cudnn), live_issues_);
}

absl::StatusOr<std::unique_ptr<worker::WorkerClient>>
CheckedLibrary::OpenPlanner() const {
  worker::WorkerOptions options = worker_;
  options.plan_deadline = absl::Seconds(10);
  TS_ASSIGN_OR_RETURN(auto worker, worker::WorkerClient::Open(options));
  const Environment& found = worker->environment();
  if (platform_.cudnn && platform_.cudnn != ParseVersion(found.cudnn))
    return absl::FailedPreconditionError(
        absl::StrCat("the cuDNN here is ", found.cudnn, "; add --cudnn ",
                     absl::StrJoin(*platform_.cudnn, ".")));
  if (!CanPlanFor(platform_.gpu, found.gpu, options.gpu_profile))
    return absl::FailedPreconditionError("nothing here plans for the GPU " +
                                         platform_.gpu);
  return worker;
}

Executor* CheckedLibrary::Planner() {
  if (!planner_) planner_ = OpenPlanner();
  return planner_->ok() ? (*planner_)->get() : nullptr;
}

CheckedLibrary::PlannerState CheckedLibrary::planner_state() const {
  if (!planner_) return PlannerState::kNotNeeded;
  return planner_->ok() ? PlannerState::kOpen : PlannerState::kUnavailable;
}

bool CheckedLibrary::CanPlanInParallel() const {
  return planner_ && planner_->ok() &&
         !(**planner_)->environment().gpu_is_exclusive;
}

std::string CheckedLibrary::Describe() const {
  std::string release = absl::StrCat(
      "The answers are for ",
      platform_.cudnn ? "cuDNN " + absl::StrJoin(*platform_.cudnn, ".")
                      : "any release of cuDNN",
      platform_.jit_only ? " JIT-only" : "", ", ", source_, ".");
  if (!planner_) return release;
  if (!planner_->ok())
    return absl::StrCat(release, " The default plans are not known, as ",
                        planner_->status().message(), ".");
  const Environment& found = (**planner_)->environment();
  return absl::StrCat(
      release, " The default plans are those of cuDNN ", found.cudnn, " for ",
      found.gpu.empty()
          ? absl::StrCat("the ", found.planned_for, ", planned without a GPU")
          : found.gpu,
      ".");
}

}  // namespace tensorsift::check

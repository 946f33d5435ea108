// Runs a case on the releases that the bisection asks for, and reads the starts
// and ends of its failure from the results.

#include "fuzz/releases/release_search.h"

#include <algorithm>
#include <iostream>
#include <set>

#include <absl/strings/str_cat.h>

#include "engine/graph/status_macros.h"
#include "fuzz/judge/judge.h"
#include "fuzz/system/terminal.h"
#include "fuzz/worker/frontends.h"

namespace tensorsift::releases {
namespace {

ReleaseResult BehaviourOf(Verdict verdict, bool has_gpu) {
  if (IsFinding(verdict)) return ReleaseResult::kFails;
  if (IsDeclined(verdict)) return ReleaseResult::kDeclined;
  return verdict == (has_gpu ? Verdict::kPass : Verdict::kPlanned)
             ? ReleaseResult::kPasses
             : ReleaseResult::kUntestable;
}

absl::StatusOr<CudnnRelease> ParseRangeEnd(const std::string& name) {
  if (const auto release = CudnnRelease::Parse(name)) return *release;
  return absl::InvalidArgumentError(absl::StrCat(
      "'", name, "' is not a release such as 9.7, 9.7-jit or latest"));
}

// Whether the later release offers none of the engines that failed.
bool LacksFailingEngines(const judge::Outcome& earlier,
                         const judge::Outcome& later) {
  const std::vector<std::string> engines =
      judge::EnginesFailingLike(earlier, earlier.plans);
  return !engines.empty() &&
         std::ranges::none_of(engines, [&](const std::string& engine) {
           return OffersEngine(later.offers, engine);
         });
}

}  // namespace

void DiscountUncompiled(std::vector<ReleaseTrial>& trials) {
  const auto verdict_of = [](const ReleaseTrial& trial) {
    return trial.outcome.verdict;
  };
  if (std::ranges::count(trials, Verdict::kCompileError, verdict_of) == 0)
    return;
  for (ReleaseTrial& trial : trials) {
    if (trial.behaviour == ReleaseResult::kPasses &&
        !trial.outcome.all_compiled())
      trial.behaviour = ReleaseResult::kUntestable;
  }
}

BisectResult FindBoundaries(std::vector<ReleaseTrial> trials) {
  BisectResult result{std::move(trials)};
  const ReleaseTrial* last = nullptr;
  for (const ReleaseTrial& trial : result.trials) {
    if (trial.behaviour == ReleaseResult::kUntestable) continue;
    const bool fails = trial.behaviour == ReleaseResult::kFails;
    if (last != nullptr && fails != result.fails_on_last)
      result.boundaries.push_back(
          {trial.release, last->release, fails, trial.outcome.verdict,
           !fails && LacksFailingEngines(last->outcome, trial.outcome)});
    if (trial.behaviour != ReleaseResult::kDeclined) result.is_checked = true;
    result.fails_on_last = fails;
    last = &trial;
  }
  return result;
}

absl::StatusOr<Bisector> Bisector::Open(const BisectConfig& config,
                                        const worker::WorkerOptions& worker) {
  Bisector bisector(config, worker);
  // Every release gets the same frontend, so that any change is due to cuDNN.
  worker::PreferFrontend(worker::kPinnedFrontend, bisector.worker_.frontend);
  if (config.host_only)
    bisector.worker_.variables[worker::kVisibleDevices] = "";
  TS_RETURN_IF_ERROR(bisector.ListReleases());
  return bisector;
}

absl::Status Bisector::ListReleases() {
  TS_ASSIGN_OR_RETURN(CudnnRelease from, ParseRangeEnd(config_.from));
  TS_ASSIGN_OR_RETURN(CudnnRelease to, ParseRangeEnd(config_.to));
  from.jit = to.jit = from.jit || to.jit;
  cached_ = CachedReleases();
  std::set<CudnnRelease> known(cached_.begin(), cached_.end());
  const absl::StatusOr<PublishedReleaseMap> published =
      PublishedReleases(to.jit);
  published_ = published.value_or(PublishedReleaseMap());
  for (const auto& [release, package] : published_) known.insert(release);
  std::erase_if(known, [&](const CudnnRelease& release) {
    return release.jit != to.jit;
  });
  for (const CudnnRelease& release : known) {
    if ((from.version.empty() ? release == *known.rbegin() : release >= from) &&
        (to.Matches(release) || release <= to))
      releases_.push_back(release);
  }
  if (!published.ok() && releases_.size() < 2) return published.status();
  if (!published.ok())
    sys::PrintWarning(
        absl::StrCat("only the releases in the cache are tried, as ",
                     published.status().message()));
  if (releases_.empty())
    return absl::InvalidArgumentError(absl::StrCat(
        "there is no release from ", from.Name(), " to ", to.Name()));
  return absl::OkStatus();
}

absl::StatusOr<BisectResult> Bisector::Bisect(Case test_case) const {
  if (!config_.plans.empty()) test_case.run.plan.clear();
  std::vector<ReleaseTrial> trials(releases_.size());
  std::vector<ReleaseResult> behaviours(releases_.size());
  const auto try_release = [&](size_t i) {
    trials[i].release = releases_[i];
    absl::Status status = Try(test_case, trials[i]);
    DiscountUncompiled(trials);
    std::ranges::transform(trials, behaviours.begin(),
                           &ReleaseTrial::behaviour);
    return status;
  };
  // Cached releases are all tried first, because they need no download.
  for (size_t i = 0; i < releases_.size(); ++i) {
    if (std::ranges::count(cached_, releases_[i]) > 0)
      TS_RETURN_IF_ERROR(try_release(i));
  }
  while (const std::optional<size_t> next = NextReleaseToTry(behaviours))
    TS_RETURN_IF_ERROR(try_release(*next));
  std::erase_if(trials, [](const ReleaseTrial& trial) {
    return trial.behaviour == ReleaseResult::kUntried;
  });
  return FindBoundaries(std::move(trials));
}

absl::Status Bisector::Try(const Case& test_case, ReleaseTrial& trial) const {
  worker::WorkerOptions options = worker_;
  TS_ASSIGN_OR_RETURN(options.cudnn, FetchRelease(trial.release, &published_));
  const auto worker = worker::WorkerClient::Open(options);
  const bool has_gpu = worker.ok() && !(*worker)->environment().gpu.empty();
  if (worker.ok() && !has_gpu && !config_.host_only)
    return absl::FailedPreconditionError(
        "there is no GPU, so no result would be checked; --host-only bisects "
        "planning and compiling alone");
  const judge::JudgeOptions judging{
      .plans = judge::PlanChoice::Parse(config_.plans.empty() ? "all"
                                                              : config_.plans),
      .retry_faults_on_plain_buffers = false,
      .stop_at_first_finding = true};
  trial.outcome = worker.ok() ? judge::Judge(**worker, test_case, judging)
                              : judge::Outcome{judge::Diagnosis::Of(
                                    worker.status(), Verdict::kHarnessError)};
  trial.behaviour = BehaviourOf(trial.outcome.verdict, has_gpu);
  std::cerr << "bisect: " << trial.release.Name() << ": "
            << Name(trial.outcome.verdict) << "\n";
  return absl::OkStatus();
}

}  // namespace tensorsift::releases

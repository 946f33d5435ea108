// Infers from each known issue's observations whether a platform has the issue,
// and which engine numbers it affects there.

#include "engine/rules/live_issues.h"

#include <algorithm>
#include <iterator>
#include <set>
#include <string>
#include <vector>

#include <absl/strings/match.h>

namespace tensorsift {

namespace {

bool HasSameFrontendAndConfig(const Observation& observation,
                              const Platform& platform) {
  return observation.jit_only == platform.jit_only &&
         observation.frontend == platform.frontend;
}

// Whether a "not_seen" entry shows that the platform lacks the issue. The entry
// shows nothing if the case was only planned, if the faulty engine did not run,
// or if the GPU was of another architecture.
bool ProvesIssueAbsent(const Observation& absence, const Platform& platform) {
  const auto is_same_architecture = [&](const GpuProfile& profile) {
    return profile.sm == platform.sm &&
           absl::StrContains(absence.gpu, profile.name);
  };
  return HasSameFrontendAndConfig(absence, platform) &&
         absence.verdicts.front() != "planned" &&
         absence.verdicts.front() != "engine_absent" &&
         std::ranges::any_of(kGpuProfiles, is_same_architecture);
}

// Whether a "not_seen" entry only means that one frontend declined the failing
// case, while another frontend shows that the same cuDNN still has the bug.
bool IsOnlyDeclinedByFrontend(const KnownIssue& issue,
                              const Observation& absence) {
  return absence.verdicts.front() == "unsupported" &&
         std::ranges::any_of(issue.seen, [&](const Observation& seen) {
           return seen.version == absence.version &&
                  seen.jit_only == absence.jit_only && !seen.gpu.empty() &&
                  (seen.verdicts.empty() || seen.verdicts.front() != "crash");
         });
}

bool WasSeenOn(const KnownIssue& issue, const Version& cudnn,
               const Platform& platform) {
  return std::ranges::any_of(issue.seen, [&](const Observation& seen) {
    return seen.version == cudnn && HasSameFrontendAndConfig(seen, platform);
  });
}

// Returns `cudnn` itself if the issue was tried on that release, and otherwise
// the nearest tried release on each side of it.
std::vector<Version> NearestTriedReleases(const KnownIssue& issue,
                                          const Version& cudnn) {
  std::set<Version> tried;
  for (const auto* observations : {&issue.seen, &issue.not_seen}) {
    for (const Observation& observation : *observations) {
      // A release that has the fix is no evidence about the releases before the
      // fix.
      if (!issue.fixed_in || observation.version < *issue.fixed_in ||
          cudnn >= *issue.fixed_in)
        tried.insert(observation.version);
    }
  }
  if (tried.contains(cudnn)) return {cudnn};
  std::vector<Version> nearest;
  const auto later = tried.upper_bound(cudnn);
  if (later != tried.begin()) nearest.push_back(*std::prev(later));
  if (later != tried.end()) nearest.push_back(*later);
  return nearest;
}

bool IsLiveOn(const KnownIssue& issue, const Platform& platform) {
  if (issue.library == Library::kMlir)
    return !issue.fixed_in || platform.mlir < *issue.fixed_in;
  if (issue.only_jit && !platform.jit_only) return false;
  if (issue.api == Api::kLegacy && platform.jit_only) return false;
  if (WasSeenOn(issue, platform.cudnn, platform)) return true;
  if (issue.fixed_in && platform.cudnn >= *issue.fixed_in) return false;
  const auto is_free_of_issue = [&](const Version& cudnn) {
    return !WasSeenOn(issue, cudnn, platform) &&
           std::ranges::any_of(issue.not_seen, [&](const Observation& absence) {
             return absence.version == cudnn &&
                    ProvesIssueAbsent(absence, platform) &&
                    !IsOnlyDeclinedByFrontend(issue, absence);
           });
  };
  const std::vector<Version> nearest =
      NearestTriedReleases(issue, platform.cudnn);
  return nearest.empty() || !std::ranges::all_of(nearest, is_free_of_issue);
}

// Whether the issue is in attention, whose engines are renumbered between
// releases of cuDNN and of the frontend. The engines of other families have
// kept their numbers.
bool HasUnstableEngineNumbers(const KnownIssue& issue) {
  return std::ranges::any_of(issue.seen, [](const Observation& seen) {
    return std::ranges::count(seen.cause.families, Family::kAttention) > 0;
  });
}

// Sets `issue.engines` to the engines that the issue affects on the platform.
void ChooseEngines(const Platform& platform, KnownIssue& issue) {
  if (platform.jit_only && !issue.jit_engines.empty())
    issue.engines = issue.jit_engines;
  if (issue.engines.empty()) return;
  if (!issue.is_seen_here && HasUnstableEngineNumbers(issue)) {
    issue.engines.clear();
    issue.engines_are_unknown = true;
    return;
  }
  const std::vector<Version> nearest =
      NearestTriedReleases(issue, platform.cudnn);
  for (const Observation& seen : issue.seen) {
    if (seen.jit_only != platform.jit_only ||
        std::ranges::count(nearest, seen.version) == 0 ||
        (issue.is_seen_here && !HasSameFrontendAndConfig(seen, platform)))
      continue;
    for (const std::string& engine : seen.engines) {
      if (!issue.Covers(engine)) issue.engines.push_back(engine);
    }
  }
}

// Whether the issue was seen on the last release before the platform's on which
// it was tried, and NVIDIA has not announced a fix.
bool WasLiveUntil(const KnownIssue& issue, const Platform& platform) {
  const auto last_before = [&](const std::vector<Observation>& observations) {
    Version last{};
    for (const Observation& observation : observations) {
      if (observation.version < platform.cudnn &&
          observation.jit_only == platform.jit_only)
        last = std::max(last, observation.version);
    }
    return last;
  };
  return issue.library == Library::kCudnn && !issue.fixed_in &&
         std::ranges::count(issue.not_seen, platform.cudnn,
                            &Observation::version) > 0 &&
         last_before(issue.seen) > last_before(issue.not_seen);
}

KnownIssue AsOn(const Platform& platform, KnownIssue issue) {
  if (issue.library != Library::kCudnn) return issue;
  issue.is_seen_here = WasSeenOn(issue, platform.cudnn, platform);
  ChooseEngines(platform, issue);
  return issue;
}

}  // namespace

KnownIssues LiveIssuesOn(const KnownIssues& issues, const Platform& platform) {
  KnownIssues live;
  for (const KnownIssue& issue : issues) {
    if (IsLiveOn(issue, platform)) live.push_back(AsOn(platform, issue));
  }
  return live;
}

KnownIssues IssuesToRecognizeOn(const KnownIssues& issues,
                                const Platform& platform) {
  KnownIssues recognized = LiveIssuesOn(issues, platform);
  for (const KnownIssue& issue : issues) {
    if (IsLiveOn(issue, platform) || !WasLiveUntil(issue, platform)) continue;
    // The issue keeps its engines, so that it explains no other engine's bug.
    recognized.emplace_back(issue).seems_fixed = true;
  }
  return recognized;
}

}  // namespace tensorsift

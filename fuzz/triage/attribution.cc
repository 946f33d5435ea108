// Runs the experiments that confirm a known issue or rule it out.

#include "fuzz/triage/attribution.h"

#include <algorithm>
#include <utility>

#include <absl/strings/str_cat.h>

#include "engine/graph/status_macros.h"
#include "engine/graph/validator.h"
#include "fuzz/judge/signing.h"
#include "fuzz/reduce/reducer.h"
#include "fuzz/reduce/trigger.h"

namespace tensorsift::triage {
namespace {

// The result of running a failing case without a suspected trigger.
struct Experiment {
  // Whether the case passed with the trigger removed and little else changed.
  bool passed = false;
  // The first failure that remained without the trigger, if none of the cases
  // passed.
  std::optional<judge::Failure> still_failing;
};

// Runs the first few control cases, until one passes.
absl::StatusOr<Experiment> RunExperiment(
    const std::vector<reduce::ControlCase>& controls,
    const judge::Failure& failure, Probe probe) {
  constexpr size_t kMostProbes = 4;
  // Each failure may end the worker, and restarting a worker is slow.
  constexpr int kMostFailures = 2;
  Experiment experiment;
  int failures = 0;
  for (size_t i = 0;
       i < std::min(controls.size(), kMostProbes) && failures < kMostFailures;
       ++i) {
    const auto& [changed, side_effects] = controls[i];
    // A larger change might remove a second trigger as well.
    if (side_effects > 1 ||
        (failures > 0 && side_effects > controls.front().side_effects))
      break;
    const judge::Outcome outcome = probe(changed, reduce::PlansLike(failure));
    TS_RETURN_IF_ERROR(reduce::HarnessStatusOf(outcome));
    if (reduce::ShowsBugIsGone(outcome, failure))
      return Experiment{.passed = true};
    std::optional<judge::Failure> repeat =
        reduce::FindRepeat(changed, outcome, failure);
    if (repeat && failures++ == 0) experiment.still_failing = std::move(repeat);
  }
  return experiment;
}

// Runs the case without the issue's trigger. For an issue that depends on the
// data or on rounding, the data is what is changed.
absl::StatusOr<Experiment> RunWithoutTrigger(const KnownIssue& issue,
                                             const judge::Failure& failure,
                                             Probe probe) {
  const Case& failing = failure.failing;
  if (issue.depends_on_data)
    return RunExperiment(reduce::OnPlainerData(failing), failure, probe);
  if (issue.numerical) {
    TS_ASSIGN_OR_RETURN(
        Experiment exact,
        RunExperiment(reduce::OnExactData(failing), failure, probe));
    // Winograd and FFT plans round even on integers, so a slight error that
    // remains on exact data decides nothing.
    if (exact.passed || !judge::IsSlightMismatch(
                            exact.still_failing ? exact.still_failing->diagnosis
                                                : failure.diagnosis))
      return exact;
  }
  return RunExperiment(reduce::WithoutTrigger(failing, issue), failure, probe);
}

// Returns whether the issue was seen to fail in this way, so that a passing
// control settles the match.
bool WasSeenToFailSo(const KnownIssue& issue,
                     const match::Fingerprint& failure) {
  const bool may_be_slight = issue.numerical || issue.depends_on_data;
  return std::ranges::any_of(issue.seen, [&](const Observation& seen) {
    return seen.cause == failure.signature ||
           (seen.cause.kind == failure.signature.kind &&
            seen.cause.site == failure.signature.site &&
            (may_be_slight || failure.extent != match::Extent::kSlight));
  });
}

}  // namespace

absl::StatusOr<Attribution> FindIssue(const judge::Failure& failure,
                                      const match::KnownBugs& known,
                                      Probe probe, const Reduced& reduced) {
  Attribution found{.failure = failure};
  std::set<const KnownIssue*> asked;
  match::Fingerprint fingerprint(failure, reduced.progress, reduced.needs);
  while (true) {
    const std::vector<match::Candidate> candidates =
        known.CandidatesFor(fingerprint);
    // An issue that was only likely for an earlier case must also fit this one.
    if (std::ranges::count(candidates, found.issue, &match::Candidate::issue) ==
        0)
      found.issue = nullptr;
    const auto next = std::ranges::find_if(
        candidates, [&](const match::Candidate& candidate) {
          return asked.insert(candidate.issue).second;
        });
    if (next == candidates.end()) return found;
    const KnownIssue& issue = *next->issue;
    const Topology topology(found.failure.failing.graph);
    Experiment experiment;
    if (next->strength != match::Strength::kSame && !FindViolation(topology) &&
        reduce::MeetsConditionOf(topology, issue)) {
      TS_ASSIGN_OR_RETURN(experiment,
                          RunWithoutTrigger(issue, found.failure, probe));
    }
    if (experiment.still_failing) {
      found.ruled_out.insert(issue.id);
      found.failure = *std::move(experiment.still_failing);
      fingerprint = match::Fingerprint(found.failure);
      continue;
    }
    const bool is_shown =
        experiment.passed && WasSeenToFailSo(issue, fingerprint);
    const bool is_identical =
        !judge::IsCrashInFunction(fingerprint.signature) &&
        next->strength == match::Strength::kLikely &&
        std::ranges::count(issue.seen, fingerprint.signature,
                           &Observation::cause) > 0;
    const bool is_same =
        is_shown || is_identical || next->strength == match::Strength::kSame;
    if (found.issue != nullptr && !is_same) continue;
    found.issue = &issue;
    found.reason = absl::StrCat(
        next->reason,
        experiment.passed ? ", and it passes without that trigger" : "");
    if (!is_same) continue;
    found.match = Match::kSame;
    return found;
  }
}

absl::StatusOr<std::vector<Part>> FindIssues(const judge::Failure& failure,
                                             const match::KnownBugs& known,
                                             Probe probe,
                                             const Reduced& reduced) {
  std::vector<Part> parts;
  for (judge::Failure& some : known.Split(failure)) {
    // This part carries another engine's diagnosis. Its own diagnosis may fit
    // an issue, so the part is run.
    if (!parts.empty() &&
        known.CandidatesFor(match::Fingerprint(some)).empty()) {
      if (const std::optional<judge::Failure> own = reduce::FindRepeat(
              some.failing, probe(some.failing, reduce::PlansLike(some)), some))
        some.diagnosis = own->diagnosis;
    }
    // The reduction has shown its triggers only for the failure's own plan.
    TS_ASSIGN_OR_RETURN(
        Attribution found,
        FindIssue(some, known, probe, parts.empty() ? reduced : Reduced()));
    const auto same = std::ranges::find(
        parts, found.issue,
        [](const Part& part) { return part.attribution.issue; });
    if (same == parts.end()) {
      parts.push_back({std::move(some), std::move(found)});
      continue;
    }
    std::ranges::copy(some.engines, std::back_inserter(same->failure.engines));
    same->attribution.ruled_out.merge(found.ruled_out);
    same->attribution.match = std::max(same->attribution.match, found.match);
  }
  if (parts.size() == 1) parts.front().failure = failure;
  return parts;
}

absl::StatusOr<std::optional<judge::Failure>> FailureWithoutTrigger(
    const judge::Failure& failure, const KnownIssue& issue, Probe probe) {
  if (FindViolation(failure.failing.graph)) return std::nullopt;
  TS_ASSIGN_OR_RETURN(Experiment experiment,
                      RunWithoutTrigger(issue, failure, probe));
  return std::move(experiment.still_failing);
}

}  // namespace tensorsift::triage

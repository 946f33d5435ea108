// Turns known issues into bugs, and ranks those that match a failure.

#include "fuzz/match/known_bugs.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "fuzz/judge/library_spec.h"
#include "fuzz/judge/signing.h"

namespace tensorsift::match {

namespace {

// Returns the most traits that one of the issue's conditions asks for.
size_t NarrownessOf(const KnownIssue& issue) {
  size_t narrowness = 0;
  for (const Condition& condition : issue.when)
    narrowness =
        std::max(narrowness, condition.all.size() + !condition.any.empty());
  return narrowness;
}

bool Waives(const Bug& bug, const Fingerprint& failure,
            const Environment& environment) {
  const KnownIssue& issue = *bug.issue;
  const std::string& version =
      environment.*judge::LibrarySpecOf(issue.library).version;
  for (size_t i = 0; i < issue.seen.size(); ++i) {
    const Observation& seen = issue.seen[i];
    // An issue without engines waives only the engine that was seen to fail.
    if (seen.version != ParseVersion(version) ||
        (issue.engines.empty() && !seen.cause.engine.empty() &&
         bug.sightings[i].engines != failure.engines))
      continue;
    const Symptoms symptoms{{seen.verdicts.begin(), seen.verdicts.end()},
                            /*default_plan=*/true};
    if (Compare(failure, {{bug.sightings[i]}, &issue, symptoms}).strength >=
        Strength::kLikely)
      return true;
  }
  return false;
}

}  // namespace

judge::Failure OnEngines(judge::Failure failure,
                         std::vector<std::string> engines) {
  Signature& signature = failure.diagnosis.signature;
  if (!engines.empty() && signature.has_several_engines) {
    signature.has_several_engines = engines.size() > 1;
    if (engines.size() == 1) signature.engine = engines.front();
    signature = signature.WithGeneratedText();
  }
  if (std::ranges::count(engines, EngineOf(failure.failing.run.plan)) == 0) {
    failure.failing.run.plan.clear();
    failure.hits_default_plan = engines.empty();
  }
  failure.engines = std::move(engines);
  return failure;
}

KnownBugs::KnownBugs(const KnownIssues& issues) {
  for (const KnownIssue& issue : issues) {
    Bug& bug = bugs_.emplace_back(Bug{.issue = &issue});
    for (const Observation& seen : issue.seen)
      bug.sightings.emplace_back(seen.cause, issue.library, issue.api);
    // An issue that only others have reported has nothing but its rule.
    if (issue.seen.empty())
      bug.sightings.emplace_back(Signature(), issue.library, issue.api);
  }
}

std::vector<Candidate> KnownBugs::CandidatesFor(
    const Fingerprint& failure) const {
  std::vector<Candidate> candidates;
  for (const Bug& bug : bugs_) {
    // An issue that seems fixed needs more evidence than a rule that fits.
    const Strength least =
        bug.issue->seems_fixed ? Strength::kLikely : Strength::kPossible;
    if (const Comparison result = Compare(failure, bug);
        result.strength >= least)
      candidates.push_back({result, bug.issue});
  }
  std::ranges::sort(
      candidates, std::greater(), [&](const Candidate& candidate) {
        const KnownIssue& issue = *candidate.issue;
        const auto has_kind = [&](const Observation& seen) {
          return seen.cause.kind == failure.signature.kind;
        };
        return std::tuple(!issue.seems_fixed,
                          std::ranges::count(issue.seen, failure.signature,
                                             &Observation::cause) > 0,
                          std::ranges::any_of(issue.seen, has_kind),
                          !issue.numerical || failure.extent == Extent::kSlight,
                          candidate.strength, !issue.engines.empty(),
                          NarrownessOf(issue), bugs_.front().issue - &issue);
      });
  return candidates;
}

const KnownIssue* KnownBugs::FindWaiver(const judge::Failure& failure,
                                        const Environment& environment) const {
  std::vector<Fingerprint> parts;
  parts.reserve(failure.engines.size());
  for (const std::string& engine : failure.engines)
    parts.emplace_back(OnEngines(failure, {engine}));
  if (parts.empty()) parts.emplace_back(failure);
  const KnownIssue* first = nullptr;
  for (const Fingerprint& part : parts) {
    const auto found = std::ranges::find_if(
        bugs_, [&](const Bug& bug) { return Waives(bug, part, environment); });
    if (found == bugs_.end()) return nullptr;
    if (first == nullptr) first = found->issue;
  }
  return first;
}

std::vector<judge::Failure> KnownBugs::Split(
    const judge::Failure& failure) const {
  if (failure.engines.size() < 2 ||
      !judge::LibrarySpecOf(failure).has_heuristics)
    return {failure};
  std::vector<const KnownIssue*> issues;
  std::vector<judge::Failure> parts;
  for (const std::string& engine : Fingerprint(failure).engines) {
    judge::Failure alone = OnEngines(failure, {engine});
    const std::vector<Candidate> candidates = CandidatesFor(Fingerprint(alone));
    const KnownIssue* issue =
        candidates.empty() ? nullptr : candidates.front().issue;
    // Each part has the signature of its first engine, so the signatures
    // differ.
    if (const auto same = std::ranges::find(issues, issue);
        same != issues.end()) {
      parts[same - issues.begin()].engines.push_back(engine);
    } else {
      issues.push_back(issue);
      parts.push_back(std::move(alone));
    }
  }
  return parts.size() == 1 ? std::vector{failure} : parts;
}

}  // namespace tensorsift::match

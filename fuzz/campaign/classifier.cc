// Looks a finding up among the campaign's causes, the known issues and the
// baseline's causes, and records what fits.

#include "fuzz/campaign/classifier.h"

#include <algorithm>
#include <utility>

namespace tensorsift::campaign {

std::vector<triage::Finding> Classifier::Split(
    const triage::Finding& raw) const {
  if (raw.tested || own_->WithSignature(raw.signature()) != nullptr ||
      own_->roots().RootOf(raw).finding != nullptr)
    return {raw};
  std::vector<triage::Finding> parts;
  for (judge::Failure& failure : known_.Split(raw.failure))
    parts.emplace_back(raw).failure = std::move(failure);
  return parts;
}

void Classifier::AttributeToKnownIssue(triage::Finding& finding) const {
  for (const match::Candidate& candidate :
       known_.CandidatesFor(finding.TakeFingerprint())) {
    if (finding.ruled_out.contains(candidate.issue->id)) continue;
    finding.tested = candidate.strength == match::Strength::kSame;
    finding.SetKnownIssue(
        candidate.issue,
        finding.tested ? triage::Match::kSame : triage::Match::kLikely,
        candidate.reason);
    return;
  }
}

void Classifier::CompareWithBaseline(triage::Finding& finding) const {
  if (baseline_ != nullptr) finding.came_after_baseline = true;
  if (!finding.known_issue.empty()) return;
  finding.known_as.clear();
  if (baseline_ == nullptr) return;
  finding.baseline_cause.clear();
  const triage::Finding* earlier =
      baseline_->WithSignature(finding.signature());
  if (earlier == nullptr) earlier = baseline_->roots().RootOf(finding).finding;
  if (earlier == nullptr) return;
  const store::Cause cause =
      baseline_->CauseWithKey(store::CauseKeyOf(*earlier));
  match::Symptoms seen =
      cause.mark == nullptr ? match::Symptoms() : cause.mark->symptoms;
  cause.AddSymptomsTo(seen);
  seen.Add(earlier->failure);
  match::Bug bug{.sightings = {earlier->TakeFingerprint()}, .symptoms = seen};
  // The signature of an alias is all that is left of that failure.
  if (earlier->aliases.contains(finding.signature()))
    bug.sightings.emplace_back(finding.parsed_signature(),
                               finding.failure.diagnosis.library,
                               finding.graph().api);
  const match::Comparison comparison =
      match::Compare(finding.TakeFingerprint(), bug);
  // Nothing but a reduction shows that a reduced finding is no news.
  const bool needs_proof =
      finding.is_confirmed_and_reduced() && earlier->is_confirmed_and_reduced();
  if (comparison.strength <
      (needs_proof ? match::Strength::kSame : match::Strength::kLikely))
    return;
  finding.known_as = store::kInTheBaseline;
  finding.came_after_baseline =
      earlier->came_after_baseline || cause.head->came_after_baseline;
  // A mark in the baseline applies only to findings that are certainly the
  // marked bug.
  if (earlier == cause.head || earlier->match == triage::Match::kSame)
    finding.baseline_cause = cause.head->signature();
}

void Classifier::Classify(triage::Finding& finding) const {
  if (!finding.is_attributed() && !own_->roots().AssignToCause(finding) &&
      !finding.tested)
    AttributeToKnownIssue(finding);
  CompareWithBaseline(finding);
}

void Classifier::Reclassify(triage::Finding& finding) const {
  const auto issue =
      std::ranges::find(*issues_, finding.known_issue, &KnownIssue::id);
  if (issue != issues_->end()) {
    finding.SetKnownIssue(&*issue, finding.match, finding.match_reason);
  } else if (finding.variant_of.empty()) {
    finding.SetKnownIssue(nullptr, triage::Match::kLikely);
    if (!own_->roots().AssignToCause(finding)) AttributeToKnownIssue(finding);
  }
  CompareWithBaseline(finding);
}

}  // namespace tensorsift::campaign

// Looks a finding up among the campaign's causes, the known issues and the
// baseline's causes, and records what fits.

#include "fuzz/campaign/classifier.h"

#include <algorithm>
#include <utility>

namespace tensorsift::campaign {

std::vector<triage::Finding> Classifier::Split(
    const triage::Finding& raw) const {
  if (raw.tested || own_->WithSignature(raw.signature()) != nullptr ||
      own_->roots().LikelyRootOf(raw) != nullptr)
    return {raw};
  std::vector<triage::Finding> parts;
  for (judge::Failure& failure :
       triage::IssueCandidates(*issues_).Split(raw.failure))
    parts.emplace_back(raw).failure = std::move(failure);
  return parts;
}

void Classifier::AttributeByRule(triage::Finding& finding) const {
  for (const KnownIssue* issue :
       triage::IssueCandidates(*issues_).For(finding.failure)) {
    if (finding.ruled_out.contains(issue->id)) continue;
    finding.tested = triage::MatchesWithoutExperiment(finding.failure, *issue);
    finding.SetKnownIssue(
        issue, finding.tested ? triage::Match::kSame : triage::Match::kLikely);
    return;
  }
}

void Classifier::AttributeByTrigger(triage::Finding& finding) const {
  if (finding.is_attributed() || !finding.is_confirmed_and_reduced() ||
      finding.cut_short || finding.documented() == Documented::kYes)
    return;
  const KnownIssue* issue =
      triage::IssueCandidates(*issues_).FindWithSameTrigger(finding.failure,
                                                            finding.needs);
  if (issue != nullptr && !finding.ruled_out.contains(issue->id))
    finding.SetKnownIssue(issue, triage::Match::kLikely);
}

void Classifier::CompareWithBaseline(triage::Finding& finding) const {
  if (baseline_ != nullptr) finding.came_after_baseline = true;
  if (!finding.known_issue.empty()) return;
  finding.known_as.clear();
  if (baseline_ == nullptr) return;
  finding.baseline_cause.clear();
  const triage::Finding* earlier =
      baseline_->WithSignature(finding.signature());
  // For an unreduced finding, the best guess is a cause whose traits it all
  // has.
  if (earlier == nullptr)
    earlier = finding.is_raw() ? baseline_->roots().LikelyRootOf(finding)
                               : baseline_->roots().RootOf(finding);
  if (earlier == nullptr) return;
  const store::Cause cause =
      baseline_->CauseWithKey(store::CauseKeyOf(*earlier));
  store::Symptoms seen =
      cause.mark == nullptr ? store::Symptoms() : cause.mark->symptoms;
  cause.AddSymptomsTo(seen);
  seen.Add(earlier->failure);
  if (!seen.Cover(finding.failure)) return;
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
    AttributeByRule(finding);
  AttributeByTrigger(finding);
  CompareWithBaseline(finding);
}

void Classifier::Reclassify(triage::Finding& finding) const {
  const auto issue =
      std::ranges::find(*issues_, finding.known_issue, &KnownIssue::id);
  if (issue != issues_->end()) {
    finding.SetKnownIssue(&*issue, finding.match);
  } else if (finding.variant_of.empty()) {
    finding.SetKnownIssue(nullptr, triage::Match::kLikely);
    if (!own_->roots().AssignToCause(finding)) AttributeByRule(finding);
    AttributeByTrigger(finding);
  }
  CompareWithBaseline(finding);
}

}  // namespace tensorsift::campaign

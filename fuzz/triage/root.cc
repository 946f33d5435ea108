// Compares a finding with each root, and records the best match in it.

#include "fuzz/triage/root.h"

#include <algorithm>
#include <utility>

#include "fuzz/triage/derived_issue.h"

namespace tensorsift::triage {

void JoinCause(const Finding& other, Match match, Finding& finding) {
  finding.variant_of = other.is_attributed() ? other.variant_of : other.Id();
  finding.known_issue = other.known_issue;
  finding.known_as = other.known_as;
  finding.known_title = other.known_title;
  finding.known_releases = other.known_releases;
  finding.known_last_working = other.known_last_working;
  finding.match = other.is_attributed() ? std::max(match, other.match) : match;
}

void RootIndex::Add(const Finding& finding) {
  if (finding.is_confirmed_and_reduced() && !finding.is_attributed() &&
      !IsOfInvalidInput(finding.failure))
    roots_.insert_or_assign(finding.signature(),
                            Entry{&finding, {{finding.TakeFingerprint()}}});
}

RootIndex::Root RootIndex::RootOf(const Finding& finding) const {
  Root best;
  // A failure that did not repeat was not reduced, and cannot be tested either.
  if (empty() || (!finding.is_raw() && finding.repeats == 0)) return best;
  const match::Fingerprint fingerprint = finding.TakeFingerprint();
  const auto rank = [](const Root& root) {
    return std::pair(
        root.strength,
        root.finding == nullptr ? 0 : root.finding->parsed_signature().size());
  };
  for (const auto& [signature, entry] : roots_) {
    const Root root{match::Compare(fingerprint, entry.bug), entry.finding};
    // An experiment on the case before its reduction does not outweigh what the
    // reduction shows.
    if (root.strength < match::Strength::kLikely ||
        signature == finding.signature() ||
        (root.strength == match::Strength::kLikely &&
         finding.ruled_out.contains(RuleIdOf(entry.finding->Id()))))
      continue;
    if (rank(root) > rank(best)) best = root;
  }
  return best;
}

bool RootIndex::AssignToCause(Finding& finding) const {
  const Root root = RootOf(finding);
  if (root.finding == nullptr) return false;
  const bool is_same = root.strength == match::Strength::kSame;
  JoinCause(*root.finding, is_same ? Match::kSame : Match::kLikely, finding);
  finding.match_reason = root.reason;
  finding.tested = is_same;
  finding.ruled_out.erase(RuleIdOf(root.finding->Id()));
  return true;
}

}  // namespace tensorsift::triage

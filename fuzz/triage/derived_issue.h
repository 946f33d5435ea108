// Derives a known issue from the reduced findings of one cause.

#ifndef TENSORSIFT_FUZZ_TRIAGE_DERIVED_ISSUE_H_
#define TENSORSIFT_FUZZ_TRIAGE_DERIVED_ISSUE_H_

#include <string>
#include <vector>

#include "engine/rules/known_issue.h"
#include "fuzz/triage/finding.h"

namespace tensorsift::triage {

// Returns the id of the known issue that is derived from the finding with this
// ID.
inline std::string RuleIdOf(const std::string& id) { return "finding-" + id; }

// Returns a known issue whose rule covers these reduced findings, which all
// come from one bug. The first finding gives the issue its id and its title.
KnownIssue KnownIssueFromFindings(const std::vector<const Finding*>& findings);

}  // namespace tensorsift::triage

#endif  // TENSORSIFT_FUZZ_TRIAGE_DERIVED_ISSUE_H_

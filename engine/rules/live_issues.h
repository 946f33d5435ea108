#ifndef TENSORSIFT_ENGINE_RULES_LIVE_ISSUES_H_
#define TENSORSIFT_ENGINE_RULES_LIVE_ISSUES_H_

// Which known issues one library has, and on which of its engines.

#include "engine/graph/platform.h"
#include "engine/rules/known_issue.h"

namespace tensorsift {

// The issues that are live on the platform, each with the engines that it has
// there. Guards, causes and waivers all take their issues from here.
//
// An issue is left out where NVIDIA has fixed it, and where its failing case
// was run with this very configuration and frontend and did not fail. A release
// on which it was never tried has the issue if the nearest tried release on
// either side has it.
KnownIssues IssuesOn(const KnownIssues& issues, const Platform& platform);

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_RULES_LIVE_ISSUES_H_

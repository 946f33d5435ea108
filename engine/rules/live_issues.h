// Selects the known issues that apply to a given platform, and the engines that
// each affects there.

#ifndef TENSORSIFT_ENGINE_RULES_LIVE_ISSUES_H_
#define TENSORSIFT_ENGINE_RULES_LIVE_ISSUES_H_

#include "engine/graph/platform.h"
#include "engine/rules/known_issue.h"

namespace tensorsift {

// Returns the issues that apply on the platform, each with its engine numbers
// there. The guard, causes and waivers all take their issues from here.
//
// An issue is left out if NVIDIA has fixed it, or if its failing case was run
// with this same configuration and frontend and did not fail. A release on
// which the case was never tried has the issue if the nearest tried release on
// either side has it.
KnownIssues LiveIssuesOn(const KnownIssues& issues, const Platform& platform);

// Returns the issues that may explain a failure on the platform. Besides the
// live ones, these are the issues whose failing case has only just begun to
// pass, since other graphs may still have the bug. One release later the same
// failure is a bug that has come back, and the issue no longer explains it.
KnownIssues IssuesToRecognizeOn(const KnownIssues& issues,
                                const Platform& platform);

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_RULES_LIVE_ISSUES_H_

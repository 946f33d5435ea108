// Defines the settings of a campaign, which mirror the flags of `tensorsift
// fuzz`.

#ifndef TENSORSIFT_FUZZ_CAMPAIGN_OPTIONS_H_
#define TENSORSIFT_FUZZ_CAMPAIGN_OPTIONS_H_

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <absl/time/time.h>

#include "engine/rules/known_issue.h"
#include "fuzz/generate/focus.h"
#include "fuzz/store/catalog.h"
#include "fuzz/system/files.h"
#include "fuzz/worker/client.h"

namespace tensorsift::campaign {

struct CampaignOptions {
  absl::Duration time = absl::Hours(8);
  // Fuzzing also stops once this run has judged at least this many cases.
  int64_t cases = INT64_MAX;
  int jobs = 1;
  // The kinds of graph to draw. Empty means all.
  std::vector<generate::Focus> focuses;
  // The user's case files. If there are any, the campaign only mutates these.
  std::vector<sys::Path> around;
  uint64_t seed = 0;
  // Whether to start without the installed corpus and the built-in known
  // issues.
  bool from_scratch = false;
  // Whether the guard keeps graphs away from the plans that known issues
  // affect.
  bool guarded = false;
  // Whether every case is drawn anew, without regard to what earlier cases
  // covered.
  bool unguided = false;
  // A folder that holds the folders of the campaigns that run beside this one.
  sys::Path peers;
  worker::WorkerOptions worker;
  // The user's files of known issues, which the libFuzzer processes read for
  // themselves.
  std::vector<sys::Path> known_issue_files;
  // The known issues that the supervisor uses, including the ones in those
  // files.
  KnownIssues known_issues;
  // The same, and those that seem fixed, as IssuesToRecognizeOn returns them.
  KnownIssues recognized_issues;
  // The findings of an earlier campaign to compare with, or null.
  const store::Catalog* baseline = nullptr;
  // The options of a worker on an earlier release to compare with.
  std::optional<worker::WorkerOptions> baseline_library;
  // The engines that the baseline lacks, as FindNewEngines returns them.
  std::set<std::string> new_engines;
};

}  // namespace tensorsift::campaign

#endif  // TENSORSIFT_FUZZ_CAMPAIGN_OPTIONS_H_

#ifndef TENSORSIFT_FUZZ_CAMPAIGN_OPTIONS_H_
#define TENSORSIFT_FUZZ_CAMPAIGN_OPTIONS_H_

#include <cstdint>
#include <vector>

#include <absl/time/time.h>

#include "engine/rules/known_issue.h"
#include "fuzz/generate/focus.h"
#include "fuzz/store/catalog.h"
#include "fuzz/system/files.h"
#include "fuzz/worker/client.h"

namespace tensorsift {

struct CampaignOptions {
  absl::Duration time = absl::Hours(8);
  int jobs = 1;
  std::vector<Focus> focuses;  // Empty means all.
  std::vector<Path>
      around;  // Case files. If there are any, only they are mutated.
  uint64_t seed = 0;
  bool from_scratch = false;
  bool guarded = false;
  bool unguided =
      false;   // Every case is drawn anew, whatever earlier ones reached.
  Path peers;  // Holds the folders of campaigns that run beside this one.
  WorkerOptions worker;
  // The libFuzzer processes read the files; the supervisor has what they hold.
  std::vector<Path> known_issue_files;
  KnownIssues known_issues;
  const Catalog* baseline = nullptr;  // An earlier campaign's findings.
};

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_CAMPAIGN_OPTIONS_H_

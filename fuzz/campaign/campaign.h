// Runs a fuzzing campaign from its start to its final report.

#ifndef TENSORSIFT_FUZZ_CAMPAIGN_CAMPAIGN_H_
#define TENSORSIFT_FUZZ_CAMPAIGN_CAMPAIGN_H_

#include <functional>
#include <string>
#include <vector>

#include <absl/status/status.h>

#include "fuzz/campaign/options.h"
#include "fuzz/store/store.h"

namespace tensorsift::campaign {

// How one run of a campaign ended. Earlier runs in the same folder are not
// included.
struct CampaignEnd {
  // An error if the run could not continue, or checked nothing.
  absl::Status status;
  bool interrupted = false;
  int64_t harness_errors = 0;
  // The messages of the first few distinct harness errors.
  std::vector<std::string> harness_error_notes;
};

// Callbacks through which the caller follows a campaign and stops it.
struct CampaignObserver {
  // Called about once a second.
  std::function<void()> on_tick;
  std::function<void(const triage::Finding&)> on_new_cause;
  std::function<bool()> should_stop;
};

// Fuzzes for `options.time`, but stops early by as much as triage needs to
// finish within that time. Triage of new findings may run a little longer if it
// is still behind. If the store's environment has no GPU, only work that needs
// none is done.
CampaignEnd RunCampaign(const CampaignOptions& options,
                        store::CampaignStore& store,
                        const CampaignObserver& observer);

}  // namespace tensorsift::campaign

#endif  // TENSORSIFT_FUZZ_CAMPAIGN_CAMPAIGN_H_

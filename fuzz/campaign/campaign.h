#ifndef TENSORSIFT_FUZZ_CAMPAIGN_CAMPAIGN_H_
#define TENSORSIFT_FUZZ_CAMPAIGN_CAMPAIGN_H_

#include <functional>
#include <string>
#include <vector>

#include <absl/status/status.h>

#include "fuzz/campaign/options.h"
#include "fuzz/store/store.h"

namespace tensorsift {

// What this run, as opposed to earlier ones in the folder, came to.
struct CampaignEnd {
  absl::Status status;  // Why it could not go on, or checked nothing.
  bool interrupted = false;
  int64_t harness_errors = 0;
  std::vector<std::string> harness_error_notes;  // The first few.
};

struct CampaignObserver {
  std::function<void()> on_tick;  // About once a second.
  std::function<void(const Finding&)> on_new_cause;
  std::function<bool()> should_stop;
};

// Fuzzes, and stops early by as much as triage needs to finish in time. If it
// is still behind with what is new, it gets a little longer. With no GPU in the
// store's environment it runs the host targets.
CampaignEnd RunCampaign(const CampaignOptions& options, Store& store,
                        const CampaignObserver& observer);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_CAMPAIGN_CAMPAIGN_H_

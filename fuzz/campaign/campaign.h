#ifndef TENSORSIFT_FUZZ_CAMPAIGN_CAMPAIGN_H_
#define TENSORSIFT_FUZZ_CAMPAIGN_CAMPAIGN_H_

#include <functional>
#include <string>
#include <vector>

#include <absl/status/status.h>

#include "engine/graph/engine.h"
#include "fuzz/campaign/options.h"
#include "fuzz/campaign/store.h"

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
  std::function<void(const Finding&)> on_new_finding;
  std::function<bool()> should_stop;
};

// Supervises libFuzzer processes until the time is up, and stores what they
// find. With no GPU in `environment` it runs the host targets.
CampaignEnd RunCampaign(const CampaignOptions& options,
                        const Environment& environment, Store& store,
                        const CampaignObserver& observer);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_CAMPAIGN_CAMPAIGN_H_

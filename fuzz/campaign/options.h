#ifndef TENSORSIFT_FUZZ_CAMPAIGN_OPTIONS_H_
#define TENSORSIFT_FUZZ_CAMPAIGN_OPTIONS_H_

#include <cstdint>
#include <vector>

#include <absl/time/time.h>

#include "fuzz/generate/focus.h"
#include "fuzz/system/files.h"
#include "fuzz/worker/client.h"

namespace tensorsift {

struct CampaignOptions {
  absl::Duration time = absl::Hours(8);
  int jobs = 1;
  std::vector<Focus> focuses;  // Empty means all.
  uint64_t seed = 0;
  bool from_scratch = false;
  bool guarded = false;
  WorkerOptions worker;
};

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_CAMPAIGN_OPTIONS_H_

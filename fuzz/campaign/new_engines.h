// Finds the engines that a release of cuDNN has gained since an earlier one.
// New code has had the least testing, so a campaign favours them.

#ifndef TENSORSIFT_FUZZ_CAMPAIGN_NEW_ENGINES_H_
#define TENSORSIFT_FUZZ_CAMPAIGN_NEW_ENGINES_H_

#include <set>
#include <string>

#include <absl/status/statusor.h>

#include "fuzz/campaign/options.h"

namespace tensorsift::campaign {

// Plans a sample of the campaign's kinds of graph on its cuDNN and on
// `options.baseline_library`. Returns each engine that only the first ever
// offers for a family, as judge::EngineKeyOf names it.
absl::StatusOr<std::set<std::string>> FindNewEngines(
    const CampaignOptions& options);

}  // namespace tensorsift::campaign

#endif  // TENSORSIFT_FUZZ_CAMPAIGN_NEW_ENGINES_H_

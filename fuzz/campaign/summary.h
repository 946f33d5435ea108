// A campaign's state as text for the terminal, and as the JSON of `fuzz
// --json`. In each function, `causes` are the causes of the store's catalog.

#ifndef TENSORSIFT_FUZZ_CAMPAIGN_SUMMARY_H_
#define TENSORSIFT_FUZZ_CAMPAIGN_SUMMARY_H_

#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include "fuzz/campaign/campaign.h"

namespace tensorsift::campaign {

// Returns the line that shows the progress of a campaign which is to run for
// `time`.
std::string StatusLine(const store::CampaignStore& store,
                       absl::Duration elapsed, absl::Duration time);

// Returns a summary of at most 40 lines. It shows commands that replay the new
// findings with the libraries in `options`. With `painted`, its heading is in
// colour on a terminal.
std::string CampaignSummary(const store::CampaignStore& store,
                            const std::vector<store::Cause>& causes,
                            const CampaignEnd& end,
                            const CampaignOptions& options, bool painted);

nlohmann::json CampaignJson(const store::CampaignStore& store,
                            const std::vector<store::Cause>& causes,
                            const CampaignEnd& end);

}  // namespace tensorsift::campaign

#endif  // TENSORSIFT_FUZZ_CAMPAIGN_SUMMARY_H_

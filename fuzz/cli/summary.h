#ifndef TENSORSIFT_FUZZ_CLI_SUMMARY_H_
#define TENSORSIFT_FUZZ_CLI_SUMMARY_H_

// What `fuzz` prints.

#include <string>

#include <nlohmann/json.hpp>

#include "fuzz/campaign/campaign.h"
#include "fuzz/cli/commands.h"

namespace tensorsift {

std::string StatusLine(const Store& store, absl::Duration elapsed,
                       absl::Duration time);

std::string Summary(const Store& store, const CampaignEnd& end,
                    const EngineArguments& arguments);

nlohmann::json SummaryJson(const Store& store, const CampaignEnd& end);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_CLI_SUMMARY_H_

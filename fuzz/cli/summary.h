#ifndef TENSORSIFT_FUZZ_CLI_SUMMARY_H_
#define TENSORSIFT_FUZZ_CLI_SUMMARY_H_

// What `fuzz` and `merge` print. The causes are those of the store.

#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include "fuzz/campaign/campaign.h"
#include "fuzz/cli/commands.h"

namespace tensorsift {

std::string StatusLine(const Store& store, absl::Duration elapsed,
                       absl::Duration time);

// At most 40 lines.
std::string Summary(const Store& store, const std::vector<Cause>& causes,
                    const CampaignEnd& end, const EngineArguments& arguments);

nlohmann::json SummaryJson(const Store& store, const std::vector<Cause>& causes,
                           const CampaignEnd& end);

// Enters each cause in the account, and each finding that was lost.
void SettleCauses(const Store& store, const std::vector<Cause>& causes,
                  Account& account);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_CLI_SUMMARY_H_

// Renders a campaign as its HTML report.

#ifndef TENSORSIFT_FUZZ_REPORT_CAMPAIGN_PAGE_H_
#define TENSORSIFT_FUZZ_REPORT_CAMPAIGN_PAGE_H_

#include <optional>
#include <string>

#include "fuzz/store/store.h"

namespace tensorsift::report {

inline constexpr const char* kCampaignPageFile = "report.html";

// Returns the campaign as one HTML page that loads no other resource. Its links
// to the findings' files are relative to `folder`, which defaults to the
// campaign's own folder.
std::string RenderCampaignPage(
    const store::CampaignStore& store,
    const std::optional<sys::Path>& folder = std::nullopt);

}  // namespace tensorsift::report

#endif  // TENSORSIFT_FUZZ_REPORT_CAMPAIGN_PAGE_H_

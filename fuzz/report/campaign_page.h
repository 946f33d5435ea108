#ifndef TENSORSIFT_FUZZ_REPORT_CAMPAIGN_PAGE_H_
#define TENSORSIFT_FUZZ_REPORT_CAMPAIGN_PAGE_H_

#include <optional>
#include <string>

#include "fuzz/store/store.h"

namespace tensorsift {

inline constexpr const char* kPageName = "report.html";

// The campaign as one HTML page that loads nothing. Its links work from
// `folder`, or from the campaign's own.
std::string RenderPage(const Store& store,
                       const std::optional<Path>& folder = std::nullopt);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_REPORT_CAMPAIGN_PAGE_H_

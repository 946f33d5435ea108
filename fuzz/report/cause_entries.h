// Describes a campaign's causes for the list of findings on its page.

#ifndef TENSORSIFT_FUZZ_REPORT_CAUSE_ENTRIES_H_
#define TENSORSIFT_FUZZ_REPORT_CAUSE_ENTRIES_H_

#include <vector>

#include <nlohmann/json.hpp>

#include "fuzz/store/store.h"

namespace tensorsift::report {

// Returns one entry for each cause, as data for campaign.html.mustache. Links
// are relative to `folder`. Only the first hundred entries include their
// evidence, to limit the size of the page.
nlohmann::json CauseEntries(const store::CampaignStore& store,
                            const std::vector<store::Cause>& causes,
                            const sys::Path& folder);

}  // namespace tensorsift::report

#endif  // TENSORSIFT_FUZZ_REPORT_CAUSE_ENTRIES_H_

#ifndef TENSORSIFT_FUZZ_REPORT_CAUSE_ENTRIES_H_
#define TENSORSIFT_FUZZ_REPORT_CAUSE_ENTRIES_H_

#include <vector>

#include <nlohmann/json.hpp>

#include "fuzz/store/store.h"

namespace tensorsift {

// The causes as data for the template of a page in `folder`. Only the first
// hundred have their evidence on the page.
nlohmann::json CauseEntries(const Store& store,
                            const std::vector<Cause>& causes,
                            const Path& folder);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_REPORT_CAUSE_ENTRIES_H_

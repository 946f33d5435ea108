// Combines campaigns that ran side by side into one.

#ifndef TENSORSIFT_FUZZ_STORE_MERGE_H_
#define TENSORSIFT_FUZZ_STORE_MERGE_H_

#include <vector>

#include <absl/status/status.h>

#include "fuzz/store/store.h"

namespace tensorsift::store {

// Adds the counts, corpora, marks and findings of `parts` to `merged`, and
// groups the findings into causes across the parts. The findings are moved out
// of the objects in `parts`, whose files are not changed.
absl::Status MergeCampaigns(std::vector<CampaignStore>& parts,
                            CampaignStore& merged);

}  // namespace tensorsift::store

#endif  // TENSORSIFT_FUZZ_STORE_MERGE_H_

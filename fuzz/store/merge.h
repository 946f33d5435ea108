#ifndef TENSORSIFT_FUZZ_STORE_MERGE_H_
#define TENSORSIFT_FUZZ_STORE_MERGE_H_

#include <vector>

#include <absl/status/status.h>

#include "fuzz/store/store.h"

namespace tensorsift {

// Adds campaigns that ran side by side to `merged`, with one finding for each
// cause. It takes the findings out of the parts, and leaves their files alone.
absl::Status MergeCampaigns(std::vector<Store>& parts, Store& merged);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_STORE_MERGE_H_

#ifndef TENSORSIFT_FUZZ_CAMPAIGN_PAIR_TABLE_H_
#define TENSORSIFT_FUZZ_CAMPAIGN_PAIR_TABLE_H_

#include <string>

#include "fuzz/campaign/tally.h"

namespace tensorsift {

// For each family, a grid of which pairs of features were executed together, as
// HTML.
std::string DrawPairTables(const Tally& tally);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_CAMPAIGN_PAIR_TABLE_H_

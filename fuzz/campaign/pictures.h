#ifndef TENSORSIFT_FUZZ_CAMPAIGN_PICTURES_H_
#define TENSORSIFT_FUZZ_CAMPAIGN_PICTURES_H_

// The page's pictures, as inline SVG.

#include <cstdint>
#include <string>
#include <vector>

#include "fuzz/campaign/tally.h"
#include "fuzz/judge/outcome.h"

namespace tensorsift {

// A grid of the output's elements, with its last axis across. Empty without a
// map.
std::string DrawWrongMap(const WrongMap& map);

// One of the counts against time.
std::string DrawProgress(const std::vector<Progress>& points,
                         int64_t Progress::* count, const char* title);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_CAMPAIGN_PICTURES_H_

#ifndef TENSORSIFT_FUZZ_REPORT_PICTURES_H_
#define TENSORSIFT_FUZZ_REPORT_PICTURES_H_

// The pictures of a campaign's page, as data for its template.

#include <cstdint>
#include <vector>

#include <nlohmann/json.hpp>

#include "fuzz/judge/outcome.h"
#include "fuzz/store/tally.h"

namespace tensorsift {

// A grid of the output's elements, with its last axis across. Null without a
// map.
nlohmann::json DrawWrongMap(const WrongMap& map);

// One of the counts against time.
nlohmann::json DrawProgress(const std::vector<ProgressPoint>& points,
                            int64_t ProgressPoint::* count, const char* title);

// How far cases with some feature have got, in words.
const char* Describe(const Reach& reach);

// A grid of which pairs of a family's features were executed together.
nlohmann::json DrawPairs(const std::string& family, const PairCounts& pairs);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_REPORT_PICTURES_H_

// Lays out the pictures on a campaign's page, as data for its template.

#ifndef TENSORSIFT_FUZZ_REPORT_PICTURES_H_
#define TENSORSIFT_FUZZ_REPORT_PICTURES_H_

#include <cstdint>
#include <vector>

#include <nlohmann/json.hpp>

#include "fuzz/judge/outcome.h"
#include "fuzz/store/tally.h"

namespace tensorsift::report {

// Returns a grid that shows which elements of an output are right, wrong or
// unwritten, with the last axis running across. Returns null if the map is
// empty.
nlohmann::json DrawWrongMap(const judge::WrongMap& map);

// Returns a line chart of the member `count` of the points against time.
nlohmann::json DrawProgress(const std::vector<store::ProgressPoint>& points,
                            int64_t store::ProgressPoint::* count,
                            const char* title);

// Returns how far the cases with some feature got, such as "only planned".
const char* DescribeReach(const store::Reach& reach);

// Returns a duration as text without fractions of a second, such as "2m5s".
std::string FormatWholeSeconds(double seconds);

// Returns a triangular grid with a cell for each pair of a family's features.
// The cell shows how far the cases that have both features got. The pairs
// that were never generated are also listed, except those that cannot exist.
nlohmann::json DrawPairs(const std::string& family,
                         const store::PairCounts& pairs);

}  // namespace tensorsift::report

#endif  // TENSORSIFT_FUZZ_REPORT_PICTURES_H_

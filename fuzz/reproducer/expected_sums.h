// Chooses what a small reproducer checks in an output. The program is too short
// to list every element's bound, so it checks weighted sums of runs of
// elements.

#ifndef TENSORSIFT_FUZZ_REPRODUCER_EXPECTED_SUMS_H_
#define TENSORSIFT_FUZZ_REPRODUCER_EXPECTED_SUMS_H_

#include <cstdint>
#include <vector>

#include "oracle/bound.h"

namespace tensorsift::reproducer {

// The bounds of the weighted sum of the elements at the row-major positions
// from `first` to `last`. A single element is not weighted.
struct ExpectedSum {
  int64_t first;
  int64_t last;
  double low;
  double high;
};

// Returns a check of each `wrong` position by itself, followed by about `count`
// sums. The sums cover every defined element, unless undefined or huge elements
// split the output into more than about a hundred runs.
std::vector<ExpectedSum> ChooseSums(const oracle::Bounds& bounds,
                                    const std::vector<int64_t>& wrong,
                                    int64_t count);

}  // namespace tensorsift::reproducer

#endif  // TENSORSIFT_FUZZ_REPRODUCER_EXPECTED_SUMS_H_

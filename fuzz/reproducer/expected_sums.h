// What a short program asks of an output. It cannot list every element, so it
// holds runs of them to the bounds of a weighted sum.

#ifndef TENSORSIFT_FUZZ_REPRODUCER_EXPECTED_SUMS_H_
#define TENSORSIFT_FUZZ_REPRODUCER_EXPECTED_SUMS_H_

#include <cstdint>
#include <vector>

#include "oracle/bound.h"

namespace tensorsift {

// Positions are row-major. One element alone has no weight.
struct ExpectedSum {
  int64_t first;
  int64_t last;
  double low;
  double high;
};

// The `wrong` positions one by one, and then about `count` sums. They cover
// every defined element, unless those lie in very many runs.
std::vector<ExpectedSum> ChooseSums(const Bounds& bounds,
                                    const std::vector<int64_t>& wrong,
                                    int64_t count);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_REPRODUCER_EXPECTED_SUMS_H_

// Tests that the search over cuDNN's releases finds where a failure starts and
// ends.

#include "fuzz/releases/bisection.h"

#include <algorithm>
#include <vector>

#include <gtest/gtest.h>

#include "fuzz/generate/rng.h"

namespace tensorsift::bisection_test {

namespace {

using enum releases::ReleaseResult;

TEST(Bisection, FindsBothEndsOfAnyOneRunOfFailures) {
  generate::Rng rng(3);
  for (int round = 0; round < 500; ++round) {
    std::vector<releases::ReleaseResult> truth(rng.Between(1, 40),
                                               rng.Pick({kPasses, kDeclined}));
    const int64_t first = rng.Below(std::ssize(truth));
    const int64_t last = rng.Between(first, std::ssize(truth) - 1);
    std::fill(truth.begin() + first, truth.end(), kPasses);
    std::fill(truth.begin() + first, truth.begin() + last + 1, kFails);
    for (releases::ReleaseResult& release : truth)
      release = rng.Chance(0.1) ? kUntestable : release;

    std::vector<releases::ReleaseResult> known(truth.size());
    while (const std::optional<size_t> next =
               releases::NextReleaseToTry(known)) {
      ASSERT_EQ(known.at(*next), kUntried);
      known[*next] = truth[*next];
    }
    for (size_t i = 0, before = 0; i < truth.size(); ++i) {
      if (truth[i] == kUntestable) continue;
      if (truth[before] != kUntestable &&
          (truth[before] == kFails) != (truth[i] == kFails)) {
        EXPECT_EQ(known[before], truth[before]);
        EXPECT_EQ(known[i], truth[i]);
      }
      before = i;
    }
  }
}

}  // namespace

}  // namespace tensorsift::bisection_test

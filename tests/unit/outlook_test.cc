// Tests the forecast of new causes, and the count of what a campaign has
// reached.

#include "fuzz/store/outlook.h"

#include <cmath>
#include <vector>

#include <gtest/gtest.h>

#include "engine/graph/traits.h"

namespace tensorsift::outlook_test {
namespace {

TEST(Outlook, TheForecastFollowsThePaceOfTheArrivals) {
  const auto arrivals = [](double exponent) {
    std::vector<double> seconds;
    seconds.reserve(40);
    for (int i = 0; i < 40; ++i)
      seconds.push_back(3600 * std::pow((i + 0.5) / 40, 1 / exponent));
    return seconds;
  };
  const auto next_hour = [&](double exponent) {
    return store::ForecastNewCauses(arrivals(exponent), 3600, 3600)
        .value_or(-1);
  };
  EXPECT_NEAR(next_hour(1), 40, 2);
  EXPECT_NEAR(next_hour(0.5), 40 * (std::sqrt(2) - 1), 1);
  // A late burst promises no more than the pace so far.
  EXPECT_DOUBLE_EQ(next_hour(3), 40);
  EXPECT_FALSE(store::ForecastNewCauses({1, 2, 3}, 3600, 3600));
}

TEST(Outlook, AMarkedCauseWasNewAndAKnownOneWasNot) {
  const triage::Finding late{.first_seen = 9};
  const triage::Finding early{.first_seen = 2};
  const store::Mark own;
  const store::Mark carried{.is_carried = true};
  using enum store::CauseStatus;
  EXPECT_EQ(store::ArrivalsOfNewCauses({{&late, {}, 1, kFiled, &own},
                                        {&late, {&early}, 2, kNew},
                                        {&early, {}, 1, kFiled, &carried},
                                        {&early, {}, 1, kKnown}}),
            (std::vector<double>{2, 9}));
}

TEST(Outlook, OnAGpuOnlyAnExecutedTraitIsReached) {
  store::Tally tally;
  tally.traits["op add"] = {3, 2, 0};
  tally.traits["op mul"] = {3, 2, 1};
  EXPECT_EQ(store::CoveredTraits(tally, /*has_gpu=*/true).reached, 1);
  EXPECT_EQ(store::CoveredTraits(tally, /*has_gpu=*/false).reached, 2);
  EXPECT_EQ(store::CoveredTraits(tally, /*has_gpu=*/true).all(),
            std::ssize(AllTraits()) - 1);
}

}  // namespace
}  // namespace tensorsift::outlook_test

// Tests how the trials of a bisection become the releases in which a failure
// starts and stops.

#include "fuzz/releases/release_search.h"

#include <vector>

#include <gtest/gtest.h>

namespace tensorsift::release_search_test {
namespace {

// Finds the boundaries among the releases 9.0, 9.1 and so on.
releases::BisectResult BoundariesOf(
    const std::vector<releases::ReleaseResult>& behaviours) {
  std::vector<releases::ReleaseTrial> trials;
  trials.reserve(behaviours.size());
  for (const releases::ReleaseResult behaviour : behaviours)
    trials.push_back(
        {{.version = {9, static_cast<int>(trials.size())}}, behaviour});
  return releases::FindBoundaries(trials);
}

TEST(FindBoundaries, SkipsReleasesThatCouldNotBeTested) {
  using enum releases::ReleaseResult;
  const releases::BisectResult result =
      BoundariesOf({kPasses, kUntestable, kFails, kFails, kDeclined});
  ASSERT_EQ(result.boundaries.size(), 2U);
  EXPECT_TRUE(result.boundaries[0].starts);
  EXPECT_EQ(result.boundaries[0].release.Name(), "9.2");
  EXPECT_EQ(result.boundaries[0].after.Name(), "9.0");
  EXPECT_FALSE(result.boundaries[1].starts);
  EXPECT_EQ(result.boundaries[1].release.Name(), "9.4");
  EXPECT_FALSE(result.fails_on_last);
  EXPECT_TRUE(BoundariesOf({kFails, kUntestable}).fails_on_last);
}

TEST(FindBoundaries, ACaseThatNeitherPassesNorFailsIsNotChecked) {
  using enum releases::ReleaseResult;
  EXPECT_FALSE(BoundariesOf({kDeclined, kUntestable}).is_checked);
  EXPECT_TRUE(BoundariesOf({kDeclined, kPasses}).is_checked);
}

TEST(FindBoundaries, AReleaseThatCompiledNothingSaysNothingOfACompileError) {
  using enum releases::ReleaseResult;
  for (const Verdict verdict : {Verdict::kCrash, Verdict::kCompileError}) {
    std::vector<releases::ReleaseTrial> trials = {{.behaviour = kPasses},
                                                  {.behaviour = kFails}};
    trials[0].outcome.plans = {
        {{.verdict = Verdict::kPlanned, .detail = Detail::kNotCompiled},
         "eng1"}};
    trials[1].outcome.verdict = verdict;
    releases::DiscountUncompiled(trials);
    EXPECT_EQ(trials[0].behaviour,
              verdict == Verdict::kCrash ? kPasses : kUntestable);
  }
}

TEST(FindBoundaries, SeesThatTheFailingEngineIsGone) {
  std::vector<releases::ReleaseTrial> trials = {
      {.behaviour = releases::ReleaseResult::kFails},
      {.behaviour = releases::ReleaseResult::kPasses}};
  trials[0].outcome.verdict = Verdict::kMismatch;
  trials[0].outcome.plans = {{{Verdict::kMismatch}, "eng1"}};
  trials[1].outcome.offers = {{"eng0"}};
  EXPECT_TRUE(releases::FindBoundaries(trials).boundaries.at(0).engine_absent);
  trials[1].outcome.offers.push_back({"eng1_k2=3"});
  EXPECT_FALSE(releases::FindBoundaries(trials).boundaries.at(0).engine_absent);
}

TEST(Bisector, RefusesARangeThatNamesNoRelease) {
  EXPECT_TRUE(absl::IsInvalidArgument(
      releases::Bisector::Open({.from = "soon"}, {.frontend = "pinned"})
          .status()));
}

}  // namespace

}  // namespace tensorsift::release_search_test

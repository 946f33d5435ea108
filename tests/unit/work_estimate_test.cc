// Tests the estimate of the time left, which commands show with their progress.

#include "fuzz/system/work_estimate.h"

#include <gtest/gtest.h>

#include "fuzz/system/progress.h"

namespace tensorsift::work_estimate_test {
namespace {

using absl::Seconds;

double SecondsLeft(const sys::WorkEstimate& estimate, int now) {
  return absl::ToDoubleSeconds(
      estimate.TimeLeft(Seconds(now)).value_or(Seconds(-1)));
}

TEST(WorkEstimate, GoesByWeightAndNotByCount) {
  sys::WorkEstimate estimate;
  for (double weight : {10, 10, 980}) estimate.Add(weight);
  EXPECT_FALSE(estimate.TimeLeft(Seconds(1)));
  estimate.Finish(0);
  estimate.Finish(1);
  EXPECT_FALSE(estimate.Finish(1));
  EXPECT_NEAR(SecondsLeft(estimate, 2), 98, 1e-6);
  estimate.Report(2, 0, Seconds(2));
  estimate.Report(2, 0.5, Seconds(51));
  EXPECT_NEAR(SecondsLeft(estimate, 51), 49, 1e-6);
}

TEST(WorkEstimate, WaitsForTheSlowestOfTasksSideBySide) {
  sys::WorkEstimate estimate;
  for (double weight : {90, 10}) estimate.Add(weight);
  estimate.Report(1, 0, Seconds(0));
  estimate.Finish(0);
  estimate.Report(1, 0.25, Seconds(10));
  EXPECT_NEAR(SecondsLeft(estimate, 10), 30, 1e-6);
}

TEST(WorkEstimate, NeverFallsAndEndsOnlyWithTheLastTask) {
  sys::WorkEstimate estimate;
  estimate.Add(1);
  estimate.Report(0, 0.5, Seconds(1));
  estimate.Report(0, 0.2, Seconds(2));
  EXPECT_EQ(estimate.ShareDone(), 0.5);
  estimate.Report(0, 7, Seconds(3));
  EXPECT_LT(estimate.ShareDone(), 1);
  estimate.Finish(0);
  EXPECT_EQ(estimate.ShareDone(), 1);
}

TEST(WorkEstimate, GuessesNothingDuringATaskOfUnknownCost) {
  sys::WorkEstimate estimate;
  for (double weight : {5, 0}) estimate.Add(weight);
  estimate.Finish(0);
  estimate.Report(1, 0, Seconds(1));
  EXPECT_FALSE(estimate.ShareDone());
  EXPECT_FALSE(estimate.TimeLeft(Seconds(2)));
}

TEST(Progress, NeverRunsBackwardsWhenAStageIsAdded) {
  sys::Progress progress("test");
  progress.HoldBack(0.5);
  progress.AddStage("checking", "", {1}).Finish(0);
  EXPECT_DOUBLE_EQ(progress.ShareShown(), 0.5);
  progress.HoldBack(0);
  const sys::Progress::Stage timing = progress.AddStage("timing", "", {50, 50});
  EXPECT_DOUBLE_EQ(progress.ShareShown(), 0.5);
  timing.Finish(0);
  EXPECT_NEAR(progress.ShareShown(), 0.75, 1e-9);
  timing.Finish(1);
  EXPECT_DOUBLE_EQ(progress.ShareShown(), 1);
}

}  // namespace
}  // namespace tensorsift::work_estimate_test

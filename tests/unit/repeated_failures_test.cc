// Tests that jobs run an engine less often on the graphs on which it keeps
// failing, and only on those.

#include "fuzz/targets/repeated_failures.h"

#include <gtest/gtest.h>

#include "fuzz/judge/plan_choice.h"
#include "fuzz/system/scratch_folder.h"
#include "tests/unit/helpers.h"

namespace tensorsift::repeated_failures_test {
namespace {

constexpr Version kCudnn = {9, 19, 0};
constexpr int kSeeds = 400;

// Returns an outcome in which engine 1 got the verdict and engine 2 passed.
judge::Outcome WithEng1(Verdict verdict, bool compiled = false) {
  return {{verdict},
          Documented::kYes,
          {{"eng1_k2=0", compiled}, {"eng2"}},
          {{{verdict}, "eng1_k2=0", true, 4},
           {{Verdict::kPass}, "eng2", false, 4}}};
}

// Returns for how many of kSeeds data seeds the engine is allowed to run the
// case.
int CountRuns(const targets::RepeatedFailures& failures, Case test_case,
              const char* engine, const Version& cudnn = kCudnn) {
  int runs = 0;
  for (test_case.data.seed = 0; test_case.data.seed < kSeeds;
       ++test_case.data.seed)
    runs += failures.Avoids(test_case, cudnn)(engine) ? 0 : 1;
  return runs;
}

class RepeatedFailuresTest : public testing::Test {
 protected:
  // Records, as another job would, that engine 1 gets the verdict on the padded
  // convolution and passes the packed one.
  void RecordFailures(Verdict verdict, bool compiled = false) {
    targets::RepeatedFailures job(scratch_.path() / "counts", none_);
    for (int round = 0; round < 8; ++round) {
      job.Learn(padded_, WithEng1(verdict, compiled));
      for (int i = 0; i < 6; ++i)
        job.Learn(packed_, WithEng1(Verdict::kPass, compiled));
    }
  }

  sys::ScratchFolder scratch_;
  KnownIssues none_;
  targets::RepeatedFailures other_job_{scratch_.path() / "counts", none_};
  Case padded_ = CorpusCase("conv_padded_output");
  Case packed_ = CorpusCase("conv_packed");
};

TEST_F(RepeatedFailuresTest, AnEngineGetsFewOfTheGraphsThatEndItsWorker) {
  RecordFailures(Verdict::kDeviceFault);
  EXPECT_LT(CountRuns(other_job_, padded_, "eng1"), kSeeds / 10);
  EXPECT_GT(CountRuns(other_job_, padded_, "eng1"), 0);
  EXPECT_EQ(CountRuns(other_job_, padded_, "eng2"), kSeeds);
  EXPECT_EQ(CountRuns(other_job_, packed_, "eng1"), kSeeds);
}

TEST_F(RepeatedFailuresTest, OneDeathSteersNothing) {
  other_job_.Learn(padded_, WithEng1(Verdict::kCrash));
  EXPECT_EQ(CountRuns(other_job_, padded_, "eng1"), kSeeds);
}

TEST_F(RepeatedFailuresTest, AWrongResultCountsOnlyWhereItCostsACompilation) {
  RecordFailures(Verdict::kMismatch);
  EXPECT_EQ(CountRuns(other_job_, padded_, "eng1"), kSeeds);
  for (int i = 0; i < 5; ++i)
    RecordFailures(Verdict::kMismatch, /*compiled=*/true);
  EXPECT_LT(CountRuns(other_job_, padded_, "eng1"), kSeeds / 10);
}

TEST_F(RepeatedFailuresTest, AKnownDeathSteersOnTheReleaseWhereItWasSeen) {
  const KnownIssues issues = {
      {.id = "gaps",
       .when = {{.all = {"output has gaps"}}},
       .engines = {"eng1"},
       .seen = {{.version = kCudnn, .verdicts = {"device_fault"}}}}};
  const targets::RepeatedFailures failures({}, issues);
  EXPECT_LT(CountRuns(failures, padded_, "eng1"), kSeeds / 10);
  EXPECT_EQ(CountRuns(failures, padded_, "eng1", {9, 29, 0}), kSeeds);
  EXPECT_EQ(CountRuns(failures, padded_, "eng2"), kSeeds);
}

TEST(Sample, LeavesOutAnAvoidedEngineEvenAsTheDefault) {
  const judge::PlanChoice choice{
      .kind = judge::PlanChoice::Kind::kSample,
      .is_avoided = [](absl::string_view engine) { return engine == "eng1"; }};
  EXPECT_EQ(
      judge::ChoosePlans({{"eng1_k2=0"}, {"eng11"}, {"eng1_k2=1"}}, choice, 1),
      std::vector{1});
  EXPECT_TRUE(judge::ChoosePlans({{"eng1"}}, choice, 1).empty());
}

}  // namespace
}  // namespace tensorsift::repeated_failures_test

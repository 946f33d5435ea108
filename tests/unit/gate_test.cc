// Tests how the gate compares results, decides, and stores them.
// tests/commands/test_gate.py tests the whole command.

#include <string>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "fuzz/gate/baseline_plans.h"
#include "fuzz/gate/case_weight.h"
#include "fuzz/gate/decision.h"
#include "fuzz/gate/runner.h"
#include "tests/unit/helpers.h"

namespace tensorsift::gate_test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

constexpr const char* kSignature = "wrong kernel: eng1, conv, output has gaps";

gate::Results With(Verdict verdict,
                   const std::vector<std::string>& passing = {},
                   const std::string& failing = "eng1") {
  gate::CaseResult result{"case",
                          gate::Origin::kSuite,
                          CorpusCase("conv_padded_output"),
                          verdict,
                          "reason",
                          4,
                          passing};
  if (IsFinding(verdict))
    result.failures = {
        {{.verdict = verdict, .signature = Signature::Parse(kSignature)},
         {failing}}};
  return {{.gpu = "some", .cudnn = "9.0.0"}, {result}};
}

std::vector<gate::Change> Changes(const gate::Results& now,
                                  const std::optional<gate::Results>& before,
                                  bool waived = false) {
  KnownIssues issues;
  if (waived)
    issues.push_back({.id = "gaps",
                      .when = {{.all = {"output has gaps"}}},
                      .seen = {{.version = {9, 0, 0},
                                .verdicts = {"mismatch"},
                                .signature = kSignature,
                                .cause = Signature::Parse(kSignature)}}});
  std::vector<gate::Change> changes;
  for (const gate::CaseDiff& diff :
       gate::CompareResults(now, before ? &*before : nullptr, issues))
    changes.push_back(diff.change);
  return changes;
}

using enum Verdict;

TEST(Gate, WithoutABaselineOnlyAWaiverExcusesAFailure) {
  EXPECT_THAT(Changes(With(kMismatch), {}), ElementsAre(gate::Change::kNew));
  EXPECT_THAT(Changes(With(kMismatch), {}, true),
              ElementsAre(gate::Change::kKnown));
}

TEST(Gate, WhatPassedOnTheBaselineIsNeverWaived) {
  EXPECT_THAT(Changes(With(kMismatch), With(kPass, {"eng1"}), true),
              ElementsAre(gate::Change::kNew));
  EXPECT_THAT(Changes(With(kMismatch), With(kMismatch, {"eng1"}, "eng2"), true),
              ElementsAre(gate::Change::kNew));
}

TEST(Gate, AGraphThatFailsOnBothUnderAnotherPlansNameIsNoNews) {
  const gate::Results before = With(kMismatch, {"eng0"}, "eng2");
  gate::Results now = With(kMismatch, {"eng0"}, "eng7");
  EXPECT_THAT(Changes(now, before), ElementsAre(gate::Change::kKnown));
  gate::Results own = now;
  own.cases[0].origin = gate::Origin::kUser;
  EXPECT_THAT(Changes(own, before), ElementsAre(gate::Change::kNew));
  gate::Results by_default = now;
  by_default.cases[0].default_plan = "eng7";
  EXPECT_THAT(Changes(by_default, before), ElementsAre(gate::Change::kNew));
  now.cases[0].failures[0].plans.emplace_back("eng2");
  EXPECT_THAT(Changes(now, before),
              ElementsAre(gate::Change::kNew, gate::Change::kKnown));
  // A second engine is no news where a known issue fits both, or none was
  // right.
  EXPECT_THAT(Changes(now, before, true), ElementsAre(gate::Change::kKnown));
  EXPECT_THAT(Changes(now, With(kMismatch, {}, "eng2")),
              ElementsAre(gate::Change::kKnown));
}

TEST(Gate, AFailureOfTheSameKindOnTheBaselineIsKnown) {
  EXPECT_THAT(Changes(With(kMismatch), With(kDeviceFault)),
              ElementsAre(gate::Change::kKnown));
  EXPECT_THAT(Changes(With(kMismatch), With(kExecuteError)),
              ElementsAre(gate::Change::kNew));
  EXPECT_THAT(Changes(With(kMismatch), With(kUnsupported)),
              ElementsAre(gate::Change::kNew));
}

TEST(Gate, SeesFixesAndLostSupport) {
  EXPECT_THAT(Changes(With(kPass, {"eng1_k2=3"}), With(kMismatch)),
              ElementsAre(gate::Change::kFixed));
  EXPECT_THAT(Changes(With(kPass, {"eng11"}), With(kMismatch)),
              ElementsAre(gate::Change::kEngineAbsent));
  EXPECT_THAT(Changes(With(kUnsupported), With(kMismatch)),
              ElementsAre(gate::Change::kEngineAbsent));
  EXPECT_THAT(Changes(With(kUnsupported), With(kPass)),
              ElementsAre(gate::Change::kLostSupport));
  EXPECT_THAT(Changes(With(kPass), With(kUnsupported)), IsEmpty());
}

TEST(Gate, ListsWhatTheBaselineCheckedAndThisRunDidNot) {
  for (Verdict now : {kInconclusive, kPlanned}) {
    EXPECT_THAT(Changes(With(now), With(kPass)),
                ElementsAre(gate::Change::kUnchecked));
    // The candidate's run does not show that the baseline's failure is gone.
    EXPECT_THAT(Changes(With(now), With(kMismatch)),
                ElementsAre(gate::Change::kUnchecked));
    EXPECT_THAT(Changes(With(now), With(kInconclusive)), IsEmpty());
    EXPECT_THAT(Changes(With(now), With(kUnsupported)), IsEmpty());
  }
}

TEST(Gate, OnTheHostAloneAPlanMendsACrash) {
  gate::Results planned = With(kPlanned);
  planned.environment.gpu.clear();
  gate::Results crashed = With(kCrash);
  crashed.cases[0].failures[0].plans.clear();
  EXPECT_THAT(Changes(planned, crashed), ElementsAre(gate::Change::kFixed));
}

TEST(Gate, IsUndecidedWhenLittleWasChecked) {
  const auto why = [](const gate::Results& now,
                      const gate::Results* before = nullptr) {
    return std::string(
        gate::CheckConclusive(
            {now, before == nullptr ? std::nullopt : std::optional(*before)})
            .message());
  };
  EXPECT_EQ(why(With(kPass)), "");
  for (Verdict verdict : {kUnsupported, kPlanned, kInconclusive})
    EXPECT_THAT(why(With(verdict)), HasSubstr("too few"));
  EXPECT_THAT(why(With(kHarnessError)), HasSubstr("the harness failed"));
  gate::Results other = With(kPass);
  other.cases[0].test_case.data.seed = 1;
  EXPECT_THAT(why(With(kPass), &other), HasSubstr("none of these cases"));
}

TEST(Gate, KnowsACaseWhateverItsUsedPlans) {
  gate::CaseResult result = With(kPass).cases[0];
  const uint64_t key = result.Key();
  result.test_case.used = {"eng1"};
  result.plans = gate::GatePlans::kUsed;
  EXPECT_EQ(result.Key(), key);
}

TEST(Gate, AFailingPlanThatBecomesTheDefaultIsNew) {
  gate::Results before = With(kMismatch, {"eng0"}, "eng1");
  before.cases[0].plans = gate::GatePlans::kAll;
  gate::Results now = With(kMismatch, {}, "eng1");
  now.cases[0].plans = gate::GatePlans::kFirst;
  // Without its default plan, the baseline cannot be narrowed to that plan.
  EXPECT_THAT(std::string(gate::NarrowBaseline(now.cases, before).message()),
              HasSubstr("which of its failures"));
  before.cases[0].default_plan = "eng0";
  ASSERT_TRUE(gate::NarrowBaseline(now.cases, before).ok());
  EXPECT_THAT(Changes(now, before), ElementsAre(gate::Change::kNew));
}

TEST(Gate, OfTwoEqualCasesTheOneThatIsComparedIsNarrowed) {
  gate::Results before = With(kMismatch, {"eng0"}, "eng1");
  before.cases[0].plans = gate::GatePlans::kAll;
  before.cases[0].default_plan = "eng0";
  before.cases.push_back(before.cases[0]);
  before.cases[1].name = "a copy";
  gate::Results now = With(kMismatch, {}, "eng1");
  now.cases[0].plans = gate::GatePlans::kFirst;
  ASSERT_TRUE(gate::NarrowBaseline(now.cases, before).ok());
  EXPECT_TRUE(before.cases[0].failures.empty());
  EXPECT_EQ(before.cases[1].failures.size(), 1U);
}

TEST(Gate, ASurveyIsNoBaselineForEveryPlan) {
  gate::Results before = With(kPass, {"eng0"});
  gate::Results now = With(kPass);
  EXPECT_TRUE(gate::NarrowBaseline(now.cases, before).ok());
  now.cases[0].plans = gate::GatePlans::kAll;
  EXPECT_THAT(std::string(gate::NarrowBaseline(now.cases, before).message()),
              HasSubstr("may lack some plans"));
}

TEST(Gate, ALargeCaseWeighsMoreWhereItIsExecuted) {
  const Dims dim = {1, 1 << 15, 1 << 15};
  const Case large = OneOp({"neg"}, {dim}, dim);
  const Environment gpu{.gpu = "some"};
  EXPECT_GT(gate::EstimateJudgingCost(large, gpu),
            10 * gate::EstimateJudgingCost(CorpusCase("add_column"), gpu));
  EXPECT_EQ(gate::EstimateJudgingCost(large, {}),
            gate::EstimateJudgingCost(CorpusCase("add_column"), {}));
}

TEST(Gate, WhatMayTakeLongStartsEarly) {
  const auto entry = [](gate::Origin origin, int64_t size,
                        Verdict verdict = kPass) {
    return gate::CaseResult{
        "", origin, OneOp({"neg"}, {{1, 1, size}}, {1, 1, size}), verdict};
  };
  using enum gate::Origin;
  EXPECT_THAT(
      gate::OrderOfRuns({{.gpu = "some"},
                         {entry(kUser, 1), entry(kCorpus, 9), entry(kSuite, 5),
                          entry(kSuite, 1, kHang), entry(kSuite, 65536)}}),
      ElementsAre(3, 1, 0, 4, 2));
}

TEST(Gate, AFailureThatComesAndGoesIsExcusedOnlyByTheBaseline) {
  gate::Results now = With(kMismatch);
  now.cases[0].failures[0].tried = 3;
  gate::Results before = With(kPass, {"eng1"});
  EXPECT_THAT(Changes(now, before), ElementsAre(gate::Change::kNew));
  EXPECT_THAT(Changes(now, before, true), ElementsAre(gate::Change::kFlaky));
  before.cases.push_back(With(kMismatch).cases[0]);
  before.cases.back().test_case.data.seed = 1;
  EXPECT_THAT(Changes(now, before), ElementsAre(gate::Change::kFlaky));
  // A flaky failure of the user's own case is excused only if that very case
  // failed on the baseline.
  now.cases[0].origin = gate::Origin::kUser;
  EXPECT_THAT(Changes(now, before, true), ElementsAre(gate::Change::kNew));
}

TEST(Gate, MoreWrongElementsAreWorseOnlyInTheSameOutputOnTheSameData) {
  const gate::Harm few{kMismatch, 17, false, "index", Pattern::kSpecial};
  gate::Harm many{kMismatch, 1676, false, "index", Pattern::kSpecial};
  EXPECT_TRUE(many.IsWorseThan(few));
  many.output = "maximum";
  EXPECT_FALSE(many.IsWorseThan(few));
}

TEST(Gate, ACauseIsReducedOnTheDataOnWhichItFailed) {
  gate::Results now = With(kMismatch);
  now.cases[0].failures[0].harms["eng1"].pattern = Pattern::kSpecial;
  now = gate::ParseResults(gate::FormatResults(now)).value();
  const gate::CaseDiff diff = gate::CompareResults(now, nullptr, {}).front();
  EXPECT_EQ(gate::RawFindingOf(diff, now).failure.failing.data.pattern,
            Pattern::kSpecial);
}

TEST(Gate, AFaultThatNoPlanAndNoRerunShowsIsFlaky) {
  gate::Results now = With(kDeviceFault, {"eng1"}, "several plans");
  now.cases[0].failures[0].tried = 3;
  const gate::Results before = With(kPass, {"eng1"});
  EXPECT_THAT(Changes(now, before), ElementsAre(gate::Change::kFlaky));
  now.cases[0].failures[0].shown = 2;
  EXPECT_THAT(Changes(now, before), ElementsAre(gate::Change::kNew));
}

TEST(Gate, AnIssueOfTheBaselineIsAnOldBugUnlessThePlanWasRightThere) {
  const gate::Results now = With(kMismatch);
  const auto impact = [&](const gate::Results& before, triage::Match match) {
    const std::vector<gate::CaseDiff> diffs =
        gate::CompareResults(now, &before, {});
    triage::Finding reduced = gate::RawFindingOf(diffs.front(), now);
    reduced.match = match;
    reduced.known_releases = {"cuDNN 9.0.0"};
    return gate::CausesOf(diffs, now, &before,
                          {{diffs.front().cause, {reduced}}})
        .front()
        .impact;
  };
  using enum triage::Match;
  EXPECT_EQ(impact(With(kUnsupported), kSame), gate::Impact::kOldBug);
  EXPECT_NE(impact(With(kUnsupported), kLikely), gate::Impact::kOldBug);
  EXPECT_NE(impact(With(kPass, {"eng1"}), kSame), gate::Impact::kOldBug);
}

TEST(Gate, OneOutlierMovesNeitherATimeNorItsNoise) {
  const judge::PlanTime time =
      judge::Summarize({100, 98, 900, 102, 100, 99, 101, 97, 103});
  EXPECT_EQ(time.microseconds, 100);
  EXPECT_DOUBLE_EQ(time.noise, 0.015);
}

// Returns the results as a release without costs and harms saved them.
gate::Results SavedByOlderRelease(const gate::Results& results) {
  nlohmann::json json = nlohmann::json::parse(gate::FormatResults(results));
  json["format"] = 1;
  nlohmann::json& saved = json["cases"][0];
  saved["sampled"] = false;
  for (const char* key : {"costs", "default_plan", "inconclusive_plans",
                          "unexecuted_plans", "warnings", "api"})
    saved.erase(key);
  for (nlohmann::json& failure : saved["failures"]) {
    for (const char* key : {"harms", "shown", "tried", "library", "api",
                            "detail", "on_plain_buffers"})
      failure.erase(key);
  }
  return gate::ParseResults(json.dump()).value();
}

TEST(Gate, WhatAnOlderReleaseDidNotSaveStaysUnknown) {
  const gate::Results older = SavedByOlderRelease(With(kMismatch, {"eng0"}));
  for (const gate::Results& results :
       {older, gate::ParseResults(gate::FormatResults(older)).value()}) {
    const gate::CaseResult& result = results.cases.at(0);
    EXPECT_EQ(result.default_plan, std::nullopt);
    EXPECT_EQ(result.unexecuted_plans, std::nullopt);
    EXPECT_EQ(result.failures.at(0).harms.at("eng1").verdict, kMismatch);
  }
}

TEST(Gate, AWrongDefaultIsUndecidableIfTheBaselineDoesNotNameItsOwn) {
  gate::Results before = With(kMismatch, {"eng0"});
  before.cases[0].default_plan = "eng0";
  gate::Results now = before;
  now.environment.cudnn = "9.1.0";
  now.cases[0].default_plan = "eng1";
  EXPECT_THAT(Changes(now, before), ElementsAre(gate::Change::kNew));
  EXPECT_THAT(Changes(now, SavedByOlderRelease(before)),
              ElementsAre(gate::Change::kUndecidable));
}

TEST(Gate, ACompileErrorIsNewOnlyIfTheBaselineWouldHaveRecordedIt) {
  const gate::Results before = With(kPass, {"eng0"});
  const gate::Results now = With(kCompileError, {"eng0"});
  EXPECT_THAT(Changes(now, before), ElementsAre(gate::Change::kNew));
  EXPECT_THAT(Changes(now, SavedByOlderRelease(before)),
              ElementsAre(gate::Change::kKnown));
}

TEST(Gate, SavedResultsOpenWhole) {
  const std::string saved = gate::FormatResults(With(kMismatch, {"eng0"}));
  EXPECT_EQ(gate::FormatResults(gate::ParseResults(saved).value()), saved);
  EXPECT_THAT(
      std::string(gate::ParseResults(R"({"format": 6})").status().message()),
      HasSubstr("format 1 to 5, not 6"));
}

}  // namespace
}  // namespace tensorsift::gate_test

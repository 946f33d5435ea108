// Tests known issues: their parsing and matching, the guard that avoids them,
// and the waivers that they give.

#include <string>
#include <vector>

#include <absl/strings/str_replace.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "engine/graph/validator.h"
#include "engine/rules/guard.h"
#include "engine/rules/live_issues.h"
#include "fuzz/judge/judge.h"
#include "fuzz/match/known_bugs.h"
#include "tests/unit/helpers.h"

namespace tensorsift::rules_test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr const char* kGapIssue =
    R"({"format": 1, "issues": [{"id": "gaps", "title": "Gaps are ignored",
  "when": [{"families": ["conv"], "all": ["output has gaps"]}], "engines": ["eng1"], "fixed_in": "9.5",
  "seen": [{"cudnn": "9.0.0", "verdicts": ["out_of_bounds"], "signature": "wrong kernel: eng1, conv, output has gaps"}]}]})";

// Returns kGapIssue, parsed after replacing the text `from` with `to`.
KnownIssues GapIssue(const std::string& from = "@",
                     const std::string& to = "") {
  return ParseKnownIssues(absl::StrReplaceAll(kGapIssue, {{from, to}})).value();
}

// Judges a corpus case on a fake worker of this cuDNN version and fault, with
// the guard avoiding `issues`.
judge::Outcome Guarded(const KnownIssues& issues, const char* name,
                       const char* version = "9.0.0",
                       const char* fault = "ignores_gaps") {
  worker::WorkerOptions options = FakeWorker(fault);
  options.variables["FAKE_VERSION"] = version;
  const auto worker = worker::WorkerClient::Open(options).value();
  const KnownIssues live =
      LiveIssuesOn(issues, worker->environment().platform());
  return judge::Judge(*worker, CorpusCase(name), {.guard = &live});
}

TEST(KnownIssues, AnObservationMayListNoVerdict) {
  const Platform platform;
  const Observation seen = {
      .version = platform.cudnn, .gpu = "H200", .frontend = "1.0.0"};
  Observation declined = seen;
  declined.frontend = platform.frontend;
  declined.verdicts = {"unsupported"};
  const KnownIssues issues = {{.seen = {seen}, .not_seen = {declined}}};
  EXPECT_EQ(LiveIssuesOn(issues, platform).size(), 1U);
}

TEST(KnownIssues, OneThatSeemsFixedIsRecognizedOnlyWhereItFirstSeemsSo) {
  const auto on = [](int minor) {
    Platform platform;
    platform.cudnn = {9, minor, 0};
    return platform;
  };
  const auto tried = [&](int minor, const char* verdict) {
    return Observation{.version = on(minor).cudnn,
                       .gpu = "H200",
                       .verdicts = {verdict},
                       .frontend = on(minor).frontend};
  };
  KnownIssues issues = {{.seen = {tried(14, "mismatch")},
                         .not_seen = {tried(19, "pass"), tried(29, "pass")}}};
  EXPECT_FALSE(IssuesToRecognizeOn(issues, on(14)).at(0).seems_fixed);
  EXPECT_TRUE(LiveIssuesOn(issues, on(19)).empty());
  EXPECT_TRUE(IssuesToRecognizeOn(issues, on(19)).at(0).seems_fixed);
  EXPECT_TRUE(IssuesToRecognizeOn(issues, on(29)).empty());
  EXPECT_TRUE(IssuesToRecognizeOn(issues, on(30)).empty());
  issues[0].fixed_in = on(19).cudnn;
  EXPECT_TRUE(IssuesToRecognizeOn(issues, on(19)).empty());
}

TEST(KnownIssues, EachShippedOneMeetsItsFailingCaseAndNotItsNeighbour) {
  ASSERT_GE(BuiltInKnownIssues().size(), 8U);
  for (const KnownIssue& issue : BuiltInKnownIssues()) {
    SCOPED_TRACE(issue.id);
    EXPECT_TRUE(!issue.seen.empty() || !issue.reported.empty());
    EXPECT_FALSE(issue.link.empty());
    const Case failing = CorpusCase(sys::Path(issue.failing_case).stem());
    const Case passing = CorpusCase(sys::Path(issue.passing_case).stem());
    const KnownIssues alone = {issue};
    ASSERT_FALSE(FindViolation(passing.graph));
    if (issue.when.empty()) {
      EXPECT_TRUE(FindViolation(failing.graph));
      continue;
    }
    EXPECT_EQ(
        IssuesMatching(Topology(failing.graph), alone, issue.library).size(),
        1U);
    // The passing case may be the same graph on an engine without the bug, and
    // the issue's rule then matches that graph too.
    if (!issue.depends_on_data &&
        (passing.run.plan.empty() || issue.Covers(passing.run.plan))) {
      EXPECT_EQ(
          IssuesMatching(Topology(passing.graph), alone, issue.library).size(),
          0U);
    }
  }
}

TEST(KnownIssues, TakeATraitByItsIdOrByItsName) {
  for (const std::string& name : AllTraits()) {
    const Trait& trait = *FindTrait(name);
    EXPECT_EQ(trait.name, name);
    EXPECT_EQ(FindTrait(trait.id), &trait) << name;
  }
  EXPECT_EQ(GapIssue("[\"output has gaps\"]", "[\"output_gaps\"]")
                .front()
                .when.front()
                .all,
            GapIssue().front().when.front().all);
}

TEST(KnownIssues, AMisspeltNameIsAnError) {
  for (const auto& [right, wrong] :
       {std::pair(R"(["output has gaps"])", R"(["output has gap"])"),
        {R"(["conv"])", R"(["convolution"])"},
        {R"(["eng1"])", R"(["engine1"])"},
        {R"("9.5")", R"("new")"},
        {R"("fixed_in")", R"("patterns": ["random"], "fixed_in")"},
        {"out_of_bounds", "oob"}}) {
    EXPECT_THAT(std::string(ParseKnownIssues(absl::StrReplaceAll(
                                                 kGapIssue, {{right, wrong}}))
                                .status()
                                .message()),
                HasSubstr("issues[0]"))
        << wrong;
  }
}

TEST(Guard, SkipsTheEngineOnEveryVersionUntilTheFix) {
  EXPECT_EQ(Guarded({}, "conv_padded_output").verdict, Verdict::kOutOfBounds);
  for (const char* version : {"8.9.0", "9.0.0", "9.4.9"}) {
    const judge::Outcome outcome =
        Guarded(GapIssue(), "conv_padded_output", version);
    EXPECT_EQ(outcome.verdict, Verdict::kPass);
    EXPECT_EQ(outcome.plans.size(), 2U);
  }
  EXPECT_EQ(Guarded(GapIssue(), "conv_padded_output", "9.5.0").plans.size(),
            3U);
  EXPECT_EQ(Guarded(GapIssue(), "conv_dilated").plans.size(), 3U);
}

TEST(Guard, RefusesWhenNoPlanIsLeft) {
  for (const char* engines : {"[]", R"(["eng0", "eng1", "eng2"])"}) {
    const judge::Outcome outcome =
        Guarded(GapIssue(R"(["eng1"])", engines), "conv_padded_output");
    EXPECT_EQ(outcome.verdict, Verdict::kRefused);
    EXPECT_THAT(outcome.reason, HasSubstr("known issue gaps"));
  }
}

TEST(Guard, OnlyWarnsOfAnIssueThatDependsOnTheData) {
  const judge::Outcome outcome = Guarded(
      GapIssue(R"("fixed_in")", R"("depends_on_data": true, "fixed_in")"),
      "conv_padded_output");
  EXPECT_EQ(outcome.plans.size(), 3U);
  EXPECT_THAT(outcome.warnings, ElementsAre(HasSubstr("gaps")));
}

TEST(Guard, HeedingAWarningSparesOnlyItsEnginesAndItsData) {
  const KnownIssues issues = GapIssue(
      R"("fixed_in")",
      R"("depends_on_data": true, "patterns": ["random"], "fixed_in")");
  const auto verdicts = [&](Pattern data) {
    Case test_case = CorpusCase("conv_padded_output");
    test_case.data.pattern = data;
    std::vector<Verdict> found;
    for (const judge::PlanOutcome& plan :
         judge::Judge(
             *worker::WorkerClient::Open(FakeWorker("ignores_gaps")).value(),
             test_case, {.guard = &issues, .skip_warned_data = true})
             .plans)
      found.push_back(plan.verdict);
    return found;
  };
  using enum Verdict;
  EXPECT_THAT(verdicts(Pattern::kRandom), ElementsAre(kPass, kPlanned, kPass));
  EXPECT_THAT(verdicts(Pattern::kIntegers),
              ElementsAre(kPass, kOutOfBounds, kPass));
}

TEST(Guard, TakesAChangeOfLayoutByTheOtherRoute) {
  const judge::Outcome outcome = Guarded({}, "transpose", "9.0.0", "declines");
  EXPECT_EQ(outcome.verdict, Verdict::kPass);
  EXPECT_EQ(outcome.plans.at(0).name, "transform");
  EXPECT_EQ(Guarded({}, "add_column", "9.0.0", "declines").verdict,
            Verdict::kUnsupported);
}

TEST(Guard, KeepsF32AttentionFromReleasesBeforeItWasSeenToWork) {
  EXPECT_EQ(Guarded(BuiltInKnownIssues(), "sdpa_f32", "9.13.1").verdict,
            Verdict::kRefused);
  EXPECT_NE(Guarded(BuiltInKnownIssues(), "sdpa_f32", "9.14.0").verdict,
            Verdict::kRefused);
}

TEST(KnownIssues, AFamilyUnderHasMayBeFused) {
  const Case fused = CorpusCase("conv_add_bias");
  const auto meets = [&](const char* condition) {
    return !IssuesMatching(
                Topology(fused.graph),
                GapIssue(R"("families": ["conv"], "all": ["output has gaps"])",
                         condition))
                .empty();
  };
  EXPECT_TRUE(meets(R"("has": ["matmul", "conv"])"));
  EXPECT_FALSE(meets(R"("has": ["matmul"])"));
  EXPECT_FALSE(meets(R"("families": ["conv"])"));
}

TEST(Waiver, DoesNotReachAnEngineThatTheIssueLacks) {
  const KnownIssues issues =
      GapIssue("kernel: eng1", "kernel: several engines");
  const auto waived = [&](const std::string& engine,
                          const std::vector<std::string>& engines) {
    return match::KnownBugs(issues).FindWaiver(
               {CorpusCase("conv_padded_output"),
                {.verdict = Verdict::kOutOfBounds,
                 .signature = Signature::Parse("wrong kernel: " + engine +
                                               ", conv, output has gaps")},
                false,
                engines},
               {.cudnn = "9.0.0"}) != nullptr;
  };
  EXPECT_TRUE(waived("several engines", {"eng1"}));
  EXPECT_FALSE(waived("several engines", {"eng0", "eng1"}));
  EXPECT_FALSE(waived("several engines", {"eng0", "eng2"}));
  EXPECT_TRUE(waived("eng1", {"eng1"}));
  EXPECT_FALSE(waived("eng2", {"eng2"}));
}

TEST(Waiver, NeedsTheVersionTheVerdictAndTheSignatureThatWereSeen) {
  const KnownIssues issues = GapIssue();
  const auto waived = [&](Verdict verdict, const char* signature,
                          const char* version,
                          const char* name = "conv_padded_output") {
    const Signature parsed = Signature::Parse(signature);
    const std::vector<std::string> engines =
        parsed.has_several_engines ? std::vector<std::string>{"eng1", "eng2"}
                                   : std::vector{parsed.engine};
    return match::KnownBugs(issues).FindWaiver(
               {CorpusCase(name),
                {.verdict = verdict, .signature = parsed},
                false,
                engines},
               {.cudnn = version}) != nullptr;
  };
  const char* seen = "wrong kernel: eng1, conv, output has gaps";
  EXPECT_TRUE(waived(Verdict::kOutOfBounds, seen, "9.0.0"));
  EXPECT_TRUE(waived(Verdict::kOutOfBounds,
                     "wrong kernel: eng1, conv, dilation, output has gaps",
                     "9.0.0"));
  EXPECT_FALSE(waived(Verdict::kOutOfBounds, seen, "9.0.1"));
  EXPECT_FALSE(waived(Verdict::kDeviceFault, seen, "9.0.0"));
  EXPECT_FALSE(waived(Verdict::kOutOfBounds,
                      "wrong kernel: eng2, conv, output has gaps", "9.0.0"));
  EXPECT_FALSE(waived(Verdict::kOutOfBounds,
                      "wrong kernel: several engines, conv, output has gaps",
                      "9.0.0"));
  EXPECT_FALSE(waived(Verdict::kOutOfBounds, seen, "9.0.0", "conv_dilated"));
}

}  // namespace
}  // namespace tensorsift::rules_test

// Tests that known issues and findings of the graph API and of the legacy calls
// never explain each other.

#include <array>
#include <string>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "engine/rules/live_issues.h"
#include "fuzz/errata/make_errata.h"
#include "fuzz/judge/signing.h"
#include "fuzz/triage/derived_issue.h"
#include "fuzz/triage/root.h"
#include "fuzz/triage/title.h"
#include "tests/unit/helpers.h"

namespace tensorsift::legacy_issues_test {
namespace {

using ::testing::HasSubstr;
using ::testing::IsEmpty;

constexpr std::array kApis = {Api::kGraphApi, Api::kLegacy};

// Returns a reduced finding of a convolution whose output has gaps. Its engine
// has the same name in both APIs, so that only the API tells the two apart.
triage::Finding FindingOf(Api api, bool is_valid = true) {
  Case conv = OneOp({"conv_fprop"}, {{2, 3, 4, 4}, {5, 3, 1, 1}}, {2, 5, 4, 4});
  conv.graph.api = api;
  conv.graph.tensors[2].stride[0] += 8;
  if (!is_valid) --conv.graph.tensors[2].dim[1];
  judge::Diagnosis diagnosis{.verdict = is_valid ? Verdict::kMismatch
                                                 : Verdict::kAcceptedInvalid};
  std::vector<std::string> engines;
  if (is_valid) engines = {"eng1"};
  diagnosis.signature = judge::SignatureOf(
      Topology(conv.graph), Pattern::kIntegers, diagnosis, engines);
  return {
      .failure = {.failing = conv, .diagnosis = diagnosis, .engines = engines},
      .environment = {.cudnn = "9.0.0"},
      .stage = triage::Stage::kDone,
      .repeats = 3};
}

TEST(LegacyIssues, ARuleMatchesExplainsAndWaivesOnlyInItsOwnApi) {
  for (const bool is_valid : {true, false}) {
    for (const Api of_rule : kApis) {
      const triage::Finding origin = FindingOf(of_rule, is_valid);
      const KnownIssues rules = {triage::KnownIssueFromFindings({&origin})};
      const match::KnownBugs known(rules);
      for (const Api of_case : kApis) {
        const triage::Finding finding = FindingOf(of_case, is_valid);
        const judge::Failure& failure = finding.failure;
        const bool applies = of_rule == of_case;
        EXPECT_EQ(!known.CandidatesFor(finding.TakeFingerprint()).empty(),
                  applies);
        EXPECT_EQ(known.FindWaiver(failure, finding.environment) != nullptr,
                  applies);
        if (!is_valid) continue;
        EXPECT_EQ(!IssuesMatching(Topology(finding.graph()), rules).empty(),
                  applies);
        EXPECT_EQ(match::Compare(finding.TakeFingerprint(),
                                 {{origin.TakeFingerprint()}})
                          .strength != match::Strength::kApart,
                  applies);
      }
    }
  }
}

TEST(LegacyIssues, AFindingIsNoVariantOfOneInTheOtherApi) {
  for (const Api api : kApis) {
    const triage::Finding root = FindingOf(api);
    triage::RootIndex roots;
    roots.Add(root);
    triage::Finding other =
        FindingOf(api == Api::kLegacy ? Api::kGraphApi : Api::kLegacy);
    EXPECT_FALSE(roots.AssignToCause(other));
  }
}

TEST(LegacyIssues, ASignatureWithoutTraitsStillTellsTheApisApart) {
  EXPECT_NE(FindingOf(Api::kLegacy, /*is_valid=*/false).Id(),
            FindingOf(Api::kGraphApi, /*is_valid=*/false).Id());
  const auto crash_in = [](Api api) {
    const triage::Finding finding = FindingOf(api);
    judge::Diagnosis crash{.verdict = Verdict::kCrash};
    crash.site = "cudnn::Run";
    return judge::SignatureOf(Topology(finding.graph()), Pattern::kIntegers,
                              crash, {})
        .text;
  };
  EXPECT_NE(crash_in(Api::kLegacy), crash_in(Api::kGraphApi));
}

TEST(LegacyIssues, BeingALegacyCallIsNoTrigger) {
  const std::string plain = "wrong kernel: cudnnRNN.standard, rnn, legacy call";
  EXPECT_EQ(Signature::Parse(plain).engine, "cudnnRNN.standard");
  EXPECT_THAT(
      match::Fingerprint(Signature::Parse(plain), Library::kCudnn, Api::kLegacy)
          .triggers,
      IsEmpty());
}

TEST(LegacyIssues, AreReadFromAFileAndAreNotLiveWithoutTheCalls) {
  const auto parse = [](const std::string& more) {
    return ParseKnownIssues(absl::StrCat(
        R"({"format": 1, "issues": [{"id": "a", "title": "A", "api": "legacy",)",
        R"("when": [{"has": ["conv"]}], )", more, "}]}"));
  };
  const KnownIssues issues =
      parse(R"("engines": ["cudnnConvolutionForward.fft"])").value();
  EXPECT_EQ(issues[0].api, Api::kLegacy);
  EXPECT_TRUE(issues[0].Covers("cudnnConvolutionForward.fft_fma"));
  EXPECT_FALSE(issues[0].Covers("cudnnConvolutionForward.fft-tiling"));
  EXPECT_EQ(LiveIssuesOn(issues, {}).size(), 1U);
  EXPECT_THAT(LiveIssuesOn(issues, {.jit_only = true}), IsEmpty());
  const KnownIssues of_one_plan =
      parse(R"("engines": ["cudnnConvolutionForward.fft_fma"])").value();
  EXPECT_TRUE(of_one_plan[0].Covers("cudnnConvolutionForward.fft_fma"));
  EXPECT_FALSE(of_one_plan[0].Covers("cudnnConvolutionForward.fft"));
  EXPECT_FALSE(parse(R"("target": "mlir")").ok());
}

TEST(LegacyIssues, ATitleNamesTheCall) {
  triage::Finding finding = FindingOf(Api::kLegacy);
  finding.failure.engines = {"cudnnConvolutionForward.fft"};
  EXPECT_EQ(triage::TitleOf(finding),
            "Wrong values from cudnnConvolutionForward (f32) on "
            "cudnnConvolutionForward.fft: output has gaps");
}

TEST(LegacyIssues, ErrataSaysThatItHasNoRule) {
  errata::ErrataConfig config;
  config.saved = {
      {.cases = {{.name = "conv",
                  .origin = gate::Origin::kUser,
                  .test_case = FindingOf(Api::kLegacy).failure.failing,
                  .verdict = Verdict::kMismatch,
                  .failures = {{{Verdict::kMismatch}, {"eng1"}}}}}}};
  const errata::ErrataResult result = errata::MakeErrata(config).value();
  EXPECT_EQ(result.rules, 0U);
  ASSERT_EQ(result.not_expressed.size(), 1U);
  EXPECT_THAT(result.not_expressed[0].reason, HasSubstr("a legacy call"));
}

}  // namespace
}  // namespace tensorsift::legacy_issues_test

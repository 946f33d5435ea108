// Tests which reduced findings are taken for the same bug, or for a known issue
// whose rule does not fit them.

#include <string>
#include <utility>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "engine/ops/mma_instruction.h"
#include "fuzz/campaign/intake.h"
#include "fuzz/judge/signing.h"
#include "fuzz/reduce/reducer.h"
#include "fuzz/store/store.h"
#include "fuzz/system/scratch_folder.h"
#include "fuzz/triage/derived_issue.h"
#include "fuzz/triage/root.h"
#include "fuzz/triage/title.h"
#include "tests/unit/helpers.h"

namespace tensorsift::roots_test {
namespace {

using ::testing::UnorderedElementsAre;

// Returns a fully triaged finding of the named corpus case, with this signature
// and these triggers.
triage::Finding Reduced(const char* name, const std::string& signature,
                        std::vector<std::string> needs = {}) {
  const Signature parsed = Signature::Parse(signature);
  return {
      .failure = {.failing = CorpusCase(name),
                  .diagnosis = {.verdict = parsed.kind.value_or(Verdict::kPass),
                                .signature = parsed},
                  .engines = {parsed.engine}},
      .stage = triage::Stage::kDone,
      .repeats = 3,
      .needs = std::move(needs)};
}

bool AreOneBug(const triage::Finding& a, const triage::Finding& b) {
  return match::Compare(a.TakeFingerprint(), {{b.TakeFingerprint()}})
             .strength >= match::Strength::kLikely;
}

TEST(Roots, IgnoredOverridesAreOneCauseOnAllEnginesAndIgnoredKnobsAreNot) {
  const auto on = [](const std::string& engine, const std::string& use) {
    return Reduced("conv_packed", "wrong kernel: " + engine + ", conv, " + use,
                   {use});
  };
  EXPECT_TRUE(AreOneBug(on("eng0", "overridden shapes"),
                        on("eng71", "overridden shapes")));
  EXPECT_FALSE(
      AreOneBug(on("eng0", "sampled knobs"), on("eng71", "sampled knobs")));
}

TEST(Roots, APlanThatRoundsBadlyDoesNotStandForAGrossFailure) {
  const auto wrong = [](const char* plan, double actual) {
    judge::PlanOutcome outcome{{Verdict::kMismatch}, plan};
    outcome.signature = Signature::Parse("wrong kernel: several engines, conv");
    outcome.wrong.count = 1;
    outcome.wrong.first = {{{0}, oracle::Bound::Exactly(119), actual}};
    return outcome;
  };
  const judge::Outcome outcome{
      .plans = {wrong("eng17", 119.0001), wrong("eng70", 0)}};
  const Case test_case = CorpusCase("conv_packed");
  const judge::Failure gross =
      reduce::FindRepeat(test_case, outcome, {test_case, outcome.plans[1]})
          .value_or(judge::Failure());
  EXPECT_EQ(gross.failing.run.plan, "eng70");
  EXPECT_EQ(gross.diagnosis.signature.text, "wrong kernel: eng70, conv");
}

TEST(Roots, TraitsThatOnlySelectTheEngineMakeNoSecondCause) {
  const std::string start = "wrong kernel: eng2, attention, ";
  const char* no_keys = "a batch without keys";
  const triage::Finding causal = Reduced(
      "sdpa_zero_keys", start + "causal, lengths, " + no_keys, {no_keys});
  triage::RootIndex roots;
  roots.Add(causal);
  const std::string with_bias = start + "bias, lengths, " + no_keys;
  EXPECT_EQ(
      roots.RootOf(Reduced("sdpa_zero_keys", with_bias, {no_keys})).finding,
      &causal);
  EXPECT_EQ(
      roots.RootOf(Reduced("sdpa_zero_keys", with_bias, {no_keys, "bias"}))
          .finding,
      nullptr);
}

TEST(Roots, ACauseThatAReductionShowsIsNoLongerRuledOut) {
  const std::string start = "wrong kernel: eng1, conv, ";
  const triage::Finding root =
      Reduced("conv_padded_output", start + "output has gaps");
  triage::RootIndex roots;
  roots.Add(root);
  triage::Finding variant =
      Reduced("conv_padded_output", start + "output is permuted");
  variant.ruled_out = {triage::RuleIdOf(root.Id()), "other"};
  ASSERT_TRUE(roots.AssignToCause(variant));
  EXPECT_EQ(variant.match, triage::Match::kSame);
  EXPECT_THAT(variant.ruled_out, UnorderedElementsAre("other"));
}

TEST(Roots, TypesAreOneTriggerOnlyWhereNoKernelRan) {
  for (const std::string kind : {"compile_error", "wrong kernel"}) {
    const std::string start = kind + ": eng1, pointwise, rank 4, ";
    const triage::Finding wide =
        Reduced("add_same_shape", start + "f64", {"f64"});
    triage::RootIndex roots;
    roots.Add(wide);
    EXPECT_EQ(roots.RootOf(Reduced("add_same_shape", start + "e8m0", {"e8m0"}))
                  .finding,
              kind == "compile_error" ? &wide : nullptr);
  }
}

TEST(Roots, WhatShouldHaveBeenRefusedIsOneCauseHoweverItFails) {
  const std::string traits = ", matmul, pointwise, disconnected parts";
  for (const char* name : {"matmul_beside_neg", "matmul_packed_bias"}) {
    const Case drawn = CorpusCase(name);
    const bool is_allowed = IsConnected(Topology(drawn.graph));
    const triage::Finding wrong = Reduced(name, "wrong kernel: eng7" + traits);
    triage::Finding uncompiled = Reduced(name, "compile_error: eng8" + traits);
    triage::RootIndex roots;
    roots.Add(wrong);
    EXPECT_EQ(roots.AssignToCause(uncompiled), !is_allowed);
    EXPECT_EQ(uncompiled.variant_of, is_allowed ? "" : wrong.Id());
    EXPECT_EQ(uncompiled.match, triage::Match::kLikely);
    roots.Remove(wrong);
    EXPECT_TRUE(roots.empty());
  }
}

// Classifies the finding against the built-in known issues, and returns the id
// of the one that it is attributed to.
std::string IssueOf(triage::Finding finding) {
  finding.environment.cudnn = "9.19.0";
  const sys::ScratchFolder scratch;
  const store::CampaignStore store =
      store::CampaignStore::Open(scratch.path(), {}).value();
  campaign::Classifier(store.catalog(), BuiltInKnownIssues(), nullptr)
      .Classify(finding);
  EXPECT_EQ(finding.match, triage::Match::kLikely);
  return finding.known_issue;
}

TEST(Roots, AKnownTriggerThatIsNotDocumentedIsLikelyItsIssueOnAnyEngine) {
  const std::string f32 = "wrong kernel: eng1, attention, causal, f32";
  triage::Finding finding = Reduced("sdpa_f32", f32, {"f32"});
  EXPECT_EQ(IssueOf(finding), "attention-f32-unmasked");
  finding.ruled_out = {"attention-f32-unmasked"};
  EXPECT_EQ(IssueOf(finding), "");
  // A finding that needs a further trigger, or fails in another way, is another
  // bug.
  EXPECT_EQ(IssueOf(Reduced("sdpa_f32", f32, {"f32", "causal"})), "");
  EXPECT_EQ(IssueOf(Reduced("sdpa_f32", "hang: eng1, attention, f32", {"f32"})),
            "");
}

TEST(Roots, ASignatureIsNotEnoughWhereItLeavesTheTriggerOut) {
  const auto issue_of = [](const char* name) {
    triage::Finding finding = Reduced(
        name,
        "wrong kernel: eng7, attention, op sdpa_backward, lengths, ragged",
        {"ragged"});
    // Computing the scores in f16 makes the graph undocumented.
    finding.failure.failing.graph.ops[0].compute = DataType::kF16;
    return IssueOf(finding);
  };
  EXPECT_EQ(issue_of("sdpa_backward_ragged_256_128"),
            "attention-ragged-256-128");
  EXPECT_EQ(issue_of("sdpa_backward_ragged_192_128"), "");
}

TEST(Roots, AKnownTriggerOnAnotherEngineIsNewWhereItIsDocumented) {
  EXPECT_EQ(IssueOf(Reduced("sdpa_dropout_mask",
                            "wrong kernel: eng8, attention, dropout mask",
                            {"dropout mask"})),
            "");
}

TEST(Roots, TwoBugsWithOneSignatureAreBothKeptAndKeepTheirIds) {
  const std::string signature = "wrong kernel: eng1, conv, output has gaps";
  triage::Finding gross = Reduced("conv_padded_output", signature);
  gross.stage = triage::Stage::kRaw;
  triage::Finding slight = gross;
  slight.failure.diagnosis.wrong.first = {
      {.expected = oracle::Bound::Exactly(3.85), .actual = 3.86}};
  const sys::ScratchFolder scratch;
  store::CampaignStore store =
      store::CampaignStore::Open(scratch.path(), {}).value();
  const KnownIssues none;
  campaign::Intake intake(store, {store.catalog(), none, nullptr},
                          [](const triage::Finding&) {});
  for (const triage::Finding& finding : {gross, slight, slight, gross})
    ASSERT_EQ(intake.Submit(finding), absl::OkStatus());
  ASSERT_EQ(store.findings().size(), 2U);
  EXPECT_EQ(store.catalog().WithId(gross.Id())->count, 2);
  const triage::Finding& second = store.findings().at(signature + " [slight]");
  EXPECT_EQ(second.count, 2);
  EXPECT_EQ(NamesOf(second.parsed_signature().traits),
            NamesOf(gross.parsed_signature().traits));
}

TEST(Roots, TheTitleTellsAnIllegalInstructionFromAnIllegalAddress) {
  triage::Finding finding =
      Reduced("sdpa_f32", "wrong kernel: eng1, attention, f32");
  judge::Diagnosis& diagnosis = finding.failure.diagnosis;
  diagnosis.verdict = Verdict::kDeviceFault;
  diagnosis.detail = Detail::kIllegalInstruction;
  EXPECT_THAT(triage::TitleOf(finding),
              testing::StartsWith("Illegal instruction in"));
}

TEST(Roots, GapsInTheRowsDoNotExplainGapsInTheStatistics) {
  const std::string start = "wrong kernel: eng7, attention, op sdpa_backward, ";
  triage::Finding rows = Reduced("sdpa_backward_packed_stats",
                                 start + "input has gaps", {"input has gaps"});
  triage::Finding statistics =
      Reduced("sdpa_backward_padded_stats", start + "causal, input has gaps",
              {"input has gaps"});
  for (int64_t& stride : rows.failure.failing.graph.tensors[0].stride)
    stride = stride == 1 ? 1 : 2 * stride + 1;
  triage::RootIndex roots;
  roots.Add(rows);
  EXPECT_EQ(roots.RootOf(statistics).finding, nullptr);
  statistics.failure.failing = rows.failure.failing;
  EXPECT_EQ(roots.RootOf(statistics).finding, &rows);
}

TEST(Roots, AnMmaOnCudnnHasTheRootOfAMatmul) {
  const triage::Finding matmul =
      Reduced("matmul_f16", "compile_error: eng1, matmul, input has gaps");
  triage::RootIndex roots;
  roots.Add(matmul);
  EXPECT_EQ(roots
                .RootOf(Reduced("mma_m16n8k16",
                                "compile_error: eng1, mma, input has gaps"))
                .finding,
            &matmul);

  // A reduction that ran out of time counts only once it has found the trigger.
  triage::Finding wider =
      Reduced("matmul_f16",
              "compile_error: eng1, matmul, input has gaps, low alignment",
              {"low alignment"});
  EXPECT_FALSE(roots.AssignToCause(wider));
  wider.cut_short = true;
  wider.needs = {};
  EXPECT_FALSE(roots.AssignToCause(wider));
  wider.needs = {"input has gaps"};
  EXPECT_TRUE(roots.AssignToCause(wider));
  EXPECT_EQ(wider.match, triage::Match::kLikely);
  EXPECT_FALSE(wider.tested);
}

TEST(Roots, ACrashOnADamagedPlanIsOneFindingForEveryGraph) {
  for (const char* name : {"matmul_f16", "conv_dilated"}) {
    Graph graph = CorpusCase(name).graph;
    graph.usage = CorpusCase("matmul_damaged_plan").graph.usage;
    EXPECT_EQ(
        judge::SignatureOf(Topology(graph), Pattern::kIntegers,
                           {.verdict = Verdict::kCrash, .site = "libcuda"}, {})
            .text,
        "crash: libcuda, damage plan");
  }
}

TEST(Roots, AnMmaThatFailedOnCudnnIsStoredForCudnn) {
  const Case mma = OneOp({.name = "mma"}, {{16, 8}, {8, 8}, {16, 8}}, {16, 8});
  for (const auto& [plan, library] :
       {std::pair("eng7", Library::kCudnn), {kLlcStage, Library::kMlir}}) {
    judge::Outcome outcome;
    outcome.plans.push_back(
        {{.verdict = Verdict::kMismatch, .library = library}, plan});
    EXPECT_EQ(LibraryOf(judge::FailuresOf(mma, outcome).at(0).failing),
              library);
  }
}

}  // namespace
}  // namespace tensorsift::roots_test

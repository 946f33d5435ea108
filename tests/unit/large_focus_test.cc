// Tests the generator of the focus `large`, and what campaigns and triage do
// with its graphs.

#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "engine/graph/edits.h"
#include "engine/graph/traits.h"
#include "engine/graph/validator.h"
#include "fuzz/generate/around.h"
#include "fuzz/generate/generator.h"
#include "fuzz/generate/large.h"
#include "fuzz/judge/judge.h"
#include "fuzz/reduce/simplify.h"
#include "fuzz/reproducer/of_failure.h"
#include "fuzz/targets/feedback.h"
#include "fuzz/triage/evidence.h"
#include "fuzz/triage/triage.h"
#include "tests/unit/helpers.h"

namespace tensorsift::large_focus_test {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsSupersetOf;
using ::testing::Not;

Case SquareMatmul(int64_t size) {
  const Dims dim = {1, size, size};
  return OneOp({.name = "matmul"}, {dim, dim}, dim);
}

std::vector<PlanOffer> TwoPlansOfEachEngine(int engines) {
  std::vector<PlanOffer> offers;
  offers.reserve(2L * engines);
  for (int i = 0; i < 2 * engines; ++i)
    offers.push_back({absl::StrCat("eng", i / 2, "_k1=", i % 2)});
  return offers;
}

TEST(LargeFocus, ReachesEveryLayerAndEdgeWithinTheBudget) {
  generate::Rng rng(1);
  std::set<std::string> seen;
  for (int i = 0; i < 1000; ++i) {
    const Graph graph = generate::Generate(rng, generate::Focus::kLarge).graph;
    ASSERT_TRUE(generate::IsFitToFuzzLarge(graph))
        << FormatCase({.graph = graph});
    seen.insert({FamiliesOf(graph), graph.ops[0].name,
                 absl::StrCat(graph.ops[0].name, graph.tensors[0].rank())});
    for (const Tensor& tensor : graph.tensors) {
      for (int bits : {31, 32}) {
        const int64_t edge = int64_t{1} << bits;
        const auto note = [&](const char* what, int64_t count) {
          if (count > edge && count < edge + edge / 8)
            seen.insert(absl::StrCat(what, " past 2^", bits));
        };
        note("elements", ElementCount(tensor.dim));
        note("bytes", SpanBytes(tensor));
        note("stride", std::ranges::max(tensor.stride));
      }
      if (tensor.dim[0] == 65537) seen.insert("batch past 2^16");
    }
  }
  EXPECT_THAT(seen, IsSupersetOf({"conv_fprop4",
                                  "conv_fprop5",
                                  "conv_dgrad4",
                                  "conv_dgrad5",
                                  "conv_wgrad4",
                                  "conv_wgrad5",
                                  "matmul",
                                  "sdpa",
                                  "sdpa_backward",
                                  "rmsnorm",
                                  "layernorm_backward",
                                  "resample",
                                  "reduction",
                                  "pointwise",
                                  "conv+pointwise",
                                  "matmul+pointwise",
                                  "batch past 2^16",
                                  "elements past 2^31",
                                  "elements past 2^32",
                                  "bytes past 2^31",
                                  "bytes past 2^32",
                                  "stride past 2^31",
                                  "stride past 2^32"}));
}

TEST(LargeFocus, IsInCampaignsButNotAmongTheFocusesTakenByTurns) {
  EXPECT_THAT(generate::CampaignFocuses(), Contains(generate::Focus::kLarge));
  EXPECT_THAT(generate::DefaultFocuses(),
              Not(Contains(generate::Focus::kLarge)));
  generate::Rng rng(1);
  for (generate::Focus focus : generate::DefaultFocuses()) {
    for (int i = 0; i < 20; ++i)
      EXPECT_FALSE(generate::InFocus(generate::Generate(rng, focus).graph,
                                     generate::Focus::kLarge));
  }
}

TEST(LargeFocus, MutantsStayWithinTheBudgetAndForgetTheUsedPlans) {
  generate::Rng rng(2);
  int children = 0;
  for (int i = 0; i < 100; ++i) {
    Case parent = generate::Generate(rng, generate::Focus::kLarge);
    parent.used = {"eng0"};
    const std::optional<Case> child =
        generate::Mutate(rng, parent, generate::Focus::kLarge);
    if (!child) continue;
    ++children;
    EXPECT_TRUE(generate::IsFitToFuzzLarge(child->graph));
    EXPECT_TRUE(child->used.empty());
    EXPECT_TRUE(
        generate::ShrinkToFit(rng, parent).value_or(Case()).used.empty());
  }
  EXPECT_GT(children, 80);
}

TEST(LargeFocus, ResizingKeepsTheLayoutPast2To31Elements) {
  Tensor image{.dim = {1, 2, 4096, 4096}, .stride = {1 << 25, 1, 8192, 2}};
  Resize(image, {1, 2, 32800, 32800});
  EXPECT_EQ(image.stride, PackedStrides(image.dim, ChannelsLast(4)));
}

TEST(LargeFocus, EnginesTakeTurnsAndNothingIsFollowedUp) {
  targets::Feedback feedback({});
  generate::Rng rng(1);
  const Case large = SquareMatmul(2048);
  const std::vector<PlanOffer> offers = TwoPlansOfEachEngine(10);
  std::set<std::string> engines;
  for (int turn = 0; turn < 3; ++turn) {
    judge::Outcome outcome;
    for (const std::string& plan : feedback.FurtherPlans(large, offers)) {
      outcome.plans.push_back({.name = plan, .runs = 4});
      engines.emplace(EngineOf(plan));
    }
    EXPECT_EQ(outcome.plans.size(), 3U);
    feedback.Learn(large, outcome, absl::Seconds(1));
    EXPECT_FALSE(feedback.FollowUp(rng, generate::Focus::kLarge));
  }
  EXPECT_EQ(engines.size(), 9U);
  EXPECT_FALSE(engines.contains("eng0"));
}

TEST(LargeFocus, TheCostliestGraphsKeepToTheFirstOffers) {
  std::set<std::string> engines;
  for (const std::string& plan : targets::Feedback({}).FurtherPlans(
           SquareMatmul(8192), TwoPlansOfEachEngine(30)))
    engines.emplace(EngineOf(plan));
  EXPECT_THAT(engines, ElementsAre("eng1", "eng2", "eng3"));
}

TEST(LargeTriage, NoSimplificationMultipliesTheWork) {
  const Dims image = {64, 1024, 128, 128};
  const Case depthwise =
      OneOp({.name = "conv_fprop",
             .attributes = {{"padding", Dims{1, 1}}, {"stride", Dims{1, 1}}}},
            {image, {1024, 1, 3, 3}}, image);
  ASSERT_TRUE(generate::IsLarge(depthwise.graph));
  const reduce::Candidates candidates = reduce::SimplifyOps(depthwise);
  EXPECT_FALSE(candidates.empty());
  for (const Case& candidate : candidates) {
    if (FindViolation(candidate.graph)) continue;
    EXPECT_LT(generate::DemandOf(Topology(candidate.graph)).multiplications,
              0x1p36);
  }
}

TEST(LargeTriage, AReproducerChecksTheElementsThatWereWrong) {
  triage::Finding finding{.stage = triage::Stage::kGrouped};
  finding.failure.failing = SquareMatmul(50000);
  finding.failure.diagnosis = {.verdict = Verdict::kMismatch};
  judge::WrongMap& wrong = finding.failure.diagnosis.wrong;
  wrong.tensor = "y";
  wrong.first = {{{0, 49000, 7}, {12, 11.5, 12.5}, 3}};
  triage::Attachments attachments;
  triage::AttachReportAndReproducers(finding, attachments);
  for (const char* name : {"repro.cc", "repro.py"}) {
    EXPECT_THAT(attachments.at(name), HasSubstr("{2, 2450000007, 11.5, 12.5}"));
    EXPECT_LT(attachments.at(name).size(), 40000U);
  }
  wrong.first[0].index[1] = 50000;
  EXPECT_THAT(
      reproducer::ReproducerOf(finding.failure, {}, cudnn::Language::kCpp)
          .status()
          .message(),
      HasSubstr("not those of an output"));
}

// Returns a finding that is not yet triaged: a large graph that fails on engine
// 1 of the fake worker.
triage::Finding RawLargeFinding(const worker::WorkerOptions& options) {
  const Dims dim = {1, 1, 9 << 20};
  Case large = OneOp({.name = "neg"}, {dim}, dim);
  large.used = {"eng0"};
  const auto worker = worker::WorkerClient::Open(options).value();
  const judge::Outcome outcome = judge::Judge(
      *worker, large, {.plans = {judge::PlanChoice::Kind::kNamed, "eng1"}});
  return {judge::FailuresOf(large, outcome).at(0), worker->environment()};
}

TEST(LargeTriage, AFailureThatDoesNotNeedItsSizeIsGroupedSmall) {
  const triage::TriageOptions options{FakeWorker("execute_error")};
  const triage::Finding grouped =
      triage::Group(RawLargeFinding(options.worker), options).value().finding;
  EXPECT_LT(CostOf(Topology(grouped.failure.failing.graph)).elements, 100);
  EXPECT_TRUE(grouped.failure.failing.used.empty());
}

TEST(LargeTriage, WithoutTimeOnlyTheFailingPlanIsRun) {
  const triage::TriageOptions options{
      .worker = FakeWorker("execute_error"),
      .reduction_time_limit = absl::ZeroDuration()};
  const triage::Finding raw = RawLargeFinding(options.worker);
  const triage::TriageResult grouped = triage::Group(raw, options).value();
  EXPECT_TRUE(generate::IsLarge(grouped.finding.failure.failing.graph));
  ASSERT_EQ(grouped.finding.plans.size(), 1U);
  EXPECT_EQ(grouped.finding.plans[0].name, "eng1_k1=1");
  EXPECT_EQ(grouped.finding.signature(), raw.signature());
  EXPECT_THAT(grouped.attachments.at("repro.py"), HasSubstr("KERNELS"));
}

TEST(LargeTriage, AFailureThatNeedsItsSizeIsHeldAgainstOtherEngines) {
  const triage::TriageOptions options{.worker = FakeWorker("unwritten_inside"),
                                      .reduction_time_limit = absl::Seconds(4)};
  const triage::TriageResult grouped =
      triage::Group(RawLargeFinding(options.worker), options).value();
  const std::vector<triage::PlanRow>& plans = grouped.finding.plans;
  ASSERT_GE(plans.size(), 2U);
  EXPECT_EQ(plans[0].verdict, "pass");
  EXPECT_EQ(plans[1].verdict, "mismatch");
  EXPECT_THAT(grouped.finding.failure.engines, ElementsAre("eng1"));
  EXPECT_THAT(grouped.attachments.at("repro.cc"),
              HasSubstr("It compares 1 elements that were seen to be wrong"));
}

}  // namespace
}  // namespace tensorsift::large_focus_test

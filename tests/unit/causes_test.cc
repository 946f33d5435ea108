// Tests that triage groups failures into causes by experiment, with a fake
// worker that has planted bugs.

#include <set>
#include <string>
#include <vector>

#include <absl/time/clock.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "engine/graph/layout.h"
#include "fuzz/campaign/triage_queue.h"
#include "fuzz/judge/judge.h"
#include "fuzz/system/scratch_folder.h"
#include "tests/unit/helpers.h"

namespace tensorsift::causes_test {
namespace {

using ::testing::UnorderedElementsAre;

constexpr int kInput = 0;
constexpr int kFilter = 1;
constexpr int kOutput = 2;

Case Conv(int64_t dilation = 1) {
  Case conv;
  const int64_t side = 7 - dilation;
  conv.graph.tensors = {
      {.name = "x", .dim = {2, 4, 7, 7}},
      {.name = "w", .dim = {4, 4, 2, 2}},
      {.name = "y", .dim = {2, 4, side, side}, .output = true}};
  for (Tensor& tensor : conv.graph.tensors)
    tensor.stride = PackedStrides(tensor.dim);
  conv.graph.ops = {{.name = "conv_fprop",
                     .in = {"x", "w"},
                     .out = {"y"},
                     .attributes = {{"dilation", Dims{dilation, dilation}}}}};
  return conv;
}

Case WithGaps(Case conv, int tensor) {
  Dims& stride = conv.graph.tensors[tensor].stride;
  stride[0] *= 4;
  stride[1] *= 2;
  return conv;
}

Case Permuted(Case conv, int index) {
  Tensor& tensor = conv.graph.tensors[index];
  tensor.stride = PackedStrides(tensor.dim, {1, 0, 3, 2});
  return conv;
}

KnownIssues IssueAbout(const std::string& trait) {
  const Observation seen{
      .version = {8, 0, 0},
      .cause = Signature::Parse("wrong kernel: eng1, conv, " + trait)};
  return {{.id = "known",
           .when = {{.all = {trait}}},
           .engines = {"eng1"},
           .seen = {seen}}};
}

class Causes : public ::testing::Test {
 protected:
  std::vector<store::Cause> Triage(const char* fault,
                                   const std::vector<Case>& cases,
                                   const KnownIssues& issues = {}) {
    const auto worker = worker::WorkerClient::Open(FakeWorker(fault)).value();
    campaign::TriageQueue queue(
        store_,
        {.worker = FakeWorker(fault),
         .gather_evidence = false,
         .issues = &issues},
        nullptr,
        {.on_new_cause = [](const triage::Finding&) {},
         .on_harness_error =
             [](const std::string& reason, const Case&) {
               return absl::InternalError(reason);
             }});
    for (const Case& test_case : cases) {
      const judge::Failure failure =
          judge::FailuresOf(test_case, judge::Judge(*worker, test_case, {}))
              .at(0);
      raw_signatures_.insert(failure.diagnosis.signature.text);
      EXPECT_EQ(queue.Submit({failure, worker->environment()}),
                absl::OkStatus());
    }
    do {
      absl::SleepFor(absl::Milliseconds(10));
      EXPECT_EQ(queue.Pump(2, /*fuzzing=*/false), absl::OkStatus());
    } while (queue.busy());
    return store_.catalog().Causes();
  }

  const sys::Path& folder() const { return scratch_.path(); }
  const store::CampaignStore& store() const { return store_; }
  const std::set<std::string>& raw_signatures() const {
    return raw_signatures_;
  }

 private:
  sys::ScratchFolder scratch_;
  store::CampaignStore store_ =
      store::CampaignStore::Open(scratch_.path(), {}).value();
  std::set<std::string> raw_signatures_;
};

std::vector<std::string> SignaturesOf(const std::vector<store::Cause>& causes) {
  std::vector<std::string> signatures;
  signatures.reserve(causes.size());
  for (const store::Cause& cause : causes)
    signatures.push_back(cause.head->signature());
  return signatures;
}

constexpr const char* kGaps = "wrong kernel: eng1, conv, output has gaps";
constexpr const char* kDilation = "wrong kernel: eng1, conv, dilation";

TEST_F(Causes, OddStridesAreOneCauseForEachOperand) {
  const std::vector<store::Cause> causes = Triage(
      "assumes_packed", {WithGaps(Conv(), kInput), WithGaps(Conv(), kFilter),
                         WithGaps(Conv(), kOutput), Permuted(Conv(), kInput),
                         Permuted(Conv(), kOutput)});
  ASSERT_EQ(raw_signatures().size(), 5U);
  ASSERT_EQ(causes.size(), 3U) << testing::PrintToString(SignaturesOf(causes));
  EXPECT_EQ(causes[0].count + causes[1].count + causes[2].count, 5);
  EXPECT_EQ(causes[0].head->stage, triage::Stage::kDone);
  for (const std::string& signature : raw_signatures())
    EXPECT_NE(store().catalog().WithId(triage::IdOf(signature)), nullptr)
        << signature;
}

TEST_F(Causes, ABugWithoutATriggerIsOneFindingAtEveryRank) {
  std::vector<Case> sums;
  for (const Dims& dim : {Dims{4, 4}, Dims{2, 4, 4}, Dims{2, 2, 4, 4}}) {
    Case& sum = sums.emplace_back(CorpusCase("add_rank2"));
    for (Tensor& tensor : sum.graph.tensors) {
      tensor.dim = dim;
      tensor.stride = PackedStrides(dim);
      tensor.values.clear();
    }
  }
  const std::vector<store::Cause> causes = Triage("wrong_element", sums);
  ASSERT_EQ(raw_signatures().size(), 3U);
  ASSERT_EQ(causes.size(), 1U) << testing::PrintToString(SignaturesOf(causes));
  EXPECT_EQ(causes[0].count, 3);
}

TEST_F(Causes, TwoBugsOnOneEngineAndOpStayTwo) {
  EXPECT_THAT(SignaturesOf(Triage("gaps_and_dilation",
                                  {WithGaps(Conv(), kOutput), Conv(2)})),
              UnorderedElementsAre(kGaps, kDilation));
}

TEST_F(Causes, ACaseWithTwoRootsIsSplit) {
  EXPECT_THAT(
      SignaturesOf(Triage("gaps_and_dilation", {WithGaps(Conv(2), kOutput)})),
      UnorderedElementsAre(kGaps, kDilation));
}

TEST_F(Causes, AnEngineThatOnlyTheTriggerGetsHasItsNeighbourOnAnother) {
  const std::vector<store::Cause> causes =
      Triage("alone_takes_gaps", {WithGaps(Conv(), kOutput)});
  ASSERT_THAT(SignaturesOf(causes), UnorderedElementsAre(kGaps));
  const absl::StatusOr<std::string> text = sys::ReadFile(
      folder() / "findings" / causes[0].head->Id() / "neighbour.json");
  ASSERT_EQ(text.status(), absl::OkStatus());
  const Case neighbour = ParseCase(*text).value();
  EXPECT_EQ(neighbour.run.plan, "eng0");
  const auto worker =
      worker::WorkerClient::Open(FakeWorker("alone_takes_gaps")).value();
  EXPECT_EQ(judge::Judge(*worker, neighbour, {}).verdict, Verdict::kPass);
}

TEST_F(Causes, AKnownIssueOfAnotherVersionIsTheSameOnceItsTriggerMatters) {
  const std::vector<store::Cause> causes =
      Triage("ignores_gaps", {WithGaps(Conv(2), kOutput)},
             IssueAbout("output has gaps"));
  ASSERT_EQ(causes.size(), 1U);
  EXPECT_EQ(causes[0].status, store::CauseStatus::kKnown);
  EXPECT_FALSE(causes[0].needs_attention());
}

TEST_F(Causes, ARuleThatMerelyFitsHidesNothing) {
  const std::vector<store::Cause> causes = Triage(
      "ignores_gaps", {WithGaps(Conv(2), kOutput)}, IssueAbout("dilation"));
  ASSERT_THAT(SignaturesOf(causes), UnorderedElementsAre(kGaps));
  EXPECT_EQ(causes[0].status, store::CauseStatus::kNew);
  EXPECT_EQ(causes[0].head->ruled_out, std::set<std::string>{"known"});
}

TEST_F(Causes, OtherOddStridesOnTheSameEngineAreLikelyTheKnownIssue) {
  const std::vector<store::Cause> causes =
      Triage("ignores_gaps", {WithGaps(Conv(2), kOutput)},
             IssueAbout("output is permuted"));
  ASSERT_THAT(SignaturesOf(causes), UnorderedElementsAre(kGaps));
  EXPECT_EQ(causes[0].head->known_issue, "known");
  EXPECT_EQ(causes[0].head->match, triage::Match::kLikely);
}

TEST_F(Causes, OtherOddStridesOnAnotherEngineAreNew) {
  KnownIssues issues = IssueAbout("output is permuted");
  issues[0].engines = {"eng2"};
  const std::vector<store::Cause> causes =
      Triage("ignores_gaps", {WithGaps(Conv(), kOutput)}, issues);
  ASSERT_THAT(SignaturesOf(causes), UnorderedElementsAre(kGaps));
  EXPECT_EQ(causes[0].status, store::CauseStatus::kNew);
}

TEST_F(Causes, ANewBugBehindAKnownOneIsFound) {
  const std::vector<store::Cause> causes =
      Triage("gaps_and_dilation", {WithGaps(Conv(2), kOutput)},
             IssueAbout("dilation"));
  ASSERT_FALSE(causes.empty());
  EXPECT_EQ(causes[0].head->signature(), kGaps);
  EXPECT_EQ(causes[0].status, store::CauseStatus::kNew);
}

}  // namespace
}  // namespace tensorsift::causes_test

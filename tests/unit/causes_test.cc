// Findings are grouped by root, and tied to known issues, by experiment.

#include <algorithm>
#include <cmath>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <absl/strings/str_split.h>
#include <absl/time/clock.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "engine/graph/layout.h"
#include "fuzz/campaign/triage_queue.h"
#include "fuzz/judge/judge.h"
#include "fuzz/judge/signing.h"
#include "fuzz/reduce/simplify.h"
#include "fuzz/reduce/trigger.h"
#include "fuzz/reproducer/expected_sums.h"
#include "fuzz/system/scratch_folder.h"
#include "fuzz/triage/root.h"
#include "tests/unit/helpers.h"

namespace tensorsift {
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
      .cudnn = {8, 0, 0},
      .cause = Signature::Parse("wrong kernel: eng1, conv, " + trait)};
  return {{.id = "known",
           .when = {{.all = {trait}}},
           .engines = {"eng1"},
           .seen = {seen}}};
}

class Causes : public ::testing::Test {
 protected:
  std::vector<Cause> Triage(const char* fault, const std::vector<Case>& cases,
                            const KnownIssues& issues = {}) {
    const auto worker = WorkerClient::Open(FakeWorker(fault)).value();
    TriageQueue queue(store_,
                      {.worker = FakeWorker(fault),
                       .gather_evidence = false,
                       .issues = &issues},
                      nullptr,
                      {.on_new_cause = [](const Finding&) {},
                       .on_harness_error =
                           [](const std::string& reason, const Case&) {
                             return absl::InternalError(reason);
                           }});
    for (const Case& test_case : cases) {
      const Failure failure =
          FailuresOf(test_case, Judge(*worker, test_case, {})).at(0);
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

  const Path& folder() const { return scratch_.path(); }
  const Store& store() const { return store_; }
  const std::set<std::string>& raw_signatures() const {
    return raw_signatures_;
  }

 private:
  ScratchFolder scratch_;
  Store store_ = Store::Open(scratch_.path(), {}).value();
  std::set<std::string> raw_signatures_;
};

std::vector<std::string> SignaturesOf(const std::vector<Cause>& causes) {
  std::vector<std::string> signatures;
  signatures.reserve(causes.size());
  for (const Cause& cause : causes)
    signatures.push_back(cause.head->signature());
  return signatures;
}

constexpr const char* kGaps = "wrong kernel: eng1, conv, output has gaps";
constexpr const char* kDilation = "wrong kernel: eng1, conv, dilation";

TEST_F(Causes, OneBugThatFiveTraitsReachIsOneFinding) {
  const std::vector<Cause> causes = Triage(
      "assumes_packed", {WithGaps(Conv(), kInput), WithGaps(Conv(), kFilter),
                         WithGaps(Conv(), kOutput), Permuted(Conv(), kInput),
                         Permuted(Conv(), kOutput)});
  ASSERT_EQ(raw_signatures().size(), 5U);
  ASSERT_EQ(causes.size(), 1U) << testing::PrintToString(SignaturesOf(causes));
  EXPECT_EQ(causes[0].count, 5);
  EXPECT_EQ(causes[0].head->stage, Stage::kDone);
  for (const std::string& signature : raw_signatures())
    EXPECT_NE(store().catalog().WithId(IdOf(signature)), nullptr) << signature;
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
  const std::vector<Cause> causes = Triage("wrong_element", sums);
  ASSERT_EQ(raw_signatures().size(), 3U);
  ASSERT_EQ(causes.size(), 1U) << testing::PrintToString(SignaturesOf(causes));
  EXPECT_EQ(causes[0].count, 3);
}

Finding Reduced(const char* name, const std::string& signature,
                std::vector<std::string> needs = {}) {
  const Signature parsed = Signature::Parse(signature);
  return {
      .failure = {.failing = CorpusCase(name),
                  .diagnosis = {.verdict = parsed.kind.value_or(Verdict::kPass),
                                .signature = parsed},
                  .engines = {parsed.engine}},
      .stage = Stage::kDone,
      .repeats = 3,
      .needs = std::move(needs)};
}

TEST(Roots, TraitsThatOnlySelectTheEngineMakeNoSecondCause) {
  const std::string start = "wrong kernel: eng2, attention, ";
  const char* no_keys = "a batch without keys";
  const Finding causal = Reduced(
      "sdpa_zero_keys", start + "causal, lengths, " + no_keys, {no_keys});
  RootIndex roots;
  roots.Add(causal);
  const std::string with_bias = start + "bias, lengths, " + no_keys;
  EXPECT_EQ(roots.RootOf(Reduced("sdpa_zero_keys", with_bias, {no_keys})),
            &causal);
  EXPECT_EQ(
      roots.RootOf(Reduced("sdpa_zero_keys", with_bias, {no_keys, "bias"})),
      nullptr);
}

TEST(Roots, TypesAreOneTriggerOnlyWhereNoKernelRan) {
  for (const std::string kind : {"compile_error", "wrong kernel"}) {
    const std::string start = kind + ": eng1, pointwise, rank 4, ";
    const Finding wide = Reduced("add_same_shape", start + "f64", {"f64"});
    RootIndex roots;
    roots.Add(wide);
    EXPECT_EQ(roots.RootOf(Reduced("add_same_shape", start + "e8m0", {"e8m0"})),
              kind == "compile_error" ? &wide : nullptr);
  }
}

TEST(Roots, GapsInTheRowsDoNotExplainGapsInTheStatistics) {
  const std::string start = "wrong kernel: eng7, attention, op sdpa_backward, ";
  Finding rows = Reduced("sdpa_backward_packed_stats", start + "input has gaps",
                         {"input has gaps"});
  Finding statistics =
      Reduced("sdpa_backward_padded_stats", start + "causal, input has gaps",
              {"input has gaps"});
  for (int64_t& stride : rows.failure.failing.graph.tensors[0].stride)
    stride = stride == 1 ? 1 : 2 * stride + 1;
  RootIndex roots;
  roots.Add(rows);
  EXPECT_EQ(roots.RootOf(statistics), nullptr);
  EXPECT_EQ(roots.Explaining(statistics), nullptr);
  statistics.failure.failing = rows.failure.failing;
  EXPECT_EQ(roots.RootOf(statistics), &rows);
}

TEST(Roots, ANumberInPlaceOfAnInfinityIsNoRoundingError) {
  Diagnosis diagnosis{.verdict = Verdict::kMismatch};
  WrongElement& wrong = diagnosis.wrong.first.emplace_back();
  wrong.actual = 3.86;
  wrong.expected.value = 3.85;
  EXPECT_TRUE(IsSlight(diagnosis));
  wrong.expected.value = -HUGE_VAL;
  EXPECT_FALSE(IsSlight(diagnosis));
}

TEST(Suspects, ANegativeScaleCountsAsATensorToo) {
  Case attention = CorpusCase("sdpa_negative_scale");
  Op& op = attention.graph.ops[0];
  op.attributes.erase("scale");
  op.attributes["scale_tensor"] = std::string("scale");
  attention.graph.tensors.push_back({.name = "scale",
                                     .type = DataType::kF32,
                                     .dim = {1, 1, 1, 1},
                                     .stride = {1, 1, 1, 1}});
  attention.graph.tensors.back().values = {-0.125};
  EXPECT_THAT(TraitsOf(Topology(attention.graph)),
              testing::Contains("negative scale"));
}

TEST(Roots, AnMmaOnCudnnHasTheRootOfAMatmul) {
  const Finding matmul =
      Reduced("matmul_f16", "compile_error: eng1, matmul, input has gaps");
  RootIndex roots;
  roots.Add(matmul);
  EXPECT_EQ(roots.RootOf(Reduced("mma_m16n8k16",
                                 "compile_error: eng1, mma, input has gaps")),
            &matmul);

  // What a reduction had no time to drop makes no cause of its own.
  Finding wider =
      Reduced("matmul_f16",
              "compile_error: eng1, matmul, input has gaps, low alignment");
  EXPECT_FALSE(roots.Place(wider));
  wider.cut_short = true;
  EXPECT_TRUE(roots.Place(wider));
  EXPECT_EQ(wider.match, Match::kLikely);
  EXPECT_FALSE(wider.tested);
}

TEST(Roots, ACrashOnADamagedPlanIsOneFindingForEveryGraph) {
  for (const char* name : {"matmul_f16", "conv_dilated"}) {
    Graph graph = CorpusCase(name).graph;
    graph.usage = CorpusCase("matmul_damaged_plan").graph.usage;
    EXPECT_EQ(SignatureOf(Topology(graph), Pattern::kIntegers,
                          {.verdict = Verdict::kCrash, .site = "libcuda"}, {})
                  .text,
              "crash: libcuda, damage plan");
  }
}

TEST(Roots, AFarGapIsTriedNearOnItsOwnAxis) {
  std::vector<Dims> strides;
  for (const Case& candidate : SimplifyLayouts(CorpusCase("conv_far_output")))
    strides.push_back(candidate.graph.tensors[kOutput].stride);
  EXPECT_THAT(strides, testing::Contains(Dims{288 + 64, 1, 144, 6}));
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
  const std::vector<Cause> causes =
      Triage("alone_takes_gaps", {WithGaps(Conv(), kOutput)});
  ASSERT_THAT(SignaturesOf(causes), UnorderedElementsAre(kGaps));
  const absl::StatusOr<std::string> text =
      ReadFile(folder() / "findings" / causes[0].head->Id() / "neighbour.json");
  ASSERT_EQ(text.status(), absl::OkStatus());
  const Case neighbour = ParseCase(*text).value();
  EXPECT_EQ(neighbour.run.plan, "eng0");
  const auto worker =
      WorkerClient::Open(FakeWorker("alone_takes_gaps")).value();
  EXPECT_EQ(Judge(*worker, neighbour, {}).verdict, Verdict::kPass);
}

TEST_F(Causes, AKnownIssueOfAnotherVersionIsTheSameOnceItsTriggerMatters) {
  const std::vector<Cause> causes =
      Triage("ignores_gaps", {WithGaps(Conv(2), kOutput)},
             IssueAbout("output has gaps"));
  ASSERT_EQ(causes.size(), 1U);
  EXPECT_EQ(causes[0].status, Standing::kKnown);
  EXPECT_FALSE(causes[0].needs_attention());
}

TEST_F(Causes, ARuleThatMerelyFitsHidesNothing) {
  const std::vector<Cause> causes = Triage(
      "ignores_gaps", {WithGaps(Conv(2), kOutput)}, IssueAbout("dilation"));
  ASSERT_THAT(SignaturesOf(causes), UnorderedElementsAre(kGaps));
  EXPECT_EQ(causes[0].status, Standing::kNew);
  EXPECT_EQ(causes[0].head->ruled_out, std::set<std::string>{"known"});
}

TEST_F(Causes, ANewBugBehindAKnownOneIsFound) {
  const std::vector<Cause> causes =
      Triage("gaps_and_dilation", {WithGaps(Conv(2), kOutput)},
             IssueAbout("dilation"));
  ASSERT_FALSE(causes.empty());
  EXPECT_EQ(causes[0].head->signature(), kGaps);
  EXPECT_EQ(causes[0].status, Standing::kNew);
}

Failure AsSeen(Case failing, const KnownIssue& issue,
               const Signature& signature) {
  std::vector<std::string> engines = {signature.engine};
  if (signature.engine.empty()) engines = issue.engines;
  if (engines.empty() && signature.has_several_engines) engines = {"eng1"};
  return {std::move(failing),
          {.verdict = signature.kind.value_or(Verdict::kPass),
           .signature = signature},
          false,
          engines};
}

std::vector<std::string> SuspectsOf(const Failure& failure) {
  const Environment environment{.cudnn = "9.19.0"};
  std::vector<std::string> ids;
  for (const KnownIssue* issue :
       Suspects(BuiltInKnownIssues(), environment).For(failure))
    ids.push_back(issue->id);
  return ids;
}

TEST(Suspects, EachKnownIssueIsTheFirstForItsOwnCase) {
  for (const KnownIssue& issue : BuiltInKnownIssues()) {
    if (issue.only_jit || issue.seen.empty() ||
        issue.seen[0].cudnn != Version{9, 19, 0})
      continue;
    const std::vector<std::string> ids =
        SuspectsOf(AsSeen(CorpusCase(Path(issue.failing_case).stem()), issue,
                          issue.seen[0].cause));
    EXPECT_EQ(ids.empty() ? "" : ids[0], issue.id);
  }
}

TEST(Suspects, AGraphThatNoEngineGetsRightMayNotCompileEither) {
  const Signature signature =
      Signature::Parse("compile_error: eng6, attention, mixed types");
  EXPECT_THAT(SuspectsOf(AsSeen(CorpusCase("sdpa_f32_output"), {}, signature)),
              testing::Contains("attention-mixed-types"));
}

// Whether the experiment then passes is for a GPU to say.
// A crash of the frontend on a convolution with this batch.
Finding CrashOnBatch(int64_t batch, const std::string& function) {
  Case conv = Conv();
  conv.graph.tensors[kInput].dim[0] = batch;
  conv.graph.tensors[kOutput].dim[0] = batch;
  return {.failure = {conv,
                      {.verdict = Verdict::kCrash,
                       .signature = Signature::Parse("crash: " + function)}}};
}

TEST(Roots, CrashesOnSizesThatOverflowAreOneCauseWhereverTheyAreMultiplied) {
  constexpr int64_t kHuge = int64_t{1} << 62;
  Catalog catalog;
  catalog.Put(CrashOnBatch(kHuge, "fe::Validate"));
  catalog.Put(CrashOnBatch(kHuge, "fe::Expand"));
  catalog.Put(CrashOnBatch(0, "fe::Divide"));
  const std::vector<Cause> causes = catalog.Causes();
  ASSERT_EQ(causes.size(), 2U);
  EXPECT_EQ(causes[0].status, Standing::kNew);
  EXPECT_EQ(causes[0].head->signature(), "crash: fe::Divide");
  EXPECT_EQ(causes[1].status, Standing::kInvalid);
  EXPECT_EQ(causes[1].count, 2);
  EXPECT_THAT(SuspectsOf(causes[1].head->failure),
              UnorderedElementsAre("accepts-overflowing-strides"));
  EXPECT_TRUE(SuspectsOf(causes[0].head->failure).empty());
}

TEST(Suspects, OfReportedVariantsHoldTheirRootAndAWayToTakeItsTriggerAway) {
  const Path folder = std::filesystem::canonical(InstallationFolder() /
                                                 "share/tensorsift/corpus")
                          .parent_path() /
                      "tests/data/duplicates";
  const std::string labels = ReadFile(folder / "labels.tsv").value();
  int checked = 0;
  for (absl::string_view line : absl::StrSplit(labels, '\n')) {
    const std::vector<std::string> row = absl::StrSplit(line, '\t');
    if (row.size() != 3 || row[0] == "case") continue;
    const Case variant =
        ParseCase(ReadFile(folder / (row[0] + ".json")).value()).value();
    const std::set<std::string> roots = absl::StrSplit(row[2], ' ');
    bool is_suspected = false;
    for (const KnownIssue& issue : BuiltInKnownIssues()) {
      if (!roots.contains(Path(issue.failing_case).stem())) continue;
      const std::vector<std::string> ids =
          SuspectsOf(AsSeen(variant, issue, Signature::Parse(row[1])));
      EXPECT_FALSE(WithoutTrigger(variant, issue).empty()) << line;
      is_suspected = is_suspected || std::ranges::count(ids, issue.id) > 0;
    }
    EXPECT_TRUE(is_suspected) << line;
    ++checked;
  }
  EXPECT_EQ(checked, 13);
}

TEST(ExpectedSums, CoverEveryDefinedElementOnceAndListTheWrongOnes) {
  Bounds bounds(1000, Bound::Exactly(3));
  bounds[10] = Bound::Undefined();
  bounds[500] = Bound::Exactly(HUGE_VAL);
  const std::vector<ExpectedSum> sums = ChooseSums(bounds, {77}, 4);
  EXPECT_EQ(sums[0].first, 77);
  EXPECT_EQ(sums[0].last, 77);
  std::vector<int> covered(bounds.size());
  for (size_t i = 1; i < sums.size(); ++i) {
    EXPECT_EQ(sums[i].low, sums[i].high);
    for (int64_t at = sums[i].first; at <= sums[i].last; ++at) ++covered[at];
  }
  EXPECT_EQ(covered[10], 0);
  EXPECT_EQ(std::ranges::count(covered, 1), 999);
  EXPECT_LT(sums.size(), 9U);
}

}  // namespace
}  // namespace tensorsift

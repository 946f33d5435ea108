// Tests which known issue, or which of the validator's constraints, a failure
// is attributed to.

#include "fuzz/triage/attribution.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "engine/graph/layout.h"
#include "engine/rules/live_issues.h"
#include "fuzz/reduce/trigger.h"
#include "fuzz/store/catalog.h"
#include "tests/unit/helpers.h"

namespace tensorsift::attribution_test {
namespace {

using ::testing::UnorderedElementsAre;

TEST(Roots, ANumberInPlaceOfAnInfinityIsNoRoundingError) {
  judge::Diagnosis diagnosis{.verdict = Verdict::kMismatch};
  oracle::WrongElement& wrong = diagnosis.wrong.first.emplace_back();
  wrong.actual = 3.86;
  wrong.expected.value = 3.85;
  EXPECT_TRUE(judge::IsSlightMismatch(diagnosis));
  wrong.expected.value = -HUGE_VAL;
  EXPECT_FALSE(judge::IsSlightMismatch(diagnosis));
}

TEST(KnownBugs, ANegativeScaleCountsAsATensorToo) {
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

// Returns a failure of the case with this signature, on an engine that the
// signature or the issue names.
judge::Failure FailureWithSignature(Case failing, const KnownIssue& issue,
                                    const Signature& signature) {
  std::vector<std::string> engines = {signature.engine};
  if (signature.engine.empty()) engines = issue.engines;
  if (engines.empty() && signature.has_several_engines) engines = {"eng1"};
  return {std::move(failing),
          {.verdict = signature.kind.value_or(Verdict::kPass),
           .signature = signature,
           .library = issue.library},
          false,
          engines};
}

const KnownIssues& IssuesOfOlderRelease() {
  static const auto* const kIssues = new KnownIssues(LiveIssuesOn(
      BuiltInKnownIssues(), {.cudnn = {9, 19, 0}, .frontend = "1.23.0"}));
  return *kIssues;
}

std::vector<std::string> SuspectsOf(const judge::Failure& failure) {
  std::vector<std::string> ids;
  for (const match::Candidate& candidate :
       match::KnownBugs(IssuesOfOlderRelease())
           .CandidatesFor(match::Fingerprint(failure)))
    ids.push_back(candidate.issue->id);
  return ids;
}

TEST(KnownBugs, EachKnownIssueIsTheFirstForItsOwnCase) {
  for (const KnownIssue& issue : BuiltInKnownIssues()) {
    if (issue.only_jit || issue.seen.empty() ||
        issue.seen[0].version != Version{9, 19, 0})
      continue;
    const std::vector<std::string> ids = SuspectsOf(
        FailureWithSignature(CorpusCase(sys::Path(issue.failing_case).stem()),
                             issue, issue.seen[0].cause));
    EXPECT_EQ(ids.empty() ? "" : ids[0], issue.id);
  }
}

TEST(KnownBugs, RopeOnAVirtualGradientIsAnOpAfterAttention) {
  for (const bool is_real : {false, true}) {
    Case fused = CorpusCase("sdpa_backward_packed_stats");
    Graph& graph = fused.graph;
    Tensor& dq =
        *std::ranges::find(graph.tensors, graph.ops[0].out[0], &Tensor::name);
    Tensor turned = dq;
    turned.name = "turned";
    dq.output = is_real;
    const Dims dim = {dq.dim[2], 1, 1, dq.dim[3]};
    graph.ops.push_back({"rope_backward", {dq.name, "angles"}, {"turned"}});
    graph.tensors.push_back(turned);
    graph.tensors.push_back({.name = "angles",
                             .type = DataType::kF32,
                             .dim = dim,
                             .stride = PackedStrides(dim)});
    const Signature signature = Signature::Parse(
        "execute_error: eng6, attention, rope, op rope_backward");
    EXPECT_EQ(std::ranges::count(
                  SuspectsOf(FailureWithSignature(fused, {}, signature)),
                  "attention-epilogue"),
              is_real ? 0 : 1);
  }
}

TEST(KnownBugs, AnIssueOfWrongValuesDoesNotHideACompileError) {
  const Signature signature =
      Signature::Parse("compile_error: eng6, attention, mixed types");
  EXPECT_THAT(SuspectsOf(FailureWithSignature(CorpusCase("sdpa_f32_output"), {},
                                              signature)),
              testing::Not(testing::Contains("attention-mixed-types")));
}

// Attributes a crash of the case in the function in which the issue `id`
// crashed. Returns the issue that is found and its match, as in "damaged-graph
// same", or an empty string.
std::string AttributeCrashLike(const std::string& id, const Case& failing) {
  const KnownIssue& issue =
      *std::ranges::find(BuiltInKnownIssues(), id, &KnownIssue::id);

  const triage::Attribution found =
      triage::FindIssue(
          FailureWithSignature(failing, issue, issue.seen[0].cause),
          match::KnownBugs(IssuesOfOlderRelease()),
          [](const Case&, const judge::PlanChoice&) {
            return judge::Outcome();
          })
          .value();
  if (found.issue == nullptr) return "";
  return absl::StrCat(found.issue->id, " ", Name(found.match));
}

TEST(KnownBugs, ACrashInTheSameFunctionNeedsTheTriggerToo) {
  Case damaged = CorpusCase("matmul_damaged_json");
  Case whole = CorpusCase("matmul_relu");
  EXPECT_EQ(AttributeCrashLike("damaged-graph", damaged), "damaged-graph same");
  EXPECT_EQ(AttributeCrashLike("damaged-graph", whole), "");
  damaged.graph.tensors[0].dim[0] = whole.graph.tensors[0].dim[0] = 0;
  EXPECT_EQ(AttributeCrashLike("damaged-graph", damaged), "damaged-graph same");
  EXPECT_EQ(AttributeCrashLike("damaged-graph", whole), "damaged-graph likely");
}

TEST(KnownBugs, ACrashOnInvalidInputHidesNoneOnAValidGraph) {
  EXPECT_EQ(AttributeCrashLike("reduction-empty", CorpusCase("reduce_empty")),
            "reduction-empty same");
  EXPECT_EQ(
      AttributeCrashLike("reduction-empty", CorpusCase("reduce_channels")), "");
}

// Returns a finding for a crash in `function`, on a convolution with this batch
// size.
triage::Finding CrashOnBatch(int64_t batch, const std::string& function) {
  Case conv = CorpusCase("conv_packed");
  conv.graph.tensors.front().dim[0] = batch;
  conv.graph.tensors.back().dim[0] = batch;
  return {.failure = {conv,
                      {.verdict = Verdict::kCrash,
                       .signature = Signature::Parse("crash: " + function)}}};
}

TEST(Roots, CrashesOfALibraryWithoutSymbolsOnOneBrokenRuleAreOneCause) {
  store::Catalog catalog;
  catalog.Put(CrashOnBatch(0, "libcudnn_graph, conv, rule dimension"));
  catalog.Put(CrashOnBatch(0, "libcudnn_graph, norm, rule dimension"));
  catalog.Put(CrashOnBatch(2, "libcudnn_graph, conv"));
  const std::vector<store::Cause> causes = catalog.Causes();
  ASSERT_EQ(causes.size(), 2U);
  EXPECT_EQ(causes[0].status, store::CauseStatus::kNew);
  EXPECT_EQ(causes[0].head->signature(), "crash: libcudnn_graph, conv");
  EXPECT_EQ(causes[1].status, store::CauseStatus::kInvalid);
}

TEST(Roots, CrashesOnSizesThatOverflowAreOneCauseWhereverTheyAreMultiplied) {
  constexpr int64_t kHuge = int64_t{1} << 62;
  store::Catalog catalog;
  catalog.Put(CrashOnBatch(kHuge, "fe::Validate"));
  catalog.Put(CrashOnBatch(kHuge, "fe::Expand"));
  catalog.Put(CrashOnBatch(0, "fe::Divide"));
  const std::vector<store::Cause> causes = catalog.Causes();
  ASSERT_EQ(causes.size(), 2U);
  EXPECT_EQ(causes[0].status, store::CauseStatus::kNew);
  EXPECT_EQ(causes[0].head->signature(), "crash: fe::Divide");
  EXPECT_EQ(causes[1].status, store::CauseStatus::kInvalid);
  EXPECT_EQ(causes[1].count, 2);
  EXPECT_THAT(SuspectsOf(causes[1].head->failure),
              UnorderedElementsAre("accepts-overflowing-strides"));
  EXPECT_TRUE(SuspectsOf(causes[0].head->failure).empty());
}

// This checks only that the experiment can be set up. Its result would need a
// GPU.
TEST(KnownBugs, OfReportedVariantsHoldTheirRootAndAWayToTakeItsTriggerAway) {
  const sys::Path folder =
      std::filesystem::canonical(sys::InstallationFolder() /
                                 "share/tensorsift/corpus")
          .parent_path() /
      "tests/data/duplicates";
  const std::string labels = sys::ReadFile(folder / "labels.tsv").value();
  int checked = 0;
  for (absl::string_view line : absl::StrSplit(labels, '\n')) {
    const std::vector<std::string> row = absl::StrSplit(line, '\t');
    if (row.size() != 3 || row[0] == "case") continue;
    const Case variant =
        ParseCase(sys::ReadFile(folder / (row[0] + ".json")).value()).value();
    const std::set<std::string> roots = absl::StrSplit(row[2], ' ');
    bool is_suspected = false;
    for (const KnownIssue& issue : BuiltInKnownIssues()) {
      if (!roots.contains(sys::Path(issue.failing_case).stem())) continue;
      const std::vector<std::string> ids = SuspectsOf(
          FailureWithSignature(variant, issue, Signature::Parse(row[1])));
      EXPECT_FALSE(reduce::WithoutTrigger(variant, issue).empty()) << line;
      is_suspected = is_suspected || std::ranges::count(ids, issue.id) > 0;
    }
    EXPECT_TRUE(is_suspected) << line;
    ++checked;
  }
  EXPECT_EQ(checked, 13);
}

}  // namespace
}  // namespace tensorsift::attribution_test

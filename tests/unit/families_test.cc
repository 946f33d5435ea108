// Tests properties that every op family must have, mostly on generated cases:
// the judge catches a wrong element, the generators reach every trait, and the
// reducer can remove each option. Also tests attention's ragged tensors and
// dropout, and huge strides.

#include <map>
#include <set>
#include <string>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "engine/graph/edits.h"
#include "engine/graph/lowered.h"
#include "engine/graph/traits.h"
#include "engine/graph/validator.h"
#include "engine/ops/attention.h"
#include "engine/ops/ragged.h"
#include "fuzz/generate/generator.h"
#include "fuzz/judge/judge.h"
#include "fuzz/judge/pair_features.h"
#include "fuzz/reduce/simplify.h"
#include "fuzz/reproducer/reproducer.h"
#include "oracle/image.h"
#include "oracle/reference.h"
#include "tests/unit/helpers.h"

namespace tensorsift::families_test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsSupersetOf;

bool Has(const Case& test_case, const std::string& trait) {
  const Topology topology(test_case.graph);
  return !FindViolation(topology) &&
         std::ranges::count(TraitsOf(topology), trait) > 0;
}

// Returns the first generated case that has the trait and few elements.
Case SmallCaseWith(generate::Focus focus, const std::string& trait) {
  generate::Rng rng(4);
  while (true) {
    const Case drawn = generate::Generate(rng, focus);
    if (Has(drawn, trait) &&
        CostOf(Topology(drawn.graph)).Within({0x1p15, 0x1p19, 0x1p19}))
      return drawn;
  }
}

class EachFamily : public ::testing::TestWithParam<generate::Focus> {};

TEST_P(EachFamily, PassesWhenRightAndFailsOnOneWrongElement) {
  const auto right = worker::WorkerClient::Open(FakeWorker("")).value();
  const auto wrong =
      worker::WorkerClient::Open(FakeWorker("wrong_element")).value();
  const judge::JudgeOptions options{.plans = judge::PlanChoice::Parse("eng1")};
  generate::Rng rng(6);
  int passed = 0;
  int caught = 0;
  while (passed < 20) {
    const Case drawn = generate::Generate(rng, GetParam());
    const judge::Outcome outcome = judge::Judge(*right, drawn, options);
    ASSERT_GE(outcome.verdict, Verdict::kInconclusive)
        << outcome.reason << FormatCase(drawn);
    if (outcome.verdict != Verdict::kPass) continue;
    ++passed;
    caught += judge::Judge(*wrong, drawn, options).verdict == Verdict::kMismatch
                  ? 1
                  : 0;
  }
  // The fake worker flips the sign of one element, which goes unseen if that
  // element is zero or padding.
  EXPECT_GE(caught, 17);
}

INSTANTIATE_TEST_SUITE_P(
    Generated, EachFamily,
    ::testing::Values(generate::Focus::kMatmul, generate::Focus::kConv,
                      generate::Focus::kReduction, generate::Focus::kAttention,
                      generate::Focus::kFusion, generate::Focus::kNorm,
                      generate::Focus::kResample, generate::Focus::kMovement,
                      generate::Focus::kPrecision, generate::Focus::kBlockScale,
                      generate::Focus::kMoe, generate::Focus::kFramework),
    [](const auto& test) { return std::string(Name(test.param)); });

TEST(Generators, ReachEveryOpAndEveryWayOfUse) {
  generate::Rng rng(1);
  std::set<std::string> seen;
  for (generate::Focus focus : generate::DefaultFocuses()) {
    for (int i = 0; i < (focus == generate::Focus::kChain ? 0 : 1500); ++i) {
      const Graph graph = generate::Generate(rng, focus).graph;
      const Topology topology(graph);
      if (FindViolation(topology)) continue;
      EXPECT_FALSE(MayNeverFinish(topology));
      for (const std::string& trait : TraitsOf(topology)) seen.insert(trait);
    }
  }
  std::vector<std::string> wanted = AllTraits();
  std::erase_if(wanted, [](const std::string& trait) {
    return trait.starts_with("compute ") ||
           trait.starts_with("output overlaps") ||
           trait.starts_with("filter is column") || trait == "over 50 ops" ||
           trait.starts_with("own values");
  });
  for (const std::string& trait : wanted)
    EXPECT_TRUE(seen.contains(trait)) << trait;
  const Graph keyless =
      generate::Generate(rng, generate::Focus::kFp8Keyless).graph;
  EXPECT_TRUE(FindViolation(keyless) || MayNeverFinish(Topology(keyless)));
}

TEST(Generators, DrawAttentionsFeaturesInPairs) {
  const std::vector<std::string> features = {
      "alibi",          "bias",   "dropout", "grouped heads", "left bound",
      "negative scale", "ragged", "sink",    "statistics"};
  generate::Rng rng(1);
  std::set<std::pair<std::string, std::string>> pairs;
  for (int i = 0; i < 12000; ++i) {
    const Graph graph =
        generate::Generate(rng, generate::Focus::kAttention).graph;
    if (FindViolation(graph)) continue;
    const std::vector<std::string> drawn =
        judge::PairFeaturesOf(Topology(graph));
    for (const std::string& a : drawn) {
      for (const std::string& b : drawn) pairs.emplace(a, b);
    }
  }
  for (const std::string& a : features) {
    for (const std::string& b : features)
      EXPECT_TRUE(pairs.contains({a, b})) << a << " + " << b;
  }
}

TEST(Matmul, FastAccumulationIsForFp8Alone) {
  Case product =
      OneOp({.name = "matmul", .attributes = {{"fast_accumulation", true}}},
            {{1, 16, 32}, {1, 32, 16}}, {1, 16, 16});
  EXPECT_EQ(FindViolation(product.graph).value().rule, Constraint::kType);
  product.graph.tensors[0].type = product.graph.tensors[1].type =
      DataType::kE4m3;
  EXPECT_TRUE(Has(product, "fast accumulation"));
}

TEST(Dropout, AMaskThatKeepsEverythingIsWrong) {
  Case dropout =
      OneOp({.name = "sdpa",
             .attributes = {{"dropout", 0.5},
                            {"seed", "s"},
                            {"offset", "s"},
                            {"mask_dump", "m"}}},
            {{1, 1, 32, 8}, {1, 1, 32, 8}, {1, 1, 32, 8}}, {1, 1, 32, 8});
  dropout.graph.tensors.push_back(
      {"s", DataType::kI32, {1, 1, 1, 1}, {1, 1, 1, 1}});
  dropout.graph.tensors.push_back(
      {"m", DataType::kF32, {1, 1, 32, 32}, {1024, 1024, 32, 1}, true});
  EXPECT_EQ(judge::Judge(*worker::WorkerClient::Open(FakeWorker("")).value(),
                         dropout, {})
                .verdict,
            Verdict::kPass);
  EXPECT_THAT(
      judge::Judge(*worker::WorkerClient::Open(FakeWorker("keeps_all")).value(),
                   dropout, {})
          .reason,
      HasSubstr("is 1, expected 0.5"));
}

Case RaggedQueries() {
  Case ragged = OneOp(
      {.name = "sdpa", .attributes = {{"q_lengths", "m"}, {"kv_lengths", "n"}}},
      {{2, 2, 3, 1}, {2, 2, 2, 1}, {2, 2, 2, 1}}, {2, 2, 3, 1});
  Graph& graph = ragged.graph;
  graph.tensors[0].stride = {6, 1, 2, 1};
  graph.tensors[0].ragged_offset = "r";
  graph.tensors.push_back({.name = "m",
                           .type = DataType::kI32,
                           .dim = {2, 1, 1, 1},
                           .stride = {1, 1, 1, 1},
                           .values = {1, 2}});
  graph.tensors.push_back({.name = "n",
                           .type = DataType::kI32,
                           .dim = {2, 1, 1, 1},
                           .stride = {1, 1, 1, 1},
                           .values = {2, 0}});
  graph.tensors.push_back({"r", DataType::kI32, {3, 1, 1, 1}, {1, 1, 1, 1}});
  return ragged;
}

TEST(Ragged, BatchesLieOneAfterAnother) {
  const Graph graph = RaggedQueries().graph;
  const Topology topology(graph);
  ASSERT_FALSE(FindViolation(topology));
  const oracle::ImageMap map(graph.tensors[0],
                             BatchOffsets(graph.tensors[0], topology));
  Dims offsets(12);
  for (int i = 0; i < 12; ++i) offsets[i] = map.Offset(i);
  EXPECT_THAT(offsets, ElementsAre(0, -1, -1, 1, -1, -1, 2, 4, -1, 3, 5, -1));
}

TEST(Ragged, LengthsAndOffsetsMustBeInRange) {
  for (const auto& [tensor, values] :
       {std::pair<int, std::vector<double>>(4, {1, 4}),
        {5, {-1, 0}},
        {6, {0, 2, 4}},
        {6, {0, 10, 14}},
        {6, {4, 2, 8}}}) {
    Graph graph = RaggedQueries().graph;
    graph.tensors[tensor].values = values;
    EXPECT_EQ(FindViolation(graph).value_or(Violation()).rule,
              Constraint::kIndex)
        << tensor;
  }
}

TEST(Attention, PaddingIsAbsentAndARowWithoutKeysIsZero) {
  const Graph graph = RaggedQueries().graph;
  const Topology topology(graph);
  std::string present;
  for (const oracle::Bound& bound : std::vector(
           oracle::Evaluate(topology, oracle::MakeInputs(topology, {}), {})[3]))
    present += bound.absent()                      ? '.'
               : bound.low == 0 && bound.high == 0 ? '0'
                                                   : 'x';
  EXPECT_EQ(present, "x..x..00.00.");
}

TEST(Attention, WithNothingToCompareIsNoPass) {
  Case empty = RaggedQueries();
  empty.graph.tensors[4].values = {0, 0};
  EXPECT_EQ(judge::Judge(*worker::WorkerClient::Open(FakeWorker("")).value(),
                         empty, {})
                .verdict,
            Verdict::kInconclusive);
}

TEST(FarStrides, TakeMemoryOnlyForTheirPieces) {
  Case far = OneOp({.name = "neg"}, {{3, 4}}, {3, 4});
  far.graph.tensors[1].stride[0] = int64_t{1} << 30;
  EXPECT_EQ(PiecesOf(far.graph.tensors[1]).size(), 3U);
  EXPECT_LT(CostOf(Topology(far.graph)).buffer_bytes, 200);
  EXPECT_THAT(TraitsOf(Topology(far.graph)), IsSupersetOf({"span past 4 GiB"}));
  EXPECT_EQ(
      judge::Judge(*worker::WorkerClient::Open(FakeWorker("")).value(), far, {})
          .verdict,
      Verdict::kPass);
  EXPECT_THAT(
      judge::Judge(*worker::WorkerClient::Open(FakeWorker("gap_write")).value(),
                   far, {})
          .reason,
      HasSubstr("in the gaps of 'y' of 8589934608 bytes, from byte 16"));
  EXPECT_THAT(
      judge::Judge(
          *worker::WorkerClient::Open(FakeWorker("wrong_element")).value(), far,
          {})
          .reason,
      HasSubstr("[2, 3] is"));
}

TEST(Usage, TheCachesFirstGraphDiffersInOneSize) {
  Graph graph =
      OneOp({.name = "matmul"}, {{1, 4, 8}, {1, 8, 2}}, {1, 4, 2}).graph;
  graph.usage.kernel_cache = {1, 5};
  const Graph sibling = CacheWarmupGraph(graph).value_or(graph);
  EXPECT_THAT(sibling.tensors[0].dim, ElementsAre(1, 5, 8));
  EXPECT_THAT(sibling.tensors[1].dim, ElementsAre(1, 8, 2));
  EXPECT_THAT(sibling.tensors[2].stride, ElementsAre(10, 2, 1));
}

// Whether some simplifier offers a valid case that lacks the trait.
bool CanSimplifyAway(const Case& test_case, const std::string& trait) {
  for (reduce::Simplifier simplifier :
       {reduce::SimplifyUsage, reduce::SimplifyOps, reduce::SimplifyLengths,
        reduce::SimplifyLayouts}) {
    for (const Case& candidate : simplifier(test_case)) {
      if (!FindViolation(candidate.graph) && !Has(candidate, trait))
        return true;
    }
  }
  return false;
}

TEST(Simplifiers, CanTakeAwayEachOption) {
  const std::map<generate::Focus, std::vector<std::string>> options = {
      {generate::Focus::kAttention,
       {"ragged", "paged", "lengths", "a batch without keys", "dropout",
        "dropout mask", "bias gradient", "sink", "left bound", "negative scale",
        "grouped heads", "max or sum of scores"}},
      {generate::Focus::kConv,
       {"asymmetric padding", "flipped filter", "groups"}},
      {generate::Focus::kNorm, {"statistics", "running statistics"}},
      {generate::Focus::kResample, {"index of the maximum", "edge padding"}},
      {generate::Focus::kMoe, {"gathered tokens"}},
      {generate::Focus::kExtent, {"span past 2 GiB"}},
      {generate::Focus::kUsage,
       {"sampled knobs", "transfer copy", "launch update", "kernel cache"}},
      {generate::Focus::kLifecycle, {"unset fields", "calls out of order"}}};
  for (const auto& [focus, traits] : options) {
    for (const std::string& trait : traits)
      EXPECT_TRUE(CanSimplifyAway(SmallCaseWith(focus, trait), trait)) << trait;
  }
}

TEST(Simplifiers, ShrinkARaggedBatchAndKeepItsLengths) {
  Graph graph = RaggedQueries().graph;
  ChangeSize(graph, 0, 0, 1, ResizeScope::kSameAxis);
  EXPECT_FALSE(FindViolation(graph));
  EXPECT_THAT(graph.tensors[4].values, ElementsAre(1));
}

TEST(Reproducers, PythonSaysWhatItCannotFollow) {
  EXPECT_THAT(
      std::string(reproducer::WriteReproducer(
                      SmallCaseWith(generate::Focus::kUsage, "transfer plan"),
                      {}, cudnn::Language::kPython)
                      .status()
                      .message()),
      HasSubstr("only the C++ reproducer"));
  EXPECT_THAT(reproducer::WriteReproducer(
                  SmallCaseWith(generate::Focus::kUsage, "transfer plan"), {},
                  cudnn::Language::kCpp)
                  .value(),
              HasSubstr("deserialize(handle, bytes)"));
}

}  // namespace
}  // namespace tensorsift::families_test

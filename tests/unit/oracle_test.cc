// Tests the oracle's generated data, the width of its bounds and its number
// encodings. tests/commands/test_oracle.py checks the values that it computes.

#include <cfloat>
#include <cmath>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "oracle/compare.h"
#include "oracle/random.h"
#include "oracle/reference.h"
#include "tests/unit/helpers.h"

namespace tensorsift::oracle_test {
namespace {

using ::testing::ElementsAre;

// Returns the bounds of the case's last tensor, which must be an output.
oracle::Bounds Result(const Case& test_case, const Numerics& numerics = {}) {
  const Topology topology(test_case.graph);
  return oracle::Evaluate(
             topology, oracle::MakeInputs(topology, test_case.data), numerics)
      .back();
}

TEST(Rnn, DropoutInF64AllowsARateInF32) {
  Case rnn = OneOp({.name = "rnn",
                    .compute = DataType::kF64,
                    .attributes = {{"mode", "relu"}, {"w_deeper", "deeper"}}},
                   {{1, 1, 1}, {1, 1, 1}, {2, 1, 1}}, {1, 1, 1});
  rnn.graph.api = Api::kLegacy;
  rnn.graph.tensors.push_back(
      {.name = "deeper", .dim = {1, 1, 1}, .stride = {1, 1, 1}});
  for (Tensor& tensor : rnn.graph.tensors) tensor.type = DataType::kF64;
  const auto y = [&] {
    const Topology topology(rnn.graph);
    return oracle::Evaluate(topology, oracle::MakeInputs(topology, rnn.data),
                            {})[3][0];
  };
  const double kept = y().value;
  ASSERT_GT(kept, 0);
  rnn.graph.ops[0].attributes["dropout"] = 0.1;
  const double highest = y().high;
  EXPECT_GE(highest, kept / (1 - double{0.1F}));
  EXPECT_GE(highest, kept * (1 / (1 - 0.1F)));
  EXPECT_LT(highest, kept / 0.9 * (1 + 1e-6));
}

TEST(Elu, TheLegacyGradientVanishesAtHugeNegativeInputs) {
  Case elu = OneOp({"elu_fwd"}, {{1, 1, 1, 4}}, {1, 1, 1, 4});
  Graph& graph = elu.graph;
  graph.api = Api::kLegacy;
  graph.tensors.resize(4, graph.tensors[0]);
  graph.tensors[0].values = {-0x1p127, -0x1p100, 0x1p100, NAN};
  graph.tensors[2].name = "dy";
  graph.tensors[2].values = {2, 2, 2, 2};
  graph.tensors[3].name = "dx";
  graph.tensors[3].output = true;
  graph.ops.push_back({"activation_backward", {"dy", "y"}, {"dx"}});
  const oracle::Bounds dx = Result(elu);
  EXPECT_EQ(dx[0].value, 0);
  EXPECT_EQ(dx[1].value, 0);
  EXPECT_EQ(dx[2].value, 2);
  EXPECT_FALSE(dx[3].finite());
}

TEST(Data, ComesFromThePublishedGenerators) {
  // The expected numbers are the published test vectors of SplitMix64 and
  // FNV-1a.
  oracle::SplitMix random(0);
  EXPECT_EQ(random.Next(), 0xe220a8397b1dcdafU);
  EXPECT_EQ(random.Next(), 0x6e789e6aa1b965f4U);
  EXPECT_EQ(oracle::StableHash("a"), 0xaf63dc4c8601ec8cU);
}

TEST(Data, SparseKeepsALongSumExactInAnyAccumulator) {
  Case gradient = OneOp({.name = "conv_wgrad"},
                        {{4, 2, 50, 50}, {4, 3, 50, 50}}, {2, 3, 1, 1});
  for (Tensor& tensor : gradient.graph.tensors) tensor.type = DataType::kBf16;
  constexpr Numerics kNarrow = {.narrows_sums = true};
  EXPECT_FALSE(oracle::IsConclusive(Result(gradient, kNarrow)));
  gradient.data.pattern = Pattern::kSparse;
  const oracle::Bounds bounds = Result(gradient, kNarrow);
  EXPECT_TRUE(std::ranges::all_of(bounds, &oracle::Bound::exact));
  EXPECT_GE(
      std::ranges::count_if(
          bounds, [](const oracle::Bound& bound) { return bound.value != 0; }),
      4);
}

TEST(Bounds, HeadsThatShareAKeyMayEachRoundASubnormal) {
  // Each of the four heads contributes 1.25 times the smallest f16 to dV. If
  // each contribution is rounded first, they add up to 4 times that, not 5.
  Case shared = ParseCase(R"({"format": 1, "tensors": [
    {"name": "q", "type": "f16", "dim": [1, 4, 1, 1], "values": [0, 0, 0, 0]},
    {"name": "k", "type": "f16", "dim": [1, 1, 4, 1]},
    {"name": "v", "type": "f16", "dim": [1, 1, 4, 1]},
    {"name": "o", "type": "f16", "dim": [1, 4, 1, 1]},
    {"name": "do", "type": "f16", "dim": [1, 4, 1, 1]},
    {"name": "stats", "type": "f32", "dim": [1, 4, 1, 1]},
    {"name": "dq", "type": "f16", "dim": [1, 4, 1, 1], "output": true},
    {"name": "dk", "type": "f16", "dim": [1, 1, 4, 1], "output": true},
    {"name": "dv", "type": "f16", "dim": [1, 1, 4, 1], "output": true}], "ops": [
    {"op": "sdpa_backward", "in": ["q", "k", "v", "o", "do", "stats"], "out": ["dq", "dk", "dv"]}]})")
                    .value();
  shared.graph.tensors[4].values.assign(4, 5 * 0x1p-24);
  const oracle::Bound dv = Result(shared)[0];
  EXPECT_EQ(dv.value, 5 * 0x1p-24);
  EXPECT_TRUE(dv.Admits(4 * 0x1p-24));
  EXPECT_FALSE(dv.Admits(0));
}

TEST(Bounds, AConvolutionThatNarrowsItsInputsMayNarrowItsResult) {
  Case conv =
      OneOp({.name = "conv_fprop"}, {{1, 1, 1, 1}, {1, 1, 1, 1}}, {1, 1, 1, 1});
  conv.graph.tensors[0].values = {23};
  conv.graph.tensors[1].values = {107};
  const oracle::Bound narrowed = Result(conv, {.narrows_inputs = true})[0];
  EXPECT_TRUE(narrowed.Admits(2460) && narrowed.Admits(2461));
  EXPECT_FALSE(narrowed.Admits(2458));
  EXPECT_FALSE(Result(conv, {.tensor_core = true})[0].Admits(2460));
}

TEST(Bounds, APowerOfTwoMayLieOnEitherSide) {
  const oracle::Bound between =
      oracle::Stored(oracle::Bound::Exactly(21), DataType::kE8m0);
  EXPECT_TRUE(between.Admits(16) && between.Admits(32));
  EXPECT_FALSE(between.Admits(8) || between.Admits(64));
  EXPECT_TRUE(
      oracle::Stored(oracle::Bound::Exactly(16), DataType::kE8m0).exact());
}

TEST(Bounds, AScaleComputedInF16MayRoundItsBlocksSum) {
  // The product's two terms lie in one block. Their sum, 1 + 2^-12, rounds to 1
  // in f16.
  Case product = ParseCase(R"({"format": 1, "tensors": [
    {"name": "a", "type": "f16", "dim": [1, 1, 2], "values": [1, 1]},
    {"name": "q", "type": "f16", "dim": [1, 2, 1], "values": [1, 0.000244140625]},
    {"name": "s", "type": "f16", "dim": [1, 1, 1], "values": [1]},
    {"name": "b", "type": "f16", "dim": [1, 2, 1]},
    {"name": "y", "type": "f32", "dim": [1, 1, 1], "output": true}], "ops": [
    {"op": "block_scale_dequantize", "in": ["q", "s"], "out": ["b"], "compute": "f16", "block_size": [2, 1]},
    {"op": "matmul", "in": ["a", "b"], "out": ["y"]}]})")
                     .value();
  EXPECT_TRUE(Result(product)[0].Admits(1));
  EXPECT_FALSE(Result(product)[0].Admits(1.002));
  product.graph.ops[0].compute = DataType::kF32;
  EXPECT_FALSE(Result(product)[0].Admits(1));
}

TEST(Encoding, MatchesKnownBitPatterns) {
  EXPECT_EQ(oracle::Encode(1, DataType::kF16), 0x3c00U);
  EXPECT_EQ(oracle::Encode(-65504, DataType::kF16), 0xfbffU);
  EXPECT_EQ(oracle::Encode(0x1p-24, DataType::kF16), 1U);
  EXPECT_EQ(oracle::Encode(-2, DataType::kBf16), 0xc000U);
  EXPECT_EQ(oracle::Encode(448, DataType::kE4m3), 0x7eU);
  EXPECT_EQ(oracle::Encode(HUGE_VAL, DataType::kE5m2), 0x7cU);
  EXPECT_EQ(oracle::Decode(0xf, DataType::kI4), -1);
  EXPECT_EQ(oracle::RoundTo(2049, FormatOf(DataType::kF16)), 2048);
  EXPECT_EQ(oracle::RoundTo(2051, FormatOf(DataType::kF16)), 2052);
}

TEST(Encoding, EverySmallFloatSurvivesARoundTrip) {
  for (DataType type :
       {DataType::kF16, DataType::kBf16, DataType::kE4m3, DataType::kE5m2}) {
    for (uint64_t bits = 0; bits < uint64_t{1} << FormatOf(type).storage_bits;
         ++bits) {
      const double value = oracle::Decode(bits, type);
      if (!std::isnan(value))
        ASSERT_EQ(oracle::Encode(value, type), bits) << Name(type);
    }
  }
}

TEST(Bounds, AreExactOnTheDefaultData) {
  for (const char* name :
       {"add_bias", "conv_packed", "reduce_transposed", "mma_m16n8k16"}) {
    EXPECT_TRUE(std::ranges::all_of(
        Result(CorpusCase(name), {.tensor_core = true}), &oracle::Bound::exact))
        << name;
  }
}

TEST(Bounds, FollowThePlansNotes) {
  const oracle::Bound fft = Result(CorpusCase("conv_packed"), {.fft = true})[0];
  EXPECT_TRUE(fft.Admits(fft.value + 2e-6));
  EXPECT_FALSE(fft.Admits(fft.value + 1));

  Case copy = OneOp({.name = "matmul"}, {{1, 1, 1}, {1, 1, 1}}, {1, 1, 1});
  copy.graph.tensors[0].values = {1 + 0x1p-13};
  copy.graph.tensors[1].values = {1};
  EXPECT_FALSE(Result(copy)[0].Admits(1));
  EXPECT_TRUE(Result(copy, {.tensor_core = true})[0].Admits(1));
}

TEST(Bounds, GrowWithTheTermsAndNotTheResult) {
  Case sum =
      OneOp({.name = "reduction", .attributes = {{"mode", "add"}}}, {{3}}, {1});
  sum.graph.tensors[0].values = {0x1p24, 0.5, -0x1p24};
  EXPECT_TRUE(Result(sum)[0].Admits(0));
  EXPECT_FALSE(Result(sum)[0].Admits(100));
  EXPECT_FALSE(Result(sum)[0].Admits(std::nan("")));
}

TEST(Bounds, AdmitBothBranchesOnlyForAFractionalPredicate) {
  Case select = OneOp({.name = "binary_select"}, {{4}, {4}, {4}}, {4});
  select.graph.tensors[0].values = {5, 5, 5, 5};
  select.graph.tensors[1].values = {9, 9, 9, 9};
  select.graph.tensors[2].values = {0, 0.25, 1, -1.5};
  std::vector<std::pair<bool, bool>> admitted;
  for (const oracle::Bound& bound : Result(select))
    admitted.emplace_back(bound.Admits(5), bound.Admits(9));
  EXPECT_THAT(admitted,
              ElementsAre(std::pair(false, true), std::pair(true, true),
                          std::pair(true, false), std::pair(true, false)));
}

TEST(Bounds, AreUndefinedOnlyWhereAStepOfTheFormulaOverflows) {
  Case gradient = OneOp({.name = "swish_bwd", .attributes = {{"beta", 2.0}}},
                        {{2}, {2}}, {2});
  gradient.graph.tensors[0].values = {1, 1};
  gradient.graph.tensors[1].values = {FLT_MAX, 100};
  EXPECT_TRUE(Result(gradient)[0].Admits(std::nan("")));
  EXPECT_FALSE(Result(gradient)[1].Admits(std::nan("")));
}

TEST(Bounds, TooWideAreInconclusive) {
  EXPECT_TRUE(oracle::IsConclusive(
      {oracle::Bound::Around(1, 0.01), oracle::Bound::Around(2, 0.01)}));
  EXPECT_FALSE(oracle::IsConclusive(
      {oracle::Bound::Around(1, 1), oracle::Bound::Around(2, 1)}));
  EXPECT_FALSE(oracle::IsConclusive({oracle::Bound::Undefined()}));
}

TEST(Poison, IsNeverTheExpectedInteger) {
  const Tensor tensor{
      .type = DataType::kI8, .dim = {2}, .stride = {1}, .output = true};
  const oracle::ImageMap map(tensor);
  const oracle::Bounds expected = {oracle::Bound::Exactly(-1),
                                   oracle::Bound::Exactly(0x7b)};
  for (Poison poison : AllValues<Poison>()) {
    const std::string blank = map.Blank(expected, poison);
    EXPECT_EQ(oracle::Compare(map, expected, blank, blank).unwritten, 2);
  }
}

}  // namespace
}  // namespace tensorsift::oracle_test

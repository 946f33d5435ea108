// Tests the mma op without MLIR: its constraints, the layout of its operands in
// a warp's lanes, its oracle and its generator. tests/commands/test_mlir.py
// runs MLIR itself.

#include <algorithm>
#include <cstring>
#include <set>
#include <string>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "engine/graph/validator.h"
#include "engine/mlir/lanes.h"
#include "engine/mlir/source.h"
#include "fuzz/generate/mma_cases.h"
#include "oracle/inputs.h"
#include "oracle/reference.h"
#include "tests/unit/helpers.h"

namespace tensorsift::mma_test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using enum DataType;

// Returns a legal mma whose A has this type and the shape 16 x k.
Case Legal(DataType type, int64_t k, bool sparse = false) {
  return *std::ranges::find_if(generate::LegalMmas(), [&](const Case& mma) {
    return mma.graph.tensors[0].type == type &&
           mma.graph.tensors[0].dim == Dims{16, k} &&
           mma.graph.ops[0].Get("sparse", false) == sparse;
  });
}

// Returns the name of the flaw that setting this attribute gives the mma, or ""
// if it stays legal.
std::string FlawWith(Case mma, const std::string& name,
                     const Attribute& value) {
  mma.graph.ops[0].attributes[name] = value;
  const std::optional<FlawedMma> flawed = FindMmaFlaw(Topology(mma.graph));
  EXPECT_EQ(flawed.has_value(), FindViolation(mma.graph).has_value());
  return flawed ? std::string(Name(flawed->flaw)) : "";
}

// Returns the indices of the operand's elements that one lane holds.
std::vector<int> ElementsOfLane(const Case& mma, MmaPart part, int lane) {
  const Topology topology(mma.graph);
  const std::vector<int> order = mlir::LaneOrder(topology.nodes()[0], part);
  const auto each = std::ssize(order) / kWarpLanes;
  return {order.begin() + lane * each, order.begin() + (lane + 1) * each};
}

uint32_t MetadataOfLane(const Case& mma, const std::string& image,
                        size_t lane) {
  const Topology topology(mma.graph);
  uint32_t word = 0;
  std::memcpy(
      &word,
      &mlir::Spread(topology.nodes()[0], MmaPart::kMetadata, image)[4 * lane],
      sizeof(word));
  return word;
}

TEST(MmaRules, NameEachFlaw) {
  const Case dense = Legal(kF16, 16);
  EXPECT_EQ(FlawWith(dense, "shape", Dims()), "empty shape");
  EXPECT_EQ(FlawWith(dense, "shape", Dims{16, 8}), "short shape");
  EXPECT_EQ(FlawWith(dense, "shape", Dims{16, 8, 16, 1}), "long shape");
  EXPECT_EQ(FlawWith(dense, "shape", Dims{INT64_MIN, 8, INT64_MAX}),
            "illegal shape");
  EXPECT_EQ(FlawWith(dense, "a_fragment", Dims{4, 2}), "");
  EXPECT_EQ(FlawWith(dense, "a_fragment", Dims{8}), "illegal operand fragment");
  EXPECT_EQ(FlawWith(dense, "d_fragment", Dims{4, 1}),
            "illegal result fragment");
  EXPECT_EQ(FlawWith(dense, "tf32", true), "tf32 without f32");
  EXPECT_EQ(FlawWith(Legal(kF32, 8), "tf32", false), "f32 without tf32");
  EXPECT_EQ(FlawWith(Legal(kF16, 16, true), "selector", int64_t{3}), "");
  EXPECT_EQ(FlawWith(Legal(kF16, 32, true), "selector", int64_t{2}),
            "illegal selector");
  EXPECT_EQ(FlawWith(Legal(kI8, 64, true), "selector", int64_t{1}),
            "illegal selector");
}

TEST(MmaRules, AFaultThatLeavesTheInstructionLegalIsNotMlirs) {
  Case mma = Legal(kF16, 16);
  mma.graph.tensors[0].dim = {8, 32};
  EXPECT_TRUE(FindViolation(mma.graph));
  EXPECT_FALSE(FindMmaFlaw(Topology(mma.graph)));
}

TEST(MmaRules, GeneratedSparseDataIsSparseEnoughAndDenseDataIsNot) {
  for (Case mma : generate::LegalMmas()) {
    ASSERT_FALSE(FindViolation(mma.graph));
    ASSERT_FALSE(FindViolation(generate::Doubled(mma).graph));
    std::vector<double>& a = mma.graph.tensors[0].values;
    a = oracle::MakeInputs(Topology(mma.graph), {})[0];
    EXPECT_FALSE(FindViolation(mma.graph));
    std::ranges::fill(a, 1);
    EXPECT_EQ(FindViolation(mma.graph).has_value(),
              mma.graph.ops[0].Get("sparse", false));
  }
}

// In the terms of the PTX ISA's formulas, lane 5 is thread 1 of group 1.
TEST(Lanes, HoldWhatThePtxIsaSays) {
  const Case half = Legal(kF16, 16);
  EXPECT_THAT(ElementsOfLane(half, MmaPart::kA, 5),
              ElementsAre(18, 19, 146, 147, 26, 27, 154, 155));
  EXPECT_THAT(ElementsOfLane(half, MmaPart::kB, 5),
              ElementsAre(17, 25, 81, 89));
  EXPECT_THAT(ElementsOfLane(half, MmaPart::kD, 5),
              ElementsAre(10, 11, 74, 75));
  EXPECT_THAT(ElementsOfLane(Legal(kF32, 8), MmaPart::kA, 5),
              ElementsAre(9, 73, 13, 77));
  EXPECT_THAT(ElementsOfLane(Legal(kI8, 16), MmaPart::kB, 5),
              ElementsAre(33, 41, 49, 57));
}

TEST(Lanes, GatherUndoesSpread) {
  const Case mma = Legal(kI4, 32);
  const Topology topology(mma.graph);
  std::string image(size_t{16} * 8 * 4, '\0');
  for (size_t i = 0; i < image.size(); ++i)
    image[i] = static_cast<char>(i % 251);
  const std::string spread =
      mlir::Spread(topology.nodes()[0], MmaPart::kD, image);
  EXPECT_NE(spread, image);
  EXPECT_EQ(mlir::Gather(topology.nodes()[0], spread), image);
}

TEST(Lanes, OnlyTheSelectedOnesHoldTheRightMetadata) {
  Case mma = Legal(kI8, 32, true);
  mma.graph.ops[0].attributes["selector"] = int64_t{1};
  // The nonzeros are columns 5 and 7 of row 8. They lie in the row's second
  // chunk, whose metadata the second lane of the selected pair holds.
  std::string image(size_t{16} * 32, '\0');
  image[8 * 32 + 5] = image[8 * 32 + 7] = 1;
  EXPECT_EQ(MetadataOfLane(mma, image, 3), 0x444444d4U);
  EXPECT_EQ(MetadataOfLane(mma, image, 1), 0xeeeeee4eU);
  mma.graph.ops[0].attributes["descending"] = true;
  EXPECT_EQ(MetadataOfLane(mma, image, 3), 0x11111171U);
}

TEST(MmaOracle, IntegersSaturateAndStayExact) {
  Case mma = Legal(kU8, 16);
  mma.graph.tensors[0].values.assign(256, 200);
  mma.graph.tensors[1].values.assign(128, 255);
  mma.graph.tensors[2].values.assign(128, INT32_MAX - 5);
  mma.graph.tensors[2].values[1] = INT32_MIN;
  const Topology topology(mma.graph);
  const oracle::Bounds d = oracle::Evaluate(
      topology, oracle::MakeInputs(topology, {}), {.mma_instruction = true})[3];
  EXPECT_TRUE(d[0].exact() && d[1].exact());
  EXPECT_EQ(d[0].value, INT32_MAX);
  EXPECT_EQ(d[1].value, INT32_MIN + 816000.0);
}

TEST(MmaOracle, EveryFormIsExactOnIntegers) {
  for (const Case& mma : generate::LegalMmas()) {
    const Topology topology(mma.graph);
    const oracle::Bounds d =
        oracle::Evaluate(topology, oracle::MakeInputs(topology, {}),
                         {.tensor_core = true, .mma_instruction = true})[3];
    EXPECT_TRUE(std::ranges::all_of(d, &oracle::Bound::exact))
        << FormatCase(mma);
  }
}

TEST(MmaSource, HasBothSpellingsAndKeepsAChainInRegisters) {
  const Case chain = generate::Doubled(Legal(kF16, 16));
  const Topology topology(chain.graph);
  EXPECT_EQ(mlir::ArgumentsOf(topology).size(), 6U);
  EXPECT_THAT(mlir::WriteKernel(topology, kLlcStage, false).text,
              testing::AllOf(HasSubstr("\"nvgpu.mma.sync\"("),
                             HasSubstr("mmaShape = [16, 8, 16]")));
  EXPECT_THAT(mlir::WriteKernel(topology, kLlcStage, true).text,
              HasSubstr("mmaShape = array<i64: 16, 8, 16>"));
}

TEST(MmaGenerator, ReachesEveryFlawAndItsLegalCasesAreValid) {
  generate::Rng rng(1);
  std::set<MmaFlaw> flaws;
  for (int i = 0; i < 8000; ++i) {
    const Case legal = generate::GenerateMma(rng, /*legal=*/true);
    ASSERT_FALSE(FindViolation(legal.graph)) << FormatCase(legal);
    const Case spoilt = generate::MutateMma(rng, legal);
    if (const auto flawed = FindMmaFlaw(Topology(spoilt.graph)))
      flaws.insert(flawed->flaw);
  }
  EXPECT_EQ(flaws.size(), kEnumNames<MmaFlaw>.size());
}

}  // namespace

}  // namespace tensorsift::mma_test

// The cases near a failing one that triage tries.

#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "fuzz/reduce/simplify.h"
#include "fuzz/reduce/trigger.h"
#include "tests/unit/helpers.h"

namespace tensorsift {
namespace {

TEST(Roots, AFarGapIsTriedNearOnItsOwnAxis) {
  std::vector<Dims> strides;
  for (const Case& candidate : SimplifyLayouts(CorpusCase("conv_far_output")))
    strides.push_back(candidate.graph.tensors[2].stride);
  EXPECT_THAT(strides, testing::Contains(Dims{288 + 64, 1, 144, 6}));
}

TEST(Neighbours, MayBeTwoRanksLower) {
  const Case matmul = OneOp(
      {.name = "matmul"}, {{3, 1, 1, 2, 4}, {1, 1, 1, 4, 8}}, {3, 1, 1, 2, 8});
  const std::vector<Remedy> remedies =
      TwoStepsAway(matmul, {.when = {{.all = {"rank 5"}}}});
  ASSERT_FALSE(remedies.empty());
  EXPECT_EQ(remedies[0].changed.graph.tensors[0].rank(), 3);
}

TEST(Neighbours, MayMendTheTypesOfTwoTensors) {
  const Case rope = ParseCase(R"({"format": 1, "tensors": [
      {"name": "q", "type": "f16", "dim": [1, 1, 4, 32], "stride": [128, 128, 32, 1]},
      {"name": "a", "type": "f16", "dim": [4, 1, 1, 32], "stride": [32, 32, 32, 1]},
      {"name": "b", "type": "f16", "dim": [4, 1, 1, 32], "stride": [32, 32, 32, 1]},
      {"name": "qa", "type": "f16", "dim": [1, 1, 4, 32], "stride": [128, 128, 32, 1], "output": true},
      {"name": "qb", "type": "f16", "dim": [1, 1, 4, 32], "stride": [128, 128, 32, 1], "output": true}],
    "ops": [{"op": "rope", "in": ["q", "a"], "out": ["qa"]},
            {"op": "rope", "in": ["q", "b"], "out": ["qb"]}]})")
                        .value();
  const std::vector<Remedy> remedies =
      TwoStepsAway(rope, {.when = {{.all = {"several outputs"}}}});
  ASSERT_EQ(remedies.size(), 1U);
  for (const Tensor& tensor : remedies[0].changed.graph.tensors)
    EXPECT_EQ(tensor.type == DataType::kF32, tensor.dim[0] == 4) << tensor.name;
}

}  // namespace
}  // namespace tensorsift

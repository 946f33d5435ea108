// Tests which cases near a failing one are tried in the search for a passing
// neighbour.

#include <algorithm>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "engine/graph/layout.h"
#include "fuzz/match/trigger_kind.h"
#include "fuzz/reduce/simplify.h"
#include "tests/unit/helpers.h"

namespace tensorsift::neighbours_test {
namespace {

TEST(Roots, AFarGapIsTriedNearOnItsOwnAxis) {
  std::vector<Dims> strides;
  for (const Case& candidate :
       reduce::SimplifyLayouts(CorpusCase("conv_far_output")))
    strides.push_back(candidate.graph.tensors[2].stride);
  EXPECT_THAT(strides, testing::Contains(Dims{288 + 64, 1, 144, 6}));
}

TEST(Neighbours, HaveRowMajorStatisticsWhereAllTensorsAreByToken) {
  Case by_token = CorpusCase("sdpa_backward_stats_by_token");
  for (Tensor& tensor : by_token.graph.tensors)
    tensor.stride = PackedStrides(tensor.dim, {0, 2, 1, 3});
  ASSERT_FALSE(match::OperandStrideTraitsOf(Topology(by_token.graph)).empty());
  EXPECT_TRUE(std::ranges::any_of(
      reduce::SimplifyLayouts(by_token), [](const Case& candidate) {
        return match::OperandStrideTraitsOf(Topology(candidate.graph)).empty();
      }));
}

TEST(Neighbours, MayLackTheRopeOfBothQueriesAndKeys) {
  const Case fused = ParseCase(R"({"format": 1, "tensors": [
      {"name": "q", "type": "f16", "dim": [1, 1, 4, 32], "stride": [128, 128, 32, 1]},
      {"name": "k", "type": "f16", "dim": [1, 1, 4, 32], "stride": [128, 128, 32, 1]},
      {"name": "v", "type": "f16", "dim": [1, 1, 4, 32], "stride": [128, 128, 32, 1]},
      {"name": "a", "type": "f16", "dim": [4, 1, 1, 32], "stride": [32, 32, 32, 1]},
      {"name": "qa", "type": "f16", "dim": [1, 1, 4, 32], "stride": [128, 128, 32, 1], "output": true},
      {"name": "ka", "type": "f16", "dim": [1, 1, 4, 32], "stride": [128, 128, 32, 1], "output": true},
      {"name": "o", "type": "f16", "dim": [1, 1, 4, 32], "stride": [128, 128, 32, 1], "output": true}],
    "ops": [{"op": "sdpa", "in": ["qa", "ka", "v"], "out": ["o"]},
            {"op": "rope", "in": ["q", "a"], "out": ["qa"]},
            {"op": "rope", "in": ["k", "a"], "out": ["ka"]}]})")
                         .value();
  const std::vector<reduce::ControlCase> controls =
      reduce::WithoutTriggerInTwoEdits(fused, {.when = {{.all = {"op:rope"}}}});
  ASSERT_FALSE(controls.empty());
  EXPECT_EQ(FamiliesOf(controls[0].changed.graph), "attention");
}

TEST(Neighbours, MayBeTwoRanksLower) {
  const Case matmul = OneOp(
      {.name = "matmul"}, {{3, 1, 1, 2, 4}, {1, 1, 1, 4, 8}}, {3, 1, 1, 2, 8});
  const std::vector<reduce::ControlCase> controls =
      reduce::WithoutTriggerInTwoEdits(matmul, {.when = {{.all = {"rank 5"}}}});
  ASSERT_FALSE(controls.empty());
  EXPECT_EQ(controls[0].changed.graph.tensors[0].rank(), 3);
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
  const std::vector<reduce::ControlCase> controls =
      reduce::WithoutTriggerInTwoEdits(
          rope, {.when = {{.all = {"several outputs"}}}});
  // The first two results each keep only one of the ops.
  ASSERT_EQ(controls.size(), 3U);
  ASSERT_EQ(controls.back().changed.graph.ops.size(), 2U);
  for (const Tensor& tensor : controls.back().changed.graph.tensors)
    EXPECT_EQ(tensor.type == DataType::kF32, tensor.dim[0] == 4) << tensor.name;
}

}  // namespace
}  // namespace tensorsift::neighbours_test

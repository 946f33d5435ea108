// Tests what the bounds of matmuls and convolutions demand where an operand is
// NaN or infinite, and the plan promises to propagate NaN.

#include <cmath>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "engine/graph/size_class.h"
#include "engine/graph/validator.h"
#include "fuzz/generate/generator.h"
#include "oracle/compare.h"
#include "oracle/device/agreement.h"
#include "oracle/reference.h"
#include "tests/fake/host_device.h"
#include "tests/unit/helpers.h"

namespace tensorsift::propagation_test {
namespace {

constexpr Numerics kStrict = {.propagates_nan = true};
constexpr double kInf = HUGE_VAL;

Case WithValues(Case product, std::vector<double> a, std::vector<double> b) {
  product.graph.tensors[0].values = std::move(a);
  product.graph.tensors[1].values = std::move(b);
  return product;
}

// Returns a character for what each bound admits: 'N' for NaN alone, '+' or '-'
// for that infinity and NaN, '?' for anything, and '.' for no NaN.
std::string Describe(const oracle::Bounds& bounds) {
  std::string demands;
  for (const oracle::Bound& bound : bounds) {
    if (!bound.Admits(NAN)) {
      demands += '.';
    } else if (bound.Admits(1)) {
      demands += '?';
    } else {
      demands += "N+-!"[bound.Admits(kInf) + 2 * bound.Admits(-kInf)];
    }
  }
  return demands;
}

// Describes the bounds of the case's last output, after checking that the GPU's
// reference demands the same. Its sums are split into slabs of `slab` elements.
std::string Demands(const Case& test_case, const Numerics& numerics = kStrict,
                    int64_t slab = 4) {
  const Topology topology(test_case.graph);
  const Tensor& output = *topology.TensorsWith(Role::kOutput).back();
  const std::string demands = Describe(
      oracle::Evaluate(topology, oracle::MakeInputs(topology, test_case.data),
                       numerics)[topology.IndexOf(output)]);
  HostDevice device({});
  const auto memory =
      device.AllocatePlain(2 * reference::Queue::kScratchBytes).value();
  reference::Queue queue(&device, memory.get());
  queue.slab_elements = slab;
  const std::vector<oracle::InputRecipe> recipes =
      oracle::MakeRecipes(topology, test_case.data);
  reference::DeviceReference on_gpu(queue, topology, recipes);
  on_gpu.Compute(numerics);
  EXPECT_EQ(
      Describe(reference::ReadBox(queue, on_gpu.Of(output).expected, output,
                                  oracle::Box::Whole(output.dim))),
      demands);
  EXPECT_EQ(reference::CheckBoxes(on_gpu, test_case.data.seed).status(),
            absl::OkStatus());
  return demands;
}

TEST(Propagation, FollowsIeeeThroughAMatmul) {
  const Case product = WithValues(
      OneOp({"matmul"}, {{1, 4, 2}, {1, 2, 4}}, {1, 4, 4}),
      {1, 2, kInf, 1, kInf, -kInf, NAN, 0}, {1, -1, 0, 1, 1, 1, 1, -kInf});
  EXPECT_EQ(Demands(product), "...-+-NNN-N+NNNN");
  EXPECT_EQ(Demands(product, {}), "..." + std::string(13, '?'));
}

TEST(Propagation, AnInfinityMayMeetASumThatHasOverflowed) {
  const Case product =
      WithValues(OneOp({"matmul"}, {{1, 1, 3}, {1, 3, 1}}, {1, 1, 1}),
                 {-0x1p127, -0x1p127, kInf}, {4, 4, 1});
  EXPECT_EQ(Demands(product), "+");
}

TEST(Propagation, PaddingDemandsNothing) {
  const Case conv =
      OneOp({.name = "conv_fprop", .attributes = {{"padding", Dims{0, 1}}}},
            {{1, 1, 1, 3}, {1, 1, 1, 3}}, {1, 1, 1, 3});
  EXPECT_EQ(Demands(WithValues(conv, {1, -1, 1}, {NAN, 1, 1})), "?NN");
  EXPECT_EQ(Demands(WithValues(conv, {1, -1, 1}, {kInf, 1, 1})), "?+-");
  EXPECT_EQ(Demands(WithValues(conv, {0, 1, 1}, {kInf, kInf, 1})), "NN+");
}

TEST(Propagation, TheGapsOfAStridedDgradDemandNothing) {
  const Case dgrad =
      OneOp({.name = "conv_dgrad", .attributes = {{"stride", Dims{1, 3}}}},
            {{1, 1, 1, 2}, {1, 1, 1, 2}}, {1, 1, 1, 5});
  EXPECT_EQ(Demands(WithValues(dgrad, {1, -1}, {kInf, NAN})), "+N?-N");
}

TEST(Propagation, ATransformKeepsNanButNotTheSignOfAnInfinity) {
  const Case wgrad = WithValues(
      OneOp({"conv_wgrad"}, {{1, 1, 1, 2}, {1, 1, 1, 4}}, {1, 1, 1, 3}), {1, 1},
      {NAN, 1, 1, -kInf});
  EXPECT_EQ(Demands(wgrad), "N?-");
  EXPECT_EQ(Demands(wgrad, {.fft = true, .propagates_nan = true}), "N??");
  EXPECT_EQ(Demands(wgrad, {.winograd = true, .propagates_nan = true}), "N??");
}

TEST(Propagation, TheNextOpGetsNanButMayGetEitherForAnInfinity) {
  Case fused = WithValues(OneOp({"matmul"}, {{1, 3, 1}, {1, 1, 1}}, {1, 3, 1}),
                          {NAN, -kInf, 1}, {1});
  Graph& graph = fused.graph;
  graph.tensors.push_back(graph.tensors.back());
  graph.tensors[2].output = false;
  graph.tensors[3].name = "z";
  graph.ops.push_back({"relu_fwd", {"y"}, {"z"}});
  EXPECT_EQ(Demands(fused), "N?.");
}

TEST(Propagation, MakesInfiniteWeightsConclusive) {
  Case dgrad =
      OneOp({"conv_dgrad"}, {{1, 1, 4, 4}, {1, 1, 3, 3}}, {1, 1, 6, 6});
  dgrad.graph.tensors[1].values.assign(9, kInf);
  const Topology topology(dgrad.graph);
  const oracle::Inputs inputs = oracle::MakeInputs(topology, dgrad.data);
  EXPECT_TRUE(
      oracle::IsConclusive(oracle::Evaluate(topology, inputs, kStrict)[2]));
  EXPECT_FALSE(oracle::IsConclusive(oracle::Evaluate(topology, inputs, {})[2]));
}

TEST(Propagation, CostsNoSecondReferenceOnFiniteData) {
  Case product = OneOp({"matmul"}, {{1, 1, 1}, {1, 1, 1}}, {1, 1, 1});
  const auto matters = [&](Pattern pattern) {
    return oracle::RelevantNumerics(Topology(product.graph), kStrict, pattern)
        .propagates_nan;
  };
  EXPECT_FALSE(matters(Pattern::kRandom));
  EXPECT_TRUE(matters(Pattern::kSpecial));
  product.graph.tensors[1].values = {-kInf};
  EXPECT_TRUE(matters(Pattern::kRandom));
}

TEST(Propagation, TheGpusReferenceDemandsTheSameOfGeneratedProducts) {
  generate::Rng rng(1);
  int64_t demanded = 0;
  for (int left = 150; left > 0 && !HasFailure();) {
    Case drawn = generate::Generate(
        rng, rng.Pick({generate::Focus::kConv, generate::Focus::kMatmul}));
    const Topology topology(drawn.graph);
    if (FindViolation(topology) ||
        !CostOf(topology).Within({0x1p15, 0x1p22, 0x1p18}))
      continue;
    --left;
    drawn.data.pattern = Pattern::kSpecial;
    const Numerics numerics = {.tensor_core = rng.Chance(0.5),
                               .fft = rng.Chance(0.2),
                               .propagates_nan = true};
    SCOPED_TRACE(FormatCase(drawn));
    demanded += std::ranges::count(
        Demands(drawn, numerics, rng.Pick({500, 1 << 15})), 'N');
  }
  EXPECT_GT(demanded, 10000);
}

}  // namespace
}  // namespace tensorsift::propagation_test

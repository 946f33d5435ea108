// Tests the bounds of long attention against simulated kernels: they must admit
// every correct kernel on any data, and catch faults on random data.

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "engine/ops/attention.h"
#include "oracle/compare.h"
#include "oracle/device/agreement.h"
#include "oracle/reference.h"
#include "tests/fake/flash_attention.h"
#include "tests/fake/host_device.h"
#include "tests/unit/helpers.h"

namespace tensorsift::long_attention_test {
namespace {

using ::testing::Each;
using ::testing::Lt;

constexpr Numerics kTensorCores = {.tensor_core = true};
constexpr flash::Kernel kCorrectKernels[] = {
    {.tile = 64},
    {.tile = 16, .reversed = true, .truncates = true},
    {.tile = 1 << 20, .truncates = true, .rounds_often = true},
    {.tile = 128, .reversed = true, .rounds_often = true}};

// Returns one pass of the problem. Its results are f32, so that their own
// rounding hides no error.
Case CaseOf(const flash::Problem& problem, bool backward,
            DataSpec data = {.pattern = Pattern::kRandom}) {
  const Dims q = {1, problem.heads, problem.queries, problem.depth};
  const Dims k = {1, 1, problem.keys, problem.depth};
  std::vector<Dims> inputs = {q, k, k};
  if (backward) inputs.insert(inputs.end(), {q, q, {1, q[1], q[2], 1}});
  Case made = OneOp({.name = backward ? "sdpa_backward" : "sdpa",
                     .attributes = {{"scale", double{problem.scale}},
                                    {"causal", problem.causal}}},
                    inputs, q);
  made.data = std::move(data);
  Graph& graph = made.graph;
  for (int i = 0; i < (backward ? 5 : 3); ++i)
    graph.tensors[i].type = problem.type;
  if (!backward) return made;
  for (const char* name : {"dk", "dv"}) {
    graph.tensors.push_back(
        {.name = name, .dim = k, .stride = PackedStrides(k), .output = true});
    graph.ops[0].out.emplace_back(name);
  }
  return made;
}

// A case's inputs, in the order of the op's operands, and its results' bounds.
class Trial {
 public:
  // `worst_case` asks for the bounds in which all errors may add up.
  Trial(const flash::Problem& problem, const Case& test_case,
        bool worst_case = false)
      : problem_(problem) {
    const Topology topology(test_case.graph);
    const oracle::Inputs inputs = oracle::MakeInputs(topology, test_case.data);
    const std::vector<oracle::Bounds> bounds =
        oracle::Evaluate(topology, inputs, kTensorCores, !worst_case);
    for (const Tensor* operand : topology.nodes()[0].in)
      operands_.push_back(inputs[topology.IndexOf(*operand)]);
    for (const Tensor* result : topology.nodes()[0].out)
      bounds_.push_back(bounds[topology.IndexOf(*result)]);
  }

  bool IsConclusive() const {
    return std::ranges::all_of(bounds_, oracle::IsConclusive);
  }

  // Returns the kernel's largest error in each result, as a share of the bound.
  std::vector<double> SharesUsed(const flash::Kernel& kernel) const {
    std::array<flash::Values, 3> results;
    if (bounds_.size() == 1) {
      results[0] = flash::Forward(problem_, kernel, operands_);
    } else {
      results = flash::Backward(problem_, kernel, operands_);
    }
    std::vector<double> used(bounds_.size());
    for (size_t result = 0; result < used.size(); ++result) {
      for (size_t i = 0; i < results[result].size(); ++i) {
        const oracle::Bound& bound = bounds_[result][i];
        const double error = std::abs(results[result][i] - bound.value);
        EXPECT_TRUE(bound.finite() && std::isfinite(error));
        if (error > 0)
          used[result] = std::max(used[result], error / bound.radius());
      }
    }
    return used;
  }

 private:
  flash::Problem problem_;
  std::vector<flash::Values> operands_;
  std::vector<oracle::Bounds> bounds_;
};

class LongAttention : public ::testing::TestWithParam<DataType> {};

// With the scale 0 all probabilities are equal, and so are their roundings.
TEST_P(LongAttention, AdmitsEveryCorrectKernelOnEveryPattern) {
  using enum Pattern;
  uint64_t seed = 0;
  for (flash::Problem problem :
       {flash::Problem{.queries = 4, .keys = 3000},
        {.heads = 3, .queries = 1000, .keys = 5, .depth = 8},
        {.queries = 3, .keys = 6000, .depth = 8, .scale = 0},
        {.queries = 6000, .keys = 3, .depth = 8, .scale = 0},
        {.queries = 150,
         .keys = 150,
         .depth = 8,
         .scale = 0.1,
         .causal = true}}) {
    problem.type = GetParam();
    for (Pattern pattern :
         {kRandom, kIntegers, kSparse, kPositive, kLowLogits, kHighLogits}) {
      for (bool backward : {false, true}) {
        const Case test_case = CaseOf(problem, backward, {++seed, pattern});
        const Trial trial(problem, test_case);
        for (const flash::Kernel& kernel : kCorrectKernels)
          ASSERT_THAT(trial.SharesUsed(kernel), Each(Lt(1)))
              << FormatCase(test_case) << "with tiles of " << kernel.tile;
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Types, LongAttention,
                         ::testing::Values(DataType::kF16, DataType::kBf16,
                                           DataType::kF32),
                         [](const auto& tested) {
                           return std::string(Name(tested.param));
                         });

// Every probability is 1/3, and is rounded up. Where the signs of do are not
// independent, those errors add up in dv.
TEST(LongAttentionBounds, LetErrorsAddUpUnlessTheSignsAreDrawnIndependently) {
  const flash::Problem problem = {
      .queries = 6000, .keys = 3, .depth = 8, .scale = 0};
  const std::function<void(Tensor&)> edits[] = {
      [](Tensor& d_o) { d_o.stride[2] = 0; },
      [](Tensor& d_o) { d_o.values.assign(ElementCount(d_o.dim), -1.5); }};
  for (const auto& edit : edits) {
    Case test_case = CaseOf(problem, /*backward=*/true);
    edit(test_case.graph.tensors[kDo]);
    const std::vector<double> used = Trial(problem, test_case).SharesUsed({});
    EXPECT_THAT(used, Each(Lt(1)));
    EXPECT_GT(used[kV], 0.3);
  }
}

// The largest scores belong to the keys that lie along q, so where v is k the
// terms that count have one sign.
TEST(LongAttentionBounds, AreTheWorstCaseWhereATensorIsUsedTwice) {
  const flash::Problem problem = {.queries = 4, .keys = 3000};
  Case test_case = CaseOf(problem, /*backward=*/false);
  const auto gain = [&] {
    return Trial(problem, test_case).SharesUsed({})[0] /
           Trial(problem, test_case, /*worst_case=*/true).SharesUsed({})[0];
  };
  EXPECT_GT(gain(), 1.2);
  test_case.graph.ops[0].in[kV] = test_case.graph.ops[0].in[kK];
  test_case.graph.tensors.erase(test_case.graph.tensors.begin() + kV);
  EXPECT_EQ(gain(), 1);
}

TEST(LongAttentionBounds, AreConclusiveOnRandomDataWhereTheWorstCaseIsNot) {
  for (const auto& [problem, backward] :
       {std::pair(flash::Problem{.queries = 8, .keys = 16384}, false),
        {{.queries = 8, .keys = 16384}, true},
        {{.type = DataType::kF16, .queries = 8, .keys = 32768}, false},
        {{.heads = 16, .queries = 512, .keys = 64}, true}}) {
    const Case test_case = CaseOf(problem, backward);
    EXPECT_TRUE(Trial(problem, test_case).IsConclusive())
        << FormatCase(test_case);
    EXPECT_FALSE(Trial(problem, test_case, /*worst_case=*/true).IsConclusive())
        << FormatCase(test_case);
  }
}

TEST(LongAttentionBounds, CatchFaultsThatTheWorstCaseAdmits) {
  using enum flash::Fault;
  // The scores are small, so that no single term is large enough to show.
  constexpr flash::Problem kManyKeys = {
      .queries = 8, .keys = 16384, .scale = 0.05};
  constexpr flash::Problem kManyQueries = {
      .heads = 4, .queries = 4096, .keys = 8, .scale = 0.05};
  for (const auto& [problem, backward, result] :
       {std::tuple(kManyKeys, false, 0),
        {kManyKeys, true, 0},
        {kManyQueries, true, 1},
        {kManyQueries, true, 2}}) {
    const Case test_case = CaseOf(problem, backward);
    const Trial trial(problem, test_case);
    const Trial worst(problem, test_case, /*worst_case=*/true);
    for (const flash::Kernel& kernel :
         {flash::Kernel{.fault = kLosesTerms},
          {.tile = 1 << 20, .fault = kNarrowSums}}) {
      EXPECT_GT(trial.SharesUsed(kernel)[result], 1) << FormatCase(test_case);
      EXPECT_LT(worst.SharesUsed(kernel)[result], 1) << FormatCase(test_case);
    }
  }
}

TEST(LongAttentionBounds, AreTheSameInTheGpusReference) {
  HostDevice device({});
  for (const flash::Problem& problem :
       {flash::Problem{.heads = 2, .queries = 5, .keys = 2000},
        {.type = DataType::kF16, .heads = 5, .queries = 500, .keys = 7},
        {.queries = 1500, .keys = 9, .causal = true}}) {
    for (bool backward : {false, true}) {
      const Case test_case = CaseOf(problem, backward);
      for (int64_t slab : {1 << 13, 1 << 20})
        EXPECT_EQ(reference::CheckWhole(device, Topology(test_case.graph),
                                        test_case.data, kTensorCores, slab),
                  absl::OkStatus())
            << FormatCase(test_case);
    }
  }
}

}  // namespace
}  // namespace tensorsift::long_attention_test

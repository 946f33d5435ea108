// Tests that boxes and single weights of an output get the same values as when
// the oracle evaluates the whole graph. It also tests shrinking a real shape to
// a size that can be fuzzed.

#include "oracle/sample.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "engine/graph/case_json.h"
#include "engine/graph/validator.h"
#include "fuzz/generate/around.h"
#include "fuzz/generate/generator.h"
#include "oracle/indexing.h"
#include "oracle/long_wgrad.h"
#include "oracle/reference.h"
#include "tests/unit/helpers.h"

namespace tensorsift::sample_test {
namespace {

using ::testing::Contains;

// This budget is so small that the boxes of a generated case cover much less
// than its whole outputs.
constexpr Cost kTinyBudget = {64, HUGE_VAL, 256};

bool Agree(double a, double b, double slack) {
  return a == b || std::abs(a - b) <= slack || (std::isnan(a) && std::isnan(b));
}

auto ReaderOf(const Topology& topology, const oracle::Inputs& inputs) {
  return [&](const Tensor& tensor, const oracle::Box& box) {
    oracle::Bounds bounds;
    const std::vector<double>& values = inputs[topology.IndexOf(tensor)];
    if (values.empty()) return bounds;
    for (int64_t position : box.PositionsIn(oracle::Box::Whole(tensor.dim)))
      bounds.push_back(oracle::Bound::Exactly(values[position]));
    return bounds;
  };
}

// Expects the chosen boxes of each output to agree with an evaluation of the
// whole graph. Returns whether the boxes left some element uncovered.
bool ExpectBoxesAgree(const Case& test_case) {
  const Topology topology(test_case.graph);
  const oracle::Inputs inputs = oracle::MakeInputs(topology, test_case.data);
  const std::vector<oracle::Bounds> whole =
      oracle::Evaluate(topology, inputs, {.tensor_core = true});
  const auto read = ReaderOf(topology, inputs);
  oracle::SplitMix stream(test_case.data.seed);
  bool partial = false;
  for (const Tensor* output : topology.TensorsWith(Role::kOutput)) {
    const oracle::Bounds& all = whole[topology.IndexOf(*output)];
    std::set<int64_t> seen;
    for (const oracle::BoxPath& path :
         oracle::ChooseBoxes(topology, *output, stream, kTinyBudget)) {
      const oracle::Bounds parts = path.Evaluate(read, {.tensor_core = true});
      const std::vector<int64_t> elements =
          path.box().PositionsIn(oracle::Box::Whole(output->dim));
      seen.insert(elements.begin(), elements.end());
      for (size_t i = 0; i < elements.size(); ++i) {
        const oracle::Bound& full = all[elements[i]];
        const oracle::Bound& part = parts[i];
        // A box sums in another order, so its value may round to the
        // neighbouring number of the output's type.
        const double slack =
            full.finite()
                ? full.radius() / 8 +
                      std::ldexp(std::abs(full.value),
                                 1 - FormatOf(output->type).precision) *
                          (full.exact() ? 0 : 1)
                : 0;
        // A box's bound must not be much narrower than the whole graph's, or it
        // could raise a false alarm.
        const bool as_wide =
            !part.finite() ||
            (full.finite() && part.radius() + slack >= full.radius() * 0.75);
        if (full.absent() == part.absent() && as_wide &&
            (full.undefined() || Agree(full.value, part.value, slack)))
          continue;
        ADD_FAILURE() << output->name << "[" << elements[i] << "] is "
                      << part.value << ", not " << full.value
                      << FormatCase(test_case);
        break;
      }
    }
    EXPECT_THAT(seen, Contains(0)) << output->name << FormatCase(test_case);
    EXPECT_THAT(seen, Contains(std::ssize(all) - 1))
        << output->name << FormatCase(test_case);
    partial = partial || seen.size() < all.size();
  }
  return partial;
}

class SampleOf : public ::testing::TestWithParam<generate::Focus> {};

TEST_P(SampleOf, HasBothCornersAndTheValuesOfTheWholeOracle) {
  generate::Rng rng(7);
  int partial = 0;
  for (int cases = 0; cases < 60 && !HasFailure();) {
    Case drawn = generate::Generate(rng, GetParam());
    if (FindViolation(drawn.graph) ||
        !CostOf(Topology(drawn.graph)).Within({0x1p16, HUGE_VAL, 0x1p21}))
      continue;
    drawn.data.pattern =
        ++cases % 2 == 0 ? Pattern::kIntegers : Pattern::kRandom;
    partial += ExpectBoxesAgree(drawn) ? 1 : 0;
  }
  EXPECT_GE(partial, 5);
}

INSTANTIATE_TEST_SUITE_P(
    Families, SampleOf,
    ::testing::Values(generate::Focus::kChain, generate::Focus::kReduction,
                      generate::Focus::kMatmul, generate::Focus::kConv,
                      generate::Focus::kAttention, generate::Focus::kFusion,
                      generate::Focus::kNorm, generate::Focus::kResample,
                      generate::Focus::kMovement),
    [](const auto& tested) { return std::string(Name(tested.param)); });

// A box of dk or dv depends on all query rows, but only on its own keys.
TEST(Sample, GivesTheKeysGradientsOfALongSequence) {
  const Dims q = {1, 2, 1600, 2};
  const Dims k = {1, 2, 1700, 2};
  Case backward =
      OneOp({.name = "sdpa_backward",
             .attributes = {{"causal", true},
                            {"diagonal", std::string("bottom_right")},
                            {"left_bound", int64_t{900}}}},
            {q, k, k, q, q, {1, 2, 1600, 1}}, q);
  for (const char* name : {"dk", "dv"}) {
    backward.graph.tensors.push_back(
        {.name = name, .dim = k, .stride = PackedStrides(k), .output = true});
    backward.graph.ops[0].out.emplace_back(name);
  }
  backward.data.pattern = Pattern::kRandom;
  ASSERT_FALSE(FindViolation(backward.graph));
  EXPECT_TRUE(ExpectBoxesAgree(backward));
}

TEST(Sample, LeavesOutAnOutputThatIsTooMuchWork) {
  const Case total =
      OneOp({.name = "reduction", .attributes = {{"mode", std::string("add")}}},
            {{1, 8192, 8192}}, {1, 1, 1});
  const Topology topology(total.graph);
  oracle::SplitMix stream(0);
  EXPECT_TRUE(oracle::ChooseBoxes(topology, total.graph.tensors.back(), stream)
                  .empty());
}

TEST(Sample, SumsOneWeightOfAWgradAsTheWholeOracleDoes) {
  generate::Rng rng(5);
  const Case long_sums =
      OneOp({.name = "conv_wgrad"}, {{3, 1, 700, 700}, {3, 1, 701, 700}},
            {1, 1, 2, 1});
  for (int cases = 0; cases < 40 && !HasFailure();) {
    Case drawn = cases == 0 ? long_sums
                            : generate::Generate(rng, generate::Focus::kConv);
    if (drawn.graph.ops.size() > 1 || drawn.graph.ops[0].name != "conv_wgrad" ||
        FindViolation(drawn.graph))
      continue;
    ++cases;
    const Topology topology(drawn.graph);
    const Tensor& dw = *topology.nodes().front().out[0];
    const oracle::Inputs inputs = oracle::MakeInputs(topology, {});
    const oracle::Bounds whole =
        oracle::Evaluate(topology, inputs, {})[topology.IndexOf(dw)];
    for (int64_t position :
         {int64_t{0}, std::ssize(whole) / 3, std::ssize(whole) - 1}) {
      const double sum =
          oracle::SumOneWeight(topology, dw, oracle::Unravel(position, dw.dim),
                               ReaderOf(topology, inputs))
              .value();
      EXPECT_EQ(oracle::Stored(oracle::Bound::Exactly(sum), dw.type).value,
                whole[position].value)
          << FormatCase(drawn);
    }
  }
}

TEST(Around, ShrinksARealShapeAndKeepsItsKind) {
  const Case real =
      OneOp({.name = "conv_fprop",
             .attributes = {{"padding", Dims{3, 3}}, {"stride", Dims{2, 2}}}},
            {{32, 3, 224, 224}, {64, 3, 7, 7}}, {32, 64, 112, 112});
  generate::Rng rng(2);
  std::set<std::string> distinct;
  for (int i = 0; i < 30; ++i) {
    const Case small = generate::ShrinkToFit(rng, real).value_or(Case());
    ASSERT_TRUE(generate::IsFitToFuzz(small.graph));
    EXPECT_EQ(small.graph.ops[0].attributes, real.graph.ops[0].attributes);
    const Case child = generate::MutateAround(rng, small);
    EXPECT_EQ(FamiliesOf(child.graph), "conv");
    distinct.insert(FormatCase({.graph = child.graph}));
  }
  EXPECT_GT(distinct.size(), 20U);
}

}  // namespace

}  // namespace tensorsift::sample_test

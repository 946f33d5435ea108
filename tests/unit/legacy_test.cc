// Tests cases of cuDNN's legacy calls: which are valid, how they are generated,
// resized and reduced, and that faults in them are caught on a fake GPU.

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "engine/graph/edits.h"
#include "engine/graph/family.h"
#include "engine/graph/traits.h"
#include "engine/graph/validator.h"
#include "engine/legacy/plan.h"
#include "fuzz/generate/around.h"
#include "fuzz/generate/generator.h"
#include "fuzz/judge/judge.h"
#include "fuzz/reduce/reducer.h"
#include "oracle/reference.h"
#include "tests/unit/helpers.h"

namespace tensorsift::legacy_test {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::IsSupersetOf;
using ::testing::Not;

constexpr generate::Focus kFocus = generate::Focus::kLegacy;

// Returns the valid ones of the first generated cases.
const std::vector<Case>& ValidCases() {
  static const auto* const kCases = [] {
    auto* cases = new std::vector<Case>;
    generate::Rng rng(1);
    for (int i = 0; i < 3000; ++i) {
      Case drawn = generate::Generate(rng, kFocus);
      if (!FindViolation(drawn.graph)) cases->push_back(std::move(drawn));
    }
    return cases;
  }();
  return *kCases;
}

bool HasOp(const Case& test_case, const std::string& op) {
  return std::ranges::count(test_case.graph.ops, op, &Op::name) > 0;
}

// Returns a documented case on integers that has the op and these traits, and
// is quick to check but not trivial.
Case CaseWith(const std::string& op, std::vector<std::string> traits = {}) {
  std::ranges::sort(traits);
  for (const Case& drawn : ValidCases()) {
    if (!HasOp(drawn, op) || drawn.data.pattern != Pattern::kIntegers) continue;
    const Topology topology(drawn.graph);
    std::vector<std::string> has = TraitsOf(topology);
    std::ranges::sort(has);
    const Cost cost = CostOf(topology);
    if (cost.elements > 200 && cost.Within({0x1p14, 0x1p18, 0x1p21}) &&
        IsDocumented(topology) == Documented::kYes &&
        std::ranges::includes(has, traits))
      return drawn;
  }
  ADD_FAILURE() << "no generated case has " << op << " with those traits";
  return ValidCases().front();
}

std::string ViolationOf(const Case& test_case) {
  const MaybeViolation violation = FindViolation(test_case.graph);
  return violation ? violation->ToString() : "valid";
}

Case AsLegacy(Case test_case) {
  test_case.graph.api = Api::kLegacy;
  return test_case;
}

// Returns y = 2 * conv(x0, x1) + old, where y overwrites old.
Case BlendedConv() {
  Case conv = AsLegacy(
      OneOp({"conv_fprop"}, {{2, 3, 6, 5}, {4, 3, 3, 3}}, {2, 4, 4, 3}));
  Graph& graph = conv.graph;
  for (const char* name : {"old", "result", "scaled"}) {
    Tensor like_y = graph.tensors[2];
    like_y.name = name;
    like_y.output = false;
    graph.tensors.push_back(like_y);
  }
  graph.tensors[2].overwrites = "old";
  graph.tensors.push_back({.name = "alpha",
                           .dim = {1, 1, 1, 1},
                           .stride = {1, 1, 1, 1},
                           .by_value = true,
                           .values = {2}});
  graph.ops[0].out = {"result"};
  graph.ops.push_back({"mul", {"result", "alpha"}, {"scaled"}});
  graph.ops.push_back({"add", {"scaled", "old"}, {"y"}});
  return conv;
}

TEST(LegacyValidator, EachApiRefusesWhatOnlyTheOtherHas) {
  Case softmax = OneOp({"softmax"}, {{2, 3}}, {2, 3});
  EXPECT_THAT(ViolationOf(softmax), HasSubstr(R"(needs "api": "legacy")"));
  softmax = AsLegacy(softmax);
  EXPECT_EQ(ViolationOf(softmax), "valid");
  softmax.graph.usage.launch = LaunchMode::kTwice;
  EXPECT_THAT(ViolationOf(softmax), HasSubstr("is about the frontend"));
  EXPECT_EQ(ViolationOf(AsLegacy(OneOp({"neg"}, {{2, 3}}, {2, 3}))),
            "api: no legacy call computes these ops");
  Case conv = BlendedConv();
  conv.graph.api = Api::kGraphApi;
  EXPECT_THAT(ViolationOf(conv), HasSubstr("overwrites another"));
}

TEST(LegacyValidator, SaysWhyABlendIsNoCall) {
  EXPECT_EQ(ViolationOf(BlendedConv()), "valid");
  const std::map<std::string, void (*)(Graph&)> edits = {
      {"must overwrite 'old'",
       [](Graph& g) { FindTensor(g, "y")->overwrites.clear(); }},
      {"the same type, dims, strides",
       [](Graph& g) { FindTensor(g, "old")->stride[0] += 8; }},
      {"finite and not 0",
       [](Graph& g) { FindTensor(g, "alpha")->values = {0}; }},
      {"passed by value",
       [](Graph& g) { FindTensor(g, "alpha")->by_value = false; }},
      {"its filter is packed",
       [](Graph& g) { FindTensor(g, "x1")->stride[0] += 8; }},
      {"it computes in f32",
       [](Graph& g) { g.ops[1].compute = DataType::kF64; }}};
  for (const auto& [words, edit] : edits) {
    Case conv = BlendedConv();
    edit(conv.graph);
    EXPECT_THAT(ViolationOf(conv), HasSubstr(words));
  }
}

TEST(LegacyValidator, OnlyALoneOpsBadShapeCanBePutToCudnn) {
  Case conv = BlendedConv();
  ++FindTensor(conv.graph, "result")->dim[1];
  EXPECT_FALSE(FindViolation(conv.graph).value().visible_to_library);
  const Case lone = AsLegacy(OneOp({"tanh_fwd"}, {{2, 3}}, {2, 4}));
  EXPECT_TRUE(FindViolation(lone.graph).value().visible_to_library);
}

TEST(LegacyPlans,
     AConvolutionMayRoundThePartsOfItsSumUnlessAlphaIsAPowerOfTwo) {
  const auto regrouping = [](const Case& conv) {
    std::set<bool> answers;
    const Topology topology(conv.graph);
    const std::vector<legacy::Plan> plans = legacy::PlansOf(topology).value();
    for (const legacy::Plan& plan : plans)
      answers.insert(plan.numerics.regroups_terms);
    return answers;
  };
  Case scaled = BlendedConv();
  EXPECT_EQ(regrouping(scaled), std::set{false});
  FindTensor(scaled.graph, "alpha")->values = {0.1F};
  EXPECT_EQ(regrouping(scaled), std::set{true});
  EXPECT_EQ(regrouping(AsLegacy(OneOp(
                {"conv_fprop"}, {{2, 3, 6, 5}, {4, 3, 3, 3}}, {2, 4, 4, 3}))),
            std::set{false});
}

TEST(LegacyPlans, AnAtomicSumThatStartsFromAScaledOutputRounds) {
  Case conv = BlendedConv();
  Graph& graph = conv.graph;
  std::swap(FindTensor(graph, "x0")->dim, FindTensor(graph, "old")->dim);
  for (const char* name : {"y", "result", "scaled"})
    FindTensor(graph, name)->dim = FindTensor(graph, "old")->dim;
  for (Tensor& tensor : graph.tensors)
    tensor.stride = PackedStrides(tensor.dim);
  graph.ops = {{"conv_dgrad", {"x0", "x1"}, {"result"}},
               {"mul", {"old", "alpha"}, {"scaled"}},
               {"add", {"result", "scaled"}, {"y"}}};
  const Topology topology(graph);
  const std::vector<legacy::Plan> plans = legacy::PlansOf(topology).value();
  std::set<bool> answers;
  for (const legacy::Plan& plan : plans) {
    EXPECT_EQ(plan.numerics.regroups_terms, plan.numerics.narrows_sums);
    answers.insert(plan.numerics.regroups_terms);
  }
  EXPECT_EQ(answers.size(), 2U);
}

TEST(LegacyPlans, APoolingGradientMayStartFromTheOutputInF32) {
  const auto row = [](const char* name, std::vector<double> values) {
    const auto size = std::ssize(values);
    return Tensor{.name = name,
                  .type = DataType::kF16,
                  .dim = {1, 1, 1, size},
                  .stride = {size, size, size, 1},
                  .values = std::move(values)};
  };
  const auto result = [&](const char* name, size_t size, bool is_output) {
    Tensor tensor = row(name, std::vector<double>(size));
    tensor.values.clear();
    tensor.output = is_output;
    return tensor;
  };
  Graph graph{
      .tensors = {row("x", {0, 1, 0}), row("dy", {65504, -65504}),
                  row("old", {0, 1.5556640625, 0}), result("y", 2, true),
                  result("gradient", 3, false), result("dx", 3, true)},
      .ops = {{"resample",
               {"x"},
               {"y"},
               DataType::kF32,
               {{"mode", std::string("maxpool")},
                {"padding_mode", std::string("neg_inf")},
                {"window", Dims{1, 2}}}},
              {"resample_backward", {"dy", "y"}, {"gradient"}},
              {"add", {"gradient", "old"}, {"dx"}}},
      .api = Api::kLegacy};
  graph.tensors.back().overwrites = "old";
  const Topology topology(graph);
  const Numerics numerics = legacy::PlansOf(topology).value().front().numerics;
  const oracle::Bound middle =
      oracle::Evaluate(topology, oracle::MakeInputs(topology, {}), numerics)
          .back()[1];
  EXPECT_TRUE(middle.Admits((1.5556640625F + 65504.0F) - 65504.0F));
  EXPECT_FALSE(middle.Admits(1.5));
}

TEST(LegacyFocus, DrawsEveryCallAndMostlyDocumentedForms) {
  std::set<std::string> functions;
  size_t documented = 0;
  for (const Case& drawn : ValidCases()) {
    const Topology topology(drawn.graph);
    documented += IsDocumented(topology) == Documented::kYes ? 1 : 0;
    const std::vector<legacy::Plan> plans = legacy::PlansOf(topology).value();
    for (const legacy::Plan& plan : plans) {
      for (const legacy::Call& call : plan.calls)
        functions.insert(call.function.substr(std::size("cudnn") - 1));
    }
  }
  EXPECT_GT(ValidCases().size(), 1300U);
  EXPECT_GT(documented, ValidCases().size() / 2);
  EXPECT_THAT(functions, IsSupersetOf({"ActivationBackward",
                                       "ActivationForward",
                                       "AddTensor",
                                       "BatchNormalizationBackward",
                                       "BatchNormalizationBackwardEx",
                                       "BatchNormalizationForwardInference",
                                       "BatchNormalizationForwardTraining",
                                       "BatchNormalizationForwardTrainingEx",
                                       "CTCLoss",
                                       "CTCLoss_v8",
                                       "ConvolutionBackwardData",
                                       "ConvolutionBackwardFilter",
                                       "ConvolutionForward",
                                       "OpTensor",
                                       "PoolingBackward",
                                       "PoolingForward",
                                       "RNNBackwardData_v8",
                                       "RNNBackwardWeights_v8",
                                       "RNNForward",
                                       "ReduceTensor",
                                       "SoftmaxBackward",
                                       "SoftmaxForward",
                                       "SpatialTfGridGeneratorBackward",
                                       "SpatialTfGridGeneratorForward",
                                       "SpatialTfSamplerBackward",
                                       "SpatialTfSamplerForward",
                                       "TransformTensor"}));
}

TEST(LegacyFocus, MutantsAndCrossesStayWithinTheirApi) {
  generate::Rng rng(2);
  int mutants = 0;
  int crosses = 0;
  for (int i = 0; i < 300; ++i) {
    const Case& parent = ValidCases()[i];
    if (const auto child = generate::Mutate(rng, parent, kFocus)) {
      EXPECT_EQ(child->graph.api, Api::kLegacy);
      EXPECT_EQ(child->graph.usage, Usage());
      mutants += FindViolation(child->graph) ? 0 : 1;
    }
    crosses +=
        generate::CrossOver(rng, parent, ValidCases()[i + 1], kFocus) ? 1 : 0;
    EXPECT_EQ(generate::MutateAround(rng, parent).graph.api, Api::kLegacy);
    const Case norm = generate::Generate(rng, generate::Focus::kNorm);
    EXPECT_FALSE(generate::Mutate(rng, norm, kFocus));
    EXPECT_FALSE(generate::CrossOver(rng, parent, norm, kFocus));
    EXPECT_FALSE(generate::Mutate(rng, parent, generate::Focus::kNorm));
    EXPECT_THAT(
        FormatCase(
            generate::Mutate(rng, norm, generate::Focus::kNorm).value_or(norm)),
        Not(HasSubstr("per_activation")));
  }
  EXPECT_GT(mutants, 220);
  EXPECT_GT(crosses, 100);
}

TEST(LegacyEdits, TheEarlierContentsFollowTheResultsShape) {
  Case conv = BlendedConv();
  ChangeSize(conv.graph, 0, 2, 3, ResizeScope::kNone);
  EXPECT_EQ(ViolationOf(conv), "valid");
  EXPECT_EQ(FindTensor(conv.graph, "old")->dim, (Dims{2, 4, 1, 3}));
}

// The GPU's reference of a large graph is checked on the result of ShrinkToFit,
// which must therefore keep what decides the reference's path.
TEST(LegacyEdits, ALargeCaseShrinksToFitWithItsTraits) {
  for (const Case& small :
       {CaseWith("rnn_backward", {"both directions", "several layers"}),
        CaseWith("rnn", {"packed sequences", "projection"}),
        CaseWith("ctc_loss"), CaseWith("grid_sample_backward"),
        CaseWith("affine_grid_backward"), CaseWith("resample_backward"),
        CaseWith("activation_backward"), CaseWith("softmax_backward")}) {
    Case large = small;
    for (const int axis : {0, 1, 0}) {
      if (!generate::IsFitToFuzz(large.graph)) break;
      ChangeSize(large.graph, 0, axis, large.graph.tensors[0].dim[axis] * 250,
                 ResizeScope::kSameAxis);
    }
    ASSERT_EQ(ViolationOf(large), "valid") << FormatCase(small);
    ASSERT_FALSE(generate::IsFitToFuzz(large.graph)) << FormatCase(small);
    generate::Rng rng(1);
    const std::optional<Case> fit = generate::ShrinkToFit(rng, large);
    ASSERT_TRUE(fit) << FormatCase(small);
    EXPECT_EQ(NotableTraitsOf(Topology(fit->graph)),
              NotableTraitsOf(Topology(large.graph)));
  }
}

// Returns the verdicts of the host's comparison and of the GPU's.
std::vector<judge::Outcome> JudgeBothWays(const char* fault,
                                          const Case& test_case) {
  std::vector<judge::Outcome> outcomes;
  for (const worker::WorkerOptions& options :
       {FakeWorker(fault), WithLargeWorkspace(FakeWorker(fault))})
    outcomes.push_back(
        judge::Judge(*worker::WorkerClient::Open(options).value(), test_case,
                     {judge::PlanChoice::Parse("eng1")}));
  return outcomes;
}

// A round that began with the last round's result in place of the input would
// fail.
TEST(LegacyRounds, EachRoundRestoresAnOverwrittenInput) {
  for (const judge::Outcome& outcome : JudgeBothWays("", BlendedConv())) {
    EXPECT_EQ(outcome.verdict, Verdict::kPass) << outcome.reason;
    EXPECT_GT(outcome.runs(), 1);
  }
  for (const judge::Outcome& outcome :
       JudgeBothWays("wrong_in_place", BlendedConv()))
    EXPECT_EQ(outcome.verdict, Verdict::kMismatch) << outcome.reason;
}

TEST(LegacyRounds, AnOverrunOfTheReserveSpaceIsCaught) {
  for (const judge::Outcome& outcome :
       JudgeBothWays("reserve_overrun", CaseWith("rnn_backward"))) {
    EXPECT_EQ(outcome.verdict, Verdict::kOutOfBounds);
    EXPECT_THAT(outcome.reason, HasSubstr("reserve space"));
  }
}

std::vector<std::string> LegacyOnlyOps() {
  std::vector<std::string> names;
  for (const OpSpec& spec : AllOpSpecs()) {
    if (FamilyOf(spec.family).is_legacy) names.push_back(spec.name);
  }
  return names;
}

class LegacyOp : public ::testing::TestWithParam<std::string> {};

TEST_P(LegacyOp, PlantedFaultsAreCaughtOnTheHostAndOnTheGpu) {
  Case plain = CaseWith(GetParam());
  // The faults are planted in the last output, which must be this op's.
  Graph& graph = plain.graph;
  const auto after =
      static_cast<int>(std::ranges::find(graph.ops, GetParam(), &Op::name) -
                       graph.ops.begin() + 1);
  CutOps(graph, after, static_cast<int>(graph.ops.size()) - after);
  for (const auto& [fault, verdict] :
       {std::pair("", Verdict::kPass),
        {"wrong_element", Verdict::kMismatch},
        {"unwritten", Verdict::kMismatch},
        {"red_zone_write", Verdict::kOutOfBounds}}) {
    for (const judge::Outcome& outcome : JudgeBothWays(fault, plain))
      EXPECT_EQ(outcome.verdict, verdict) << fault << ": " << outcome.reason;
  }
}

INSTANTIATE_TEST_SUITE_P(Each, LegacyOp, ::testing::ValuesIn(LegacyOnlyOps()),
                         [](const auto& tested) { return tested.param; });

// Reduces the case's failure with the planted fault, if it has one.
std::optional<Case> Reduced(reduce::Prober& prober, const Case& test_case) {
  const std::vector<judge::Failure> failures = judge::FailuresOf(
      test_case, prober.Run(test_case, judge::PlanChoice::Parse("eng1")));
  if (failures.empty()) return std::nullopt;
  reduce::Reducer reducer(prober, failures.front(), absl::InfiniteFuture());
  EXPECT_EQ(reducer.DropTraits(), absl::OkStatus());
  EXPECT_EQ(reducer.Shrink(), absl::OkStatus());
  EXPECT_EQ(reducer.DropTraits(), absl::OkStatus());
  return reducer.failure().failing;
}

// This fault needs nothing of a case, so nearly everything must go.
TEST(LegacyReduction, EveryKindOfCaseBecomesSmallAndPlain) {
  reduce::Prober prober(FakeWorker("reserve_overrun"), nullptr,
                        reduce::Detector::kWorker);
  std::map<std::string, int> tried;
  for (const Case& drawn : ValidCases()) {
    const Topology topology(drawn.graph);
    std::string kind;
    for (const Op& op : drawn.graph.ops) kind += op.name;
    if (!CostOf(topology).Within({0x1p14, 0x1p18, 0x1p21}) ||
        ++tried[kind] >
            (HasOp(drawn, "rnn") || HasOp(drawn, "ctc_loss") ? 12 : 1))
      continue;
    const Case reduced = Reduced(prober, drawn).value();
    const Topology left(reduced.graph);
    const std::string both = FormatCase(drawn) + FormatCase(reduced);
    EXPECT_EQ(reduced.graph.ops.size(), 1U) << both;
    EXPECT_LE(CostOf(left).elements, 64) << both;
    EXPECT_THAT(TraitsOf(left), Not(Contains("per activation"))) << both;
    if (HasOp(reduced, "rnn") || HasOp(reduced, "ctc_loss"))
      EXPECT_EQ(NotableTraitsOf(left), std::vector<std::string>{"legacy call"})
          << both;
    if (HasFailure()) break;
  }
}

TEST(LegacyReduction, KeepsWhatTheFaultNeeds) {
  reduce::Prober prober(FakeWorker("wrong_in_both_directions"), nullptr,
                        reduce::Detector::kWorker);
  const Case reduced =
      Reduced(prober,
              CaseWith("rnn_backward", {"both directions", "several layers"}))
          .value();
  EXPECT_THAT(
      NotableTraitsOf(Topology(reduced.graph)),
      ::testing::UnorderedElementsAre("both directions", "legacy call"));
  EXPECT_LE(CostOf(Topology(reduced.graph)).elements, 32);
}

}  // namespace
}  // namespace tensorsift::legacy_test

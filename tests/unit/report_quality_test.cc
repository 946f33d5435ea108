// Tests what makes a finding's report convincing: its tensors' names, its case
// at a real size, what it says of PyTorch, and the data of its plain script.

#include <cmath>
#include <string>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "engine/graph/role_names.h"
#include "engine/graph/traits.h"
#include "engine/graph/validator.h"
#include "fuzz/generate/generator.h"
#include "fuzz/reduce/enlarge.h"
#include "fuzz/reduce/reducer.h"
#include "fuzz/reproducer/of_failure.h"
#include "fuzz/reproducer/plain_data.h"
#include "fuzz/reproducer/python_lines.h"
#include "fuzz/triage/regression.h"
#include "fuzz/triage/statement.h"
#include "tests/unit/helpers.h"

namespace tensorsift::report_quality_test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::MatchesRegex;
using ::testing::Optional;

Case TinyConv() {
  return OneOp({"conv_fprop"}, {{1, 1, 1, 1}, {1, 1, 1, 1}}, {1, 1, 1, 1});
}

// Returns a finding in which 4 times 4 has become `actual`.
triage::Finding WrongProduct(double actual) {
  Case conv = TinyConv();
  conv.graph.tensors[0].values = conv.graph.tensors[1].values = {4};
  conv.run.plan = "eng3";
  const judge::WrongMap wrong{
      .dim = {1, 1, 1, 1},
      .tensor = "y",
      .first = {{{0, 0, 0, 0}, oracle::Bound::Exactly(16), actual}},
      .count = 1};
  return {.failure = {conv, {.verdict = Verdict::kMismatch, .wrong = wrong}},
          .environment = {.gpu = "some", .cudnn = "9.20.0"}};
}

TEST(RoleNames, FollowTheOps) {
  const Graph graph = CorpusCase("conv_add_bias").graph;
  EXPECT_THAT(RoleNamesOf(Topology(graph)),
              ElementsAre("x", "w", "conv_fprop_out", "add_operand", "y"));
}

TEST(RoleNames, KeepEveryGeneratedGraphValidAndAlike) {
  generate::Rng rng(3);
  for (const generate::Focus focus : generate::DefaultFocuses()) {
    for (int i = 0; i < 40; ++i) {
      const Graph graph = generate::Generate(rng, focus).graph;
      if (FindViolation(graph)) continue;
      const Graph renamed = WithRoleNames(graph);
      ASSERT_FALSE(FindViolation(renamed)) << FormatCase({.graph = graph});
      EXPECT_EQ(TraitsOf(Topology(renamed)), TraitsOf(Topology(graph)));
      for (const Tensor& tensor : renamed.tensors)
        EXPECT_THAT(tensor.name, MatchesRegex("[a-z][a-z_0-9]*"));
    }
  }
}

TEST(Enlargements, GiveALayerOfRealSizeWithTheSameWindow) {
  const Graph conv = reduce::Enlargements(TinyConv()).at(0).graph;
  EXPECT_THAT(conv.tensors[0].dim, ElementsAre(8, 32, 16, 16));
  EXPECT_THAT(conv.tensors[1].dim, ElementsAre(32, 32, 1, 1));
  EXPECT_THAT(reduce::Enlargements({.graph = conv}), IsEmpty());
  const Graph product =
      reduce::Enlargements(OneOp({"matmul"}, {{1, 1, 1}, {1, 1, 1}}, {1, 1, 1}))
          .at(0)
          .graph;
  EXPECT_THAT(product.tensors[2].dim, ElementsAre(4, 256, 256));
}

TEST(Reduction, DoesNotTradeClearErrorsForADoubtfulOne) {
  const auto wrong = [](double actual, int64_t count) {
    judge::Diagnosis diagnosis = WrongProduct(actual).failure.diagnosis;
    diagnosis.wrong.count = count;
    return diagnosis;
  };
  EXPECT_TRUE(reduce::IsMoreDoubtful(wrong(16.01, 50), wrong(20, 50)));
  EXPECT_TRUE(reduce::IsMoreDoubtful(wrong(16.01, 1), wrong(16.01, 50)));
  EXPECT_FALSE(reduce::IsMoreDoubtful(wrong(16.01, 4), wrong(16.01, 50)));
  EXPECT_FALSE(reduce::IsMoreDoubtful(wrong(20, 1), wrong(20, 50)));
}

TEST(Statement, GivesBothValuesTheErrorAndTheDocument) {
  const triage::Statement statement = triage::StatementOf(WrongProduct(20));
  EXPECT_THAT(statement.expected, HasSubstr("y[0, 0, 0, 0] is 16,"));
  EXPECT_THAT(statement.actual, HasSubstr("is 20, which is off by 25%"));
  EXPECT_THAT(statement.why, HasSubstr("The expected value is exact"));
  EXPECT_THAT(statement.link, HasSubstr("docs.nvidia.com"));
}

TEST(LastWorkingRelease, ComesFromAnEarlierPassOfTheKnownIssue) {
  triage::Finding finding = WrongProduct(20);
  const KnownIssue issue{
      .id = "wrong",
      .not_seen = {{.version = {9, 14, 0}, .verdicts = {"pass"}},
                   {.version = {9, 19, 0}, .verdicts = {"engine_absent"}},
                   {.version = {9, 29, 0}, .verdicts = {"pass"}}}};
  finding.SetKnownIssue(&issue, triage::Match::kSame);
  EXPECT_THAT(triage::DescribeLastWorkingRelease(finding),
              HasSubstr("cuDNN 9.14.0,"));
}

TEST(Baseline, AnEarlierFormDecidesIfTheReducedCaseIsDeclined) {
  triage::Finding finding = WrongProduct(20);
  ASSERT_TRUE(
      triage::RunOnBaseline(FakeWorker("declines"), nullptr, finding).ok());
  EXPECT_THAT(triage::DescribeRegression(finding), HasSubstr("new ground"));
  ASSERT_TRUE(triage::RunOnBaseline(FakeWorker(""), nullptr, finding).ok());
  ASSERT_TRUE(
      triage::RunOnBaseline(FakeWorker("declines"), nullptr, finding).ok());
  EXPECT_THAT(triage::DescribeRegression(finding),
              HasSubstr("gets it right before its reduction"));
}

TEST(TorchReproducer, SeesNeitherSlightErrorsNorStrayAccesses) {
  using reproducer::TorchReproducerCanSee;
  EXPECT_TRUE(TorchReproducerCanSee(WrongProduct(20).failure));
  EXPECT_TRUE(TorchReproducerCanSee(WrongProduct(NAN).failure));
  EXPECT_FALSE(TorchReproducerCanSee(WrongProduct(16.5).failure));
  for (const Verdict verdict : {Verdict::kOutOfBounds, Verdict::kDeviceFault,
                                Verdict::kNondeterministic})
    EXPECT_FALSE(TorchReproducerCanSee({TinyConv(), {verdict}}));
}

TEST(PlainData, RepeatsThroughMemoryAndNotInRowMajorOrder) {
  const Tensor transposed{.dim = {2, 3}, .stride = {1, 2}};
  EXPECT_THAT(reproducer::RepeatingValuesOf(transposed, {1, 1, 1, 2, 2, 2}),
              Optional(ElementsAre(1, 2)));
  const Case conv = CorpusCase("conv_add_bias");
  const Tensor x = reproducer::WithRepeatingValues(conv).graph.tensors[0];
  EXPECT_EQ(reproducer::RepeatingValuesOf(x, x.values).value().size(), 7);
}

TEST(PlainScript, BreaksLongLinesBetweenArguments) {
  const std::string name(80, 'f');
  EXPECT_EQ(reproducer::WrapPython("    " + name + "(a, b=[1, 2, 3, 4, 5], c)"),
            "    " + name + "(a,\n        b=[1, 2, 3, 4, 5], c)");
  const std::string literal = "(\"" + name + ", " + name + "\")";
  EXPECT_EQ(reproducer::WrapPython(literal), literal);
}

}  // namespace
}  // namespace tensorsift::report_quality_test

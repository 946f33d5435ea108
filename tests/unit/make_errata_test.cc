// Tests MakeErrata on saved results, and on cases that the fake worker runs.

#include "fuzz/errata/make_errata.h"

#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/unit/helpers.h"

namespace tensorsift::make_errata_test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

// Returns a result in which eng1 is wrong and eng0 passes.
gate::CaseResult WrongOnEngineOne(const char* corpus_case,
                                  gate::Origin origin = gate::Origin::kUser) {
  return {.name = corpus_case,
          .origin = origin,
          .test_case = CorpusCase(corpus_case),
          .verdict = Verdict::kMismatch,
          .passing_plans = {"eng0"},
          .failures = {{{Verdict::kMismatch}, {"eng1"}}}};
}

errata::ErrataResult ErrataOfSaved(const std::vector<gate::CaseResult>& cases) {
  errata::ErrataConfig config;
  config.saved = {{.cases = cases}};
  return errata::MakeErrata(config).value();
}

TEST(MakeErrata, BlocksAConvolutionsPlanAndWarnsIfNoneIsLeft) {
  gate::CaseResult conv = WrongOnEngineOne("conv_padded_output");
  const errata::ErrataResult result = ErrataOfSaved({conv});
  EXPECT_EQ(result.rules, 1U);
  EXPECT_EQ(result.file["rules"][0]["engine"], 1);
  EXPECT_THAT(result.warnings, IsEmpty());
  conv.passing_plans.clear();
  EXPECT_THAT(ErrataOfSaved({conv}).warnings,
              ElementsAre(HasSubstr("is left with no plan")));
}

TEST(MakeErrata, ListsWhatNoRuleCanExpressOfTheUsersOwnCasesOnly) {
  const errata::ErrataResult result = ErrataOfSaved(
      {WrongOnEngineOne("add_column"),
       WrongOnEngineOne("conv_padded_output", gate::Origin::kCorpus)});
  EXPECT_EQ(result.rules, 0U);
  ASSERT_EQ(result.not_expressed.size(), 1U);
  EXPECT_EQ(result.not_expressed[0].case_name, "add_column");
}

TEST(MakeErrata, RunsCasesToFindTheirFailingPlans) {
  errata::ErrataConfig config;
  config.worker = FakeWorker("wrong_element");
  config.cases = {
      {"conv", gate::Origin::kUser,
       OneOp({"conv_fprop"}, {{1, 2, 4, 4}, {2, 2, 1, 1}}, {1, 2, 4, 4})}};
  const errata::ErrataResult result = errata::MakeErrata(config).value();
  EXPECT_EQ(result.file["rules"][0]["description"], "conv: mismatch");
  EXPECT_EQ(result.file["rules"][0]["knob"][0], "_k1=1");
}

}  // namespace

}  // namespace tensorsift::make_errata_test

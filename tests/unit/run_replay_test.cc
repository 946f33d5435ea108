// Tests RunReplay on the fake worker.

#include <string>
#include <vector>

#include <absl/strings/str_cat.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "fuzz/replay/replay.h"
#include "tests/unit/helpers.h"

namespace tensorsift::run_replay_test {
namespace {

using ::testing::ElementsAre;

// Replays a case that names a correct plan and one that names none, and returns
// "name: verdict" for each.
std::vector<std::string> ReplayedVerdicts(const std::string& plans) {
  replay::ReplayConfig config;
  config.worker = FakeWorker("wrong_element");
  config.jobs = 2;

  config.plans = plans;
  config.cases = {
      {"named", gate::Origin::kUser,
       OneOp({"matmul"}, {{1, 3, 4}, {1, 4, 5}}, {1, 3, 5})},
      {"unnamed", gate::Origin::kUser, OneOp({"neg"}, {{1, 3, 4}}, {1, 3, 4})}};
  config.cases[0].test_case.run.plan = "eng0";
  std::vector<std::string> verdicts;
  EXPECT_TRUE(
      replay::RunReplay(config, [&](const replay::ReplayResult& result) {
        verdicts.push_back(absl::StrCat(result.entry->name, ": ",
                                        Name(result.outcome.verdict)));
      }).ok());
  return verdicts;
}

TEST(RunReplay, RunsTheCasesOwnPlanUnlessOthersAreChosen) {
  EXPECT_THAT(ReplayedVerdicts(""),
              ElementsAre("named: pass", "unnamed: mismatch"));
  EXPECT_THAT(ReplayedVerdicts("all"),
              ElementsAre("named: mismatch", "unnamed: mismatch"));
}

}  // namespace

}  // namespace tensorsift::run_replay_test

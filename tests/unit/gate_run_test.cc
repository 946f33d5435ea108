// Tests RunGate, and the merge of its shards, on the fake worker.

#include <string>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "fuzz/gate/gate.h"
#include "fuzz/merge/merge_folders.h"
#include "fuzz/system/scratch_folder.h"
#include "tests/unit/helpers.h"

namespace tensorsift::gate_run_test {
namespace {

using ::testing::HasSubstr;

// Returns a gate of two small cases of the user's, on a fake worker with this
// fault.
GateConfig GateOn(const std::string& fault) {
  GateConfig config;
  config.worker = FakeWorker(fault);
  config.only = true;
  for (const char* op : {"neg", "identity"})
    config.cases.push_back(
        {op, Origin::kUser, OneOp({op}, {{1, 3, 4}}, {1, 3, 4})});
  return config;
}

Colour ColourOfGate(const GateConfig& config) {
  return Decide(RunGate(config).run).colour;
}

TEST(RunGate, AFaultyPlanIsRedUnlessTheBaselineHasItToo) {
  EXPECT_EQ(ColourOfGate(GateOn("")), Colour::kGreen);
  GateConfig faulty = GateOn("wrong_element");
  const GateRun run = RunGate(faulty).run;
  EXPECT_EQ(Decide(run).colour, Colour::kRed);

  const ScratchFolder folder;
  faulty.baseline = folder.path() / "saved.json";
  ASSERT_TRUE(WriteFile(faulty.baseline, FormatResults(run.results)).ok());
  EXPECT_EQ(ColourOfGate(faulty), Colour::kGreen);
}

TEST(RunGate, AnUnreadableBaselineStopsItBeforeAnyCase) {
  const ScratchFolder folder;
  GateConfig config = GateOn("");
  config.baseline = folder.path() / "saved.json";
  ASSERT_TRUE(WriteFile(config.baseline, "{}").ok());
  const GateRun run = RunGate(config).run;
  EXPECT_THAT(std::string(run.error.message()),
              HasSubstr("is not a saved gate result"));
  EXPECT_TRUE(run.results.cases.empty());
}

TEST(RunGate, CallsThatTheCaptureLeftOutNeedTheUsersConsent) {
  const ScratchFolder folder;
  GateConfig config = GateOn("");
  config.capture_records = {folder.path() / kCaptureFile};
  ASSERT_TRUE(
      WriteFile(config.capture_records[0],
                FormatCaptureRecord({CapturedRun{.left_out = {{"an LSTM"}}}}))
          .ok());
  EXPECT_EQ(ColourOfGate(config), Colour::kUndecided);
  config.allow_unchecked = true;
  EXPECT_EQ(ColourOfGate(config), Colour::kGreen);
}

TEST(MergeGateFolders, NeedsEveryShard) {
  const ScratchFolder folder;
  MergeConfig merge{folder.path() / "half"};
  GateConfig config = GateOn("");
  config.shards = 2;
  const auto add_shard = [&](int index) {
    config.shard = index;
    const Path& task =
        merge.folders.emplace_back(folder.path() / std::to_string(index));
    ASSERT_TRUE(MakeFolder(task).ok());
    ASSERT_TRUE(
        WriteFile(task / kShardFile, FormatShard(RunGate(config))).ok());
  };
  add_shard(0);
  EXPECT_EQ(KindOfMerge(merge).value(), MergeKind::kGateShards);
  EXPECT_EQ(MergeGateFolders(merge).decision.colour, Colour::kUndecided);
  EXPECT_FALSE(Exists(merge.out / kShardFile));

  add_shard(1);
  merge.out = folder.path() / "whole";
  EXPECT_EQ(MergeGateFolders(merge).decision.colour, Colour::kGreen);
  EXPECT_EQ(
      ParseResults(ReadFile(merge.out / kShardFile).value())->cases.size(), 2U);
}

}  // namespace

}  // namespace tensorsift::gate_run_test

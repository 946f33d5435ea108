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
gate::GateConfig GateOn(const std::string& fault) {
  gate::GateConfig config;
  config.worker = FakeWorker(fault);
  config.only = true;
  for (const char* op : {"neg", "identity"})
    config.cases.push_back(
        {op, gate::Origin::kUser, OneOp({op}, {{1, 3, 4}}, {1, 3, 4})});
  return config;
}

gate::Colour ColourOfGate(const gate::GateConfig& config) {
  return gate::Decide(gate::RunGate(config).run).colour;
}

TEST(RunGate, AFaultyPlanIsRedUnlessTheBaselineHasItToo) {
  EXPECT_EQ(ColourOfGate(GateOn("")), gate::Colour::kGreen);
  gate::GateConfig faulty = GateOn("wrong_element");
  const gate::GateRun run = gate::RunGate(faulty).run;
  EXPECT_EQ(gate::Decide(run).colour, gate::Colour::kRed);

  const sys::ScratchFolder folder;
  faulty.baseline = folder.path() / "saved.json";
  ASSERT_TRUE(
      sys::WriteFile(faulty.baseline, gate::FormatResults(run.results)).ok());
  EXPECT_EQ(ColourOfGate(faulty), gate::Colour::kGreen);
}

TEST(RunGate, AnUnreadableBaselineStopsItBeforeAnyCase) {
  const sys::ScratchFolder folder;
  gate::GateConfig config = GateOn("");
  config.baseline = folder.path() / "saved.json";
  ASSERT_TRUE(sys::WriteFile(config.baseline, "{}").ok());
  const gate::GateRun run = gate::RunGate(config).run;
  EXPECT_THAT(std::string(run.error.message()),
              HasSubstr("is not a saved gate result"));
  EXPECT_TRUE(run.results.cases.empty());
}

TEST(RunGate, CallsThatTheCaptureLeftOutNeedTheUsersConsent) {
  const sys::ScratchFolder folder;
  gate::GateConfig config = GateOn("");
  config.capture_records = {folder.path() / importer::kCaptureFile};
  ASSERT_TRUE(
      sys::WriteFile(config.capture_records[0],
                     importer::FormatCaptureRecord(
                         {importer::CapturedRun{.left_out = {{"an LSTM"}}}}))
          .ok());
  EXPECT_EQ(ColourOfGate(config), gate::Colour::kUndecided);
  config.allow_unchecked = true;
  EXPECT_EQ(ColourOfGate(config), gate::Colour::kGreen);
}

TEST(MergeGateFolders, NeedsEveryShard) {
  const sys::ScratchFolder folder;
  merge::MergeConfig merge{folder.path() / "half"};
  gate::GateConfig config = GateOn("");
  config.shards = 2;
  const auto add_shard = [&](int index) {
    config.shard = index;
    const sys::Path& task =
        merge.folders.emplace_back(folder.path() / std::to_string(index));
    ASSERT_TRUE(sys::MakeFolder(task).ok());
    ASSERT_TRUE(sys::WriteFile(task / gate::kShardFile,
                               gate::FormatShard(gate::RunGate(config)))
                    .ok());
  };
  add_shard(0);
  EXPECT_EQ(merge::KindOfMerge(merge).value(), merge::MergeKind::kGateShards);
  EXPECT_EQ(merge::MergeGateFolders(merge).decision.colour,
            gate::Colour::kUndecided);
  EXPECT_FALSE(sys::Exists(merge.out / gate::kShardFile));

  add_shard(1);
  merge.out = folder.path() / "whole";
  EXPECT_EQ(merge::MergeGateFolders(merge).decision.colour,
            gate::Colour::kGreen);
  EXPECT_EQ(
      gate::ParseResults(sys::ReadFile(merge.out / gate::kShardFile).value())
          ->cases.size(),
      2U);
}

}  // namespace

}  // namespace tensorsift::gate_run_test

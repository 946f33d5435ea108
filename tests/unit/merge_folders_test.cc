// Tests the merge of campaigns' folders. gate_run_test.cc tests that of a
// gate's shards.

#include "fuzz/merge/merge_folders.h"

#include <string>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "fuzz/system/scratch_folder.h"
#include "tests/unit/helpers.h"

namespace tensorsift::merge_folders_test {
namespace {

class MergeFolders : public ::testing::Test {
 protected:
  // Adds the folder of a campaign that planned this many cases.
  void AddTask(int64_t cases, const std::string& cudnn = "9.0.0") {
    const sys::Path& task = config_.folders.emplace_back(
        folder_.path() / std::to_string(config_.folders.size()));
    store::CampaignStore store =
        store::CampaignStore::Open(task, {.cudnn = cudnn}).value();
    store.tally().cases = cases;
    store.set_unfinished(false);
    ASSERT_TRUE(store.Flush().ok());
  }

  const sys::ScratchFolder folder_;
  // The merge locks the parent of its output, and `folder_` is locked already.
  merge::MergeConfig config_{folder_.path() / "out/merged"};
};

TEST_F(MergeFolders, AddsUpCompleteCampaigns) {
  AddTask(3);
  AddTask(4);
  const merge::MergedCampaign merged = merge::MergeCampaignFolders(config_);
  ASSERT_TRUE(merged.store.ok()) << merged.store.status();
  EXPECT_EQ(merged.store->tally().cases, 7);
  EXPECT_FALSE(merged.store->is_unfinished());
}

TEST_F(MergeFolders, ATaskThatCheckedNothingLeavesTheResultUnfinished) {
  AddTask(3);
  AddTask(0);
  const merge::MergedCampaign merged = merge::MergeCampaignFolders(config_);
  EXPECT_EQ(merged.errors.size(), 1U);
  EXPECT_TRUE(merged.store.value().is_unfinished());
}

TEST_F(MergeFolders, RefusesDifferentReleasesAndWritesNothing) {
  AddTask(3);
  AddTask(4, "9.1.0");
  EXPECT_TRUE(absl::IsInvalidArgument(
      merge::MergeCampaignFolders(config_).store.status()));
  EXPECT_FALSE(sys::Exists(config_.out));
}

TEST_F(MergeFolders, RefusesAFolderThatIsGivenTwice) {
  AddTask(3);
  EXPECT_EQ(merge::KindOfMerge(config_).value(), merge::MergeKind::kCampaigns);
  config_.folders.push_back(config_.folders[0] / "");
  EXPECT_TRUE(absl::IsInvalidArgument(merge::KindOfMerge(config_).status()));
}

}  // namespace

}  // namespace tensorsift::merge_folders_test

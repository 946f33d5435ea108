// Tests what a campaign needs on a large machine or a cluster: the number of
// jobs under cgroup and Slurm limits, and the merging of counts.

#include <map>
#include <string>

#include <gtest/gtest.h>

#include "fuzz/store/tally.h"
#include "fuzz/system/allowance.h"
#include "fuzz/system/scratch_folder.h"
#include "oracle/random.h"

namespace tensorsift::scale_test {
namespace {

constexpr int64_t kGibibyte = int64_t{1} << 30;
constexpr sys::Allowance kMachine = {64, 512 * kGibibyte};

// Returns the number of jobs for kMachine, given these files below the root of
// the file system and these environment variables.
int JobsWith(const std::map<std::string, std::string>& files,
             const std::map<std::string, std::string>& variables = {}) {
  const sys::ScratchFolder root;
  for (const auto& [name, text] : files) {
    EXPECT_TRUE(sys::MakeFolder((root.path() / name).parent_path()).ok());
    EXPECT_TRUE(sys::WriteFile(root.path() / name, text).ok());
  }
  const auto get_variable = [&](const char* name) {
    return variables.contains(name) ? variables.at(name) : "";
  };
  return sys::WithinLimits(kMachine, root.path(), get_variable).Jobs();
}

TEST(Allowance, FollowsTheTightestControlGroupAbove) {
  EXPECT_EQ(JobsWith({}), 64);
  EXPECT_EQ(JobsWith({{"proc/self/cgroup", "0::/a/b\n"},
                      {"sys/fs/cgroup/a/cpu.max", "250000 100000\n"},
                      {"sys/fs/cgroup/a/b/cpu.max", "max 100000\n"},
                      {"sys/fs/cgroup/a/b/memory.max", "max\n"}}),
            3);
  EXPECT_EQ(JobsWith({{"proc/self/cgroup", "0::/\n"},
                      {"sys/fs/cgroup/memory.max", "17179869184\n"}}),
            5);
  EXPECT_EQ(
      JobsWith({{"proc/self/cgroup", "4:memory:/a\n3:cpu,cpuacct:/a\n"},
                {"sys/fs/cgroup/memory/a/memory.limit_in_bytes",
                 "9223372036854771712\n"},
                {"sys/fs/cgroup/cpu,cpuacct/a/cpu.cfs_quota_us", "800000\n"},
                {"sys/fs/cgroup/cpu,cpuacct/a/cpu.cfs_period_us", "100000\n"}}),
      8);
}

TEST(Allowance, FollowsSlurmAndNeverFallsToNothing) {
  EXPECT_EQ(
      JobsWith({}, {{"SLURM_CPUS_ON_NODE", "6"}, {"SLURM_MEM_PER_NODE", "0"}}),
      6);
  EXPECT_EQ(JobsWith({}, {{"SLURM_CPUS_PER_TASK", "12"},
                          {"SLURM_MEM_PER_CPU", "1024"}}),
            4);
  EXPECT_EQ(JobsWith({}, {{"SLURM_MEM_PER_NODE", "100"},
                          {"SLURM_CPUS_PER_TASK", "many"}}),
            1);
}

TEST(Tally, MergedCountsOfDistinctPlansLeaveOutWhatIsShared) {
  store::Tally few;
  store::Tally many;
  for (uint64_t i = 0; i < 200000; ++i)
    many.distinct_plans.Add(oracle::SplitMix(i).Next());
  for (uint64_t i = 190000; i < 220000; ++i)
    few.distinct_plans.Add(oracle::SplitMix(i).Next());
  few.Merge(many);
  EXPECT_NEAR(few.distinct_plans.Estimate(), 220000, 5000);
}

}  // namespace

}  // namespace tensorsift::scale_test

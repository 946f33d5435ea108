#ifndef TENSORSIFT_FUZZ_CAMPAIGN_JOB_H_
#define TENSORSIFT_FUZZ_CAMPAIGN_JOB_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "fuzz/campaign/options.h"
#include "fuzz/system/files.h"
#include "fuzz/system/process.h"

namespace tensorsift {

enum class FuzzTarget : uint8_t { kDifferential, kFrontend, kCase, kMma };
template <>
inline constexpr auto kEnumNames<FuzzTarget> = std::to_array<absl::string_view>(
    {"fuzz_differential", "fuzz_frontend", "fuzz_case", "fuzz_mma"});

// Where a campaign keeps its copies of the user's cases, beside the jobs'
// folders.
inline Path AroundFolder(const Path& scratch) { return scratch / "around"; }

// How a libFuzzer process ended.
struct JobEnd {
  Exit exit;
  std::string output;
  std::string fatal_input;  // Empty unless one ended it.
};

// One slot of a campaign, which holds one libFuzzer process after another.
class Job {
 public:
  Job(const CampaignOptions& options, Path folder, int slot)
      : options_(&options), folder_(std::move(folder)), slot_(slot) {}

  // libFuzzer runs all of `seeds` before it mutates, so they should be few.
  absl::Status Start(FuzzTarget target, uint64_t seed,
                     const std::vector<Path>& seeds, bool has_gpu);
  // For a process that has hung up.
  JobEnd Collect();

  FuzzTarget target() const { return target_; }
  Channel& channel() { return process_->channel(); }

 private:
  std::vector<Focus> FocusesFor(FuzzTarget target) const;

  const CampaignOptions* options_;
  Path folder_;
  int slot_;
  FuzzTarget target_ = FuzzTarget::kDifferential;
  std::unique_ptr<Process> process_;
};

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_CAMPAIGN_JOB_H_

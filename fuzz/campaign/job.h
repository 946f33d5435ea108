// Starts and collects one of a campaign's libFuzzer processes.

#ifndef TENSORSIFT_FUZZ_CAMPAIGN_JOB_H_
#define TENSORSIFT_FUZZ_CAMPAIGN_JOB_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "fuzz/campaign/options.h"
#include "fuzz/store/case_report.h"
#include "fuzz/system/files.h"
#include "fuzz/system/process.h"

namespace tensorsift::campaign {

enum class FuzzTarget : uint8_t { kDifferential, kFrontend, kCase, kMma };
constexpr auto EnumNames(FuzzTarget /*unused*/) {
  return std::to_array<absl::string_view>(
      {"fuzz_differential", "fuzz_frontend", "fuzz_case", "fuzz_mma"});
}

// Returns the folder, beside the jobs' folders, in which a campaign keeps its
// copies of the cases given with --around.
inline sys::Path AroundFolder(const sys::Path& scratch) {
  return scratch / "around";
}

// One of a campaign's parallel jobs. It runs one libFuzzer process at a time,
// and `slot` is its index among the jobs.
class Job {
 public:
  Job(const CampaignOptions& options, sys::Path folder, int slot)
      : options_(&options), folder_(std::move(folder)), slot_(slot) {}

  // Replaces the job's process with a new one. libFuzzer runs all of `seeds`
  // before it mutates any, so there should be few.
  absl::Status Start(FuzzTarget target, uint64_t seed,
                     const std::vector<sys::Path>& seeds, bool has_gpu);
  // Waits for a process that has closed its channel. If the process died, this
  // returns a report of a failure of its last case, or of a harness error.
  std::optional<store::CaseReport> Collect();

  FuzzTarget target() const { return target_; }
  sys::Channel& channel() { return process_->channel(); }

 private:
  // Returns the focuses from which the current process draws its cases.
  std::vector<generate::Focus> Focuses() const;

  const CampaignOptions* options_;
  sys::Path folder_;
  int slot_;
  FuzzTarget target_ = FuzzTarget::kDifferential;
  std::unique_ptr<sys::Process> process_;
};

}  // namespace tensorsift::campaign

#endif  // TENSORSIFT_FUZZ_CAMPAIGN_JOB_H_

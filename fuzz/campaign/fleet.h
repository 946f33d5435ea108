// Manages the libFuzzer processes of a campaign.

#ifndef TENSORSIFT_FUZZ_CAMPAIGN_FLEET_H_
#define TENSORSIFT_FUZZ_CAMPAIGN_FLEET_H_

#include <functional>
#include <vector>

#include <absl/status/status.h>
#include <absl/time/time.h>

#include "fuzz/campaign/job.h"
#include "fuzz/campaign/options.h"
#include "fuzz/generate/rng.h"
#include "fuzz/store/case_report.h"
#include "fuzz/store/store.h"

namespace tensorsift::campaign {

// Starts a libFuzzer process for each job, passes their reports to a listener,
// and restarts the processes that end.
class Fleet {
 public:
  using Listener =
      std::function<absl::Status(const store::CaseReport&, FuzzTarget)>;

  Fleet(const CampaignOptions& options, store::CampaignStore& store,
        Listener listener);

  absl::Status Start();
  // Waits briefly for reports and passes them to the listener. A process that
  // has died is reported as a failure of its last case, or as a harness error.
  absl::Status Poll();

 private:
  bool has_gpu() const { return !store_.environment().gpu.empty(); }
  // Returns the libFuzzer target that the job should be running at this time.
  FuzzTarget FuzzTargetFor(int job) const;
  // Returns the files that hold cases within the campaign's focuses.
  std::vector<sys::Path> InFocusOnly(std::vector<sys::Path> files) const;
  // Returns up to `count` random corpus files of another campaign that runs
  // beside this one.
  std::vector<sys::Path> DrawFromPeer(int count);
  absl::Status StartJob(int job);

  const CampaignOptions& options_;
  store::CampaignStore& store_;
  Listener listener_;
  generate::Rng rng_;
  absl::Time start_;
  std::vector<Job> jobs_;
  // The cases of the installed corpus that no job has been given as seeds yet.
  std::vector<sys::Path> unused_shipped_seeds_;
};

// Returns whether the libFuzzer targets with ASan and UBSan are installed. They
// take long to build, so a first short campaign from source runs without them.
bool HasSanitizedTargets();

}  // namespace tensorsift::campaign

#endif  // TENSORSIFT_FUZZ_CAMPAIGN_FLEET_H_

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

namespace tensorsift {

// A campaign's libFuzzer processes. It restarts those that end.
class Fleet {
 public:
  using Listener = std::function<absl::Status(const CaseReport&, FuzzTarget)>;

  Fleet(const CampaignOptions& options, Store& store, Listener listener);

  absl::Status Start();
  // Waits a moment for reports, and passes them on. A process that dies is
  // reported as its last case.
  absl::Status Poll();

 private:
  bool has_gpu() const { return !store_.environment().gpu.empty(); }
  FuzzTarget TargetOf(int job) const;
  std::vector<Path> InFocusOnly(std::vector<Path> files) const;
  std::vector<Path> DrawFromPeer(int count);
  absl::Status StartJob(int job);
  absl::Status ReportEnd(FuzzTarget target, const JobEnd& end);

  const CampaignOptions& options_;
  Store& store_;
  Listener listener_;
  Rng rng_;
  absl::Time start_;
  std::vector<Job> jobs_;
  std::vector<Path> shipped_;  // Seeds that no job has been given yet.
};

// A first short campaign from source starts without them, as they take long to
// build.
bool HasSanitizedTargets();

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_CAMPAIGN_FLEET_H_

// Finds the releases of cuDNN in which a case starts and stops failing.

#ifndef TENSORSIFT_FUZZ_RELEASES_RELEASE_SEARCH_H_
#define TENSORSIFT_FUZZ_RELEASES_RELEASE_SEARCH_H_

#include <string>
#include <utility>
#include <vector>

#include <absl/status/statusor.h>

#include "fuzz/judge/outcome.h"
#include "fuzz/releases/bisection.h"
#include "fuzz/releases/wheels.h"
#include "fuzz/worker/client.h"

namespace tensorsift::releases {

struct BisectConfig {
  std::string from = "9.1";  // The oldest release to consider.
  std::string to = "latest";
  // As for PlanChoice::Parse. Empty means the plan that the case names, or else
  // all plans.
  std::string plans;
  bool host_only = false;  // Whether graphs are only planned.
};

// What a case did on one release.
struct ReleaseTrial {
  CudnnRelease release;
  ReleaseResult behaviour = ReleaseResult::kUntried;
  judge::Outcome outcome;
};

// A release in which a case starts or stops failing.
struct FailureBoundary {
  CudnnRelease release;
  CudnnRelease after;  // The latest earlier release that could be tested.
  bool starts;
  Verdict verdict;  // The case's verdict on `release`.
  // Whether the failure stops and `release` offers none of the engines that
  // failed, which is no fix.
  bool engine_absent;
};

struct BisectResult {
  std::vector<ReleaseTrial> trials;  // The oldest release first.
  std::vector<FailureBoundary> boundaries;
  // Whether the case fails on the latest release that could be tested.
  bool fails_on_last = false;
  // Whether the case passed or failed on any release.
  bool is_checked = false;
};

// Once a release has failed to compile, marks as untestable those that passed
// only because they compiled nothing.
void DiscountUncompiled(std::vector<ReleaseTrial>& trials);

// Compares neighbouring trials, and skips those that could not be tested.
BisectResult FindBoundaries(std::vector<ReleaseTrial> trials);

class Bisector {
 public:
  // Lists the releases in the config's range, from the cache and from pip's
  // index. The workers get `worker`, with each release's cuDNN.
  static absl::StatusOr<Bisector> Open(const BisectConfig& config,
                                       const worker::WorkerOptions& worker);

  // Tries every cached release, and downloads others as the search needs them.
  absl::StatusOr<BisectResult> Bisect(Case test_case) const;

 private:
  Bisector(BisectConfig config, worker::WorkerOptions worker)
      : config_(std::move(config)), worker_(std::move(worker)) {}
  absl::Status ListReleases();
  absl::Status Try(const Case& test_case, ReleaseTrial& trial) const;

  BisectConfig config_;
  worker::WorkerOptions worker_;
  std::vector<CudnnRelease> cached_;
  PublishedReleaseMap published_;
  std::vector<CudnnRelease> releases_;  // In the range, the oldest first.
};

}  // namespace tensorsift::releases

#endif  // TENSORSIFT_FUZZ_RELEASES_RELEASE_SEARCH_H_

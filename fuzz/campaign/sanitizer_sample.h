#ifndef TENSORSIFT_FUZZ_CAMPAIGN_SANITIZER_SAMPLE_H_
#define TENSORSIFT_FUZZ_CAMPAIGN_SANITIZER_SAMPLE_H_

#include <atomic>
#include <deque>
#include <future>
#include <string>
#include <vector>

#include <absl/time/time.h>

#include "fuzz/judge/outcome.h"
#include "fuzz/triage/triage.h"

namespace tensorsift {

// Runs some of a campaign's passing cases again under compute-sanitizer, on a
// thread of its own. Nothing else sees an overrun of shared memory.
class SanitizerSample {
 public:
  struct Result {
    int checked = 0;
    std::vector<Failure> failures;
  };

  // It takes about `share` of one core.
  SanitizerSample(TriageOptions options, double share);
  SanitizerSample(const SanitizerSample&) = delete;
  SanitizerSample& operator=(const SanitizerSample&) = delete;
  ~SanitizerSample();

  void Offer(const std::string& families, const std::string& passing_case);

  // What has finished since the last call.
  Result Pump();

 private:
  TriageOptions options_;
  double share_;
  std::atomic<bool> cancelled_ = false;
  // The latest of each kind, so that cheap families do not crowd out the rest.
  std::map<std::string, std::string> waiting_;
  std::future<Result> running_;
  absl::Time started_;
  absl::Time rests_until_ = absl::InfinitePast();
};

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_CAMPAIGN_SANITIZER_SAMPLE_H_

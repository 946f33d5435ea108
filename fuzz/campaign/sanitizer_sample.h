// Checks a sample of a campaign's passing cases under compute-sanitizer, which
// is the only way to see an overrun of shared memory.

#ifndef TENSORSIFT_FUZZ_CAMPAIGN_SANITIZER_SAMPLE_H_
#define TENSORSIFT_FUZZ_CAMPAIGN_SANITIZER_SAMPLE_H_

#include <atomic>
#include <future>
#include <map>
#include <string>
#include <vector>

#include <absl/time/time.h>

#include "fuzz/judge/outcome.h"
#include "fuzz/triage/triage.h"

namespace tensorsift::campaign {

// Runs batches of passing cases under compute-sanitizer, on a thread of its
// own.
class SanitizerSample {
 public:
  struct Result {
    int checked = 0;
    std::vector<judge::Failure> failures;
  };

  // `share` is the fraction of the time for which a batch may be running.
  SanitizerSample(triage::TriageOptions options, double share);
  SanitizerSample(const SanitizerSample&) = delete;
  SanitizerSample& operator=(const SanitizerSample&) = delete;
  ~SanitizerSample();

  // Queues a passing case for the next batch, in place of any waiting case with
  // the same op families.
  void Offer(const std::string& families, const std::string& passing_case);

  // Returns the result of a batch that has finished since the last call, or
  // starts the next batch if one is due. It does not block.
  Result Pump();

 private:
  triage::TriageOptions options_;
  double share_;
  std::atomic<bool> cancelled_ = false;
  // The latest case for each combination of families, so that quick families do
  // not crowd out the rest.
  std::map<std::string, Case> waiting_;
  std::future<Result> running_;
  absl::Time started_;
  absl::Time rests_until_ = absl::InfinitePast();
};

}  // namespace tensorsift::campaign

#endif  // TENSORSIFT_FUZZ_CAMPAIGN_SANITIZER_SAMPLE_H_

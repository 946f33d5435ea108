// Runs each batch of sampled cases under compute-sanitizer, and rests between
// batches to limit the time that this takes.

#include "fuzz/campaign/sanitizer_sample.h"

#include <chrono>
#include <utility>

#include "engine/graph/case_json.h"
#include "fuzz/generate/large.h"
#include "fuzz/reduce/prober.h"
#include "fuzz/system/clock.h"

namespace tensorsift::campaign {

namespace {

SanitizerSample::Result RunBatch(const std::map<std::string, Case>& cases,
                                 const triage::TriageOptions& options) {
  SanitizerSample::Result result;
  reduce::Prober prober(options.worker, options.guard,
                        reduce::Detector::kComputeSanitizer);
  for (const auto& [families, passing] : cases) {
    const judge::Outcome outcome =
        prober.Run(passing, {judge::PlanChoice::Kind::kSample});
    result.checked += outcome.runs() > 0 ? 1 : 0;
    for (judge::Failure& failure : judge::FailuresOf(passing, outcome)) {
      // Only the sanitizer's own reports count, since it may itself be the
      // cause of any other failure.
      if (failure.diagnosis.verdict == Verdict::kOutOfBounds &&
          !failure.diagnosis.log.empty())
        result.failures.push_back(std::move(failure));
    }
  }
  return result;
}

}  // namespace

SanitizerSample::SanitizerSample(triage::TriageOptions options, double share)
    : options_(std::move(options)), share_(share) {
  options_.worker.cancelled = &cancelled_;
}

SanitizerSample::~SanitizerSample() {
  cancelled_ = true;
  if (running_.valid()) running_.wait();
}

void SanitizerSample::Offer(const std::string& families,
                            const std::string& passing_case) {
  // Under the sanitizer, a large graph would hold the GPU for minutes.
  const absl::StatusOr<Case> passing = ParseCase(passing_case);
  if (passing.ok() && !generate::IsLarge(passing->graph))
    waiting_[families] = *passing;
}

SanitizerSample::Result SanitizerSample::Pump() {
  const absl::Time now = sys::MonotonicNow();
  if (running_.valid()) {
    if (running_.wait_for(std::chrono::seconds(0)) != std::future_status::ready)
      return {};
    rests_until_ = started_ + (now - started_) / share_;
    return running_.get();
  }
  if (!waiting_.empty() && now >= rests_until_) {
    started_ = now;
    running_ = std::async(std::launch::async, RunBatch,
                          std::exchange(waiting_, {}), options_);
  }
  return {};
}

}  // namespace tensorsift::campaign

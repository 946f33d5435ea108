// Keeps each case's result in the cache, so that a later gate need not run its
// baseline again.

#ifndef TENSORSIFT_FUZZ_GATE_RESULT_CACHE_H_
#define TENSORSIFT_FUZZ_GATE_RESULT_CACHE_H_

#include <future>
#include <optional>
#include <string>
#include <vector>

#include "fuzz/gate/results.h"
#include "fuzz/worker/options.h"

namespace tensorsift::gate {

// The results of one setup: the files of cuDNN and of this build, the frontend,
// the GPU, its driver, and the variables that steer them. A cache that cannot
// be read or written only costs time. The methods are thread-safe.
class ResultCache {
 public:
  // `guard` identifies the known issues of a guarded gate, and is otherwise
  // empty.
  ResultCache(const worker::WorkerOptions& options,
              const Environment& environment, const std::string& guard);

  // Returns the result that this case had with the same choice of plans.
  std::optional<CaseResult> Find(const CaseResult& entry) const;
  // Keeps the result, unless it may be due to the machine's state at the time.
  void Keep(const CaseResult& result) const;

 private:
  bool has_gpu_;
  // Whether the cache has results that differ at most in the files. If not,
  // Find does not wait until those are hashed.
  bool may_have_results_ = false;
  std::shared_future<sys::Path> folder_;
};

// The baseline's cases, split into those that the cache answers and the rest.
class BaselineCases {
 public:
  BaselineCases(const std::vector<CaseResult>& cases, ResultCache cache,
                bool reuses);

  const ResultCache& cache() const { return cache_; }
  const std::vector<CaseResult>& to_run() const { return to_run_; }
  int64_t reused() const { return std::ssize(found_) - std::ssize(to_run_); }

  // Returns the results that the cache had.
  Results Found(const Environment& environment) const;
  // Takes the results of to_run(), and returns those of all cases in order.
  Results Complete(Results ran) const;

 private:
  ResultCache cache_;
  std::vector<std::optional<CaseResult>> found_;  // One for each case.
  std::vector<CaseResult> to_run_;
};

}  // namespace tensorsift::gate

#endif  // TENSORSIFT_FUZZ_GATE_RESULT_CACHE_H_

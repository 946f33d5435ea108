// Runs a loop on a few threads.

#ifndef TENSORSIFT_FUZZ_SYSTEM_PARALLEL_H_
#define TENSORSIFT_FUZZ_SYSTEM_PARALLEL_H_

#include <atomic>
#include <cstddef>
#include <future>
#include <vector>

#include <absl/functional/function_ref.h>

namespace tensorsift::sys {

// Calls `work` for each index below `count`, on up to four threads, and returns
// when all calls are done. It is meant for reading or writing many small files,
// where threads wait as much as they compute.
inline void ForEachInParallel(size_t count,
                              absl::FunctionRef<void(size_t)> work) {
  constexpr size_t kThreads = 4;
  constexpr size_t kMinItemsPerThread = 64;
  std::atomic<size_t> next = 0;
  const auto run = [&] {
    for (size_t i = next++; i < count; i = next++) work(i);
  };
  std::vector<std::future<void>> helpers;
  for (size_t i = 1; i < kThreads && i * kMinItemsPerThread < count; ++i)
    helpers.push_back(std::async(std::launch::async, run));
  run();
  for (std::future<void>& helper : helpers) helper.get();
}

}  // namespace tensorsift::sys

#endif  // TENSORSIFT_FUZZ_SYSTEM_PARALLEL_H_

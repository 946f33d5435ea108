// Measures the time that a thread spends inside NVIDIA's libraries. That time
// is a lower bound on the run time of any harness.

#ifndef TENSORSIFT_ENGINE_GRAPH_LIBRARY_TIMER_H_
#define TENSORSIFT_ENGINE_GRAPH_LIBRARY_TIMER_H_

#include <chrono>

namespace tensorsift {

// Adds its own lifetime to the calling thread's total. Put one in the scope of
// each library call. Nested timers count once.
class LibraryTimer {
 public:
  LibraryTimer() { ++depth; }
  LibraryTimer(const LibraryTimer&) = delete;
  LibraryTimer& operator=(const LibraryTimer&) = delete;
  ~LibraryTimer() {
    if (--depth == 0) total += std::chrono::steady_clock::now() - start_;
  }

  static double TotalSeconds() { return total.count(); }

 private:
  static inline thread_local int depth = 0;
  static inline thread_local std::chrono::duration<double> total{};
  std::chrono::steady_clock::time_point start_ =
      std::chrono::steady_clock::now();
};

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_GRAPH_LIBRARY_TIMER_H_

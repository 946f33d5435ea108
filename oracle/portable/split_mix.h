// The SplitMix64 random number generator. Stored cases depend on every bit of
// its output, so it must never change.
//
// Reproducers hold the text of the headers in oracle/portable, and compile it
// with g++ and with NVRTC. So these headers are C++17, and use only fixed-width
// integers, C's math functions, memcpy, NumberFormat and each other.

#ifndef TENSORSIFT_ORACLE_PORTABLE_SPLIT_MIX_H_
#define TENSORSIFT_ORACLE_PORTABLE_SPLIT_MIX_H_

#include <stdint.h>

namespace tensorsift::oracle {

class SplitMix {
 public:
  explicit SplitMix(uint64_t seed) : state_(seed) {}

  uint64_t Next() {
    uint64_t z = state_ += kStep;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
  }

  // Draws an integer from 0 to count - 1.
  int64_t Below(int64_t count) {
    return static_cast<int64_t>(Next() % static_cast<uint64_t>(count));
  }

  // Draws a number from 0 up to, but not including, 1.
  double Unit() { return static_cast<double>(Next() >> 11) * 0x1p-53; }

  // Returns a generator that has skipped this one's next `draws` outputs.
  SplitMix After(uint64_t draws) const {
    return SplitMix(state_ + draws * kStep);
  }
  // A generator that is seeded with the state continues this one's stream.
  uint64_t state() const { return state_; }

 private:
  static constexpr uint64_t kStep = 0x9e3779b97f4a7c15;

  uint64_t state_;
};

}  // namespace tensorsift::oracle

#endif  // TENSORSIFT_ORACLE_PORTABLE_SPLIT_MIX_H_

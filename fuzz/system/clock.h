// The clock by which deadlines and elapsed times are measured.

#ifndef TENSORSIFT_FUZZ_SYSTEM_CLOCK_H_
#define TENSORSIFT_FUZZ_SYSTEM_CLOCK_H_

#include <chrono>

#include <absl/time/time.h>

namespace tensorsift::sys {

// Returns the time of a clock that, unlike absl::Now, does not jump when the
// system's date is set. Only the difference between two values has a meaning.
inline absl::Time MonotonicNow() {
  return absl::UnixEpoch() +
         absl::FromChrono(std::chrono::steady_clock::now().time_since_epoch());
}

}  // namespace tensorsift::sys

#endif  // TENSORSIFT_FUZZ_SYSTEM_CLOCK_H_

#ifndef TENSORSIFT_FUZZ_SYSTEM_CLOCK_H_
#define TENSORSIFT_FUZZ_SYSTEM_CLOCK_H_

// The clock for every deadline and every elapsed time.

#include <chrono>

#include <absl/time/time.h>

namespace tensorsift {

// Unlike absl::Now, it does not jump when the system's date is set. Only the
// difference between two of its values means anything.
inline absl::Time MonotonicNow() {
  return absl::UnixEpoch() +
         absl::FromChrono(std::chrono::steady_clock::now().time_since_epoch());
}

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_SYSTEM_CLOCK_H_

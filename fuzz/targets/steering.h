#ifndef TENSORSIFT_FUZZ_TARGETS_STEERING_H_
#define TENSORSIFT_FUZZ_TARGETS_STEERING_H_

#include <array>
#include <vector>

#include <absl/time/time.h>

#include "fuzz/generate/focus.h"
#include "fuzz/system/descriptor.h"
#include "fuzz/system/files.h"

namespace tensorsift {

struct Aim {
  Focus focus;
  bool documented;
};

// Gives each focus its share of the time, so that one whose cases are slow or
// keep crashing does not starve the others. Half of each share goes outside the
// documented surface: cuDNN refuses most graphs there at once, so an equal
// count would leave it little.
class Steering {
 public:
  // No focuses means all. The ledger, if there is one, carries the times over
  // to the next process.
  Steering(const std::vector<Focus>& focuses, const Path& ledger);

  // The aim that is furthest behind.
  Aim Next();
  // The one that it last gave, to which time is charged.
  const Aim& current() const { return current_; }

  // Around each case. One that never ends is charged as a restart.
  void BeginCase();
  // Returns the time that the case took.
  absl::Duration EndCase();

 private:
  std::vector<Aim> aims_;
  Descriptor ledger_;
  std::array<double, 2 * kEnumNames<Focus>.size()> seconds_{};
  Aim current_{};
  absl::Time began_;
};

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_TARGETS_STEERING_H_

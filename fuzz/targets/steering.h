#ifndef TENSORSIFT_FUZZ_TARGETS_STEERING_H_
#define TENSORSIFT_FUZZ_TARGETS_STEERING_H_

#include <array>
#include <vector>

#include <absl/time/time.h>

#include "fuzz/generate/focus.h"
#include "fuzz/system/descriptor.h"
#include "fuzz/system/files.h"

namespace tensorsift {

// Gives each focus its share of the time, so that one whose cases are slow or
// keep crashing does not starve the others.
class Steering {
 public:
  // No focuses means all. The ledger, if there is one, carries the times over
  // to the next process.
  Steering(std::vector<Focus> focuses, const Path& ledger);

  // The focus that is furthest behind.
  Focus Next();

  // Around each case. One that never ends is charged as a restart.
  void BeginCase();
  void EndCase();

 private:
  std::vector<Focus> focuses_;
  Descriptor ledger_;
  std::array<double, kEnumNames<Focus>.size()> seconds_{};
  Focus current_;
  absl::Time began_;
};

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_TARGETS_STEERING_H_

// The activities into which a campaign's time is divided for its reports.

#ifndef TENSORSIFT_FUZZ_WORKER_TIME_SPENT_H_
#define TENSORSIFT_FUZZ_WORKER_TIME_SPENT_H_

#include <array>
#include <cstdint>

#include <absl/strings/string_view.h>

#include "engine/graph/enum_names.h"

namespace tensorsift::worker {

// What the time for a case is spent on. All activities but kChecking consist of
// waiting for a worker, and for a large graph kChecking does too.
enum class Activity : uint8_t {
  kPlanning,
  kBuilding,
  kExecuting,
  kFailing,     // A call that ends in a crash, a fault or a hang.
  kRestarting,  // Ending a worker, and starting the next.
  kChecking,    // Making the data, running the oracle and comparing.
};
constexpr auto EnumNames(Activity /*unused*/) {
  return std::to_array<absl::string_view>({"planning", "building", "executing",
                                           "failing", "restarting",
                                           "checking"});
}

// The seconds spent on each activity, indexed by Activity.
using TimeSpent = std::array<double, kEnumNames<Activity>.size()>;

}  // namespace tensorsift::worker

#endif  // TENSORSIFT_FUZZ_WORKER_TIME_SPENT_H_

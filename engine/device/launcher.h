// The interface through which an executor launches its plans on GPU memory that
// the caller owns.

#ifndef TENSORSIFT_ENGINE_DEVICE_LAUNCHER_H_
#define TENSORSIFT_ENGINE_DEVICE_LAUNCHER_H_

#include <set>
#include <string>

#include <absl/status/status.h>

#include "engine/device/device.h"
#include "engine/device/runner.h"
#include "engine/graph/plan.h"

namespace tensorsift::device {

class Launcher {
 public:
  Launcher() = default;
  Launcher(const Launcher&) = delete;
  Launcher& operator=(const Launcher&) = delete;
  virtual ~Launcher() = default;

  virtual Device& device() = 0;
  // Returns the runner that the executor uses for small graphs.
  virtual Runner& runner() = 0;
  // Queues a built plan's kernels, and adds their names to `kernels` if the
  // executor knows them. kDeclined means that the plan would not launch.
  virtual absl::Status Launch(const std::string& plan, const Bindings& bindings,
                              std::set<std::string>& kernels) = 0;
  // Calls `launch`, waits for its kernels, and returns the sum of their
  // durations, as a profiler gives it. Returns zero if that cannot be measured.
  virtual absl::StatusOr<absl::Duration> KernelTime(
      absl::FunctionRef<absl::Status()> /*launch*/) {
    return absl::ZeroDuration();
  }
};

}  // namespace tensorsift::device

#endif  // TENSORSIFT_ENGINE_DEVICE_LAUNCHER_H_

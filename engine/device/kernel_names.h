// Records the names of the kernels that a library launches.

#ifndef TENSORSIFT_ENGINE_DEVICE_KERNEL_NAMES_H_
#define TENSORSIFT_ENGINE_DEVICE_KERNEL_NAMES_H_

#include <memory>
#include <set>
#include <string>

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include "engine/device/gpu.h"

namespace tensorsift::device {

// A CUPTI subscriber. A process can have only one, so this class cannot be used
// together with a profiler or compute-sanitizer.
class KernelNames {
 public:
  // Fails as not found when the build or the machine has no CUPTI.
  static absl::StatusOr<std::unique_ptr<KernelNames>> Open(int cuda_major);

  // Calls `launch`, and adds the kernels that it launches on this thread to
  // `names`.
  absl::Status Record(absl::FunctionRef<absl::Status()> launch,
                      std::set<std::string>& names);

 private:
  KernelNames() = default;

  Release unsubscribe_;
};

}  // namespace tensorsift::device

#endif  // TENSORSIFT_ENGINE_DEVICE_KERNEL_NAMES_H_

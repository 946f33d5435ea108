// The settings with which a worker is started and called.

#ifndef TENSORSIFT_FUZZ_WORKER_OPTIONS_H_
#define TENSORSIFT_FUZZ_WORKER_OPTIONS_H_

#include <atomic>
#include <map>
#include <string>
#include <vector>

#include <absl/time/time.h>

#include "engine/graph/case.h"
#include "engine/graph/platform.h"
#include "fuzz/system/files.h"

namespace tensorsift::worker {

// Which worker to start, and how patiently to treat it.
struct WorkerOptions {
  // The program and its arguments. If empty, the worker of this installation
  // that suits the other options is used.
  std::vector<std::string> command;
  sys::Path cudnn;  // A folder with the cuDNN to load. Empty for the default.
  bool sanitizer = false;  // Whether to run under compute-sanitizer.
  // Whether results list the names of the kernels that each plan launched. This
  // is ignored under compute-sanitizer.
  bool name_kernels = false;
  absl::Duration plan_deadline = absl::Seconds(30);
  absl::Duration build_deadline = absl::Seconds(120);
  absl::Duration execute_deadline = absl::Seconds(8);
  // Extra time for the first attempt at an execution; the retry gets none.
  // Faults in other processes can stall the GPU for longer than the deadline,
  // and restarting the worker would only prolong the stall.
  absl::Duration execute_grace;
  // Variables to add to the worker's environment.
  std::map<std::string, std::string> variables;
  // Entries of CUDA_VISIBLE_DEVICES, which are dealt to new clients in
  // rotation. If there are none, every worker uses the first visible GPU.
  std::vector<std::string> gpus;
  // Whether to restart the worker right after a GPU fault or a hang. If the
  // restart fails, the GPU is to blame rather than the plan, and the call fails
  // as a harness error.
  bool check_gpu_after_fault = true;
  // Whether to keep a spare process started in the background, and to let a
  // killed process exit there. The driver takes a second or more for each start
  // and each exit.
  bool keeps_spare = false;
  // Whether a call that misses its deadline is tried once more before it counts
  // as a hang.
  bool retries_hangs = true;
  // Once another thread sets this flag, calls fail as cancelled. May be null.
  const std::atomic<bool>* cancelled = nullptr;

  Library library = Library::kCudnn;
  // Where MLIR's kernels come from: an mlir-opt to run, or a folder of stored
  // kernels. If both are empty, the MLIR that the build found is used, or else
  // the stored kernels of the installation.
  sys::Path mlir_opt;
  sys::Path kernels;
  sys::Path keep_kernels;  // A folder that gets each kernel that is compiled.

  // The frontend's name, or empty for the one that suits the cuDNN.
  // PrepareWorkers derives it from the value of --frontend.
  std::string frontend;
  // The GPU to plan for, or null. With a profile, no real GPU is used.
  const GpuProfile* gpu_profile = nullptr;
  // Whether a worker without a GPU only plans, and compiles no kernel.
  bool no_compile = false;

  bool IsCancelled() const { return cancelled != nullptr && *cancelled; }
};

inline constexpr const char* kVisibleDevices = "CUDA_VISIBLE_DEVICES";
// The folder in which NVRTC and the driver keep compiled kernels.
inline constexpr const char* kKernelCacheVariable = "CUDA_CACHE_PATH";

// The file that describes a folder of stored kernels, and marks it as one.
inline constexpr const char* kKernelIndex = "kernels.index";
// The value of Environment::mlir_source when stored kernels replace MLIR.
inline constexpr const char* kStoredKernels = "stored kernels";

}  // namespace tensorsift::worker

#endif  // TENSORSIFT_FUZZ_WORKER_OPTIONS_H_

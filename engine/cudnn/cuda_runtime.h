// Loads the CUDA runtime and NVRTC at run time, so that one build serves
// machines with CUDA 12 and machines with CUDA 13.

#ifndef TENSORSIFT_ENGINE_CUDNN_CUDA_RUNTIME_H_
#define TENSORSIFT_ENGINE_CUDNN_CUDA_RUNTIME_H_

#include <driver_types.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>

#include <absl/status/status.h>

namespace tensorsift::cudnn {

// The runtime's functions that the project calls. Each has the same signature
// in CUDA 12 and CUDA 13.
struct CudaRuntime {
  std::string name;  // Such as "libcudart.so.12".
  void* library = nullptr;
  int version = 0;  // 12080 for CUDA 12.8.

  const char* (*get_error_name)(cudaError_t) = nullptr;
  cudaError_t (*get_last_error)() = nullptr;
  cudaError_t (*get_device)(int*) = nullptr;
  cudaError_t (*get_device_attribute)(int*, cudaDeviceAttr, int) = nullptr;
  cudaError_t (*allocate)(void**, size_t) = nullptr;
  cudaError_t (*free)(void*) = nullptr;
  cudaError_t (*copy_async)(void*, const void*, size_t, cudaMemcpyKind,
                            cudaStream_t) = nullptr;
  cudaError_t (*fill_async)(void*, int, size_t, cudaStream_t) = nullptr;
  cudaError_t (*synchronize)() = nullptr;
  cudaError_t (*begin_capture)(cudaStream_t, cudaStreamCaptureMode) = nullptr;
  cudaError_t (*end_capture)(cudaStream_t, cudaGraph_t*) = nullptr;
  cudaError_t (*create_graph)(cudaGraph_t*, unsigned) = nullptr;
  cudaError_t (*destroy_graph)(cudaGraph_t) = nullptr;
  cudaError_t (*instantiate_graph)(cudaGraphExec_t*, cudaGraph_t,
                                   uint64_t) = nullptr;
  cudaError_t (*launch_graph)(cudaGraphExec_t, cudaStream_t) = nullptr;
  cudaError_t (*destroy_graph_instance)(cudaGraphExec_t) = nullptr;
};

// The major version of CUDA that the loaded cuDNN was built for.
int CudaMajorOfCudnn();

// Loads the CUDA runtime once, preferring the major version that cuDNN was
// built for.
absl::Status LoadCudaRuntime();

// The loaded runtime. LoadCudaRuntime must have succeeded.
const CudaRuntime& Cudart();

// Returns the compute capability of this thread's GPU, times ten, or nothing if
// there is no GPU.
std::optional<int> CurrentSm();

// Loads the NVRTC that cuDNN compiles its kernels with, and NVRTC's builtins.
absl::Status LoadNvrtc();

// Thrown when the loaded runtime lacks a function that cudnn-frontend wants to
// call.
class MissingCudaFunction : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// cudnn-frontend calls these two in place of dlopen and dlsym. Left to itself,
// it takes whichever CUDA it meets first, and release 1.23 throws when it meets
// two. That release also calls any runtime as if it were that of its headers.
void* OpenForFrontend(const char* name, int flags);
void* FindForFrontend(void* library, const char* name);

}  // namespace tensorsift::cudnn

#endif  // TENSORSIFT_ENGINE_CUDNN_CUDA_RUNTIME_H_

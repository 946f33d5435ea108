// Stands in for cudnn-frontend, cuDNN, the CUDA runtime and NVRTC, so that a
// C++ reproducer compiles in seconds and runs without a GPU. Device memory is
// host memory. The driver and the plan's execution are functions of
// mock_gpu.py, which loads the reproducer as a shared library.

#ifndef TENSORSIFT_TESTS_COMMANDS_MOCK_FRONTEND_CUDNN_FRONTEND_H_
#define TENSORSIFT_TESTS_COMMANDS_MOCK_FRONTEND_CUDNN_FRONTEND_H_

#include <dlfcn.h>
#include <nvrtc.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include <cudnn.h>

#define CUDNN_FRONTEND_VERSION 0
#define dlsym(library, name) find_mock_function(name)

extern "C" {

// mock_gpu.py sets this before it calls main.
void* (*find_mock_function)(const char* name);

size_t cudnnGetVersion() { return 0; }
cudnnStatus_t cudnnCreate(cudnnHandle_t* handle) {
  *handle = static_cast<cudnnHandle_t>(std::malloc(1));
  return {};
}
cudnnStatus_t cudnnSetStream(cudnnHandle_t, cudaStream_t) { return {}; }

cudaError_t cudaMalloc(void** memory, size_t bytes) {
  *memory = std::malloc(bytes);
  return {};
}
cudaError_t cudaMemset(void* to, int byte, size_t bytes) {
  std::memset(to, byte, bytes);
  return {};
}
cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes,
                       cudaMemcpyKind) {
  std::memcpy(to, from, bytes);
  return {};
}
cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes,
                            cudaMemcpyKind kind, cudaStream_t) {
  return cudaMemcpy(to, from, bytes, kind);
}
cudaError_t cudaFree(void*) { return {}; }
cudaError_t cudaDeviceSynchronize() { return {}; }
cudaError_t cudaDeviceGetAttribute(int*, cudaDeviceAttr, int) { return {}; }
cudaError_t cudaStreamCreateWithFlags(cudaStream_t*, unsigned) { return {}; }
cudaError_t cudaLaunchHostFunc(cudaStream_t, cudaHostFn_t, void*) { return {}; }
const char* cudaGetErrorName(cudaError_t) { return ""; }

nvrtcResult nvrtcCreateProgram(nvrtcProgram* program, const char* source,
                               const char*, int, const char* const*,
                               const char* const*) {
  using Create = nvrtcResult (*)(nvrtcProgram*, const char*);
  return reinterpret_cast<Create>(find_mock_function(__func__))(program,
                                                                source);
}
nvrtcResult nvrtcCompileProgram(nvrtcProgram, int, const char* const*) {
  return {};
}
nvrtcResult nvrtcGetCUBINSize(nvrtcProgram, size_t*) { return {}; }
nvrtcResult nvrtcGetCUBIN(nvrtcProgram, char*) { return {}; }

}  // extern "C"

namespace cudnn_frontend {

enum class NumericalNote_t {
  TENSOR_CORE,
  DOWN_CONVERT_INPUTS,
  REDUCED_PRECISION_REDUCTION,
  FFT,
  WINOGRAD
};
enum class HeurMode_t { A, B, FALLBACK };

struct error_t {
  bool is_good() const { return true; }
  bool is_bad() const { return false; }
  std::string get_message() const { return ""; }
};

namespace graph {

// Offers one plan, eng0, for any graph. It has no methods that describe a
// graph.
struct Graph {
  error_t validate() { return {}; }
  error_t build_operation_graph(cudnnHandle_t) { return {}; }
  error_t create_execution_plans(const std::vector<HeurMode_t>&) { return {}; }
  Graph& deselect_numeric_notes(const std::vector<NumericalNote_t>&) {
    return *this;
  }
  error_t check_support() { return {}; }
  int64_t get_execution_plan_count() { return 1; }
  error_t get_plan_name_at_index(int64_t, std::string& name) {
    name = "eng0";
    return {};
  }
  error_t build_plan_at_index(int64_t) { return {}; }
  int64_t get_workspace_size_plan_at_index(int64_t) { return 100; }
  error_t execute_plan_at_index(
      cudnnHandle_t, const std::unordered_map<int64_t, void*>& pointers, void*,
      int64_t) {
    const std::vector<std::pair<int64_t, void*>> pairs(pointers.begin(),
                                                       pointers.end());
    using Execute = int (*)(const void*, size_t);
    reinterpret_cast<Execute>(find_mock_function("execute"))(pairs.data(),
                                                             pairs.size());
    return {};
  }
};

}  // namespace graph
}  // namespace cudnn_frontend

#endif  // TENSORSIFT_TESTS_COMMANDS_MOCK_FRONTEND_CUDNN_FRONTEND_H_

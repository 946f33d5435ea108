// Stands in for cuDNN's handle, the CUDA runtime and NVRTC, so that a C++
// reproducer runs without a GPU. Device memory is host memory. The driver is in
// mock_gpu.py, which loads the reproducer as a shared library.

#ifndef TENSORSIFT_TESTS_COMMANDS_MOCK_FRONTEND_MOCK_CUDA_H_
#define TENSORSIFT_TESTS_COMMANDS_MOCK_FRONTEND_MOCK_CUDA_H_

#include <dlfcn.h>
#include <nvrtc.h>

#include <cstdlib>
#include <cstring>

#include <cudnn.h>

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
cudaError_t cudaMemsetAsync(void* to, int byte, size_t bytes, cudaStream_t) {
  return cudaMemset(to, byte, bytes);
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

#endif  // TENSORSIFT_TESTS_COMMANDS_MOCK_FRONTEND_MOCK_CUDA_H_

// A libcudnn.so.9 for the tests of the recorder. It computes nothing, and logs
// whatever the test's program has told it to. Its version is its folder's name.

#include <dlfcn.h>

#include <chrono>
#include <filesystem>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include <cudnn.h>

namespace {

unsigned log_mask = 0;
cudnnCallback_t log_callback = nullptr;
std::vector<std::string> next_records;

cudnnStatus_t LogNextRecords() {
  for (const std::string& record : std::exchange(next_records, {})) {
    if ((log_mask & CUDNN_SEV_INFO_EN) != 0)
      log_callback(CUDNN_SEV_INFO, nullptr, nullptr, record.c_str());
  }
  return CUDNN_STATUS_SUCCESS;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming,readability-named-parameter,readability-inconsistent-declaration-parameter-name)
extern "C" {

// Adds a record to those that the next call logs. Each line ends in a zero.
void StandInAddRecord(const char* bytes, size_t count) {
  next_records.emplace_back(bytes, count);
}

size_t cudnnGetVersion() {
  Dl_info library{};
  dladdr(reinterpret_cast<void*>(StandInAddRecord), &library);
  const std::string folder =
      std::filesystem::path(library.dli_fname).parent_path().filename();
  size_t minor_at = 0;
  const size_t major = std::stoul(folder, &minor_at);
  return major * 10000 + std::stoul(folder.substr(minor_at + 1)) * 100;
}

cudnnStatus_t cudnnSetCallback(unsigned mask, void*, cudnnCallback_t callback) {
  log_mask = mask;
  log_callback = callback;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnGetStream(cudnnHandle_t, cudaStream_t* stream) {
  *stream = nullptr;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendCreateDescriptor(
    cudnnBackendDescriptorType_t, cudnnBackendDescriptor_t* descriptor) {
  *descriptor = new char;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendSetAttribute(cudnnBackendDescriptor_t,
                                       cudnnBackendAttributeName_t,
                                       cudnnBackendAttributeType_t, int64_t,
                                       const void*) {
  return CUDNN_STATUS_SUCCESS;
}

// The test's program can make this take time.
int stand_in_build_milliseconds = 0;

cudnnStatus_t cudnnBackendFinalize(cudnnBackendDescriptor_t) {
  std::this_thread::sleep_for(
      std::chrono::milliseconds(stand_in_build_milliseconds));
  return LogNextRecords();
}

cudnnStatus_t cudnnBackendExecute(cudnnHandle_t, cudnnBackendDescriptor_t,
                                  cudnnBackendDescriptor_t) {
  return LogNextRecords();
}

cudnnStatus_t cudnnAddTensor(cudnnHandle_t, const void*,
                             cudnnTensorDescriptor_t, const void*, const void*,
                             cudnnTensorDescriptor_t, void*) {
  return LogNextRecords();
}

// No case makes this call. Its result shows that the last of its arguments,
// which lies on the stack, has arrived.
cudnnStatus_t cudnnLRNCrossChannelForward(cudnnHandle_t, cudnnLRNDescriptor_t,
                                          cudnnLRNMode_t, const void*,
                                          cudnnTensorDescriptor_t, const void*,
                                          const void*, cudnnTensorDescriptor_t,
                                          void* y) {
  return y == nullptr ? CUDNN_STATUS_BAD_PARAM : CUDNN_STATUS_SUCCESS;
}

#ifdef STAND_IN_IS_NEWER
// A function of a later cuDNN, which the recorder does not wrap.
cudnnStatus_t cudnnNovelForward() { return LogNextRecords(); }
#endif
}
// NOLINTEND(readability-identifier-naming,readability-named-parameter,readability-inconsistent-declaration-parameter-name)

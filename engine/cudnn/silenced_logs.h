// Keeps the harness's own control graph out of the cuDNN logs that a user has
// turned on.

#ifndef TENSORSIFT_ENGINE_CUDNN_SILENCED_LOGS_H_
#define TENSORSIFT_ENGINE_CUDNN_SILENCED_LOGS_H_

#include <cudnn.h>

namespace tensorsift::cudnn {

// While this object exists, neither the frontend nor the backend logs anything.
class SilencedLogs {
 public:
  SilencedLogs();
  SilencedLogs(const SilencedLogs&) = delete;
  SilencedLogs& operator=(const SilencedLogs&) = delete;
  ~SilencedLogs();

 private:
  bool frontend_logs_;
  unsigned mask_ = 0;
  void* user_data_ = nullptr;
  cudnnCallback_t callback_ = nullptr;
};

}  // namespace tensorsift::cudnn

#endif  // TENSORSIFT_ENGINE_CUDNN_SILENCED_LOGS_H_

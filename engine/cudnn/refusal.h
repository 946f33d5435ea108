// Turns an error message from cuDNN or its frontend into a status.

#ifndef TENSORSIFT_ENGINE_CUDNN_REFUSAL_H_
#define TENSORSIFT_ENGINE_CUDNN_REFUSAL_H_

#include <absl/status/status.h>
#include <absl/strings/string_view.h>
#include <cudnn.h>

namespace tensorsift::cudnn {
// Returns the status for an error that the frontend gave at `step`. That is
// kDeclined with cuDNN's reason and a Detail, unless the message says that
// something is missing on this machine, which is a harness error.
absl::Status Refusal(absl::string_view step, absl::string_view message);

// Returns the Refusal for a status code of cuDNN's own API, unless the code
// means success.
inline absl::Status CheckCudnn(absl::string_view step, cudnnStatus_t status) {
  if (status == CUDNN_STATUS_SUCCESS) return absl::OkStatus();
  return Refusal(step, cudnnGetErrorString(status));
}

}  // namespace tensorsift::cudnn

#endif  // TENSORSIFT_ENGINE_CUDNN_REFUSAL_H_

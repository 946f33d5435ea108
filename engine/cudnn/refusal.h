#ifndef TENSORSIFT_ENGINE_CUDNN_REFUSAL_H_
#define TENSORSIFT_ENGINE_CUDNN_REFUSAL_H_

#include <absl/status/status.h>
#include <absl/strings/string_view.h>

namespace tensorsift {
// The status for an error that the frontend returned at `step`: kDeclined with
// cuDNN's reason, unless the message blames this machine rather than the graph.
absl::Status Refusal(absl::string_view step, absl::string_view message);

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_CUDNN_REFUSAL_H_

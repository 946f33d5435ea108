// Turns the logging of cuDNN and its frontend off, and restores it.

#include "engine/cudnn/silenced_logs.h"

#include <utility>

#include "engine/cudnn/frontend.h"

namespace tensorsift::cudnn {

SilencedLogs::SilencedLogs()
    : frontend_logs_(std::exchange(fe::isLoggingEnabled(), false)) {
  cudnnGetCallback(&mask_, &user_data_, &callback_);
  cudnnSetCallback(0, user_data_, callback_);
}

SilencedLogs::~SilencedLogs() {
  cudnnSetCallback(mask_, user_data_, callback_);
  fe::isLoggingEnabled() = frontend_logs_;
}

}  // namespace tensorsift::cudnn

// A task of the gate's triage, which runs on a thread of its own.

#ifndef TENSORSIFT_FUZZ_GATE_BACKGROUND_TASK_H_
#define TENSORSIFT_FUZZ_GATE_BACKGROUND_TASK_H_

#include <chrono>
#include <future>
#include <optional>
#include <utility>

#include <absl/status/statusor.h>

namespace tensorsift::gate {

// The task's result appears only when Poll is called, so that it cannot change
// under a caller who is deciding what to start next.
template <typename Value>
class BackgroundTask {
 public:
  explicit BackgroundTask(auto function)
      : future_(std::async(std::launch::async, std::move(function))) {}

  // Takes the result if the thread has ended. Returns whether it has just done
  // so.
  bool Poll() {
    if (result_ ||
        future_.wait_for(std::chrono::seconds(0)) != std::future_status::ready)
      return false;
    result_ = future_.get();
    return true;
  }

  bool is_running() const { return !result_; }
  // Returns null while the task is running, or if it has failed.
  const Value* value() const {
    return result_ && result_->ok() ? &**result_ : nullptr;
  }
  absl::Status status() const {
    return result_ ? result_->status() : absl::OkStatus();
  }

 private:
  std::future<absl::StatusOr<Value>> future_;
  std::optional<absl::StatusOr<Value>> result_;
};

}  // namespace tensorsift::gate

#endif  // TENSORSIFT_FUZZ_GATE_BACKGROUND_TASK_H_

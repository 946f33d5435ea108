// Starts, hands out and ends the processes that were started early.

#include "fuzz/worker/early_workers.h"

#include <utility>

#include "fuzz/worker/command.h"

namespace tensorsift::worker {

EarlyWorkers::EarlyWorkers(const WorkerOptions& options, size_t count) {
  const absl::StatusOr<sys::Command> command = CommandOf(options);
  if (!command.ok() || !options.gpus.empty()) return;
  command_ = *command;
  while (processes_.size() < count) {
    auto process = sys::Process::Start(command_);
    if (!process.ok()) return;
    processes_.push_back(*std::move(process));
  }
}

std::unique_ptr<sys::Process> EarlyWorkers::Take(const sys::Command& command) {
  const std::scoped_lock lock(mutex_);
  if (processes_.empty() || command != command_) return nullptr;
  // The oldest process is the likeliest to be ready.
  std::unique_ptr<sys::Process> process = std::move(processes_.front());
  processes_.erase(processes_.begin());
  return process;
}

void EarlyWorkers::EndTheRest() {
  const std::scoped_lock lock(mutex_);
  // All are killed before any is waited for, so that they exit side by side.
  for (const auto& process : processes_) process->Kill();
  processes_.clear();
}

}  // namespace tensorsift::worker

// Receives cuDNN's log through its callback, and hands each record to the call
// that is waiting for it.

#include "fuzz/recorder/call_scope.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <utility>

#include <cudnn.h>

#include "fuzz/recorder/link.h"
#include "fuzz/recorder/may_compute.h"
#include "fuzz/recorder/real_functions.h"
#include "fuzz/recorder/wrapped_functions.h"

namespace tensorsift::recorder {

namespace {

// The listener of this thread's open scope, or null if it has none open.
thread_local const CallScope::Listener* thread_listener = nullptr;

std::mutex scopes_mutex;
// How many scopes are open, with a listener and without one.
std::atomic<int> listening_scopes = 0;
std::atomic<int> silent_scopes = 0;

// Returns the record with the prefixes that its lines have in a log file. The
// callback gets each line with a zero after it, and one more at the end.
std::string AsInLogFile(cudnnSeverity_t severity, const char* message) {
  const char* marks = severity == CUDNN_SEV_INFO      ? "Ii"
                      : severity == CUDNN_SEV_WARNING ? "Ww"
                                                      : "Ee";
  std::string record;
  for (; *message != '\0'; message += std::strlen(message) + 1) {
    record += marks[record.empty() ? 0 : 1];
    record.append("! ").append(message).append("\n");
  }
  return record;
}

std::string_view FunctionIn(std::string_view heading) {
  heading = heading.substr(0, heading.rfind('('));
  return heading.substr(heading.rfind(' ') + 1);
}

bool IsWrapped(std::string_view function) {
#define TS_NAME(name, ...) #name,
  static constexpr std::array kWrapped = {TS_WRAPPED_FUNCTIONS(TS_NAME)
                                              TS_COUNTED_FUNCTIONS(TS_NAME)};
  return std::ranges::count(kWrapped, function) > 0;
}

bool KeepsLog() {
  static const bool kKeeps = std::getenv(kKeepsLogVariable) != nullptr;
  return kKeeps;
}

// Appends the record to the file that cuDNN would have written.
void KeepRecord(const std::string& record) {
  const std::string path = std::string(std::getenv(kLogsVariable)) +
                           "/backend." + std::to_string(getpid()) + ".log";
  const int file =
      open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
  write(file, record.data(), record.size());
  close(file);
}

void OnRecord(cudnnSeverity_t severity, void* /*unused*/,
              const cudnnDebug_t* /*unused*/, const char* message) {
  const std::string_view function = FunctionIn(message);
  if (function == "cudnnSetCallback") return;
  if (KeepsLog()) KeepRecord("\n" + AsInLogFile(severity, message));
  if (thread_listener != nullptr) {
    if (*thread_listener)
      (*thread_listener)(function, AsInLogFile(severity, message));
  } else if (MayCompute(function) && !IsWrapped(function)) {
    Send({Kind::kLog}, {AsInLogFile(severity, message)});
  }
}

bool WrapsAllThatComputes() {
  const std::vector<std::string_view> names = NamesInLibcudnn();
  return !names.empty() &&
         std::ranges::all_of(names, [](std::string_view name) {
           return !name.starts_with("cudnn") || !MayCompute(name) ||
                  IsWrapped(name);
         });
}

// Adds `change` to one of the counts of scopes, and switches the log to suit.
void CountScope(std::atomic<int>& scopes, int change) {
  static const bool kWrapsAll = WrapsAllThatComputes();
  static bool was_set = false;
  static bool was_on = false;
  const std::scoped_lock lock(scopes_mutex);
  scopes += change;
  const bool is_on =
      KeepsLog() || listening_scopes > 0 || (silent_scopes == 0 && !kWrapsAll);
  if (std::exchange(was_on, is_on) == is_on && was_set) return;
  was_set = true;
  TS_REAL(cudnnSetCallback)(is_on ? CUDNN_SEV_INFO_EN | CUDNN_SEV_ERROR_EN : 0,
                            nullptr, OnRecord);
}

}  // namespace

CallScope::CallScope(Listener listener) : listener_(std::move(listener)) {
  thread_listener = &listener_;
  CountScope(listener_ ? listening_scopes : silent_scopes, 1);
}

CallScope::~CallScope() {
  CountScope(listener_ ? listening_scopes : silent_scopes, -1);
  thread_listener = nullptr;
}

bool CallScope::IsRecording() {
  return thread_listener == nullptr && IsConnected();
}

bool CallScope::IsAnyOpen() { return listening_scopes + silent_scopes > 0; }

void ReportLibraries() {
  static std::atomic<uint64_t> reported_at = 0;
  if (const uint64_t loads = CountOfLoads();
      reported_at.exchange(loads) == loads)
    return;
  std::string lines;
  for (const std::string& path : LoadedLibraries("libcudnn"))
    lines.append(path).append("\n");
  Send({.kind = Kind::kLibraries, .number = TS_REAL(cudnnGetVersion)()},
       {lines});
}

}  // namespace tensorsift::recorder

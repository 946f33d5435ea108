#ifndef TENSORSIFT_FUZZ_WORKER_CRASH_SITE_H_
#define TENSORSIFT_FUZZ_WORKER_CRASH_SITE_H_

// Naming a crash after the place where it happened.

#include <csignal>
#include <map>
#include <string>

#include <absl/status/status.h>
#include <absl/strings/string_view.h>

#include "fuzz/system/process.h"

namespace tensorsift {

// Makes fatal signals print this process's stack, in the sanitizers' format.
void PrintStackOnCrash();

// Does for sigaction what takes effect once the stack has been printed. Returns
// false, and does nothing, for a signal that prints no stack.
bool SetActionAfterStack(int signal, const struct sigaction* action,
                         struct sigaction* old);

// The innermost function on the first stack in `output` that is not part of the
// C or C++ runtime or of a sanitizer. Code without symbols goes by its library.
// Empty when there is no such stack.
std::string CrashSite(absl::string_view output);

// As much of the output as is worth keeping with a finding.
std::string CrashLog(absl::string_view output);

// cuDNN loads cuBLAS and its own parts when it first needs them, and aborts if
// it cannot. That is an error of the installation, not a crash.
absl::Status CheckLibrariesLoaded(absl::string_view output);

// "ended with SIGABRT in a::B", or with its last words.
std::string DescribeDeath(const Exit& exit, absl::string_view output);

// These make ASan and UBSan abort, so that our own stack follows their report.
inline std::map<std::string, std::string> SanitizerVariables() {
  return {{"ASAN_OPTIONS", "abort_on_error=1"},
          {"UBSAN_OPTIONS", "abort_on_error=1"}};
}

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_WORKER_CRASH_SITE_H_

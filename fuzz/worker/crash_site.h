// Prints a stack when a process crashes, and finds in that output the function
// after which the crash is named.

#ifndef TENSORSIFT_FUZZ_WORKER_CRASH_SITE_H_
#define TENSORSIFT_FUZZ_WORKER_CRASH_SITE_H_

#include <csignal>
#include <map>
#include <string>

#include <absl/status/status.h>
#include <absl/strings/string_view.h>

#include "engine/graph/detail.h"
#include "fuzz/system/process.h"

namespace tensorsift::worker {

// Makes fatal signals print this process's stack, in the sanitizers' format.
void PrintStackOnCrash();

// Acts like sigaction, except that `action` takes effect only after the stack
// has been printed. Returns false, and does nothing, for a signal that
// PrintStackOnCrash does not handle.
bool SetActionAfterStack(int signal, const struct sigaction* action,
                         struct sigaction* old);

// Returns the innermost function of the crash's stack in `output` that is not
// part of the C or C++ runtime or of a sanitizer. For code without symbols it
// returns the name of the shared library. Returns "" if there is no such frame.
std::string CrashSite(absl::string_view output);

// Returns the part of a crashed process's output that is stored with a finding.
std::string CrashLog(absl::string_view output);

// Returns which check, if any, caught the crash that has this log.
Detail DetailOfCrash(absl::string_view log);

// Returns the kCrashed error for a process that ended with `exit`. Its message
// has a line with `site`, or with the exit if `site` is empty, then a line with
// the exit, and then the log.
absl::Status CrashStatus(const std::string& site, const sys::Exit& exit,
                         absl::string_view output);

// Fails with advice if a dead process's output shows that a shared library
// could not be loaded. cuDNN loads cuBLAS and its own sublibraries on first
// use, and aborts if it cannot. That is a fault of the installation and not a
// bug.
absl::Status CheckLibrariesLoaded(absl::string_view output);

// Returns text such as "ended with SIGABRT in a::B". If the output has no
// stack, the text quotes the end of the output instead.
std::string DescribeDeath(const sys::Exit& exit, absl::string_view output);

// Returns the environment variables that make ASan and UBSan abort after a
// report, so that the handler of PrintStackOnCrash prints a stack too.
inline std::map<std::string, std::string> SanitizerVariables() {
  return {{"ASAN_OPTIONS", "abort_on_error=1"},
          {"UBSAN_OPTIONS", "abort_on_error=1"}};
}

}  // namespace tensorsift::worker

#endif  // TENSORSIFT_FUZZ_WORKER_CRASH_SITE_H_

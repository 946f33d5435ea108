// Replaces sigaction in the worker, so that the handler which prints the stack
// is always the first to see a crash.
//
// libcudnn_engines_tensor_ir installs a handler that raises the signal again.
// No unwinder gets past that handler's frame, so every later crash would be
// named after that library. With this sigaction, a library's handler runs only
// after the stack has been printed.

#include <dlfcn.h>

#include <csignal>

#include "fuzz/worker/crash_site.h"

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" int sigaction(int signal, const struct sigaction* action,
                         struct sigaction* old) noexcept {
  static const auto kSet =
      reinterpret_cast<decltype(&sigaction)>(dlsym(RTLD_NEXT, "sigaction"));
  return tensorsift::worker::SetActionAfterStack(signal, action, old)
             ? 0
             : kSet(signal, action, old);
}

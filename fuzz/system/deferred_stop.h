#ifndef TENSORSIFT_FUZZ_SYSTEM_DEFERRED_STOP_H_
#define TENSORSIFT_FUZZ_SYSTEM_DEFERRED_STOP_H_

// Lets a command clean up before a signal ends it.

#include <array>
#include <csignal>

namespace tensorsift {

// While it lives, SIGINT, SIGTERM and SIGHUP are only noted, and what waits for
// a child process stops that child. Its destructor then ends this process with
// the signal. So declare it before the objects that must be destroyed first.
class DeferredStop {
 public:
  DeferredStop();
  DeferredStop(const DeferredStop&) = delete;
  DeferredStop& operator=(const DeferredStop&) = delete;
  ~DeferredStop();

  // The signal that has been noted, or 0.
  static int PendingSignal();

 private:
  static constexpr std::array kSignals = {SIGINT, SIGTERM, SIGHUP};

  std::array<struct sigaction, kSignals.size()> earlier_{};
};

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_SYSTEM_DEFERRED_STOP_H_

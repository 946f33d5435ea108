// Lets a command clean up before a signal ends it.

#ifndef TENSORSIFT_FUZZ_SYSTEM_DEFERRED_STOP_H_
#define TENSORSIFT_FUZZ_SYSTEM_DEFERRED_STOP_H_

#include <array>
#include <csignal>

namespace tensorsift::sys {

// While this object exists, SIGINT, SIGTERM and SIGHUP are recorded instead of
// ending the process, and code that is waiting for a child process stops that
// child. The destructor then raises the recorded signal. Declare the object
// before those whose destructors must run first.
class DeferredStop {
 public:
  DeferredStop();
  DeferredStop(const DeferredStop&) = delete;
  DeferredStop& operator=(const DeferredStop&) = delete;
  ~DeferredStop();

  // Returns the signal that has been recorded, or 0 if there is none.
  static int PendingSignal();

 private:
  static constexpr std::array kSignals = {SIGINT, SIGTERM, SIGHUP};

  // The action that each of kSignals had before, for the destructor to restore.
  std::array<struct sigaction, kSignals.size()> earlier_{};
};

}  // namespace tensorsift::sys

#endif  // TENSORSIFT_FUZZ_SYSTEM_DEFERRED_STOP_H_

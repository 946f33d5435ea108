// Installs and removes the signal handlers that postpone a stop.

#include "fuzz/system/deferred_stop.h"

#include <cstddef>

namespace tensorsift::sys {

namespace {

volatile std::sig_atomic_t pending_signal =
    0;  // NOLINT(*-non-const-global-variables)

}  // namespace

DeferredStop::DeferredStop() {
  struct sigaction note{};
  note.sa_handler = [](int signal) { pending_signal = signal; };
  note.sa_flags = SA_RESTART;
  for (size_t i = 0; i < kSignals.size(); ++i) {
    sigaction(kSignals[i], nullptr, &earlier_[i]);
    // A command that runs under nohup goes on ignoring SIGHUP.
    if (earlier_[i].sa_handler != SIG_IGN)
      sigaction(kSignals[i], &note, nullptr);
  }
}

DeferredStop::~DeferredStop() {
  for (size_t i = 0; i < kSignals.size(); ++i)
    sigaction(kSignals[i], &earlier_[i], nullptr);
  if (pending_signal != 0) raise(pending_signal);
}

int DeferredStop::PendingSignal() { return pending_signal; }

}  // namespace tensorsift::sys

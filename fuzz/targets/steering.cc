#include "fuzz/targets/steering.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include <absl/time/clock.h>

#include "fuzz/generate/policy.h"

namespace tensorsift {

namespace {

size_t SlotOf(const Aim& aim) {
  return 2 * static_cast<size_t>(aim.focus) + (aim.documented ? 1 : 0);
}

}  // namespace

Steering::Steering(const std::vector<Focus>& focuses, const Path& ledger)
    : ledger_(open(ledger.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666)) {
  const std::vector<Focus> wanted =
      focuses.empty() ? DefaultFocuses() : focuses;
  for (Focus focus : AllValues<Focus>()) {
    if (std::ranges::count(wanted, focus) > 0)
      aims_.insert(aims_.end(), {{focus, true}, {focus, false}});
  }
  current_ = aims_.front();
  if (pread(ledger_.get(), seconds_.data(), sizeof(seconds_), 0) !=
      sizeof(seconds_))
    seconds_ = {};
}

Aim Steering::Next() {
  current_ = std::ranges::min(aims_, {}, [this](const Aim& aim) {
    return seconds_[SlotOf(aim)] /
           policy::kTimeShare[static_cast<size_t>(aim.focus)];
  });
  return current_;
}

void Steering::BeginCase() {
  constexpr double kRestartSeconds = 1.5;
  auto if_fatal = seconds_;
  if_fatal[SlotOf(current_)] += kRestartSeconds;
  if (ledger_.valid() &&
      pwrite(ledger_.get(), if_fatal.data(), sizeof(if_fatal), 0) < 0)
    ledger_ = Descriptor();
  began_ = absl::Now();
}

absl::Duration Steering::EndCase() {
  const absl::Duration taken = absl::Now() - began_;
  seconds_[SlotOf(current_)] += absl::ToDoubleSeconds(taken);
  return taken;
}

}  // namespace tensorsift

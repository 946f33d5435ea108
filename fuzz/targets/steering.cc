#include "fuzz/targets/steering.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include <absl/time/clock.h>

#include "fuzz/generate/policy.h"

namespace tensorsift {

Steering::Steering(std::vector<Focus> focuses, const Path& ledger)
    : focuses_(std::move(focuses)),
      ledger_(open(ledger.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666)) {
  constexpr auto kAll = AllValues<Focus>();
  if (focuses_.empty()) focuses_.assign(kAll.begin(), kAll.end());
  current_ = focuses_.front();
  if (pread(ledger_.get(), seconds_.data(), sizeof(seconds_), 0) !=
      sizeof(seconds_))
    seconds_ = {};
}

Focus Steering::Next() {
  current_ = std::ranges::min(focuses_, {}, [this](Focus focus) {
    const auto index = static_cast<size_t>(focus);
    return seconds_[index] / policy::kTimeShare[index];
  });
  return current_;
}

void Steering::BeginCase() {
  constexpr double kRestartSeconds = 1.5;
  auto if_fatal = seconds_;
  if_fatal[static_cast<size_t>(current_)] += kRestartSeconds;
  if (ledger_.valid() &&
      pwrite(ledger_.get(), if_fatal.data(), sizeof(if_fatal), 0) < 0)
    ledger_ = Descriptor();
  began_ = absl::Now();
}

void Steering::EndCase() {
  seconds_[static_cast<size_t>(current_)] +=
      absl::ToDoubleSeconds(absl::Now() - began_);
}

}  // namespace tensorsift

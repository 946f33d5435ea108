#include "fuzz/targets/steering.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "fuzz/generate/policy.h"

namespace tensorsift {

namespace {

// Charged in advance, which also keeps all jobs from taking one aim at once.
constexpr double kRestartSeconds = 1.5;

size_t SlotOf(const Aim& aim) {
  return 2 * static_cast<size_t>(aim.focus) + (aim.documented ? 1 : 0);
}

double ShareOf(const Aim& aim) {
  return policy::kTimeShare[static_cast<size_t>(aim.focus)];
}

}  // namespace

Steering::Steering(const std::vector<Focus>& focuses, const Path& ledger)
    : ledger_(open(ledger.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666)) {
  const std::vector<Focus> wanted =
      focuses.empty() ? CampaignFocuses() : focuses;
  for (Focus focus : AllValues<Focus>()) {
    if (std::ranges::count(wanted, focus) > 0)
      aims_.insert(aims_.end(), {{focus, true}, {focus, false}});
  }
}

void Steering::Read() {
  if (ledger_.valid())
    std::ignore = pread(ledger_.get(), accounts_.data(), sizeof(accounts_), 0);
}

void Steering::Update(absl::FunctionRef<void(const Aim&, Account&)> change) {
  if (!current_) return;
  const Aim aim = *current_;
  Read();
  Account& account = accounts_[SlotOf(aim)];
  change(aim, account);
  const auto place = static_cast<off_t>(SlotOf(aim) * sizeof(account));
  if (ledger_.valid() &&
      pwrite(ledger_.get(), &account, sizeof(account), place) < 0)
    ledger_ = Descriptor();
}

double Steering::ProgressOf(const Aim& aim) const {
  return accounts_[SlotOf(aim)].charged / ShareOf(aim);
}

Aim Steering::Next() {
  Read();
  const Aim next = std::ranges::min(aims_, {}, [this](const Aim& aim) {
    const double progress = ProgressOf(aim);
    if (!current_ || current_->focus != aim.focus) return progress;
    return progress -
           std::min(progress * policy::kLeadOfLastFocus, policy::kLongestLead);
  });
  current_ = next;
  return next;
}

double Steering::Bonus(const Aim& aim) const {
  if (aim.focus != Focus::kAttention) return Earned(aim);
  // It has few engines, so what the others earn would come out of its share.
  double weighted = 0;
  double shares = 0;
  for (const Aim& other : aims_) {
    if (other.focus == Focus::kAttention) continue;
    weighted += ShareOf(other) * Earned(other);
    shares += ShareOf(other);
  }
  return shares == 0 ? Earned(aim) : weighted / shares;
}

double Steering::Earned(const Aim& aim) const {
  // Its kernels hold up those of every other job on the GPU.
  if (aim.focus == Focus::kLarge) return 1;
  const auto rate = [this](const Aim& of) {
    const Account& account = accounts_[SlotOf(of)];
    return account.reached / (account.seconds + 1);
  };
  double weighted = 0;
  double shares = 0;
  for (const Aim& other : aims_) {
    weighted += ShareOf(other) * rate(other);
    shares += ShareOf(other);
  }
  if (weighted == 0) return 1;
  return std::clamp(rate(aim) * shares / weighted, 1.0, policy::kLargestBonus);
}

void Steering::BeginCase() {
  Update(
      [](const Aim&, Account& account) { account.charged += kRestartSeconds; });
}

void Steering::EndCase(absl::Duration taken, int newly_reached) {
  const double seconds = absl::ToDoubleSeconds(taken);
  Update([&](const Aim& aim, Account& account) {
    const double kept = std::exp2(-seconds / policy::kHalfLifeOfGains);
    account.seconds = account.seconds * kept + seconds;
    account.reached = account.reached * kept + newly_reached;
    account.charged += seconds / Bonus(aim) - kRestartSeconds;
  });
}

}  // namespace tensorsift

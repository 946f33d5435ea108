// Keeps the ledger of the time that each category of graph has used, and picks
// the category that is furthest behind.

#include "fuzz/targets/steering.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

namespace tensorsift::targets {

namespace {

// The time of a restart. It is charged when a case begins and refunded when it
// ends, which also keeps all jobs from choosing the same category at once.
constexpr double kRestartSeconds = 1.5;

size_t SlotOf(const GraphCategory& category) {
  return 2 * static_cast<size_t>(category.focus) +
         (category.documented ? 1 : 0);
}

}  // namespace

Steering::Steering(const std::vector<generate::Focus>& focuses,
                   const sys::Path& ledger)
    : ledger_(open(ledger.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666)) {
  const std::vector<generate::Focus> wanted =
      focuses.empty() ? generate::CampaignFocuses() : focuses;
  for (generate::Focus focus : AllValues<generate::Focus>()) {
    if (std::ranges::count(wanted, focus) > 0)
      categories_.insert(categories_.end(), {{focus, true}, {focus, false}});
  }
}

void Steering::ReadLedger() {
  if (ledger_.valid())
    std::ignore = pread(ledger_.get(), accounts_.data(), sizeof(accounts_), 0);
}

void Steering::Update(absl::FunctionRef<void(TimeAccount&)> change) {
  if (!current_) return;
  ReadLedger();
  TimeAccount& account = accounts_[SlotOf(*current_)];
  change(account);
  const auto place = static_cast<off_t>(SlotOf(*current_) * sizeof(account));
  if (ledger_.valid() &&
      pwrite(ledger_.get(), &account, sizeof(account), place) < 0)
    ledger_ = sys::Descriptor();
}

double Steering::ProgressOf(const GraphCategory& category) const {
  return accounts_[SlotOf(category)].charged /
         generate::TimeShareOf(category.focus);
}

GraphCategory Steering::Next() {
  ReadLedger();
  const GraphCategory next =
      std::ranges::min(categories_, {}, [this](const GraphCategory& category) {
        const double progress = ProgressOf(category);
        if (!current_ || current_->focus != category.focus) return progress;
        // The current focus may get ahead by 30% of its time so far, and by at
        // most 4 seconds for each unit of its share.
        return progress - std::min(progress * 0.3, 4.0);
      });
  current_ = next;
  return next;
}

double Steering::Bonus(const GraphCategory& category) const {
  if (category.focus != generate::Focus::kAttention)
    return EarnedBonus(category);
  // Attention has few engines, so it earns little, and the others' bonuses
  // would come out of its share. It therefore gets their average bonus.
  double weighted = 0;
  double shares = 0;
  for (const GraphCategory& other : categories_) {
    if (other.focus == generate::Focus::kAttention) continue;
    weighted += generate::TimeShareOf(other.focus) * EarnedBonus(other);
    shares += generate::TimeShareOf(other.focus);
  }
  return shares == 0 ? EarnedBonus(category) : weighted / shares;
}

double Steering::EarnedBonus(const GraphCategory& category) const {
  // Large graphs earn no bonus, because their kernels delay those of every
  // other job on the GPU.
  if (category.focus == generate::Focus::kLarge) return 1;
  const auto rate = [this](const GraphCategory& of) {
    const TimeAccount& account = accounts_[SlotOf(of)];
    return account.reached / (account.seconds + 1);
  };
  double weighted = 0;
  double shares = 0;
  for (const GraphCategory& other : categories_) {
    weighted += generate::TimeShareOf(other.focus) * rate(other);
    shares += generate::TimeShareOf(other.focus);
  }
  if (weighted == 0) return 1;
  return std::clamp(rate(category) * shares / weighted, 1.0, kLargestTimeBonus);
}

void Steering::BeginCase() {
  Update([](TimeAccount& account) { account.charged += kRestartSeconds; });
}

void Steering::EndCase(absl::Duration taken, int newly_reached,
                       bool is_on_new_engine) {
  const double price = is_on_new_engine ? 0.25 : 1;
  constexpr double kHalfLifeSeconds = 60;
  const double seconds = absl::ToDoubleSeconds(taken);
  Update([&](TimeAccount& account) {
    const double kept = std::exp2(-seconds / kHalfLifeSeconds);
    account.seconds = account.seconds * kept + seconds;
    account.reached = account.reached * kept + newly_reached;
    account.charged += price * seconds / Bonus(*current_) - kRestartSeconds;
  });
}

}  // namespace tensorsift::targets

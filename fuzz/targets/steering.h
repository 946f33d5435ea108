// Divides a campaign's time among the focuses.

#ifndef TENSORSIFT_FUZZ_TARGETS_STEERING_H_
#define TENSORSIFT_FUZZ_TARGETS_STEERING_H_

#include <array>
#include <optional>
#include <vector>

#include <absl/functional/function_ref.h>
#include <absl/time/time.h>

#include "fuzz/generate/focus.h"
#include "fuzz/system/descriptor.h"
#include "fuzz/system/files.h"

namespace tensorsift::targets {

// What the generators are asked for: a focus, and whether the graph should be
// one that NVIDIA documents as supported.
struct GraphCategory {
  generate::Focus focus;
  bool documented;
};

// The largest factor by which reaching new plans and kernels multiplies a
// category's share of the time.
inline constexpr double kLargestTimeBonus = 3;

// Gives each focus its share of the time, so that a focus whose cases are slow
// or keep crashing does not starve the others. Half of each share goes to
// undocumented graphs: cuDNN refuses most of those at once, so an equal count
// of cases would leave them little time. A category that has lately reached
// more new plans and kernels per second than the others gets up to
// kLargestTimeBonus times its share, unless its graphs are large.
class Steering {
 public:
  // An empty `focuses` means CampaignFocuses(). `ledger`, if not empty, is a
  // file in which all jobs record their time together, because one slow case
  // can exceed what a single job should spend on its category in minutes. The
  // ledger only steers, so an entry that is lost to a race is no error.
  Steering(const std::vector<generate::Focus>& focuses,
           const sys::Path& ledger);

  // Returns the category that is furthest behind its share. The previous focus
  // is preferred until it is well ahead, because a worker takes seconds to load
  // another family's libraries.
  GraphCategory Next();
  // The category that Next last returned, to which time is charged. The seed
  // inputs that run before the first call of Next are charged to none.
  const std::optional<GraphCategory>& current() const { return current_; }

  // Call these before and after each case. A case that ends the process before
  // EndCase is charged the time of a restart. A case that ran on a new engine
  // is charged a quarter of its time.
  void BeginCase();
  void EndCase(absl::Duration taken, int newly_reached = 0,
               bool is_on_new_engine = false);

 private:
  // What one category has used and gained.
  struct TimeAccount {
    // The seconds used, each divided by the bonus that applied at the time.
    double charged = 0;
    // Recent seconds, and the new plans and kernels reached in them. Both decay
    // exponentially.
    double seconds = 0;
    double reached = 0;
  };

  void ReadLedger();
  // Applies `change` to the current category's account, and writes that to the
  // ledger.
  void Update(absl::FunctionRef<void(TimeAccount&)> change);
  // Returns the factor by which the category's share is multiplied.
  double Bonus(const GraphCategory& category) const;
  // Returns the factor that the category's own rate of new plans and kernels
  // earns.
  double EarnedBonus(const GraphCategory& category) const;
  // Returns the time charged to the category, divided by its share.
  double ProgressOf(const GraphCategory& category) const;

  std::vector<GraphCategory> categories_;
  sys::Descriptor ledger_;
  std::array<TimeAccount, 2 * kEnumNames<generate::Focus>.size()> accounts_{};
  std::optional<GraphCategory> current_;
};

}  // namespace tensorsift::targets

#endif  // TENSORSIFT_FUZZ_TARGETS_STEERING_H_

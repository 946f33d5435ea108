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

namespace tensorsift {

struct Aim {
  Focus focus;
  bool documented;
};

// Gives each focus its share of the time, so that one whose cases are slow or
// keep crashing does not starve the others. Half of each share goes outside the
// documented surface: cuDNN refuses most graphs there at once, so an equal
// count would leave it little. An aim that has lately reached more that is new
// in a second than the others gets a few times its share, unless its graphs are
// large.
class Steering {
 public:
  // No focuses means all. The ledger, if there is one, is kept by all jobs
  // together: one slow case can be more than a single job owes to its aim in
  // minutes. It only steers, so an entry that is lost to a race is no error.
  Steering(const std::vector<Focus>& focuses, const Path& ledger);

  // The aim that is furthest behind, or one of the last focus while that is not
  // far ahead: a worker takes seconds to load a family's libraries.
  Aim Next();
  // The one that it last gave, to which time is charged. The seeds that run
  // before the first are charged to none.
  const std::optional<Aim>& current() const { return current_; }

  // Around each case. One that never ends is charged as a restart.
  void BeginCase();
  void EndCase(absl::Duration taken, int newly_reached = 0);

 private:
  struct Account {
    double charged = 0;  // Seconds, less those that its gains have earned.
    // These two fade.
    double seconds = 0;
    double reached = 0;
  };

  void Read();
  void Update(absl::FunctionRef<void(const Aim&, Account&)> change);
  // By how much the aim's share is multiplied.
  double Bonus(const Aim& aim) const;
  // The same, by what it has reached itself.
  double Earned(const Aim& aim) const;
  double ProgressOf(const Aim& aim) const;

  std::vector<Aim> aims_;
  Descriptor ledger_;
  std::array<Account, 2 * kEnumNames<Focus>.size()> accounts_{};
  std::optional<Aim> current_;
};

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_TARGETS_STEERING_H_

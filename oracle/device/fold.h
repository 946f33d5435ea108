// A generic parallel reduction (a fold) of many terms in each of many groups.
// The order of the operations is fixed, so the results are reproducible.

#ifndef TENSORSIFT_ORACLE_DEVICE_FOLD_H_
#define TENSORSIFT_ORACLE_DEVICE_FOLD_H_

#include <cstdint>

#include "oracle/device/walk.h"

namespace tensorsift::reference {

// One launch of a fold. It reduces each group's `terms` terms, or partial
// results, to `parts` partial results, and finishes the group if `parts` is 1.
// Queue::Fold repeats launches until then. The type `Fold` must provide:
// - Partial, a partial result, which is empty when default-constructed;
// - Add(group, terms, partial), which adds the Items `terms` of one group;
// - Merge(partial, other), which adds another partial result;
// - Finish(group, partial), which writes the group's result.
template <typename Fold>
struct FoldKernel {
  using Partial = typename Fold::Partial;

  Fold fold;
  int64_t groups;
  int64_t terms;
  int64_t parts;
  // True if a group's terms are neighbours in memory, and false if the groups
  // are. Neighbouring threads then read neighbouring elements.
  bool terms_are_adjacent;
  // The previous launch's partial results. Null in the first launch.
  const Partial* from;
  Partial* to;

  void operator()(Items items) const {
    for (int64_t item : items) {
      const int64_t digit =
          TakeDigit(item, terms_are_adjacent ? parts : groups);
      const int64_t group = terms_are_adjacent ? item : digit;
      const Items own = {terms_are_adjacent ? digit : item, parts, terms};
      Partial partial{};
      if (from == nullptr) {
        fold.Add(group, own, partial);
      } else {
        for (int64_t term : own)
          fold.Merge(partial, from[group * terms + term]);
      }
      if (parts == 1) {
        fold.Finish(group, partial);
      } else {
        to[group * parts + own.first] = partial;
      }
    }
  }
};

}  // namespace tensorsift::reference

#endif  // TENSORSIFT_ORACLE_DEVICE_FOLD_H_

// Derives from a failing case the cases that lack a given trigger.

#ifndef TENSORSIFT_FUZZ_REDUCE_TRIGGER_H_
#define TENSORSIFT_FUZZ_REDUCE_TRIGGER_H_

#include <string>
#include <vector>

#include "engine/graph/traits.h"
#include "engine/rules/known_issue.h"

namespace tensorsift::reduce {

// Returns the name of the op that decides which engines a valid graph gets, as
// cuDNN numbers its engines by op. Ops that only map or move elements share
// their engines, so for them it returns the name of their family.
std::string MainOpOf(const Topology& topology);

// Returns whether a valid graph meets one of the issue's conditions.
bool MeetsConditionOf(const Topology& topology, const KnownIssue& issue);

// The control of an experiment: a failing case that has been changed to remove
// a suspected trigger.
struct ControlCase {
  Case changed;
  // How many kinds of notable trait were added or removed besides the ones that
  // the issue names.
  int side_effects = 0;
};

// Returns valid cases with the same main op, each one edit away from the valid
// `test_case`, that do not meet the issue's conditions. The least changed come
// first.
std::vector<ControlCase> WithoutTrigger(const Case& test_case,
                                        const KnownIssue& issue);

// Like WithoutTrigger, for a case that needs two edits, such as one with two
// tensors of a wrong type. The results have fewer ops, a lower rank or other
// types. Each either does not meet the issue's conditions or is better
// documented by NVIDIA.
std::vector<ControlCase> WithoutTriggerInTwoEdits(const Case& test_case,
                                                  const KnownIssue& issue);

// Returns the same graph with integers, and with positive values, in place of
// its own data.
std::vector<ControlCase> OnPlainerData(const Case& test_case);
// Returns the same graph with data on which its sums do not round. The result
// is empty if the case already has such data.
std::vector<ControlCase> OnExactData(const Case& test_case);

}  // namespace tensorsift::reduce

#endif  // TENSORSIFT_FUZZ_REDUCE_TRIGGER_H_

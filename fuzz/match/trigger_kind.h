// Groups the traits that one mistake in a kernel turns into triggers, and names
// the op and the data against which a trigger is tested.

#ifndef TENSORSIFT_FUZZ_MATCH_TRIGGER_KIND_H_
#define TENSORSIFT_FUZZ_MATCH_TRIGGER_KIND_H_

#include <set>
#include <string>
#include <vector>

#include "engine/graph/case.h"
#include "engine/graph/traits.h"

namespace tensorsift::match {

// Returns a name that is shared by the traits which one mistake in a kernel
// makes fail. For example, a kernel that assumes a packed tensor is wrong on
// gaps, overlaps and permuted axes alike. A trait in no such group has its own
// id as its kind.
std::string TriggerKindOf(const Trait& trait);
// The trigger kind of all the traits that describe unusual strides.
inline constexpr const char* kStridesKind = "strides";
// Like TriggerKindOf, but tells the strides of inputs, filters and outputs
// apart, because a kernel has separate code to read and to write each.
std::string OperandTriggerKindOf(const Trait& trait);
std::set<std::string> TriggerKindsOf(const std::vector<Trait>& traits);

// Whether the trigger is a way of use that the frontend handles for all
// engines.
bool IsUseOfFrontend(const std::string& kind);
// Whether the trigger is only that the data is not integers.
bool IsOrdinaryData(const std::string& kind);
// Whether the trait is a rank or a type that most graphs could have as well.
bool IsUsualRankOrType(const Trait& trait);

// Returns the ids of the traits that say which operand has unusual strides,
// such as attention's statistics. Kernels read each such operand with separate
// code, so these traits tell bugs apart although no signature has them.
std::set<std::string> OperandStrideTraitsOf(const Topology& topology);

// Returns the op of a valid graph that decides which engines it gets.
const Node& MainNodeOf(const Topology& topology);

// Returns the data pattern on which a valid graph's sums do not round.
Pattern ExactPatternFor(const Topology& topology);

}  // namespace tensorsift::match

#endif  // TENSORSIFT_FUZZ_MATCH_TRIGGER_KIND_H_

// What sets a bug off, and how to take it away from a case.

#ifndef TENSORSIFT_FUZZ_REDUCE_TRIGGER_H_
#define TENSORSIFT_FUZZ_REDUCE_TRIGGER_H_

#include <set>
#include <string>
#include <vector>

#include "engine/graph/traits.h"
#include "engine/rules/known_issue.h"

namespace tensorsift {

// One name for the traits that a single mistake in a kernel answers to: a
// kernel that takes a tensor to be packed is wrong on gaps, overlaps and
// permuted axes alike. For any other trait it is its id.
std::string KindOf(const Trait& trait);
inline constexpr const char* kStridesKind = "strides";
std::set<std::string> KindsIn(const std::vector<Trait>& traits);

// The ids of the traits that say which operand's strides are odd, where other
// code reads that operand. No signature has them, and yet they tell roots
// apart.
std::set<std::string> OddOperandsOf(const Topology& topology);

// The op whose engines a valid graph gets, as engines are numbered by op. For
// the slight ops that share their engines it is the name of their family.
std::string MainOpOf(const Topology& topology);

// Whether a valid graph meets one of the issue's conditions.
bool Meets(const Topology& topology, const KnownIssue& issue);

struct Remedy {
  Case changed;
  // The notable traits that went or came besides those that the issue is about.
  int side_effects = 0;
};

// Valid cases with the same main op, one step from this valid one, that no
// longer meet the issue. The least changed come first.
std::vector<Remedy> WithoutTrigger(const Case& test_case,
                                   const KnownIssue& issue);

// For a case that no single step mends, such as one with two tensors of a wrong
// type: those of fewer ops, a lower rank or other types that no longer meet the
// issue, or that NVIDIA documents better.
std::vector<Remedy> TwoStepsAway(const Case& test_case,
                                 const KnownIssue& issue);

// The same graph on data that is plainer than its own, or on which its sums are
// exact.
std::vector<Remedy> OnPlainerData(const Case& test_case);
std::vector<Remedy> OnExactData(const Case& test_case);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_REDUCE_TRIGGER_H_

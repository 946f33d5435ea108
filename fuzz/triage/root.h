// Decides which findings come from the same bug when no known issue explains
// them. The root of a finding is the reduced finding that it is a variant of.

#ifndef TENSORSIFT_FUZZ_TRIAGE_ROOT_H_
#define TENSORSIFT_FUZZ_TRIAGE_ROOT_H_

#include <map>
#include <set>
#include <string>
#include <vector>

#include "engine/rules/known_issue.h"
#include "fuzz/triage/finding.h"

namespace tensorsift::triage {

// Returns how much of the output the failure gets wrong.
Extent ExtentOf(const judge::Diagnosis& diagnosis);

// Returns the id of the known issue that is derived from the finding with this
// ID.
inline std::string RuleIdOf(const std::string& id) { return "finding-" + id; }

// Returns a known issue whose rule covers these reduced findings, which all
// come from one bug. The first finding gives the issue its id and its title.
KnownIssue KnownIssueFromFindings(const std::vector<const Finding*>& findings);

// Makes `finding` a variant in the cause that `other` represents or belongs to.
void JoinCause(const Finding& other, Match match, Finding& finding);

// An index of reduced findings by their main op and their triggers. It holds
// pointers, so a finding must be removed before it is replaced or destroyed.
class RootIndex {
 public:
  // Add and Remove ignore a finding unless it is reduced, has repeated, and is
  // explained by no known issue or other finding.
  void Add(const Finding& finding);
  void Remove(const Finding& finding);

  // Returns the most specific indexed finding that the two reductions show to
  // be the same bug as `reduced`, or null. Both must have triggers of the same
  // kind, on the same op and engine, and their wrong elements must be alike.
  const Finding* RootOf(const Finding& reduced) const;
  // Returns the most specific indexed finding whose traits the unreduced
  // failure all has, or null. Only an experiment can confirm this guess.
  const Finding* LikelyRootOf(const Finding& raw) const;
  // Returns an indexed finding whose graph has the same ops and traits, if
  // NVIDIA documents both graphs as unsupported, or null. The two may fail on
  // different engines or in different ways, since one missing check explains
  // both.
  const Finding* FindWithSameUnsupportedGraph(const Finding& reduced) const;
  // Makes the finding a variant of whatever the three lookups above find, and
  // returns whether they found anything. For a finding that is raw, or whose
  // reduction was cut short, the match is only likely until it is tested.
  bool AssignToCause(Finding& finding) const;

 private:
  // A finding together with the properties by which it is compared.
  struct Entry {
    const Finding* finding;
    // Empty for an invalid graph.
    std::string main_op;
    // The trigger kinds of the signature's traits.
    std::set<std::string> kinds;
    // The trigger kinds of the traits without which the case was seen to pass.
    std::set<std::string> needed;
    std::set<std::string> operand_stride_traits;
  };
  static Entry EntryFor(const Finding& finding);
  // Returns whether `other` has unusual strides on each operand that `root` has
  // them on. If `root` has no such operand, `other` must have none.
  static bool OperandStridesAgree(const Entry& root, const Entry& other);
  // Returns whether the bug of `root` also accounts for the reduced finding
  // `other`.
  static bool IsRootOf(const Entry& root, const Entry& other);
  // Returns the finding with the longest signature among those that have the
  // main op and kind of failure of `wanted` and that pass `test`, or null.
  template <typename Test>
  const Finding* FindMostSpecific(const Entry& wanted, Test test) const;

  // The indexed findings. Each is in one list, whose key is its main op and one
  // of its trigger kinds.
  std::map<std::string, std::vector<Entry>> roots_;
  // The findings whose graphs cuDNN should have refused, by their ops and
  // traits.
  std::multimap<std::string, const Finding*> by_unsupported_graph_;
};

}  // namespace tensorsift::triage

#endif  // TENSORSIFT_FUZZ_TRIAGE_ROOT_H_

// Whether findings that no known issue explains have one root.

#ifndef TENSORSIFT_FUZZ_TRIAGE_ROOT_H_
#define TENSORSIFT_FUZZ_TRIAGE_ROOT_H_

#include <map>
#include <set>
#include <string>
#include <vector>

#include "engine/rules/known_issue.h"
#include "fuzz/triage/finding.h"

namespace tensorsift {

// How much of its output a failure gets wrong.
Extent ExtentOf(const Diagnosis& diagnosis);

// The id of the rule for the cause with this ID.
inline std::string RuleIdOf(const std::string& id) { return "finding-" + id; }

// The known issue that reduced findings with one root amount to. The first
// gives it its id and its title.
KnownIssue RuleOf(const std::vector<const Finding*>& findings);

// Puts a finding under the cause that another has, or is.
void JoinCause(const Finding& other, Match match, Finding& finding);

// Reduced findings, by what sets them off. It points to them.
class RootIndex {
 public:
  // These two leave a finding alone unless it is reduced, repeats, and belongs
  // to no other cause.
  void Add(const Finding& finding);
  void Remove(const Finding& finding);

  // The narrowest that has the other's root, as far as their reductions show:
  // the other passes without a trigger of the same kind, on the same op and
  // engine, and its wrong elements are alike. Null for none.
  const Finding* RootOf(const Finding& reduced) const;
  // The narrowest whose every trait the failure has. Null for none.
  const Finding* Explaining(const Finding& raw) const;
  // One that fails on another engine or in another way, where both graphs have
  // the same traits and NVIDIA allows neither. One refusal would mend both.
  const Finding* RefusedAlike(const Finding& reduced) const;
  // Makes the finding a variant of whichever of these there is, and says
  // whether there is one. One that is raw, or whose reduction was cut short, is
  // only likely so until it is tested.
  bool Place(Finding& finding) const;

 private:
  struct Root {
    const Finding* finding;
    std::string main_op;
    std::set<std::string> kinds;  // Of its traits.
    std::set<std::string>
        needed;  // Those of the traits that it passed without.
    std::set<std::string> odd_operands;
  };
  static Root RootFor(const Finding& finding);
  static bool OperandsAgree(const Root& root, const Root& other);
  static bool Covers(const Root& root, const Root& other);
  template <typename Test>
  const Finding* Narrowest(const Root& wanted, Test test) const;

  // Each is filed under its main op and one of its kinds.
  std::map<std::string, std::vector<Root>> roots_;
  // By the ops and traits for which they should have been refused.
  std::multimap<std::string, const Finding*> unrefused_;
};

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_TRIAGE_ROOT_H_

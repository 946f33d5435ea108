// Finds the root of a finding: the reduced finding that it is a variant of.

#ifndef TENSORSIFT_FUZZ_TRIAGE_ROOT_H_
#define TENSORSIFT_FUZZ_TRIAGE_ROOT_H_

#include <map>
#include <string>

#include "fuzz/match/compare.h"
#include "fuzz/triage/finding.h"

namespace tensorsift::triage {

// Makes `finding` a variant in the cause that `other` represents or belongs to.
void JoinCause(const Finding& other, Match match, Finding& finding);

// The reduced findings that others may be variants of. The index holds
// pointers, so a finding must be removed before it is replaced or destroyed.
class RootIndex {
 public:
  struct Root : match::Comparison {
    const Finding* finding = nullptr;
  };

  // Ignores a finding unless it is reduced, has repeated, and is explained by
  // no known issue, constraint or other finding.
  void Add(const Finding& finding);
  void Remove(const Finding& finding) { roots_.erase(finding.signature()); }
  bool empty() const { return roots_.empty(); }

  // Returns the most specific of the other findings that match best. Its
  // `finding` is null if none is at least likely.
  Root RootOf(const Finding& finding) const;
  // Makes the finding a variant of its root, and returns whether it has one.
  bool AssignToCause(Finding& finding) const;

 private:
  struct Entry {
    const Finding* finding;
    match::Bug bug;
  };
  std::map<std::string, Entry> roots_;  // By signature.
};

}  // namespace tensorsift::triage

#endif  // TENSORSIFT_FUZZ_TRIAGE_ROOT_H_

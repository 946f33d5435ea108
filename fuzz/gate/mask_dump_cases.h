// Pairs each case of attention with seeded dropout with its mask-dump case: the
// same graph, which also writes out the dropout mask. A program runs the graph
// without the dump, but the oracle can check the results only when it is given
// the mask.

#ifndef TENSORSIFT_FUZZ_GATE_MASK_DUMP_CASES_H_
#define TENSORSIFT_FUZZ_GATE_MASK_DUMP_CASES_H_

#include <set>
#include <vector>

#include "fuzz/gate/results.h"

namespace tensorsift::gate {

class MaskDumpCases {
 public:
  // Pairs the user's own cases among `cases`, which must outlive this object.
  explicit MaskDumpCases(const std::vector<CaseResult>& cases);

  // Whether the case is a single op with dropout that does not dump its mask.
  static bool NeedsMaskDump(const CaseResult& result);
  // Whether another case is this one's graph with the mask dumped.
  bool HasMaskDump(const CaseResult& result) const {
    return with_dump_.contains(&result);
  }
  // Whether the case is the mask-dump case of another.
  bool IsMaskDump(const CaseResult& result) const {
    return dumps_.contains(&result);
  }

  // Whether `verdict`, of the case or of one of its plans, leaves the results
  // unchecked: nothing was executed, or the check was inconclusive and no
  // mask-dump case makes up for that.
  bool LeavesUnchecked(const CaseResult& result, Verdict verdict) const {
    return verdict == Verdict::kPlanned ||
           (verdict == Verdict::kInconclusive && !HasMaskDump(result));
  }

 private:
  std::set<const CaseResult*> with_dump_;
  std::set<const CaseResult*> dumps_;
};

}  // namespace tensorsift::gate

#endif  // TENSORSIFT_FUZZ_GATE_MASK_DUMP_CASES_H_

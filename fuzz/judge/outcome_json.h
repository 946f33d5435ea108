#ifndef TENSORSIFT_FUZZ_JUDGE_OUTCOME_JSON_H_
#define TENSORSIFT_FUZZ_JUDGE_OUTCOME_JSON_H_

// How the judge's results travel between processes.

#include <nlohmann/json.hpp>

#include "fuzz/judge/outcome.h"
#include "fuzz/worker/protocol.h"

namespace tensorsift {

// NOLINTBEGIN(readability-identifier-naming): the library fixes these names.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(WrongMap, dim, cells)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Ruling, verdict, reason, log, signature,
                                   site, wrong)
// The case goes beside it, as text.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Failure, ruling, hits_default_plan, engines,
                                   numerics)
// NOLINTEND(readability-identifier-naming)

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_JUDGE_OUTCOME_JSON_H_

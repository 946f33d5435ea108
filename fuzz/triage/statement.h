// States a finding as a maintainer needs it first: what was expected, what
// happened, and why that is a bug.

#ifndef TENSORSIFT_FUZZ_TRIAGE_STATEMENT_H_
#define TENSORSIFT_FUZZ_TRIAGE_STATEMENT_H_

#include <string>

#include "fuzz/triage/finding.h"

namespace tensorsift::triage {

// The first three fields hold whole sentences of plain text.
struct Statement {
  std::string expected;
  std::string actual;
  std::string why;
  std::string link;  // The document that `why` cites. May be empty.
};

Statement StatementOf(const Finding& finding);

}  // namespace tensorsift::triage

#endif  // TENSORSIFT_FUZZ_TRIAGE_STATEMENT_H_

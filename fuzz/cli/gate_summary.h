#ifndef TENSORSIFT_FUZZ_CLI_GATE_SUMMARY_H_
#define TENSORSIFT_FUZZ_CLI_GATE_SUMMARY_H_

// What `gate` and `merge` print.

#include "fuzz/cli/account.h"
#include "fuzz/gate/decision.h"

namespace tensorsift {

// The summary, and with `json` that on standard error and JSON on standard
// output.
void PrintGate(const GateRun& run, const Decision& decision, bool json);

// Enters the gate in the account. One regression makes it a finding, whatever
// else was left unchecked.
void SettleGate(const GateRun& run, const Decision& decision, Account& account);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_CLI_GATE_SUMMARY_H_

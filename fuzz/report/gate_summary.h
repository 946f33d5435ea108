// A gate's result as text for the terminal, and as the JSON of `gate --json`.

#ifndef TENSORSIFT_FUZZ_REPORT_GATE_SUMMARY_H_
#define TENSORSIFT_FUZZ_REPORT_GATE_SUMMARY_H_

#include <string>

#include <nlohmann/json.hpp>

#include "fuzz/gate/decision.h"

namespace tensorsift {

// With `painted`, the gate's colour is shown in that colour on a terminal.
std::string GateSummary(const GateRun& run, const Decision& decision,
                        bool painted);
nlohmann::json GateJson(const GateRun& run, const Decision& decision);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_REPORT_GATE_SUMMARY_H_

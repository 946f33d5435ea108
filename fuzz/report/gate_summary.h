// A gate's result as text for the terminal, and as the JSON of `gate --json`.

#ifndef TENSORSIFT_FUZZ_REPORT_GATE_SUMMARY_H_
#define TENSORSIFT_FUZZ_REPORT_GATE_SUMMARY_H_

#include <string>

#include <nlohmann/json.hpp>

#include "fuzz/gate/decision.h"

namespace tensorsift::report {

// With `painted`, the gate's colour is shown in that colour on a terminal.
std::string GateSummary(const gate::GateRun& run,
                        const gate::Decision& decision, bool painted);
nlohmann::json GateJson(const gate::GateRun& run,
                        const gate::Decision& decision);

}  // namespace tensorsift::report

#endif  // TENSORSIFT_FUZZ_REPORT_GATE_SUMMARY_H_

#ifndef TENSORSIFT_FUZZ_CLI_GATE_SUMMARY_H_
#define TENSORSIFT_FUZZ_CLI_GATE_SUMMARY_H_

// What `gate` prints.

#include <string>
#include <vector>

#include <absl/status/status.h>
#include <nlohmann/json.hpp>

#include "fuzz/gate/comparison.h"
#include "fuzz/gate/results.h"

namespace tensorsift {

// `status` is why the gate could not be decided.
std::string GateSummary(const Results& results,
                        const std::vector<Remark>& remarks,
                        const absl::Status& status, bool painted,
                        const char* subject = "The gate");
nlohmann::json GateJson(const Results& results,
                        const std::vector<Remark>& remarks,
                        const absl::Status& status);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_CLI_GATE_SUMMARY_H_

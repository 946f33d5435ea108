#ifndef TENSORSIFT_FUZZ_TRIAGE_FINDING_H_
#define TENSORSIFT_FUZZ_TRIAGE_FINDING_H_

#include <cstdint>
#include <string>

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>
#include <nlohmann/json.hpp>

#include "engine/graph/engine.h"
#include "fuzz/judge/outcome.h"

namespace tensorsift {

inline constexpr int kFindingFormat = 1;

// One cause of failures, with a case that shows it.
struct Finding {
  Failure failure;
  int64_t count = 1;  // The failing cases that were put down to it.
  Environment environment;
  // Only the frontend under ASan and UBSan shows it.
  bool needs_host_sanitizers = false;

  const std::string& signature() const { return failure.ruling.signature; }
  // From the signature alone, so the same on every night and host.
  std::string Id() const;
};

// How a finding stands to NVIDIA's documentation, in words.
std::string DescribeStanding(const Graph& graph, Verdict verdict);

// finding.json, which goes with the finding's case.
nlohmann::json ToJson(const Finding& finding);
absl::StatusOr<Finding> ReadFinding(absl::string_view finding_json,
                                    absl::string_view case_json);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_TRIAGE_FINDING_H_

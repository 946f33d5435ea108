#ifndef TENSORSIFT_FUZZ_TRIAGE_FINDING_H_
#define TENSORSIFT_FUZZ_TRIAGE_FINDING_H_

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>
#include <nlohmann/json.hpp>

#include "engine/graph/engine.h"
#include "fuzz/judge/backend.h"

namespace tensorsift {

// How far triage has got with a finding.
enum class Stage : uint8_t {
  kRaw,      // As the fuzzer met it.
  kGrouped,  // Confirmed, and rid of the traits that do not matter.
  kDone,     // Small, and with all of its evidence.
};
template <>
inline constexpr auto kEnumNames<Stage> =
    std::to_array<absl::string_view>({"raw", "grouped", "done"});

// What it takes to see a failure.
enum class Detector : uint8_t { kWorker, kComputeSanitizer, kHostSanitizers };
template <>
inline constexpr auto kEnumNames<Detector> = std::to_array<absl::string_view>(
    {"worker", "compute-sanitizer", "host sanitizers"});

struct PlanRow {
  std::string name;
  std::string verdict;
  bool is_default = false;
};

// One cause of failures, with a case that shows it.
struct Finding {
  Failure failure;
  Environment environment;
  Detector detector = Detector::kWorker;
  Stage stage = Stage::kRaw;
  int64_t count = 1;  // The failing cases that were put down to it.
  // The signatures of unreduced cases that were reduced to this one.
  std::set<std::string> aliases;
  // In fresh workers.
  int attempts = 0;
  int repeats = 0;
  std::string known_as;        // Why it is not new. Empty when it is.
  std::string what_matters;    // In words.
  std::vector<PlanRow> plans;  // In the heuristics' order.
  // Seconds into the campaign at which the first of those cases failed.
  std::optional<double> first_seen;

  const Signature& cause() const { return failure.diagnosis.signature; }
  const std::string& signature() const { return cause().text; }
  // From the signature alone, so the same on every night and host.
  std::string Id() const;
  Documented documented() const;
  bool is_cause() const { return stage != Stage::kRaw && repeats > 0; }
  bool flaky() const { return repeats < attempts; }
};

// Files that go with a finding, by name.
using Attachments = std::map<std::string, std::string>;

// What NVIDIA's documentation says of the graph, in words.
std::string DescribeSupport(const Graph& graph, Verdict verdict,
                            const Backend& backend, const Platform& platform);
std::string DescribeSupport(const Finding& finding);
// "repeats 3 of 3 times in a fresh worker"
std::string DescribeRepeats(const Finding& finding);

// Code that leaves out the failing engines. Empty unless others pass.
std::string DeselectionLines(const Finding& finding);

// finding.json, which goes with the finding's case.
nlohmann::json ToJson(const Finding& finding);
absl::StatusOr<Finding> ReadFinding(absl::string_view finding_json,
                                    absl::string_view case_json);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_TRIAGE_FINDING_H_

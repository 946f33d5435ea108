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
#include "fuzz/triage/attribution.h"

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

// How much of an output is wrong. A fault, or a small output, does not tell.
enum class Extent : uint8_t { kUnknown, kSlight, kIsolated, kWidespread };
template <>
inline constexpr auto kEnumNames<Extent> = std::to_array<absl::string_view>(
    {"unknown", "slight", "isolated", "widespread"});

// The ID of a finding with this signature, on every night and host.
std::string IdOf(absl::string_view signature);

struct PlanRow {
  std::string name;
  std::string verdict;
  bool is_default = false;
};

// The failures with one signature, and a case that shows them. Findings with
// one root are the variants of a cause.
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

  std::vector<std::string> needs;  // It was seen to pass without each of these.
  Extent extent = Extent::kUnknown;  // Before its sizes were shrunk.
  bool cut_short = false;            // A reduction ended at its deadline.
  std::string pytorch;               // Whether PyTorch reaches it, in words.

  std::string known_issue;  // Its id. Empty for none.
  std::string known_title;
  std::vector<std::string> known_releases;
  std::string variant_of;  // The ID that its cause goes by. Empty for its own.
  // How surely it belongs to either, and whether an experiment was made.
  Match match = Match::kLikely;
  bool tested = false;
  std::set<std::string> ruled_out;  // Known issues and causes, by experiment.

  // Scripts may hold its path, from a release that had no variants.
  bool keeps_folder = false;

  // The signature of the baseline's cause that has the same root, if one has.
  std::string baseline_cause;
  // Whether it first appeared in a campaign that had a baseline. Then it is no
  // part of what the user accepted, and a later baseline that has it does not
  // clear it.
  bool came_after_baseline = false;
  // The hash of each file that tensorsift wrote into the finding's folder, by
  // name. Any other file there is the user's.
  std::map<std::string, std::string> files;

  // Sets all that it holds of a known issue. Takes null.
  void TieTo(const KnownIssue* issue, Match how);

  const Signature& cause() const { return failure.diagnosis.signature; }
  const std::string& signature() const { return cause().text; }
  std::string Id() const { return IdOf(signature()); }
  Documented documented() const;
  bool is_cause() const { return stage != Stage::kRaw && repeats > 0; }
  bool is_attributed() const {
    return !known_issue.empty() || !variant_of.empty();
  }
  bool flaky() const { return repeats < attempts; }
};

// Files that go with a finding, by name.
using Attachments = std::map<std::string, std::string>;
// The file that says why there is none of this name, and how it starts.
inline std::string NoteInPlaceOf(const std::string& name) {
  return name + ".txt";
}
inline constexpr const char* kNoReproducer = "There is no such reproducer: ";

// From 0, for wrong values from the default plan of a documented graph, to an
// invalid graph.
int MildnessOf(const Finding& finding);

// What NVIDIA's documentation says of the graph, in words.
std::string DescribeSupport(const Graph& graph, Verdict verdict,
                            const Backend& backend, const Platform& platform);
std::string DescribeSupport(const Finding& finding);
// "repeats 3 of 3 times in a fresh worker"
std::string DescribeRepeats(const Finding& finding);

// Code that leaves out the failing engines. Empty unless others pass.
std::string DeselectionLines(const Finding& finding);

inline constexpr int kFindingFormat = 1;

// finding.json, which goes with the finding's case.
nlohmann::json ToJson(const Finding& finding);
absl::StatusOr<Finding> ReadFinding(absl::string_view finding_json,
                                    absl::string_view case_json);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_TRIAGE_FINDING_H_

// Defines a finding, which is a stored failure together with all that triage
// has learned about it, and its form in finding.json.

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

#include "engine/graph/executor.h"
#include "fuzz/judge/library_spec.h"
#include "fuzz/reduce/detector.h"
#include "fuzz/triage/attribution.h"

namespace tensorsift::triage {

// How far triage has progressed with a finding.
enum class Stage : uint8_t {
  // The case is still as the fuzzer generated it.
  kRaw,
  // The failure has repeated, and the traits that do not matter are removed.
  kGrouped,
  // Triage has ended: the case is shrunk and has its evidence, or else the
  // failure did not repeat.
  kDone,
};
constexpr auto EnumNames(Stage /*unused*/) {
  return std::to_array<absl::string_view>({"raw", "grouped", "done"});
}

// Returns the ID of the finding with this signature. The ID is a hash, and so
// is the same in every campaign and on every host.
std::string IdOf(absl::string_view signature);

// One row of a finding's table of plans: the verdict that a plan got on the
// finding's case.
struct PlanRow {
  std::string name;
  std::string verdict;
  bool is_default = false;
};

// What an earlier release does with a finding's case.
struct BaselineResult {
  std::string release;  // Such as "cuDNN 9.19.0".
  Verdict verdict = Verdict::kPass;
  // Whether the verdict is that of the case before some of its reduction.
  bool is_of_earlier_form = false;
};

// The failures that share one signature, with one case that shows them.
// Findings that come from the same bug form a cause.
struct Finding {
  judge::Failure failure;
  Environment environment;
  reduce::Detector detector = reduce::Detector::kWorker;
  Stage stage = Stage::kRaw;
  // The number of failing cases that were counted under this finding.
  int64_t count = 1;
  // Other signatures that lead to this finding, such as those that its cases
  // had before reduction.
  std::set<std::string> aliases;
  // How often the case was run again in a fresh worker.
  int attempts = 0;
  // How many of those attempts failed in the same way.
  int repeats = 0;
  // Why the finding is not new, as it is shown to the user: "known issue ID" or
  // "in the baseline". Empty for a new finding.
  std::string known_as;
  // Sentences for the report that say which traits the failure depends on.
  std::string what_matters;
  // The plans that were tried on the case, in the heuristics' order.
  std::vector<PlanRow> plans;
  // The seconds into the campaign at which the first of the counted cases
  // failed.
  std::optional<double> first_seen;

  // The triggers: traits without each of which the case was seen to pass.
  std::vector<std::string> needs;
  // How wrong the output was before the case's sizes were shrunk.
  match::Extent extent = match::Extent::kUnknown;
  // Whether a reduction reached its deadline before it had finished.
  bool cut_short = false;
  // A sentence for the report that says whether PyTorch reaches the bug.
  std::string pytorch;
  // A sentence for the report on the same case at a size that people use.
  std::string at_real_size;
  // Set if the case has run on a baseline that is a library.
  std::optional<BaselineResult> on_baseline;

  // The id of the known issue that explains the finding, or empty.
  std::string known_issue;
  // The title of that known issue.
  std::string known_title;
  // The releases on which that known issue was seen, such as "cuDNN 9.19.0".
  std::vector<std::string> known_releases;
  // The latest release before the finding's own on which that known issue's
  // case passed, or empty.
  std::string known_last_working;
  // The ID of the finding that this one is a variant of, or empty.
  std::string variant_of;
  // How surely the finding belongs to `known_issue` or `variant_of`.
  Match match = Match::kLikely;
  // Why it belongs there, as a clause that can follow "because".
  std::string match_reason;
  // Whether `match` needs no further experiment.
  bool tested = false;
  // The ids of the known issues, and of the rules of other causes, that were
  // shown not to explain the finding.
  std::set<std::string> ruled_out;

  // Whether the finding's folder stays in findings/ even while the finding is a
  // variant, because users' scripts may hold that path.
  bool pinned_in_findings_folder = false;

  // The signature of the baseline's cause that comes from the same bug, or
  // empty.
  std::string baseline_cause;
  // Whether the finding first appeared in a campaign that had a baseline. The
  // user never accepted such a finding, so it still needs attention when a
  // later baseline contains it.
  bool came_after_baseline = false;
  // The hash of each file that tensorsift wrote into the finding's folder, by
  // name. Any other file there is the user's.
  std::map<std::string, std::string> files;

  // Attributes the finding to `issue`, by setting `match` and the known_*
  // fields. A null `issue` removes the attribution.
  void SetKnownIssue(const KnownIssue* issue, Match how,
                     std::string reason = "");

  Reduced reduced() const;
  match::Fingerprint TakeFingerprint() const;

  // Returns the signature in its parts, where signature() returns its text.
  const Signature& parsed_signature() const {
    return failure.diagnosis.signature;
  }
  const std::string& signature() const { return parsed_signature().text; }
  std::string Id() const { return IdOf(signature()); }
  const Graph& graph() const { return failure.failing.graph; }
  bool is_raw() const { return stage == Stage::kRaw; }
  // Returns whether the library's documentation lists the graph as supported.
  Documented documented() const;
  // Returns whether the failure has repeated and has been reduced, so that the
  // signature describes a bug.
  bool is_confirmed_and_reduced() const { return !is_raw() && repeats > 0; }
  // Returns whether a known issue or another finding explains this finding.
  bool is_attributed() const {
    return !known_issue.empty() || !variant_of.empty();
  }
  bool flaky() const { return repeats < attempts; }
};

// The contents of the files that go with a finding, by file name.
using Attachments = std::map<std::string, std::string>;
// Returns the name of the note that explains why the reproducer `name` could
// not be written.
inline std::string MissingFileNoteName(const std::string& name) {
  return name + ".txt";
}
// The text with which such a note begins.
inline constexpr const char* kNoReproducer = "There is no such reproducer: ";

// Returns a rank for sorting findings, where lower is more severe. Wrong values
// from the default plan of a documented graph have rank 0, and an invalid graph
// has the highest rank.
int SeverityRankOf(const Finding& finding);

// Returns a phrase that says whether the library's documentation lists the
// graph as supported.
std::string DescribeSupport(const Graph& graph, Verdict verdict,
                            const judge::LibrarySpec& spec,
                            const Platform& platform);
std::string DescribeSupport(const Finding& finding);
// Returns a phrase such as "repeats 3 of 3 times in a fresh worker".
std::string DescribeRepeats(const Finding& finding);

// Returns C++ and Python lines that make cudnn-frontend skip the failing
// engines. The result is empty unless another engine passes, and for
// legacy calls, which do not use the frontend.
std::string DeselectionLines(const Finding& finding);

inline constexpr int kFindingFormat = 4;

// Returns the contents of finding.json. The case is stored separately, in
// case.json.
nlohmann::json ToJson(const Finding& finding);
// Parses the texts of finding.json and case.json, as this or any earlier
// release wrote them.
absl::StatusOr<Finding> ReadFinding(absl::string_view finding_json,
                                    absl::string_view case_json);

}  // namespace tensorsift::triage

#endif  // TENSORSIFT_FUZZ_TRIAGE_FINDING_H_

// Computes a finding's ID and rank, describes it in words, and converts it to
// and from finding.json.

#include "fuzz/triage/finding.h"

#include <algorithm>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/strings/strip.h>

#include "engine/graph/case_json.h"
#include "engine/graph/status_macros.h"
#include "engine/graph/validator.h"
#include "fuzz/system/stored_json.h"
#include "fuzz/triage/title.h"
#include "fuzz/worker/outcome_json.h"
#include "oracle/random.h"

namespace tensorsift::triage {

namespace {

constexpr const char* kKnownIssuePrefix = "known issue ";

// Returns a finding.json of any earlier release in the form that this release
// writes, by adding the keys that it lacks.
nlohmann::json UpgradeFindingJson(nlohmann::json json) {
  for (const char* key : {"needs", "known_releases", "ruled_out"})
    json.emplace(key, nlohmann::json::array());
  for (const char* key :
       {"pytorch", "known_title", "variant_of", "baseline_cause"})
    json.emplace(key, "");
  for (const char* key : {"cut_short", "tested", "came_after_baseline"})
    json.emplace(key, false);
  json.emplace("files", nlohmann::json::object());
  json.emplace("first_seen", nullptr);
  json.emplace("library",
               Name(judge::LibraryOfStoredPlans(json.at("engines"))));
  // Releases without variants/ never moved a triaged finding out of
  // findings/.
  json.emplace("keeps_folder",
               sys::ReadEnumByName<Stage>(json, "stage") != Stage::kRaw);
  if (!json.contains("extent")) {
    const bool is_slight = judge::IsSlightMismatch(
        {.verdict = sys::ReadEnumByName<Verdict>(json, "verdict"),
         .wrong = json.at("wrong_elements")});
    json["extent"] = Name(is_slight ? Extent::kSlight : Extent::kUnknown);
  }
  // Those releases named a known issue only in the words of "known_as".
  const std::string known_as = json.at("known_as");
  absl::string_view issue = known_as;
  const bool is_known = absl::ConsumePrefix(&issue, kKnownIssuePrefix);
  json.emplace("known_issue", is_known ? issue : "");
  json.emplace("match", is_known ? Name(Match::kSame) : "");
  return json;
}

// Reads the keys that say which known issue or cause explains the finding.
void ReadAttribution(const nlohmann::json& json, Finding& finding) {
  json.at("known_as").get_to(finding.known_as);
  json.at("known_issue").get_to(finding.known_issue);
  json.at("known_title").get_to(finding.known_title);
  json.at("known_releases").get_to(finding.known_releases);
  json.at("variant_of").get_to(finding.variant_of);
  json.at("tested").get_to(finding.tested);
  json.at("ruled_out").get_to(finding.ruled_out);
  json.at("baseline_cause").get_to(finding.baseline_cause);
  json.at("came_after_baseline").get_to(finding.came_after_baseline);
  // An unattributed finding has an empty match.
  if (!json.at("match").get<std::string>().empty())
    finding.match = sys::ReadEnumByName<Match>(json, "match");
}

}  // namespace

std::string IdOf(absl::string_view signature) {
  return absl::StrFormat(
      "%010x", oracle::SplitMix(oracle::StableHash(signature)).Next() >> 24);
}

void Finding::SetKnownIssue(const KnownIssue* issue, Match how) {
  if (!known_issue.empty()) known_as.clear();
  known_issue.clear();
  known_title.clear();
  known_releases.clear();
  match = how;
  if (issue == nullptr) return;
  known_issue = issue->id;
  known_as = kKnownIssuePrefix + issue->id;
  known_title = issue->title;
  const judge::LibrarySpec& spec = judge::LibrarySpecOf(issue->library);
  std::set<std::pair<Version, bool>> releases;
  for (const Observation& seen : issue->seen)
    releases.emplace(seen.*spec.observed_version, seen.jit_only);
  for (const auto& [version, jit_only] : releases)
    known_releases.push_back(absl::StrCat(spec.name, " ",
                                          absl::StrJoin(version, "."),
                                          jit_only ? " JIT-only" : ""));
}

int SeverityRankOf(const Finding& finding) {
  constexpr int kSteps = 4;
  const judge::Failure& failure = finding.failure;
  if (FindViolation(failure.failing.graph)) return 3 * kSteps;
  const Documented documented = finding.documented();
  const int surface = documented == Documented::kYes       ? 0
                      : documented == Documented::kUnknown ? 1
                                                           : 2;
  const bool is_wrong = IsWrongKernel(failure.diagnosis.verdict) &&
                        finding.extent != Extent::kSlight;
  return surface * kSteps + (failure.hits_default_plan ? 0 : 2) +
         (is_wrong ? 0 : 1);
}

Documented Finding::documented() const {
  const Topology topology(failure.failing.graph);
  if (FindViolation(topology)) return Documented::kNo;
  return judge::LibrarySpecOf(failure)
      .support(topology, environment.platform())
      .documented();
}

std::string DescribeSupport(const Finding& finding) {
  const judge::Failure& failure = finding.failure;
  return DescribeSupport(failure.failing.graph, failure.diagnosis.verdict,
                         judge::LibrarySpecOf(failure),
                         finding.environment.platform());
}

std::string DescribeSupport(const Graph& graph, Verdict verdict,
                            const judge::LibrarySpec& spec,
                            const Platform& platform) {
  const Topology topology(graph);
  if (FindViolation(topology)) return "invalid; should refuse";
  const Support support = spec.support(topology, platform);
  if (support.documented() == Documented::kYes) return spec.documented_as;
  const std::string rule =
      absl::StrCat(" (", support.source().title, ": ", support.rule(), ")");
  if (support.documented() == Documented::kUnknown)
    return "the documentation does not say whether it is supported" + rule;
  return absl::StrCat("outside the documented surface: ",
                      IsWrongKernel(verdict) ? "accepted and wrong; " : "",
                      "should refuse", rule);
}

std::string DescribeRepeats(const Finding& finding) {
  if (finding.attempts == 0) return "not yet confirmed";
  return absl::StrCat(
      finding.flaky() ? "flaky: " : "", "repeats ", finding.repeats, " of ",
      finding.attempts, " times in a fresh worker",
      finding.detector == reduce::Detector::kWorker
          ? ""
          : absl::StrCat(", under ", Name(finding.detector)),
      finding.failure.failing.run.before.empty() || finding.repeats == 0
          ? ""
          : ", after the cases before it");
}

std::string DeselectionLines(const Finding& finding) {
  const std::vector<std::string>& engines = finding.failure.engines;
  std::set<std::string> names;
  bool others_pass = false;
  for (const PlanRow& plan : finding.plans) {
    const std::string engine(EngineOf(plan.name));
    if (std::ranges::count(engines, engine) == 0) {
      others_pass = others_pass || plan.verdict == Name(Verdict::kPass);
    } else {
      // The frontend matches any part of a plan's name, so "eng7" would
      // deselect eng71 too. The underscore before the knobs prevents that.
      names.insert(
          absl::StrCat("\"", engine, engine == plan.name ? "\"" : "_\""));
    }
  }
  if (names.empty() || !others_pass ||
      !judge::LibrarySpecOf(finding.failure).has_heuristics)
    return "";
  const std::string list = absl::StrJoin(names, ", ");
  return absl::StrCat(
      "// After create_execution_plans and before "
      "check_support:\ngraph.deselect_engines({",
      list, "});\n// In Python: graph.deselect_engines([", list, "])\n");
}

nlohmann::json ToJson(const Finding& finding) {
  const judge::Failure& failure = finding.failure;
  nlohmann::json plans = nlohmann::json::array();
  for (const PlanRow& plan : finding.plans)
    plans.push_back({{"name", plan.name},
                     {"verdict", plan.verdict},
                     {"default", plan.is_default}});
  return {
      {"format", kFindingFormat},
      {"id", finding.Id()},
      {"verdict", Name(failure.diagnosis.verdict)},
      {"signature", finding.signature()},
      {"count", finding.count},
      {"first_seen", finding.first_seen ? nlohmann::json(*finding.first_seen)
                                        : nlohmann::json()},
      {"reason", failure.diagnosis.reason},
      {"site", failure.diagnosis.site},
      {"log", failure.diagnosis.log},
      {"wrong_elements", failure.diagnosis.wrong},
      {"default_plan", failure.hits_default_plan},
      {"library", Name(failure.diagnosis.library)},
      {"engines", failure.engines},
      {"numerical_notes", failure.numerics},
      {"documented", Name(finding.documented())},
      {"detector", Name(finding.detector)},
      {"stage", Name(finding.stage)},
      {"aliases", finding.aliases},
      {"attempts", finding.attempts},
      {"repeats", finding.repeats},
      {"flaky", finding.flaky()},
      {"what_matters", finding.what_matters},
      {"known_as", finding.known_as},
      {"title", TitleOf(finding)},
      {"needs", finding.needs},
      {"extent", Name(finding.extent)},
      {"cut_short", finding.cut_short},
      {"pytorch", finding.pytorch},
      {"known_issue", finding.known_issue},
      {"known_title", finding.known_title},
      {"known_releases", finding.known_releases},
      {"variant_of", finding.variant_of},
      {"match", finding.is_attributed() ? Name(finding.match) : ""},
      {"tested", finding.tested},
      {"ruled_out", finding.ruled_out},
      {"keeps_folder", finding.pinned_in_findings_folder},
      {"baseline_cause", finding.baseline_cause},
      {"came_after_baseline", finding.came_after_baseline},
      {"files", finding.files},
      {"plans", plans},
      {"environment", finding.environment}};
}

absl::StatusOr<Finding> ReadFinding(absl::string_view finding_json,
                                    absl::string_view case_json) {
  Finding finding;
  judge::Failure& failure = finding.failure;
  TS_ASSIGN_OR_RETURN(failure.failing, ParseCase(case_json));
  TS_RETURN_IF_ERROR(sys::ReadStoredJson(
      finding_json, kFindingFormat, [&](const nlohmann::json& stored) {
        const nlohmann::json json = UpgradeFindingJson(stored);
        failure.diagnosis = {.reason = json.at("reason"),
                             .log = json.at("log"),
                             .signature = json.at("signature"),
                             .site = json.at("site"),
                             .wrong = json.at("wrong_elements")};
        failure.diagnosis.verdict =
            sys::ReadEnumByName<Verdict>(json, "verdict");
        finding.detector =
            sys::ReadEnumByName<reduce::Detector>(json, "detector");
        finding.stage = sys::ReadEnumByName<Stage>(json, "stage");
        json.at("default_plan").get_to(failure.hits_default_plan);
        failure.diagnosis.library =
            sys::ReadEnumByName<Library>(json, "library");
        json.at("engines").get_to(failure.engines);
        json.at("numerical_notes").get_to(failure.numerics);
        json.at("count").get_to(finding.count);
        // In the head of a cause, "count" includes the variants' cases.
        finding.count = json.value("own_count", finding.count);
        if (const nlohmann::json& seconds = json.at("first_seen");
            !seconds.is_null())
          finding.first_seen = seconds.get<double>();
        json.at("aliases").get_to(finding.aliases);
        json.at("attempts").get_to(finding.attempts);
        json.at("repeats").get_to(finding.repeats);
        json.at("what_matters").get_to(finding.what_matters);
        json.at("needs").get_to(finding.needs);
        finding.extent = sys::ReadEnumByName<Extent>(json, "extent");
        json.at("cut_short").get_to(finding.cut_short);
        json.at("pytorch").get_to(finding.pytorch);
        json.at("keeps_folder").get_to(finding.pinned_in_findings_folder);
        json.at("files").get_to(finding.files);
        json.at("environment").get_to(finding.environment);
        for (const nlohmann::json& plan : json.at("plans"))
          finding.plans.push_back(
              {plan.at("name"), plan.at("verdict"), plan.at("default")});
        ReadAttribution(json, finding);
      }));
  return finding;
}

}  // namespace tensorsift::triage

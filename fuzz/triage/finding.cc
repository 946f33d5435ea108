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
#include "fuzz/triage/regression.h"
#include "fuzz/triage/title.h"
#include "fuzz/worker/outcome_json.h"
#include "oracle/random.h"

namespace tensorsift::triage {

void VisitFields(PlanRow& plan, auto field) {
  field("name", plan.name);
  field("verdict", plan.verdict);
  field("default", plan.is_default);
}

void VisitFields(BaselineResult& result, auto field) {
  field("release", result.release);
  field("verdict", result.verdict);
  field("before_reduction", result.is_of_earlier_form);
}

// ToJson adds the keys that follow from these.
void VisitFields(Finding& finding, auto field) {
  VisitFields(finding.failure.diagnosis, field);
  field("default_plan", finding.failure.hits_default_plan);
  field("engines", finding.failure.engines);
  field("numerical_notes", finding.failure.numerics);
  field("environment", finding.environment);
  field("detector", finding.detector);
  field("stage", finding.stage);
  field("count", finding.count);
  field("aliases", finding.aliases);
  field("attempts", finding.attempts);
  field("repeats", finding.repeats);
  field("known_as", finding.known_as);
  field("what_matters", finding.what_matters);
  field("plans", finding.plans);
  field("first_seen", finding.first_seen);
  field("needs", finding.needs);
  field("extent", finding.extent);
  field("cut_short", finding.cut_short);
  field("pytorch", finding.pytorch);
  field("at_real_size", finding.at_real_size);
  field("on_baseline", finding.on_baseline);
  field("known_last_working", finding.known_last_working);
  field("known_issue", finding.known_issue);
  field("known_title", finding.known_title);
  field("known_releases", finding.known_releases);
  field("variant_of", finding.variant_of);
  field("match_reason", finding.match_reason);
  field("tested", finding.tested);
  field("ruled_out", finding.ruled_out);
  field("baseline_cause", finding.baseline_cause);
  field("came_after_baseline", finding.came_after_baseline);
  field("files", finding.files);
  field("keeps_folder", finding.pinned_in_findings_folder);
}

namespace {

constexpr const char* kKnownIssuePrefix = "known issue ";

// Turns a finding.json of an earlier format into the present one.
void UpgradeFinding(nlohmann::json& json) {
  sys::AddMissingKeys(
      json, Finding(),
      {"at_real_size", "on_baseline", "known_last_working", "match_reason"});
  if (json["format"] != 1) return;
  sys::AddMissingKeys(json, Finding(),
                      {"needs", "known_releases", "ruled_out", "pytorch",
                       "known_title", "variant_of", "baseline_cause",
                       "cut_short", "tested", "came_after_baseline", "files"});
  sys::AddMissingKeys(json.at("environment"), Environment());
  sys::AddMissingKeys(json.at("numerical_notes"), Numerics());
  sys::AddMissingKeys(json.at("wrong_elements"), judge::WrongMap());
  judge::UpgradeDiagnosis(json, json.at("engines"));
  // Releases without variants/ never moved a triaged finding out of
  // findings/.
  json.emplace("keeps_folder", json.at("stage").get<Stage>() != Stage::kRaw);
  json.emplace("extent", judge::IsSlightMismatch(json)
                             ? match::Extent::kSlight
                             : match::Extent::kUnknown);
  // Those releases named a known issue only in the words of "known_as".
  const std::string known_as = json.at("known_as");
  absl::string_view issue = known_as;
  const bool is_known = absl::ConsumePrefix(&issue, kKnownIssuePrefix);
  json.emplace("known_issue", is_known ? issue : "");
  json.emplace("match", is_known ? Name(Match::kSame) : "");
}

}  // namespace

std::string IdOf(absl::string_view signature) {
  return absl::StrFormat(
      "%010x", oracle::SplitMix(oracle::StableHash(signature)).Next() >> 24);
}

Reduced Finding::reduced() const {
  if (!is_confirmed_and_reduced()) return {};
  return {cut_short ? match::Reduction::kCutShort : match::Reduction::kComplete,
          needs};
}

match::Fingerprint Finding::TakeFingerprint() const {
  if (!is_confirmed_and_reduced()) return match::Fingerprint(failure);
  return match::Fingerprint(failure, reduced().progress, needs, extent);
}

void Finding::SetKnownIssue(const KnownIssue* issue, Match how,
                            std::string reason) {
  match_reason = std::move(reason);
  if (!known_issue.empty()) known_as.clear();
  known_issue.clear();
  known_title.clear();
  known_releases.clear();
  known_last_working.clear();
  match = how;
  if (issue == nullptr) return;
  known_issue = issue->id;
  known_as = kKnownIssuePrefix + issue->id;
  known_title = issue->title;
  const judge::LibrarySpec& spec = judge::LibrarySpecOf(issue->library);
  std::set<std::pair<Version, bool>> releases;
  for (const Observation& seen : issue->seen)
    releases.emplace(seen.version, seen.jit_only);
  for (const auto& [version, jit_only] : releases)
    known_releases.push_back(absl::StrCat(spec.name, " ",
                                          absl::StrJoin(version, "."),
                                          jit_only ? " JIT-only" : ""));
  const Version own =
      ParseVersion(environment.*spec.version).value_or(Version());
  Version latest{};
  for (const Observation& tried : issue->not_seen) {
    if (tried.version < own && tried.jit_only == environment.is_jit_only() &&
        tried.verdicts == std::vector{std::string(Name(Verdict::kPass))})
      latest = std::max(latest, tried.version);
  }
  if (latest != Version())
    known_last_working =
        absl::StrCat(spec.name, " ", absl::StrJoin(latest, "."));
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
                        finding.extent != match::Extent::kSlight;
  return surface * kSteps + (failure.hits_default_plan ? 0 : 2) +
         (is_wrong ? 0 : 1);
}

Documented Finding::documented() const {
  const Topology topology(graph());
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
  if (names.empty() || !others_pass || finding.graph().api == Api::kLegacy ||
      !judge::LibrarySpecOf(finding.failure).has_heuristics)
    return "";
  const std::string list = absl::StrJoin(names, ", ");
  return absl::StrCat(
      "// After create_execution_plans and before "
      "check_support:\ngraph.deselect_engines({",
      list, "});\n// In Python: graph.deselect_engines([", list, "])\n");
}

nlohmann::json ToJson(const Finding& finding) {
  nlohmann::json json = finding;
  json.update({{"format", kFindingFormat},
               {"id", finding.Id()},
               {"title", TitleOf(finding)},
               {"documented", finding.documented()},
               {"flaky", finding.flaky()},
               {"regression", finding.on_baseline
                                  ? nlohmann::json(IsRegression(finding))
                                  : nlohmann::json()},
               {"match", finding.is_attributed() ? Name(finding.match) : ""}});
  return json;
}

absl::StatusOr<Finding> ReadFinding(absl::string_view finding_json,
                                    absl::string_view case_json) {
  Finding finding;
  TS_ASSIGN_OR_RETURN(finding.failure.failing, ParseCase(case_json));
  TS_RETURN_IF_ERROR(sys::ReadStoredJson(
      finding_json, kFindingFormat, [&](nlohmann::json& json) {
        if (json["format"] != kFindingFormat) UpgradeFinding(json);
        json.get_to(finding);
        // In the head of a cause, "count" includes the variants' cases.
        finding.count = json.value("own_count", finding.count);
        // An unattributed finding has an empty match.
        if (!json.at("match").get<std::string>().empty())
          json["match"].get_to(finding.match);
      }));
  return finding;
}

}  // namespace tensorsift::triage

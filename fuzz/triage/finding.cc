#include "fuzz/triage/finding.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include "engine/graph/case_json.h"
#include "engine/graph/status_macros.h"
#include "engine/graph/traits.h"
#include "engine/graph/validator.h"
#include "fuzz/system/stored_json.h"
#include "fuzz/worker/protocol.h"
#include "oracle/random.h"

namespace tensorsift {

std::string Finding::Id() const {
  return absl::StrFormat("%010x",
                         SplitMix(StableHash(signature())).Next() >> 24);
}

std::string DescribeStanding(const Graph& graph, Verdict verdict) {
  const Topology topology(graph);
  if (Validate(topology)) return "an invalid graph: should be refused";
  switch (IsDocumented(topology)) {
    case Documented::kYes:
      return "documented as supported";
    case Documented::kUnknown:
      return "NVIDIA's documentation does not say whether it is supported";
    case Documented::kNo:
      break;
  }
  return absl::StrCat("outside the documented surface: ",
                      IsWrongKernel(verdict) ? "accepted and wrong; " : "",
                      "should refuse");
}

nlohmann::json ToJson(const Finding& finding) {
  const Failure& failure = finding.failure;
  const Topology topology(failure.failing.graph);
  return {{"format", kFindingFormat},
          {"id", finding.Id()},
          {"verdict", Name(failure.ruling.verdict)},
          {"signature", finding.signature()},
          {"count", finding.count},
          {"reason", failure.ruling.reason},
          {"site", failure.ruling.site},
          {"log", failure.ruling.log},
          {"default_plan", failure.hits_default_plan},
          {"documented",
           Name(Validate(topology) ? Documented::kNo : IsDocumented(topology))},
          {"needs_host_sanitizers", finding.needs_host_sanitizers},
          {"environment", finding.environment}};
}

absl::StatusOr<Finding> ReadFinding(absl::string_view finding_json,
                                    absl::string_view case_json) {
  Finding finding;
  TS_ASSIGN_OR_RETURN(finding.failure.failing, ParseCase(case_json));
  std::optional<Verdict> verdict;
  TS_RETURN_IF_ERROR(ReadStoredJson(
      finding_json, kFindingFormat, [&](const nlohmann::json& json) {
        verdict = FromName<Verdict>(json.at("verdict").get<std::string>());
        finding.failure.ruling = {.reason = json.at("reason"),
                                  .log = json.at("log"),
                                  .signature = json.at("signature"),
                                  .site = json.at("site")};
        finding.failure.hits_default_plan = json.at("default_plan");
        finding.count = json.at("count");
        finding.needs_host_sanitizers = json.at("needs_host_sanitizers");
        finding.environment = json.at("environment");
      }));
  if (!verdict)
    return absl::InvalidArgumentError("its verdict is not a known one");
  finding.failure.ruling.verdict = *verdict;
  return finding;
}

}  // namespace tensorsift

#include "fuzz/campaign/case_report.h"

#include "engine/graph/case_json.h"
#include "engine/graph/status_macros.h"
#include "engine/graph/traits.h"
#include "oracle/random.h"

namespace tensorsift {

// NOLINTBEGIN(readability-identifier-naming): the library fixes these names.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Ruling, verdict, reason, log, signature,
                                   site)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CaseReport, verdict, reason, families,
                                   plan_runs, graph_hash, executed_plans,
                                   new_features, case_text, worker_bytes)
// NOLINTEND(readability-identifier-naming)

CaseReport ReportOf(const Case& test_case, const Outcome& outcome) {
  CaseReport report{.verdict = outcome.verdict,
                    .families = FamiliesOf(test_case.graph),
                    .plan_runs = outcome.runs(),
                    .failures = FailuresOf(test_case, outcome)};
  for (const PlanOutcome& plan : outcome.plans) {
    if (plan.runs > 0) report.executed_plans.push_back(plan.name);
  }
  if (!report.executed_plans.empty())
    report.graph_hash = StableHash(FormatCase({.graph = test_case.graph}));
  if (outcome.verdict == Verdict::kHarnessError) {
    report.reason = outcome.reason;
    report.case_text = FormatCase(test_case);
  }
  return report;
}

Message ToMessage(const CaseReport& report) {
  Message message{report, {}};
  for (const Failure& failure : report.failures) {
    message.header["failures"].push_back(
        {{"ruling", failure.ruling}, {"default", failure.hits_default_plan}});
    message.blobs.push_back(FormatCase(failure.failing));
  }
  return message;
}

absl::StatusOr<CaseReport> ReadCaseReport(const Message& message) {
  CaseReport report = message.header;
  for (size_t i = 0; i < message.blobs.size(); ++i) {
    const nlohmann::json& failure = message.header.at("failures").at(i);
    TS_ASSIGN_OR_RETURN(const Case failing, ParseCase(message.blobs[i]));
    report.failures.push_back(
        {failing, failure.at("ruling"), failure.at("default")});
  }
  return report;
}

}  // namespace tensorsift

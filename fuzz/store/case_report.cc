// Summarises a case's outcome as a CaseReport, and converts that to and from a
// message between processes.

#include "fuzz/store/case_report.h"

#include "engine/graph/case_json.h"
#include "engine/graph/status_macros.h"
#include "engine/graph/traits.h"
#include "fuzz/judge/pair_features.h"
#include "fuzz/worker/outcome_json.h"
#include "oracle/random.h"

namespace tensorsift::store {

// NOLINTBEGIN(readability-identifier-naming): the library fixes these names.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CaseReport, verdict, reason, families,
                                   traits, main_family, pair_features, engines,
                                   plan_runs, graph_hash, executed_plans,
                                   new_features, case_text, failures,
                                   worker_bytes, only_lowered, kernels, focus,
                                   time_spent)
// NOLINTEND(readability-identifier-naming)

CaseReport ReportOf(const Case& test_case, const judge::Outcome& outcome) {
  CaseReport report{.verdict = outcome.verdict,
                    .families = FamiliesOf(test_case.graph),
                    .plan_runs = outcome.runs(),
                    .failures = judge::FailuresOf(test_case, outcome)};
  if (outcome.documented) {
    const Topology topology(test_case.graph);
    report.traits = TraitsOf(topology);
    report.main_family = std::string(Name(judge::MainFamilyOf(topology)));
    report.pair_features = judge::PairFeaturesOf(topology);
  }
  for (const PlanOffer& offer : outcome.offers)
    report.engines.emplace(EngineOf(offer.name));
  for (const judge::PlanOutcome& plan : outcome.plans) {
    if (plan.runs > 0) report.executed_plans.push_back(plan.name);
    for (const std::string& kernel : plan.kernels)
      report.kernels.insert(
          oracle::SplitMix(oracle::StableHash(kernel)).Next());
  }
  if (!report.executed_plans.empty())
    report.graph_hash =
        oracle::StableHash(FormatCase({.graph = test_case.graph}));
  if (outcome.verdict == Verdict::kHarnessError) {
    report.reason = outcome.reason;
    report.case_text = FormatCase(test_case);
  }
  return report;
}

sys::Message ToMessage(const CaseReport& report) {
  sys::Message message{report, {}};
  for (const judge::Failure& failure : report.failures)
    message.blobs.push_back(FormatCase(failure.failing));
  return message;
}

absl::StatusOr<CaseReport> ReadCaseReport(const sys::Message& message) {
  CaseReport report = message.header;
  for (size_t i = 0; i < report.failures.size(); ++i) {
    TS_ASSIGN_OR_RETURN(report.failures[i].failing,
                        ParseCase(message.blobs.at(i)));
  }
  return report;
}

}  // namespace tensorsift::store

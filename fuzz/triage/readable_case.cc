// Lists a case's values, and names its tensors by their roles.

#include "fuzz/triage/readable_case.h"

#include <optional>
#include <utility>

#include "engine/graph/case_json.h"
#include "engine/graph/role_names.h"
#include "engine/graph/status_macros.h"
#include "engine/graph/validator.h"
#include "fuzz/reduce/reducer.h"
#include "fuzz/triage/survey.h"
#include "oracle/inputs.h"

namespace tensorsift::triage {

bool StoreValues(Case& test_case) {
  constexpr double kMostElements = 1 << 16;
  const Topology topology(test_case.graph);
  if (FindViolation(topology) || CostOf(topology).elements > kMostElements)
    return false;
  const oracle::Inputs inputs = oracle::MakeInputs(topology, test_case.data);
  for (size_t i = 0; i < inputs.size(); ++i)
    test_case.graph.tensors[i].values = inputs[i];
  return true;
}

absl::Status NameTensors(reduce::Prober& prober, judge::Failure& failure) {
  if (FindViolation(failure.failing.graph) ||
      failure.diagnosis.verdict == Verdict::kHang)
    return absl::OkStatus();
  Case renamed = failure.failing;
  renamed.graph = WithRoleNames(renamed.graph);
  TS_ASSIGN_OR_RETURN(
      std::optional<judge::Failure> repeat,
      FindRepeatOrError(
          renamed, prober.RunFreshIfNeeded(renamed, reduce::PlansLike(failure)),
          failure));
  if (!repeat || judge::IsSlightMismatch(repeat->diagnosis) !=
                     judge::IsSlightMismatch(failure.diagnosis))
    return absl::OkStatus();
  failure.failing.graph = std::move(renamed.graph);
  repeat->diagnosis.signature = failure.diagnosis.signature;
  failure.diagnosis = std::move(repeat->diagnosis);
  return absl::OkStatus();
}

std::string WithNamedTensors(const std::string& case_text) {
  absl::StatusOr<Case> parsed = ParseCase(case_text);
  if (!parsed.ok() || !StoreValues(*parsed)) return case_text;
  parsed->graph = WithRoleNames(parsed->graph);
  return FormatCase(*parsed);
}

}  // namespace tensorsift::triage

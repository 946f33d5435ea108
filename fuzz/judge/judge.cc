#include "fuzz/judge/judge.h"

#include <algorithm>
#include <utility>
#include <vector>

#include <absl/strings/str_cat.h>

#include "engine/graph/traits.h"
#include "engine/graph/validator.h"
#include "fuzz/judge/execution.h"
#include "fuzz/judge/signature.h"
#include "oracle/reference.h"

namespace tensorsift {

namespace {

Outcome Ruled(Ruling ruling) {
  Outcome outcome;
  static_cast<Ruling&>(outcome) = std::move(ruling);
  return outcome;
}

// The frontend accepts some graphs that it then cannot build a plan for.
Outcome JudgeInvalid(Engine& engine, const Graph& graph,
                     const Violation& violation) {
  constexpr size_t kPlansTried = 3;
  absl::StatusOr<std::vector<PlanOffer>> offers = engine.Plan(graph);
  absl::Status status = offers.status();
  if (status.ok() && !engine.environment().gpu.empty()) {
    offers->resize(std::min(offers->size(), kPlansTried));
    for (const PlanOffer& offer : *offers) {
      status = engine.Build(offer.name).status();
      if (status.code() != kDeclined) break;
    }
  }
  if (status.ok()) {
    return Ruled({Verdict::kAcceptedInvalid,
                  absl::StrCat(engine.environment().gpu.empty()
                                   ? "cuDNN's check_support passed"
                                   : "cuDNN built a plan",
                               " in spite of ", violation.ToString())});
  }
  Ruling ruling = Ruling::Of(status, Verdict::kRefused);
  if (ruling.verdict == Verdict::kRefused)
    ruling.reason =
        absl::StrCat("by cuDNN (", ruling.reason, "); the validator says ",
                     violation.ToString());
  return Ruled(ruling);
}

// Whether the plan that a stored case names is among these.
bool Offers(const std::vector<PlanOffer>& offers, const std::string& plan) {
  return std::ranges::find(offers, plan, &PlanOffer::name) != offers.end();
}

Outcome JudgeValid(Engine& engine, const Topology& topology,
                   const Case& test_case, const JudgeOptions& options) {
  const absl::StatusOr<std::vector<PlanOffer>> offers =
      engine.Plan(test_case.graph);
  if (!offers.ok())
    return Ruled(Ruling::Of(offers.status(), Verdict::kUnsupported));

  PlanChoice choice = options.plans;
  // Another cuDNN may lack the plan, and is then tried on all that it has.
  if (choice.kind == PlanChoice::Kind::kAll &&
      Offers(*offers, test_case.run.plan))
    choice = {PlanChoice::Kind::kNamed, test_case.run.plan};
  const std::vector<int> chosen =
      ChoosePlans(*offers, choice, test_case.data.seed);
  if (chosen.empty())
    return Ruled(
        {Verdict::kHarnessError, absl::StrCat("cuDNN offers no plan named ",
                                              choice.name, " for this graph")});

  Outcome outcome;
  outcome.plans_offered = static_cast<int>(offers->size());
  const char* obstacle = nullptr;
  if (engine.environment().gpu.empty()) {
    obstacle = "not executed: there is no GPU";
  } else if (!CostOf(topology).Within(kOracleLimit)) {
    obstacle = "not executed: the graph is too large for the oracle";
  }
  if (obstacle == nullptr) {
    outcome.plans =
        ExecutePlans(engine, topology, test_case, *offers, chosen, options);
  } else {
    for (int index : chosen) {
      outcome.plans.push_back(
          {{Verdict::kPlanned, obstacle}, (*offers)[index].name, index == 0});
      if (choice.kind == PlanChoice::Kind::kFirst) break;
    }
  }
  for (PlanOutcome& plan : outcome.plans) {
    if (IsFinding(plan.verdict))
      plan.signature = SignatureOf(topology, plan, plan.name);
  }
  const PlanOutcome& worst =
      *std::ranges::min_element(outcome.plans, {}, &PlanOutcome::verdict);
  static_cast<Ruling&>(outcome) = static_cast<const Ruling&>(worst);
  if (worst.verdict < Verdict::kPass)
    outcome.reason = absl::StrCat(worst.name, ": ", worst.reason);
  if (worst.verdict == Verdict::kPass) {
    const auto passed = std::ranges::count(outcome.plans, Verdict::kPass,
                                           &PlanOutcome::verdict);
    outcome.reason = absl::StrCat("every check held on ", passed,
                                  passed == 1 ? " plan" : " plans");
  }
  return outcome;
}

}  // namespace

Outcome Judge(Engine& engine, const Case& test_case,
              const JudgeOptions& options) {
  if (test_case.target == Target::kMlir) {
    return Ruled({Verdict::kHarnessError,
                  "the case asks for the target mlir, and this build has no "
                  "MLIR engine"});
  }
  const Topology topology(test_case.graph);
  const MaybeViolation violation = Validate(topology);
  if (violation && (options.guarded || !violation->visible_to_engine)) {
    return Ruled({Verdict::kRefused,
                  absl::StrCat("by the validator: ", violation->ToString())});
  }
  Outcome outcome = violation
                        ? JudgeInvalid(engine, test_case.graph, *violation)
                        : JudgeValid(engine, topology, test_case, options);
  if (!violation) outcome.documented = IsDocumented(topology);
  if (IsFinding(outcome.verdict) && outcome.signature.empty())
    outcome.signature = SignatureOf(topology, outcome, "");
  if (topology.Has(Family::kMma) && !test_case.target)
    absl::StrAppend(
        &outcome.reason,
        " (as a matmul and an add on cuDNN: this build has no MLIR engine)");
  return outcome;
}

}  // namespace tensorsift

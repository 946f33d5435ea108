// Chooses the library for a case, has the case planned and executed there, and
// assembles its outcome.

#include "fuzz/judge/judge.h"

#include <algorithm>
#include <utility>
#include <vector>

#include <absl/strings/str_cat.h>

#include "engine/graph/edits.h"
#include "engine/graph/status_macros.h"
#include "engine/graph/validator.h"
#include "fuzz/judge/execution.h"
#include "fuzz/judge/library_spec.h"
#include "fuzz/judge/signing.h"

namespace tensorsift::judge {

namespace {

// Adds the chosen plans' outcomes to the planning. Plans that cannot be
// executed here get the verdict `planned`.
void Execute(Executor& executor, const Topology& topology,
             const Case& test_case, const JudgeOptions& options,
             Planning& planning) {
  std::vector<PlanOutcome>& plans = planning.outcome.plans;
  const bool only_plans = options.plans.kind == PlanChoice::Kind::kNone;
  const bool has_work =
      !executor.environment().gpu.empty() ||
      (!only_plans && std::ranges::any_of(planning.planned.offers,
                                          &PlanOffer::runtime_compiled));
  if (planning.obstacle == nullptr && has_work) {
    std::ranges::move(ExecutePlans(executor, topology, test_case,
                                   planning.planned, planning.chosen, options),
                      std::back_inserter(plans));
    return;
  }
  const std::string reason = absl::StrCat(
      "not executed: ",
      planning.obstacle == nullptr ? "there is no GPU" : planning.obstacle);
  for (int index : planning.chosen) {
    const std::string& name = planning.planned.offers[index].name;
    if (options.plans.kind == PlanChoice::Kind::kUsed && index > 0 &&
        std::ranges::count(test_case.used, name) == 0)
      continue;
    plans.push_back({{Verdict::kPlanned, reason}, name, index == 0});
    if (options.plans.kind == PlanChoice::Kind::kFirst) break;
  }
}

// Warns about each plan that the captured program used and that does not build.
// On another release the program would fall back to the default plan. On the
// release that it ran on, the plan is marked as not executed, because what the
// program runs has not been checked.
void NoteUsedPlansNotBuilt(const Case& test_case,
                           const Environment& environment, Outcome& outcome) {
  for (PlanOutcome& plan : outcome.plans) {
    if (plan.verdict != Verdict::kUnsupported ||
        std::ranges::count(test_case.used, plan.name) == 0)
      continue;
    const std::string sentence = absl::StrCat(
        "the program used the plan ", plan.name, ", which does not build here");
    outcome.warnings.push_back(absl::StrCat(sentence, " (", plan.reason, ")"));
    if (test_case.used_on != environment.cudnn) continue;
    plan.verdict = Verdict::kPlanned;
    plan.reason =
        absl::StrCat("not executed: ", sentence, " (", plan.reason, ")");
  }
}

// Whether no check of the plan has failed, though it has run.
bool HasHeld(const PlanOutcome& plan) {
  return plan.verdict == Verdict::kPass ||
         plan.verdict == Verdict::kInconclusive;
}

// Completes the check of a case whose dropout mask is hidden. Each plan that
// has held to the bounds that cover every mask takes the result that it gets on
// the same case without dropout.
void JudgeWithoutDropout(const LibrarySpec& spec, Executor& executor,
                         Case test_case, JudgeOptions options,
                         Outcome& outcome) {
  for (Op& op : test_case.graph.ops) EraseAttribute(op, "dropout");
  const Topology topology(test_case.graph);
  options.on_progress = nullptr;
  std::optional<Planning> planning =
      spec.plan(executor, topology, test_case, options);
  const auto undecided = [&](const std::string& name) {
    return std::ranges::find_if(outcome.plans, [&](const PlanOutcome& plan) {
      return plan.name == name && HasHeld(plan);
    });
  };
  if (!planning) return;
  std::erase_if(planning->chosen, [&](int index) {
    return undecided(planning->planned.offers[index].name) ==
           outcome.plans.end();
  });
  options.plans = {PlanChoice::Kind::kAll};
  Execute(executor, topology, test_case, options, *planning);
  for (const PlanOutcome& twin : planning->outcome.plans) {
    const auto plan = undecided(twin.name);
    if (plan == outcome.plans.end() || twin.verdict == Verdict::kUnsupported ||
        twin.verdict == Verdict::kPlanned) {
      continue;
    }
    static_cast<Diagnosis&>(*plan) = twin;
    plan->data = twin.data;
    plan->runs += twin.runs;
    if (IsFinding(twin.verdict)) plan->detail = Detail::kWithoutDropout;
    if (twin.verdict != Verdict::kPass)
      absl::StrAppend(&plan->reason, ", on the same case without dropout");
  }
  outcome.warnings.emplace_back(
      "cuDNN hides the dropout mask, so what depends on it was held to bounds "
      "that cover every mask, and was checked closely without dropout");
}

// Judges the case on one library. Fails as not found when that library is not
// available or cannot try the case.
absl::StatusOr<Outcome> JudgeOn(const LibrarySpec& spec, Executor& executors,
                                const Case& test_case,
                                const JudgeOptions& options) {
  TS_ASSIGN_OR_RETURN(Executor * executor, executors.For(spec.library));
  const Topology topology(test_case.graph);
  std::optional<Planning> planning =
      spec.plan(*executor, topology, test_case, options);
  if (!planning)
    return absl::NotFoundError(
        absl::StrCat("there is no ", spec.name,
                     " here, and no stored kernel for this graph"));
  if (!planning->chosen.empty())
    Execute(*executor, topology, test_case, options, *planning);
  Outcome& outcome = planning->outcome;
  if (std::ranges::any_of(outcome.plans, HasHeld) && HidesDropoutMask(topology))
    JudgeWithoutDropout(spec, *executor, test_case, options, outcome);
  outcome.library = spec.library;
  outcome.api = planning->planned.offers.empty() ? test_case.graph.api
                                                 : planning->planned.api;
  for (PlanOutcome& plan : outcome.plans) {
    plan.library = outcome.library;
    plan.api = outcome.api;
  }
  outcome.offers = planning->planned.offers;
  outcome.warnings.insert(outcome.warnings.begin(),
                          planning->planned.warnings.begin(),
                          planning->planned.warnings.end());
  if (!FindViolation(topology))
    outcome.documented =
        spec.support(topology, executor->environment().platform()).documented();
  NoteUsedPlansNotBuilt(test_case, executor->environment(), outcome);
  if (!outcome.plans.empty()) {
    SummarizePlans(topology, test_case.data.pattern, outcome);
  } else if (IsFinding(outcome.verdict)) {
    outcome.signature =
        SignatureOf(topology, test_case.data.pattern, outcome, {});
  }
  return std::move(outcome);
}

}  // namespace

// The recursion is one level deep, as a case in `before` has no `before`
// itself.
// NOLINTNEXTLINE(misc-no-recursion)
Outcome Judge(Executor& executor, const Case& test_case,
              const JudgeOptions& options) {
  for (const Case& earlier : test_case.run.before) {
    // Earlier cases run with a campaign's options. Their verdicts are ignored,
    // as only the state that they leave in the worker matters.
    Outcome outcome = Judge(executor, earlier,
                            {.plans = {PlanChoice::Kind::kSample},
                             .guard = options.guard,
                             .vary_data = true,
                             .retry_faults_on_plain_buffers = false});
    if (outcome.verdict == Verdict::kHarnessError) return outcome;
  }
  const LibrarySpec& spec = LibrarySpecOf(test_case);
  absl::StatusOr<Outcome> outcome = JudgeOn(spec, executor, test_case, options);
  if (outcome.ok()) return *std::move(outcome);
  if (!spec.stand_in)
    return {{Verdict::kUnsupported,
             absl::StrCat("the case is for ", spec.name, ", and ",
                          outcome.status().message())}};
  const std::string lacking(outcome.status().message());
  if (test_case.library || !absl::IsNotFound(outcome.status()))
    return {{Verdict::kHarnessError,
             absl::StrCat("the case is for the target ", Name(spec.library),
                          ", and ", lacking)}};
  outcome =
      JudgeOn(LibrarySpecOf(*spec.stand_in), executor, test_case, options);
  if (!outcome.ok()) return {{Verdict::kUnsupported, lacking}};
  absl::StrAppend(&outcome->reason, " (",
                  outcome->documented ? spec.stand_in_note : "", lacking, ")");
  return *std::move(outcome);
}

}  // namespace tensorsift::judge

// Chooses each library's cases and plans from what the captures say of the
// program, and notes what they leave open.

#include "fuzz/gate/side_choice.h"

#include <algorithm>
#include <utility>

#include <absl/strings/str_cat.h>

namespace tensorsift::gate {

void SideChoice::SetObserved(const std::vector<CapturedFolder>& on_baseline,
                             const std::vector<CapturedFolder>& on_candidate) {
  candidate_ =
      ObservedSide(cases_, on_candidate, captures_, releases_.candidate);
  baseline_ = ObservedSide(cases_, on_baseline, captures_, releases_.baseline);
  AddTriedGraphs(candidate_, baseline_);
  const auto is_on_neither = [&](const CaseResult& entry) {
    return std::ranges::count(candidate_.cases, entry.name, &CaseResult::name) +
               std::ranges::count(baseline_.cases, entry.name,
                                  &CaseResult::name) ==
           0;
  };
  if (const auto idle = std::ranges::count_if(cases_, is_on_neither); idle > 0)
    run_.notes.push_back(
        absl::StrCat("Cases that the program executed on neither release, "
                     "and that were not run: ",
                     idle));
  for (const auto& [path, record] : on_candidate)
    run_.coverage.Add(path, record, cases_);
  for (const CapturedFolder& folder : on_baseline) {
    for (const importer::CapturedRun& run : folder.record) {
      if (run.left_out.empty() || !run_.coverage.left_out.empty()) continue;
      run_.notes.push_back(
          "Part of the program's run on the baseline was left out: " +
          run.left_out.front().reason);
      return;
    }
  }
}

absl::Status SideChoice::Choose(const std::vector<CaseResult>& all) {
  const std::string& version = releases_.candidate;
  const std::vector<CapturedFolder> on_candidate = RunsOn(captures_, version);
  const std::vector<CapturedFolder> on_baseline =
      RunsOn(captures_, releases_.baseline);
  const bool knows_baseline =
      releases_.can_run_baseline
          ? !on_baseline.empty() && releases_.baseline != version
          : run_.baseline && run_.baseline->program;
  if (knows_baseline && !on_candidate.empty() && !run_.is_shard &&
      !config_.host_only &&
      config_.plans.value_or(GatePlans::kUsed) == GatePlans::kUsed) {
    SetObserved(on_baseline, on_candidate);
    return absl::OkStatus();
  }
  if (run_.baseline && run_.baseline->program)
    return absl::FailedPreconditionError(
        "the baseline holds only the plans that a program ran, so this gate "
        "needs that program too, after --");
  candidate_ = baseline_ = {cases_};
  for (const auto& [path, record] : captures_)
    run_.coverage.Add(path, record, all);
  if (!captures_.empty() && !config_.baseline.empty() && !config_.host_only)
    run_.notes.push_back(absl::StrCat(
        "The program was not captured on both releases, so ",
        config_.plans.value_or(GatePlans::kAll) == GatePlans::kAll
            ? "every plan that it could pick was checked"
            : "the choice of plans assumes that it takes cuDNN's default"));
  if (MayPickAnyPlan(all, all)) WidenToAllPlans();
  return absl::OkStatus();
}

bool SideChoice::WidenToAllPlans() {
  if (config_.plans != GatePlans::kUsed || !releases_.can_run_baseline ||
      config_.host_only)
    return false;
  bool has_changed = false;
  for (CaseResult& entry : candidate_.cases) {
    if (entry.FallsBackToDefault() &&
        run_.coverage.calls_by_case.contains(entry.Key()))
      has_changed |=
          std::exchange(entry.plans, GatePlans::kAll) != GatePlans::kAll;
  }
  if (!has_changed) return false;
  baseline_ = candidate_;
  run_.notes = {
      "The program was not captured on both releases, and it autotunes or "
      "passes over default plans, so every plan that it could pick was "
      "checked"};
  return true;
}

}  // namespace tensorsift::gate

// Collects the plans to block from saved results, from fresh runs and from
// known issues, and checks what blocking them costs.

#include "fuzz/errata/make_errata.h"

#include <algorithm>
#include <utility>

#include <absl/strings/str_cat.h>

#include "engine/graph/status_macros.h"
#include "engine/graph/validator.h"
#include "engine/rules/live_issues.h"
#include "fuzz/gate/mask_dump_cases.h"
#include "fuzz/gate/runner.h"
#include "fuzz/judge/exposure.h"
#include "fuzz/report/errata.h"

namespace tensorsift::errata {
namespace {

class ErrataBuilder {
 public:
  void AddSaved(gate::Results saved) {
    sm_ = saved.environment.platform().sm;
    const bool has_own = std::ranges::count(saved.cases, gate::Origin::kUser,
                                            &gate::CaseResult::origin) > 0;
    for (gate::CaseResult& result : saved.cases) {
      if (has_own && result.origin != gate::Origin::kUser) continue;
      BlockFailures(result);
      results_.push_back(std::move(result));
    }
  }

  absl::Status RunAndAdd(const setup::RunConfig& config,
                         std::vector<gate::CaseResult> cases) {
    TS_ASSIGN_OR_RETURN(const KnownIssues all_issues, config.LoadKnownIssues());
    TS_ASSIGN_OR_RETURN(const auto worker,
                        setup::OpenWorker(config, /*libraries=*/{}));
    const Environment environment = worker->environment();
    const KnownIssues issues = LiveIssuesOn(all_issues, environment.platform());
    sm_ = environment.platform().sm;
    made_.lacked_gpu = environment.gpu.empty();
    setup::AnnounceEnvironment(
        environment,
        ": nothing is executed, so the rules come from known "
        "issues and from the plans that findings name");
    // Every plan runs, because the plan that replaces a blocked one must be
    // right too.
    SetPlanChoice(gate::GatePlans::kAll, cases);
    sys::Progress progress("errata");
    worker::WorkerPool workers(*worker, config.worker);
    TS_ASSIGN_OR_RETURN(
        const std::vector<gate::Results> results,
        gate::RunCases({{&workers, /*guard=*/nullptr, &cases,
                         gate::AddStage(progress, "", cases, environment)}},
                       config.jobs));
    const gate::Results& ran = results.front();
    const gate::MaskDumpCases mask_dumps(ran.cases);
    for (const gate::CaseResult& result : ran.cases) {
      if (result.verdict == Verdict::kHarnessError)
        return absl::InternalError(absl::StrCat(
            "the harness failed on ", result.name, ": ", result.reason));
      BlockFailures(result);
      if (const std::string& plan = result.test_case.run.plan;
          result.runs == 0 && !plan.empty())
        Block(result, plan, /*whole_engine=*/false, "the case names this plan");
      BlockKnownIssues(*worker, issues, result);
      results_.push_back(result);
      if (!made_.lacked_gpu &&
          mask_dumps.LeavesUnchecked(result, result.verdict))
        made_.not_checked.push_back({result.name, "", result.reason});
    }
    return absl::OkStatus();
  }

  ErrataResult Finish() {
    for (const gate::CaseResult& result : results_) WarnOfLostPlans(result);
    made_.file = errata_.ToJson(sm_);
    made_.rules = errata_.size();
    return std::move(made_);
  }

 private:
  void Block(const gate::CaseResult& result, const std::string& plan,
             bool whole_engine, const std::string& why) {
    if (result.test_case.graph.api == Api::kLegacy) {
      made_.not_expressed.push_back(
          {result.name, plan,
           "an errata file has no rule for a legacy call, because only "
           "cudnn-frontend reads the file"});
      return;
    }
    const absl::Status status =
        errata_.Block(result.test_case.graph, plan, whole_engine,
                      absl::StrCat(result.name, ": ", why));
    if (!status.ok())
      made_.not_expressed.push_back(
          {result.name, plan, std::string(status.message())});
  }

  void BlockFailures(const gate::CaseResult& result) {
    for (const gate::CaseFailure& failure : result.failures) {
      // A program skips a plan that does not compile without being told.
      if (failure.diagnosis.verdict == Verdict::kCompileError) continue;
      const std::string why(Name(failure.diagnosis.verdict));
      if (failure.plans.empty()) Block(result, "", false, why);
      for (const std::string& plan : failure.plans)
        Block(result, plan, false, why);
    }
  }

  // Blocks the engines of each known issue that may hit a plan which the
  // program runs. An issue whose plans were seen to fail is skipped, because
  // just those plans are blocked already.
  void BlockKnownIssues(worker::WorkerClient& worker, const KnownIssues& issues,
                        const gate::CaseResult& result) {
    const Topology topology(result.test_case.graph);
    if (FindViolation(topology)) return;
    const std::optional<Version> version =
        ParseVersion(worker.environment().cudnn);
    judge::ExposureFinder exposures(result.test_case, version,
                                    [&] { return &worker; });
    for (const KnownIssue* issue : IssuesMatching(topology, issues)) {
      const bool has_shown = std::ranges::any_of(
          result.failures, [&](const gate::CaseFailure& failure) {
            return std::ranges::any_of(
                failure.plans, [&](const std::string& plan) {
                  return issue->Covers(plan, failure.diagnosis.api);
                });
          });
      if (has_shown || !judge::MayBeHit(exposures.To(*issue))) continue;
      if (issue->engines.empty() && !issue->depends_on_data)
        made_.not_expressed.push_back(
            {result.name, "", "no plan is safe from " + issue->ToString()});
      for (const std::string& engine : issue->engines)
        Block(result, engine, /*whole_engine=*/true,
              "known issue " + issue->id);
    }
  }

  // Warns if the rules block all of a case's passing plans, or its default plan
  // although that passed.
  void WarnOfLostPlans(const gate::CaseResult& result) {
    const std::string default_plan = result.default_plan.value_or("");
    const auto is_blocked = [&](const std::string& plan) {
      return errata_.Blocks(result.test_case.graph, plan);
    };
    const bool is_hit =
        std::ranges::any_of(result.passing_plans, is_blocked) ||
        std::ranges::any_of(
            result.failures, [&](const gate::CaseFailure& failure) {
              return std::ranges::any_of(failure.plans, is_blocked);
            });
    if (is_hit && std::ranges::all_of(result.passing_plans, is_blocked)) {
      made_.warnings.push_back(result.name +
                               " is left with no plan that was seen to pass");
    } else if (is_blocked(default_plan) &&
               std::ranges::count(result.passing_plans, default_plan) > 0) {
      made_.warnings.push_back(
          absl::StrCat(result.name, " loses its default plan ", default_plan,
                       " too, although that passed"));
    }
  }

  report::Errata errata_;
  int sm_ = 0;  // The compute capability of the GPU that the plans failed on.
  std::vector<gate::CaseResult> results_;
  ErrataResult made_;
};

}  // namespace

absl::StatusOr<ErrataResult> MakeErrata(ErrataConfig config) {
  ErrataBuilder builder;
  for (gate::Results& saved : config.saved) builder.AddSaved(std::move(saved));
  if (!config.cases.empty())
    TS_RETURN_IF_ERROR(builder.RunAndAdd(config, std::move(config.cases)));
  return builder.Finish();
}

}  // namespace tensorsift::errata

#include <algorithm>
#include <iostream>
#include <map>
#include <optional>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "engine/graph/status_macros.h"
#include "engine/ops/mma_instruction.h"
#include "engine/rules/live_issues.h"
#include "fuzz/cli/case_files.h"
#include "fuzz/cli/commands.h"
#include "fuzz/cli/replay_issues.h"
#include "fuzz/cli/replay_timing.h"
#include "fuzz/cli/terminal.h"
#include "fuzz/gate/case_weight.h"
#include "fuzz/gate/dropout_twins.h"
#include "fuzz/judge/backend.h"
#include "fuzz/judge/judge.h"
#include "fuzz/system/clock.h"
#include "fuzz/system/heap.h"
#include "fuzz/system/progress.h"
#include "fuzz/system/stored_json.h"
#include "fuzz/triage/finding.h"
#include "fuzz/worker/pool.h"
#include "fuzz/worker/protocol.h"

namespace tensorsift {

namespace {

// Why the outcome says nothing of whether cuDNN gets the case right. Empty if
// it does say so, or if only planning was asked for. A refusal by a cuDNN that
// has all of its engines is an answer too.
std::string WhyNotChecked(const CaseResult& entry, const Outcome& outcome,
                          const Environment& environment, bool plans_only,
                          const DropoutTwins& twins) {
  if (outcome.verdict == Verdict::kHarnessError) return outcome.reason;
  if (IsFinding(outcome.verdict) || plans_only) return "";
  const bool depends_on_gpu = outcome.verdict == Verdict::kPlanned ||
                              (outcome.verdict == Verdict::kUnsupported &&
                               TargetOf(entry.test_case) == Target::kCudnn);
  if (environment.gpu.empty() && depends_on_gpu)
    return "there is no GPU; --host-only asks for planning alone";
  for (const PlanOutcome& plan : outcome.plans) {
    if (plan.verdict == Verdict::kPlanned ||
        (plan.verdict == Verdict::kInconclusive &&
         twins.TwinOf(entry) == nullptr))
      return absl::StrCat("plan ", plan.name, " is ", Name(plan.verdict), ": ",
                          plan.reason);
  }
  return "";
}

nlohmann::json ToJson(const Path& file, const Outcome& outcome,
                      const Environment& environment) {
  nlohmann::json plans = nlohmann::json::array();
  for (const PlanOutcome& plan : outcome.plans) {
    plans.push_back({{"name", plan.name},
                     {"verdict", Name(plan.verdict)},
                     {"reason", plan.reason},
                     {"signature", plan.signature.text},
                     {"default", plan.is_default},
                     {"runs", plan.runs},
                     {"bound_used", plan.bound_used}});
  }
  return {{"case", file.string()},
          {"verdict", Name(outcome.verdict)},
          {"reason", outcome.reason},
          {"signature", outcome.signature.text},
          {"documented", Name(outcome.documented.value_or(Documented::kNo))},
          {"plans", plans},
          {"sampled", false},  // What runs is compared whole.
          {"log", outcome.log},
          {"warnings", outcome.warnings},

          {"environment", environment}};
}

void Print(const Path& file, const Case& test_case, const Outcome& outcome,
           const Explanation& explanation, const Platform& platform) {
  constexpr int kPlansListed = 8;
  std::cout << Printable(file.string()) << ": " << Paint(outcome.verdict)
            << "\n  " << Printable(outcome.reason) << "\n";
  for (const std::string& warning : outcome.warnings)
    std::cout << "  warning: " << Printable(warning) << "\n";
  if (!IsFinding(outcome.verdict)) return;
  const Backend& backend =
      BackendOf(EnginesFailingLike(outcome, outcome.plans));
  std::cout << "  signature: " << Printable(outcome.signature.text)
            << "\n  graph: "
            << DescribeSupport(test_case.graph, outcome.verdict, backend,
                               platform)
            << "\n";
  std::cout << Describe(explanation);
  if (outcome.plans.empty() || !backend.has_heuristics) return;
  std::vector<std::string> failing;
  bool hits_default = false;
  for (const PlanOutcome& plan : outcome.plans) {
    if (!IsFinding(plan.verdict)) continue;
    failing.push_back(plan.name);
    hits_default = hits_default || plan.is_default;
  }
  std::cout << "  plans: " << failing.size() << " of " << outcome.plans.size()
            << " tried fail, the default "
            << (hits_default ? "among them" : "not among them") << ": ";
  if (failing.size() > kPlansListed) {
    failing.resize(kPlansListed);
    failing.emplace_back("...");
  }
  std::cout << absl::StrJoin(failing, ", ") << "\n";
}

}  // namespace

absl::Status ReplayCommand(const ReplayArguments& arguments, Account& account) {
  KeepFreedMemory();
  TS_ASSIGN_OR_RETURN(const KnownIssues all_issues,
                      arguments.engine.LoadKnownIssues());
  std::vector<Path> files;
  Results given;
  for (auto& [file, test_case] : LoadCases(arguments.cases, account)) {
    if (!arguments.plans.empty()) test_case.run.plan.clear();
    files.push_back(file);
    given.cases.push_back({file, Origin::kUser, std::move(test_case)});
  }
  const std::vector<CaseResult>& cases = given.cases;
  if (cases.empty()) return absl::OkStatus();
  const DropoutTwins twins(given);

  EngineArguments engine_arguments = arguments.engine;
  if (arguments.host_only)
    engine_arguments.worker.variables[kVisibleDevices] = "";
  const bool plans_only = arguments.host_only || ChosenGpuProfile() != nullptr;
  const bool needs_mlir =
      std::ranges::any_of(cases, [](const CaseResult& entry) {
        return TargetOf(entry.test_case) == Target::kMlir;
      });
  TS_ASSIGN_OR_RETURN(const auto worker,
                      OpenWorker(engine_arguments, needs_mlir));
  const Environment environment = worker->environment();
  const KnownIssues issues = IssuesOn(all_issues, environment.platform());
  if (arguments.timing && environment.gpu.empty())
    return absl::FailedPreconditionError(
        "there is no GPU, and --timing asks for one");

  std::cerr << Describe(environment)
            << (environment.gpu.empty()
                    ? ": graphs are planned, and no kernel is executed\n"
                    : "\n");

  const JudgeOptions options{
      .plans = arguments.plans.empty() ? PlanChoice()
                                       : PlanChoice::Parse(arguments.plans),
      .guard = arguments.engine.guarded ? &issues : nullptr,
      .vary_data = arguments.plans == "sample"};
  std::vector<Outcome> outcomes(cases.size());
  std::vector<Explanation> explanations(cases.size());
  std::vector<nlohmann::json> times(cases.size());
  std::map<Verdict, int> counts;
  std::vector<double> weights;
  weights.reserve(cases.size());
  for (const CaseResult& entry : cases)
    weights.push_back(WeightOf(entry.test_case, environment));
  std::optional<Progress> progress(std::in_place, "replay");
  const Progress::Stage stage =
      progress->AddStage("", "cases", weights, {files.begin(), files.end()});
  std::vector<PlanTimes> plan_times(cases.size());
  const auto deliver = [&](size_t i) {
    const Outcome outcome = std::move(outcomes[i]);
    ++counts[outcome.verdict];
    const std::string not_checked =
        WhyNotChecked(cases[i], outcome, environment, plans_only, twins);
    const auto pause = progress->Pause();
    if (outcome.verdict == Verdict::kHarnessError) {
      account.Report(absl::InternalError(
          Printable(absl::StrCat(files[i].string(), ": ", outcome.reason))));
    } else if (!not_checked.empty()) {
      account.NotChecked(files[i], not_checked);
    } else if (IsFinding(outcome.verdict)) {
      account.Failed(files[i]);
    } else {
      account.Passed(files[i]);
    }
    if (arguments.engine.json) {
      nlohmann::json line = ToJson(files[i], outcome, environment);
      AddExplanation(explanations[i], line);
      line.update(times[i]);
      line["not_checked"] = not_checked;
      if (arguments.timing) AddTimes(outcome, plan_times[i], line);
      std::cout << JsonLine(line);
    } else {
      Print(files[i], cases[i].test_case, outcome, explanations[i],
            environment.platform());
      std::cout << DescribeTimes(outcome, plan_times[i]);
    }
    std::cout.flush();
  };
  const absl::Status ran = RunOnWorkers(
      *worker, engine_arguments.worker, arguments.jobs, cases.size(),
      [&](WorkerClient& engine, size_t i) {
        const absl::Time start = MonotonicNow();
        const double in_libraries = engine.library_seconds();
        JudgeOptions own = options;
        own.on_progress = [&](double share) { stage.Report(i, share); };
        stage.Report(i, 0);
        outcomes[i] = Judge(engine, cases[i].test_case, own);
        times[i] = {
            {"seconds", absl::ToDoubleSeconds(MonotonicNow() - start)},
            {"library_seconds", engine.library_seconds() - in_libraries}};
        explanations[i] = Explain(engine, cases[i].test_case, outcomes[i],
                                  issues, options.guard);
        stage.Finish(i);
      },
      [&](size_t i) {
        if (!arguments.timing) deliver(i);
      });
  if (arguments.timing) {
    // Only now is the GPU free of other work.
    const Progress::Stage timing =
        progress->AddStage("timing", "cases", weights);
    for (size_t i = 0; i < cases.size(); ++i) {
      timing.Report(i, 0);
      plan_times[i] = TimeOutcome(*worker, cases[i].test_case, outcomes[i]);
      timing.Finish(i);
      deliver(i);
    }
  }
  progress.reset();

  if (cases.size() > 1 && !arguments.engine.json) {
    std::cout << cases.size() << " cases: "
              << absl::StrJoin(counts, ", ",
                               [](std::string* out, const auto& count) {
                                 absl::StrAppend(out, count.second, " ",
                                                 Name(count.first));
                               })
              << "\n";
  }
  return ran;
}

}  // namespace tensorsift

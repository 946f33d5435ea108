#include <algorithm>
#include <iostream>
#include <map>
#include <optional>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/time/clock.h>

#include "engine/graph/status_macros.h"
#include "engine/ops/mma_instruction.h"
#include "fuzz/cli/case_files.h"
#include "fuzz/cli/commands.h"
#include "fuzz/cli/replay_issues.h"
#include "fuzz/cli/replay_timing.h"
#include "fuzz/cli/terminal.h"
#include "fuzz/gate/case_weight.h"
#include "fuzz/judge/backend.h"
#include "fuzz/judge/judge.h"
#include "fuzz/system/heap.h"
#include "fuzz/system/progress.h"
#include "fuzz/system/stored_json.h"
#include "fuzz/triage/finding.h"
#include "fuzz/worker/pool.h"
#include "fuzz/worker/protocol.h"

namespace tensorsift {

namespace {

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

CommandResult ReplayCommand(const ReplayArguments& arguments) {
  KeepFreedMemory();
  TS_ASSIGN_OR_RETURN(const KnownIssues issues,
                      arguments.engine.LoadKnownIssues());
  ExitCode exit_code = ExitCode::kClean;
  std::vector<Path> files;
  std::vector<Case> cases;
  for (auto& [file, test_case] : LoadCases(arguments.cases, exit_code)) {
    if (!arguments.plans.empty()) test_case.run.plan.clear();
    files.push_back(file);
    cases.push_back(std::move(test_case));
  }
  if (cases.empty()) return exit_code;

  auto worker = OpenWorker(
      arguments.engine, std::ranges::count(cases, Target::kMlir, TargetOf) > 0);
  if (!worker.ok()) return Worse(exit_code, Fail(worker.status()));
  const Environment environment = (*worker)->environment();
  if (arguments.timing && environment.gpu.empty())
    return Worse(exit_code, Fail(absl::FailedPreconditionError(
                                "there is no GPU, and --timing asks for one")));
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
  for (const Case& test_case : cases)
    weights.push_back(WeightOf(test_case, environment));
  std::optional<Progress> progress(std::in_place, "replay");
  const Progress::Stage stage =
      progress->AddStage("", "cases", weights, {files.begin(), files.end()});
  std::vector<PlanTimes> plan_times(cases.size());
  const auto deliver = [&](size_t i) {
    const Outcome outcome = std::move(outcomes[i]);
    ++counts[outcome.verdict];
    exit_code = Worse(exit_code, ExitCodeOf(outcome.verdict));
    const auto pause = progress->Pause();
    if (arguments.engine.json) {
      nlohmann::json line = ToJson(files[i], outcome, environment);
      AddExplanation(explanations[i], line);
      line.update(times[i]);
      if (arguments.timing) AddTimes(outcome, plan_times[i], line);
      std::cout << JsonLine(line);
    } else {
      Print(files[i], cases[i], outcome, explanations[i],
            environment.platform());
      std::cout << DescribeTimes(outcome, plan_times[i]);
    }
    std::cout.flush();
  };
  const absl::Status ran = RunOnWorkers(
      **worker, arguments.engine.worker, arguments.jobs, cases.size(),
      [&](WorkerClient& engine, size_t i) {
        const absl::Time start = absl::Now();
        const double in_libraries = engine.library_seconds();
        JudgeOptions own = options;
        own.on_progress = [&](double share) { stage.Report(i, share); };
        stage.Report(i, 0);
        outcomes[i] = Judge(engine, cases[i], own);
        times[i] = {
            {"seconds", absl::ToDoubleSeconds(absl::Now() - start)},
            {"library_seconds", engine.library_seconds() - in_libraries}};
        explanations[i] =
            Explain(engine, cases[i], outcomes[i], issues, options.guard);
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
      plan_times[i] = TimeOutcome(**worker, cases[i], outcomes[i]);
      timing.Finish(i);
      deliver(i);
    }
  }
  progress.reset();
  if (!ran.ok()) exit_code = Worse(exit_code, Fail(ran));
  if (cases.size() > 1 && !arguments.engine.json) {
    std::cout << cases.size() << " cases: "
              << absl::StrJoin(counts, ", ",
                               [](std::string* out, const auto& count) {
                                 absl::StrAppend(out, count.second, " ",
                                                 Name(count.first));
                               })
              << "\n";
  }
  return exit_code;
}

}  // namespace tensorsift

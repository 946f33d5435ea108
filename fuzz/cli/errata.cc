// Turns failing plans into a file that makes PyTorch skip them.

#include "fuzz/report/errata.h"

#include <algorithm>
#include <array>
#include <iostream>
#include <utility>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "engine/graph/status_macros.h"
#include "engine/graph/validator.h"
#include "engine/rules/live_issues.h"
#include "fuzz/cli/case_files.h"
#include "fuzz/cli/commands.h"
#include "fuzz/cli/terminal.h"
#include "fuzz/gate/dropout_twins.h"
#include "fuzz/gate/runner.h"
#include "fuzz/judge/exposure.h"
#include "fuzz/system/stored_json.h"

namespace tensorsift {

namespace {

class Writer {
 public:
  nlohmann::json File() const { return errata_.ToJson(sm_); }
  void set_sm(int sm) { sm_ = sm; }

  void Add(const CaseResult& result, const std::string& plan, bool whole_engine,
           const std::string& why) {
    const absl::Status status =
        errata_.Block(result.test_case.graph, plan, whole_engine,
                      absl::StrCat(result.name, ": ", why));
    if (!status.ok()) Refuse(result, plan, status.message());
  }

  void Refuse(const CaseResult& result, const std::string& plan,
              absl::string_view reason) {
    not_expressed_.push_back({{"case", result.name},
                              {"plan", plan},
                              {"reason", std::string(reason)}});
  }

  void AddFailures(const CaseResult& result) {
    for (const CaseFailure& failure : result.failures) {
      // A program passes over such a plan by itself.
      if (failure.diagnosis.verdict == Verdict::kCompileError) continue;
      const std::string why(Name(failure.diagnosis.verdict));
      if (failure.plans.empty()) Add(result, "", false, why);
      for (const std::string& plan : failure.plans)
        Add(result, plan, false, why);
    }
  }

  nlohmann::json Report(const std::vector<CaseResult>& results) const {
    nlohmann::json warnings = nlohmann::json::array();
    for (const CaseResult& result : results) {
      const auto is_blocked = [&](const std::string& plan) {
        return errata_.Blocks(result.test_case.graph, plan);
      };
      const bool is_hit =
          std::ranges::any_of(result.passing_plans, is_blocked) ||
          std::ranges::any_of(result.failures, [&](const CaseFailure& failure) {
            return std::ranges::any_of(failure.plans, is_blocked);
          });
      if (is_hit && std::ranges::all_of(result.passing_plans, is_blocked)) {
        warnings.push_back(result.name +
                           " is left with no plan that was seen to pass");
      } else if (is_blocked(result.default_plan) &&
                 std::ranges::count(result.passing_plans, result.default_plan) >
                     0) {
        warnings.push_back(absl::StrCat(result.name, " loses its default plan ",
                                        result.default_plan,
                                        " too, although that passed"));
      }
    }
    return {{"rules", errata_.size()},
            {"not_expressed", not_expressed_},
            {"warnings", warnings},
            {"limits",
             errata_.size() == 0
                 ? std::vector<std::string>()
                 : std::vector<std::string>(kLimits.begin(), kLimits.end())}};
  }

 private:
  static constexpr std::array kLimits = {
      "A rule cannot name a type, a layout, a stride or a GPU, and PyTorch "
      "ignores its shapes, so it blocks "
      "the plan for every convolution of that direction.",
      "The rules name no version, as that is held against the headers that the "
      "program was built with. "
      "Engines' numbers change between releases, so write the file again after "
      "an upgrade.",
      "PyTorch drops its built-in rules once it is given a file, so the file "
      "has those of PyTorch 2.16 too."};

  Errata errata_;
  int sm_ = 0;  // Of the GPU that the plans failed on.
  nlohmann::json not_expressed_ = nlohmann::json::array();
};

// A gate's result stands for its user's own cases, if it has any.
absl::Status Read(const Path& file, std::vector<CaseResult>& results,
                  std::vector<CaseResult>& cases, Writer& writer,
                  Account& account) {
  const absl::StatusOr<Case> test_case = LoadCase(file);
  if (test_case.ok()) {
    cases.push_back({file.string(), Origin::kUser, *test_case});
    return absl::OkStatus();
  }
  const std::string text = ReadFile(file).value_or("");
  const absl::StatusOr<Results> saved = ParseResults(text);
  if (!saved.ok())
    return absl::StrContains(text, "\"environment\"")
               ? absl::InvalidArgumentError(absl::StrCat(
                     file.string(), " is not a result of gate --save: ",
                     saved.status().message()))
               : test_case.status();
  account.Passed(file);
  writer.set_sm(saved->environment.platform().sm);
  const bool has_own =
      std::ranges::count(saved->cases, Origin::kUser, &CaseResult::origin) > 0;
  for (const CaseResult& result : saved->cases) {
    if (!has_own || result.origin == Origin::kUser) results.push_back(result);
  }
  return absl::OkStatus();
}

// Those that reach a plan which the program runs, and that no run has narrowed
// down to its plans.
void AddRulesOfIssues(WorkerClient& worker, const KnownIssues& issues,
                      const CaseResult& result, Writer& writer) {
  const Topology topology(result.test_case.graph);
  if (Validate(topology)) return;
  const std::optional<Version> version =
      ParseVersion(worker.environment().cudnn);
  ExposureOf exposures(result.test_case, version, [&] { return &worker; });
  for (const KnownIssue* issue : IssuesOf(topology, issues)) {
    const bool has_shown =
        std::ranges::any_of(result.failures, [&](const CaseFailure& failure) {
          return std::ranges::any_of(
              failure.plans,
              [&](const std::string& plan) { return issue->Covers(plan); });
        });
    if (has_shown || !MayBeHit(exposures.To(*issue))) continue;
    if (issue->engines.empty() && !issue->depends_on_data)
      writer.Refuse(result, "", "no plan is safe from " + issue->ToString());
    for (const std::string& engine : issue->engines)
      writer.Add(result, engine, /*whole_engine=*/true,
                 "known issue " + issue->id);
  }
}

absl::Status AddCases(const ErrataArguments& arguments,
                      std::vector<CaseResult> cases,
                      std::vector<CaseResult>& results, Writer& writer,
                      Account& account) {
  TS_ASSIGN_OR_RETURN(const KnownIssues all_issues,
                      arguments.engine.LoadKnownIssues());
  TS_ASSIGN_OR_RETURN(const auto worker,
                      OpenWorker(arguments.engine, /*with_mlir=*/false));
  const Environment environment = worker->environment();
  const KnownIssues issues = IssuesOn(all_issues, environment.platform());
  writer.set_sm(environment.platform().sm);
  std::cerr
      << Describe(environment)
      << (environment.gpu.empty()
              ? ": nothing is executed, so the rules come from known issues "
                "and from the plans that findings name\n"
              : "\n");
  // The plan that takes a blocked one's place must be right too.
  SetPlans(GatePlans::kAll, cases);
  Progress progress("errata");
  TS_ASSIGN_OR_RETURN(
      const Results ran,
      RunCases(*worker, {arguments.engine.worker, nullptr, arguments.jobs},
               cases, AddStage(progress, "", cases, environment)));
  const DropoutTwins twins(ran);
  for (const CaseResult& result : ran.cases) {
    if (result.verdict == Verdict::kHarnessError)
      return absl::InternalError(absl::StrCat(
          "the harness failed on ", result.name, ": ", result.reason));
    writer.AddFailures(result);
    if (const std::string& plan = result.test_case.run.plan;
        result.runs == 0 && !plan.empty())
      writer.Add(result, plan, /*whole_engine=*/false,
                 "the case names this plan");
    AddRulesOfIssues(*worker, issues, result, writer);
    results.push_back(result);
    const bool is_open = result.verdict == Verdict::kPlanned ||
                         (result.verdict == Verdict::kInconclusive &&
                          twins.TwinOf(result) == nullptr);
    if (is_open && !environment.gpu.empty()) {
      account.NotChecked(result.name, result.reason);
    } else {
      account.Passed(result.name);
    }
  }
  return absl::OkStatus();
}

void Print(const nlohmann::json& report, const Path& out) {
  const auto text = [](const nlohmann::json& value) {
    return Printable(value.get<std::string>());
  };
  std::string last;
  for (const nlohmann::json& entry : report["not_expressed"]) {
    if (std::exchange(last, text(entry["case"])) != text(entry["case"]))
      std::cout << Paint("Not expressed", Tone::kBad) << ": " << last << ": "
                << text(entry["reason"]) << "\n";
  }
  for (const nlohmann::json& warning : report["warnings"])
    std::cout << Paint("Warning", Tone::kDoubtful) << ": " << text(warning)
              << "\n";
  for (const nlohmann::json& limit : report["limits"])
    std::cout << text(limit) << "\n";
  if (report["rules"] == 0) {
    std::cout << "Rules: 0. No plan can or need be skipped, so leave "
                 "CUDNN_ERRATA_JSON_FILE unset.\n";
    return;
  }
  std::error_code ignored;
  std::cout << "Rules: " << report["rules"]
            << ". Run your program with CUDNN_ERRATA_JSON_FILE="
            << Printable(
                   ShellWord(std::filesystem::absolute(out, ignored).string()))
            << "\n";
}

}  // namespace

absl::Status ErrataCommand(const ErrataArguments& arguments, Account& account) {
  std::vector<CaseResult> results;
  std::vector<CaseResult> cases;
  Writer writer;
  for (const Path& file : FindCases(arguments.inputs, account).cases)
    account.Report(Read(file, results, cases, writer, account));
  // Half a filter would pass for a whole one.
  if (account.has_bad_input()) return absl::OkStatus();

  for (const CaseResult& result : results) writer.AddFailures(result);
  TS_RETURN_IF_ERROR(
      cases.empty() ? absl::OkStatus()
                    : AddCases(arguments, cases, results, writer, account));
  const nlohmann::json report = writer.Report(results);
  TS_RETURN_IF_ERROR(WriteFile(arguments.out, JsonPage(writer.File())));
  if (arguments.engine.json) {
    std::cout << JsonLine(report);
  } else {
    Print(report, arguments.out);
  }
  for (const nlohmann::json& entry : report["not_expressed"])
    account.Failed(entry["case"]);
  return absl::OkStatus();
}

}  // namespace tensorsift

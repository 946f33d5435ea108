#include <algorithm>
#include <array>
#include <iostream>
#include <memory>
#include <optional>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <climits>

#include "engine/graph/status_macros.h"
#include "engine/graph/traits.h"
#include "engine/graph/validator.h"
#include "engine/ops/mma_instruction.h"
#include "fuzz/cli/advice.h"
#include "fuzz/cli/case_files.h"
#include "fuzz/cli/commands.h"
#include "fuzz/cli/terminal.h"
#include "fuzz/judge/backend.h"
#include "fuzz/judge/exposure.h"
#include "fuzz/store/known_issue_files.h"
#include "fuzz/system/stored_json.h"

namespace tensorsift {

namespace {

// Starts cuDNN when an answer first depends on its heuristics.
class LazyWorker {
 public:
  explicit LazyWorker(const CheckArguments& arguments)
      : arguments_(arguments) {}

  absl::Status Open() {
    WorkerOptions options = arguments_.worker;
    options.plan_deadline = absl::Seconds(10);
    worker_ = WorkerClient::Open(options);
    if (!worker_->ok()) return worker_->status();
    const Environment& found = (**worker_)->environment();
    const AskedPlatform& asked = arguments_.platform;
    if (asked.cudnn && asked.cudnn != ParseVersion(found.cudnn)) {
      worker_ = absl::FailedPreconditionError(
          absl::StrCat("the cuDNN here is ", found.cudnn, "; add --cudnn ",
                       absl::StrJoin(*asked.cudnn, ".")));
    } else if (!PlansFor(asked.gpu, found.gpu)) {
      worker_ = absl::FailedPreconditionError(
          "nothing here plans for the GPU " + asked.gpu);
    }
    return absl::OkStatus();
  }

  Engine* Get() {
    if (!worker_) Open().IgnoreError();
    return worker_->ok() ? (*worker_)->get() : nullptr;
  }

  // Empty if it was never needed.
  std::string Note() const {
    if (!worker_) return "";
    if (!worker_->ok())
      return absl::StrCat("The default plans are not known, as ",
                          worker_->status().message(), ".");
    const Environment& found = (**worker_)->environment();
    return absl::StrCat(
        "The default plans are those of cuDNN ", found.cudnn, " for ",
        found.gpu.empty()
            ? absl::StrCat("the ", found.planned_for, ", planned without a GPU")
            : found.gpu,
        ".");
  }

 private:
  static bool PlansFor(const std::string& asked, const std::string& found) {
    if (found.empty())
      return asked.empty() || ChosenGpuProfile() != nullptr ||
             IsGpu(asked, "H100") || IsGpu(asked, "H200");
    return asked.empty() || IsGpu(found, asked);
  }

  const CheckArguments& arguments_;
  std::optional<absl::StatusOr<std::unique_ptr<WorkerClient>>> worker_;
};

nlohmann::json Check(const Case& test_case, const KnownIssues& issues,
                     const AskedPlatform& platform, LazyWorker& planner) {
  const Topology topology(test_case.graph);
  if (const MaybeViolation violation = Validate(topology))
    return {{"verdict", "invalid"},
            {"reason", violation->ToString()},
            {"rule", Name(violation->rule)}};

  std::vector<std::string> ids;
  std::vector<std::string> reasons;
  std::vector<std::string> warnings;
  nlohmann::json hits = nlohmann::json::array();
  ExposureOf exposures(test_case, platform.cudnn,
                       [&] { return planner.Get(); });
  for (const KnownIssue* issue :
       IssuesOf(topology, issues, TargetOf(test_case))) {
    // Unless a version is named, what is fixed anywhere is fixed.
    if (!issue->IsLiveOn(issue->target == Target::kCudnn && platform.cudnn
                             ? *platform.cudnn
                             : Version{INT_MAX}))
      continue;
    const Advice advice = Advise(*issue, topology, platform);
    const Exposure exposure = exposures.To(*issue);
    hits.push_back({{"id", issue->id},
                    {"exposure", Name(exposure)},
                    {"title", issue->title},
                    {"depends_on_data", issue->depends_on_data},
                    {"reach", advice.reach},
                    {"because", advice.because},
                    {"evidence", advice.evidence},
                    {"remedy", advice.remedy},
                    {"link", issue->link}});
    if (!MayBeHit(exposure)) continue;
    const std::string text = absl::StrCat(
        issue->ToString(),
        issue->engines.empty()
            ? ""
            : absl::StrCat(" (only on ", absl::StrJoin(issue->engines, ", "),
                           ", where offered)"));
    if (issue->depends_on_data) warnings.push_back(text);
    if (issue->depends_on_data && !issue->MayShowOn(test_case.data.pattern))
      continue;
    reasons.push_back(text);
    ids.push_back(issue->id);
  }
  const Support support = BackendOf(TargetOf(test_case) == Target::kMlir &&
                                            CanWriteInstructions(topology)
                                        ? Target::kMlir
                                        : Target::kCudnn)
                              .support(topology, platform.Resolved());
  const absl::string_view documented = Name(support.documented());
  return {
      {"verdict", ids.empty() ? "valid" : "known_issue"},
      {"reason", ids.empty()
                     ? absl::StrCat("documented as supported: ", documented)
                     : absl::StrJoin(reasons, "; ")},
      {"known_issues", ids},
      {"warnings", warnings},
      {"documented", documented},
      {"documented_rule", support.rule()},
      {"documented_source",
       {{"title", support.source().title}, {"link", support.source().link}}},
      {"traits", TraitsOf(topology)},
      {"issues", hits}};
}

void PrintCheck(const nlohmann::json& line) {
  const auto text = [](const nlohmann::json& value) {
    return Printable(value.get<std::string>());
  };
  const bool valid = line["verdict"] == "valid";
  std::cout << text(line["case"]) << ": "
            << Paint(text(line["verdict"]), valid ? Tone::kGood : Tone::kBad)
            << " ("
            << (line["verdict"] == "known_issue"
                    ? "documented as supported: " + text(line["documented"])
                    : text(line["reason"]))
            << (valid && line["issues"].empty() ? "; no known issue hits it)\n"
                                                : ")\n");
  if (!line.value("documented_rule", "").empty())
    std::cout << "  " << text(line["documented_source"]["title"]) << ": "
              << text(line["documented_rule"]) << "\n";
  for (const nlohmann::json& issue :
       line.value("issues", nlohmann::json::array())) {
    const Exposure exposure =
        FromName<Exposure>(text(issue["exposure"])).value();
    if (!MayBeHit(exposure)) continue;
    constexpr std::array kReaches = {
        "a plan that the case names", "the default plan",
        "perhaps the default plan, which is not known"};
    std::cout << "  "
              << (std::ranges::count(line["known_issues"], issue["id"]) == 0
                      ? Paint("warning", Tone::kDoubtful) + ": "
                      : "")
              << "known issue " << text(issue["id"]) << ": "
              << text(issue["title"])
              << "\n    This graph: " << text(issue["because"])
              << "\n    Fails on:   " << text(issue["reach"])
              << "\n    Hits:       "
              << kReaches.at(static_cast<size_t>(exposure))
              << "\n    Seen:       " << text(issue["evidence"])
              << "\n    To avoid:   " << text(issue["remedy"]) << "\n";
  }
  std::vector<std::string> others;
  for (const nlohmann::json& issue :
       line.value("issues", nlohmann::json::array())) {
    if (text(issue["exposure"]) == Name(Exposure::kOffered))
      others.push_back(text(issue["id"]));
  }
  if (!others.empty())
    std::cout << "  only on plans that it does not run: "
              << absl::StrJoin(others, ", ") << "\n";
}

}  // namespace

CommandResult CheckCommand(const CheckArguments& arguments) {
  TS_ASSIGN_OR_RETURN(
      const KnownIssues issues,
      LoadKnownIssues(/*built_in=*/true, arguments.known_issue_files,
                      RunsJitOnly(arguments.worker.cudnn)));
  LazyWorker planner(arguments);
  AskedPlatform platform = arguments.platform;
  if (!arguments.worker.cudnn.empty()) {
    TS_RETURN_IF_ERROR(planner.Open());
    if (planner.Get() != nullptr) {
      const Platform found = planner.Get()->environment().platform();
      platform.cudnn = found.cudnn;
      platform.jit_only = found.jit_only;
    }
  }
  const std::vector<std::string> untried = Untried(issues, platform);
  ExitCode exit_code = ExitCode::kClean;
  for (const Path& file : FindCases(arguments.cases, exit_code)) {
    const absl::StatusOr<Case> test_case = LoadCase(file);
    if (!test_case.ok()) {
      exit_code = Worse(exit_code, Fail(test_case.status()));
      continue;
    }
    nlohmann::json line = Check(*test_case, issues, platform, planner);
    line["case"] = file.string();
    line["untried"] = untried;
    if (line["verdict"] != "valid")
      exit_code = Worse(exit_code, ExitCode::kFindings);
    if (arguments.json) {
      std::cout << JsonLine(line);
    } else {
      PrintCheck(line);
    }
  }
  for (const std::string& sentence : untried) {
    if (!arguments.json)
      std::cout << Paint(Printable(sentence), Tone::kDoubtful) << "\n";
  }
  if (const std::string note = planner.Note(); !note.empty())
    (arguments.json ? std::cerr : std::cout) << Printable(note) << "\n";
  return exit_code;
}

}  // namespace tensorsift

#include <algorithm>
#include <array>
#include <cmath>
#include <iostream>
#include <map>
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
#include "fuzz/cli/checked_library.h"
#include "fuzz/cli/commands.h"
#include "fuzz/cli/terminal.h"
#include "fuzz/judge/backend.h"
#include "fuzz/judge/exposure.h"
#include "fuzz/store/known_issue_files.h"
#include "fuzz/system/stored_json.h"
#include "fuzz/worker/frontends.h"

namespace tensorsift {

namespace {

// Only a worker of the user's own has to be started to say which cuDNN it has.
std::optional<Version> VersionFoundBy(const WorkerOptions& options) {
  if (options.command.empty())
    return ParseVersion(CudnnBuildIn(options.cudnn).version);
  const auto worker = WorkerClient::Open(options);
  return worker.ok() ? ParseVersion((*worker)->environment().cudnn)
                     : std::nullopt;
}

// Chooses the release for each case: the one that the user names, or else the
// one that the case was captured on, or else the one that is found here.
class LibraryChoice {
 public:
  LibraryChoice(const CheckArguments& arguments, const KnownIssues& issues)
      : arguments_(arguments), issues_(issues), asked_(arguments.platform) {}

  // A library that the user names must be there.
  absl::Status OpenNamedLibrary() {
    if (arguments_.worker.cudnn.empty()) return absl::OkStatus();
    TS_ASSIGN_OR_RETURN(const auto worker,
                        WorkerClient::Open(arguments_.worker));
    const Platform found = worker->environment().platform();
    if (asked_.cudnn.value_or(found.cudnn) != found.cudnn)
      return absl::OkStatus();
    asked_ = {found.cudnn, asked_.gpu, found.jit_only, found.frontend};
    return absl::OkStatus();
  }

  CheckedLibrary& For(const Case& test_case) {
    if (asked_.cudnn) return Get(asked_, "as asked", /*any_frontend=*/false);
    AskedPlatform platform = asked_;
    platform.cudnn = ParseVersion(test_case.used_on);
    if (platform.cudnn)
      return Get(platform, "which cases were captured on",
                 /*any_frontend=*/true);
    platform.cudnn = found_;

    return Get(
        platform,
        platform.cudnn ? "which was found here" : "as none was found here",
        /*any_frontend=*/false);
  }

  const auto& used() const { return used_; }

 private:
  CheckedLibrary& Get(AskedPlatform platform, const std::string& source,
                      bool any_frontend) {
    if (platform.cudnn == found_)
      platform.jit_only = platform.jit_only || is_jit_only_here_;
    return used_
        .try_emplace({platform.cudnn, source}, platform, source, any_frontend,
                     issues_, arguments_.worker)
        .first->second;
  }

  const CheckArguments& arguments_;
  const KnownIssues& issues_;
  AskedPlatform asked_;
  const std::optional<Version> found_ = VersionFoundBy(arguments_.worker);
  const bool is_jit_only_here_ = RunsJitOnly(arguments_.worker.cudnn);
  std::map<std::pair<std::optional<Version>, std::string>, CheckedLibrary>
      used_;
};

// A case's own values count as special data if some are large or not finite.
bool MayShowOnDataOf(const KnownIssue& issue, const Case& test_case) {
  const auto has_special_values = [](const Tensor& tensor) {
    return IsFloat(tensor.type) &&
           !std::ranges::all_of(tensor.values, [](double value) {
             return std::abs(value) < 64;
           });
  };
  return issue.MayShowOn(test_case.data.pattern) ||
         (issue.MayShowOn(Pattern::kSpecial) &&
          std::ranges::any_of(test_case.graph.tensors, has_special_values));
}

nlohmann::json Check(const Case& test_case, CheckedLibrary& library) {
  const AskedPlatform& platform = library.platform();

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
                       [&] { return library.Planner(); });
  for (const KnownIssue* issue :
       IssuesOf(topology, library.live_issues(), TargetOf(test_case))) {
    const Advice advice = Advise(*issue, topology, platform);
    const Exposure exposure = exposures.To(*issue);
    hits.push_back({{"id", issue->id},
                    {"exposure", Name(exposure)},
                    {"title", issue->title},
                    {"depends_on_data", issue->depends_on_data},
                    {"reach", advice.reach},
                    {"certainty", advice.certainty},
                    {"certainty_in_words", advice.certainty_in_words},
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
    if (issue->depends_on_data && !MayShowOnDataOf(*issue, test_case)) continue;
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
              << "\n    How sure:   " << text(issue["certainty_in_words"])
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

absl::Status CheckCommand(const CheckArguments& arguments, Account& account) {
  TS_ASSIGN_OR_RETURN(
      const KnownIssues issues,
      LoadKnownIssues(/*built_in=*/true, arguments.known_issue_files));
  LibraryChoice libraries(arguments, issues);
  TS_RETURN_IF_ERROR(libraries.OpenNamedLibrary());
  for (const Path& file : FindCases(arguments.cases, account).cases) {
    const absl::StatusOr<Case> test_case = LoadCase(file);
    account.Report(test_case.status());
    if (!test_case.ok()) continue;
    CheckedLibrary& library = libraries.For(*test_case);
    const std::optional<Version>& cudnn = library.platform().cudnn;
    nlohmann::json line = Check(*test_case, library);
    line["case"] = file.string();
    line["cudnn"] = cudnn ? absl::StrJoin(*cudnn, ".") : "";
    line["untried"] = library.untried();
    if (line["verdict"] == "valid") {
      account.Passed(file);
    } else {
      account.Failed(file);
    }
    if (arguments.json) {
      std::cout << JsonLine(line);
    } else {
      PrintCheck(line);
    }
  }
  for (const auto& [key, library] : libraries.used()) {
    for (const std::string& sentence : library.untried()) {
      if (!arguments.json)
        std::cout << Paint(Printable(sentence), Tone::kDoubtful) << "\n";
    }
    (arguments.json ? std::cerr : std::cout)
        << Printable(library.Describe()) << "\n";
  }
  return absl::OkStatus();
}

}  // namespace tensorsift

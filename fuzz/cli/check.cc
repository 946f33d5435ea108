// `tensorsift check`: prints whether each graph is valid and which known issues
// affect it.

#include <array>
#include <iostream>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "engine/graph/status_macros.h"
#include "fuzz/cli/case_files.h"
#include "fuzz/cli/commands.h"
#include "fuzz/system/stored_json.h"
#include "fuzz/system/terminal.h"

namespace tensorsift::cli {
namespace {

const char* VerdictOfCheck(const check::CheckResult& result) {
  if (result.violation) return "invalid";
  return result.IsClean() ? "valid" : "known_issue";
}

std::string DescribeDocumented(const Support& support) {
  return absl::StrCat("documented as supported: ", Name(support.documented()));
}

nlohmann::json CheckJson(const sys::Path& file,
                         const check::CheckResult& result) {
  const std::optional<Version>& cudnn = result.library->platform().cudnn;
  nlohmann::json line = {{"case", file.string()},
                         {"verdict", VerdictOfCheck(result)},
                         {"cudnn", cudnn ? absl::StrJoin(*cudnn, ".") : ""},
                         {"untried", result.library->untried()}};
  if (result.violation) {
    line.update({{"reason", result.violation->ToString()},
                 {"rule", Name(result.violation->rule)}});
    return line;
  }
  std::vector<std::string> ids;
  std::vector<std::string> reasons;
  std::vector<std::string> warnings;
  nlohmann::json hits = nlohmann::json::array();
  for (const auto& [issue, exposure, advice, hits_case] : result.matches) {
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
    if (!judge::MayBeHit(exposure)) continue;
    const std::string text = absl::StrCat(
        issue->ToString(),
        issue->engines.empty()
            ? ""
            : absl::StrCat(" (only on ", absl::StrJoin(issue->engines, ", "),
                           ", where offered)"));
    if (issue->depends_on_data) warnings.push_back(text);
    if (!hits_case) continue;
    reasons.push_back(text);
    ids.push_back(issue->id);
  }
  const Support& support = *result.support;
  line.update(
      {{"reason", ids.empty() ? DescribeDocumented(support)
                              : absl::StrJoin(reasons, "; ")},
       {"known_issues", ids},
       {"warnings", warnings},
       {"documented", Name(support.documented())},
       {"documented_rule", support.rule()},
       {"documented_source",
        {{"title", support.source().title}, {"link", support.source().link}}},
       {"traits", result.traits},
       {"issues", hits}});
  return line;
}

void PrintCheck(const sys::Path& file, const check::CheckResult& result) {
  // Indexed by Exposure.
  constexpr std::array kPlansHit = {
      "a plan that the case names", "the default plan",
      "perhaps the default plan, which is not known"};
  std::cout << sys::Printable(file.string()) << ": "
            << sys::Paint(VerdictOfCheck(result),
                          result.IsClean() ? sys::Tone::kGood : sys::Tone::kBad)
            << " (";
  if (result.violation) {
    std::cout << sys::Printable(result.violation->ToString()) << ")\n";
    return;
  }
  const Support& support = *result.support;
  std::cout << DescribeDocumented(support)
            << (result.matches.empty() ? "; no known issue hits it)\n" : ")\n");
  if (*support.rule() != '\0')
    std::cout << "  " << support.source().title << ": " << support.rule()
              << "\n";
  std::vector<std::string> on_other_plans;
  for (const auto& [issue, exposure, advice, hits_case] : result.matches) {
    if (exposure == judge::Exposure::kOffered)
      on_other_plans.push_back(sys::Printable(issue->id));
    if (!judge::MayBeHit(exposure)) continue;
    std::cout
        << "  "
        << (hits_case ? "" : sys::Paint("warning", sys::Tone::kDoubtful) + ": ")
        << "known issue " << sys::Printable(issue->id) << ": "
        << sys::Printable(issue->title)
        << "\n    This graph: " << sys::Printable(advice.because)
        << "\n    Fails on:   " << sys::Printable(advice.reach)
        << "\n    Hits:       " << kPlansHit.at(static_cast<size_t>(exposure))
        << "\n    Seen:       " << sys::Printable(advice.evidence)
        << "\n    How sure:   " << advice.certainty_in_words
        << "\n    To avoid:   " << sys::Printable(advice.remedy) << "\n";
  }
  if (!on_other_plans.empty())
    std::cout << "  only on plans that it does not run: "
              << absl::StrJoin(on_other_plans, ", ") << "\n";
}

}  // namespace

absl::Status CheckCommand(const WithCases<check::CheckConfig>& arguments,
                          Account& account) {
  TS_ASSIGN_OR_RETURN(check::StaticChecker checker,
                      check::StaticChecker::Open(arguments));
  std::vector<sys::Path> files;
  std::vector<Case> cases;
  for (const sys::Path& file : FindCases(arguments.paths, account).cases) {
    absl::StatusOr<Case> test_case = LoadCase(file);
    account.Report(test_case.status());
    if (!test_case.ok()) continue;
    files.push_back(file);
    cases.push_back(*std::move(test_case));
  }
  const std::vector<check::CheckResult> results = checker.CheckAll(cases);
  for (size_t i = 0; i < files.size(); ++i) {
    const sys::Path& file = files[i];
    const check::CheckResult& result = results[i];
    if (result.IsClean()) {
      account.Passed(file);
    } else {
      account.Failed(file);
    }
    if (arguments.json) {
      std::cout << sys::JsonLine(CheckJson(file, result));
    } else {
      PrintCheck(file, result);
    }
  }
  for (const check::CheckedLibrary* library : checker.Libraries()) {
    for (const std::string& sentence : library->untried()) {
      if (!arguments.json)
        std::cout << sys::Paint(sys::Printable(sentence), sys::Tone::kDoubtful)
                  << "\n";
    }
    (arguments.json ? std::cerr : std::cout)
        << sys::Printable(library->Describe()) << "\n";
  }
  return absl::OkStatus();
}

}  // namespace tensorsift::cli

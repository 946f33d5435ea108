// `tensorsift errata`: writes a file that makes PyTorch skip failing plans, and
// prints what the file cannot do.

#include <iostream>
#include <utility>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "engine/graph/status_macros.h"
#include "fuzz/cli/case_files.h"
#include "fuzz/cli/commands.h"
#include "fuzz/system/stored_json.h"
#include "fuzz/system/terminal.h"

namespace tensorsift::cli {
namespace {

// Returns what the user must know about any file that has rules.
std::vector<std::string> LimitsOf(const errata::ErrataResult& result) {
  if (result.rules == 0) return {};
  return {
      "A rule cannot name a type, a layout, a stride or a GPU, and PyTorch "
      "ignores its shapes, so it blocks "
      "the plan for every convolution of that direction.",
      "The rules name no version, as that is held against the headers that the "
      "program was built with. "
      "Engines' numbers change between releases, so write the file again after "
      "an upgrade.",
      "PyTorch drops its built-in rules once it is given a file, so the file "
      "has those of PyTorch 2.16 too."};
}

// Adds a case, or the results of `gate --save`, to the config.
absl::Status LoadErrataInput(const sys::Path& file,
                             errata::ErrataConfig& config) {
  const absl::StatusOr<Case> test_case = LoadCase(file);
  if (test_case.ok()) {
    config.cases.push_back({file.string(), gate::Origin::kUser, *test_case});
    return absl::OkStatus();
  }
  const std::string text = sys::ReadFile(file).value_or("");
  absl::StatusOr<gate::Results> saved = gate::ParseResults(text);
  if (!saved.ok())
    return absl::StrContains(text, "\"environment\"")
               ? absl::InvalidArgumentError(absl::StrCat(
                     file.string(), " is not a result of gate --save: ",
                     saved.status().message()))
               : test_case.status();
  config.saved.push_back(*std::move(saved));
  return absl::OkStatus();
}

nlohmann::json ErrataJson(const errata::ErrataResult& result) {
  nlohmann::json not_expressed = nlohmann::json::array();
  for (const auto& [name, plan, reason] : result.not_expressed)
    not_expressed.push_back(
        {{"case", name}, {"plan", plan}, {"reason", reason}});
  return {{"rules", result.rules},
          {"not_expressed", not_expressed},
          {"warnings", result.warnings},
          {"limits", LimitsOf(result)}};
}

void PrintErrata(const errata::ErrataResult& result, const sys::Path& out) {
  std::string last;
  for (const auto& [name, plan, reason] : result.not_expressed) {
    if (std::exchange(last, name) != name)
      std::cout << sys::Paint("Not expressed", sys::Tone::kBad) << ": "
                << sys::Printable(name) << ": " << sys::Printable(reason)
                << "\n";
  }
  for (const std::string& warning : result.warnings)
    std::cout << sys::Paint("Warning", sys::Tone::kDoubtful) << ": "
              << sys::Printable(warning) << "\n";
  for (const std::string& limit : LimitsOf(result)) std::cout << limit << "\n";
  if (result.rules == 0 && result.lacked_gpu) {
    std::cout << "Rules: 0. No kernel ran, so a plan may still be wrong. Run "
                 "this on a GPU to find out.\n";
    return;
  }
  if (result.rules == 0) {
    std::cout << "Rules: 0. No plan can or need be skipped, so leave "
                 "CUDNN_ERRATA_JSON_FILE unset.\n";
    return;
  }
  std::error_code ignored;
  std::cout << "Rules: " << result.rules
            << ". Run your program with CUDNN_ERRATA_JSON_FILE="
            << sys::Printable(sys::ShellWord(
                   std::filesystem::absolute(out, ignored).string()))
            << "\n";
}

}  // namespace

absl::Status ErrataCommand(const ErrataArguments& arguments, Account& account) {
  errata::ErrataConfig config = arguments;
  const std::vector<sys::Path> files =
      FindCases(arguments.paths, account).cases;
  for (const sys::Path& file : files)
    account.Report(LoadErrataInput(file, config));
  // No file is written from only some of the inputs, because it would look
  // complete.
  if (account.has_bad_input()) return absl::OkStatus();

  TS_ASSIGN_OR_RETURN(const errata::ErrataResult result,
                      errata::MakeErrata(std::move(config)));
  for (const sys::Path& file : files) account.Passed(file);
  for (const errata::ErrataGap& gap : result.not_checked)
    account.NotChecked(gap.case_name, gap.reason);
  for (const errata::ErrataGap& gap : result.not_expressed)
    account.Failed(gap.case_name);
  TS_RETURN_IF_ERROR(
      sys::WriteFile(arguments.out, sys::IndentedJson(result.file)));
  if (arguments.json) {
    std::cout << sys::JsonLine(ErrataJson(result));
  } else {
    PrintErrata(result, arguments.out);
  }
  return absl::OkStatus();
}

}  // namespace tensorsift::cli

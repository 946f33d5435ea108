// `tensorsift replay`: runs stored cases, and prints each one's verdict,
// failing plans, known issues and times.

#include <iostream>
#include <map>
#include <utility>

#include <absl/algorithm/container.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include "fuzz/cli/case_files.h"
#include "fuzz/cli/commands.h"
#include "fuzz/judge/library_spec.h"
#include "fuzz/replay/plan_times.h"
#include "fuzz/system/heap.h"
#include "fuzz/system/stored_json.h"
#include "fuzz/system/terminal.h"
#include "fuzz/triage/finding.h"
#include "fuzz/worker/protocol.h"

namespace tensorsift::cli {
namespace {

// Adds the known issues to a case's JSON, and to the plans that it lists.
void AddExplanation(const replay::Explanation& explanation,
                    nlohmann::json& line) {
  line["known_issue"] = "";
  line["known_issues"] = nlohmann::json::array();
  for (const auto& [issue, match, reason, engines] : explanation.roots) {
    if (issue == nullptr) continue;
    const nlohmann::json attribution = {{"known_issue", issue->id},
                                        {"match", Name(match)}};
    if (explanation.is_known && line["known_issues"].empty())
      line.update(attribution);
    line["known_issues"].push_back(
        {{"id", issue->id}, {"match", Name(match)}, {"engines", engines}});
    for (nlohmann::json& plan : line["plans"]) {
      if (!plan["signature"].get<std::string>().empty() &&
          !plan.contains("match") &&
          absl::c_linear_search(engines,
                                EngineOf(plan["name"].get<std::string>())))
        plan.update(attribution);
    }
  }
}

std::string DescribeExplanation(const replay::Explanation& explanation) {
  std::string text;
  const bool has_several = explanation.roots.size() > 1;
  for (const auto& [issue, match, reason, engines] : explanation.roots) {
    if (issue == nullptr && !has_several) continue;
    absl::StrAppend(
        &text, "  ",
        has_several && !engines.empty() ? absl::StrJoin(engines, ", ") + ": "
                                        : "",
        issue == nullptr
            ? "no known issue explains it"
            : absl::StrCat(match == triage::Match::kLikely ? "likely " : "",
                           sys::Printable(issue->ToString()),
                           "\n    It matches because ", reason, ".",
                           issue->seems_fixed
                               ? " The issue's own case passes on this release."
                               : ""),
        "\n");
  }
  return text;
}

// Returns a line for each of the fastest plans, and for the default plan.
std::string DescribePlanTimes(const judge::Outcome& outcome,
                              const judge::PlanTimes& times) {
  constexpr int kFastestListed = 3;
  std::string text;
  int rank = 0;
  for (const judge::PlanOutcome* plan : replay::FastestFirst(outcome, times)) {
    if (++rank > kFastestListed && !plan->is_default) continue;
    const judge::PlanTime& time = times.at(plan->name);
    absl::StrAppendFormat(
        &text, "  %10s (noise %.1f%%) %9.1f MiB  %s%s%s\n",
        judge::FormatTime(time.microseconds), 100 * time.noise,
        static_cast<double>(plan->workspace_bytes) / 0x1p20, plan->name,
        plan->is_default ? ", the default" : "",
        plan->verdict == Verdict::kPass ? "" : ", inconclusive");
  }
  return text;
}

nlohmann::json ReplayJson(const replay::ReplayResult& result) {
  const judge::Outcome& outcome = result.outcome;
  nlohmann::json plans = nlohmann::json::array();
  for (const judge::PlanOutcome& plan : outcome.plans) {
    plans.push_back({{"name", plan.name},
                     {"verdict", Name(plan.verdict)},
                     {"reason", plan.reason},
                     {"signature", plan.signature.text},
                     {"default", plan.is_default},
                     {"runs", plan.runs},
                     {"bound_used", plan.bound_used}});
    if (const auto time = result.times.find(plan.name);
        time != result.times.end())
      plans.back().update({{"microseconds", time->second.microseconds},
                           {"noise", time->second.noise},
                           {"workspace_bytes", plan.workspace_bytes}});
  }
  nlohmann::json line = {
      {"case", result.entry->name},
      {"verdict", Name(outcome.verdict)},
      {"reason", outcome.reason},
      {"signature", outcome.signature.text},
      {"documented", Name(outcome.documented.value_or(Documented::kNo))},
      {"plans", plans},
      {"log", outcome.log},
      {"warnings", outcome.warnings},
      {"not_checked", result.not_checked},
      {"seconds", result.seconds},
      {"library_seconds", result.library_seconds},
      {"environment", *result.environment}};
  if (result.non_finite)
    line["non_finite"] = {{"blame", Name(result.non_finite->blame)},
                          {"reason", result.non_finite->sentence}};
  AddExplanation(result.explanation, line);
  return line;
}

std::string PaintVerdict(Verdict verdict) {
  if (IsFinding(verdict) || verdict == Verdict::kHarnessError)
    return sys::Paint(Name(verdict), sys::Tone::kBad);
  return sys::Paint(Name(verdict), verdict == Verdict::kPass
                                       ? sys::Tone::kGood
                                       : sys::Tone::kDoubtful);
}

void PrintReplay(const replay::ReplayResult& result) {
  const judge::Outcome& outcome = result.outcome;
  constexpr int kPlansListed = 8;
  std::cout << sys::Printable(result.entry->name) << ": "
            << PaintVerdict(outcome.verdict) << "\n  "
            << sys::Printable(outcome.reason) << "\n";
  for (const std::string& warning : outcome.warnings)
    std::cout << "  warning: " << sys::Printable(warning) << "\n";
  if (result.non_finite)
    std::cout << "  " << sys::Printable(result.non_finite->sentence) << "\n";
  if (!IsFinding(outcome.verdict)) return;
  const judge::LibrarySpec& spec = judge::LibrarySpecOf(outcome.library);
  std::cout << "  signature: " << sys::Printable(outcome.signature.text)
            << "\n  graph: "
            << triage::DescribeSupport(result.entry->test_case.graph,
                                       outcome.verdict, spec,
                                       result.environment->platform())
            << "\n";
  std::cout << DescribeExplanation(result.explanation);
  if (outcome.plans.empty() || !spec.has_heuristics) return;
  std::vector<std::string> failing;
  bool hits_default = false;
  for (const judge::PlanOutcome& plan : outcome.plans) {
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

void EnterReplay(const replay::ReplayResult& result, Account& account) {
  const std::string& name = result.entry->name;
  if (result.outcome.verdict == Verdict::kHarnessError) {
    account.Report(absl::InternalError(
        sys::Printable(absl::StrCat(name, ": ", result.outcome.reason))));
  } else if (!result.not_checked.empty()) {
    account.NotChecked(name, result.not_checked);
  } else if (IsFinding(result.outcome.verdict)) {
    account.Failed(name);
  } else {
    account.Passed(name);
  }
}

}  // namespace

absl::Status ReplayCommand(const WithCases<replay::ReplayConfig>& arguments,
                           Account& account) {
  sys::KeepFreedMemory();
  replay::ReplayConfig config = arguments;
  config.cases = LoadCases(arguments.paths, account);
  int replayed = 0;
  int not_compiled = 0;
  std::map<Verdict, int> counts;
  absl::Status status = replay::RunReplay(
      std::move(config), [&](const replay::ReplayResult& result) {
        ++replayed;
        not_compiled += result.outcome.all_compiled() ? 0 : 1;
        ++counts[result.outcome.verdict];
        EnterReplay(result, account);
        if (arguments.json) {
          std::cout << sys::JsonLine(ReplayJson(result));
        } else {
          PrintReplay(result);
          std::cout << DescribePlanTimes(result.outcome, result.times);
        }
        std::cout.flush();
      });
  const auto describe = [](std::string* out, const auto& count) {
    absl::StrAppend(out, count.second, " ", Name(count.first));
  };
  if (replayed > 1 && !arguments.json)
    std::cout << replayed << " cases: " << absl::StrJoin(counts, ", ", describe)
              << "\n";
  if (not_compiled > 0 && !arguments.json)
    std::cout << "Cases whose kernels were not compiled: " << not_compiled
              << "\n";
  return status;
}

}  // namespace tensorsift::cli

#include "fuzz/cli/summary.h"

#include <algorithm>
#include <vector>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include "fuzz/cli/terminal.h"
#include "fuzz/report/campaign_page.h"
#include "fuzz/worker/protocol.h"

namespace tensorsift {

namespace {

std::string Clock(absl::Duration duration) {
  return absl::FormatDuration(absl::Trunc(duration, absl::Seconds(1)));
}

int64_t CountUnfinished(const Store& store) {
  return std::ranges::count_if(store.findings(), [](const auto& entry) {
    return entry.second.stage != Stage::kDone;
  });
}

std::string ReplayLine(const Store& store, const Finding& finding,
                       const EngineArguments& arguments) {
  const std::string file =
      ShellWord((store.FolderOf(finding) / "case.json").string());
  if (finding.detector == Detector::kHostSanitizers)
    return absl::StrCat(
        ShellWord((InstallationFolder() / "bin/fuzz_frontend").string()), " ",
        file);
  const Path& cudnn = arguments.worker.cudnn;
  return absl::StrCat(
      ProgramName(), " replay ",
      cudnn.empty() ? ""
                    : absl::StrCat("--cudnn ", ShellWord(cudnn.string()), " "),
      arguments.worker.mlir_opt.empty()
          ? ""
          : absl::StrCat("--mlir-opt ",
                         ShellWord(arguments.worker.mlir_opt.string()), " "),
      arguments.worker.kernels.empty()
          ? ""
          : absl::StrCat("--kernels ",
                         ShellWord(arguments.worker.kernels.string()), " "),
      finding.detector == Detector::kComputeSanitizer ? "--sanitizer " : "",
      arguments.guarded ? "--guarded " : "", file);
}

std::string DescribeNew(const Store& store, const Finding& finding,
                        const EngineArguments& arguments) {
  constexpr size_t kReasonLength = 240;
  const Failure& failure = finding.failure;
  const std::string& plan = failure.failing.run.plan;
  std::string text =
      absl::StrFormat("\n%s  %s  (count %d)\n", finding.Id(),
                      Printable(finding.signature()), finding.count);
  if (!finding.what_matters.empty())
    absl::StrAppend(&text, "  ", Printable(finding.what_matters), "\n");
  absl::StrAppend(&text, "  ", Name(failure.diagnosis.verdict), ": ",
                  Printable(failure.diagnosis.reason.substr(0, kReasonLength)),
                  "\n");
  if (!plan.empty())
    absl::StrAppend(
        &text, "  plan: ", plan,
        failure.hits_default_plan ? ", the default\n" : ", not the default\n");
  absl::StrAppend(&text, "  graph: ", DescribeSupport(finding), "\n  ",
                  DescribeRepeats(finding), "\n");
  return absl::StrCat(text, "  ", ReplayLine(store, finding, arguments), "\n");
}

std::string FamilyTable(const Tally& tally) {
  std::string table;
  for (const std::vector<std::string>& row : tally.Table()) {
    absl::StrAppendFormat(&table, "  %-30s %8s %8s %8s %12s %8s %8s %10s\n",
                          row[0], row[1], row[2], row[3], row[4], row[5],
                          row[6], row[7]);
  }
  return table;
}

}  // namespace

std::string StatusLine(const Store& store, absl::Duration elapsed,
                       absl::Duration time) {
  const Tally& tally = store.tally();
  return absl::StrFormat(
      "[%s/%s] %d cases, %d plan runs (%.0f/s), %d findings (%d in triage)",
      Clock(elapsed), Clock(time), tally.cases, tally.plan_runs,
      static_cast<double>(tally.plan_runs) / std::max(tally.seconds, 1.0),
      store.findings().size(), CountUnfinished(store));
}

std::string Summary(const Store& store, const CampaignEnd& end,
                    const EngineArguments& arguments) {
  const Tally& tally = store.tally();
  std::string text = absl::StrCat("New findings: ", store.CountNew());
  // Beside JSON, the summary is not on standard output.
  if (!arguments.json)
    text = Paint(text, store.CountNew() > 0 ? Tone::kBad : Tone::kGood);
  text += "\n";
  std::string known;
  for (const Finding* finding : store.Ranked()) {
    if (finding->known_as.empty()) {
      text += DescribeNew(store, *finding, arguments);
    } else {
      absl::StrAppendFormat(&known, "  %s  %s  (count %d; %s)\n    %s\n",
                            finding->Id(), Printable(finding->signature()),
                            finding->count, Printable(finding->known_as),
                            ReplayLine(store, *finding, arguments));
    }
  }
  if (!known.empty())
    absl::StrAppend(&text, "\nKnown findings: ",
                    std::ssize(store.findings()) - store.CountNew(), "\n",
                    known);
  absl::StrAppend(&text, "\n", FamilyTable(tally), "\n");
  absl::StrAppendFormat(&text,
                        "%s%d findings, %d of them new, from %d cases and %d "
                        "plan runs in %s.\nReport: %s\n",
                        end.interrupted ? "Interrupted. " : "",
                        store.findings().size(), store.CountNew(), tally.cases,
                        tally.plan_runs, Clock(absl::Seconds(tally.seconds)),
                        (store.folder() / kPageName).string());
  if (const int64_t unfinished = CountUnfinished(store); unfinished > 0)
    absl::StrAppend(&text, "Triage of ", unfinished,
                    " findings is not finished; a run with the same --out goes "
                    "on with it.\n");
  if (tally.lowered_cases > 0)
    absl::StrAppend(&text, tally.lowered_cases,
                    " more cases were only lowered, under the sanitizers.\n");
  if (tally.failures_not_kept > 0)
    absl::StrAppend(
        &text, tally.failures_not_kept,
        " failures were not kept, because triage was too far behind.\n");
  if (store.environment().gpu.empty())
    absl::StrAppend(&text,
                    "There is no GPU: no kernel was executed and no result was "
                    "checked. Only planning was tested.\n");
  if (end.harness_errors > 0)
    absl::StrAppend(&text, end.harness_errors,
                    " harness errors, which are tensorsift's or this machine's "
                    "and not cuDNN's:\n");
  for (const std::string& note : end.harness_error_notes)
    absl::StrAppend(&text, "  ", Printable(note), "\n");
  return text;
}

nlohmann::json SummaryJson(const Store& store, const CampaignEnd& end) {
  const Tally& tally = store.tally();
  nlohmann::json families = nlohmann::json::object();
  for (const auto& [name, family] : tally.families)
    families[name] = {{"plan_runs", family.plan_runs},
                      {"verdicts", family.verdicts}};
  return {{"cases", tally.cases},
          {"plan_runs", tally.plan_runs},
          {"distinct_plans", tally.distinct_plans.Estimate()},
          {"findings", store.findings().size()},
          {"new_findings", store.CountNew()},
          {"findings_in_triage", CountUnfinished(store)},
          {"seconds", tally.seconds},
          {"families", families},
          {"configurations", tally.configurations.Estimate()},
          {"kernels", tally.kernels.Estimate()},
          {"focuses", tally.focuses},
          {"peer_seeds", tally.peer_seeds},
          {"lowered_cases", tally.lowered_cases},
          {"self_test_inputs", tally.self_test_inputs},
          {"sanitized_cases", tally.sanitized_cases},
          {"worker_peak_bytes", tally.worker_peak_bytes},
          {"harness_errors", end.harness_errors},
          {"interrupted", end.interrupted},
          {"environment", store.environment()}};
}

}  // namespace tensorsift

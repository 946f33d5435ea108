#include "fuzz/cli/summary.h"

#include <algorithm>
#include <tuple>
#include <vector>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include "engine/graph/traits.h"
#include "engine/graph/validator.h"
#include "fuzz/cli/terminal.h"
#include "fuzz/worker/protocol.h"

namespace tensorsift {

namespace {

std::string Clock(absl::Duration duration) {
  return absl::FormatDuration(absl::Trunc(duration, absl::Seconds(1)));
}

// What NVIDIA promises comes first, and then the worst verdicts.
std::vector<const Finding*> Ranked(const Store& store) {
  std::vector<std::tuple<int, Verdict, std::string, const Finding*>> keyed;
  for (const auto& [signature, finding] : store.findings()) {
    const Topology topology(finding.failure.failing.graph);
    keyed.emplace_back(
        Validate(topology) ? 1 : -static_cast<int>(IsDocumented(topology)),
        finding.failure.ruling.verdict, signature, &finding);
  }
  std::ranges::sort(keyed);
  std::vector<const Finding*> ranked;
  ranked.reserve(keyed.size());
  for (const auto& key : keyed) ranked.push_back(std::get<const Finding*>(key));
  return ranked;
}

std::string ReplayLine(const Store& store, const Finding& finding,
                       const EngineArguments& arguments) {
  const std::string file = ShellWord(store.CaseFile(finding).string());
  if (finding.needs_host_sanitizers)
    return absl::StrCat(
        ShellWord((InstallationFolder() / "bin/fuzz_frontend").string()), " ",
        file);
  const Path& cudnn = arguments.worker.cudnn;
  return absl::StrCat(
      ProgramName(), " replay ",
      cudnn.empty() ? ""
                    : absl::StrCat("--cudnn ", ShellWord(cudnn.string()), " "),
      file);
}

std::string FamilyTable(const Tally& tally) {
  std::string table = absl::StrFormat(
      "  %-30s %8s %8s %8s %12s %8s %8s %10s\n", "ops", "cases", "pass",
      "failing", "inconclusive", "planned", "declined", "plan runs");
  for (const auto& [name, family] : tally.families) {
    const auto between = [&family](Verdict first, Verdict last) {
      int64_t total = 0;
      for (const auto& [verdict, count] : family.verdicts) {
        if (FromName<Verdict>(verdict) >= first &&
            FromName<Verdict>(verdict) <= last)
          total += count;
      }
      return total;
    };
    using enum Verdict;
    absl::StrAppendFormat(&table, "  %-30s %8d %8d %8d %12d %8d %8d %10d\n",
                          name, between(kHarnessError, kRefused),
                          between(kPass, kPass), between(kCrash, kExecuteError),
                          between(kInconclusive, kInconclusive),
                          between(kPlanned, kPlanned),
                          between(kUnsupported, kRefused), family.plan_runs);
  }
  return table;
}

}  // namespace

std::string StatusLine(const Store& store, absl::Duration elapsed,
                       absl::Duration time) {
  const Tally& tally = store.tally();
  return absl::StrFormat(
      "[%s/%s] %d cases, %d plan runs (%.0f/s), %d findings", Clock(elapsed),
      Clock(time), tally.cases, tally.plan_runs,
      static_cast<double>(tally.plan_runs) / std::max(tally.seconds, 1.0),
      store.findings().size());
}

std::string Summary(const Store& store, const CampaignEnd& end,
                    const Environment& environment,
                    const EngineArguments& arguments) {
  constexpr size_t kReasonLength = 240;
  const Tally& tally = store.tally();
  std::string text;
  for (const Finding* finding : Ranked(store)) {
    const Failure& failure = finding->failure;
    const std::string& plan = failure.failing.run.plan;
    absl::StrAppendFormat(&text, "\n%s  %s  (%s, seen %d times)\n",
                          finding->Id(), Printable(finding->signature()),
                          Name(failure.ruling.verdict), finding->count);
    absl::StrAppend(
        &text, "  ", Printable(failure.ruling.reason.substr(0, kReasonLength)),
        "\n  ",
        DescribeStanding(failure.failing.graph, failure.ruling.verdict));
    if (!plan.empty())
      absl::StrAppend(
          &text, "; plan ", plan,
          failure.hits_default_plan ? ", the default" : ", not the default");
    absl::StrAppend(&text, "\n  ", ReplayLine(store, *finding, arguments),
                    "\n");
  }
  absl::StrAppend(&text, "\n", FamilyTable(tally), "\n");
  absl::StrAppendFormat(
      &text, "%s%d findings in %s, from %d cases and %d plan runs in %s.\n",
      end.interrupted ? "Interrupted. " : "", store.findings().size(),
      store.folder().string(), tally.cases, tally.plan_runs,
      Clock(absl::Seconds(tally.seconds)));
  if (environment.gpu.empty())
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

nlohmann::json SummaryJson(const Store& store, const CampaignEnd& end,
                           const Environment& environment) {
  const Tally& tally = store.tally();
  return {{"cases", tally.cases},
          {"plan_runs", tally.plan_runs},
          {"distinct_plans", tally.distinct_plans.Estimate()},
          {"findings", store.findings().size()},
          {"seconds", tally.seconds},
          {"families", tally.families},
          {"self_test_inputs", tally.self_test_inputs},
          {"worker_peak_bytes", tally.worker_peak_bytes},
          {"harness_errors", end.harness_errors},
          {"interrupted", end.interrupted},
          {"environment", environment}};
}

}  // namespace tensorsift

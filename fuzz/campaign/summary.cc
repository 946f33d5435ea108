// Describes a campaign's new findings, counts the others, and says what the
// campaign left unfinished.

#include "fuzz/campaign/summary.h"

#include <algorithm>
#include <cerrno>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include "fuzz/report/campaign_page.h"
#include "fuzz/report/pictures.h"
#include "fuzz/store/outlook.h"
#include "fuzz/system/terminal.h"
#include "fuzz/triage/regression.h"
#include "fuzz/triage/title.h"
#include "fuzz/worker/protocol.h"

namespace tensorsift::campaign {

namespace {

int64_t CountUnfinished(const std::vector<store::Cause>& causes) {
  return std::ranges::count_if(causes, [](const store::Cause& cause) {
    return (!cause.is_head_accounted_for() &&
            cause.head->stage != triage::Stage::kDone) ||
           cause.CountUntested() > 0;
  });
}

std::string ReplayCommandLine(const store::CampaignStore& store,
                              const triage::Finding& finding,
                              const CampaignOptions& options) {
  const std::string file =
      sys::ShellWord((store.FolderOf(finding) / "case.json").string());
  if (finding.detector == reduce::Detector::kHostSanitizers)
    return absl::StrCat(
        sys::ShellWord(
            (sys::InstallationFolder() / "bin/fuzz_frontend").string()),
        " ", file);
  const auto option = [](const char* name, const sys::Path& value) {
    return value.empty()
               ? ""
               : absl::StrCat(name, " ", sys::ShellWord(value.string()), " ");
  };
  return absl::StrCat(sys::ShellWord(program_invocation_name), " replay ",
                      option("--cudnn", options.worker.cudnn),
                      option("--gpu", options.worker.gpu_profile == nullptr
                                          ? ""
                                          : options.worker.gpu_profile->name),
                      option("--mlir-opt", options.worker.mlir_opt),
                      option("--kernels", options.worker.kernels),
                      finding.detector == reduce::Detector::kComputeSanitizer
                          ? "--sanitizer "
                          : "",
                      options.guarded ? "--guarded " : "", file);
}

std::string Headline(const store::Cause& cause) {
  const triage::Finding& head = *cause.head;
  std::vector<std::string> facts = {absl::StrCat("count ", cause.count)};
  if (head.on_baseline) facts.push_back(triage::DescribeRegression(head));
  if (head.failure.hits_default_plan && !head.failure.engines.empty())
    facts.emplace_back("default plan");
  if (head.documented() == Documented::kYes) facts.emplace_back("documented");
  if (head.stage != triage::Stage::kDone) facts.emplace_back("in triage");
  return absl::StrCat(head.Id(), "  ", sys::Printable(triage::TitleOf(head)),
                      "  (", absl::StrJoin(facts, "; "), ")\n");
}

// Lists the new causes in at most `lines` lines. The fewer causes there are,
// the more is said about each.
std::string ListNew(const store::CampaignStore& store,
                    const std::vector<store::Cause>& causes,
                    const CampaignOptions& options, int64_t lines) {
  constexpr size_t kReasonLength = 160;
  const int64_t count = store::CountWith(causes, store::CauseStatus::kNew);
  const bool has_room = 3 * count <= lines;
  const int64_t listed = count < lines ? count : lines - 2;
  std::string text;
  for (int64_t i = 0; i < listed; ++i) {
    const triage::Finding& head = *causes[i].head;
    text += Headline(causes[i]);
    if (has_room || 2 * count < lines) {
      const std::string& words = head.what_matters.empty()
                                     ? head.failure.diagnosis.reason
                                     : head.what_matters;
      absl::StrAppend(&text, "  ",
                      sys::Printable(words.substr(0, kReasonLength)),
                      words.size() > kReasonLength ? "...\n" : "\n");
    }
    if (has_room)
      absl::StrAppend(&text, "  ", ReplayCommandLine(store, head, options),
                      "\n");
  }
  if (listed < count)
    absl::StrAppend(&text, "... and ", count - listed, " more, on the page.\n");
  if (!has_room)
    absl::StrAppend(&text, "To run the first: ",
                    ReplayCommandLine(store, *causes.front().head, options),
                    "\n");
  return text;
}

std::string CountOtherCauses(const std::vector<store::Cause>& causes) {
  using enum store::CauseStatus;
  constexpr int64_t kNamed = 2;
  std::vector<std::string> counts;
  for (const auto& [status, words] : {std::pair(kKnown, "known"),
                                      {kLikely, "likely known"},
                                      {kBaseline, store::kInTheBaseline},
                                      {kInvalid, "of invalid input"},
                                      {kFlaky, "that did not repeat"},
                                      {kFiled, "filed"},
                                      {kDuplicate, "marked as duplicates"},
                                      {kWontfix, "that will not be fixed"}}) {
    const int64_t count = store::CountWith(causes, status);
    if (count == 0) continue;
    std::vector<std::string> notes;
    int64_t unlisted = 0;
    for (const store::Cause& cause : causes) {
      if (cause.status != status) continue;
      if (count <= kNamed && !cause.head->known_issue.empty())
        notes.push_back(sys::Printable(cause.head->known_as));
      if (status == kInvalid && cause.needs_attention()) ++unlisted;
    }
    if (unlisted > 0)
      notes = {absl::StrCat(unlisted, " not among the known issues")};
    counts.push_back(absl::StrCat(count, " ", words));
    if (!notes.empty())
      absl::StrAppend(&counts.back(), " (", absl::StrJoin(notes, ", "), ")");
  }
  return counts.empty()
             ? ""
             : absl::StrCat("Other findings: ", absl::StrJoin(counts, ", "),
                            ".\n");
}

// Names the known issues that the campaign has met although they seem fixed.
std::string ListNotFixed(const std::vector<store::Cause>& causes,
                         const KnownIssues& issues) {
  std::vector<std::string> ids;
  for (const KnownIssue& issue : issues) {
    const auto is_of_issue = [&](const store::Cause& cause) {
      return cause.head->known_issue == issue.id;
    };
    if (issue.seems_fixed && std::ranges::any_of(causes, is_of_issue))
      ids.push_back(sys::Printable(issue.id));
  }
  if (ids.empty()) return "";
  return absl::StrCat(
      "Still present on other graphs, though their own cases pass here: ",
      absl::StrJoin(ids, ", "), "\n");
}

// Names the findings that are not new and still make the exit code 1.
std::string ListStillOpen(const std::vector<store::Cause>& causes) {
  constexpr size_t kNamed = 5;
  std::vector<std::string> unmarked;
  std::vector<std::string> untested;
  for (const store::Cause& cause : causes) {
    if (!cause.needs_attention()) continue;
    if (cause.status == store::CauseStatus::kBaseline &&
        cause.head->came_after_baseline) {
      unmarked.push_back(cause.head->Id());
    } else if (cause.status == store::CauseStatus::kLikely ||
               cause.status == store::CauseStatus::kBaseline ||
               cause.is_head_accounted_for()) {
      untested.push_back(cause.head->Id());
    }
  }
  const auto line = [&](const char* why, std::vector<std::string> ids) {
    const size_t count = ids.size();
    ids.resize(std::min(count, kNamed));
    return count == 0 ? ""
                      : absl::StrCat(count, why, absl::StrJoin(ids, ", "),
                                     count > kNamed ? ", ...\n" : "\n");
  };
  return line(
             " came on an earlier night, and stay open until they are marked "
             "or have a rule: ",
             unmarked) +
         line(
             " stay open until an experiment shows that they are what they "
             "look like: ",
             untested);
}

std::string Caveats(const store::CampaignStore& store,
                    const std::vector<store::Cause>& causes,
                    const CampaignEnd& end) {
  const store::Tally& tally = store.tally();
  std::string text;
  if (const int64_t unfinished = CountUnfinished(causes); unfinished > 0)
    absl::StrAppend(&text, "Triage of ", unfinished,
                    " findings is not finished; a run with the same --out goes "
                    "on with it.\n");
  if (tally.failures_not_kept > 0)
    absl::StrAppend(
        &text, tally.failures_not_kept,
        " failures were not kept, because triage was too far behind.\n");
  if (end.harness_errors > 0)
    absl::StrAppend(&text, end.harness_errors,
                    " harness errors, which are tensorsift's or this machine's "
                    "and not cuDNN's:\n");
  for (const std::string& note : end.harness_error_notes)
    absl::StrAppend(&text, "  ", sys::Printable(note), "\n");
  if (store.environment().gpu.empty())
    absl::StrAppend(&text,
                    "There is no GPU: no kernel was executed and no result was "
                    "checked. At most planning and compiling were tested.\n");
  return text;
}

}  // namespace

std::string StatusLine(const store::CampaignStore& store,
                       absl::Duration elapsed, absl::Duration time) {
  const store::Tally& tally = store.tally();
  const std::vector<store::Cause> causes = store.catalog().Causes();
  return absl::StrFormat(
      "[%s/%s] %d cases, %d plan runs (%.0f/s), %d findings (%d in triage)",
      report::FormatWholeSeconds(absl::ToDoubleSeconds(elapsed)),
      report::FormatWholeSeconds(absl::ToDoubleSeconds(time)), tally.cases,
      tally.plan_runs,
      static_cast<double>(tally.plan_runs) / std::max(tally.seconds, 1.0),
      causes.size(), CountUnfinished(causes));
}

std::string CampaignSummary(const store::CampaignStore& store,
                            const std::vector<store::Cause>& causes,
                            const CampaignEnd& end,
                            const CampaignOptions& options, bool painted) {
  constexpr int64_t kLinesOfAScreen = 40;
  const store::Tally& tally = store.tally();
  const int64_t count = store::CountWith(causes, store::CauseStatus::kNew);
  std::string heading = absl::StrCat("New findings: ", count);
  if (painted)
    heading =
        sys::Paint(heading, count > 0 ? sys::Tone::kBad : sys::Tone::kGood);
  const std::string rest = absl::StrCat(
      CountOtherCauses(causes), ListNotFixed(causes, options.recognized_issues),
      ListStillOpen(causes),
      store::DescribeCoverage(tally, !store.environment().gpu.empty()), "\n",
      store::DescribeForecast(causes, tally), "\n",
      absl::StrFormat(
          "%s%d findings, %d of them new, from %d cases and %d "
          "plan runs in %s.\nReport: %s\n",
          end.interrupted ? "Interrupted. " : "", causes.size(), count,
          tally.cases, tally.plan_runs,
          report::FormatWholeSeconds(tally.seconds),
          sys::Printable(
              (store.folder() / report::kCampaignPageFile).string())),
      Caveats(store, causes, end));
  return absl::StrCat(
      heading, "\n",
      ListNew(store, causes, options,
              kLinesOfAScreen - 2 - std::ranges::count(rest, '\n')),
      "\n", rest);
}

nlohmann::json CampaignJson(const store::CampaignStore& store,
                            const std::vector<store::Cause>& causes,
                            const CampaignEnd& end) {
  using enum store::CauseStatus;
  const auto count = [&](store::CauseStatus status) {
    return store::CountWith(causes, status);
  };
  const store::Tally& tally = store.tally();
  const std::optional<double> forecast =
      store::ForecastNewCauses(store::ArrivalsOfNewCauses(causes),
                               tally.seconds, store::kForecastSeconds);
  nlohmann::json families = nlohmann::json::object();
  for (const auto& [name, family] : tally.families)
    families[name] = {{"plan_runs", family.plan_runs},
                      {"verdicts", family.verdicts}};
  nlohmann::json family_plans = nlohmann::json::object();
  for (const auto& [name, plans] : tally.family_plans)
    family_plans[name] = plans.Estimate();
  return {
      {"cases", tally.cases},
      {"plan_runs", tally.plan_runs},
      {"distinct_plans", tally.distinct_plans.Estimate()},
      {"distinct_plans_by_family", family_plans},
      {"findings", causes.size()},
      {"new_findings", count(kNew)},
      {"new_findings_in_another_hour",
       forecast ? nlohmann::json(*forecast) : nullptr},
      {"regressions", std::ranges::count_if(causes,
                                            [](const store::Cause& cause) {
                                              return triage::IsRegression(
                                                  *cause.head);
                                            })},
      {"known_findings", count(kKnown) + count(kBaseline)},
      {"likely_known_findings", count(kLikely)},
      {"invalid_input_findings", count(kInvalid)},
      {"flaky_findings", count(kFlaky)},
      {"marked_findings", std::ranges::count_if(causes, &store::Cause::mark)},
      {"open_findings",
       std::ranges::count_if(causes, &store::Cause::needs_attention)},
      {"variants", std::ssize(store.findings()) - std::ssize(causes)},
      {"findings_in_triage", CountUnfinished(causes)},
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

}  // namespace tensorsift::campaign

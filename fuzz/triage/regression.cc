// Judges a finding's case on the baseline, and puts the result into words.

#include "fuzz/triage/regression.h"

#include <utility>

#include <absl/strings/str_cat.h>

#include "engine/graph/status_macros.h"
#include "fuzz/generate/large.h"
#include "fuzz/reduce/prober.h"

namespace tensorsift::triage {

namespace {

absl::StatusOr<Verdict> VerdictOn(Executor& baseline,
                                  const judge::Failure& failure) {
  using enum judge::PlanChoice::Kind;
  Case any_plan = failure.failing;
  judge::PlanChoice plans{kSurvey, std::exchange(any_plan.run.plan, "")};
  if (failure.hits_default_plan) {
    plans = {kFirst};
  } else if (generate::IsLarge(any_plan.graph)) {
    // Each plan of a large graph may take seconds.
    any_plan.used = {plans.name};
    plans = {kUsed};
  }
  const judge::Outcome outcome =
      judge::Judge(baseline, any_plan,
                   {.plans = plans, .retry_faults_on_plain_buffers = false});
  TS_RETURN_IF_ERROR(reduce::HarnessStatusOf(outcome));
  return outcome.verdict;
}

}  // namespace

absl::Status RunOnBaseline(const worker::WorkerOptions& baseline,
                           const judge::Failure* original, Finding& finding) {
  const judge::LibrarySpec& spec = judge::LibrarySpecOf(finding.failure);
  // Only cuDNN has a baseline, and a sanitizer's report needs its sanitizer.
  if (!spec.has_heuristics || finding.detector != reduce::Detector::kWorker)
    return absl::OkStatus();
  TS_ASSIGN_OR_RETURN(const auto worker, worker::WorkerClient::Open(baseline));
  BaselineResult result{spec.release(worker->environment())};
  TS_ASSIGN_OR_RETURN(result.verdict, VerdictOn(*worker, finding.failure));
  if (result.verdict == Verdict::kUnsupported) {
    Verdict earlier = finding.on_baseline.value_or(result).verdict;
    if (earlier == Verdict::kUnsupported && original != nullptr) {
      TS_ASSIGN_OR_RETURN(earlier, VerdictOn(*worker, *original));
    }
    if (earlier == Verdict::kPass) result = {result.release, earlier, true};
  }
  finding.on_baseline = result;
  return absl::OkStatus();
}

bool IsRegression(const Finding& finding) {
  if (!finding.on_baseline) return false;
  const Verdict before = finding.on_baseline->verdict;
  // Without a GPU, planning is all that can succeed.
  return before == Verdict::kPass || before == Verdict::kRefused ||
         (before == Verdict::kPlanned && finding.environment.gpu.empty());
}

std::string DescribeRegression(const Finding& finding) {
  if (!finding.on_baseline) return "";
  const auto& [release, verdict, is_of_earlier_form] = *finding.on_baseline;
  if (IsRegression(finding))
    return absl::StrCat("a regression: ", release,
                        verdict == Verdict::kRefused   ? " refuses the graph"
                        : verdict == Verdict::kPlanned ? " plans the graph"
                                                       : " gets it right",
                        is_of_earlier_form ? " before its reduction" : "");
  if (IsFinding(verdict))
    return absl::StrCat("no regression: ", release, " fails too, with ",
                        Name(verdict));
  if (verdict == Verdict::kUnsupported)
    return absl::StrCat("new ground: ", release, " declines the graph");
  return absl::StrCat("not known to be a regression: the verdict on ", release,
                      " is ", Name(verdict));
}

std::string DescribeLastWorkingRelease(const Finding& finding) {
  if (IsRegression(finding))
    return absl::StrCat(finding.on_baseline->release,
                        ". Releases in between were not tried.");
  if (!finding.known_last_working.empty())
    return absl::StrCat(finding.known_last_working,
                        ", on which the case of the known issue ",
                        finding.known_issue, " passed.");
  return absl::StrCat("Not known. ",
                      finding.on_baseline
                          ? "This is " + DescribeRegression(finding) + ". "
                          : "",
                      "The command tensorsift bisect looks for it.");
}

}  // namespace tensorsift::triage

// `tensorsift reduce`: confirms a failing case, shrinks it, and prints what
// matters to the failure.

#include <cmath>
#include <cstdint>
#include <iostream>
#include <vector>

#include <absl/strings/str_cat.h>

#include "engine/graph/case_json.h"
#include "engine/graph/status_macros.h"
#include "engine/rules/live_issues.h"
#include "fuzz/cli/case_files.h"
#include "fuzz/cli/commands.h"
#include "fuzz/judge/judge.h"
#include "fuzz/reduce/reducer.h"
#include "fuzz/store/finding_files.h"
#include "fuzz/system/progress.h"
#include "fuzz/system/stored_json.h"
#include "fuzz/system/terminal.h"
#include "fuzz/triage/triage.h"

namespace tensorsift::cli {

namespace {

// The progress bar of a reduction, whose steps follow one another.
class ReductionProgress {
 public:
  enum Step : uint8_t { kRun, kDropTraits, kShrink, kPolish };

  ReductionProgress() {
    // Each weight is the step's expected share of the time. The early steps are
    // slow, since they run the case at its full size.
    for (const auto& [name, weight] : {std::pair("running the case", 2.0),
                                       {"dropping traits", 4.0},
                                       {"shrinking", 3.0},
                                       {"checking the result", 2.0}})
      stages_.push_back(progress_.AddStage(name, "", {weight}));
  }

  void Report(Step step, double share) const {
    for (size_t earlier = 0; earlier < step; ++earlier)
      stages_[earlier].Finish(0);
    stages_[step].Report(0, share);
  }

  void ReportCandidate(Step step, double share) {
    Report(step, share);
    progress_.Annotate(absl::StrCat("try ", ++candidates_));
  }

 private:
  sys::Progress progress_{"reduce"};
  std::vector<sys::Progress::Stage> stages_;
  int candidates_ = 0;
};

absl::StatusOr<triage::Finding> FindFailureToReduce(
    const ReduceArguments& arguments, worker::WorkerClient& worker,
    const Case& test_case, const KnownIssues* guard,
    const ReductionProgress& progress) {
  const judge::Outcome outcome =
      judge::Judge(worker, test_case,
                   {.guard = guard,
                    .retry_faults_on_plain_buffers = false,
                    .on_progress = [&](double share) {
                      progress.Report(ReductionProgress::kRun, share);
                    }});
  const std::vector<judge::Failure> failures =
      judge::FailuresOf(test_case, outcome);
  if (!failures.empty())
    return triage::Finding{failures.front(), worker.environment(),
                           arguments.worker.sanitizer
                               ? reduce::Detector::kComputeSanitizer
                               : reduce::Detector::kWorker};
  const std::string message = sys::Printable(
      absl::StrCat(arguments.file.string(),
                   " does not fail here, so there is nothing to reduce (",
                   Name(outcome.verdict), ": ", outcome.reason, ")"));
  const bool undecided = outcome.verdict == Verdict::kHarnessError ||
                         outcome.verdict == Verdict::kPlanned;
  return undecided ? absl::FailedPreconditionError(message)
                   : absl::InvalidArgumentError(message);
}

// Returns the failure of a case with a values file on generated data, which
// must fail alike in the same output. Only if none does, and the user allows
// it, does the case get the program's values.
absl::StatusOr<triage::Finding> WithoutValuesFile(
    const ReduceArguments& arguments, worker::WorkerClient& worker,
    triage::Finding found, const KnownIssues* guard) {
  Case generated = found.failure.failing;
  if (generated.data.values_file.empty()) return found;
  TS_RETURN_IF_ERROR(DetachValuesFile(/*with_values=*/false, generated));
  const judge::Diagnosis& own = found.failure.diagnosis;
  const auto is_non_finite = [](const judge::Diagnosis& diagnosis) {
    return !diagnosis.wrong.first.empty() &&
           !std::isfinite(diagnosis.wrong.first[0].actual);
  };
  for (const Pattern pattern : AllValues<Pattern>()) {
    generated.data.pattern = pattern;
    const judge::Outcome outcome =
        judge::Judge(worker, generated,
                     {.guard = guard, .retry_faults_on_plain_buffers = false});
    for (const judge::Failure& failure :
         judge::FailuresOf(generated, outcome)) {
      if (!judge::FailAlike(failure.diagnosis, own) ||
          failure.diagnosis.wrong.tensor != own.wrong.tensor ||
          is_non_finite(failure.diagnosis) != is_non_finite(own))
        continue;
      found.failure = failure;
      return found;
    }
  }
  if (!arguments.with_values)
    return absl::FailedPreconditionError(
        "the case fails on your program's values, and on no generated data. "
        "With --with-values it is reduced on them, and the result then holds "
        "some of them");
  TS_RETURN_IF_ERROR(
      DetachValuesFile(/*with_values=*/true, found.failure.failing));
  return found;
}

absl::StatusOr<triage::TriageResult> Triage(
    const ReduceArguments& arguments, const Case& test_case,
    const triage::TriageOptions& options,
    std::unique_ptr<worker::WorkerClient> worker) {
  ReductionProgress progress;
  TS_ASSIGN_OR_RETURN(triage::Finding raw,
                      FindFailureToReduce(arguments, *worker, test_case,
                                          options.guard, progress));
  TS_ASSIGN_OR_RETURN(
      raw, WithoutValuesFile(arguments, *worker, raw, options.guard));
  worker.reset();

  // Traits are dropped twice: before the sizes shrink, and after.
  ReductionProgress::Step dropping = ReductionProgress::kDropTraits;
  const reduce::ReductionWatcher watcher(
      [&](reduce::ReductionWatcher::Step step, double share) {
        progress.ReportCandidate(step == reduce::ReductionWatcher::Step::kShrink
                                     ? ReductionProgress::kShrink
                                     : dropping,
                                 share);
      });
  progress.Report(ReductionProgress::kDropTraits, 0);
  TS_ASSIGN_OR_RETURN(triage::TriageResult grouped,
                      triage::Group(raw, options));
  dropping = ReductionProgress::kPolish;
  progress.Report(ReductionProgress::kShrink, 0);
  return triage::FinishWithFiles(std::move(grouped), options);
}

}  // namespace

absl::Status ReduceCommand(const ReduceArguments& arguments,
                           Account& /*account*/) {
  TS_ASSIGN_OR_RETURN(Case test_case, LoadCase(arguments.file));
  // The record of what a program executed does not hold for the smaller graphs
  // that reduction makes.
  test_case.ClearImportRecord();
  TS_ASSIGN_OR_RETURN(const KnownIssues all_issues,
                      arguments.LoadKnownIssues());
  TS_ASSIGN_OR_RETURN(auto worker, setup::OpenWorker(arguments));
  const KnownIssues issues =
      LiveIssuesOn(all_issues, worker->environment().platform());
  const KnownIssues recognized =
      IssuesToRecognizeOn(all_issues, worker->environment().platform());
  const triage::TriageOptions options{
      .worker = arguments.worker,
      .guard = arguments.guarded ? &issues : nullptr,
      .reduction_time_limit = absl::Minutes(5),
      .gather_evidence = !arguments.evidence.empty(),
      .issues = &recognized};
  TS_ASSIGN_OR_RETURN(const triage::TriageResult triaged,
                      Triage(arguments, test_case, options, std::move(worker)));
  const triage::Finding& finding = triaged.finding;
  Case reduced = finding.failure.failing;
  reduced.note = finding.what_matters;
  const std::string text = FormatCase(reduced);

  if (!arguments.out.empty())
    TS_RETURN_IF_ERROR(sys::WriteFile(arguments.out, text));
  if (!arguments.evidence.empty())
    TS_RETURN_IF_ERROR(store::WriteLoneFinding(arguments.evidence, triaged));
  std::cerr << finding.Id() << "  " << sys::Printable(finding.signature())
            << "\n  " << sys::Printable(finding.what_matters) << "\n  "
            << sys::Printable(finding.failure.diagnosis.reason) << "\n  "
            << triage::DescribeRepeats(finding)
            << "; ops: " << test_case.graph.ops.size() << " before, "
            << reduced.graph.ops.size() << " after\n";
  if (!finding.known_issue.empty())
    std::cerr << "  " << sys::Printable(finding.known_as) << " ("
              << Name(finding.match) << ")\n";
  if (arguments.json) {
    nlohmann::json json = triage::ToJson(finding);
    json["case"] = nlohmann::json::parse(text);
    std::cout << sys::JsonLine(json);
  } else if (arguments.out.empty()) {
    std::cout << text;
  }
  return absl::OkStatus();
}

}  // namespace tensorsift::cli

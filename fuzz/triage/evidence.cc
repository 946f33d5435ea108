// Runs a finding's case again with logging, on plain buffers and under
// compute-sanitizer, and attaches the results and the reproducers.

#include "fuzz/triage/evidence.h"

#include <ranges>

#include <absl/strings/str_cat.h>

#include "engine/graph/case_json.h"
#include "engine/graph/status_macros.h"
#include "engine/graph/validator.h"
#include "fuzz/generate/large.h"
#include "fuzz/judge/library_spec.h"
#include "fuzz/reduce/enlarge.h"
#include "fuzz/reduce/prober.h"
#include "fuzz/reduce/reducer.h"
#include "fuzz/reproducer/of_failure.h"
#include "fuzz/reproducer/plain.h"
#include "fuzz/system/clock.h"
#include "fuzz/system/scratch_folder.h"
#include "fuzz/triage/pytorch.h"
#include "fuzz/triage/survey.h"
#include "fuzz/triage/title.h"

namespace tensorsift::triage {

namespace {

// Cuts the middle out of a long log, since its start and its end say the most.
std::string Abridged(std::string log) {
  constexpr size_t kEachEnd = 1 << 17;
  if (log.size() > 2 * kEachEnd)
    log.replace(kEachEnd, log.size() - 2 * kEachEnd, "\n[... cut ...]\n");
  return log;
}

// Runs the case in a new worker.
judge::Outcome RunAgain(const Case& test_case, const TriageOptions& options,
                        reduce::Detector detector = reduce::Detector::kWorker) {
  return reduce::Prober(options.worker, options.guard, detector)
      .Run(test_case, {});
}

absl::Status RunWithLogs(const Case& failing, TriageOptions options,
                         Attachments& attachments) {
  const sys::ScratchFolder scratch;
  options.worker.variables.insert(
      {{"CUDNN_FRONTEND_LOG_INFO", "1"},
       {"CUDNN_FRONTEND_LOG_FILE", scratch.path() / "frontend.log"},
       {"CUDNN_LOGLEVEL_DBG", "3"},
       {"CUDNN_LOGDEST_DBG", scratch.path() / "backend.log"}});
  TS_RETURN_IF_ERROR(reduce::HarnessStatusOf(RunAgain(failing, options)));
  for (const char* name : {"frontend.log", "backend.log"}) {
    const absl::StatusOr<std::string> log =
        sys::ReadFile(scratch.path() / name);
    if (log.ok()) attachments[name] = sys::WithoutFolders(Abridged(*log));
  }
  return absl::OkStatus();
}

// Runs the finding's case at a size that people use. Attaches it if it fails
// alike, and says what happened.
absl::Status TryRealSize(reduce::Prober& prober, TriageResult& triaged) {
  constexpr int kMostTries = 3;
  Finding& finding = triaged.finding;
  const judge::Failure& failure = finding.failure;
  finding.at_real_size.clear();
  if (FindViolation(finding.graph())) return absl::OkStatus();
  std::vector<Case> larger = reduce::Enlargements(failure.failing);
  for (const Case& test_case : larger | std::views::take(kMostTries)) {
    const judge::Outcome outcome =
        prober.RunFreshIfNeeded(test_case, reduce::PlansLike(failure));
    TS_ASSIGN_OR_RETURN(const std::optional<judge::Failure> repeat,
                        FindRepeatOrError(test_case, outcome, failure));
    const std::string shapes = DescribeInputs(test_case.graph);
    if (repeat) {
      triaged.attachments["real_size.json"] = FormatCase(repeat->failing);
      finding.at_real_size =
          absl::StrCat("It also fails with ", shapes,
                       ", in real_size.json: ", repeat->diagnosis.reason);
      break;
    }
    if (outcome.verdict == Verdict::kPass && finding.at_real_size.empty())
      finding.at_real_size = absl::StrCat("It passes with ", shapes, ".");
  }
  return absl::OkStatus();
}

}  // namespace

void AttachReportAndReproducers(
    const Finding& finding, Attachments& attachments,
    const std::optional<std::string>& plain_reproducer) {
  for (const auto& [name, program] :
       reproducer::ReproducersOf(finding.failure, finding.environment)) {
    attachments[program.ok() ? name : MissingFileNoteName(name)] =
        program.ok()
            ? *program
            : absl::StrCat(kNoReproducer, program.status().message(), "\n");
  }
  if (plain_reproducer) {
    attachments["repro.py"] = *plain_reproducer;
    attachments.erase(MissingFileNoteName("repro.py"));
  }
  attachments["report.md"] = MarkdownReport(finding, attachments);
}

absl::Status GatherEvidence(const TriageOptions& options,
                            TriageResult& triaged) {
  Finding& finding = triaged.finding;
  Attachments& attachments = triaged.attachments;
  judge::Failure& failure = finding.failure;
  const auto has_time = [&] {
    return sys::MonotonicNow() + absl::Seconds(25) < options.deadline;
  };
  if (judge::LibrarySpecOf(failure).has_heuristics &&
      (failure.diagnosis.verdict != Verdict::kHang || has_time()))
    TS_RETURN_IF_ERROR(RunWithLogs(failure.failing, options, attachments));

  if (failure.diagnosis.verdict == Verdict::kDeviceFault &&
      !failure.diagnosis.on_plain_buffers) {
    Case plain = failure.failing;
    plain.run.placement = Placement::kPlain;
    const judge::Outcome outcome = RunAgain(plain, options);
    TS_RETURN_IF_ERROR(reduce::HarnessStatusOf(outcome));
    failure.diagnosis.NoteOnPlainBuffers(outcome.verdict);
  }
  if (finding.detector == reduce::Detector::kComputeSanitizer) {
    attachments["sanitizer.txt"] =
        sys::WithoutFolders(failure.diagnosis.log) + "\n";
  } else if (IsWrongKernel(failure.diagnosis.verdict) && has_time() &&
             !finding.environment.gpu.empty() &&
             !generate::IsLarge(failure.failing.graph) &&
             !sys::FindProgram("compute-sanitizer").empty()) {
    const judge::Outcome outcome =
        RunAgain(failure.failing, options, reduce::Detector::kComputeSanitizer);
    if (outcome.verdict == Verdict::kOutOfBounds && !outcome.log.empty())
      attachments["sanitizer.txt"] = sys::WithoutFolders(outcome.log) + "\n";
  }
  if (judge::LibrarySpecOf(failure).has_heuristics)
    finding.pytorch =
        DescribePytorchResult(finding, options.worker, /*may_run=*/has_time());
  reduce::Prober prober(options.worker, options.guard, finding.detector);
  if (judge::LibrarySpecOf(failure).has_heuristics && has_time() &&
      failure.diagnosis.verdict != Verdict::kHang)
    TS_RETURN_IF_ERROR(TryRealSize(prober, triaged));
  const std::optional<std::string> plain = reproducer::WritePlainReproducer(
      failure, finding.environment,
      [&](const Case& test_case) { return prober.Run(test_case, {}); });
  if (options.worker.IsCancelled()) return absl::CancelledError("stopped");

  AttachReportAndReproducers(finding, attachments, plain);
  return absl::OkStatus();
}

}  // namespace tensorsift::triage

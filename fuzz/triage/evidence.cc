// Runs a finding's case again with logging, on plain buffers and under
// compute-sanitizer, and attaches the results and the reproducers.

#include "fuzz/triage/evidence.h"

#include <absl/strings/str_cat.h>

#include "engine/graph/status_macros.h"
#include "fuzz/generate/large.h"
#include "fuzz/judge/library_spec.h"
#include "fuzz/reduce/prober.h"
#include "fuzz/reproducer/of_failure.h"
#include "fuzz/system/clock.h"
#include "fuzz/system/scratch_folder.h"
#include "fuzz/triage/pytorch.h"

namespace tensorsift::triage {

namespace {

// Cuts the middle out of a long log, since its start and its end say the most.
std::string Abridged(std::string log) {
  constexpr size_t kEachEnd = 1 << 17;
  if (log.size() > 2 * kEachEnd)
    log.replace(kEachEnd, log.size() - 2 * kEachEnd, "\n[... cut ...]\n");
  return log;
}

absl::Status RunWithLogs(worker::WorkerOptions worker, const KnownIssues* guard,
                         const Case& failing, Attachments& attachments) {
  const sys::ScratchFolder scratch;
  worker.variables.insert(
      {{"CUDNN_FRONTEND_LOG_INFO", "1"},
       {"CUDNN_FRONTEND_LOG_FILE", scratch.path() / "frontend.log"},
       {"CUDNN_LOGLEVEL_DBG", "3"},
       {"CUDNN_LOGDEST_DBG", scratch.path() / "backend.log"}});
  const judge::Outcome outcome =
      reduce::Prober(worker, guard, reduce::Detector::kWorker).Run(failing, {});
  TS_RETURN_IF_ERROR(reduce::HarnessStatusOf(outcome));
  for (const char* name : {"frontend.log", "backend.log"}) {
    if (const absl::StatusOr<std::string> log =
            sys::ReadFile(scratch.path() / name);
        log.ok())
      attachments[name] = sys::WithoutFolders(Abridged(*log));
  }
  return absl::OkStatus();
}

}  // namespace

void AttachReportAndReproducers(const Finding& finding,
                                Attachments& attachments) {
  for (const auto& [name, program] :
       reproducer::ReproducersOf(finding.failure, finding.environment)) {
    attachments[program.ok() ? name : MissingFileNoteName(name)] =
        program.ok()
            ? *program
            : absl::StrCat(kNoReproducer, program.status().message(), "\n");
  }
  attachments["report.md"] = MarkdownReport(finding, attachments);
}

absl::Status GatherEvidence(const worker::WorkerOptions& worker,
                            const KnownIssues* guard, absl::Time deadline,
                            Finding& finding, Attachments& attachments) {
  judge::Failure& failure = finding.failure;
  const auto has_time = [&] {
    return sys::MonotonicNow() + absl::Seconds(25) < deadline;
  };
  if (judge::LibrarySpecOf(failure).has_heuristics &&
      (failure.diagnosis.verdict != Verdict::kHang || has_time()))
    TS_RETURN_IF_ERROR(
        RunWithLogs(worker, guard, failure.failing, attachments));

  if (failure.diagnosis.verdict == Verdict::kDeviceFault &&
      !failure.diagnosis.on_plain_buffers) {
    Case plain = failure.failing;
    plain.run.placement = Placement::kPlain;
    const judge::Outcome outcome =
        reduce::Prober(worker, guard, reduce::Detector::kWorker).Run(plain, {});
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
        reduce::Prober(worker, guard, reduce::Detector::kComputeSanitizer)
            .Run(failure.failing, {});
    if (outcome.verdict == Verdict::kOutOfBounds && !outcome.log.empty())
      attachments["sanitizer.txt"] = sys::WithoutFolders(outcome.log) + "\n";
  }
  if (judge::LibrarySpecOf(failure).has_heuristics)
    finding.pytorch =
        DescribePytorchResult(finding, worker, /*may_run=*/has_time());
  if (worker.IsCancelled()) return absl::CancelledError("stopped");

  AttachReportAndReproducers(finding, attachments);
  return absl::OkStatus();
}

}  // namespace tensorsift::triage

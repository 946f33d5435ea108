// Runs a finding's case again with logging, on plain buffers and under
// compute-sanitizer, and attaches the results and the reproducers.

#include "fuzz/triage/evidence.h"

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "engine/graph/status_macros.h"
#include "fuzz/generate/large.h"
#include "fuzz/judge/execution.h"
#include "fuzz/judge/library_spec.h"
#include "fuzz/reduce/prober.h"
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

absl::StatusOr<std::string> ReproducerOf(const judge::Failure& failure,
                                         const Environment& environment,
                                         cudnn::Language language,
                                         std::string* checks) {
  const judge::Diagnosis& diagnosis = failure.diagnosis;
  const auto logs = [&](const char* words) {
    return diagnosis.verdict == Verdict::kCrash &&
           absl::StrContains(diagnosis.log, words);
  };
  return reproducer::WriteReproducer(
      failure.failing, failure.numerics, language,
      {.tensor = diagnosis.wrong.tensor,
       .wrong = diagnosis.wrong.first,
       .differs_between_runs = diagnosis.verdict == Verdict::kNondeterministic,
       .hangs = diagnosis.verdict == Verdict::kHang,
       // Without libstdc++'s assertions, a read just past a vector's end finds
       // other heap memory and does not crash.
       .needs_assertions = logs("stl_vector.h") && logs("Assertion"),
       .needs_address_sanitizer =
           logs("AddressSanitizer: heap-") || logs("AddressSanitizer: stack-"),
       .may_be_the_stream = !IsFinding(diagnosis.verdict) ||
                            absl::StrContains(diagnosis.reason, "stream"),
       .frontend = ParseVersion(environment.frontend),
       .jit_only = environment.cudnn_config == "jit"},
      checks);
}

void AttachReportAndReproducers(const Finding& finding,
                                Attachments& attachments) {
  const judge::Failure& failure = finding.failure;
  const auto attach = [&](const std::string& name,
                          const absl::StatusOr<std::string>& program) {
    attachments[program.ok() ? name : MissingFileNoteName(name)] =
        program.ok()
            ? *program
            : absl::StrCat(kNoReproducer, program.status().message(), "\n");
  };
  if (failure.diagnosis.library == Library::kMlir) {
    attach("repro.mlir",
           reproducer::WriteMlirReproducer(
               failure.failing, finding.environment.mlir_shape_is_array));
  } else {
    attach("repro.cc",
           ReproducerOf(failure, finding.environment, cudnn::Language::kCpp));
    attach("repro.py", ReproducerOf(failure, finding.environment,
                                    cudnn::Language::kPython));
    if (const auto program = reproducer::WriteTorchReproducer(failure.failing);
        program.ok() && reproducer::TorchUsesCudnnFor(failure.failing.graph))
      attachments["repro_torch.py"] = *program;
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
      !absl::StrContains(failure.diagnosis.reason, judge::kOnPlainBuffers)) {
    Case plain = failure.failing;
    plain.run.placement = Placement::kPlain;
    const judge::Outcome outcome =
        reduce::Prober(worker, guard, reduce::Detector::kWorker).Run(plain, {});
    TS_RETURN_IF_ERROR(reduce::HarnessStatusOf(outcome));
    absl::StrAppend(&failure.diagnosis.reason, judge::kOnPlainBuffers,
                    Name(outcome.verdict));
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

// Runs a case in a worker, or in the fuzz_frontend program when only ASan and
// UBSan can see its failure.

#include "fuzz/reduce/prober.h"

#include <utility>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "engine/graph/case_json.h"
#include "fuzz/judge/signing.h"
#include "fuzz/system/clock.h"
#include "fuzz/system/json_fields.h"
#include "fuzz/system/scratch_folder.h"
#include "fuzz/worker/command.h"
#include "fuzz/worker/crash_site.h"

namespace tensorsift::reduce {

namespace {

judge::Outcome HarnessErrorOutcome(const absl::Status& status) {
  return {{Verdict::kHarnessError, std::string(status.message())}};
}

}  // namespace

Prober::Prober(worker::WorkerOptions worker, const KnownIssues* guard,
               Detector detector)
    : options_(std::move(worker)), guard_(guard), detector_(detector) {
  options_.sanitizer = detector == Detector::kComputeSanitizer;
  // The next case after a fault starts a new worker anyway, which shows whether
  // the GPU still answers.
  options_.check_gpu_after_fault = false;
}

judge::Outcome Prober::Run(const Case& test_case,
                           const judge::PlanChoice& plans,
                           absl::Time deadline) {
  if (options_.IsCancelled())
    return HarnessErrorOutcome(absl::CancelledError("stopped"));
  if (detector_ == Detector::kHostSanitizers)
    return RunUnderHostSanitizers(test_case);
  if (worker_ == nullptr) {
    auto opened = worker::WorkerClient::Open(options_);
    if (!opened.ok()) return HarnessErrorOutcome(opened.status());
    worker_ = *std::move(opened);
  }
  const bool thorough = plans.kind == judge::PlanChoice::Kind::kAll ||
                        plans.kind == judge::PlanChoice::Kind::kSurvey;
  return judge::Judge(*worker_, test_case,
                      {.plans = plans,
                       .guard = guard_,
                       .retry_faults_on_plain_buffers = false,
                       .stop_at_first_finding = !thorough,
                       .deadline = deadline});
}

judge::Outcome Prober::RunFresh(const Case& test_case,
                                const judge::PlanChoice& plans) {
  if (worker_ != nullptr) worker_->RestartOnNextCall();
  return Run(test_case, plans);
}

judge::Outcome Prober::RunFreshIfNeeded(const Case& test_case,
                                        const judge::PlanChoice& plans,
                                        absl::Time deadline) {
  if (worker_ != nullptr && !test_case.run.before.empty())
    worker_->RestartOnNextCall();
  return Run(test_case, plans, deadline);
}

judge::Outcome Prober::RunUnderHostSanitizers(const Case& test_case) const {
  const sys::ScratchFolder scratch;
  const sys::Path file = scratch.path() / "case.json";
  if (const absl::Status written = sys::WriteFile(file, FormatCase(test_case));
      !written.ok())
    return HarnessErrorOutcome(written);
  const auto variables = worker::VariablesFor(options_);
  if (!variables.ok()) return HarnessErrorOutcome(variables.status());
  sys::Command command{
      .arguments = {sys::InstallationFolder() / "bin/fuzz_frontend",
                    "--supervised", "-timeout=120", file},
      .variables = *variables};
  command.variables.merge(worker::SanitizerVariables());
  command.variables["ASAN_OPTIONS"] += ":malloc_context_size=30";
  const auto process = sys::Process::Start(command);
  if (!process.ok()) return HarnessErrorOutcome(process.status());
  // fuzz_frontend sends its report only after it has survived the case.
  const absl::Time deadline = sys::MonotonicNow() + absl::Minutes(3);
  if (const auto report = (*process)->channel().Receive(deadline);
      report.ok()) {
    if (report->header.at("verdict").get<Verdict>() == Verdict::kHarnessError)
      return {{Verdict::kHarnessError, report->header.at("reason")}};
    return {{Verdict::kPlanned, "the sanitizers saw nothing"}};
  }
  const sys::Exit exit = (*process)->Stop(absl::Seconds(5));
  return JudgeFrontendDeath(test_case, exit, (*process)->Output());
}

absl::Status HarnessStatusOf(const judge::Outcome& outcome) {
  return outcome.verdict == Verdict::kHarnessError
             ? absl::InternalError(outcome.reason)
             : absl::OkStatus();
}

judge::Outcome JudgeFrontendDeath(const Case& test_case, const sys::Exit& exit,
                                  const std::string& output) {
  if (const absl::Status loaded = worker::CheckLibrariesLoaded(output);
      !loaded.ok())
    return HarnessErrorOutcome(loaded);
  const std::string site = worker::CrashSite(output);
  judge::Outcome outcome;
  if (absl::StrContains(output, "ERROR: libFuzzer: timeout")) {
    outcome = {{Verdict::kHang, "planning did not end"}};
  } else if (site.empty() || site.starts_with("tensorsift::") ||
             absl::StrContains(output, "out-of-memory")) {
    return {
        {Verdict::kHarnessError,
         absl::StrCat("fuzz_frontend ", worker::DescribeDeath(exit, output))}};
  } else {
    outcome = {judge::Diagnosis::Of(worker::CrashStatus(site, exit, output),
                                    Verdict::kCrash)};
  }
  outcome.signature = judge::SignatureOf(Topology(test_case.graph),
                                         test_case.data.pattern, outcome, {});
  return outcome;
}

}  // namespace tensorsift::reduce

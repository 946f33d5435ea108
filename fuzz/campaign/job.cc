// Builds the command line, environment and seed corpus of a libFuzzer process,
// and explains its death.

#include "fuzz/campaign/job.h"

#include <algorithm>
#include <system_error>

#include <absl/strings/str_cat.h>

#include "engine/graph/case_json.h"
#include "engine/graph/status_macros.h"
#include "fuzz/generate/focus.h"
#include "fuzz/reduce/prober.h"
#include "fuzz/worker/command.h"
#include "fuzz/worker/crash_site.h"

namespace tensorsift::campaign {

absl::Status Job::Start(FuzzTarget target, uint64_t seed,
                        const std::vector<sys::Path>& seeds, bool has_gpu) {
  process_.reset();
  target_ = target;
  const sys::Path corpus = folder_ / "corpus";
  std::error_code ignored;
  std::filesystem::remove_all(corpus, ignored);
  std::filesystem::remove(folder_ / "fatal", ignored);
  TS_RETURN_IF_ERROR(sys::MakeFolder(corpus));
  for (const sys::Path& file : seeds)
    std::filesystem::copy_file(file, corpus / file.filename(), ignored);

  const sys::Path scratch = folder_.parent_path();
  const std::string program(Name(target));
  sys::Command command;
  command.arguments = {
      sys::InstallationFolder() / "bin" / program, "--supervised",
      "--ledger=" + (scratch / program).string(),
      "--shared-counts=" + (scratch / "counts").string(),
      // The seed must not be 0, for which libFuzzer would use the time of day.
      absl::StrCat("-seed=", seed % INT32_MAX + 1),
      absl::StrCat("-exact_artifact_path=", (folder_ / "fatal").string()),
      absl::StrCat("-artifact_prefix=", folder_.string(), "/"),
      // Restarting the process every ten minutes keeps its memory and its
      // corpus bounded.
      "-max_total_time=600", "-verbosity=0", "-report_slow_units=100000",
      "-rss_limit_mb=4096",
      // Targets that use a worker need no timeout, as the worker has its own
      // deadlines.
      target == FuzzTarget::kDifferential || target == FuzzTarget::kMma
          ? "-timeout=0"
          : "-timeout=120",
      std::filesystem::absolute(corpus, ignored)};
  const auto add = [&](const auto&... parts) {
    command.arguments.push_back(absl::StrCat(parts...));
  };
  worker::WorkerOptions worker = options_->worker;
  for (generate::Focus focus : Focuses()) add("--focus=", Name(focus));
  for (const sys::Path& file : options_->known_issue_files)
    add("--known-issues=", file.string());
  for (const std::string& engine : options_->new_engines)
    add("--new-engine=", engine);
  if (!options_->around.empty())
    add("--around=", AroundFolder(scratch).string());
  if (has_gpu) add("--require-gpu");
  if (options_->from_scratch) add("--from-scratch");
  if (options_->unguided) add("--unguided");
  if (options_->guarded) add("--guarded");
  if (!worker.command.empty()) add("--worker=", worker.command.front());
  add("--mlir-opt=", worker.mlir_opt.string());
  add("--kernels=", worker.kernels.string());
  if (!worker.gpus.empty())
    worker.variables[worker::kVisibleDevices] =
        worker.gpus[slot_ % worker.gpus.size()];
  TS_ASSIGN_OR_RETURN(command.variables, worker::VariablesFor(worker));
  command.variables.merge(worker::SanitizerVariables());
  TS_ASSIGN_OR_RETURN(process_, sys::Process::Start(command));
  return absl::OkStatus();
}

std::vector<generate::Focus> Job::Focuses() const {
  if (!options_->focuses.empty()) return options_->focuses;
  std::vector<generate::Focus> focuses = generate::CampaignFocuses();
  if (target_ != FuzzTarget::kDifferential) return focuses;
  // By default only the first job draws mma cases, because MLIR needs a further
  // worker and the driver starts workers one at a time.
  if (slot_ > 0) std::erase(focuses, generate::Focus::kMma);
  // By default only some of each GPU's jobs draw large graphs, which would
  // otherwise leave the small ones no time on the GPU.
  constexpr int kJobsPerLargeJob = 8;
  const auto gpus = std::max<int64_t>(std::ssize(options_->worker.gpus), 1);
  if (slot_ / gpus % kJobsPerLargeJob != 0)
    std::erase(focuses, generate::Focus::kLarge);
  return focuses;
}

std::optional<store::CaseReport> Job::Collect() {
  const sys::Exit exit = process_->Stop(absl::Seconds(5));
  if (exit.IsSuccess()) return std::nullopt;
  const std::string output = process_->Output();
  const std::string input = sys::ReadFile(folder_ / "fatal").value_or("");
  if (const absl::StatusOr<Case> fatal = ParseCase(input);
      fatal.ok() && target_ == FuzzTarget::kFrontend)
    return store::ReportOf(*fatal,
                           reduce::JudgeFrontendDeath(*fatal, exit, output));
  return store::CaseReport{
      .verdict = Verdict::kHarnessError,
      .reason =
          absl::StrCat(Name(target_), " ", worker::DescribeDeath(exit, output)),
      .case_text = input};
}

}  // namespace tensorsift::campaign

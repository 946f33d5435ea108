// Builds the command line, environment and seed corpus of a libFuzzer process.

#include "fuzz/campaign/job.h"

#include <algorithm>
#include <system_error>

#include <absl/strings/str_cat.h>

#include "engine/graph/status_macros.h"
#include "fuzz/generate/focus.h"
#include "fuzz/worker/command.h"
#include "fuzz/worker/crash_site.h"
#include "fuzz/worker/frontends.h"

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

  sys::Command command;
  command.arguments = {
      sys::InstallationFolder() / "bin" / std::string(Name(target)),
      "--supervised",
      absl::StrCat(
          "--ledger=",
          (folder_.parent_path() / std::string(Name(target))).string()),
      absl::StrCat("--shared-counts=",
                   (folder_.parent_path() / "counts").string()),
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
  for (generate::Focus focus : FocusesFor(target))
    command.arguments.push_back(absl::StrCat("--focus=", Name(focus)));
  for (const sys::Path& file : options_->known_issue_files)
    command.arguments.push_back("--known-issues=" + file.string());
  if (!options_->around.empty())
    command.arguments.push_back("--around=" +
                                AroundFolder(folder_.parent_path()).string());
  if (has_gpu) command.arguments.emplace_back("--require-gpu");
  if (options_->from_scratch) command.arguments.emplace_back("--from-scratch");
  if (options_->unguided) command.arguments.emplace_back("--unguided");
  if (options_->guarded) command.arguments.emplace_back("--guarded");
  if (!options_->worker.command.empty())
    command.arguments.push_back("--worker=" + options_->worker.command.front());
  command.arguments.push_back("--mlir-opt=" +
                              options_->worker.mlir_opt.string());
  command.arguments.push_back("--kernels=" + options_->worker.kernels.string());
  worker::WorkerOptions worker = options_->worker;
  if (!worker.gpus.empty())
    worker.variables[worker::kVisibleDevices] =
        worker.gpus[slot_ % worker.gpus.size()];
  TS_ASSIGN_OR_RETURN(command.variables, worker::VariablesFor(worker));
  command.variables.merge(worker::SanitizerVariables());
  TS_ASSIGN_OR_RETURN(process_, sys::Process::Start(command));
  return absl::OkStatus();
}

std::vector<generate::Focus> Job::FocusesFor(FuzzTarget target) const {
  std::vector<generate::Focus> focuses = options_->focuses.empty()
                                             ? generate::CampaignFocuses()
                                             : options_->focuses;
  // By default only the first job draws mma cases, because MLIR needs a further
  // worker and the driver starts workers one at a time.
  if (target == FuzzTarget::kDifferential && slot_ > 0 &&
      options_->focuses.empty())
    std::erase(focuses, generate::Focus::kMma);
  // By default only some of each GPU's jobs draw large graphs, which would
  // otherwise leave the small ones no time on the GPU.
  constexpr int kJobsPerLargeJob = 8;
  const auto gpus = std::max<int64_t>(std::ssize(options_->worker.gpus), 1);
  if (target == FuzzTarget::kDifferential && options_->focuses.empty() &&
      slot_ / gpus % kJobsPerLargeJob != 0)
    std::erase(focuses, generate::Focus::kLarge);
  return focuses;
}

JobEnd Job::Collect() {
  return {.exit = process_->Stop(absl::Seconds(5)),
          .output = process_->Output(),
          .fatal_input = sys::ReadFile(folder_ / "fatal").value_or("")};
}

}  // namespace tensorsift::campaign

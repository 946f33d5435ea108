// Parses and checks the values of the shared options, and holds their help
// texts.

#include "fuzz/cli/options.h"

#include <unistd.h>

#include <random>

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "fuzz/system/allowance.h"
#include "fuzz/worker/gpus.h"

namespace tensorsift::cli {

CLI::Option* AddCheckedOption(
    CLI::App& command, const char* name, const char* type,
    const std::function<bool(const std::string&)>& read,
    const std::string& expected, const std::string& help) {
  const auto read_or_throw = [name, read, expected](const std::string& text) {
    if (!read(text))
      throw CLI::ValidationError(name, "'" + text + "' is not " + expected);
  };
  return AddOption(command, name, type, read_or_throw, help);
}

void AddJson(CLI::App& command, bool& json, bool by_line) {
  command.add_flag(
      "--json", json,
      by_line ? "Print JSON, one object a line" : "Print one JSON object");
}

void AddGpus(CLI::App& command, int& gpus) {
  const auto read = [&gpus](const std::string& text) {
    gpus = worker::kAllGpus;
    return text == "all" || (absl::SimpleAtoi(text, &gpus) && gpus > 0);
  };
  AddCheckedOption(command, "--gpus", "N|all", read,
                   absl::StrCat("a count or 'all'; choose GPUs with ",
                                worker::kVisibleDevices),
                   "Spread the workers over this many GPUs (default: 1)");
}

void AddKnownIssues(CLI::App& command, std::vector<sys::Path>& files) {
  AddOption(command, "--known-issues", "FILE", files,
            "Add your own known issues")
      ->allow_extra_args(false);
}

CLI::Option* AddMlirOpt(CLI::App& command, worker::WorkerOptions& worker) {
  const auto read = [&worker](const std::string& name) {
    worker.mlir_opt = name.find('/') == std::string::npos
                          ? sys::FindProgram(name)
                          : sys::Path(name);
    if (access(worker.mlir_opt.c_str(), X_OK) != 0)
      throw CLI::ValidationError(
          "--mlir-opt", absl::StrCat("there is no program '", name, "'"));
  };
  return AddOption(command, "--mlir-opt", "PATH", read,
                   "Use this build of MLIR, as a child process");
}

void AddCudnn(CLI::App& command, worker::WorkerOptions& worker,
              const std::string& use) {
  AddOption(command, "--cudnn", "CUDNN", worker.cudnn,
            use +
                ": a folder, a wheel, or a release such as 9.27, latest "
                "or 9.19-jit");
  AddFrontend(command, worker);
}

void AddFrontend(CLI::App& command, worker::WorkerOptions& worker) {
  AddOption(
      command, "--frontend", "VERSION|DIR", worker.frontend,
      "Use this cudnn-frontend (default: 1.35.1, or 1.23 before cuDNN 9.24)");
}

void AddGpuProfile(CLI::App& command, worker::WorkerOptions& worker) {
  const std::string choices = absl::StrJoin(
      kGpuProfiles, ", ",
      [](std::string* out, const GpuProfile& gpu) { out->append(gpu.name); });
  const auto read = [&worker](const std::string& name) {
    worker.gpu_profile = FindGpuProfile(name);
    return worker.gpu_profile != nullptr;
  };
  AddCheckedOption(command, "--gpu", "NAME", read, "one of " + choices,
                   "Use no GPU, and plan for one of " + choices);
  command
      .add_flag("--no-compile", worker.no_compile,
                "Without a GPU, only plan, and compile no kernel")
      ->envname(kNoCompileVariable);
}

void AddWorker(CLI::App& command, worker::WorkerOptions& worker) {
  AddOption(command, "--worker", "FILE", worker.command,
            "Run this program in place of tensorsift_worker")
      ->expected(1)
      ->allow_extra_args(false);
}

void AddRunOptions(CLI::App& command, setup::RunConfig& config, bool& json) {
  AddCudnn(command, config.worker, "Use this cuDNN");
  AddGpuProfile(command, config.worker);
  CLI::Option* mlir_opt = AddMlirOpt(command, config.worker);
  AddOption(command, "--kernels", "DIR", config.worker.kernels,
            "Use the kernels that compile stored here, in place of MLIR")
      ->check(CLI::ExistingDirectory.description(""))
      ->excludes(mlir_opt);
  command.add_flag("--guarded", config.guarded,
                   "Keep invalid graphs and known issues from cuDNN");
  AddKnownIssues(command, config.known_issue_files);
  command.add_flag("--require-gpu", config.require_gpu,
                   "Exit 3 when there is no GPU");
  AddJson(command, json, /*by_line=*/true);
  AddWorker(command, config.worker);
}

void AddJobs(CLI::App& command, int& jobs) {
  constexpr int kMostJobs = 1024;
  jobs = sys::AllowanceOfThisProcess().Jobs();
  command
      .add_option("--jobs", jobs,
                  "Workers to run at once (default: one for each core and 3 "
                  "GiB allowed)")
      ->check(CLI::Range(1, kMostJobs));
}

void AddGeneratorOptions(CLI::App& command,
                         std::vector<generate::Focus>& focuses,
                         uint64_t& seed) {
  const auto read = [&focuses](const std::vector<std::string>& names) {
    for (const std::string& name : names) {
      const std::optional<generate::Focus> focus =
          FromName<generate::Focus>(name);
      if (!focus)
        throw CLI::ValidationError("--focus",
                                   absl::StrCat("'", name, "' is not one of ",
                                                AllNames<generate::Focus>()));
      focuses.push_back(*focus);
    }
  };
  command
      .add_option_function<std::vector<std::string>>(
          "--focus", read, "Only these of: " + AllNames<generate::Focus>())
      ->delimiter(',')
      ->type_name("A,B");
  seed = std::random_device()();
  command
      .add_option("--seed", seed, "Seed of the generators (default: a new one)")
      ->check(CLI::NonNegativeNumber.description(""));
}

}  // namespace tensorsift::cli

// Defines the command-line options that several commands share.

#ifndef TENSORSIFT_FUZZ_CLI_OPTIONS_H_
#define TENSORSIFT_FUZZ_CLI_OPTIONS_H_

#include <functional>
#include <string>
#include <vector>

#include <CLI/CLI.hpp>

#include "fuzz/cli/commands.h"

namespace tensorsift::cli {

// Adds an option that is stored in `value`, or passed to it if that is a
// function. `type` names the option's value in the help, as in FILE.
template <typename Value>
CLI::Option* AddOption(CLI::App& command, const char* name, const char* type,
                       Value& value, const std::string& help) {
  if constexpr (std::invocable<Value, std::string>) {
    return command.add_option_function<std::string>(name, value, help)
        ->type_name(type);
  } else {
    return command.add_option(name, value, help)->type_name(type);
  }
}

// Adds an option whose value is passed to `read`. If that returns false, the
// command line is refused with the message "'VALUE' is not EXPECTED".
CLI::Option* AddCheckedOption(
    CLI::App& command, const char* name, const char* type,
    const std::function<bool(const std::string&)>& read,
    const std::string& expected, const std::string& help);

// `by_line` makes the help say that the command prints one object a line.
void AddJson(CLI::App& command, bool& json, bool by_line);

void AddGpus(CLI::App& command, int& gpus);
void AddKnownIssues(CLI::App& command, std::vector<sys::Path>& files);
CLI::Option* AddMlirOpt(CLI::App& command, worker::WorkerOptions& worker);
// Adds --cudnn and --frontend. `use` starts the help of --cudnn.
void AddCudnn(CLI::App& command, worker::WorkerOptions& worker,
              const std::string& use);
void AddFrontend(CLI::App& command, worker::WorkerOptions& worker);
void AddGpuProfile(CLI::App& command, worker::WorkerOptions& worker);
void AddWorker(CLI::App& command, worker::WorkerOptions& worker);
// Adds the options that choose the libraries, the GPU and the guard, and
// --json.
void AddRunOptions(CLI::App& command, setup::RunConfig& config, bool& json);
void AddJobs(CLI::App& command, int& jobs);
void AddGeneratorOptions(CLI::App& command,
                         std::vector<generate::Focus>& focuses, uint64_t& seed);

}  // namespace tensorsift::cli

#endif  // TENSORSIFT_FUZZ_CLI_OPTIONS_H_

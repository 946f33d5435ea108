// The program's entry point. It exits with the account's exit code, however the
// command ended.

#include <csignal>
#include <exception>
#include <iostream>
#include <string>
#include <vector>

#include "fuzz/cli/command_line.h"
#include "fuzz/cli/commands.h"

namespace tensorsift::cli {
namespace {

// Returns the files that a gate would have written, from a command line that
// could not be parsed. The file of --save is included only for a shard, because
// `merge` would take an earlier shard's file for this one's.
GateArguments OutputsOfGate(const std::vector<std::string>& words) {
  GateArguments gate;
  if (words.size() < 2 || words[1] != "gate") return gate;
  const auto value_of = [&](const std::string& option) {
    for (size_t i = 2; i < words.size() && words[i] != "--"; ++i) {
      if (words[i] == option && i + 1 < words.size()) return words[i + 1];
      if (words[i].starts_with(option + "="))
        return words[i].substr(option.size() + 1);
    }
    return std::string();
  };
  gate.baseline = value_of("--baseline");
  gate.reports.junit = value_of("--junit");
  gate.reports.markdown = value_of("--markdown");
  gate.reports.html = value_of("--html");
  if (!value_of("--shard").empty()) gate.save = value_of("--save");
  return gate;
}

// NOLINTNEXTLINE(*-non-const-global-variables)
volatile std::sig_atomic_t pipe_was_closed = 0;

}  // namespace

int Main(int argc, char** argv) {
  // With this signal ignored, writing past the limit on a file's size gives an
  // error that can be reported.
  std::signal(SIGXFSZ, SIG_IGN);
  // A command that is piped into `head` must still write its files.
  std::signal(SIGPIPE, [](int) { pipe_was_closed = 1; });
  Account account;
  try {
    const std::vector<std::string> words(argv, argv + argc);
    if (const absl::Status parsed = RunCommandLine(words, account);
        !parsed.ok()) {
      account.Report(parsed);
      account.Report(RetireEarlierResults(OutputsOfGate(words)));
    }
  } catch (const std::exception& exception) {
    account.Report(absl::InternalError(exception.what()));
  }
  if (!std::cout.flush() && pipe_was_closed == 0)
    account.Report(absl::InternalError("could not write to standard output"));
  return static_cast<int>(account.Close());
}

}  // namespace tensorsift::cli

int main(int argc, char** argv) { return tensorsift::cli::Main(argc, argv); }

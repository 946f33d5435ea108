// Starts the program, and ends it with the account's exit code however the
// command ended.

#include <csignal>
#include <exception>
#include <iostream>
#include <string>
#include <vector>

#include "fuzz/cli/command_line.h"
#include "fuzz/cli/commands.h"

namespace tensorsift {
namespace {

// The files that a gate would have written, from a command line that could not
// be parsed. A saved result is among them only if it is a shard's, which
// `merge` would take.
GateArguments OutputsOfGate(const std::vector<std::string>& words) {
  GateArguments gate;
  if (words.size() < 2 || words[1] != "gate") return gate;
  const auto value_of = [&](const std::string& option) {
    for (size_t i = 2; i < words.size(); ++i) {
      if (words[i] == option && i + 1 < words.size()) return words[i + 1];
      if (words[i].starts_with(option + "="))
        return words[i].substr(option.size() + 1);
    }
    return std::string();
  };
  gate.baseline = value_of("--baseline");
  gate.junit = value_of("--junit");
  gate.markdown = value_of("--markdown");
  gate.html = value_of("--html");
  if (!value_of("--shard").empty()) gate.save = value_of("--save");
  return gate;
}

// NOLINTNEXTLINE(*-non-const-global-variables)
volatile std::sig_atomic_t reader_has_left = 0;

}  // namespace

int Main(int argc, char** argv) {
  // A file that outgrows its limit is then an error that can be reported.
  std::signal(SIGXFSZ, SIG_IGN);
  // A command that is piped into `head` must still write its files.
  std::signal(SIGPIPE, [](int) { reader_has_left = 1; });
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
  if (!std::cout.flush() && reader_has_left == 0)
    account.Report(absl::InternalError("could not write to standard output"));
  return static_cast<int>(account.Close());
}

}  // namespace tensorsift

int main(int argc, char** argv) { return tensorsift::Main(argc, argv); }

// Keeps track of what became of each file, case and folder that a command was
// given. Every exit code comes from here, so a command cannot exit 0 by
// forgetting one of them.

#ifndef TENSORSIFT_FUZZ_CLI_ACCOUNT_H_
#define TENSORSIFT_FUZZ_CLI_ACCOUNT_H_

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include <absl/status/status.h>

namespace tensorsift::cli {

enum class ExitCode : uint8_t {
  kClean = 0,
  kFindings = 1,
  kBadInput = 2,
  // This machine cannot do what was asked, or something was not checked.
  kIncomplete = 3
};

// An item is a file, a case or a folder, and is identified by its name.
class Account {
 public:
  // Adds an item, which counts as not checked until one of the next four
  // methods is called for it.
  void Expect(const std::string& item) { open_.insert(item); }

  // The item was checked, and nothing is wrong with it.
  void Passed(const std::string& item) { open_.erase(item); }
  // The item was checked, and has a finding that the command has printed.
  void Failed(const std::string& item);
  void NotChecked(const std::string& item, const std::string& reason);
  // The item needs no result of its own, because the result of another item, or
  // of another shard of the same gate, covers it.
  void Delegated(const std::string& item) { open_.erase(item); }

  // Prints the error, unless the status is OK. An invalid argument counts as
  // bad input, and any other error as a failure of this machine.
  void Report(const absl::Status& status);
  bool has_bad_input() const { return has_bad_input_; }

  // Prints what was not checked, and returns the exit code. Bad input takes
  // precedence over a failure of this machine, that over findings, and those
  // over items that were not checked.
  ExitCode Close();

 private:
  std::set<std::string> open_;  // Expected, and still without a result.
  std::vector<std::string> not_checked_;  // Each is "item: reason".
  bool has_findings_ = false;
  bool has_bad_input_ = false;
  bool has_machine_error_ = false;
};

}  // namespace tensorsift::cli

#endif  // TENSORSIFT_FUZZ_CLI_ACCOUNT_H_

#ifndef TENSORSIFT_FUZZ_CLI_ACCOUNT_H_
#define TENSORSIFT_FUZZ_CLI_ACCOUNT_H_

// What became of everything that a command was given. Every exit code comes
// from here, so a command cannot exit 0 by forgetting something.

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include <absl/status/status.h>

namespace tensorsift {

enum class ExitCode : uint8_t {
  kClean = 0,
  kFindings = 1,
  kBadInput = 2,
  kCannot = 3
};

// An item is a file, a case or a folder, and goes by its name.
class Account {
 public:
  // The item counts as not checked until one of the next four settles it.
  void Expect(const std::string& item) { open_.insert(item); }

  // The item was checked, and nothing is wrong with it.
  void Passed(const std::string& item) { open_.erase(item); }
  // The item was checked, and has a finding that the command has printed.
  void Failed(const std::string& item);
  void NotChecked(const std::string& item, const std::string& reason);
  // Another item answers for it, or another shard of the same gate.
  void Delegated(const std::string& item) { open_.erase(item); }

  // Prints an error, unless the status is OK. An invalid argument is the user's
  // to mend, and any other error is this machine's.
  void Report(const absl::Status& status);
  bool has_bad_input() const { return has_bad_input_; }
  // Whether anything so far was refused, failed to run or was not checked.
  bool has_gaps() const {
    return has_bad_input_ || has_machine_error_ || !not_checked_.empty();
  }

  // Prints what was not checked. Where several codes apply, bad input comes
  // first, then an error of this machine, then findings, and then what was not
  // checked.

  ExitCode Close();

 private:
  std::set<std::string> open_;
  std::vector<std::string> not_checked_;  // Each item with its reason.
  bool has_findings_ = false;
  bool has_bad_input_ = false;
  bool has_machine_error_ = false;
};

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_CLI_ACCOUNT_H_

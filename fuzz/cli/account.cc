// Prints errors and unchecked items, and derives the exit code from them.

#include "fuzz/cli/account.h"

#include <algorithm>
#include <iostream>
#include <utility>

#include <absl/strings/str_cat.h>

#include "fuzz/system/terminal.h"

namespace tensorsift::cli {

void Account::Failed(const std::string& item) {
  open_.erase(item);
  has_findings_ = true;
}

void Account::NotChecked(const std::string& item, const std::string& reason) {
  open_.erase(item);
  not_checked_.push_back(absl::StrCat(item, ": ", reason));
}

void Account::Report(const absl::Status& status) {
  if (status.ok()) return;
  std::cerr << "tensorsift: " << status.message() << "\n";
  (absl::IsInvalidArgument(status) ? has_bad_input_ : has_machine_error_) =
      true;
}

ExitCode Account::Close() {
  constexpr size_t kListed = 5;
  // After an error, the items that the command never reached are not listed.
  if (!has_bad_input_ && !has_machine_error_) {
    for (const std::string& item : std::exchange(open_, {}))
      NotChecked(item, "the command ended without a result for it");
  }
  for (size_t i = 0; i < std::min(not_checked_.size(), kListed); ++i)
    std::cerr << "tensorsift: not checked: " << sys::Printable(not_checked_[i])
              << "\n";
  if (not_checked_.size() > kListed)
    std::cerr << "tensorsift: not checked: " << not_checked_.size() - kListed
              << " more\n";
  if (has_bad_input_) return ExitCode::kBadInput;
  if (has_machine_error_) return ExitCode::kIncomplete;
  if (has_findings_) return ExitCode::kFindings;
  return not_checked_.empty() ? ExitCode::kClean : ExitCode::kIncomplete;
}

}  // namespace tensorsift::cli

// `tensorsift format`: prints a case as plain JSON, with the format's own
// names.

#include <iostream>

#include "engine/graph/case_json.h"
#include "engine/graph/status_macros.h"
#include "fuzz/cli/case_files.h"
#include "fuzz/cli/commands.h"

namespace tensorsift::cli {

absl::Status FormatCommand(const sys::Path& file, Account& /*account*/) {
  TS_ASSIGN_OR_RETURN(const Case test_case, LoadCase(file));
  std::cout << FormatCase(test_case);
  return absl::OkStatus();
}

}  // namespace tensorsift::cli

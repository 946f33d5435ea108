// Matches the cases that a capture recorded with those that the gate was given.

#include "fuzz/gate/coverage.h"

#include <system_error>

#include <absl/strings/str_cat.h>

namespace tensorsift::gate {

void Coverage::Add(const sys::Path& folder,
                   const importer::CaptureRecord& record,
                   const std::vector<CaseResult>& cases) {
  std::map<sys::Path, const CaseResult*> given;
  for (const CaseResult& entry : cases) {
    if (entry.origin == Origin::kUser)
      given[sys::RealPath(entry.name)] = &entry;
  }
  for (const importer::CapturedRun& run : record) {
    calls += run.calls();
    left_out.insert(left_out.end(), run.left_out.begin(), run.left_out.end());
    assumed.insert(run.assumed.begin(), run.assumed.end());
    for (const auto& [name, count] : run.cases) {
      if (const auto found = given.find(sys::RealPath(folder / name));
          found != given.end()) {
        calls_by_case[found->second->Key()] += count;
      } else {
        left_out.push_back(
            {absl::StrCat("the case ", name,
                          " was captured, and is not among those given"),
             importer::kCaptureFile, 1, count});
      }
    }
  }
}

}  // namespace tensorsift::gate

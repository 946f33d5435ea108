// Converts a plan, as either log spells it, to the name that tensorsift uses
// for it, such as "eng71_k2=1".

#ifndef TENSORSIFT_FUZZ_IMPORT_PLAN_NAME_H_
#define TENSORSIFT_FUZZ_IMPORT_PLAN_NAME_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>

namespace tensorsift::importer {

// A plan as the backend logs it.
struct LoggedPlan {
  int64_t engine = 0;
  // Each knob's value, by a name such as "CUDNN_KNOB_TYPE_TILE_SIZE".
  std::map<std::string, int64_t> knobs;
};

// Returns the plan's name. Fails if it sets a knob whose number is not known.
absl::StatusOr<std::string> NameOfLoggedPlan(const LoggedPlan& plan);

// Returns the plan's name in a tag of the frontend, such as
// "ConvFwd_eng71_k2=1". Returns nothing if the tag has none.
std::optional<std::string> PlanInTag(absl::string_view tag);

}  // namespace tensorsift::importer

#endif  // TENSORSIFT_FUZZ_IMPORT_PLAN_NAME_H_

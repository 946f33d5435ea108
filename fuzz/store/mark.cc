// Converts a mark to and from its JSON file in a campaign's marks/ folder.

#include "fuzz/store/mark.h"

#include <algorithm>

#include <absl/strings/ascii.h>

#include "engine/graph/status_macros.h"
#include "fuzz/system/stored_json.h"

namespace tensorsift::store {
namespace {

constexpr int kMarkFormat = 1;

// Returns a mark of any earlier release in the form that this release writes,
// by adding the keys that it lacks.
nlohmann::json UpgradeMarkJson(nlohmann::json json) {
  json.emplace("verdicts", nlohmann::json::array());
  json.emplace("default_plan", false);
  json.emplace("carried", false);
  return json;
}

}  // namespace

std::string FormatMark(const Mark& mark) {
  return sys::IndentedJson(
      {{"format", kMarkFormat},
       {"id", mark.id},
       {"status", Name(mark.status)},
       {"link", mark.link},
       {"time", absl::FormatTime(mark.time, absl::UTCTimeZone())},
       {"signatures", mark.signatures},
       {"verdicts", mark.symptoms.verdicts},
       {"default_plan", mark.symptoms.default_plan},
       {"carried", mark.is_carried}});
}

absl::StatusOr<Mark> ParseMark(absl::string_view text) {
  Mark mark;
  std::string time;
  TS_RETURN_IF_ERROR(
      sys::ReadStoredJson(text, kMarkFormat, [&](const nlohmann::json& stored) {
        const nlohmann::json json = UpgradeMarkJson(stored);
        json.at("id").get_to(mark.id);
        mark.status = sys::ReadEnumByName<CauseStatus>(json, "status");
        json.at("link").get_to(mark.link);
        json.at("time").get_to(time);
        json.at("signatures").get_to(mark.signatures);
        json.at("verdicts").get_to(mark.symptoms.verdicts);
        json.at("default_plan").get_to(mark.symptoms.default_plan);
        json.at("carried").get_to(mark.is_carried);
      }));
  // The id becomes a file name, so it must not be able to name another path.
  if (mark.id.empty() || !std::ranges::all_of(mark.id, absl::ascii_isxdigit))
    return absl::InvalidArgumentError("its id is not a finding's");
  if (mark.status < CauseStatus::kFiled)
    return absl::InvalidArgumentError(
        "its status is not filed, duplicate or wontfix");
  if (std::string error;
      !absl::ParseTime(absl::RFC3339_full, time, &mark.time, &error))
    return absl::InvalidArgumentError("its time cannot be read: " + error);
  return mark;
}

}  // namespace tensorsift::store

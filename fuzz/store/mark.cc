// Converts a mark to and from its JSON file in a campaign's marks/ folder.

#include "fuzz/store/mark.h"

#include <algorithm>

#include <absl/strings/ascii.h>

#include "engine/graph/status_macros.h"
#include "fuzz/system/stored_json.h"

namespace tensorsift::store {
namespace {

constexpr int kMarkFormat = 2;

}  // namespace

// The time is converted by FormatMark and ParseMark.
void VisitFields(Mark& mark, auto field) {
  field("id", mark.id);
  field("status", mark.status);
  field("link", mark.link);
  field("signatures", mark.signatures);
  field("verdicts", mark.symptoms.verdicts);
  field("default_plan", mark.symptoms.default_plan);
  field("carried", mark.is_carried);
}

std::string FormatMark(const Mark& mark) {
  nlohmann::json json = mark;
  json["format"] = kMarkFormat;
  json["time"] = absl::FormatTime(mark.time, absl::UTCTimeZone());
  return sys::IndentedJson(json);
}

absl::StatusOr<Mark> ParseMark(absl::string_view text) {
  Mark mark;
  std::string time;
  TS_RETURN_IF_ERROR(
      sys::ReadStoredJson(text, kMarkFormat, [&](nlohmann::json& json) {
        if (json["format"] == 1)
          sys::AddMissingKeys(json, Mark(),
                              {"verdicts", "default_plan", "carried"});
        json.get_to(mark);
        json.at("time").get_to(time);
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

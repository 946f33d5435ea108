#ifndef TENSORSIFT_FUZZ_SYSTEM_STORED_NAME_H_
#define TENSORSIFT_FUZZ_SYSTEM_STORED_NAME_H_

#include <optional>
#include <string>

#include <absl/status/status.h>
#include <absl/strings/str_cat.h>
#include <nlohmann/json.hpp>

#include "engine/graph/enum_names.h"

namespace tensorsift {

// The enum that a stored object names under `key`. An unknown name goes into
// `status`.
template <typename Enum>
Enum ReadName(const nlohmann::json& json, const char* key,
              absl::Status& status) {
  const std::string name = json.at(key);
  const std::optional<Enum> known = FromName<Enum>(name);
  if (!known)
    status.Update(absl::InvalidArgumentError(absl::StrCat(
        "its ", key, " '", name, "' is not one of ", AllNames<Enum>())));
  return known.value_or(Enum{});
}

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_SYSTEM_STORED_NAME_H_

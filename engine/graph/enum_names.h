// Converts between enum values and the names that they have in files and
// messages.

#ifndef TENSORSIFT_ENGINE_GRAPH_ENUM_NAMES_H_
#define TENSORSIFT_ENGINE_GRAPH_ENUM_NAMES_H_

#include <array>
#include <cstddef>
#include <optional>
#include <string>

#include <absl/strings/str_join.h>
#include <absl/strings/string_view.h>

namespace tensorsift {
// The names of an enum's values, in the order of the values. Each enum that has
// names defines a function EnumNames in its own namespace, which returns them.
template <typename Enum>
inline constexpr auto kEnumNames = EnumNames(Enum{});

template <typename Enum>
absl::string_view Name(Enum value) {
  return kEnumNames<Enum>[static_cast<size_t>(value)];
}

template <typename Enum>
constexpr auto AllValues() {
  std::array<Enum, kEnumNames<Enum>.size()> values{};
  for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<Enum>(i);
  return values;
}

template <typename Enum>
std::optional<Enum> FromName(absl::string_view name) {
  for (Enum value : AllValues<Enum>()) {
    if (Name(value) == name) return value;
  }
  return std::nullopt;
}

// Returns all of the enum's names, separated by commas.
template <typename Enum>
std::string AllNames() {
  return absl::StrJoin(kEnumNames<Enum>, ", ");
}

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_GRAPH_ENUM_NAMES_H_

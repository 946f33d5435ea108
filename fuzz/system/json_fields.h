// Converts a struct to and from JSON through one list of its fields, and an
// enum through its names. A struct lists its fields in a function of its own
// namespace:
//
//   void VisitFields(PlanRow& row, auto field) { field("name", row.name); }
//
// Reading throws for a missing key, a wrong type or an unknown name.

#ifndef TENSORSIFT_FUZZ_SYSTEM_JSON_FIELDS_H_
#define TENSORSIFT_FUZZ_SYSTEM_JSON_FIELDS_H_

#include <optional>
#include <stdexcept>
#include <string>
#include <type_traits>

#include <nlohmann/json.hpp>

#include "engine/graph/enum_names.h"

namespace tensorsift::sys {

// Stores each field under its key. An empty optional becomes null.
struct FieldWriter {
  template <typename Value>
  void operator()(const char* key, const Value& value) const {
    json[key] = value;
  }
  template <typename Value>
  void operator()(const char* key, const std::optional<Value>& value) const {
    json[key] = value ? nlohmann::json(*value) : nlohmann::json();
  }

  nlohmann::json& json;
};

// Reads each field from its key. Only the key of an optional may be missing.
struct FieldReader {
  template <typename Value>
  void operator()(const char* key, Value& value) const {
    try {
      json.at(key).get_to(value);
    } catch (const std::invalid_argument& error) {
      throw std::invalid_argument(std::string(key) + ": " + error.what());
    }
  }
  template <typename Value>
  void operator()(const char* key, std::optional<Value>& value) const {
    value.reset();
    if (json.contains(key) && !json[key].is_null())
      (*this)(key, value.emplace());
  }

  const nlohmann::json& json;
};

template <typename Struct>
concept HasFields =
    requires(Struct& value, FieldReader reader) { VisitFields(value, reader); };
template <typename Enum>
concept HasNames = std::is_enum_v<Enum> && requires { EnumNames(Enum{}); };

}  // namespace tensorsift::sys

// NOLINTBEGIN(readability-identifier-naming): the library fixes these names.
template <tensorsift::sys::HasFields Struct>
struct nlohmann::adl_serializer<Struct> {
  static void to_json(nlohmann::json& json, const Struct& value) {
    // NOLINTNEXTLINE(*-const-cast): the writer only reads the fields.
    VisitFields(const_cast<Struct&>(value), tensorsift::sys::FieldWriter{json});
  }
  static void from_json(const nlohmann::json& json, Struct& value) {
    VisitFields(value, tensorsift::sys::FieldReader{json});
  }
};

template <tensorsift::sys::HasNames Enum>
struct nlohmann::adl_serializer<Enum> {
  static void to_json(nlohmann::json& json, Enum value) {
    json = tensorsift::Name(value);
  }
  static void from_json(const nlohmann::json& json, Enum& value) {
    const std::string name = json;
    const std::optional<Enum> known = tensorsift::FromName<Enum>(name);
    if (!known)
      throw std::invalid_argument("'" + name + "' is not one of " +
                                  tensorsift::AllNames<Enum>());
    value = *known;
  }
};
// NOLINTEND(readability-identifier-naming)

#endif  // TENSORSIFT_FUZZ_SYSTEM_JSON_FIELDS_H_

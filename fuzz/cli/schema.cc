// `tensorsift schema`: prints the case format as a JSON Schema. Op names,
// attributes and enums come from the tables that the case reader uses.

#include <iostream>
#include <map>

#include <absl/strings/ascii.h>
#include <nlohmann/json.hpp>

#include "engine/graph/case.h"
#include "engine/graph/family.h"
#include "engine/graph/type_names.h"
#include "fuzz/cli/commands.h"

namespace tensorsift::cli {
namespace {

using Json = nlohmann::ordered_json;

Json OfType(const char* type) { return {{"type", type}}; }
Json RefTo(const std::string& name) { return {{"$ref", "#/$defs/" + name}}; }
Json ListOf(const Json& item) { return {{"type", "array"}, {"items", item}}; }
Json OneOf(const Json& names) { return {{"enum", names}}; }

Json OnlyLegacy(Json schema) {
  schema["description"] = R"(Only a case with "api": "legacy" may have this.)";
  return schema;
}

template <typename Enum>
Json NamesOfEnum() {
  return OneOf(std::vector<std::string>(kEnumNames<Enum>.begin(),
                                        kEnumNames<Enum>.end()));
}

Json Object(const Json& properties,
            const std::vector<std::string>& required = {}) {
  return {{"type", "object"},
          {"properties", properties},
          {"required", required},
          {"additionalProperties", false}};
}

Json TypeNames() {
  std::vector<std::string> names;
  for (DataType type : AllValues<DataType>()) {
    for (const std::string& spelling : SpellingsOf(type))
      names.insert(names.end(), {spelling, absl::AsciiStrToUpper(spelling)});
  }
  return OneOf(names);
}

Json AttributeSchema(const AttributeSpec& attribute) {
  switch (attribute.kind) {
    case AttributeSpec::Kind::kFlag:
      return OfType("boolean");
    case AttributeSpec::Kind::kInteger:
      return OfType("integer");
    case AttributeSpec::Kind::kReal:
      return RefTo("real");
    case AttributeSpec::Kind::kIntegers:
      return RefTo("integers");
    case AttributeSpec::Kind::kChoice:
      return OneOf(attribute.choices);
    case AttributeSpec::Kind::kTensor:
    case AttributeSpec::Kind::kResult:
      break;
  }
  return OfType("string");
}

// Ops with the same attributes share one if-then clause.
Json OpSchema() {
  std::map<std::string, std::vector<std::string>> ops_by_keys;
  std::vector<std::string> names;
  for (const OpSpec& spec : AllOpSpecs()) {
    Json keys = {{"op", true}, {"in", true}, {"out", true}, {"compute", true}};
    if (FamilyOf(spec.family).is_legacy)
      keys["op"] = OnlyLegacy(Json::object());
    for (const AttributeSpec& attribute : spec.attributes) {
      const Json schema = AttributeSchema(attribute);
      keys[attribute.name] = attribute.is_legacy && keys["op"] == true
                                 ? OnlyLegacy(schema)
                                 : schema;
    }
    ops_by_keys[keys.dump()].push_back(spec.name);
    names.push_back(spec.name);
  }
  Json rules = Json::array();
  for (const auto& [keys, ops] : ops_by_keys) {
    rules.push_back({{"if", {{"properties", {{"op", OneOf(ops)}}}}},
                     {"then",
                      {{"properties", Json::parse(keys)},
                       {"additionalProperties", false}}}});
  }
  return {{"type", "object"},
          {"required", {"op", "in", "out"}},
          {"properties",
           {{"op", OneOf(names)},
            {"in", ListOf(OfType("string"))},
            {"out", ListOf(OfType("string"))},
            {"compute", RefTo("type")}}},
          {"allOf", rules}};
}

Json TensorSchema() {
  Json values = ListOf(RefTo("real"));
  values["minItems"] = 1;
  return Object({{"name", OfType("string")},
                 {"type", RefTo("type")},
                 {"dim", RefTo("integers")},
                 {"stride", RefTo("integers")},
                 {"output", OfType("boolean")},
                 {"alignment", OfType("integer")},
                 {"by_value", OfType("boolean")},
                 {"ragged_offset", OfType("string")},
                 {"ragged_multiplier", OfType("integer")},
                 {"vector_count", OfType("integer")},
                 {"vector_axis", OfType("integer")},
                 {"reordering", NamesOfEnum<Reordering>()},
                 {"overwrites", OnlyLegacy(OfType("string"))},
                 {"values", values}},
                {"name", "type", "dim"});
}

Json CaseSchema() {
  const Json unsigned_integer = {{"type", "integer"}, {"minimum", 0}};
  const Json earlier = {
      {"$ref", "#"},
      {"properties", {{"run", {{"properties", {{"before", false}}}}}}}};
  return Object({{"$schema", OfType("string")},
                 {"format", {{"const", kCaseFormat}}},
                 {"note", OfType("string")},
                 {"api", OneOf({Name(Api::kGraphApi), Name(Api::kLegacy)})},
                 {"tensors", ListOf(TensorSchema())},
                 {"ops", ListOf(OpSchema())},
                 {"use", Object({{"knob_seed", unsigned_integer},
                                 {"transfer", NamesOfEnum<Transfer>()},
                                 {"launch", NamesOfEnum<LaunchMode>()},
                                 {"kernel_cache", RefTo("integers")},
                                 {"unset", ListOf(NamesOfEnum<Field>())},
                                 {"calls", ListOf(NamesOfEnum<Call>())},
                                 {"damage", NamesOfEnum<Serialized>()},
                                 {"damage_seeds", RefTo("integers")},
                                 {"override_shapes", RefTo("integers")},
                                 {"sm_count", OfType("integer")},
                                 {"opensource", OfType("boolean")},
                                 {"names", NamesOfEnum<Naming>()}})},
                 {"data", Object({{"seed", unsigned_integer},
                                  {"pattern", NamesOfEnum<Pattern>()},
                                  {"values_file", OfType("string")}})},
                 {"target", NamesOfEnum<Library>()},
                 {"run", Object({{"plan", OfType("string")},
                                 {"placement", NamesOfEnum<Placement>()},
                                 {"poison", NamesOfEnum<Poison>()},
                                 {"before", ListOf(earlier)}})},
                 {"used", ListOf(OfType("string"))},
                 {"used_on", OfType("string")},
                 {"executions", unsigned_integer}},
                {"format", "tensors", "ops"});
}

}  // namespace

absl::Status SchemaCommand(const SchemaArguments& /*arguments*/,
                           Account& /*account*/) {
  Json schema = {{"$schema", "https://json-schema.org/draft/2020-12/schema"},
                 {"title", "A tensorsift case"}};
  schema.update(CaseSchema());
  schema["$defs"] = {
      {"type", TypeNames()},
      {"integers", ListOf(OfType("integer"))},
      {"real", {{"anyOf", {OfType("number"), OneOf({"nan", "inf", "-inf"})}}}}};
  std::cout << schema.dump(1) << "\n";
  return absl::OkStatus();
}

}  // namespace tensorsift::cli

// The case format as a JSON Schema, made from the tables that the reader uses.

#include <iostream>
#include <map>

#include <absl/strings/ascii.h>
#include <nlohmann/json.hpp>

#include "engine/graph/case.h"
#include "engine/graph/op_spec.h"
#include "engine/graph/type_names.h"
#include "fuzz/cli/commands.h"

namespace tensorsift {
namespace {

using Json = nlohmann::ordered_json;

Json Typed(const char* type) { return {{"type", type}}; }
Json Defined(const std::string& name) { return {{"$ref", "#/$defs/" + name}}; }
Json ListOf(const Json& item) { return {{"type", "array"}, {"items", item}}; }
Json Among(const Json& names) { return {{"enum", names}}; }

template <typename Enum>
Json Named() {
  return Among(std::vector<std::string>(kEnumNames<Enum>.begin(),
                                        kEnumNames<Enum>.end()));
}

Json Object(const Json& properties,
            const std::vector<std::string>& required = {}) {
  return {{"type", "object"},
          {"properties", properties},
          {"required", required},
          {"additionalProperties", false}};
}

Json Types() {
  std::vector<std::string> names;
  for (DataType type : AllValues<DataType>()) {
    for (const std::string& spelling : SpellingsOf(type))
      names.insert(names.end(), {spelling, absl::AsciiStrToUpper(spelling)});
  }
  return Among(names);
}

Json AttributeSchema(const AttributeSpec& attribute) {
  switch (attribute.kind) {
    case AttributeSpec::Kind::kFlag:
      return Typed("boolean");
    case AttributeSpec::Kind::kInteger:
      return Typed("integer");
    case AttributeSpec::Kind::kReal:
      return Defined("real");
    case AttributeSpec::Kind::kIntegers:
      return Defined("integers");
    case AttributeSpec::Kind::kChoice:
      return Among(attribute.choices);
    case AttributeSpec::Kind::kTensor:
    case AttributeSpec::Kind::kResult:
      break;
  }
  return Typed("string");
}

// Ops with the same attributes share a rule.
Json OpSchema() {
  std::map<std::string, std::vector<std::string>> ops_by_keys;
  std::vector<std::string> names;
  for (const OpSpec& spec : AllOpSpecs()) {
    Json keys = {{"op", true}, {"in", true}, {"out", true}, {"compute", true}};
    for (const AttributeSpec& attribute : spec.attributes)
      keys[attribute.name] = AttributeSchema(attribute);
    ops_by_keys[keys.dump()].push_back(spec.name);
    names.push_back(spec.name);
  }
  Json rules = Json::array();
  for (const auto& [keys, ops] : ops_by_keys) {
    rules.push_back({{"if", {{"properties", {{"op", Among(ops)}}}}},
                     {"then",
                      {{"properties", Json::parse(keys)},
                       {"additionalProperties", false}}}});
  }
  return {{"type", "object"},
          {"required", {"op", "in", "out"}},
          {"properties",
           {{"op", Among(names)},
            {"in", ListOf(Typed("string"))},
            {"out", ListOf(Typed("string"))},
            {"compute", Defined("type")}}},
          {"allOf", rules}};
}

Json TensorSchema() {
  Json values = ListOf(Defined("real"));
  values["minItems"] = 1;
  return Object({{"name", Typed("string")},
                 {"type", Defined("type")},
                 {"dim", Defined("integers")},
                 {"stride", Defined("integers")},
                 {"output", Typed("boolean")},
                 {"alignment", Typed("integer")},
                 {"by_value", Typed("boolean")},
                 {"ragged_offset", Typed("string")},
                 {"ragged_multiplier", Typed("integer")},
                 {"vector_count", Typed("integer")},
                 {"vector_axis", Typed("integer")},
                 {"reordering", Named<Reordering>()},
                 {"values", values}},
                {"name", "type", "dim"});
}

Json CaseSchema() {
  const Json seed = {{"type", "integer"}, {"minimum", 0}};
  const Json earlier = {
      {"$ref", "#"},
      {"properties", {{"run", {{"properties", {{"before", false}}}}}}}};
  return Object(
      {{"$schema", Typed("string")},
       {"format", {{"const", kCaseFormat}}},
       {"note", Typed("string")},
       {"tensors", ListOf(TensorSchema())},
       {"ops", ListOf(OpSchema())},
       {"use", Object({{"knob_seed", seed},
                       {"transfer", Named<Transfer>()},
                       {"launch", Named<LaunchMode>()},
                       {"kernel_cache", Defined("integers")},
                       {"unset", ListOf(Named<Field>())},
                       {"calls", ListOf(Named<Call>())},
                       {"damage", Named<Serialized>()},
                       {"damage_seeds", Defined("integers")},
                       {"override_shapes", Defined("integers")},
                       {"sm_count", Typed("integer")},
                       {"opensource", Typed("boolean")},
                       {"names", Named<Naming>()}})},
       {"data", Object({{"seed", seed}, {"pattern", Named<Pattern>()}})},
       {"target", Named<Target>()},
       {"run", Object({{"plan", Typed("string")},
                       {"placement", Named<Placement>()},
                       {"poison", Named<Poison>()},
                       {"before", ListOf(earlier)}})},
       {"used", ListOf(Typed("string"))},
       {"used_on", Typed("string")},
       {"executions", {{"type", "integer"}, {"minimum", 0}}}},
      {"format", "tensors", "ops"});
}

}  // namespace

absl::Status SchemaCommand(const SchemaArguments& /*arguments*/,
                           Account& /*account*/) {
  Json schema = {{"$schema", "https://json-schema.org/draft/2020-12/schema"},
                 {"title", "A tensorsift case"}};
  schema.update(CaseSchema());
  schema["$defs"] = {
      {"type", Types()},
      {"integers", ListOf(Typed("integer"))},
      {"real", {{"anyOf", {Typed("number"), Among({"nan", "inf", "-inf"})}}}}};
  std::cout << schema.dump(1) << "\n";
  return absl::OkStatus();
}

}  // namespace tensorsift

// Parses the JSON text of a case, and refuses unknown keys, ops and types.

#include <string>
#include <vector>

#include "engine/graph/case_json.h"
#include "engine/graph/edits.h"
#include "engine/graph/json_reader.h"
#include "engine/graph/layout.h"
#include "engine/graph/op_spec.h"
#include "engine/graph/plan.h"
#include "engine/graph/status_macros.h"
#include "engine/graph/type_names.h"

namespace tensorsift {
namespace {

Dims ReadIntegers(const JsonCursor& json) {
  return json.AsListOf(&JsonCursor::AsInteger);
}

std::vector<std::string> ReadNames(const JsonCursor& json) {
  return json.AsListOf(&JsonCursor::AsString);
}

std::string ReadPlanName(const JsonCursor& json) {
  return CanonicalPlanName(json.AsString());
}

DataType ReadType(const JsonCursor& json) {
  const std::optional<DataType> type = ParseDataType(json.AsString());
  return type ? *type : json.AsEnum<DataType>("type");
}

Tensor ReadTensor(const JsonCursor& json) {
  json.AllowKeys({"name", "type", "dim", "stride", "output", "alignment",
                  "by_value", "values", "ragged_offset", "ragged_multiplier",
                  "vector_count", "vector_axis", "reordering", "overwrites"});
  Tensor tensor;
  tensor.name = json.Required("name").AsString();
  tensor.type = ReadType(json.Required("type"));
  tensor.dim = ReadIntegers(json.Required("dim"));
  const auto stride = json.Optional("stride");
  tensor.stride = stride ? ReadIntegers(*stride) : PackedStrides(tensor.dim);
  json.ReadIfAny("output", tensor.output, &JsonCursor::AsBool);
  json.ReadIfAny("alignment", tensor.alignment, &JsonCursor::AsInteger);
  json.ReadIfAny("by_value", tensor.by_value, &JsonCursor::AsBool);
  json.ReadIfAny("ragged_offset", tensor.ragged_offset, &JsonCursor::AsString);
  json.ReadIfAny("ragged_multiplier", tensor.ragged_multiplier,
                 &JsonCursor::AsInteger);
  json.ReadIfAny("vector_count", tensor.vector_count, &JsonCursor::AsInteger);
  json.ReadIfAny("vector_axis", tensor.vector_axis, &JsonCursor::AsInteger);
  json.ReadEnumIfAny<Reordering>("reordering", tensor.reordering);
  json.ReadIfAny("overwrites", tensor.overwrites, &JsonCursor::AsString);
  if (const auto values = json.Optional("values")) {
    tensor.values = values->AsReals();
    if (tensor.values.empty())
      values->Fail("the list is empty; leave it out to generate values");
  }
  return tensor;
}

Attribute ReadAttribute(const JsonCursor& json, const AttributeSpec& spec) {
  switch (spec.kind) {
    case AttributeSpec::Kind::kFlag:
      return json.AsBool();
    case AttributeSpec::Kind::kInteger:
      return json.AsInteger();
    case AttributeSpec::Kind::kReal:
      return json.AsReal();
    case AttributeSpec::Kind::kIntegers:
      return ReadIntegers(json);
    case AttributeSpec::Kind::kChoice:
      return json.AsChoice(spec.name, spec.choices);
    case AttributeSpec::Kind::kTensor:
    case AttributeSpec::Kind::kResult:
      break;
  }
  return json.AsString();
}

const std::vector<std::string>& OpNames() {
  static const auto* const kNames = [] {
    auto* names = new std::vector<std::string>;
    for (const OpSpec& spec : AllOpSpecs()) names->push_back(spec.name);
    return names;
  }();
  return *kNames;
}

Op ReadOp(const JsonCursor& json) {
  Op op;
  op.name = json.Required("op").AsChoice("op", OpNames());
  const OpSpec* spec = FindOpSpec(op.name);
  if (spec == nullptr) return op;
  std::vector<std::string> keys = {"op", "in", "out", "compute"};
  for (const AttributeSpec& attribute : spec->attributes)
    keys.push_back(attribute.name);
  json.AllowKeys(keys);
  op.in = ReadNames(json.Required("in"));
  op.out = ReadNames(json.Required("out"));
  json.ReadIfAny("compute", op.compute, ReadType);
  for (const AttributeSpec& attribute : spec->attributes) {
    if (const auto value = json.Optional(attribute.name)) {
      op.attributes[attribute.name] = ReadAttribute(*value, attribute);
    }
  }
  return op;
}

DataSpec ReadData(const JsonCursor& json) {
  json.AllowKeys({"seed", "pattern", "values_file"});
  DataSpec data;
  json.ReadIfAny("seed", data.seed, &JsonCursor::AsUnsigned);
  json.ReadEnumIfAny<Pattern>("pattern", data.pattern);
  json.ReadIfAny("values_file", data.values_file, &JsonCursor::AsString);
  return data;
}

Usage ReadUsage(const JsonCursor& json) {
  json.AllowKeys({"knob_seed", "transfer", "launch", "kernel_cache", "unset",
                  "calls", "damage", "damage_seeds", "override_shapes",
                  "sm_count", "opensource", "names"});
  Usage usage;
  json.ReadIfAny("knob_seed", usage.knob_seed, &JsonCursor::AsUnsigned);
  json.ReadEnumIfAny<Transfer>("transfer", usage.transfer);
  json.ReadEnumIfAny<LaunchMode>("launch", usage.launch);
  json.ReadIfAny("kernel_cache", usage.kernel_cache, ReadIntegers);
  if (const auto unset = json.Optional("unset"))
    usage.unset = unset->AsEnums<Field>("field");
  if (const auto calls = json.Optional("calls"))
    usage.calls = calls->AsEnums<Call>("call");
  json.ReadEnumIfAny<Serialized>("damage", usage.damage);
  json.ReadIfAny("damage_seeds", usage.damage_seeds, ReadIntegers);
  json.ReadIfAny("override_shapes", usage.override_shapes, ReadIntegers);
  json.ReadIfAny("sm_count", usage.sm_count, &JsonCursor::AsInteger);
  json.ReadIfAny("opensource", usage.opensource, &JsonCursor::AsBool);
  json.ReadEnumIfAny<Naming>("names", usage.names);
  return usage;
}

// Reads all of a case except "run.before", which only the outermost case may
// have and which ParseCase reads.
Case ReadCase(const JsonCursor& json, bool outermost,
              const absl::Status& status) {
  // A missing "format" is reported after AllowKeys, so that a misspelling of it
  // gets a suggestion.
  if (json.Optional("format")) json.RequireFormat(kCaseFormat);
  json.AllowKeys({"format", "note", "api", "tensors", "ops", "use", "data",
                  "target", "run", "used", "used_on", "executions", "$schema"});
  json.Required("format");

  Case parsed;
  json.ReadIfAny("note", parsed.note, &JsonCursor::AsString);
  if (const auto api = json.Optional("api");
      api && api->AsChoice("api", {"graph", "legacy"}) == "legacy")
    parsed.graph.api = Api::kLegacy;
  for (const JsonCursor& tensor : json.Required("tensors").AsList()) {
    if (status.ok()) parsed.graph.tensors.push_back(ReadTensor(tensor));
  }
  for (const JsonCursor& op : json.Required("ops").AsList()) {
    if (status.ok()) parsed.graph.ops.push_back(ReadOp(op));
  }
  ExpandScalarRanks(parsed.graph);
  json.ReadIfAny("use", parsed.graph.usage, ReadUsage);
  json.ReadIfAny("data", parsed.data, ReadData);
  json.ReadEnumIfAny<Library>("target", parsed.library);
  if (const auto run = json.Optional("run")) {
    std::vector<std::string> keys = {"plan", "placement", "poison"};
    if (outermost) keys.emplace_back("before");
    run->AllowKeys(keys);
    run->ReadIfAny("plan", parsed.run.plan, ReadPlanName);
    run->ReadEnumIfAny<Placement>("placement", parsed.run.placement);
    run->ReadEnumIfAny<Poison>("poison", parsed.run.poison);
  }
  if (const auto used = json.Optional("used"))
    parsed.used = used->AsListOf(ReadPlanName);
  json.ReadIfAny("used_on", parsed.used_on, &JsonCursor::AsString);
  if (const auto executions = json.Optional("executions")) {
    parsed.executions = executions->AsInteger();
    if (parsed.executions < 0) executions->Fail("a count cannot be negative");
  }
  return parsed;
}

}  // namespace

absl::StatusOr<Case> ParseCase(absl::string_view text) {
  TS_ASSIGN_OR_RETURN(const nlohmann::json document, ParseJson(text));
  absl::Status status;
  const JsonCursor json(document, status);
  Case parsed = ReadCase(json, /*outermost=*/true, status);
  const auto run = json.Optional("run");
  if (const auto before = run ? run->Optional("before") : std::nullopt) {
    for (const JsonCursor& earlier : before->AsList())
      parsed.run.before.push_back(
          ReadCase(earlier, /*outermost=*/false, status));
  }
  TS_RETURN_IF_ERROR(status);
  return parsed;
}

}  // namespace tensorsift

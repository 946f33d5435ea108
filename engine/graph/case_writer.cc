// Formats a case as JSON text that is compact enough to read and to diff.

#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <type_traits>
#include <variant>
#include <vector>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <nlohmann/json.hpp>

#include "engine/graph/case_json.h"

namespace tensorsift {
namespace {

// The overloads of JsonText format each type of field that a case has.
std::string JsonText(absl::string_view text) {
  return nlohmann::json(std::string(text))
      .dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}
std::string JsonText(bool flag) { return flag ? "true" : "false"; }
std::string JsonText(int64_t integer) { return absl::StrCat(integer); }
std::string JsonText(uint64_t integer) { return absl::StrCat(integer); }
std::string JsonText(double real) { return FormatValue(real); }
std::string JsonText(const Case& test_case) { return FormatCase(test_case); }
std::string JsonText(const Tensor& tensor);
std::string JsonText(const Op& op);

template <typename Enum>
  requires std::is_enum_v<Enum>
std::string JsonText(Enum value) {
  return JsonText(Name(value));
}

template <typename T>
std::string JsonText(const std::optional<T>& value) {
  return JsonText(*value);
}

template <typename T>
std::string Join(const std::vector<T>& items, absl::string_view separator) {
  return absl::StrJoin(items, separator, [](std::string* out, const T& item) {
    out->append(JsonText(item));
  });
}

template <typename T>
std::string JsonText(const std::vector<T>& items) {
  return absl::StrCat("[", Join(items, ", "), "]");
}

template <typename T>
std::string MultilineList(const std::vector<T>& items) {
  return absl::StrCat("[\n    ", Join(items, ",\n    "), "\n  ]");
}

// Collects the members of one JSON object.
class Members {
 public:
  // Adds a member whose value is already JSON text.
  void Add(absl::string_view key, absl::string_view json) {
    members_.push_back(absl::StrCat("\"", key, "\": ", json));
  }
  // Adds a member unless it has the value that the reader assumes without it.
  template <typename T>
  void AddUnlessDefault(absl::string_view key, const T& value,
                        const std::type_identity_t<T>& default_value = T()) {
    if (value != default_value) Add(key, JsonText(value));
  }
  bool empty() const { return members_.empty(); }
  std::string OnOneLine() const {
    return absl::StrCat("{", absl::StrJoin(members_, ", "), "}");
  }
  std::string OnLines() const {
    return absl::StrCat("{\n  ", absl::StrJoin(members_, ",\n  "), "\n}\n");
  }

 private:
  std::vector<std::string> members_;
};

std::string JsonText(const Tensor& tensor) {
  Members members;
  members.Add("name", JsonText(tensor.name));
  members.Add("type", JsonText(tensor.type));
  members.Add("dim", JsonText(tensor.dim));
  members.Add("stride", JsonText(tensor.stride));
  members.AddUnlessDefault("output", tensor.output);
  members.AddUnlessDefault("alignment", tensor.alignment, kDefaultAlignment);
  members.AddUnlessDefault("by_value", tensor.by_value);
  members.AddUnlessDefault("ragged_offset", tensor.ragged_offset);
  members.AddUnlessDefault("ragged_multiplier", tensor.ragged_multiplier, 1);
  members.AddUnlessDefault("vector_count", tensor.vector_count, 1);
  members.AddUnlessDefault("vector_axis", tensor.vector_axis, 1);
  members.AddUnlessDefault("reordering", tensor.reordering);
  members.AddUnlessDefault("overwrites", tensor.overwrites);
  members.AddUnlessDefault("values", tensor.values);
  return members.OnOneLine();
}

std::string JsonText(const Op& op) {
  Members members;
  members.Add("op", JsonText(op.name));
  members.Add("in", JsonText(op.in));
  members.Add("out", JsonText(op.out));
  members.AddUnlessDefault("compute", op.compute, DataType::kF32);
  const auto to_json = [](const auto& value) { return JsonText(value); };
  for (const auto& [name, attribute] : op.attributes)
    members.Add(name, std::visit(to_json, attribute));
  return members.OnOneLine();
}

std::string JsonText(const Usage& usage) {
  Members members;
  members.AddUnlessDefault("knob_seed", usage.knob_seed);
  members.AddUnlessDefault("transfer", usage.transfer);
  members.AddUnlessDefault("launch", usage.launch);
  members.AddUnlessDefault("kernel_cache", usage.kernel_cache);
  members.AddUnlessDefault("unset", usage.unset);
  members.AddUnlessDefault("calls", usage.calls);
  members.AddUnlessDefault("damage", usage.damage);
  members.AddUnlessDefault("damage_seeds", usage.damage_seeds);
  members.AddUnlessDefault("override_shapes", usage.override_shapes);
  members.AddUnlessDefault("sm_count", usage.sm_count);
  members.AddUnlessDefault("opensource", usage.opensource);
  members.AddUnlessDefault("names", usage.names);
  return members.OnOneLine();
}

}  // namespace

std::string FormatValue(double value) {
  if (std::isnan(value)) return R"("nan")";
  if (std::isinf(value)) return value > 0 ? R"("inf")" : R"("-inf")";
  const bool negative_zero = value == 0 && std::signbit(value);
  if (value == std::trunc(value) && std::abs(value) <= 0x1p53 &&
      !negative_zero) {
    return absl::StrCat(static_cast<int64_t>(value));
  }
  return nlohmann::json(value).dump();
}

std::string FormatCase(const Case& test_case) {
  Members members;
  members.Add("format", absl::StrCat(kCaseFormat));
  members.AddUnlessDefault("note", test_case.note);
  members.AddUnlessDefault("api", test_case.graph.api);
  members.Add("tensors", MultilineList(test_case.graph.tensors));
  members.Add("ops", MultilineList(test_case.graph.ops));
  if (test_case.graph.usage != Usage())
    members.Add("use", JsonText(test_case.graph.usage));
  if (test_case.data != DataSpec()) {
    Members data;
    data.Add("seed", JsonText(test_case.data.seed));
    data.Add("pattern", JsonText(test_case.data.pattern));
    data.AddUnlessDefault("values_file", test_case.data.values_file);
    members.Add("data", data.OnOneLine());
  }
  members.AddUnlessDefault("target", test_case.library);
  Members run;
  run.AddUnlessDefault("plan", test_case.run.plan);
  run.AddUnlessDefault("placement", test_case.run.placement);
  run.AddUnlessDefault("poison", test_case.run.poison);
  if (!test_case.run.before.empty())
    run.Add("before", JsonText(test_case.run.before));
  if (!run.empty()) members.Add("run", run.OnOneLine());
  members.AddUnlessDefault("used", test_case.used);
  members.AddUnlessDefault("used_on", test_case.used_on);
  if (test_case.executions > 0)
    members.Add("executions", JsonText(test_case.executions));
  return members.OnLines();
}

}  // namespace tensorsift

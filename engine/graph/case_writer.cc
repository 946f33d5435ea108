// Formats a case as JSON text that is compact enough to read and to diff.

#include <cmath>
#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <nlohmann/json.hpp>

#include "engine/graph/case_json.h"
#include "engine/graph/layout.h"

namespace tensorsift {
namespace {

std::string Quoted(absl::string_view text) {
  return nlohmann::json(std::string(text))
      .dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

template <typename T, typename Format>
std::string Join(const std::vector<T>& items, absl::string_view separator,
                 Format format) {
  return absl::StrJoin(items, separator, [&](std::string* out, const T& item) {
    out->append(format(item));
  });
}

template <typename T, typename Format>
std::string InlineList(const std::vector<T>& items, Format format) {
  return absl::StrCat("[", Join(items, ", ", format), "]");
}

template <typename T, typename Format>
std::string MultilineList(const std::vector<T>& items, Format format) {
  return absl::StrCat("[\n    ", Join(items, ",\n    ", format), "\n  ]");
}

// The members of one JSON object, with their values already formatted.
class Members {
 public:
  void Add(absl::string_view key, absl::string_view value) {
    members_.push_back(absl::StrCat("\"", key, "\": ", value));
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

std::string FormatTensor(const Tensor& tensor) {
  Members members;
  members.Add("name", Quoted(tensor.name));
  members.Add("type", Quoted(Name(tensor.type)));
  members.Add("dim", ToString(tensor.dim));
  members.Add("stride", ToString(tensor.stride));
  if (tensor.output) members.Add("output", "true");
  if (tensor.alignment != kDefaultAlignment)
    members.Add("alignment", absl::StrCat(tensor.alignment));
  if (tensor.by_value) members.Add("by_value", "true");
  if (!tensor.ragged_offset.empty())
    members.Add("ragged_offset", Quoted(tensor.ragged_offset));
  for (const auto& [key, value] :
       {std::pair("ragged_multiplier", tensor.ragged_multiplier),
        {"vector_count", tensor.vector_count},
        {"vector_axis", tensor.vector_axis}}) {
    if (value != 1) members.Add(key, absl::StrCat(value));
  }
  if (tensor.reordering != Reordering::kNone)
    members.Add("reordering", Quoted(Name(tensor.reordering)));
  if (!tensor.values.empty())
    members.Add("values", InlineList(tensor.values, FormatValue));
  return members.OnOneLine();
}

struct AttributeFormatter {
  std::string operator()(bool flag) const { return flag ? "true" : "false"; }
  std::string operator()(int64_t integer) const {
    return absl::StrCat(integer);
  }
  std::string operator()(double real) const { return FormatValue(real); }
  std::string operator()(const std::string& text) const { return Quoted(text); }
  std::string operator()(const Dims& integers) const {
    return ToString(integers);
  }
};

std::string FormatOp(const Op& op) {
  Members members;
  members.Add("op", Quoted(op.name));
  members.Add("in", InlineList(op.in, Quoted));
  members.Add("out", InlineList(op.out, Quoted));
  if (op.compute != DataType::kF32)
    members.Add("compute", Quoted(Name(op.compute)));
  for (const auto& [name, value] : op.attributes)
    members.Add(name, std::visit(AttributeFormatter(), value));
  return members.OnOneLine();
}

std::string FormatUsage(const Usage& usage) {
  const auto named = [](auto value) { return Quoted(Name(value)); };
  Members members;
  if (usage.knob_seed != 0)
    members.Add("knob_seed", absl::StrCat(usage.knob_seed));
  if (usage.transfer != Transfer::kNone)
    members.Add("transfer", named(usage.transfer));
  if (usage.launch != LaunchMode::kDirect)
    members.Add("launch", named(usage.launch));
  if (!usage.kernel_cache.empty())
    members.Add("kernel_cache", ToString(usage.kernel_cache));
  if (!usage.unset.empty())
    members.Add("unset", InlineList(usage.unset, named));
  if (!usage.calls.empty())
    members.Add("calls", InlineList(usage.calls, named));
  if (usage.damage != Serialized::kNone)
    members.Add("damage", named(usage.damage));
  if (!usage.damage_seeds.empty())
    members.Add("damage_seeds", ToString(usage.damage_seeds));
  if (!usage.override_shapes.empty())
    members.Add("override_shapes", ToString(usage.override_shapes));
  if (usage.sm_count != 0)
    members.Add("sm_count", absl::StrCat(usage.sm_count));
  if (usage.opensource) members.Add("opensource", "true");
  if (usage.names != Naming::kOwn) members.Add("names", named(usage.names));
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
  if (!test_case.note.empty()) members.Add("note", Quoted(test_case.note));
  members.Add("tensors", MultilineList(test_case.graph.tensors, FormatTensor));
  members.Add("ops", MultilineList(test_case.graph.ops, FormatOp));
  if (test_case.graph.usage != Usage())
    members.Add("use", FormatUsage(test_case.graph.usage));
  if (test_case.data != DataSpec()) {
    Members data;
    data.Add("seed", absl::StrCat(test_case.data.seed));
    data.Add("pattern", Quoted(Name(test_case.data.pattern)));
    members.Add("data", data.OnOneLine());
  }
  if (test_case.target) members.Add("target", Quoted(Name(*test_case.target)));
  Members run;
  if (!test_case.run.plan.empty()) run.Add("plan", Quoted(test_case.run.plan));
  if (test_case.run.placement)
    run.Add("placement", Quoted(Name(*test_case.run.placement)));
  if (test_case.run.poison)
    run.Add("poison", Quoted(Name(*test_case.run.poison)));
  if (!test_case.run.before.empty())
    run.Add("before", InlineList(test_case.run.before, FormatCase));
  if (!run.empty()) members.Add("run", run.OnOneLine());
  if (!test_case.used.empty())
    members.Add("used", InlineList(test_case.used, Quoted));
  if (!test_case.used_on.empty())
    members.Add("used_on", Quoted(test_case.used_on));
  if (test_case.executions > 0)
    members.Add("executions", absl::StrCat(test_case.executions));
  return members.OnLines();
}

}  // namespace tensorsift

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/strip.h>

#include "fuzz/reproducer/dialect.h"

namespace tensorsift {

// runtime.cc.in, which the build turns into a string.
const char* CppRuntime();
const char* CppListed();
const char* CppLarge();

namespace {

Statements WriteStep(const FrontendCall& call) {
  const bool is_op = call.kind == FrontendCall::Kind::kAddOp;
  const std::string setters =
      absl::StrJoin(call.setters, is_op ? "\n          ." : ".",
                    [](std::string* out, const Expression& setter) {
                      out->append(Print(setter, CppDialect()));
                    });
  const std::string first = Variable(call.tensors[0]);
  if (call.kind == FrontendCall::Kind::kNewTensor)
    return {
        absl::StrCat("auto ", first,
                     " = graph.tensor(fe::graph::Tensor_attributes()\n      .",
                     setters, ");")};
  // Without its attributes an op may not return all of its results.
  if (!is_op)
    return {absl::StrCat("if (", first, ") ", first, "->", setters, ";")};
  std::string method = Print(call.method, CppDialect());
  method.insert(
      method.size() - 1,
      absl::StrCat(",\n      fe::graph::", call.op->binding.attributes_class,
                   "_attributes()", setters.empty() ? "" : ".", setters));
  if (call.tensors.size() == 1)
    return {absl::StrCat("auto ", first, " = graph.", method, ";")};
  Statements statements = {
      absl::StrCat("auto ", first, "_and_more = graph.", method, ";")};
  for (size_t i = 0; i < call.tensors.size(); ++i) {
    if (call.tensors[i].index >= 0)
      statements.push_back(absl::StrCat("auto ", Variable(call.tensors[i]),
                                        " = ", first, "_and_more[", i, "];"));
  }
  return statements;
}

// A callback's tensors are static, as the backward one reads the forward one's.
Statements WriteCall(const FrontendCall& call) {
  if (call.kind != FrontendCall::Kind::kCallback) return WriteStep(call);
  Statements statements = {
      absl::StrCat("static std::shared_ptr<fe::graph::Tensor_attributes> ",
                   VariablesOf(call), ";"),
      absl::StrCat("const auto ", Variable(CallbackId{call.tensors[0].index}),
                   " = [=](auto inner, auto ", Variable(call.tensors[0]),
                   ") {"),
      "  fe::graph::Graph& graph = *inner;"};
  for (const FrontendCall& step : call.body)
    statements.push_back(
        absl::StrCat("  ", absl::StripPrefix(WriteStep(step)[0], "auto ")));
  statements.insert(
      statements.end(),
      {absl::StrCat("  return ", Variable(call.tensors.back()), ";"), "};"});
  return statements;
}

}  // namespace

const Dialect& CppDialect() {
  static constexpr Dialect kDialect = {Language::kCpp,
                                       CppRuntime,
                                       CppListed,
                                       CppLarge,
                                       "  ",
                                       "{",
                                       "}",
                                       "{$0}",
                                       "{$0}",
                                       "INFINITY",
                                       "NAN",
                                       {"false", "true"},
                                       "nullptr",
                                       "fe::DataType_t::$0",
                                       "static_cast<float>($0)",
                                       "std::vector<int$1_t>{$0}",
                                       "{$0}",
                                       WriteCall};
  return kDialect;
}

}  // namespace tensorsift

// Prints a graph's calls to cudnn-frontend as C++.

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/strip.h>

#include "fuzz/reproducer/dialect.h"

namespace tensorsift::reproducer {

namespace {

// Prints a call that makes a tensor, sets a tensor's fields or adds an op.
Statements WriteStep(const cudnn::FrontendCall& call) {
  const bool is_op = call.kind == cudnn::FrontendCall::Kind::kAddOp;
  const std::string setters =
      absl::StrJoin(call.setters, is_op ? "\n          ." : ".",
                    [](std::string* out, const cudnn::Expression& setter) {
                      out->append(Print(setter, CppDialect()));
                    });
  const std::string first = Variable(call.tensors[0]);
  if (call.kind == cudnn::FrontendCall::Kind::kNewTensor)
    return {
        absl::StrCat("auto ", first,
                     " = graph.tensor(fe::graph::Tensor_attributes()\n      .",
                     setters, ");")};
  // An op returns a null tensor for a result that its attributes do not ask
  // for.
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

// A callback, such as attention's score modifier, becomes a lambda. Its tensors
// are static, because the backward callback reads those of the forward one.
Statements WriteCall(const cudnn::FrontendCall& call) {
  if (call.kind != cudnn::FrontendCall::Kind::kCallback) return WriteStep(call);
  Statements statements = {
      absl::StrCat("static std::shared_ptr<fe::graph::Tensor_attributes> ",
                   VariablesOf(call), ";"),
      absl::StrCat(
          "const auto ", Variable(cudnn::CallbackId{call.tensors[0].index}),
          " = [=](auto inner, auto ", Variable(call.tensors[0]), ") {"),
      "  fe::graph::Graph& graph = *inner;"};
  for (const cudnn::FrontendCall& step : call.body)
    statements.push_back(
        absl::StrCat("  ", absl::StripPrefix(WriteStep(step)[0], "auto ")));
  statements.insert(
      statements.end(),
      {absl::StrCat("  return ", Variable(call.tensors.back()), ";"), "};"});
  return statements;
}

}  // namespace

const Dialect& CppDialect() {
  static constexpr Dialect kDialect = {.language = cudnn::Language::kCpp,
                                       .indent = "  ",
                                       .list = "{$0}",
                                       .tuple = "{$0}",
                                       .infinity = "INFINITY",
                                       .nan = "NAN",
                                       .booleans = {"false", "true"},
                                       .null = "nullptr",
                                       .type = "fe::DataType_t::$0",
                                       .real = "static_cast<float>($0)",
                                       .integers = "std::vector<int$1_t>{$0}",
                                       .range = "{$0}",
                                       .write_call = WriteCall};
  return kDialect;
}

}  // namespace tensorsift::reproducer

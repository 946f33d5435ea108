// Prints a graph's calls to NVIDIA's Python binding of cudnn-frontend.

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "fuzz/reproducer/dialect.h"
#include "fuzz/reproducer/python_lines.h"

namespace tensorsift::reproducer {

namespace {

// Prints a call that makes a tensor, sets a tensor's fields or adds an op.
Statements WritePythonStep(const cudnn::FrontendCall& call) {
  // A statement may be inside a callback inside a function.
  constexpr size_t kRoomInCallback = kPythonColumns - 8;
  Statements setters;
  for (const cudnn::Expression& setter : call.setters)
    setters.push_back(Print(setter, PythonDialect()));
  const std::string names = absl::StrJoin(
      call.tensors, ", ", [](std::string* out, cudnn::TensorId tensor) {
        out->append(tensor.index < 0 ? "_" : Variable(tensor));
      });
  if (call.kind == cudnn::FrontendCall::Kind::kSetTensor)
    return ChainCalls(names, setters, kRoomInCallback);
  std::string statement =
      absl::StrCat(names, call.tensors.size() > 1 ? ", *_" : "", " = graph.",
                   Print(call.method, PythonDialect()));
  if (call.kind == cudnn::FrontendCall::Kind::kAddOp) {
    for (const std::string& argument : setters)
      statement.insert(statement.size() - 1, ", " + argument);
    return {statement};
  }
  Statements statements = ChainCalls(names, setters, kRoomInCallback);
  statements.insert(statements.begin(), statement);
  return statements;
}

// A callback, such as attention's score modifier, becomes a function. Its
// tensors are global, because the backward callback reads those of the forward
// one.
Statements WritePythonCall(const cudnn::FrontendCall& call) {
  if (call.kind != cudnn::FrontendCall::Kind::kCallback)
    return WritePythonStep(call);
  Statements statements = {
      absl::StrCat("def ", Variable(cudnn::CallbackId{call.tensors[0].index}),
                   "(graph: typing.Any, ", Variable(call.tensors[0]),
                   ": typing.Any) -> typing.Any:"),
      absl::StrCat("    global ", VariablesOf(call))};
  for (const cudnn::FrontendCall& step : call.body) {
    for (const std::string& statement : WritePythonStep(step))
      statements.push_back("    " + statement);
  }
  statements.push_back("    return " + Variable(call.tensors.back()));
  return statements;
}

}  // namespace

const Dialect& PythonDialect() {
  static constexpr Dialect kDialect = {.language = cudnn::Language::kPython,
                                       .indent = "    ",
                                       .list = "[$0]",
                                       .tuple = "($0)",
                                       .infinity = "math.inf",
                                       .nan = "math.nan",
                                       .booleans = {"False", "True"},
                                       .null = "None",
                                       .type = "cudnn.data_type.$0",
                                       .real = "$0",
                                       .integers = "[$0]",
                                       .range = "slice($0)",
                                       .write_call = WritePythonCall};
  return kDialect;
}

}  // namespace tensorsift::reproducer

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "fuzz/reproducer/dialect.h"

namespace tensorsift {

// runtime.py.in, which the build turns into a string.
const char* PythonRuntime();
const char* PythonListed();
const char* PythonLarge();

namespace {

Statements WritePythonStep(const FrontendCall& call) {
  const bool is_op = call.kind == FrontendCall::Kind::kAddOp;
  std::string setters;
  for (const Expression& setter : call.setters)
    absl::StrAppend(&setters, is_op ? ", " : ".",
                    Print(setter, PythonDialect()));
  const std::string names =
      absl::StrJoin(call.tensors, ", ", [](std::string* out, TensorId tensor) {
        out->append(tensor.index < 0 ? "_" : Variable(tensor));
      });
  if (call.kind == FrontendCall::Kind::kSetTensor) return {names + setters};
  std::string statement =
      absl::StrCat(names, call.tensors.size() > 1 ? ", *_" : "", " = graph.",
                   Print(call.method, PythonDialect()));
  if (!is_op) return {absl::StrCat(statement, "; ", names, setters)};
  return {statement.insert(statement.size() - 1, setters)};
}

// A callback's tensors are global, as the backward one reads the forward one's.
Statements WritePythonCall(const FrontendCall& call) {
  if (call.kind != FrontendCall::Kind::kCallback) return WritePythonStep(call);
  Statements statements = {
      absl::StrCat("def ", Variable(CallbackId{call.tensors[0].index}),
                   "(graph: typing.Any, ", Variable(call.tensors[0]),
                   ": typing.Any) -> typing.Any:"),
      absl::StrCat("    global ", VariablesOf(call))};
  for (const FrontendCall& step : call.body)
    statements.push_back("    " + WritePythonStep(step)[0]);
  statements.push_back("    return " + Variable(call.tensors.back()));
  return statements;
}

}  // namespace

const Dialect& PythonDialect() {
  static constexpr Dialect kDialect = {Language::kPython,
                                       PythonRuntime,
                                       PythonListed,
                                       PythonLarge,
                                       "    ",
                                       "[",
                                       "]",
                                       "Buffer($0)",
                                       "($0)",
                                       "math.inf",
                                       "math.nan",
                                       {"False", "True"},
                                       "None",
                                       "cudnn.data_type.$0",
                                       "$0",
                                       "[$0]",
                                       "slice($0)",
                                       WritePythonCall};
  return kDialect;
}

}  // namespace tensorsift

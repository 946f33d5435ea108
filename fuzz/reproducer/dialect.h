#ifndef TENSORSIFT_FUZZ_REPRODUCER_DIALECT_H_
#define TENSORSIFT_FUZZ_REPRODUCER_DIALECT_H_

#include <set>
#include <string>
#include <utility>
#include <vector>

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>

#include "engine/cudnn/calls.h"
#include "engine/graph/case.h"

namespace tensorsift {

using Statements = std::vector<std::string>;

// What differs between the languages of reproducers.
struct Dialect {
  Language language;
  const char* (*runtime)();  // The program, with @GRAPH@ and others to fill in.
  // Its imports, its data and its class Memory, with lines of @SPLIT@ between
  // them: for values that are listed, and for those that it makes itself.
  const char* (*listed)();
  const char* (*large)();
  const char* indent;
  const char* open;  // Of a list.
  const char* close;
  const char* buffer;  // In these two $0 is the fields.
  const char* tuple;
  const char* infinity;
  const char* nan;
  std::array<const char*, 2> flags;  // False and true.
  const char* null;
  const char* type;  // In these four $0 is the value, and $1 an integer's bits.
  const char* real;
  const char* integers;
  const char* range;
  // Tensor i is the variable ti.
  Statements (*write_call)(const FrontendCall&);
};

const Dialect& CppDialect();
const Dialect& PythonDialect();

// The statements that describe the graph, one a line.
absl::StatusOr<std::string> WriteGraph(const Topology& topology,
                                       const Dialect& dialect);

// The C++ runtime's placeholders for how the graph is used, and their text.
using Replacements = std::vector<std::pair<std::string, std::string>>;
absl::StatusOr<Replacements> WriteCppUsage(const Case& test_case);

// A template's line that ends in " @?NAME" is kept only for a program that
// needs that.
using Features = std::set<std::string>;
std::string KeepLinesFor(const Features& features, absl::string_view text);

std::string Number(double value, const Dialect& dialect);
std::string Numbers(const std::vector<double>& values, const Dialect& dialect);
std::string Integers(const Dims& values, const Dialect& dialect);
std::string ListOf(const std::vector<std::string>& items,
                   const Dialect& dialect);

// Both languages read these literals alike.
std::string Quoted(absl::string_view text);
std::string Real(double value);

std::string Variable(TensorId tensor);
std::string Variable(CallbackId callback);
// "t5, t6": those that a callback makes.
std::string VariablesOf(const FrontendCall& callback);
std::string Print(const Expression& expression, const Dialect& dialect);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_REPRODUCER_DIALECT_H_

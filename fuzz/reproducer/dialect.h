// Prints literals, and a graph's calls to cudnn-frontend, in C++ or Python.

#ifndef TENSORSIFT_FUZZ_REPRODUCER_DIALECT_H_
#define TENSORSIFT_FUZZ_REPRODUCER_DIALECT_H_

#include <array>
#include <string>
#include <vector>

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>

#include "engine/cudnn/calls.h"
#include "engine/graph/case.h"
#include "fuzz/reproducer/program_text.h"

namespace tensorsift::reproducer {

// Pieces of source code.
using Statements = std::vector<std::string>;

// How one language spells things. In the patterns, $0 stands for the value.
struct Dialect {
  cudnn::Language language;
  const char* indent;
  const char* list;
  const char* tuple;
  const char* infinity;
  const char* nan;
  std::array<const char*, 2> booleans;  // False and true.
  const char* null;
  // The patterns of the frontend's arguments: a data type, a float, a list of
  // integers that have $1 bits each, and a slice's range on one axis.
  const char* type;
  const char* real;
  const char* integers;
  const char* range;
  // Prints one call. The tensor with index 5 is the variable t5.
  Statements (*write_call)(const cudnn::FrontendCall&);
  // The variables of the graph's tensors, by index, if they are not t0, t1...
  const Statements* variables = nullptr;
};

const Dialect& CppDialect();
const Dialect& PythonDialect();

// Returns the indented statements that describe the graph to the frontend.
absl::StatusOr<std::string> WriteGraph(const Topology& topology,
                                       const Dialect& dialect);

// Returns the C++ template's data for how the case uses the frontend.
absl::StatusOr<TemplateData> DescribeCppUsage(const Case& test_case);

// These return literals. A long list is broken into lines.
std::string Number(double value, const Dialect& dialect = CppDialect());
std::string Numbers(const std::vector<double>& values,
                    const Dialect& dialect = CppDialect());
std::string Integers(const Dims& values, const Dialect& dialect = CppDialect());
std::string ListOf(const Statements& items,
                   const Dialect& dialect = CppDialect());

// These return a string literal and a finite floating-point literal, which
// mean the same in both languages.
std::string Quoted(absl::string_view text);
std::string Real(double value);

// These return the name of the variable that holds a tensor or a callback.
std::string Variable(cudnn::TensorId tensor);
std::string Variable(const Tensor& tensor, const Topology& topology);
std::string Variable(cudnn::CallbackId callback);
// Returns the variables of the tensors that a callback makes, as in "t5, t6".
std::string VariablesOf(const cudnn::FrontendCall& callback);
// Returns the expression with its arguments filled in.
std::string Print(const cudnn::Expression& expression, const Dialect& dialect);

}  // namespace tensorsift::reproducer

#endif  // TENSORSIFT_FUZZ_REPRODUCER_DIALECT_H_

#ifndef TENSORSIFT_FUZZ_REPRODUCER_DIALECT_H_
#define TENSORSIFT_FUZZ_REPRODUCER_DIALECT_H_

// What differs between the languages of reproducers.

#include <string>
#include <vector>

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>

#include "engine/graph/topology.h"

namespace tensorsift {

struct Dialect {
  const char* (*runtime)();  // The program, with @GRAPH@ and others to fill in.
  const char* indent;
  const char* open;  // Of a list.
  const char* close;
  const char* infinity;
  const char* nan;
  // Statements that make the node's results. Tensor i is the variable ti.
  absl::StatusOr<std::vector<std::string>> (*write_op)(const Node&,
                                                       const Topology&);
  // One that declares an input, or describes a result.
  std::string (*write_tensor)(const Tensor&, const Topology&);
};

const Dialect& CppDialect();
const Dialect& PythonDialect();

// Both languages read these literals alike.
std::string Quoted(absl::string_view text);
std::string Real(double value);

std::string Variable(const Tensor& tensor, const Topology& topology);
// "HALF" for f16.
std::string CudnnTypeName(DataType type);
// The tensor as the lowering gives it to cuDNN.
Tensor AsLowered(const Tensor& tensor, const Topology& topology);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_REPRODUCER_DIALECT_H_

// Prints the statements of the plain reproducer. A tensor of the graph is the
// variable that `names` gives at its index, such as x, and its buffer is x_gpu.

#ifndef TENSORSIFT_FUZZ_REPRODUCER_PLAIN_STATEMENTS_H_
#define TENSORSIFT_FUZZ_REPRODUCER_PLAIN_STATEMENTS_H_

#include <optional>
#include <string>
#include <vector>

#include "fuzz/reproducer/dialect.h"

namespace tensorsift::reproducer {

// Returns PyTorch's name for the type, or null if it has none.
const char* TorchTypeOf(DataType type);

// Returns the variable that holds the buffer of the tensor called `name`.
std::string BufferOf(const Tensor& tensor, const std::string& name);

// Returns the statements that make the tensor's buffer, through which `values`
// repeat.
Statements WriteBuffer(const Tensor& tensor, const std::string& name,
                       const std::vector<double>& values);

// Returns the statements that describe the graph to NVIDIA's binding, or
// nothing if that takes callbacks or tensors beyond the graph's own.
std::optional<Statements> WritePlainGraph(const Topology& topology,
                                          const Statements& names);

// Returns the statements that set `expected` to the output's values in float64,
// or nothing if PyTorch has no short form for some op.
std::optional<Statements> WriteReference(const Topology& topology,
                                         const Tensor& output,
                                         const Statements& names);

}  // namespace tensorsift::reproducer

#endif  // TENSORSIFT_FUZZ_REPRODUCER_PLAIN_STATEMENTS_H_

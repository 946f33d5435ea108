#ifndef TENSORSIFT_FUZZ_REPRODUCER_TORCH_OPS_H_
#define TENSORSIFT_FUZZ_REPRODUCER_TORCH_OPS_H_

#include <string>

#include <absl/status/statusor.h>

#include "fuzz/reproducer/dialect.h"

namespace tensorsift {

// A valid op as one expression of PyTorch, in which tensor i is the variable
// ti. It gives a tuple if the op has several results.
absl::StatusOr<std::string> WriteTorchOp(const Node& node,
                                         const Topology& topology,
                                         Features& features);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_REPRODUCER_TORCH_OPS_H_

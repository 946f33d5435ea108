// Prints single ops as plain PyTorch.

#ifndef TENSORSIFT_FUZZ_REPRODUCER_TORCH_OPS_H_
#define TENSORSIFT_FUZZ_REPRODUCER_TORCH_OPS_H_

#include <string>

#include <absl/status/statusor.h>

#include "fuzz/reproducer/dialect.h"

namespace tensorsift::reproducer {

// Returns a PyTorch expression for a valid op, in which the tensor with index 5
// is the variable t5. The expression is a tuple if the op has several results.
// Turns on the template's sections that the expression needs.
absl::StatusOr<std::string> WriteTorchOp(const Node& node,
                                         const Topology& topology,
                                         TemplateData& sections);

// The same with these expressions for the op's operands.
absl::StatusOr<std::string> WriteTorchOpOn(const Statements& in,
                                           const Node& node,
                                           const Topology& topology,
                                           TemplateData& sections);

// The same for an op of a legacy case. Fails unless PyTorch makes the op's
// legacy call.
absl::StatusOr<std::string> WriteLegacyTorchOp(const Node& node,
                                               const Topology& topology,
                                               TemplateData& sections);

// Returns the error for an op that PyTorch lacks. `what` follows the op's
// label.
absl::Status CannotExpress(const Node& node, const std::string& what);

}  // namespace tensorsift::reproducer

#endif  // TENSORSIFT_FUZZ_REPRODUCER_TORCH_OPS_H_

// Looks up the functions, constants and descriptors of cuDNN's legacy API by
// the names that a legacy::Plan uses.

#ifndef TENSORSIFT_ENGINE_CUDNN_LEGACY_FUNCTIONS_H_
#define TENSORSIFT_ENGINE_CUDNN_LEGACY_FUNCTIONS_H_

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include <absl/status/statusor.h>
#include <cudnn.h>

namespace tensorsift::cudnn {

// An argument of a call. It is converted to the type of its parameter.
using LegacyValue = std::variant<int64_t, double, void*>;

// Descriptors and GPU memory that a plan owns.
using LegacyResources = std::vector<std::shared_ptr<void>>;

// Calls a function of cuDNN, or a helper that legacy::Call lists. A helper that
// allocates adds the memory to `resources`. Returns an internal error if there
// is no such function, or if it has other parameters.
absl::StatusOr<cudnnStatus_t> CallLegacyFunction(
    const std::string& name, std::span<const LegacyValue> arguments,
    LegacyResources& resources);

absl::StatusOr<int64_t> LegacyConstant(const std::string& name);

// Creates a descriptor of a legacy::DescriptorSpec's kind.
absl::StatusOr<std::shared_ptr<void>> CreateLegacyDescriptor(
    const std::string& kind);

}  // namespace tensorsift::cudnn

#endif  // TENSORSIFT_ENGINE_CUDNN_LEGACY_FUNCTIONS_H_

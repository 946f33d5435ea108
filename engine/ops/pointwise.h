// Classifies the pointwise ops by the arithmetic that they need.

#ifndef TENSORSIFT_ENGINE_OPS_POINTWISE_H_
#define TENSORSIFT_ENGINE_OPS_POINTWISE_H_

#include <cstdint>

#include <absl/strings/string_view.h>

namespace tensorsift {
// The kind of arithmetic that a pointwise op needs from its compute type.
enum class Arithmetic : uint8_t { kAny, kLogic, kInteger, kReal };

// Returns the arithmetic that the pointwise op with this name needs.
Arithmetic ArithmeticOf(absl::string_view mode);

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_OPS_POINTWISE_H_

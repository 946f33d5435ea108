#ifndef TENSORSIFT_FUZZ_REPRODUCER_REPRODUCER_H_
#define TENSORSIFT_FUZZ_REPRODUCER_REPRODUCER_H_

#include <array>
#include <cstdint>
#include <string>

#include <absl/status/statusor.h>

#include "engine/graph/case.h"
#include "engine/graph/plan.h"

namespace tensorsift {

enum class Language : uint8_t { kCpp, kPython };
template <>
inline constexpr auto kEnumNames<Language> =
    std::to_array<absl::string_view>({"cpp", "python"});

// A program that needs nothing of this project, and exits non-zero while cuDNN
// gets the case wrong. It runs the case's plan, or else every plan, and holds
// each to the bounds of `numerics`, leaving out those whose notes allow wider
// ones.
absl::StatusOr<std::string> WriteReproducer(const Case& test_case,
                                            const Numerics& numerics,
                                            Language language);

// The kernel for plain mlir-opt, under the command that takes it to the stage
// that the case's plan names.
absl::StatusOr<std::string> WriteMlirReproducer(const Case& test_case,
                                                bool shape_is_array);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_REPRODUCER_REPRODUCER_H_

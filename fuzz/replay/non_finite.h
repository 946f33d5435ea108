// Answers whether a NaN that `capture --values nan` has kept is cuDNN's fault.

#ifndef TENSORSIFT_FUZZ_REPLAY_NON_FINITE_H_
#define TENSORSIFT_FUZZ_REPLAY_NON_FINITE_H_

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "fuzz/judge/outcome.h"

namespace tensorsift::replay {

enum class Blame : uint8_t {
  kCudnn,    // The oracle's value of that element is finite.
  kInputs,   // The oracle agrees that these inputs give NaN or infinity there.
  kUnused,   // The element is padding, which cuDNN need not write.
  kUnknown,  // The oracle cannot compute the element.
};
constexpr auto EnumNames(Blame /*unused*/) {
  return std::to_array<absl::string_view>(
      {"cudnn", "inputs", "unused", "unknown"});
}

struct NonFiniteAnswer {
  Blame blame;
  std::string sentence;
};

// Computes the element in which the program got NaN or infinity with the Eigen
// oracle, which needs no GPU. Returns nothing for any other case.
std::optional<NonFiniteAnswer> BlameNonFinite(Case test_case,
                                              const judge::Outcome& outcome);

}  // namespace tensorsift::replay

#endif  // TENSORSIFT_FUZZ_REPLAY_NON_FINITE_H_

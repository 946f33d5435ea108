#ifndef TENSORSIFT_FUZZ_GENERATE_FOCUS_H_
#define TENSORSIFT_FUZZ_GENERATE_FOCUS_H_

#include <array>
#include <cstdint>

#include <absl/strings/string_view.h>

#include "engine/graph/enum_names.h"
#include "engine/graph/graph.h"

namespace tensorsift {

// A family of generated graphs.
enum class Focus : uint8_t {
  kBroadcast,
  kChain,
  kDtype,
  kMma,
  kMatmul,
  kConv,
  kReduction,
  kAttention,
  kFusion
};
template <>
inline constexpr auto kEnumNames<Focus> = std::to_array<absl::string_view>(
    {"broadcast", "chain", "dtype", "mma", "matmul", "conv", "reduction",
     "attention", "fusion"});

// Whether the focus's generator makes graphs of this kind.
bool InFocus(const Graph& graph, Focus focus);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_GENERATE_FOCUS_H_

// The focuses: the kinds of graph that the generators can be asked for.

#ifndef TENSORSIFT_FUZZ_GENERATE_FOCUS_H_
#define TENSORSIFT_FUZZ_GENERATE_FOCUS_H_

#include <array>
#include <cstdint>
#include <vector>

#include <absl/strings/string_view.h>

#include "engine/graph/enum_names.h"
#include "engine/graph/graph.h"

namespace tensorsift::generate {

enum class Focus : uint8_t {
  kBroadcast,
  kChain,
  kDtype,
  kMma,
  kMatmul,
  kConv,
  kReduction,
  kAttention,
  kFusion,
  kNorm,
  kResample,
  kMovement,
  kPrecision,
  kBlockScale,
  kMoe,
  kUsage,
  kLifecycle,
  kExtent,
  kFp8Keyless,
  kLarge,
  kLegacy,
  kFramework
};
constexpr auto EnumNames(Focus /*unused*/) {
  return std::to_array<absl::string_view>(
      {"broadcast", "chain",     "dtype",     "mma",         "matmul",
       "conv",      "reduction", "attention", "fusion",      "norm",
       "resample",  "movement",  "precision", "block_scale", "moe",
       "usage",     "lifecycle", "extent",    "fp8_keyless", "large",
       "legacy",    "framework"});
}

// Returns every focus except `large`, and except `fp8_keyless`, whose graphs
// may hang the GPU. `generate` and the gate's suite cycle through this list, so
// a change to it changes the cases of every seed.
std::vector<Focus> DefaultFocuses();
// Returns the focuses of a campaign that names none: the default ones and
// `large`.
std::vector<Focus> CampaignFocuses();

// Returns the focus's relative share of a campaign's time. Shares are of time
// and not of cases, because a convolution costs milliseconds and a compiled
// kernel most of a second.
double TimeShareOf(Focus focus);

// Whether the graph is of the kind that the focus's generator makes.
bool InFocus(const Graph& graph, Focus focus);

}  // namespace tensorsift::generate

#endif  // TENSORSIFT_FUZZ_GENERATE_FOCUS_H_

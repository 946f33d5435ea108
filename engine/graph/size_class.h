// Classifies a graph by its size. The class decides where the graph's results
// are compared, and how much further work is spent on the graph.

#ifndef TENSORSIFT_ENGINE_GRAPH_SIZE_CLASS_H_
#define TENSORSIFT_ENGINE_GRAPH_SIZE_CLASS_H_

#include <cmath>
#include <cstdint>

#include "engine/graph/topology.h"
#include "engine/graph/traits.h"

namespace tensorsift {

enum class SizeClass : uint8_t {
  kSmall,   // Compared with the oracle on the host.
  kMedium,  // Compared with the reference on the GPU.
  kLarge,   // Also compared on the GPU, and costly enough to be rationed.
};

// Up to these limits, sending the tensors to the worker costs less than
// computing their reference there. Only the focus `large` draws graphs beyond
// them.
inline constexpr Cost kSmallGraphLimit = {.elements = 0x1p22 * 1.125,
                                          .buffer_bytes = 0x1p25,
                                          .multiplications = 0x1p27};
// The focus `large` draws only graphs beyond these limits.
inline constexpr Cost kMediumGraphLimit = {
    .elements = 0x1p23, .buffer_bytes = HUGE_VAL, .multiplications = 0x1p28};
// The cost of the largest graph that the oracle may be given.
inline constexpr Cost kOracleLimit = {
    .elements = 0x1p24, .buffer_bytes = 0x1p27, .multiplications = 0x1p32};
// A reproducer makes its data on the host if the graph is within the first of
// these limits. If the GPU cannot make the data, the second one applies.
inline constexpr Cost kQuickReproducerLimit = {1 << 19, 1 << 27, 0x1p28};
inline constexpr Cost kHostReproducerLimit = {
    5 << 20, kOracleLimit.buffer_bytes, kOracleLimit.multiplications};
// Beyond this many elements, checking a plan on one more set of data costs more
// than compiling a plan.
inline constexpr double kMostElementsForExtraData = 0x1p20;
// A plan that needs more workspace is compared on the GPU even if its graph is
// small, because only there can the worker wait for memory.
inline constexpr int64_t kMostWorkspaceBytesInBatch = int64_t{2} << 30;

// The graph must be valid.
inline SizeClass SizeClassOf(const Topology& topology) {
  const Cost cost = CostOf(topology);
  if (cost.Within(kSmallGraphLimit)) return SizeClass::kSmall;
  return cost.Within(kMediumGraphLimit) ? SizeClass::kMedium
                                        : SizeClass::kLarge;
}

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_GRAPH_SIZE_CLASS_H_

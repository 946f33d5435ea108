// What an executor reports about the plans of a graph, and the format of plan
// names.

#ifndef TENSORSIFT_ENGINE_GRAPH_PLAN_H_
#define TENSORSIFT_ENGINE_GRAPH_PLAN_H_

#include <algorithm>
#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <absl/strings/string_view.h>

#include "engine/graph/enum_names.h"
#include "engine/graph/graph.h"

namespace tensorsift {
// A plan's numerical notes, which determine the oracle's error bound.
struct Numerics {
  bool tensor_core = false;
  // The plan may convert its inputs to a narrower type.
  bool narrows_inputs = false;
  // The plan may accumulate in a narrower type than the compute type.
  bool narrows_sums = false;
  bool fft = false;
  bool winograd = false;
  bool nondeterministic = false;
  // The plan runs an mma as one instruction: the sum starts from C, is held in
  // the type of C, and saturates if that type is an integer.
  bool mma_instruction = false;
  // Attention's statistics are undefined for rows past a batch's length, as in
  // cuDNN before 9.14.
  bool leaves_padded_stats = false;
  // The plan may regroup a legacy call's formula: it may scale each term of a
  // sum by alpha, and add the scaled output before the other terms.
  bool regroups_terms = false;
  // The plan has the note STRICT_NAN_PROP, so it must not lose a NaN.
  bool propagates_nan = false;

  auto operator<=>(const Numerics&) const = default;
};

// A plan that the library offers for a graph, before it is built.
struct PlanOffer {
  std::string name;  // The engine and its knobs, as in "eng71_k2=1".
  bool runtime_compiled = false;
  // Whether the plan was made by sampling knobs, and not offered by the
  // heuristics.
  bool sampled = false;
};

// A guarded buffer that holds no tensor, and whose size the plan decides. All
// but the workspace are opaque buffers, which one call of a plan fills for the
// next.
enum class Space : uint8_t {
  kWorkspace,
  kReserve,
  kWeights,
  kWeightGradients,
  kLabels,
  kLabelLengths,
  kInputLengths,
};
constexpr auto EnumNames(Space /*unused*/) {
  return std::to_array<absl::string_view>(
      {"workspace", "reserve space", "weight space", "weight gradients' space",
       "labels", "label lengths", "input lengths"});
}

struct BuiltPlan {
  // Returns the size of every space that the plan needs, the workspace too.
  std::map<Space, int64_t> SpaceBytes() const {
    std::map<Space, int64_t> bytes = opaque_bytes;
    bytes[Space::kWorkspace] = workspace_bytes;
    return bytes;
  }

  Numerics numerics;
  int64_t workspace_bytes = 0;
  std::map<Space, int64_t> opaque_bytes;
};

// The addresses that one launch of a plan is given.
struct Bindings {
  // Indexed like Graph::tensors; null for a virtual tensor.
  std::vector<void*> tensors;
  void* workspace = nullptr;
  std::map<Space, void*> opaque;
  // Whether the launch is being timed, and repeats one on the same buffers. A
  // plan then skips the copies between tensors and opaque buffers, which are
  // the harness's work and not the library's.
  bool is_timed = false;
};

// The plan name of the frontend's own open-source engines, which have no
// number.
inline constexpr const char* kOpenSourcePlan = "opensource";

// An engine's number, and the value of each knob, keyed by the knob's number.
struct EngineConfig {
  int64_t engine = 0;
  std::map<int64_t, int64_t> knobs;
};

// Parses a plan name such as "eng71_k2=1". Returns nothing for a name of any
// other form.
std::optional<EngineConfig> ParsePlanName(absl::string_view name);

// Returns the plan's name, with its knobs in ascending order.
std::string PlanNameOf(const EngineConfig& config);

// Returns the plan name with its knobs in ascending order. The order in which
// they are reported depends on the frontend and on cuDNN, so every incoming
// name must pass through this function. Names of other forms are returned
// unchanged.
std::string CanonicalPlanName(absl::string_view name);

// Returns the engine part of a plan name: "eng71" for "eng71_k2=1".
inline absl::string_view EngineOf(absl::string_view plan_name) {
  return plan_name.substr(0, plan_name.find('_'));
}

inline bool OffersEngine(const std::vector<PlanOffer>& offers,
                         absl::string_view engine) {
  return std::ranges::any_of(offers, [&](const PlanOffer& offer) {
    return EngineOf(offer.name) == engine;
  });
}

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_GRAPH_PLAN_H_

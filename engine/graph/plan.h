// What an engine says about the ways in which it can run a graph.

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

namespace tensorsift {
// A plan's numerical notes. They choose the oracle's error bound.
struct Numerics {
  bool tensor_core = false;
  bool narrows_inputs = false;
  bool narrows_sums = false;
  bool fft = false;
  bool winograd = false;
  bool nondeterministic = false;
  // An mma is one instruction: its sum starts from C, is held in the type of C,
  // and saturates if that is an integer.
  bool mma_instruction = false;
  // Before 9.14, attention's statistics past a batch's length are undefined.
  bool leaves_padded_stats = false;

  auto operator<=>(const Numerics&) const = default;
};

struct PlanOffer {
  std::string name;  // The engine and its knobs, as in "eng71_k2=1".
  bool runtime_compiled = false;
  bool sampled = false;  // Beyond what the heuristics offer.
};

struct BuiltPlan {
  Numerics numerics;
  int64_t workspace_bytes = 0;
};

// Which of cuDNN's interfaces a graph goes through.
enum class Route : uint8_t { kGraphApi, kTransform };

// The memory that one launch of a plan is given.
struct Bindings {
  std::vector<void*> tensors;  // By index in the graph; null for virtual ones.
  void* workspace = nullptr;
};

// The plan of the frontend's own engines, which have no number.
inline constexpr const char* kOpenSourcePlan = "opensource";

// An engine's number, and the values of its knobs by their numbers.
struct EngineConfig {
  int64_t engine = 0;
  std::map<int64_t, int64_t> knobs;
};

// Reads a name such as "eng71_k2=1". Empty for a name of any other form.
std::optional<EngineConfig> ParsePlanName(absl::string_view name);

// The name of the plan, with its knobs in ascending order.
std::string PlanNameOf(const EngineConfig& config);

// The order of the knobs in a name depends on the frontend and on cuDNN, so
// every name passes through this on its way in. Other forms stay as they are.
std::string CanonicalPlanName(absl::string_view name);

// "eng71" for "eng71_k2=1".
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

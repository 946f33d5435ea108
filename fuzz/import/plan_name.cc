// Maps the names of cuDNN's knobs to their numbers, and drops the knobs that a
// logged plan leaves unset.

#include "fuzz/import/plan_name.h"

#include <algorithm>
#include <array>

#include <absl/strings/strip.h>

#include "engine/graph/plan.h"
#include "fuzz/import/imported.h"

namespace tensorsift::importer {
namespace {

// The names in cudnnBackendKnobType_t of cuDNN 9.29, indexed by their value.
// They are listed here because a log may come from a newer cuDNN than the
// headers that tensorsift is built with.
// clang-format off
constexpr auto kKnobs = std::to_array<absl::string_view>({
    /*  0 */ "SPLIT_K", "SWIZZLE", "TILE_SIZE", "USE_TEX", "EDGE",
    /*  5 */ "KBLOCK", "LDGA", "LDGB", "CHUNK_K", "SPLIT_H",
    /* 10 */ "WINO_TILE", "MULTIPLY", "SPLIT_K_BUF", "TILEK", "STAGES",
    /* 15 */ "REDUCTION_MODE", "CTA_SPLIT_K_MODE", "SPLIT_K_SLC", "IDX_MODE", "SLICED",
    /* 20 */ "SPLIT_RS", "SINGLEBUFFER", "LDGC", "SPECFILT", "KERNEL_CFG",
    /* 25 */ "WORKSPACE", "TILE_CGA", "TILE_CGA_M", "TILE_CGA_N", "BLOCK_SIZE",
    /* 30 */ "OCCUPANCY", "ARRAY_SIZE_PER_THREAD", "NUM_C_PER_BLOCK", "SPLIT_COLS", "TILE_ROWS",
    /* 35 */ "TILE_COLS", "LOAD_SIZE", "CTA_COUNT", "STREAM_K", "SPLIT_P_SLC",
    /* 40 */ "TILE_M", "TILE_N", "WARP_SPEC_CFG", "SWAP_AB", "INPUT_TMA_ENABLE",
    /* 45 */ "OUTPUT_TMA_ENABLE", "FULL_PRECISION_MATH",
});
// clang-format on

constexpr int64_t kUnset = -1;

// Returns the plan's name without the knobs that were never set, for which the
// logs show -1. Only for SPLIT_K_BUF is -1 a value that the heuristics choose.
std::string NameWithoutUnsetKnobs(EngineConfig config) {
  constexpr int64_t kSplitKBuf = 12;
  std::erase_if(config.knobs, [](const auto& knob) {
    return knob.second == kUnset && knob.first != kSplitKBuf;
  });
  return PlanNameOf(config);
}

}  // namespace

absl::StatusOr<std::string> NameOfLoggedPlan(const LoggedPlan& plan) {
  std::map<int64_t, int64_t> numbered;
  for (const auto& [knob, value] : plan.knobs) {
    const auto* found =
        std::ranges::find(kKnobs, absl::StripPrefix(knob, "CUDNN_KNOB_TYPE_"));
    if (found != kKnobs.end()) {
      numbered[found - kKnobs.begin()] = value;
    } else if (value != kUnset) {
      return CannotImport("a plan of eng", plan.engine, " has the knob ", knob,
                          ", which this release does not know");
    }
  }
  return NameWithoutUnsetKnobs({plan.engine, numbered});
}

std::optional<std::string> PlanInTag(absl::string_view tag) {
  const size_t start = tag.rfind("eng");
  if (start == absl::string_view::npos) return std::nullopt;
  const std::optional<EngineConfig> config = ParsePlanName(tag.substr(start));
  return config ? std::optional(NameWithoutUnsetKnobs(*config)) : std::nullopt;
}

}  // namespace tensorsift::importer

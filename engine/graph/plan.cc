// Parses and formats plan names such as "eng71_k2=1".

#include "engine/graph/plan.h"

#include <utility>

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

namespace tensorsift {

std::optional<EngineConfig> ParsePlanName(absl::string_view name) {
  if (!absl::ConsumePrefix(&name, "eng")) return std::nullopt;
  const std::vector<absl::string_view> parts = absl::StrSplit(name, "_k");
  uint32_t engine = 0;
  if (!absl::SimpleAtoi(parts.front(), &engine)) return std::nullopt;
  EngineConfig config{engine};
  for (size_t i = 1; i < parts.size(); ++i) {
    const std::pair<absl::string_view, absl::string_view> setting =
        absl::StrSplit(parts[i], absl::MaxSplits('=', 1));
    uint32_t knob = 0;
    if (!absl::SimpleAtoi(setting.first, &knob) ||
        !absl::SimpleAtoi(setting.second, &config.knobs[knob]))
      return std::nullopt;
  }
  return config;
}

std::string PlanNameOf(const EngineConfig& config) {
  std::string name = absl::StrCat("eng", config.engine);
  for (const auto& [knob, value] : config.knobs)
    absl::StrAppend(&name, "_k", knob, "=", value);
  return name;
}

std::string CanonicalPlanName(absl::string_view name) {
  const std::optional<EngineConfig> config = ParsePlanName(name);
  return config ? PlanNameOf(*config) : std::string(name);
}

}  // namespace tensorsift

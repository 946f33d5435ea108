// Upgrades a stored failure of format 1. That format has no keys for the
// library, the API and the detail, so they are recovered here from the names of
// the plans and from the words that those releases wrote.

#include "fuzz/worker/outcome_json.h"

#include <absl/strings/match.h>
#include <absl/strings/str_split.h>

#include "engine/graph/traits.h"
#include "engine/ops/mma_instruction.h"
#include "fuzz/worker/crash_site.h"

namespace tensorsift::judge {

void UpgradeDiagnosis(nlohmann::json& failure,
                      const std::vector<std::string>& plans) {
  const std::string plan = plans.empty() ? "" : plans.front();
  failure.emplace("library",
                  IsMlirStage(plan) ? Library::kMlir : Library::kCudnn);
  failure.emplace("api",
                  plan == kTransformPlan ? Api::kTransform : Api::kGraphApi);

  const std::string reason = failure.at("reason");
  Detail detail = worker::DetailOfCrash(failure.value("log", ""));
  if (absl::StrContains(reason, "ILLEGAL_INSTRUCTION"))
    detail = Detail::kIllegalInstruction;
  if (absl::StrContains(reason, "whose stream does not block"))
    detail = Detail::kOnlyOnSideStream;
  failure.emplace("detail", detail);
  const std::vector<std::string> parts =
      absl::StrSplit(reason, "; on plain cudaMalloc buffers: ");
  if (parts.size() > 1 && FromName<Verdict>(parts.back()))
    failure.emplace("on_plain_buffers", parts.back());
}

}  // namespace tensorsift::judge

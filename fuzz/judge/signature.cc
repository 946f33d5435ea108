#include "fuzz/judge/signature.h"

#include <vector>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "engine/graph/plan.h"
#include "engine/graph/traits.h"
#include "engine/graph/validator.h"

namespace tensorsift {

std::string CrashSignature(absl::string_view site) {
  return absl::StrCat("crash: ", site);
}

std::string SignatureOf(const Topology& topology, const Ruling& ruling,
                        absl::string_view plan) {
  if (ruling.verdict == Verdict::kCrash) return CrashSignature(ruling.site);
  std::vector<std::string> parts;
  const MaybeViolation violation = Validate(topology);
  if (!plan.empty() && !violation) parts.emplace_back(EngineOf(plan));
  parts.push_back(FamiliesOf(topology.graph()));
  parts.push_back(violation ? std::string(Name(violation->rule))
                            : KindOf(topology));
  return absl::StrCat(
      IsWrongKernel(ruling.verdict) ? "wrong kernel" : Name(ruling.verdict),
      ": ", absl::StrJoin(parts, ", "));
}

}  // namespace tensorsift

// Hashes combinations of a graph's properties and its outcome into feature
// numbers.

#include "fuzz/targets/features.h"

#include <set>
#include <string>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include "engine/graph/layout.h"
#include "engine/graph/plan.h"
#include "engine/graph/traits.h"
#include "engine/graph/validator.h"
#include "engine/ops/mma_instruction.h"
#include "fuzz/judge/library_spec.h"
#include "fuzz/judge/pair_features.h"
#include "oracle/random.h"

namespace tensorsift::targets {

std::vector<uint32_t> FeaturesOf(const Case& test_case,
                                 const judge::Outcome& outcome) {
  std::set<uint32_t> features;
  const auto add = [&](const auto&... parts) {
    features.insert(
        oracle::SplitMix(oracle::StableHash(absl::StrCat(parts...))).Next() %
        kFeatureCount);
  };
  const Graph& graph = test_case.graph;
  const Topology topology(graph);
  // The legacy calls reach other code than the same ops in the graph API.
  const std::string families = absl::StrCat(
      graph.api == Api::kLegacy ? "legacy " : "", FamiliesOf(graph));
  const absl::string_view verdict = Name(outcome.verdict);
  add(families, verdict, OpCountRange(graph));
  if (judge::LibrarySpecOf(test_case).has_mma_instruction &&
      CanWriteInstructions(topology)) {
    const std::optional<FlawedMma> flawed = FindMmaFlaw(topology);
    const Node& last = topology.nodes().back();
    for (const judge::PlanOutcome& stage : outcome.plans)
      add(stage.name, Name(stage.verdict),
          flawed ? std::string(Name(flawed->flaw)) : ToString(last.in[0]->dim),
          Name(last.in[0]->type), last.op->Get("sparse", false));
  }
  if (const MaybeViolation violation = FindViolation(topology)) {
    add(families, verdict, Name(violation->rule));
    return {features.begin(), features.end()};
  }

  if (outcome.verdict == Verdict::kUnsupported) {
    // Digits are removed, or the sizes and indices in a reason would make every
    // refusal a new feature.
    std::string reason = outcome.reason;
    std::erase_if(reason, absl::ascii_isdigit);
    add(families, reason);
    return {features.begin(), features.end()};
  }
  const std::vector<std::string> traits = TraitsOf(topology);
  const absl::string_view type = Name(topology.nodes().front().in[0]->type);
  for (const Node& node : topology.nodes())
    add(node.op->name, verdict, Name(node.in[0]->type), Name(node.op->compute));
  const std::vector<std::string> paired = judge::PairFeaturesOf(topology);
  for (size_t i = 0; i < paired.size(); ++i) {
    for (size_t j = 0; j < i; ++j)
      add(Name(judge::MainFamilyOf(topology)), paired[i], paired[j]);
  }
  for (const judge::PlanOutcome& plan : outcome.plans) {
    add(families, plan.name);
    for (const std::string& kernel : plan.kernels) add(kernel);
    add(families, EngineOf(plan.name), Name(plan.verdict), type);
    for (const std::string& trait : traits)
      add(families, EngineOf(plan.name), Name(plan.verdict), traits.front(),
          trait);
  }
  return {features.begin(), features.end()};
}

}  // namespace tensorsift::targets

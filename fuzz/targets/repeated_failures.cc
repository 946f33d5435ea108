// Counts each engine's runs and failures by the traits of the graph, and turns
// those counts into the chance that the engine runs such a graph again.

#include "fuzz/targets/repeated_failures.h"

#include <algorithm>
#include <map>
#include <optional>

#include <absl/strings/str_cat.h>

#include "engine/graph/traits.h"
#include "engine/graph/validator.h"
#include "engine/ops/mma_instruction.h"
#include "fuzz/targets/feedback.h"
#include "oracle/random.h"

namespace tensorsift::targets {
namespace {

// The number of worker deaths from which an engine starts to be avoided.
constexpr uint32_t kFewestDeathsToAvoid = 2;
// An avoided engine still gets this share of the graphs, because one bug may
// hide another.
constexpr double kLeastShareToRun = 0.02;

// Suffixes for keys of the shared counts.
constexpr const char* kFailed = " failed";
constexpr const char* kTried = " tried";
constexpr const char* kDied = " died";
constexpr const char* kWrong = " wrong";

// Returns the keys under which the graph is counted: each trait and each pair
// of notable traits, or the violated constraint if the graph is invalid.
std::vector<std::string> TraitKeysOf(const Graph& graph) {
  const Topology topology(graph);
  if (const MaybeViolation violation = FindViolation(topology))
    return {absl::StrCat(" rule ", Name(violation->rule))};
  const std::vector<Trait> traits = DescribeTraits(topology);
  std::vector<std::string> trait_keys;
  for (const Trait& trait : traits) {
    trait_keys.push_back(" " + trait.id);
    for (const Trait& other : traits) {
      if ((trait.notable || trait.id.starts_with("op:")) && other.notable &&
          trait.id != other.id)
        trait_keys.push_back(absl::StrCat(" ", trait.id, " ", other.id));
    }
  }
  return trait_keys;
}

// Returns the start of the keys for this engine on graphs of the same API,
// families and first op.
std::string EngineKeyOf(const Graph& graph, absl::string_view engine) {
  return absl::StrCat(Name(graph.api), " ", FamiliesOf(graph), " ",
                      graph.ops.empty() ? "" : graph.ops.front().name, " ",
                      engine);
}

}  // namespace

double RepeatedFailures::ShareToRun(
    const std::string& engine_key,
    const std::vector<std::string>& trait_keys) const {
  double kept = 1;
  for (const std::string& trait_key : trait_keys) {
    const std::string key = engine_key + trait_key;
    // Lowers the share once the counter `how` shows at least `least` failures,
    // and they make up at least `least_rate` of the runs.
    const auto weigh = [&](const char* how, uint32_t least, double least_rate) {
      const double failures = counts_.Get(key + how);
      if (failures < least) return;
      const double rate =
          failures / std::max<double>(counts_.Get(key + kTried), failures);
      const double repeats = rate * failures * 2 / least;
      if (rate >= least_rate) kept = std::min(kept, 1 / (repeats * repeats));
    };
    weigh(kDied, kFewestDeathsToAvoid, /*least_rate=*/0.25);
    weigh(kWrong, /*least=*/6, /*least_rate=*/0.8);
  }
  return std::max(kept, kLeastShareToRun);
}

std::function<bool(absl::string_view)> RepeatedFailures::Avoids(
    const Case& test_case, const Version& cudnn) const {
  const Graph& graph = test_case.graph;
  // This number from 0 to 1 depends only on the case, so every question about
  // one case gets a consistent answer.
  const double roll =
      oracle::SplitMix(test_case.data.seed ^ graph.tensors.size()).Unit();
  std::vector<const KnownIssue*> fatal;
  if (const Topology topology(graph); !FindViolation(topology))
    fatal = IssuesMatching(topology, issues_, LibraryOf(test_case));
  std::erase_if(fatal, [&](const KnownIssue* issue) {
    return issue->depends_on_data || !issue->EndsWorkerOn(cudnn);
  });
  return [this, &graph, roll, fatal,
          trait_keys = std::optional<std::vector<std::string>>()](
             absl::string_view engine) mutable {
    for (const KnownIssue* issue : fatal) {
      // An issue that names no engines has a wide rule, so a larger share of
      // its graphs is still run.
      if (issue->engines.empty()
              ? engine.empty() && roll >= 0.1
              : issue->Covers(engine) && roll >= kLeastShareToRun)
        return true;
    }
    const std::string engine_key = EngineKeyOf(graph, engine);
    if (counts_.Get(engine_key + kFailed) < kFewestDeathsToAvoid) return false;
    if (!trait_keys) trait_keys = TraitKeysOf(graph);
    return roll >= ShareToRun(engine_key, *trait_keys);
  };
}

void RepeatedFailures::Learn(const Case& test_case,
                             const judge::Outcome& outcome) {
  if (outcome.verdict == Verdict::kHarnessError) return;
  // Maps each engine that was tried to the way it failed, or to null if it did
  // not fail.
  std::map<absl::string_view, const char*> engines = {
      {"",
       outcome.plans.empty() && EndsWorker(outcome.verdict) ? kDied : nullptr}};
  for (const judge::PlanOutcome& plan : outcome.plans) {
    if (plan.runs == 0 && !IsFinding(plan.verdict)) continue;
    const char*& how = engines[EngineOf(plan.name)];
    if (EndsWorker(plan.verdict)) {
      how = kDied;
    } else if (how == nullptr && IsFinding(plan.verdict) &&
               IsRuntimeCompiled(plan, outcome)) {
      how = kWrong;
    }
  }
  std::vector<std::string> trait_keys;
  for (const auto& [engine, how] : engines) {
    const std::string engine_key = EngineKeyOf(test_case.graph, engine);
    if (how != nullptr) counts_.Increment(engine_key + kFailed);
    if (counts_.Get(engine_key + kFailed) == 0) continue;
    if (trait_keys.empty()) trait_keys = TraitKeysOf(test_case.graph);
    for (const std::string& trait_key : trait_keys) {
      counts_.Increment(engine_key + trait_key + kTried);
      if (how != nullptr) counts_.Increment(engine_key + trait_key + how);
    }
  }
}

}  // namespace tensorsift::targets

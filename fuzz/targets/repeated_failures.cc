#include "fuzz/targets/repeated_failures.h"

#include <algorithm>
#include <map>
#include <optional>

#include <absl/strings/str_cat.h>

#include "engine/graph/traits.h"
#include "engine/graph/validator.h"
#include "engine/ops/mma_instruction.h"
#include "fuzz/generate/policy.h"
#include "oracle/random.h"

namespace tensorsift {
namespace {

constexpr const char* kFailed = " failed";
constexpr const char* kTried = " tried";
constexpr const char* kDied = " died";
constexpr const char* kWrong = " wrong";

// The sets of graphs that this one belongs to.
std::vector<std::string> KindsOf(const Graph& graph) {
  const Topology topology(graph);
  if (const MaybeViolation violation = Validate(topology))
    return {absl::StrCat(" rule ", Name(violation->rule))};
  const std::vector<Trait> traits = DescribeTraits(topology);
  std::vector<std::string> kinds;
  for (const Trait& trait : traits) {
    kinds.push_back(" " + trait.id);
    for (const Trait& other : traits) {
      if ((trait.notable || trait.id.starts_with("op:")) && other.notable &&
          trait.id != other.id)
        kinds.push_back(absl::StrCat(" ", trait.id, " ", other.id));
    }
  }
  return kinds;
}

std::string SubjectOf(const Graph& graph, absl::string_view engine) {
  return absl::StrCat(FamiliesOf(graph), " ",
                      graph.ops.empty() ? "" : graph.ops.front().name, " ",
                      engine);
}

}  // namespace

double RepeatedFailures::ShareKept(
    const std::string& subject, const std::vector<std::string>& kinds) const {
  double kept = 1;
  for (const std::string& kind : kinds) {
    const std::string key = subject + kind;
    const auto weigh = [&](const char* how, uint32_t least, double least_rate) {
      const double failures = counts_.Get(key + how);
      if (failures < least) return;
      const double rate =
          failures / std::max<double>(counts_.Get(key + kTried), failures);
      const double repeats = rate * failures * 2 / least;
      if (rate >= least_rate) kept = std::min(kept, 1 / (repeats * repeats));
    };
    weigh(kDied, policy::kDeathsThatBlame, policy::kDeathRateThatBlames);
    weigh(kWrong, policy::kWrongResultsThatBlame, policy::kWrongRateThatBlames);
  }
  return std::max(kept, policy::kLeastKept);
}

std::function<bool(absl::string_view)> RepeatedFailures::Avoids(
    const Case& test_case, const Version& cudnn) const {
  const Graph& graph = test_case.graph;
  const double luck =
      SplitMix(test_case.data.seed ^ graph.tensors.size()).Unit();
  std::vector<const KnownIssue*> fatal;
  if (const Topology topology(graph); !Validate(topology))
    fatal = IssuesOf(topology, issues_, TargetOf(test_case));
  std::erase_if(fatal, [&](const KnownIssue* issue) {
    return issue->depends_on_data || !issue->EndsWorkerOn(cudnn);
  });
  return [this, &graph, luck, fatal,
          kinds = std::optional<std::vector<std::string>>()](
             absl::string_view engine) mutable {
    for (const KnownIssue* issue : fatal) {
      if (issue->engines.empty()
              ? engine.empty() && luck >= policy::kKnownDeathsKept
              : issue->Covers(engine) && luck >= policy::kLeastKept)
        return true;
    }
    const std::string subject = SubjectOf(graph, engine);
    if (counts_.Get(subject + kFailed) < policy::kDeathsThatBlame) return false;
    if (!kinds) kinds = KindsOf(graph);
    return luck >= ShareKept(subject, *kinds);
  };
}

void RepeatedFailures::Learn(const Case& test_case, const Outcome& outcome) {
  if (outcome.verdict == Verdict::kHarnessError) return;
  // How each engine that was tried has failed, or null.
  std::map<absl::string_view, const char*> engines = {
      {"",
       outcome.plans.empty() && EndsWorker(outcome.verdict) ? kDied : nullptr}};
  for (const PlanOutcome& plan : outcome.plans) {
    if (plan.runs == 0 && !IsFinding(plan.verdict)) continue;
    const char*& how = engines[EngineOf(plan.name)];
    const auto offer =
        std::ranges::find(outcome.offers, plan.name, &PlanOffer::name);
    if (EndsWorker(plan.verdict)) {
      how = kDied;
    } else if (how == nullptr && IsFinding(plan.verdict) &&
               offer != outcome.offers.end() && offer->runtime_compiled) {
      how = kWrong;
    }
  }
  std::vector<std::string> kinds;
  for (const auto& [engine, how] : engines) {
    const std::string subject = SubjectOf(test_case.graph, engine);
    if (how != nullptr) counts_.Increment(subject + kFailed);
    if (counts_.Get(subject + kFailed) == 0) continue;
    if (kinds.empty()) kinds = KindsOf(test_case.graph);
    for (const std::string& kind : kinds) {
      counts_.Increment(subject + kind + kTried);
      if (how != nullptr) counts_.Increment(subject + kind + how);
    }
  }
}

}  // namespace tensorsift

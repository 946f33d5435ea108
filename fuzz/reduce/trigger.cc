// Searches the edits of a case for those that remove a trigger while changing
// little else.

#include "fuzz/reduce/trigger.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "engine/graph/case_json.h"
#include "engine/graph/edits.h"
#include "engine/graph/family.h"
#include "engine/graph/layout.h"
#include "engine/graph/layout_traits.h"
#include "engine/graph/validator.h"
#include "fuzz/match/trigger_kind.h"
#include "fuzz/reduce/simplify.h"

namespace tensorsift::reduce {
namespace {

// OtherLayouts, OtherTypes and RounderSizes can remove a trigger but make
// nothing simpler, so the reducer does not use them.
Candidates OtherLayouts(const Case& test_case) {
  Candidates candidates;
  const Topology topology(test_case.graph);
  const int rank = topology.nodes().front().in[0]->rank();
  for (const AxisOrder& order : UsualOrders(topology, rank)) {
    for (Tensor& tensor : candidates.emplace_back(test_case).graph.tensors) {
      if (tensor.rank() == rank && !IsRagged(tensor))
        tensor.stride = PackedStrides(tensor.dim, order);
    }
  }
  return WithLegacyTensorsTied(std::move(candidates));
}

Candidates OtherTypes(const Case& test_case) {
  Candidates candidates;
  const std::vector<Tensor>& tensors = test_case.graph.tensors;
  for (size_t i = 0; tensors.size() <= kFewTensors && i < tensors.size(); ++i) {
    for (DataType type : {DataType::kF32, tensors.front().type}) {
      if (tensors[i].type == type ||
          HoldsParameters(test_case.graph, tensors[i]))
        continue;
      Retype(candidates.emplace_back(test_case).graph.tensors[i], type);
    }
  }
  return WithLegacyTensorsTied(std::move(candidates));
}

Candidates RounderSizes(const Case& test_case) {
  Candidates candidates;
  const Graph& graph = test_case.graph;
  std::set<std::pair<int, int64_t>> tried;
  for (int tensor = 0; tensor < std::ssize(graph.tensors); ++tensor) {
    for (int axis = 0; axis < graph.tensors[tensor].rank(); ++axis) {
      const int64_t size = graph.tensors[tensor].dim[axis];
      if (!tried.emplace(axis, size).second) continue;
      for (int64_t step : {2, 16, 128}) {
        if (size % step == 0) continue;
        for (ResizeScope tie : {ResizeScope::kNone, ResizeScope::kSameAxis,
                                ResizeScope::kSameSize}) {
          ChangeSize(candidates.emplace_back(test_case).graph, tensor, axis,
                     size + step - size % step, tie);
        }
      }
    }
  }
  return candidates;
}

std::set<std::string> KindsNamedBy(const KnownIssue& issue) {
  std::set<std::string> kinds;
  for (const Condition& condition : issue.when) {
    for (const auto* names :
         {&condition.all, &condition.any, &condition.none}) {
      for (const std::string& name : *names)
        kinds.insert(match::TriggerKindOf(TraitNamed(name)));
    }
  }
  return kinds;
}

std::set<std::string> NotableKindsOf(const Topology& topology) {
  return match::TriggerKindsOf(Notable(DescribeTraits(topology)));
}

std::vector<ControlCase> WithEachPattern(const Case& test_case,
                                         const std::vector<Pattern>& patterns) {
  std::vector<ControlCase> controls;
  for (Pattern pattern : patterns) {
    if (pattern == test_case.data.pattern && !HasListedValues(test_case))
      continue;
    controls.push_back({WithPattern(test_case, pattern)});
  }
  return controls;
}

}  // namespace

std::string MainOpOf(const Topology& topology) {
  const Family main = FamiliesIn(topology).front();
  if (FamilyOf(main).role <= FusionRole::kMovement)
    return std::string(Name(main));
  return match::MainNodeOf(topology).op->name;
}

bool MeetsConditionOf(const Topology& topology, const KnownIssue& issue) {
  if (!issue.IsAboutApiOf(topology.graph())) return false;
  const std::string families = FamiliesOf(topology.graph());
  const std::vector<std::string> traits = TraitsOf(topology);
  return std::ranges::any_of(issue.when, [&](const Condition& condition) {
    return condition.IsMetBy(families, traits);
  });
}

std::vector<ControlCase> WithoutTrigger(const Case& test_case,
                                        const KnownIssue& issue) {
  const Topology topology(test_case.graph);
  const std::string main_op = MainOpOf(topology);
  const std::set<std::string> named = KindsNamedBy(issue);
  const std::set<std::string> kinds = NotableKindsOf(topology);
  const Cost cost = CostOf(topology);

  // The key says how much a control was changed: its side effects, the ops that
  // it lost, and how far it was resized.
  std::multimap<std::tuple<int, size_t, double>, ControlCase> found;
  std::set<std::string> texts;
  for (Simplifier step :
       {SimplifyUsage, SimplifyLegacyCall, SimplifyLayouts, SimplifyOps,
        SimplifyLengths, OtherTypes, SimplifyTypes, OtherLayouts, DropOps,
        SimplifyRank, ShrinkSizes, RounderSizes}) {
    for (Case& candidate : step(test_case)) {
      const Topology next(candidate.graph);
      if (FindViolation(next) || MainOpOf(next) != main_op ||
          MeetsConditionOf(next, issue) || MayNeverFinish(next))
        continue;
      const Cost next_cost = CostOf(next);
      if (next_cost.multiplications > 2 * cost.multiplications + 0x1p27 ||
          next_cost.buffer_bytes > 2 * cost.buffer_bytes + 0x1p25 ||
          !texts.insert(FormatCase(candidate)).second)
        continue;
      std::vector<std::string> changed;
      std::ranges::set_symmetric_difference(kinds, NotableKindsOf(next),
                                            std::back_inserter(changed));
      const int side_effects = std::ranges::count_if(
          changed,
          [&](const std::string& kind) { return !named.contains(kind); });
      const double resized =
          std::abs(std::log(next_cost.elements / cost.elements));
      const size_t ops_lost =
          test_case.graph.ops.size() - candidate.graph.ops.size();
      found.emplace(std::tuple(side_effects, ops_lost, resized),
                    ControlCase{std::move(candidate), side_effects});
    }
  }
  std::vector<ControlCase> controls;
  controls.reserve(found.size());
  for (auto& [change, control] : found) controls.push_back(std::move(control));
  return controls;
}

std::vector<ControlCase> WithoutTriggerInTwoEdits(const Case& test_case,
                                                  const KnownIssue& issue) {
  const Topology topology(test_case.graph);
  const std::string main_op = MainOpOf(topology);
  const Documented documented = IsDocumented(topology);
  std::vector<ControlCase> controls;
  std::set<std::string> texts;
  for (Simplifier step : {DropOps, SimplifyRank, OtherTypes}) {
    for (const Case& first : step(test_case)) {
      for (Case& second : step(first)) {
        const Topology next(second.graph);
        if (!FindViolation(next) && MainOpOf(next) == main_op &&
            !MayNeverFinish(next) &&
            (IsDocumented(next) > documented ||
             !MeetsConditionOf(next, issue)) &&
            texts.insert(FormatCase(second)).second)
          controls.push_back({std::move(second)});
      }
    }
  }
  return controls;
}

std::vector<ControlCase> OnPlainerData(const Case& test_case) {
  return WithEachPattern(test_case, {Pattern::kIntegers, Pattern::kPositive});
}

std::vector<ControlCase> OnExactData(const Case& test_case) {
  return WithEachPattern(test_case,
                         {match::ExactPatternFor(Topology(test_case.graph))});
}

}  // namespace tensorsift::reduce

// Collects the traits of a graph's ops from their families' tables, and defines
// the traits of a Usage and those that any op can have.

#include "engine/graph/op_traits.h"

#include <algorithm>
#include <array>

#include "engine/graph/family.h"
#include "engine/graph/op_constraints.h"

namespace tensorsift {
namespace {

bool ReadsUnalignedNarrowRows(const Node& node) {
  const FusionRole role = FamilyOf(node).role;
  return (role == FusionRole::kElementwise ||
          role == FusionRole::kConversion) &&
         std::ranges::any_of(node.in, [](const Tensor* in) {
           return in->rank() >= 2 && ElementCount(in->dim) > 1 &&
                  in->type != DataType::kE8m0 &&
                  FormatOf(in->type).storage_bits <= 8 &&
                  HasUnalignedLeadingStride(in);
         });
}

// The traits that an op of any family can have.
using N = const Node&;
// clang-format off
constexpr auto kTraits = std::to_array<OpTrait>({
  {78, "odd_narrow_rows", "narrow rows off a multiple of 16", false, ReadsUnalignedNarrowRows},
  {89, "deterministic", "deterministic", true, [](N n) { return n.op->Get("deterministic", false); }},
  {90, "f32_operands", "f32 operands", false, [](N n) { return FamilyOf(n).role != FusionRole::kElementwise && n.in[0]->type == DataType::kF32; }},
  {93, "batched", "first axis above 1", false, [](N n) { return n.out[0]->dim[0] > 1; }},
  {94, "stride_past_int32", "stride past 2^31", false, [](N n) {
     const auto far = [](const Tensor* tensor) { return AnyAbove(tensor->stride, INT32_MAX); };
     return std::ranges::any_of(n.in, far) || std::ranges::any_of(n.out, far); }},
  {95, "extent_past_65535", "extent past 65535", true, [](N n) {
     return std::ranges::any_of(n.in, [](const Tensor* in) { return AnyAbove(in->dim, 65535); }); }},
  {kNewTrait, "vectorized", "vectorized", true, [](N n) { return n.in[0]->vector_count > 1 || n.out[0]->vector_count > 1; }},
  {kNewTrait, "reordered", "reordered scales", true, [](N n) {
     const auto reordered = [](const Tensor* tensor) { return tensor->reordering != Reordering::kNone; };
     return std::ranges::any_of(n.in, reordered) || std::ranges::any_of(n.out, reordered); }},
});
// clang-format on

// Converts rows of the tables to traits, in the order of signatures and without
// duplicates.
std::vector<Trait> InSignatureOrder(std::vector<const OpTrait*> rows) {
  const auto key = [](const OpTrait* row) {
    return std::pair(row->order, absl::string_view(row->id));
  };
  std::ranges::sort(rows, {}, key);
  rows.erase(std::ranges::unique(rows, {}, key).begin(), rows.end());
  std::vector<Trait> traits;
  traits.reserve(rows.size());
  for (const OpTrait* row : rows)
    traits.push_back({row->name, row->notable, row->id});
  return traits;
}

}  // namespace

std::vector<Trait> OpTraits(const Topology& topology) {
  std::vector<const OpTrait*> rows;
  for (const Node& node : topology.nodes()) {
    for (const OpTrait& row : FamilyOf(node).traits) {
      if (row.holds(node)) rows.push_back(&row);
    }
  }
  for (const OpTrait& row : kTraits) {
    if (std::ranges::any_of(topology.nodes(), row.holds)) rows.push_back(&row);
  }
  return InSignatureOrder(std::move(rows));
}

std::vector<Trait> UsageTraits(const Usage& usage) {
  std::vector<Trait> traits;
  if (usage.knob_seed != 0)
    traits.push_back({"sampled knobs", true, "knob_seed"});
  if (usage.transfer != Transfer::kNone)
    traits.push_back(Trait::Of("transfer", Name(usage.transfer)));
  if (usage.launch != LaunchMode::kDirect)
    traits.push_back(Trait::Of("launch", Name(usage.launch)));
  if (!usage.kernel_cache.empty())
    traits.push_back({"kernel cache", true, "kernel_cache"});
  if (!usage.unset.empty()) traits.push_back({"unset fields", true, "unset"});
  if (!usage.calls.empty())
    traits.push_back({"calls out of order", true, "calls"});
  if (std::ranges::any_of(usage.calls, [](Call call) {
        return call == Call::kGetPlanName || call == Call::kGetEngineCount ||
               call == Call::kSerialize;
      }))
    traits.push_back({"early query", false, "early_query"});
  if (std::ranges::count(usage.calls, Call::kGetEngineCount) > 0)
    traits.push_back({"early engine count", false, "early_engine_count"});
  if (usage.damage != Serialized::kNone)
    traits.push_back(Trait::Of("damage", Name(usage.damage)));
  if (!usage.override_shapes.empty())
    traits.push_back({"overridden shapes", true, "override_shapes"});
  if (usage.sm_count != 0) traits.push_back({"SM count", true, "sm_count"});
  if (usage.opensource)
    traits.push_back({"open-source engine", true, "opensource"});
  if (usage.names != Naming::kOwn)
    traits.push_back(Trait::Of("names", Name(usage.names)));
  return traits;
}

std::vector<Trait> AllOpAndUsageTraits() {
  std::vector<const OpTrait*> rows;
  for (Family family : AllValues<Family>()) {
    for (const OpTrait& row : FamilyOf(family).traits) rows.push_back(&row);
  }
  for (const OpTrait& row : kTraits) rows.push_back(&row);
  std::vector<Trait> traits = InSignatureOrder(std::move(rows));
  const auto add = [&](const Usage& usage) {
    std::ranges::move(UsageTraits(usage), std::back_inserter(traits));
  };
  add({.knob_seed = 1,
       .kernel_cache = {0, 1},
       .unset = {Field::kCompute},
       .calls = {Call::kGetEngineCount},
       .override_shapes = {0, 1},
       .sm_count = 1,
       .opensource = true});
  for (Serialized form : AllValues<Serialized>()) add({.damage = form});
  for (Naming names : AllValues<Naming>()) add({.names = names});
  for (Transfer transfer : AllValues<Transfer>()) add({.transfer = transfer});
  for (LaunchMode launch : AllValues<LaunchMode>()) add({.launch = launch});
  return traits;
}

}  // namespace tensorsift

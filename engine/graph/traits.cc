// Assembles a graph's traits from its rank, ops, layouts, types and usage, and
// keeps the catalog of all traits.

#include "engine/graph/traits.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "engine/graph/family.h"
#include "engine/graph/layout.h"
#include "engine/graph/layout_traits.h"
#include "engine/graph/op_constraints.h"
#include "engine/graph/op_traits.h"
#include "engine/graph/validator.h"

namespace tensorsift {

namespace {

// Whether an op that is not pointwise reads the result of another op.
bool HasPrologue(const Topology& topology) {
  return std::ranges::any_of(topology.nodes(), [&](const Node& node) {
    return FamilyOf(node).role != FusionRole::kElementwise &&
           std::ranges::any_of(node.in, [&](const Tensor* in) {
             return topology.RoleOf(*in) != Role::kInput;
           });
  });
}

bool ExceedsFrontendOpLimit(const Topology& topology) {
  constexpr int kFrontendLimit = 50;
  int ops = 0;
  for (const Node& node : topology.nodes()) {
    const auto count = FamilyOf(node).backend_ops;
    ops += count == nullptr ? 1 : count(*node.op);
  }
  return ops > kFrontendLimit;
}

bool AnyNode(const Topology& topology, bool (*FamilySpec::*test)(const Node&)) {
  return std::ranges::any_of(topology.nodes(), [&](const Node& node) {
    return FamilyOf(node).*test != nullptr && (FamilyOf(node).*test)(node);
  });
}

bool MultipliesSeveralTypes(const Topology& topology) {
  std::set<DataType> types;
  for (const Node& node : topology.nodes()) {
    if (FamilyOf(node).operands == Operands::kMatrices ||
        FamilyOf(node).is_instruction)
      types.insert(node.in[0]->type);
  }
  return types.size() > 1;
}

// A trait that depends on the graph as a whole, and not on one op.
struct GraphTrait {
  const char* id;
  const char* name;
  bool notable;
  bool (*holds)(const Topology&);
};

using T = const Topology&;
// clang-format off
constexpr auto kGraphTraits = std::to_array<GraphTrait>({
  {"mixed_types", "mixed types", true, [](T t) { return AnyNode(t, &FamilySpec::mixes_types); }},
  {"mixed_matmuls", "products in several types", false, MultipliesSeveralTypes},
  {"several_outputs", "several outputs", true, [](T t) { return t.TensorsWith(Role::kOutput).size() > t.nodes().back().out.size(); }},
  {"disconnected", "disconnected parts", true, [](T t) { return !IsConnected(t); }},
  {"prologue", "prologue", false, HasPrologue},
  {"undocumented", "undocumented form", false, [](T t) { return IsDocumented(t) == Documented::kNo; }},
  {"over_50_ops", "over 50 ops", true, ExceedsFrontendOpLimit},
  {"legacy", "legacy call", true, [](T t) { return t.graph().api == Api::kLegacy; }},
  {"overwrites", "in place", true, [](T t) { return std::ranges::any_of(t.graph().tensors, [](const Tensor& tensor) { return !tensor.overwrites.empty(); }); }},
});
// clang-format on

// Adds a trait for each op and mode. The simplest ops of a family are not
// notable, because the reducer replaces an op with one of those unless the op
// matters to the failure.
void AddOpTraits(const Topology& topology, std::vector<Trait>& traits) {
  std::map<std::string, Trait> ops;
  for (const Node& node : topology.nodes()) {
    const auto add = [&](Trait trait) {
      trait.notable =
          std::ranges::count(FamilyOf(node).common_traits, trait.id) == 0;
      ops[trait.id] = trait;
    };
    add(Trait::Of("op", node.op->name));
    if (const auto* mode = node.op->Find<std::string>("mode"))
      add(Trait::Of("mode", *mode));
  }
  for (auto& [id, trait] : ops) traits.push_back(std::move(trait));
}

void AddTypeTraits(const Topology& topology, std::vector<Trait>& traits) {
  std::set<DataType> stored;
  std::set<DataType> computed;
  for (const Node& node : topology.nodes()) {
    computed.insert(node.op->compute);
    for (const Tensor* in : node.in) stored.insert(in->type);
    for (const Tensor* out : node.out) stored.insert(out->type);
  }
  const Node& first = topology.nodes().front();
  const auto is_unusual = FamilyOf(first).is_unusual_in_f32;
  const bool f32_is_notable = first.in[0]->type == DataType::kF32 &&
                              is_unusual != nullptr && is_unusual(first);
  for (DataType type : stored)
    traits.push_back(Trait::Of(
        "type", Name(type),
        type == DataType::kF32 ? f32_is_notable : !Is16BitFloat(type)));
  for (DataType type : computed)
    traits.push_back(Trait::Of("compute", Name(type), type != DataType::kF32));
}

const std::vector<Trait>& TraitCatalog() {
  static const auto* const kCatalog = [] {
    auto* traits = new std::vector<Trait>(AllLayoutTraits());
    for (const GraphTrait& row : kGraphTraits)
      traits->push_back({row.name, row.notable, row.id});
    for (int rank = 1; rank <= kMaxRank; ++rank)
      traits->push_back(Trait::Of("rank", absl::StrCat(rank)));
    std::ranges::move(AllOpAndUsageTraits(), std::back_inserter(*traits));
    for (const OpSpec& spec : AllOpSpecs()) {
      traits->push_back(Trait::Of("op", spec.name));
      if (const AttributeSpec* mode = spec.FindAttribute("mode")) {
        for (const std::string& choice : mode->choices)
          traits->push_back(Trait::Of("mode", choice));
      }
    }
    for (absl::string_view type : kEnumNames<DataType>)
      traits->insert(traits->end(),
                     {Trait::Of("type", type), Trait::Of("compute", type)});
    return traits;
  }();
  return *kCatalog;
}

}  // namespace

Trait Trait::Of(absl::string_view kind, absl::string_view value, bool notable) {
  return {kind == "type" ? std::string(value) : absl::StrCat(kind, " ", value),
          notable, absl::StrCat(kind, ":", value)};
}

absl::string_view Trait::kind() const {
  const size_t colon = id.find(':');
  return {id.data(), colon == std::string::npos ? 0 : colon};
}

absl::string_view Trait::value() const {
  return absl::ClippedSubstr(id, id.find(':') + 1);
}

std::vector<std::string> NamesOf(std::vector<Trait> traits) {
  std::vector<std::string> names;
  names.reserve(traits.size());
  for (Trait& trait : traits) names.push_back(std::move(trait.name));
  return names;
}

std::vector<Trait> Notable(std::vector<Trait> traits) {
  std::erase_if(traits, [](const Trait& trait) { return !trait.notable; });
  return traits;
}

Documented IsDocumented(const Topology& topology) {
  return SupportOf(topology, {}).documented();
}

bool IsConnected(const Topology& topology) {
  std::vector<int> leader(topology.graph().tensors.size());
  std::iota(leader.begin(), leader.end(), 0);
  const auto root = [&](int tensor) {
    while (leader[tensor] != tensor)
      tensor = leader[tensor] = leader[leader[tensor]];
    return tensor;
  };
  size_t parts = leader.size();
  for (const Node& node : topology.nodes()) {
    for (const Tensor* tensor : TensorsOf(node)) {
      const int a = root(topology.IndexOf(*tensor));
      const int b = root(topology.IndexOf(*node.in[0]));
      parts -= a == b ? 0 : 1;
      leader[a] = b;
    }
  }
  return parts == 1;
}

std::string FamiliesOf(const Graph& graph) {
  std::set<absl::string_view> families;
  for (const Op& op : graph.ops) {
    if (const OpSpec* spec = FindOpSpec(op.name))
      families.insert(Name(spec->family));
  }
  return absl::StrJoin(families, "+");
}

std::string OpCountRange(const Graph& graph) {
  const size_t ops = graph.ops.size();
  if (ops <= 1) return "1 op";
  if (ops <= 8) return "2-8 ops";
  return ops <= 32 ? "9-32 ops" : "over 32 ops";
}

bool PermitsNondeterminism(const Graph& graph) {
  return std::ranges::any_of(graph.ops, [](const Op& op) {
    const OpSpec* spec = FindOpSpec(op.name);
    return spec != nullptr && spec->FindAttribute("deterministic") != nullptr &&
           !op.Get("deterministic", false);
  });
}

bool MayNeverFinish(const Topology& topology) {
  return AnyNode(topology, &FamilySpec::may_never_finish);
}

bool HidesDropoutMask(const Topology& topology) {
  return AnyNode(topology, &FamilySpec::hides_dropout_mask);
}

bool IsLayoutChange(const Topology& topology) {
  const Node& node = topology.nodes().front();
  return topology.nodes().size() == 1 && node.op->name == "identity" &&
         topology.graph().usage == Usage() &&
         topology.graph().api == Api::kGraphApi &&
         node.in[0]->type == node.out[0]->type && !node.in[0]->by_value &&
         FormatOf(node.op->compute).precision >=
             FormatOf(node.in[0]->type).precision;
}

std::vector<Trait> DescribeTraits(const Topology& topology) {
  const int rank = topology.nodes().front().in[0]->rank();
  const bool is_usual = std::ranges::any_of(
      topology.nodes(),
      [&](const Node& node) { return FamilyOf(node).usual_rank == rank; });
  std::vector<Trait> traits = {
      Trait::Of("rank", absl::StrCat(rank), !is_usual)};
  AddOpTraits(topology, traits);
  std::ranges::move(OpTraits(topology), std::back_inserter(traits));
  std::ranges::move(LayoutTraits(topology), std::back_inserter(traits));
  AddTypeTraits(topology, traits);
  for (const GraphTrait& row : kGraphTraits) {
    if (row.holds(topology)) traits.push_back({row.name, row.notable, row.id});
  }
  std::ranges::move(UsageTraits(topology.graph().usage),
                    std::back_inserter(traits));
  return traits;
}

std::vector<std::string> TraitsOf(const Topology& topology) {
  return NamesOf(DescribeTraits(topology));
}

std::vector<std::string> NotableTraitsOf(const Topology& topology) {
  return NamesOf(Notable(DescribeTraits(topology)));
}

std::vector<std::string> AllTraits() { return NamesOf(TraitCatalog()); }

const Trait* FindTrait(absl::string_view name) {
  const auto found =
      std::ranges::find_if(TraitCatalog(), [&](const Trait& trait) {
        return trait.id == name || trait.name == name;
      });
  return found == TraitCatalog().end() ? nullptr : &*found;
}

bool IsTrait(absl::string_view name) { return FindTrait(name) != nullptr; }

Cost CostOf(const Topology& topology) {
  Cost cost;
  for (const Tensor& tensor : topology.graph().tensors) {
    cost.elements += static_cast<double>(ElementCount(tensor.dim));
    if (topology.RoleOf(tensor) == Role::kVirtual) continue;
    // A longer span counts as unaffordable even if little of it is mapped,
    // because address space is limited too.
    constexpr int64_t kLongestSpan = int64_t{1} << 36;
    if (SpanBytes(tensor) > kLongestSpan) cost.buffer_bytes = HUGE_VAL;
    for (const Piece& piece : PiecesOf(tensor))
      cost.buffer_bytes += static_cast<double>(piece.bytes);
    cost.buffer_bytes += static_cast<double>(tensor.alignment);
  }
  for (const Node& node : topology.nodes()) {
    for (const Tensor* result : node.out) {
      cost.multiplications += static_cast<double>(ElementCount(result->dim)) *
                              static_cast<double>(node.spec->terms(node));
    }
  }
  return cost;
}

}  // namespace tensorsift

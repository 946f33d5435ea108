#include "engine/graph/traits.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <set>
#include <variant>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "engine/graph/attention.h"
#include "engine/graph/layout.h"
#include "engine/graph/layout_traits.h"
#include "engine/graph/op_traits.h"
#include "engine/graph/validator.h"

namespace tensorsift {

namespace {

constexpr const char* kMixedTypes = "mixed types";
constexpr const char* kUnlikeProducts = "products in several types";
constexpr const char* kSeveralOutputs = "several outputs";
constexpr const char* kOverFiftyOps = "over 50 ops";

constexpr const char* kDisconnected = "disconnected parts";
constexpr const char* kUndocumented = "undocumented form";
constexpr const char* kPrologue = "prologue";

// Whether an op that is not pointwise reads what another has made.
bool HasPrologue(const Topology& topology) {
  return std::ranges::any_of(topology.nodes(), [&](const Node& node) {
    return node.spec->family != Family::kPointwise &&
           std::ranges::any_of(node.in, [&](const Tensor* in) {
             return topology.RoleOf(*in) != Role::kInput;
           });
  });
}

// Whether every op is joined to every other through the tensors that they
// share.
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
    std::vector<const Tensor*> tensors = node.Operands();
    tensors.insert(tensors.end(), node.out.begin(), node.out.end());
    for (const Tensor* tensor : tensors) {
      const int a = root(topology.IndexOf(*tensor));
      const int b = root(topology.IndexOf(*tensors.front()));
      parts -= a == b ? 0 : 1;
      leader[a] = b;
    }
  }
  return parts == 1;
}

// The most ops that the frontend turns attention into.
int AttentionOps(const Op& op) {
  int ops = IsBackward(op) ? 24 : 12;
  if (IsFp8Attention(op)) ops += ops * 3 / 4;
  for (const auto& [name, count] : {std::pair("q_lengths", 6),
                                    {"alibi", 5},
                                    {"causal", 4},
                                    {"right_bound", 5},
                                    {"left_bound", 5},
                                    {"diagonal", 4},
                                    {"dropout", 3},
                                    {"dropout_mask", 2},
                                    {"dsink", 4},
                                    {"sink", 4}})
    ops += op.attributes.contains(name) &&
                   !(IsBackward(op) && name == absl::string_view("sink"))
               ? count
               : 0;
  return std::max(ops, 24);
}

int LoweredOps(const Topology& topology) {
  int ops = 0;
  for (const Node& node : topology.nodes())
    ops += IsAttention(node)
               ? AttentionOps(*node.op)
               : 1 + static_cast<int>(node.spec->family == Family::kMma);
  return ops;
}

void AddOps(const Topology& topology, std::vector<Trait>& traits) {
  std::set<std::string> ops;
  for (const Node& node : topology.nodes()) {
    ops.insert(absl::StrCat("op ", node.op->name));
    if (const auto* mode = node.op->Find<std::string>("mode"))
      ops.insert("mode " + *mode);
  }
  // The plainest of each family, which a reduced case has unless another
  // matters.
  const std::set<std::string> plain = {
      "op add",   "op neg",      "op tanh_bwd",          "op reduction",
      "mode add", "op matmul",   "op conv_fprop",        "op sdpa",
      "op mma",   "op resample", "op moe_grouped_matmul"};
  for (const std::string& op : ops) traits.push_back({op, !plain.contains(op)});
  std::ranges::move(OpTraits(topology), std::back_inserter(traits));
}

// Results in f32 feed pointwise ops in every fusion, and are no mixture. Nor
// are statistics in f32.
bool MixesTypes(const Node& node) {
  const DataType type = node.in[0]->type;
  if (!IsAttention(node)) {
    const Family family = node.spec->family;
    return (family == Family::kMatmul || family == Family::kConv ||
            family == Family::kMoe) &&
           node.in[1]->type != type;
  }
  const bool backward = IsBackward(*node.op);
  const auto differs = [&](const Tensor* tensor) {
    return tensor->type != type;
  };
  return std::any_of(node.in.begin(), node.in.begin() + 3, differs) ||
         std::any_of(node.out.begin(), node.out.begin() + (backward ? 3 : 1),
                     differs) ||
         (backward && (differs(node.in[kO]) || differs(node.in[kDo]) ||
                       node.in[kStats]->type != DataType::kF32));
}

void AddTypes(const Topology& topology, std::vector<Trait>& traits) {
  std::set<DataType> stored;
  std::set<DataType> computed;
  std::set<DataType> multiplied;
  for (const Node& node : topology.nodes()) {
    if (node.spec->family == Family::kMatmul ||
        node.spec->family == Family::kMma)
      multiplied.insert(node.in[0]->type);
    computed.insert(node.op->compute);
    for (const Tensor* in : node.in) stored.insert(in->type);
    for (const Tensor* out : node.out) stored.insert(out->type);
  }
  const Node& first = topology.nodes().front();
  for (DataType type : stored) {
    const bool usual = IsHalfWidth(type) ||
                       (type == DataType::kF32 && !(first.op->name == "sdpa" &&
                                                    first.in[0]->type == type));
    traits.push_back({std::string(Name(type)), !usual});
  }
  for (DataType type : computed)
    traits.push_back(
        {absl::StrCat("compute ", Name(type)), type != DataType::kF32});
  if (std::ranges::any_of(topology.nodes(), MixesTypes))
    traits.push_back({kMixedTypes, true});
  if (multiplied.size() > 1) traits.push_back({kUnlikeProducts, false});
}

}  // namespace

Documented IsDocumented(const Topology& topology) {
  Documented documented = Documented::kYes;
  int products = 0;
  int reductions = 0;
  for (const Node& node : topology.nodes()) {
    documented = std::min(documented, node.spec->documented(node, topology));
    const Family family = node.spec->family;
    if (family == Family::kReduction) {
      ++reductions;
    } else if (family != Family::kPointwise && family != Family::kMovement &&
               family != Family::kBlockScale) {
      ++products;
    }
  }
  // An application may not skip a step or a required field.
  if (topology.graph().usage.HasRehearsal()) return Documented::kNo;
  // The guide has a few fixed patterns around norms, which are not told apart
  // here.
  if (topology.Has(Family::kNorm) && topology.nodes().size() > 1)
    return IsConnected(topology) ? std::min(documented, Documented::kUnknown)
                                 : Documented::kNo;
  // A fusion is one piece, with at most one of each.
  return products > 1 || reductions > 1 || !IsConnected(topology)
             ? Documented::kNo
             : documented;
}

std::string FamiliesOf(const Graph& graph) {
  std::set<absl::string_view> families;
  for (const Op& op : graph.ops) {
    if (const OpSpec* spec = FindOpSpec(op.name))
      families.insert(Name(spec->family));
  }
  return absl::StrJoin(families, "+");
}

std::string LengthOf(const Graph& graph) {
  const size_t ops = graph.ops.size();
  if (ops <= 1) return "1 op";
  if (ops <= 8) return "2-8 ops";
  return ops <= 32 ? "9-32 ops" : "over 32 ops";
}

bool WaivesDeterminism(const Graph& graph) {
  return std::ranges::any_of(graph.ops, [](const Op& op) {
    return (op.name == "reduction" ||
            (op.name.starts_with("sdpa") && IsBackward(op))) &&
           !op.Get("deterministic", false);
  });
}

bool MayNeverFinish(const Topology& topology) {
  return std::ranges::any_of(topology.nodes(), [](const Node& node) {
    return IsFp8Attention(*node.op) && HasRowsWithoutKeys(node);
  });
}

bool IsLayoutChange(const Topology& topology) {
  const Node& node = topology.nodes().front();
  return topology.nodes().size() == 1 && node.op->name == "identity" &&
         topology.graph().usage == Usage() &&
         node.in[0]->type == node.out[0]->type && !node.in[0]->by_value &&
         FormatOf(node.op->compute).precision >=
             FormatOf(node.in[0]->type).precision;
}

std::vector<Trait> DescribeTraits(const Topology& topology) {
  const int rank = topology.nodes().front().in[0]->rank();
  const bool has_usual_rank =
      rank == 4
          ? topology.Has(Family::kConv) || topology.Has(Family::kAttention) ||
                topology.Has(Family::kNorm) || topology.Has(Family::kResample)
          : (rank == 3 &&
             (topology.Has(Family::kMatmul) || topology.Has(Family::kMoe))) ||
                topology.Has(Family::kMma);
  std::vector<Trait> traits = {{absl::StrCat("rank ", rank), !has_usual_rank}};
  AddOps(topology, traits);
  std::ranges::move(LayoutTraits(topology), std::back_inserter(traits));
  AddTypes(topology, traits);
  if (topology.TensorsWith(Role::kOutput).size() >
      topology.nodes().back().out.size())
    traits.push_back({kSeveralOutputs, true});
  if (!IsConnected(topology)) traits.push_back({kDisconnected, true});
  if (HasPrologue(topology)) traits.push_back({kPrologue, false});
  if (IsDocumented(topology) == Documented::kNo)
    traits.push_back({kUndocumented, false});
  constexpr int kFrontendLimit = 50;
  if (LoweredOps(topology) > kFrontendLimit)
    traits.push_back({kOverFiftyOps, true});
  std::ranges::move(UsageTraits(topology.graph().usage),
                    std::back_inserter(traits));
  return traits;
}

std::vector<std::string> TraitsOf(const Topology& topology) {
  std::vector<std::string> names;
  for (Trait& trait : DescribeTraits(topology))
    names.push_back(std::move(trait.name));
  return names;
}

std::vector<std::string> NotableTraitsOf(const Topology& topology) {
  std::vector<std::string> names;
  for (Trait& trait : DescribeTraits(topology)) {
    if (trait.notable) names.push_back(std::move(trait.name));
  }
  return names;
}

std::vector<std::string> AllTraits() {
  std::vector<std::string> names = LayoutTraitNames();
  names.insert(names.end(),
               {kMixedTypes, kUnlikeProducts, kSeveralOutputs, kDisconnected,
                kOverFiftyOps, kPrologue, kUndocumented});
  for (int rank = 1; rank <= kMaxRank; ++rank)
    names.push_back(absl::StrCat("rank ", rank));
  std::ranges::move(OpAndUsageTraitNames(), std::back_inserter(names));
  for (const OpSpec& spec : AllOpSpecs()) {
    names.push_back("op " + spec.name);
    if (const AttributeSpec* mode = spec.FindAttribute("mode")) {
      for (const std::string& choice : mode->choices)
        names.push_back("mode " + choice);
    }
  }
  for (absl::string_view type : kEnumNames<DataType>)
    names.insert(names.end(),
                 {std::string(type), absl::StrCat("compute ", type)});
  return names;
}

bool IsTrait(absl::string_view name) {
  return std::ranges::count(AllTraits(), name) > 0;
}

Cost CostOf(const Topology& topology) {
  Cost cost;
  for (const Tensor& tensor : topology.graph().tensors) {
    cost.elements += static_cast<double>(ElementCount(tensor.dim));
    if (topology.RoleOf(tensor) == Role::kVirtual) continue;
    // Address space runs out too.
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

#include "engine/graph/traits.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <set>
#include <variant>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "engine/graph/conv.h"
#include "engine/graph/layout.h"
#include "engine/graph/layout_traits.h"
#include "engine/graph/validator.h"

namespace tensorsift {

namespace {

bool AnyAbove(const Dims& list, int64_t plain) {
  return std::ranges::any_of(list,
                             [&](int64_t entry) { return entry > plain; });
}

// Whether an operand of a pointwise op is stretched, and `pattern` holds of it.
template <typename Pattern>
bool Stretches(const Node& node, Pattern pattern) {
  return node.spec->family == Family::kPointwise &&
         std::ranges::any_of(node.in, [&](const Tensor* in) {
           return in->dim != node.out[0]->dim &&
                  pattern(in->dim, node.out[0]->dim);
         });
}

bool IsConv(const Node& node) { return node.spec->family == Family::kConv; }

bool HasClip(const Node& node) {
  return node.op->Get("lower_clip", 0.0) != 0 ||
         node.op->attributes.contains("upper_clip");
}

// Whether some row may start off a multiple of 16 bytes.
bool HasUnalignedRows(const Tensor* tensor) {
  bool unaligned = tensor->alignment < kDefaultAlignment;
  for (int axis = 0; axis + 1 < tensor->rank(); ++axis) {
    unaligned = unaligned ||
                (tensor->dim.back() > 1 &&
                 tensor->stride[axis] %
                         (kDefaultAlignment / ElementBytes(tensor->type)) !=
                     0);
  }
  return unaligned;
}

// A graph has the trait when one of its ops does.
struct OpTrait {
  const char* name;
  bool notable;
  bool (*holds)(const Node&);
};

using N = const Node&;
using D = const Dims&;
// clang-format off
constexpr auto kOpTraits = std::to_array<OpTrait>({
  {"broadcast", true, [](N n) { return Stretches(n, [](D, D) { return true; }); }},
  {"broadcast of the first operand", false, [](N n) {
     return n.spec->family == Family::kPointwise && n.in[0]->dim != n.out[0]->dim; }},
  {"broadcast over the batch", false, [](N n) {
     return Stretches(n, [](D part, D whole) { return part[0] < whole[0] && ElementCount(part) > 1; }); }},
  {"broadcast of one value a batch", false, [](N n) {
     return Stretches(n, [](D part, D) { return part[0] > 1 && ElementCount(part) == part[0]; }); }},
  {"backward op", true, [](N n) { return n.op->name.ends_with("_bwd"); }},
  {"broadcast in a backward op", false, [](N n) {
     return n.op->name.ends_with("_bwd") && Stretches(n, [](D, D) { return true; }); }},
  {"negative scale", true, [](N n) { return n.op->Get("scale", 1.0) < 0; }},
  {"zero scale", true, [](N n) { return n.op->Get("scale", 1.0) == 0; }},
  {"causal", true, [](N n) { return n.op->Get("causal", false); }},
  {"bias", true, [](N n) { return n.Attached("bias") != nullptr; }},
  {"broadcast bias", true, [](N n) {
     const Tensor* bias = n.Attached("bias");
     return bias != nullptr && (bias->dim[2] < n.in[0]->dim[2] || bias->dim[3] < n.in[1]->dim[2]); }},
  {"grouped heads", true, [](N n) {
     return n.spec->family == Family::kAttention && n.in[0]->dim[1] > std::min(n.in[1]->dim[1], n.in[2]->dim[1]); }},
  {"unaligned rows", false, [](N n) {
     return n.spec->family == Family::kAttention &&
            (std::ranges::any_of(n.in, HasUnalignedRows) || std::ranges::any_of(n.out, HasUnalignedRows)); }},
  {"one query", false, [](N n) { return n.spec->family == Family::kAttention && n.in[0]->dim[2] == 1; }},
  {"groups", true, [](N n) { return IsConv(n) && n.in[0]->dim[1] > n.in[1]->dim[1]; }},
  {"one input channel", false, [](N n) { return IsConv(n) && n.in[0]->dim[1] == 1; }},
  {"dilation", true, [](N n) { return IsConv(n) && AnyAbove(WindowOf(n).dilation, 1); }},
  {"padding", false, [](N n) { return IsConv(n) && AnyAbove(WindowOf(n).padding, 0); }},
  {"strided window", false, [](N n) { return IsConv(n) && AnyAbove(WindowOf(n).stride, 1); }},
  {"clip", true, HasClip},
  {"slope", true, [](N n) { return n.op->Get("lower_clip_slope", 0.0) != 0; }},
  {"slope with a clip", false, [](N n) {
     return n.op->Get("lower_clip_slope", 0.0) != 0 && HasClip(n); }},
  {"slope above 1", false, [](N n) { return n.op->Get("lower_clip_slope", 0.0) > 1; }},
  {"alpha or beta", true, [](N n) { return n.op->Get("alpha", 1.0) != 1 || n.op->Get("beta", 1.0) != 1; }},
  {"index of the batch", false, [](N n) { return n.op->Get<int64_t>("axis", 1) == 0; }},
  {"deterministic", true, [](N n) { return n.op->Get("deterministic", false); }},
  {"f32 operands", false, [](N n) { return n.spec->family != Family::kPointwise && n.in[0]->type == DataType::kF32; }},
  {"sparse", true, [](N n) { return n.op->Get("sparse", false); }},
  {"extent past 65535", true, [](N n) {
     return std::ranges::any_of(n.in, [](const Tensor* in) { return AnyAbove(in->dim, 65535); }); }},
});
// clang-format on

constexpr const char* kMixedTypes = "mixed types";
constexpr const char* kSeveralOutputs = "several outputs";
constexpr const char* kOverFiftyOps = "over 50 ops";

constexpr const char* kDisconnected = "disconnected parts";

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

// The most ops that the frontend turns the graph into.
int LoweredOps(const Topology& topology) {
  constexpr int kAttentionOps = 24;
  int ops = 0;
  for (const Node& node : topology.nodes()) {
    const Family family = node.spec->family;
    ops += family == Family::kAttention
               ? kAttentionOps
               : 1 + static_cast<int>(family == Family::kMma);
  }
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
      "op add",    "op neg",        "op tanh_bwd", "op reduction", "mode add",
      "op matmul", "op conv_fprop", "op sdpa",     "op mma"};
  for (const std::string& op : ops) traits.push_back({op, !plain.contains(op)});
  for (const OpTrait& trait : kOpTraits) {
    if (std::ranges::any_of(topology.nodes(), trait.holds))
      traits.push_back({trait.name, trait.notable});
  }
}

void AddTypes(const Topology& topology, std::vector<Trait>& traits) {
  std::set<DataType> stored;
  std::set<DataType> computed;
  bool mixed = false;
  for (const Node& node : topology.nodes()) {
    computed.insert(node.op->compute);
    for (const Tensor* in : node.in) {
      stored.insert(in->type);
      // Results in f32 feed pointwise ops in every fusion, and are no mixture.
      mixed =
          mixed ||
          (node.spec->family != Family::kPointwise && node.in.size() <= 3 &&
           node.spec->family != Family::kMma && in->type != node.in[0]->type);
    }
    mixed = mixed || (node.op->name == "sdpa_backward" &&
                      node.in.back()->type != DataType::kF32);
    for (const Tensor* out : node.out) {
      stored.insert(out->type);
      mixed = mixed || (node.spec->family == Family::kAttention &&
                        out->type != node.in[0]->type);
    }
  }
  for (DataType type : stored) {
    const bool usual =
        IsHalfWidth(type) || (type == DataType::kF32 &&
                              !(topology.nodes().front().op->name == "sdpa" &&
                                topology.nodes().front().in[0]->type == type));
    traits.push_back({std::string(Name(type)), !usual});
  }
  for (DataType type : computed)
    traits.push_back(
        {absl::StrCat("compute ", Name(type)), type != DataType::kF32});
  if (mixed) traits.push_back({kMixedTypes, true});
}

}  // namespace

Documented IsDocumented(const Topology& topology) {
  Documented documented = Documented::kYes;
  int products = 0;
  int reductions = 0;
  for (const Node& node : topology.nodes()) {
    documented = std::min(documented, node.spec->documented(node, topology));
    if (node.spec->family == Family::kReduction) {
      ++reductions;
    } else if (node.spec->family != Family::kPointwise) {
      ++products;
    }
  }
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
    return (op.name == "reduction" || op.name == "sdpa_backward") &&
           !op.Get("deterministic", false);
  });
}

bool IsLayoutChange(const Topology& topology) {
  const Node& node = topology.nodes().front();
  return topology.nodes().size() == 1 && node.op->name == "identity" &&
         node.in[0]->type == node.out[0]->type && !node.in[0]->by_value &&
         FormatOf(node.op->compute).precision >=
             FormatOf(node.in[0]->type).precision;
}

std::vector<Trait> DescribeTraits(const Topology& topology) {
  const int rank = topology.nodes().front().in[0]->rank();
  const bool has_usual_rank =
      rank == 4
          ? topology.Has(Family::kConv) || topology.Has(Family::kAttention)
          : (rank == 3 && topology.Has(Family::kMatmul)) ||
                topology.Has(Family::kMma);
  std::vector<Trait> traits = {{absl::StrCat("rank ", rank), !has_usual_rank}};
  AddOps(topology, traits);
  std::ranges::move(LayoutTraits(topology), std::back_inserter(traits));
  AddTypes(topology, traits);
  if (topology.TensorsWith(Role::kOutput).size() >
      topology.nodes().back().out.size())
    traits.push_back({kSeveralOutputs, true});
  if (!IsConnected(topology)) traits.push_back({kDisconnected, true});
  constexpr int kFrontendLimit = 50;
  if (LoweredOps(topology) > kFrontendLimit)
    traits.push_back({kOverFiftyOps, true});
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
               {kMixedTypes, kSeveralOutputs, kDisconnected, kOverFiftyOps});
  for (int rank = 1; rank <= kMaxRank; ++rank)
    names.push_back(absl::StrCat("rank ", rank));
  for (const OpTrait& trait : kOpTraits) names.emplace_back(trait.name);
  for (const OpSpec& spec : AllOpSpecs()) names.push_back("op " + spec.name);
  for (const std::string& mode :
       FindOpSpec("reduction")->FindAttribute("mode")->choices)
    names.push_back("mode " + mode);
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
    if (topology.RoleOf(tensor) != Role::kVirtual) {
      cost.buffer_bytes += static_cast<double>(SpanBytes(tensor)) +
                           static_cast<double>(tensor.alignment);
    }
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

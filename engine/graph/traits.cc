#include "engine/graph/traits.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "engine/graph/layout.h"

namespace tensorsift {
namespace {

template <typename Predicate>
bool AnyTensor(const Topology& topology, Role role, Predicate predicate) {
  return std::ranges::any_of(
      topology.TensorsWith(role),
      [&](const Tensor* tensor) { return predicate(*tensor); });
}

template <typename Predicate>
bool AnyBuffer(const Topology& topology, Predicate predicate) {
  return AnyTensor(topology, Role::kInput, predicate) ||
         AnyTensor(topology, Role::kOutput, predicate);
}

bool HasGaps(const Tensor& tensor) {
  return SpanElements(tensor) > ElementCount(tensor.dim);
}

bool Overlaps(const Tensor& tensor) {
  return FindOverlap(tensor).kind != Overlap::Kind::kNone;
}

// Whether the strides fall along `order`, gaps or not.
bool Follows(const Tensor& tensor, const AxisOrder& order) {
  int64_t previous = INT64_MAX;
  for (int axis : order) {
    if (tensor.dim[axis] == 1) continue;
    if (tensor.stride[axis] > previous) return false;
    previous = tensor.stride[axis];
  }
  return true;
}

bool AllFollow(const Topology& topology, AxisOrder (*order)(int)) {
  return !AnyBuffer(topology, [&](const Tensor& tensor) {
    return !Follows(tensor, order(tensor.rank()));
  });
}

bool IsPermuted(const Topology& topology) {
  const bool images =
      topology.nodes().front().in[0]->rank() > 3 || topology.Has(Family::kConv);
  return !AllFollow(topology, RowMajor) &&
         !(images && AllFollow(topology, ChannelsLast));
}

bool HasOddUnitStride(const Tensor& tensor) {
  return IsPacked(tensor, OrderOf(tensor)) &&
         tensor.stride != PackedStrides(tensor.dim, OrderOf(tensor));
}

bool Broadcasts(const Node& node) {
  return node.spec->family == Family::kPointwise &&
         std::ranges::any_of(node.in, [&](const Tensor* in) {
           return in->dim != node.out[0]->dim;
         });
}

bool IsUncommonType(DataType type) {
  return !IsHalfWidth(type) && type != DataType::kF32;
}

struct Trait {
  const char* name;
  bool (*holds)(const Topology&);
};

constexpr auto kTraits = std::to_array<Trait>({
    {"negative scale",
     [](const Topology& t) {
       return std::ranges::any_of(t.graph().ops, [](const Op& op) {
         return op.Get("scale", 1.0) < 0;
       });
     }},
    {"zero scale",
     [](const Topology& t) {
       return std::ranges::any_of(t.graph().ops, [](const Op& op) {
         return op.Get("scale", 1.0) == 0;
       });
     }},
    {"extent past 65535",
     [](const Topology& t) {
       return AnyBuffer(
           t, [](const Tensor& x) { return std::ranges::max(x.dim) > 65535; });
     }},
    {"input overlaps",
     [](const Topology& t) { return AnyTensor(t, Role::kInput, Overlaps); }},
    {"output has gaps",
     [](const Topology& t) { return AnyTensor(t, Role::kOutput, HasGaps); }},
    {"input has gaps",
     [](const Topology& t) { return AnyTensor(t, Role::kInput, HasGaps); }},
    {"permuted axes", IsPermuted},
    {"odd stride on a size-1 axis",
     [](const Topology& t) { return AnyBuffer(t, HasOddUnitStride); }},
    {"uncommon type",
     [](const Topology& t) {
       return std::ranges::any_of(t.graph().tensors, IsUncommonType,
                                  &Tensor::type) ||
              std::ranges::any_of(t.graph().ops, [](const Op& op) {
                return op.compute != DataType::kF32;
              });
     }},
    {"low alignment",
     [](const Topology& t) {
       return AnyBuffer(
           t, [](const Tensor& x) { return x.alignment < kDefaultAlignment; });
     }},
    {"broadcast",
     [](const Topology& t) {
       return std::ranges::any_of(t.nodes(), Broadcasts);
     }},
    {"bias",
     [](const Topology& t) {
       return std::ranges::any_of(t.nodes(), [](const Node& n) {
         return n.Attached("bias") != nullptr;
       });
     }},
    {"several outputs",
     [](const Topology& t) { return t.TensorsWith(Role::kOutput).size() > 1; }},
});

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
  // A fusion holds at most one of each.
  return products > 1 || reductions > 1 ? Documented::kNo : documented;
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

std::vector<std::string> TraitsOf(const Topology& topology) {
  std::vector<std::string> traits = {
      absl::StrCat("rank ", topology.nodes().front().in[0]->rank())};
  for (const Trait& trait : kTraits) {
    if (trait.holds(topology)) traits.emplace_back(trait.name);
  }
  return traits;
}

std::string KindOf(const Topology& topology) {
  std::vector<std::string> traits = TraitsOf(topology);
  traits.resize(std::min<size_t>(traits.size(), 2));
  return absl::StrJoin(traits, ", ");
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

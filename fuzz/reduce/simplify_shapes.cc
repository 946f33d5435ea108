// Simplifies a case's tensors: their layouts, ranks and sizes.

#include <algorithm>
#include <ranges>
#include <set>
#include <utility>
#include <variant>

#include "engine/graph/edits.h"
#include "engine/graph/family.h"
#include "engine/graph/layout.h"
#include "engine/graph/layout_traits.h"
#include "engine/graph/validator.h"
#include "fuzz/generate/large.h"
#include "fuzz/match/trigger_kind.h"
#include "fuzz/reduce/simplify.h"

namespace tensorsift::reduce {

namespace {

// Returns whether the sizes and strides are safe to compute with, even if the
// graph is invalid.
bool HasSaneTensors(const Graph& graph) {
  return std::ranges::all_of(graph.tensors, [](const Tensor& tensor) {
    return !tensor.dim.empty() && tensor.dim.size() == tensor.stride.size() &&
           std::ranges::min(tensor.dim) > 0 &&
           std::ranges::min(tensor.stride) >= 0 &&
           SpanElements(tensor) < int64_t{1} << 40 &&
           ElementCount(tensor.dim) < int64_t{1} << 40;
  });
}

bool AllTensorsHaveRank(const Graph& graph, int rank) {
  return std::ranges::all_of(graph.tensors, [&](const Tensor& tensor) {
    return tensor.rank() == rank;
  });
}

void Pack(Tensor& tensor, const AxisOrder& order) {
  const AxisOrder by_token = {0, 2, 1, 3};
  tensor.stride =
      PackedStrides(tensor.dim, IsRagged(tensor) ? by_token : order);
  tensor.vector_count = 1;
  tensor.alignment = kDefaultAlignment;
  tensor.by_value = false;
}

// Returns whether the tensor already has the only layout that its op accepts.
bool HasOnlyAcceptedLayout(const Topology& topology, const Tensor& tensor) {
  if (tensor.reordering != Reordering::kNone) return true;
  if (tensor.by_value)
    return HoldsParameters(topology.graph(), tensor) ||
           HasFamilyThat(topology, &FamilySpec::has_statistics);
  if (!HasOperands(topology, Operands::kHeads) ||
      tensor.alignment != kDefaultAlignment)
    return false;
  const bool is_matrix =
      std::ranges::none_of(topology.nodes(), [&](const Node& node) {
        return std::ranges::any_of(
            node.op->attributes, [&](const auto& attribute) {
              return attribute.second == Attribute(tensor.name);
            });
      });
  if (!tensor.ragged_offset.empty())
    return tensor.stride == PackedStrides(tensor.dim, {0, 2, 1, 3});
  return (!is_matrix || tensor.dim.back() == 1) &&
         tensor.stride == PackedStrides(tensor.dim);
}

// Returns the usual axis orders, beginning with the one that most of the
// graph's tensors follow.
std::vector<AxisOrder> LikelyOrders(const Topology& topology, int rank) {
  std::vector<AxisOrder> orders = UsualOrders(topology, rank);
  const auto followers = [&](const AxisOrder& order) {
    return std::ranges::count_if(
        topology.graph().tensors, [&](const Tensor& tensor) {
          return tensor.rank() == rank && Follows(tensor, order);
        });
  };
  std::swap(orders.front(), *std::ranges::max_element(orders, {}, followers));
  return orders;
}

void DropAxis(Graph& graph, int axis) {
  for (Tensor& tensor : graph.tensors) {
    Dims dim = tensor.dim;
    dim[axis] = 1;
    Resize(tensor, dim);
    tensor.dim.erase(tensor.dim.begin() + axis);
    tensor.stride.erase(tensor.stride.begin() + axis);
  }
  for (Op& op : graph.ops) {
    for (auto& [name, value] : op.attributes) {
      if (auto* list = std::get_if<Dims>(&value))
        list->erase(list->begin() + axis - 2);
      if (auto* index = std::get_if<int64_t>(&value);
          index != nullptr && *index > axis)
        --*index;
    }
  }
}

// Makes a 1-D convolution a 2-D one of height 1.
void AddHeight(Graph& graph) {
  for (Tensor& tensor : graph.tensors) {
    tensor.stride.insert(tensor.stride.begin() + 2,
                         tensor.stride[2] * tensor.dim[2]);
    tensor.dim.insert(tensor.dim.begin() + 2, 1);
  }
  for (Op& op : graph.ops) {
    for (auto& [name, value] : op.attributes) {
      if (auto* list = std::get_if<Dims>(&value))
        list->insert(list->begin(), name.ends_with("padding") ? 0 : 1);
    }
  }
}

// Raises vectors and matrices to rank 3 by adding leading axes of size 1.
void AddBatch(Graph& graph) {
  const int added = 3 - graph.tensors.front().rank();
  for (Tensor& tensor : graph.tensors) {
    int64_t whole = 1;
    for (int axis = 0; axis < tensor.rank(); ++axis)
      whole = std::max(whole, tensor.dim[axis] * tensor.stride[axis]);
    tensor.stride.insert(tensor.stride.begin(), added, whole);
    tensor.dim.insert(tensor.dim.begin(), added, 1);
  }
  for (Op& op : graph.ops) {
    if (const auto* axis = op.Find<int64_t>("axis"))
      op.attributes["axis"] = *axis + added;
  }
}

// Raises tensors to rank 4 by adding trailing axes of size 1, for an op whose
// first two axes have a fixed meaning.
void AddWidth(Graph& graph) {
  for (Tensor& tensor : graph.tensors) {
    tensor.dim.resize(4, 1);
    tensor.stride.resize(4, 1);
  }
}

// Adds candidates that shrink one axis of one operand of the first op, and let
// its family refit the rest. Equal sizes of an RNN, such as its steps and its
// directions, often have nothing to do with each other.
void ShrinkSingleAxes(const Case& test_case, Candidates& candidates) {
  const Topology topology(test_case.graph);
  if (FindViolation(topology) ||
      !HasFamilyThat(topology, &FamilySpec::is_legacy))
    return;
  const double elements = CostOf(topology).elements;
  for (const Tensor* operand : topology.nodes().front().Operands()) {
    for (int axis = 0; axis < operand->rank(); ++axis) {
      const int64_t old_size = operand->dim[axis];
      for (const int64_t size : {int64_t{1}, old_size / 2}) {
        if (size < 1 || size >= old_size) continue;
        Case smaller = test_case;
        ChangeSize(smaller.graph, topology.IndexOf(*operand), axis, size,
                   ResizeScope::kNone);
        if (!FindViolation(smaller.graph) &&
            CostOf(Topology(smaller.graph)).elements < elements)
          candidates.push_back(std::move(smaller));
      }
    }
  }
}

}  // namespace

Candidates SimplifyLayouts(const Case& test_case) {
  Candidates candidates;
  const Graph& graph = test_case.graph;
  if (!HasSaneTensors(graph)) return candidates;
  const Topology topology(graph);
  const int rank = graph.tensors.front().rank();
  if (!AllTensorsHaveRank(graph, rank)) return candidates;
  const std::vector<AxisOrder> orders = LikelyOrders(topology, rank);
  const auto plain = [&](const Tensor& tensor, const AxisOrder& order) {
    return HasOnlyAcceptedLayout(topology, tensor) ||
           (tensor.stride == PackedStrides(tensor.dim, order) &&
            tensor.alignment == kDefaultAlignment && !tensor.by_value);
  };
  const auto is_shared = [&](const AxisOrder& order) {
    return std::ranges::all_of(graph.tensors, [&](const Tensor& tensor) {
      return plain(tensor, order);
    });
  };
  // Nothing is left to simplify if all tensors are packed in one order. The
  // exception is attention's statistics, which are unusual in token-major order
  // even when the operands have that order too.
  if (std::ranges::any_of(orders, is_shared) &&
      !match::OperandStrideTraitsOf(topology).contains("stats_not_row_major"))
    return candidates;

  for (const AxisOrder& order : orders) {
    for (Tensor& tensor : candidates.emplace_back(test_case).graph.tensors) {
      if (!plain(tensor, order)) Pack(tensor, order);
    }
  }
  for (size_t i = 0;
       graph.tensors.size() <= kFewTensors && i < graph.tensors.size(); ++i) {
    const Tensor& tensor = graph.tensors[i];
    if (plain(tensor, orders.front())) continue;
    const auto add = [&]() -> Tensor& {
      return candidates.emplace_back(test_case).graph.tensors[i];
    };
    Pack(add(), orders.front());
    // For a tensor that is unusual in two ways, each candidate below removes
    // only one of them.
    if (SpanElements(tensor) != ElementCount(tensor.dim))
      add().stride = PackedStrides(tensor.dim, OrderOf(tensor));
    const bool has_gaps = SpanElements(tensor) > ElementCount(tensor.dim);
    const bool spans_far = SpanBytes(tensor) > INT32_MAX;
    if (has_gaps && (spans_far || !Follows(tensor, orders.front()))) {
      // Tries one small gap in the usual axis order, in place of a gap that
      // spans over 2 GiB or is in another order.
      Dims padded = tensor.dim;
      padded[orders.front().back()] += 8;
      add().stride = PackedStrides(padded, orders.front());
    }
    if (has_gaps && spans_far) {
      // Tries a small gap on the same axis that has the huge one.
      Dims& stride = add().stride = PackedStrides(tensor.dim, OrderOf(tensor));
      const auto far =
          std::ranges::max(std::views::iota(0, rank), {}, [&](int axis) {
            return tensor.stride[axis] * (tensor.dim[axis] - 1);
          });
      stride[far] = ElementCount(tensor.dim) / tensor.dim[far] + 64;
    }
    if (tensor.alignment != kDefaultAlignment)
      add().alignment = kDefaultAlignment;
    for (const AxisOrder& order : orders) {
      if (Follows(tensor, order) && !plain(tensor, order)) Pack(add(), order);
    }
  }
  return WithLegacyTensorsTied(std::move(candidates));
}

Candidates SimplifyRank(const Case& test_case) {
  Candidates candidates;
  const Topology topology(test_case.graph);
  if (FindViolation(topology) || !HasSaneTensors(test_case.graph))
    return candidates;
  const int rank = test_case.graph.tensors.front().rank();
  if (!AllTensorsHaveRank(test_case.graph, rank)) return candidates;
  if (HasFamilyThat(topology, &FamilySpec::has_fixed_rank)) return candidates;
  const bool matmul = HasOperands(topology, Operands::kMatrices);
  // An unusually low rank is raised, because it would stay in the signature and
  // make the finding look like a separate cause.
  const auto has_usual_rank = [&](int usual) {
    return std::ranges::any_of(topology.nodes(), [&](const Node& node) {
      return FamilyOf(node).usual_rank == usual;
    });
  };
  if (rank < 3 && !has_usual_rank(rank)) {
    (has_usual_rank(4) ? AddWidth
                       : AddBatch)(candidates.emplace_back(test_case).graph);
  }
  if (rank == 3 && HasOperands(topology, Operands::kImages))
    AddHeight(candidates.emplace_back(test_case).graph);
  if (rank > (matmul ? 3 : 4)) {
    for (int axis = matmul ? 0 : 2; axis < (matmul ? rank - 2 : rank); ++axis)
      DropAxis(candidates.emplace_back(test_case).graph, axis);
  }
  return candidates;
}

Candidates ShrinkSizes(const Case& test_case) {
  Candidates candidates;
  const Graph& graph = test_case.graph;
  if (!HasSaneTensors(graph)) return candidates;
  ShrinkSingleAxes(test_case, candidates);
  const bool is_large = generate::IsLarge(graph);
  std::set<std::pair<int, int64_t>> tried;
  for (int tensor = 0; tensor < std::ssize(graph.tensors); ++tensor) {
    for (int axis = 0; axis < graph.tensors[tensor].rank(); ++axis) {
      const int64_t old_size = graph.tensors[tensor].dim[axis];
      if (!tried.emplace(axis, old_size).second) continue;
      std::set<int64_t> sizes = {1, 2, 8, old_size / 2};
      // A large graph takes seconds to run, so halving alone would be too slow.
      if (is_large) sizes.insert({256, old_size / 16});
      for (int64_t size : sizes) {
        if (size < 1 || size >= old_size) continue;
        ChangeSize(candidates.emplace_back(test_case).graph, tensor, axis, size,
                   ResizeScope::kSameAxis);
        if (FindViolation(candidates.back().graph))
          ChangeSize(candidates.emplace_back(test_case).graph, tensor, axis,
                     size, ResizeScope::kSameSize);
      }
    }
  }
  return candidates;
}

}  // namespace tensorsift::reduce

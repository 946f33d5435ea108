// Implements the edits of a graph: resizing tensors, removing ops and
// attributes, and inferring shapes afterwards.

#include "engine/graph/edits.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <variant>
#include <vector>

#include "engine/graph/family.h"
#include "engine/graph/layout.h"
#include "engine/graph/size_class.h"
#include "engine/graph/topology.h"

namespace tensorsift {

namespace {

// Returns pointers to `direct`, which is the op's `in` or its `out`, and to the
// values of the op's attributes of this kind.
std::vector<std::string*> TensorNames(Op& op, std::vector<std::string>& direct,
                                      AttributeSpec::Kind kind) {
  std::vector<std::string*> names;
  names.reserve(direct.size());
  for (std::string& name : direct) names.push_back(&name);
  for (auto& [key, value] : op.attributes) {
    if (FindOpSpec(op.name)->FindAttribute(key)->kind == kind)
      names.push_back(&std::get<std::string>(value));
  }
  return names;
}

std::vector<std::string*> OperandNames(Op& op) {
  return TensorNames(op, op.in, AttributeSpec::Kind::kTensor);
}

// Returns the tensor that a scalar multiplies to give `tensor`, or `tensor`
// itself if it is no such product.
const Tensor* Unscaled(const Topology& topology, const Tensor* tensor) {
  for (const Node& node : topology.nodes()) {
    if (node.out[0] == tensor && node.op->name == "mul" &&
        (node.in[0]->by_value || node.in[1]->by_value))
      return node.in[node.in[0]->by_value ? 1 : 0];
  }
  return tensor;
}

// If the op adds a call's result to the earlier contents of its output, gives
// those the shape of the result. An input that is added may be broadcast, so it
// decides no shape.
void FitEarlierContents(Graph& graph, const Topology& topology,
                        const Node& node) {
  const Tensor* earlier = topology.OverwrittenBy(*node.out[0]);
  if (earlier == nullptr || node.op->name != "add") return;
  for (const int side : {0, 1}) {
    const Tensor* result = node.in[1 - side];
    if (Unscaled(topology, node.in[side]) != earlier ||
        topology.RoleOf(*Unscaled(topology, result)) == Role::kInput)
      continue;
    for (const Tensor* tensor : {earlier, node.in[side]})
      Resize(graph.tensors[topology.IndexOf(*tensor)], result->dim);
  }
}

}  // namespace

Tensor* FindTensor(Graph& graph, const std::string& name) {
  const auto found = std::ranges::find(graph.tensors, name, &Tensor::name);
  return found == graph.tensors.end() ? nullptr : &*found;
}

void Resize(Tensor& tensor, const Dims& dim) {
  if (dim == tensor.dim) return;
  tensor.values.clear();
  // A tensor that grows past 2^31 elements is repacked row-major, unless it was
  // already large. Changing this limit would change the cases that the small
  // focuses generate for a seed.
  const bool is_large = static_cast<double>(ElementCount(tensor.dim)) >
                        kMediumGraphLimit.elements;
  const int64_t most = is_large ? int64_t{1} << 36 : INT32_MAX;
  if (dim.size() != tensor.dim.size() ||
      SpanElements(tensor) > int64_t{1} << 40 || ElementCount(dim) > most) {
    tensor.stride = PackedStrides(dim);
    tensor.dim = dim;
    return;
  }
  const AxisOrder order = OrderOf(tensor);
  int64_t old_extent = 1;
  int64_t new_extent = 1;
  for (int i = tensor.rank() - 1; i >= 0; --i) {
    const int axis = order[i];
    const int64_t old_stride = tensor.stride[axis];
    const bool spreads = tensor.dim[axis] > 1;
    if (spreads && old_stride == 0) continue;
    // An axis whose size stays 1 may have any stride, so an unusual one is
    // kept.
    if (!spreads && dim[axis] == 1 && old_stride != old_extent) continue;
    const int64_t gap = spreads ? old_stride - old_extent : 0;
    tensor.stride[axis] = std::max<int64_t>(new_extent + gap, 1);
    if (spreads) old_extent = old_stride * tensor.dim[axis];
    if (dim[axis] > 1) new_extent = tensor.stride[axis] * dim[axis];
    if (dim[axis] == 1) tensor.stride[axis] = new_extent;
  }
  tensor.dim = dim;
}

void InferShapes(Graph& graph) {
  const Topology topology(graph);
  if (topology.violation()) return;
  for (const Node& node : topology.nodes()) {
    if (const auto fit = FamilyOf(node).fit_operands) fit(graph, node);
    FitEarlierContents(graph, topology, node);
    if (node.spec->check(node)) return;
    const std::vector<Dims> shapes = node.spec->infer(node);
    for (size_t i = 0; i < shapes.size(); ++i)
      Resize(graph.tensors[topology.IndexOf(*node.out[i])], shapes[i]);
  }
  TieLegacyTensors(graph);
}

void ChangeSize(Graph& graph, int tensor, int axis, int64_t size,
                ResizeScope scope) {
  const int64_t old_size = graph.tensors[tensor].dim[axis];
  for (Tensor& other : graph.tensors) {
    if (scope == ResizeScope::kNone && &other != &graph.tensors[tensor])
      continue;
    // A by-value scalar must keep one element, and resizing sequence lengths
    // would discard their values.
    if ((other.by_value && ElementCount(other.dim) == 1) ||
        HoldsLengths(graph, other))
      continue;
    Dims dim = other.dim;
    for (int i = 0; i < other.rank(); ++i) {
      if (dim[i] == old_size && (i == axis || scope == ResizeScope::kSameSize))
        dim[i] = size;
    }
    Resize(other, dim);
  }
  InferShapes(graph);
}

bool HoldsLengths(const Graph& graph, const Tensor& tensor) {
  return std::ranges::any_of(graph.ops, [&](const Op& op) {
    return std::ranges::any_of(op.attributes, [&](const auto& attribute) {
      return attribute.first.ends_with("_lengths") &&
             attribute.second == Attribute(tensor.name);
    });
  });
}

bool HasListedValues(const Case& test_case) {
  return std::ranges::any_of(test_case.graph.tensors,
                             [&](const Tensor& tensor) {
                               return !tensor.values.empty() &&
                                      !HoldsParameters(test_case.graph, tensor);
                             });
}

bool HoldsParameters(const Graph& graph, const Tensor& tensor) {
  return (graph.api == Api::kLegacy && tensor.by_value) ||
         HoldsLengths(graph, tensor);
}

void TieLegacyTensors(Graph& graph) {
  if (graph.api != Api::kLegacy) return;
  const Topology topology(graph);
  if (topology.violation()) return;
  for (Tensor& output : graph.tensors) {
    const Tensor* input = topology.OverwrittenBy(output);
    if (input == nullptr || input->dim != output.dim) continue;
    output.type = input->type;
    output.stride = input->stride;
    output.alignment = input->alignment;
  }
  for (const Node& node : std::views::reverse(topology.nodes())) {
    // A call that stores integers still scales them in f32.
    const DataType type =
        IsFloat(node.out[0]->type) ? node.out[0]->type : DataType::kF32;
    for (const Tensor* operand : node.in) {
      if (topology.RoleOf(*operand) == Role::kVirtual)
        graph.tensors[topology.IndexOf(*operand)].type = type;
    }
  }
}

void ExpandScalarRanks(Graph& graph) {
  const auto is_narrow = [](const Tensor& tensor) {
    return tensor.by_value && tensor.dim == Dims{1} &&
           tensor.stride.size() == 1;
  };
  if (std::ranges::none_of(graph.tensors, is_narrow)) return;
  const Topology topology(graph);
  if (topology.violation()) return;
  for (const Node& node : topology.nodes()) {
    const Dims ones(std::max(node.out[0]->rank(), 1), 1);
    for (const Tensor* operand : node.Operands()) {
      Tensor& scalar = graph.tensors[topology.IndexOf(*operand)];
      if (is_narrow(scalar)) scalar.dim = scalar.stride = ones;
    }
  }
}

void EqualizeAxisOne(Graph& graph, const std::vector<std::string>& tensors,
                     size_t model) {
  for (const std::string& name : tensors) {
    Dims dim = FindTensor(graph, name)->dim;
    dim[1] = FindTensor(graph, tensors[model])->dim[1];
    Resize(*FindTensor(graph, name), dim);
  }
}

bool EraseAttribute(Op& op, const std::string& name) {
  if (op.attributes.erase(name) == 0) return false;
  const auto lacks_something = [&](const auto& attribute) {
    return std::ranges::any_of(
        FindOpSpec(op.name)->FindAttribute(attribute.first)->needs,
        [&](const std::string& needed) { return !op.HasOneOf(needed); });
  };
  while (std::erase_if(op.attributes, lacks_something) > 0) {
  }
  return true;
}

void Prune(Graph& graph) {
  std::set<std::string> read;
  std::set<std::string> written;
  for (Op& op : graph.ops) {
    for (const std::string* name : OperandNames(op)) read.insert(*name);
    for (const std::string* name :
         TensorNames(op, op.out, AttributeSpec::Kind::kResult))
      written.insert(*name);
  }
  for (const Tensor& tensor : graph.tensors) {
    if (!tensor.ragged_offset.empty() &&
        (read.contains(tensor.name) || written.contains(tensor.name)))
      read.insert(tensor.ragged_offset);
  }
  std::erase_if(graph.tensors, [&](const Tensor& tensor) {
    return !read.contains(tensor.name) && !written.contains(tensor.name);
  });
  for (Tensor& tensor : graph.tensors)
    tensor.output = written.contains(tensor.name) &&
                    (tensor.output || !read.contains(tensor.name));
  for (Tensor& tensor : graph.tensors) {
    if (FindTensor(graph, tensor.overwrites) == nullptr)
      tensor.overwrites.clear();
  }
}

void BypassOp(Graph& graph, int op, int operand) {
  const Op removed = graph.ops[op];
  graph.ops.erase(graph.ops.begin() + op);
  for (Op& reader : graph.ops) {
    for (std::string* name : OperandNames(reader)) {
      if (*name == removed.out[0]) *name = removed.in[operand];
    }
  }
  Prune(graph);
  InferShapes(graph);
}

void CutOps(Graph& graph, int first, int count) {
  graph.ops.erase(graph.ops.begin() + first, graph.ops.begin() + first + count);
  Prune(graph);
}

}  // namespace tensorsift

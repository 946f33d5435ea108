// Builds a Topology, and reports the violations that prevent it: wrong numbers
// of operands, missing attributes, unknown or repeated names, and cycles.

#include "engine/graph/topology.h"

#include <algorithm>
#include <cstddef>
#include <functional>
#include <queue>
#include <string>
#include <utility>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/strings/str_replace.h>

namespace tensorsift {
namespace {

using TensorsByName = absl::flat_hash_map<std::string, const Tensor*>;

MaybeViolation CheckArity(const Node& node) {
  const Op& op = *node.op;
  const int64_t inputs = node.spec->inputs == OpSpec::kOneOrMore
                             ? std::max<int64_t>(std::ssize(op.in), 1)
                             : node.spec->inputs;
  if (std::ssize(op.in) != inputs || std::ssize(op.out) != node.spec->outputs) {
    return ViolatesInvisibly(Constraint::kArity, node.Label(), " takes ",
                             inputs, " in and ", node.spec->outputs,
                             " out, but has ", op.in.size(), " and ",
                             op.out.size());
  }
  for (const AttributeSpec& attribute : node.spec->attributes) {
    if (!op.attributes.contains(attribute.name)) {
      if (attribute.required)
        return ViolatesInvisibly(Constraint::kAttribute, node.Label(),
                                 " needs '", attribute.name, "'");
      continue;
    }
    for (const std::string& needed : attribute.needs) {
      if (!op.HasOneOf(needed))
        return ViolatesInvisibly(Constraint::kAttribute, node.Label(), " has '",
                                 attribute.name, "', so it needs '",
                                 absl::StrReplaceAll(needed, {{"|", "' or '"}}),
                                 "'");
    }
  }
  return std::nullopt;
}

MaybeViolation Resolve(const TensorsByName& tensors, Node& node) {
  TS_ENFORCE(CheckArity(node));
  const Op& op = *node.op;
  MaybeViolation dangling;
  const auto find = [&](const std::string& name) -> const Tensor* {
    if (const auto it = tensors.find(name); it != tensors.end())
      return it->second;
    dangling =
        ViolatesInvisibly(Constraint::kDanglingName, node.Label(),
                          " names tensor '", name, "', which is not declared");
    return nullptr;
  };
  for (const std::string& name : op.in) node.in.push_back(find(name));
  for (const std::string& name : op.out) node.out.push_back(find(name));
  for (const AttributeSpec& attribute : node.spec->attributes) {
    const auto* name = op.Find<std::string>(attribute.name);
    if (name == nullptr) continue;
    if (attribute.kind == AttributeSpec::Kind::kTensor)
      node.attached[attribute.name] = find(*name);
    if (attribute.kind == AttributeSpec::Kind::kResult)
      node.results[attribute.name] = find(*name);
  }
  for (const auto& [attribute, tensor] : node.results)
    node.out.push_back(tensor);
  if (dangling) return dangling;
  for (const auto& list : {node.Operands(), node.out}) {
    for (const Tensor* tensor : list) {
      if (!tensor->ragged_offset.empty())
        node.ragged.push_back({tensor, find(tensor->ragged_offset)});
    }
  }
  return dangling;
}

}  // namespace

Topology::Topology(const Graph& graph) : graph_(&graph) {
  violation_ = ResolveNames();
  if (!violation_) violation_ = AssignRoles();
  if (!violation_) violation_ = SortNodes();
  if (!violation_) violation_ = FindForwardOps();
}

const Tensor* Topology::OverwrittenBy(const Tensor& output) const {
  if (output.overwrites.empty()) return nullptr;
  const auto found =
      std::ranges::find(graph_->tensors, output.overwrites, &Tensor::name);
  return found == graph_->tensors.end() ? nullptr : &*found;
}

bool Topology::IsOverwritten(const Tensor& input) const {
  return !input.name.empty() && std::ranges::count(graph_->tensors, input.name,
                                                   &Tensor::overwrites) > 0;
}

std::vector<const Tensor*> Topology::TensorsWith(Role role) const {
  std::vector<const Tensor*> found;
  for (const Tensor& tensor : graph_->tensors) {
    if (RoleOf(tensor) == role) found.push_back(&tensor);
  }
  return found;
}

MaybeViolation Topology::ResolveNames() {
  if (graph_->ops.empty())
    return ViolatesInvisibly(Constraint::kEmptyGraph, "the graph has no ops");
  TensorsByName tensors;
  for (const Tensor& tensor : graph_->tensors) {
    if (!tensors.emplace(tensor.name, &tensor).second) {
      return ViolatesInvisibly(Constraint::kDuplicateName, "tensor '",
                               tensor.name, "' is declared twice");
    }
  }
  for (const Op& op : graph_->ops) {
    Node node{.index = static_cast<int>(nodes_.size()),
              .op = &op,
              .spec = FindOpSpec(op.name)};
    if (node.spec == nullptr) {
      return ViolatesInvisibly(Constraint::kDanglingName, node.Label(),
                               " is not a known op");
    }
    TS_ENFORCE(Resolve(tensors, node));
    families_.set(static_cast<size_t>(node.spec->family));
    nodes_.push_back(std::move(node));
  }
  return std::nullopt;
}

MaybeViolation Topology::AssignRoles() {
  roles_.assign(graph_->tensors.size(), Role::kInput);
  for (const Node& node : nodes_) {
    for (const Tensor* tensor : node.out) {
      if (RoleOf(*tensor) != Role::kInput) {
        return ViolatesInvisibly(Constraint::kTwoProducers, node.Label(),
                                 " writes tensor '", tensor->name,
                                 "', which is already written");
      }
      roles_[IndexOf(*tensor)] =
          tensor->output ? Role::kOutput : Role::kVirtual;
    }
  }
  return std::nullopt;
}

MaybeViolation Topology::SortNodes() {
  std::vector<std::vector<int>> readers(roles_.size());
  std::vector<int> waiting(nodes_.size());
  // The ready op with the lowest index goes first, so that ops that are already
  // sorted keep their order.
  std::priority_queue<int, std::vector<int>, std::greater<>> ready;
  for (const Node& node : nodes_) {
    for (const Tensor* tensor : node.Operands()) {
      readers[IndexOf(*tensor)].push_back(node.index);
      if (RoleOf(*tensor) != Role::kInput) ++waiting[node.index];
    }
    if (waiting[node.index] == 0) ready.push(node.index);
  }
  std::vector<Node> sorted;
  while (!ready.empty()) {
    sorted.push_back(nodes_[ready.top()]);
    ready.pop();
    for (const Tensor* tensor : sorted.back().out) {
      for (int reader : readers[IndexOf(*tensor)]) {
        if (--waiting[reader] == 0) ready.push(reader);
      }
    }
  }
  for (const Node& node : nodes_) {
    if (waiting[node.index] > 0) {
      return ViolatesInvisibly(Constraint::kCycle, node.Label(),
                               " waits for a result that depends on itself");
    }
  }
  nodes_ = std::move(sorted);

  for (const Tensor& tensor : graph_->tensors) {
    if (tensor.output && RoleOf(tensor) == Role::kInput) {
      return ViolatesInvisibly(Constraint::kDanglingName,
                               "no op writes output '", tensor.name, "'");
    }
    if (!tensor.output && readers[IndexOf(tensor)].empty()) {
      return ViolatesInvisibly(Constraint::kDanglingName,
                               "no op reads tensor '", tensor.name,
                               "', and it is not an output");
    }
  }
  return std::nullopt;
}

MaybeViolation Topology::FindForwardOps() {
  for (Node& node : nodes_) {
    if (!node.spec->forward_result) continue;
    const Tensor* result = node.in[*node.spec->forward_result];
    const auto forward = std::ranges::find(
        nodes_, result, [](const Node& other) { return other.out[0]; });
    if (forward == nodes_.end())
      return ViolatesInvisibly(Constraint::kDanglingName, node.Label(),
                               " needs '", result->name,
                               "' to be the result of its forward op");
    node.forward = std::make_shared<const Node>(*forward);
  }
  return std::nullopt;
}

void ShareOverwrittenBuffers(const Graph& graph, Bindings& bindings) {
  for (size_t i = 0; i < graph.tensors.size(); ++i) {
    const std::string& name = graph.tensors[i].overwrites;
    if (name.empty()) continue;
    const auto input = std::ranges::find(graph.tensors, name, &Tensor::name);
    bindings.tensors[input - graph.tensors.begin()] = bindings.tensors[i];
  }
}

}  // namespace tensorsift

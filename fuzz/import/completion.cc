// Completes an imported graph op by op, with each op's own shape inference.

#include "fuzz/import/completion.h"

#include <algorithm>

#include "engine/graph/family.h"
#include "engine/graph/layout.h"
#include "engine/graph/status_macros.h"
#include "engine/graph/topology.h"
#include "engine/graph/validator.h"

namespace tensorsift::importer {
namespace {

absl::Status AsStatus(const MaybeViolation& violation) {
  if (!violation) return absl::OkStatus();
  return CannotImport("as logged, the graph is invalid: ",
                      violation->ToString());
}

// Handles the virtual results that no op reads: an optional result is removed,
// and any other becomes an output.
void ResolveUnreadResults(Imported& imported) {
  Graph& graph = imported.graph;
  std::set<std::string> read;
  std::set<std::string> dropped;
  for (const Op& op : graph.ops) {
    read.insert(op.in.begin(), op.in.end());
    for (const AttributeSpec& spec : FindOpSpec(op.name)->attributes) {
      if (spec.kind == AttributeSpec::Kind::kTensor)
        read.insert(op.Get<std::string>(spec.name, ""));
    }
  }
  for (const Tensor& tensor : graph.tensors) read.insert(tensor.ragged_offset);
  for (const Tensor& tensor : graph.tensors) {
    if (!tensor.output && !read.contains(tensor.name))
      dropped.insert(tensor.name);
  }
  for (Op& op : graph.ops) {
    for (const std::string& name : op.out) dropped.erase(name);
    for (const AttributeSpec& spec : FindOpSpec(op.name)->attributes) {
      if (spec.kind == AttributeSpec::Kind::kResult &&
          dropped.contains(op.Get<std::string>(spec.name, "")))
        op.attributes.erase(spec.name);
    }
  }
  std::erase_if(graph.tensors, [&](const Tensor& tensor) {
    return dropped.contains(tensor.name);
  });
  for (Tensor& tensor : graph.tensors) {
    if (!read.contains(tensor.name) && !std::exchange(tensor.output, true))
      imported.assumed.insert(
          absl::StrCat("'", tensor.name,
                       "' is an output, though it was virtual and unread"));
  }
}

// Returns the order of axes to assume for a result whose strides are not
// logged.
AxisOrder UsualOrder(const Node& node, const Tensor& result) {
  const Operands operands = FamilyOf(node).operands;
  if (operands == Operands::kImages) return ChannelsLast(result.rank());
  return operands == Operands::kAny && node.in[0]->rank() == result.rank()
             ? OrderOf(*node.in[0])
             : RowMajor(result.rank());
}

// Validates one tensor by itself, as the input of an identity op. An op's
// constraints may be checked only on tensors that pass this.
absl::Status ValidateTensor(const Tensor& tensor) {
  if (tensor.dim.empty() || tensor.stride.empty())
    return CannotImport("the log has no shape or no strides for '", tensor.name,
                        "'");
  Graph alone{{tensor,
               {.name = "",
                .dim = tensor.dim,
                .stride = PackedStrides(tensor.dim),
                .output = true}},
              {{"identity", {tensor.name}, {""}}}};
  alone.tensors[0].output = false;
  alone.tensors[0].ragged_offset.clear();
  alone.tensors[0].ragged_multiplier = 1;
  return AsStatus(FindViolation(alone));
}

// Checks each operand of the node. A scalar that is passed by value first gets
// the rank of the op's inputs, as the frontend would give it.
absl::Status FitOperands(const Node& node, const Topology& topology,
                         Graph& graph) {
  int rank = 0;
  for (const Tensor* operand : node.in) rank = std::max(rank, operand->rank());
  for (const Tensor* operand : node.Operands()) {
    Tensor& tensor = graph.tensors[topology.IndexOf(*operand)];
    if (tensor.by_value && tensor.rank() < rank &&
        std::ranges::count(tensor.dim, 1) == tensor.rank())
      tensor.dim = tensor.stride = Dims(rank, 1);
    TS_RETURN_IF_ERROR(ValidateTensor(tensor));
  }
  return absl::OkStatus();
}

absl::Status InferResults(const Node& node, const Topology& topology,
                          Imported& imported) {
  std::vector<Tensor>& tensors = imported.graph.tensors;
  std::vector<Tensor> logged;
  // Checking the op's constraints needs complete results, so a missing shape
  // or stride gets a placeholder first.
  for (const Tensor* out : node.out) {
    Tensor& result = tensors[topology.IndexOf(*out)];
    logged.push_back(result);
    if (result.dim.empty() && !node.spec->binding.infers_shape)
      return CannotImport("the log has no shape for the result of ",
                          node.op->name);
    if (result.dim.empty()) result.dim = node.in[0]->dim;
    if (result.stride.empty()) result.stride = PackedStrides(result.dim);
    TS_RETURN_IF_ERROR(ValidateTensor(result));
  }
  TS_RETURN_IF_ERROR(AsStatus(node.spec->check(node)));
  const std::vector<Dims> shapes = node.spec->infer(node);
  for (size_t i = 0; i < shapes.size(); ++i) {
    Tensor& result = tensors[topology.IndexOf(*node.out[i])];
    if (logged[i].dim.empty()) result.dim = shapes[i];
    if (!logged[i].stride.empty()) continue;
    result.stride = PackedStrides(result.dim, UsualOrder(node, result));
    if (result.output)
      imported.assumed.insert(absl::StrCat(
          "'", result.name, "' has the strides ", ToString(result.stride)));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status Complete(Imported& imported) {
  ResolveUnreadResults(imported);
  const Topology topology(imported.graph);
  TS_RETURN_IF_ERROR(AsStatus(topology.violation()));
  for (const Node& node : topology.nodes()) {
    TS_RETURN_IF_ERROR(FitOperands(node, topology, imported.graph));
    TS_RETURN_IF_ERROR(InferResults(node, topology, imported));
    for (const Tensor* operand : node.Operands()) {
      if (topology.RoleOf(*operand) == Role::kInput &&
          ElementCount(operand->dim) == 1 && operand->values.empty())
        imported.assumed_values.insert(absl::StrCat(
            "the scalar '", operand->name, "' has a generated value"));
    }
  }
  return AsStatus(FindViolation(topology));
}

}  // namespace tensorsift::importer

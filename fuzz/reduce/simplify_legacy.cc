// Simplifies a legacy call. Its optional parts each span several ops and
// tensors, which only make sense when they are removed together.

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include <absl/functional/function_ref.h>

#include "engine/graph/edits.h"
#include "engine/graph/validator.h"
#include "engine/ops/norm.h"
#include "fuzz/reduce/simplify.h"

namespace tensorsift::reduce {

namespace {

// Returns the op that has this tensor among its `out`, or the end of the ops.
std::vector<Op>::iterator ProducerOf(Graph& graph, const std::string& name) {
  return std::ranges::find_if(graph.ops, [&](const Op& op) {
    return std::ranges::count(op.out, name) > 0;
  });
}

// Removes an op, so that its input at position `operand` takes the place of its
// result. Unlike BypassOp, this keeps the name and the layout of an output.
void SkipOp(Graph& graph, std::vector<Op>::iterator op, int operand) {
  const std::string kept = op->in[operand];
  const std::string result = op->out[0];
  const auto producer = ProducerOf(graph, kept);
  if (!FindTensor(graph, result)->output)
    return BypassOp(graph, static_cast<int>(op - graph.ops.begin()), operand);
  if (producer == graph.ops.end()) {
    *op = {"identity", {kept}, {result}, op->compute};
  } else {
    std::ranges::replace(producer->out, kept, result);
    graph.ops.erase(op);
  }
  Prune(graph);
}

// Sets each scaling factor for which `is_chosen` holds to 1.
void DropFactors(Graph& graph,
                 absl::FunctionRef<bool(const Tensor&)> is_chosen) {
  for (size_t i = graph.ops.size(); i-- > 0;) {
    for (int side = 0; side < 2 && graph.ops[i].name == "mul"; ++side) {
      const Tensor& factor = *FindTensor(graph, graph.ops[i].in[side]);
      if (!factor.by_value || !is_chosen(factor)) continue;
      SkipOp(graph, graph.ops.begin() + static_cast<int>(i), 1 - side);
      break;
    }
  }
}

// Sets beta to 0 for the named output, if it adds its earlier contents.
void DropEarlierContents(Graph& graph, const std::string& output) {
  const std::string earlier = FindTensor(graph, output)->overwrites;
  const auto sum = ProducerOf(graph, output);
  if (earlier.empty() || sum == graph.ops.end() || sum->name != "add") return;
  for (const int side : {1, 0}) {
    const std::string term = sum->in[side];
    const auto scaling = ProducerOf(graph, term);
    const bool is_scaled = scaling != graph.ops.end() &&
                           std::ranges::count(scaling->in, earlier) > 0;
    if (term != earlier && !is_scaled) continue;
    SkipOp(graph, sum, 1 - side);
    if (is_scaled) graph.ops.erase(ProducerOf(graph, term));
    return Prune(graph);
  }
}

void DropBlends(const Case& test_case, Candidates& candidates) {
  const auto add = [&]() -> Graph& {
    return candidates.emplace_back(test_case).graph;
  };
  const std::vector<Tensor>& tensors = test_case.graph.tensors;
  // The first two candidates change all outputs at once, because batch norm's
  // gradients of the scale and the bias must keep the same factors.
  Graph& without_beta = add();
  for (const Tensor& tensor : tensors) {
    if (tensor.output) DropEarlierContents(without_beta, tensor.name);
  }
  DropFactors(add(), [](const Tensor& /*factor*/) { return true; });
  for (const Tensor& tensor : tensors) {
    if (tensor.by_value) {
      DropFactors(add(), [&](const Tensor& factor) {
        return factor.name == tensor.name;
      });
    } else if (!tensor.overwrites.empty()) {
      DropEarlierContents(add(), tensor.name);
      FindTensor(add(), tensor.name)->overwrites.clear();
    }
  }
}

// Tries the forward pass alone, and then the backward pass alone.
void DropPasses(const Case& test_case, Candidates& candidates) {
  const std::vector<Op>& ops = test_case.graph.ops;
  const auto backward = std::ranges::find_if(ops, [](const Op& op) {
    return op.name.ends_with("_backward") || op.name.ends_with("_bwd");
  });
  if (backward == ops.begin() || backward == ops.end()) return;
  const auto first = static_cast<int>(backward - ops.begin());
  Case forward = test_case;
  CutOps(forward.graph, first, static_cast<int>(ops.end() - backward));
  candidates.push_back(forward);
  // Without its backward pass an RNN runs in inference, with other kernels.
  if (forward.graph.ops.front().name == "rnn") {
    forward.graph.ops.front().attributes["training"] = true;
    candidates.push_back(forward);
  }
  CutOps(candidates.emplace_back(test_case).graph, 0, first);
}

// Removes the addition, and then the ReLU too, from both passes of a fused
// batch norm.
void DropFusedOps(const Case& test_case, Candidates& candidates) {
  Case plainer = test_case;
  Graph& graph = plainer.graph;
  const auto find = [&](const char* name) {
    return std::ranges::find(graph.ops, name, &Op::name);
  };
  if (find("batchnorm") == graph.ops.end() ||
      find("relu_fwd") == graph.ops.end())
    return;
  if (const auto mask = find("relu_bwd"); mask != graph.ops.end())
    FindTensor(graph, mask->out[0])->output = false;
  if (const auto sum = ProducerOf(graph, find("relu_fwd")->in[0]);
      sum->name == "add") {
    SkipOp(graph, sum, sum->in[0] == find("batchnorm")->out[0] ? 0 : 1);
    candidates.push_back(plainer);
  }
  for (const char* name : {"relu_bwd", "relu_fwd"}) {
    if (find(name) != graph.ops.end()) SkipOp(graph, find(name), 0);
  }
  candidates.push_back(plainer);
}

// Gives a batch norm statistics for each channel, in place of each activation.
void DropPerActivation(const Case& test_case, Candidates& candidates) {
  Case spatial = test_case;
  const Topology topology(test_case.graph);
  for (const Node& node : topology.nodes()) {
    if (!EraseAttribute(spatial.graph.ops[node.index], "per_activation"))
      continue;
    const NormParts parts = NormPartsOf(node);
    Dims channels(parts.x->rank(), 1);
    channels[1] = parts.x->dim[1];
    for (const Tensor* operand : node.Operands()) {
      if (operand != parts.x && operand != parts.dy && !operand->by_value)
        Resize(*FindTensor(spatial.graph, operand->name), channels);
    }
  }
  InferShapes(spatial.graph);
  candidates.push_back(spatial);
}

}  // namespace

Candidates SimplifyLegacyCall(const Case& test_case) {
  Candidates candidates;
  if (test_case.graph.api != Api::kLegacy || FindViolation(test_case.graph))
    return candidates;
  for (const auto drop :
       {DropPasses, DropBlends, DropFusedOps, DropPerActivation})
    drop(test_case, candidates);
  return WithLegacyTensorsTied(std::move(candidates));
}

Candidates WithLegacyTensorsTied(Candidates candidates) {
  for (Case& candidate : candidates) TieLegacyTensors(candidate.graph);
  return candidates;
}

}  // namespace tensorsift::reduce

// Combines two cases into one, for libFuzzer's crossover.

#include <algorithm>
#include <map>
#include <string>

#include <absl/strings/str_cat.h>

#include "engine/graph/edits.h"
#include "engine/graph/family.h"
#include "engine/graph/layout.h"
#include "engine/graph/topology.h"
#include "engine/graph/traits.h"
#include "fuzz/generate/common.h"
#include "fuzz/generate/generator.h"

namespace tensorsift::generate {

namespace {

// Appends the donor's pointwise ops to the graph, so that they read its last
// result.
void AppendDonorOps(const Graph& donor, Graph& graph) {
  Tensor result = *FindTensor(graph, graph.ops.back().out[0]);
  FindTensor(graph, result.name)->output = false;
  result.output = false;
  const Topology topology(donor);
  std::map<const Tensor*, std::string> renamed;
  const auto adopt = [&](const Tensor* tensor) {
    const auto [entry, is_new] =
        renamed.emplace(tensor, absl::StrCat("s", graph.tensors.size()));
    if (is_new) {
      Tensor adopted = result;
      adopted.name = entry->second;
      Dims dim = result.dim;
      for (int axis = 0; axis < std::min(tensor->rank(), result.rank());
           ++axis) {
        if (tensor->dim[axis] == 1) dim[axis] = 1;
      }
      Resize(adopted, dim);
      graph.tensors.push_back(adopted);
    }
    return entry->second;
  };
  for (const Node& node : topology.nodes()) {
    if (!IsElementwise(*node.op) || std::ssize(graph.ops) >= kLongestChain)
      continue;
    if (renamed.empty()) renamed[node.in[0]] = result.name;
    Op op = *node.op;
    std::ranges::transform(node.in, op.in.begin(), adopt);
    op.out = {adopt(node.out[0])};
    graph.ops.push_back(op);
  }
  Prune(graph);
  InferShapes(graph);
}

// Gives each tensor the type, or else the order of axes, of the donor's tensor
// at the same position.
void CopyTypesOrLayouts(Rng& rng, const Graph& donor, Graph& graph) {
  const bool types = rng.Chance(0.5);
  for (size_t i = 0; i < graph.tensors.size(); ++i) {
    Tensor& tensor = graph.tensors[i];
    const Tensor& model = donor.tensors[i % donor.tensors.size()];
    if (graph.api == Api::kLegacy && (tensor.by_value || model.by_value))
      continue;
    tensor.values.clear();
    if (types) {
      tensor.type = model.type;
    } else if (model.rank() == tensor.rank()) {
      tensor.stride = PackedStrides(tensor.dim, OrderOf(model));
    }
  }
  TieLegacyTensors(graph);
}

}  // namespace

bool MayCrossInto(const Graph& first, Focus focus) {
  if (first.api == Api::kLegacy) return focus == Focus::kLegacy;
  switch (focus) {
    case Focus::kChain:
      return FamiliesOf(first) == "pointwise";
    // The second case's ops, types or strides can bring any graph into these
    // three focuses.
    case Focus::kFusion:
    case Focus::kPrecision:
    case Focus::kExtent:
      return true;
    case Focus::kLarge:
      return false;
    default:
      return InFocus(first, focus);
  }
}

std::optional<Case> CrossOver(Rng& rng, const Case& first, const Case& second,
                              Focus focus) {
  if (first.graph.api != second.graph.api || !IsFitToFuzz(first.graph) ||
      !IsFitToFuzz(second.graph))
    return std::nullopt;
  Case child{
      .graph = first.graph, .data = second.data, .library = first.library};
  if (focus == Focus::kChain || focus == Focus::kFusion) {
    AppendDonorOps(second.graph, child.graph);
  } else {
    CopyTypesOrLayouts(rng, second.graph, child.graph);
  }
  if (!InFocus(child.graph, focus) || !IsFitToFuzz(child.graph))
    return std::nullopt;
  return child;
}

}  // namespace tensorsift::generate

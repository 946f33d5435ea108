// Describes a graph's tensors and the recipes of its inputs to the CUDA source
// of a large reproducer, and says which graphs that source cannot handle.

#include <algorithm>
#include <ranges>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <absl/strings/substitute.h>

#include "engine/graph/family.h"
#include "engine/graph/layout.h"
#include "engine/graph/tiles.h"
#include "engine/ops/attention.h"
#include "fuzz/reproducer/dialect.h"
#include "fuzz/reproducer/formulas.h"
#include "fuzz/reproducer/large.h"

namespace tensorsift::reproducer {

namespace {

// Whether the kernels need a list of the input's values. They hold no recipe's
// table, which grows with the tensor.
bool MustBeListed(const oracle::InputRecipe& recipe) {
  return !recipe.values.empty() || !recipe.table.empty();
}

TemplateData DescribeTensor(const Tensor& tensor, const Topology& topology,
                            const LargeChecks& checks) {
  if (topology.RoleOf(tensor) == Role::kVirtual) return {{"format", false}};
  const bool is_ragged = !tensor.ragged_offset.empty();
  const Dims weights = PackedStrides(tensor.dim);
  Statements axes;
  for (int axis : OrderOf(tensor) | std::views::reverse) {
    // A ragged tensor's batches have offsets in place of a stride.
    const bool has_offsets = is_ragged && axis == 0;
    if (tensor.dim[axis] > 1 && (has_offsets || tensor.stride[axis] != 0))
      axes.push_back(
          Integers({tensor.dim[axis], has_offsets ? 0 : tensor.stride[axis],
                    weights[axis]}));
  }
  const std::vector<Tensor>& tensors = topology.graph().tensors;
  const auto offsets =
      std::ranges::find(tensors, tensor.ragged_offset, &Tensor::name);
  return {{"format", Initializer(FormatOf(tensor.type))},
          {"is_input", tensor.output ? 0 : 1},
          {"is_written_whole",
           checks.written_whole.count(topology.IndexOf(tensor))},
          {"dim", Integers(tensor.dim)},
          {"axes", ListOf(axes)},
          {"ragged_offset", is_ragged ? offsets - tensors.begin() : -1}};
}

// Returns why the kernels cannot handle the tensor, or null if they can.
const char* ObstacleIn(const Tensor& tensor, const Topology& topology,
                       const InputBoxes& inputs) {
  constexpr int64_t kMostListed = 1 << 16;
  if (FormatOf(tensor.type).storage_bits < 8)
    return "has elements of less than a byte";
  if (IsTiled(tensor) || tensor.ragged_multiplier != 1)
    return "is vectorized, reordered or has a ragged multiplier";
  if (tensor.output) return nullptr;
  Tensor spread = tensor;
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    if (tensor.stride[axis] == 0) spread.dim[axis] = 1;
  }
  if (FindOverlap(spread).kind != Overlap::Kind::kNone)
    return "overlaps itself by strides other than 0";
  if (ElementCount(tensor.dim) > kMostListed &&
      MustBeListed(inputs.RecipeOf(tensor)))
    return "has too many values to list, and they are given or have the "
           "pattern special or masked";
  if (NodeDeriving(tensor, topology) != nullptr &&
      (tensor.by_value || spread.dim != tensor.dim))
    return "comes from a forward pass, and is passed by value or has a stride "
           "of 0";
  return nullptr;
}

}  // namespace

absl::Status CheckLargeInputs(const Topology& topology,
                              const InputBoxes& inputs) {
  const auto refuse = [](const auto&... why) {
    return absl::InvalidArgumentError(absl::StrCat(
        "the case has too many elements to write into a program, which cannot "
        "make them either: ",
        why..., "; reduce it first"));
  };
  for (const Tensor& tensor : topology.graph().tensors) {
    if (topology.RoleOf(tensor) == Role::kVirtual) continue;
    if (const char* obstacle = ObstacleIn(tensor, topology, inputs))
      return refuse("'", tensor.name, "' ", obstacle);
  }
  for (const Node& node : topology.nodes()) {
    if (FamilyOf(node).is_instruction)
      return refuse(node.Label(), " is an instruction");
    if (node.Has("dropout"))
      return refuse(node.Label(), " draws a dropout mask");
    if (IsMxFp8Attention(*node.op) && !DerivedInputsOf(node, topology).empty())
      return refuse(node.Label(), " needs a forward pass in MXFP8");
  }
  return absl::OkStatus();
}

TemplateData DescribeKernels(const Topology& topology, const InputBoxes& inputs,
                             const LargeChecks& checks) {
  TemplateData data = DescribeDerivations(topology, inputs);
  data["checks"] = Statements(absl::StrSplit(checks.in_words, '\n'));
  for (const Tensor& tensor : topology.graph().tensors) {
    data["tensors"].push_back(DescribeTensor(tensor, topology, checks));
    if (topology.RoleOf(tensor) != Role::kInput || tensor.by_value) continue;
    const oracle::InputRecipe& recipe = inputs.RecipeOf(tensor);
    if (MustBeListed(recipe)) {
      data["listed"].push_back(
          {{"index", topology.IndexOf(tensor)},
           {"values", Numbers(recipe.Values(ElementCount(tensor.dim)))}});
    } else {
      data["generated"].push_back({{"index", topology.IndexOf(tensor)},
                                   {"draws", Initializer(recipe.draws)},
                                   {"edits", Initializers(recipe.edits)}});
    }
  }
  for (const auto& [element, bound] : checks.expected)
    data["expected"].push_back(
        absl::Substitute("{$0, $1, $2, $3}", element.first, element.second,
                         Number(bound.low), Number(bound.high)));
  return data;
}

}  // namespace tensorsift::reproducer

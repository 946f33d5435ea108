// Prints a graph's tensors and the recipes of its inputs as CUDA source.

#include <algorithm>
#include <ranges>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/substitute.h>

#include "engine/graph/layout.h"
#include "engine/graph/tiles.h"
#include "engine/ops/family.h"
#include "fuzz/reproducer/dialect.h"
#include "fuzz/reproducer/formulas.h"
#include "fuzz/reproducer/large.h"

namespace tensorsift {

// The build embeds it.
const char* LargeKernels();

namespace {

// A ragged tensor's batches have offsets in place of a stride.
bool IsRaggedAxis(const Tensor& tensor, int axis) {
  return axis == 0 && !tensor.ragged_offset.empty();
}

bool IsBroadcast(const Tensor& tensor, int axis) {
  return tensor.stride[axis] == 0 && !IsRaggedAxis(tensor, axis);
}

std::string WriteList(int index, const Tensor& input,
                      const InputRecipe& recipe) {
  constexpr int64_t kPerLine = 16;
  std::string text =
      absl::StrCat("__device__ const double kValues", index, "[] = {");
  for (int64_t i = 0; i < ElementCount(input.dim); ++i)
    absl::StrAppend(&text, i % kPerLine == 0 ? "\n    " : " ",
                    Literal(recipe.At(i)), ",");
  return text + "};\n\n";
}

std::string WriteTensor(const Tensor& tensor, const Topology& topology,
                        const LargeChecks& checks) {
  if (topology.RoleOf(tensor) == Role::kVirtual) return "    {},\n";
  const NumberFormat& format = FormatOf(tensor.type);
  const Dims weights = PackedStrides(tensor.dim);
  std::vector<std::string> axes;
  for (int axis : OrderOf(tensor) | std::views::reverse) {
    if (tensor.dim[axis] > 1 && !IsBroadcast(tensor, axis))
      axes.push_back(absl::Substitute(
          "{$0, $1, $2}", tensor.dim[axis],
          IsRaggedAxis(tensor, axis) ? 0 : tensor.stride[axis], weights[axis]));
  }
  const std::vector<Tensor>& tensors = topology.graph().tensors;
  return absl::Substitute(
      "    {$0, $1, $2, $3, $4, $5, {$6}, {$7}, $8},\n", format.storage_bits,
      format.precision, Literal(format.lowest), Literal(format.highest),
      !tensor.output, checks.written_whole.contains(topology.IndexOf(tensor)),
      absl::StrJoin(tensor.dim, ", "), absl::StrJoin(axes, ", "),
      tensor.ragged_offset.empty()
          ? -1
          : std::ranges::find(tensors, tensor.ragged_offset, &Tensor::name) -
                tensors.begin());
}

// Null when there is none.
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
      WriteRecipe(inputs.RecipeOf(tensor)).empty())
    return "has too many values to list, and they are given or have the "
           "pattern special, masked or extremes";
  const bool is_derived =
      std::ranges::any_of(topology.nodes(), [&](const Node& node) {
        const DerivedInputs derived = DerivedInputsOf(node, topology);
        return &tensor == derived.first || &tensor == derived.second;
      });
  return is_derived && (tensor.by_value || spread.dim != tensor.dim)
             ? "comes from a forward pass, and is passed by value or has a "
               "stride of 0"
             : nullptr;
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
    if (const char* obstacle = ObstacleToDeriving(node, topology))
      return refuse(node.Label(), obstacle);
  }
  return absl::OkStatus();
}

std::string WriteKernels(const Topology& topology, const InputBoxes& inputs,
                         const LargeChecks& checks) {
  std::string tensors;
  std::string lists;
  std::string recipes;
  for (const Tensor& tensor : topology.graph().tensors) {
    tensors += WriteTensor(tensor, topology, checks);
    if (topology.RoleOf(tensor) != Role::kInput || tensor.by_value) continue;
    const int index = topology.IndexOf(tensor);
    Statements steps = WriteRecipe(inputs.RecipeOf(tensor));
    if (steps.empty()) {
      lists += WriteList(index, tensor, inputs.RecipeOf(tensor));
      steps = {absl::StrCat("kValues", index, "[i]")};
    }
    absl::StrAppend(&recipes, "    case ", index,
                    ": v = ", absl::StrJoin(steps, "; v = "), "; break;\n");
  }
  std::string expected;
  for (const auto& [element, bound] : checks.expected)
    absl::SubstituteAndAppend(&expected, "    {$0, $1, $2, $3},\n",
                              element.first, element.second, Literal(bound.low),
                              Literal(bound.high));
  const auto [helpers, derived] = WriteDerivations(topology, inputs);
  return absl::StrReplaceAll(
      LargeKernels(),
      {{"@CHECKS@",
        "// " + absl::StrReplaceAll(checks.in_words, {{"\n", "\n// "}})},
       {"@TENSORS@", tensors},
       {"@EXPECTED@", expected},
       {"@LISTS@", lists},
       {"@RECIPES@", recipes},
       {"@HELPERS@", helpers},
       {"@DERIVED@", derived}});
}

}  // namespace tensorsift

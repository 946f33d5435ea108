// The mutators: small random changes to a case's sizes, layouts, types, ops,
// attributes and way of use.

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include <absl/strings/str_cat.h>

#include "engine/graph/case_json.h"
#include "engine/graph/edits.h"
#include "engine/graph/family.h"
#include "engine/graph/layout.h"
#include "engine/graph/traits.h"
#include "engine/ops/mma_instruction.h"
#include "fuzz/generate/common.h"
#include "fuzz/generate/generator.h"
#include "fuzz/generate/large.h"
#include "fuzz/generate/mma_cases.h"
#include "fuzz/generate/sketch.h"
#include "fuzz/generate/variations.h"

namespace tensorsift::generate {

namespace {

void MutateSize(Rng& rng, Graph& graph) {
  const int tensor = rng.Below(graph.tensors.size());
  const Dims& dim = graph.tensors[tensor].dim;
  const int axis = rng.Below(dim.size());
  const int64_t old_size = dim[axis];
  const auto size = rng.Pick<int64_t>(
      {1, old_size - 1, old_size + 1, old_size * 2, old_size / 2,
       Sketch(rng, false).Size(300), DrawAnySize(rng, 8192)});
  ChangeSize(graph, tensor, axis, std::max<int64_t>(size, 1),
             rng.Pick({ResizeScope::kSameAxis, ResizeScope::kSameAxis,
                       ResizeScope::kSameSize, ResizeScope::kNone}));
}

void MutateLayout(Rng& rng, Graph& graph) {
  Tensor& tensor = rng.Among(graph.tensors);
  if (graph.api == Api::kLegacy && tensor.by_value) return;
  tensor.values.clear();
  tensor.stride = PackedStrides(tensor.dim, OrderOf(tensor));
  // Half of the time the tensor stays packed. Otherwise repeated mutation would
  // leave a corpus with hardly any documented graphs.
  if (rng.Chance(0.5)) MakeLayoutOdd(rng, tensor);
}

void MutateType(Rng& rng, Graph& graph) {
  const DataType type =
      rng.Chance(0.8) ? DrawCommonType(rng) : rng.Any<DataType>();
  const Tensor& chosen = rng.Among(graph.tensors);
  const DataType old_type = chosen.type;
  const bool everywhere = rng.Chance(0.7);
  for (Tensor& tensor : graph.tensors) {
    if (&tensor != &chosen && !(everywhere && tensor.type == old_type))
      continue;
    if (graph.api == Api::kLegacy && tensor.by_value) continue;
    tensor.type = type;
    tensor.values.clear();
  }
}

void ReplacePointwiseOp(Rng& rng, Graph& graph) {
  Op& op = rng.Among(graph.ops);
  // The ops that only the legacy calls have come last, and none is pointwise.
  const auto is_shared = [](const OpSpec& other) {
    return !FamilyOf(other.family).is_legacy;
  };
  const OpSpec& spec =
      AllOpSpecs()[rng.Below(std::ranges::count_if(AllOpSpecs(), is_shared))];
  if (!IsElementwise(op) || FindOpSpec(op.name)->family != spec.family ||
      spec.inputs != std::ssize(op.in))
    return;
  const Op drawn =
      DrawPointwiseOp(rng, spec.name, FindTensor(graph, op.out[0])->rank());
  op.name = drawn.name;
  op.attributes = drawn.attributes;
}

void MutateAttribute(Rng& rng, Graph& graph) {
  Op& op = rng.Among(graph.ops);
  std::vector<const AttributeSpec*> specs;
  for (const AttributeSpec& attribute : FindOpSpec(op.name)->attributes) {
    if (!attribute.is_legacy || graph.api == Api::kLegacy)
      specs.push_back(&attribute);
  }
  if (specs.empty()) return;
  const AttributeSpec& spec = *rng.Among(specs);
  using Kind = AttributeSpec::Kind;
  if (spec.kind == Kind::kFlag) {
    op.attributes[spec.name] = !op.Get(spec.name, false);
  } else if (spec.kind == Kind::kChoice) {
    op.attributes[spec.name] = rng.Among(spec.choices);
  } else if (spec.kind == Kind::kReal) {
    op.attributes[spec.name] =
        DrawReal(rng, {0.0, 0.125, 0.5, 1.0, 2.0, -op.Get(spec.name, 1.0)});
  } else if (Dims list = op.Get(spec.name, Dims()); !list.empty()) {
    const int64_t step = rng.Pick({-1, 1});
    rng.Among(list) += step;
    op.attributes[spec.name] = list;
  } else if (const auto* number = op.Find<int64_t>(spec.name);
             number != nullptr && rng.Chance(0.7)) {
    op.attributes[spec.name] = *number + rng.Pick({-1, 1});
  } else {
    EraseAttribute(op, spec.name);
  }
  Prune(graph);
  InferShapes(graph);
}

// Applies a pointwise op repeatedly to its own result, up to 32 more times.
void RepeatOp(Rng& rng, Graph& graph) {
  const int original = rng.Below(graph.ops.size());
  if (!IsElementwise(graph.ops[original])) return;
  Op op = graph.ops[original];
  Tensor between = *FindTensor(graph, op.out[0]);
  between.output = false;
  for (int64_t copies = rng.LogBetween(1, 32);
       copies > 0 && std::ssize(graph.ops) < kLongestChain; --copies) {
    between.name = absl::StrCat("r", graph.tensors.size());
    graph.tensors.push_back(between);
    op.out = {between.name};
    graph.ops.push_back(op);
    op.in[0] = between.name;
  }
  graph.ops[original].in[0] = op.in[0];
}

void RemoveOp(Rng& rng, Graph& graph) {
  if (graph.ops.size() > 1) BypassOp(graph, rng.Below(graph.ops.size()), 0);
}

void MutateUsage(Rng& rng, Graph& graph) {
  if (graph.api == Api::kLegacy) return;
  const bool misuses_api = std::exchange(graph.usage, {}).UsesThrowawayGraph();
  if (misuses_api) {
    DrawApiMisuse(rng, graph);
  } else if (rng.Chance(0.5)) {
    DrawUsage(rng, graph);
  }
}

void ToggleOutput(Rng& rng, Graph& graph) {
  Tensor& result = *FindTensor(graph, rng.Among(graph.ops).out[0]);
  result.output = !result.output;
  Prune(graph);
}

}  // namespace

bool FitsSide(const Case& mutant, bool documented) {
  const Topology topology(mutant.graph);
  const bool is_valid = !FindViolation(topology);
  if (LibraryOf(mutant) == Library::kMlir) return is_valid == documented;
  return !is_valid ||
         (IsDocumented(topology) == Documented::kYes) == documented;
}

std::optional<Case> Mutate(Rng& rng, const Case& parent, Focus focus) {
  constexpr int kAttempts = 20;
  constexpr std::array kMutators = {
      MutateSize,  MutateSize,         MutateSize,         MutateLayout,
      MutateType,  ReplacePointwiseOp, ReplacePointwiseOp, MutateAttribute,
      RepeatOp,    RemoveOp,           ToggleOutput,       MutateUsage,
      ShareOperand};
  const auto is_fit = focus == Focus::kLarge ? IsFitToFuzzLarge : IsFitToFuzz;
  if (!InFocus(parent.graph, focus) || !is_fit(parent.graph))
    return std::nullopt;
  // A case may ask for MLIR although it has other ops than mma.
  const bool is_for_mlir = LibraryOf(parent) == Library::kMlir;
  if (is_for_mlir && LibraryOf({.graph = parent.graph}) != Library::kMlir)
    return std::nullopt;

  const std::string unchanged = FormatCase({.graph = parent.graph});
  const auto has_changed = [&](const Case& child) {
    return FormatCase({.graph = child.graph}) != unchanged;
  };
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    if (is_for_mlir) {
      if (Case child = MutateMma(rng, parent); has_changed(child)) return child;
      continue;
    }
    Case child{.graph = parent.graph, .library = parent.library};
    rng.Among(kMutators)(rng, child.graph);
    TieLegacyTensors(child.graph);
    if (!is_fit(child.graph) || !InFocus(child.graph, focus) ||
        !has_changed(child))
      continue;
    if (focus == Focus::kLarge) {
      child.data = DrawLargeData(rng, child.graph);
      return child;
    }
    // The child gets a new seed, since the data's seed also picks the sample of
    // plans.
    child.data = DrawData(rng);
    if (rng.Chance(kInvalidChance)) MakeInvalid(rng, child.graph);
    return child;
  }
  return std::nullopt;
}

}  // namespace tensorsift::generate

// Implements the edits that op families make to generated inputs, and the table
// of all families' oracles.

#include "oracle/family.h"

#include <cstddef>

#include "engine/graph/layout.h"

namespace tensorsift::oracle {
namespace {

void ApplyToAll(const InputEdit& edit, const std::vector<uint64_t>& table,
                std::vector<double>& values) {
  for (int64_t i = 0; i < std::ssize(values); ++i)
    values[i] = edit.Apply(i, values[i], table.data());
}

}  // namespace

std::vector<double>* InputDraft::Generated(const Tensor& tensor) const {
  if (!IsGenerated(topology, tensor)) return nullptr;
  std::vector<double>& values = inputs[topology.IndexOf(tensor)];
  if (!values.empty()) return &values;
  const InputRecipe& recipe = recipes[topology.IndexOf(tensor)];
  SplitMix stream(recipe.draws.seed);
  values.resize(ElementCount(tensor.dim));
  for (double& value : values) value = recipe.draws.Next(stream);
  for (const InputEdit& edit : recipe.edits)
    ApplyToAll(edit, recipe.table, values);
  return &values;
}

void InputDraft::Edit(const Tensor* tensor, InputEdit edit,
                      const std::vector<uint64_t>& table) const {
  if (tensor == nullptr || !IsGenerated(topology, *tensor)) return;
  InputRecipe& recipe = recipes[topology.IndexOf(*tensor)];
  edit.first_entry = std::ssize(recipe.table);
  recipe.table.insert(recipe.table.end(), table.begin(), table.end());
  recipe.edits.push_back(edit);
  ApplyToAll(edit, recipe.table, inputs[topology.IndexOf(*tensor)]);
}

void InputDraft::DrawAs(const Tensor* tensor, Draws::Kind kind,
                        const Tensor* like) const {
  if (tensor == nullptr || !IsFloat(tensor->type)) return;
  Draws& draws = recipes[topology.IndexOf(*tensor)].draws;
  draws.kind = kind;
  if (like != nullptr) draws.seed = StreamOf(*like).state();
}

// The seed depends on the tensor's name and not its index, so a tensor keeps
// its values when other tensors are added to the case or removed.
SplitMix InputDraft::StreamOf(const Tensor& tensor) const {
  return SplitMix(SplitMix(data.seed).Next() ^ StableHash(tensor.name));
}

Bounds ExactBounds(const std::vector<double>& values) {
  Bounds bounds;
  bounds.reserve(values.size());
  for (double value : values) bounds.push_back(Bound::Exactly(value));
  return bounds;
}

const FamilyOracle& OracleOf(Family family) {
  static const auto* const kOracles = new auto(
      TabulateFamilies([]<Family kFamily> { return MakeOracle<kFamily>(); }));
  return (*kOracles)[static_cast<size_t>(family)];
}

}  // namespace tensorsift::oracle

// Makes a graph's inputs: draws each tensor's values, and lets each op's family
// edit them to suit the op.

#include "oracle/inputs.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <utility>

#include <absl/container/flat_hash_map.h>

#include "engine/graph/layout.h"
#include "oracle/family.h"
#include "oracle/indexing.h"

namespace tensorsift::oracle {
namespace {

// Returns the widest range of integers, up to 7, whose sums of products stay
// exact in every tensor's type. A graph with sums gets no zeros, because a
// kernel could drop a zero term without changing the result.
IntegerRange ChooseIntegers(const Topology& topology) {
  constexpr int64_t kLargest = 7;
  int64_t terms = 1;
  for (const Node& node : topology.nodes()) {
    if (OracleOf(node.spec->family).inexact_terms == nullptr)
      terms = std::max(terms, node.spec->terms(node));
  }
  double exact_up_to = HUGE_VAL;
  for (const Tensor& tensor : topology.graph().tensors) {
    if (tensor.type == DataType::kBool || tensor.type == DataType::kE8m0)
      continue;
    const NumberFormat& format = FormatOf(tensor.type);
    exact_up_to = std::min(exact_up_to, format.precision > 0
                                            ? std::ldexp(1.0, format.precision)
                                            : format.highest);
  }
  const double largest =
      std::floor(std::sqrt(exact_up_to / static_cast<double>(terms)));
  return {static_cast<int64_t>(std::clamp<double>(largest, 1, kLargest)),
          terms == 1};
}

// Rounds the values to the tensor's type, and gives all elements that share an
// address the value of the first of them.
void FitToMemory(const Tensor& tensor, std::vector<double>& values) {
  for (double& value : values) value = Settled(value, tensor.type);
  if (FindOverlap(tensor).kind == Overlap::Kind::kNone) return;
  const std::vector<int64_t> offsets = Offsets(tensor.dim, tensor.stride);
  absl::flat_hash_map<int64_t, double> first_at;
  for (size_t i = 0; i < values.size(); ++i)
    values[i] = first_at.emplace(offsets[i], values[i]).first->second;
}

bool HasLongSum(const Node& node) {
  return FamilyOf(node).sums_products && node.spec->terms(node) > kSparseTerms;
}

// Zeroes all but about kSparseTerms terms of each of the op's sums.
void ThinOut(const Node& node, const InputDraft& draft) {
  // The seed differs from the tensor's own, or else the choice of terms would
  // correlate with their signs.
  draft.Edit(node.in[0], {.kind = InputEdit::Kind::kThinOut,
                          .rows = node.spec->terms(node),
                          .seed = ~draft.StreamOf(*node.in[0]).Next()});
}

// Gives each input its draws and the edits that its ops ask for. An input's
// values are computed only if a family reads them. Inputs that a backward pass
// derives from other inputs are left to the caller.
void DraftInputs(const InputDraft& draft) {
  const Topology& topology = draft.topology;
  const IntegerRange integers = ChooseIntegers(topology);
  for (const Tensor* tensor : topology.TensorsWith(Role::kInput)) {
    draft.inputs[topology.IndexOf(*tensor)] = tensor->values;
    draft.recipes[topology.IndexOf(*tensor)].draws = {
        DistributionOf(tensor->type, draft.data.pattern),
        FormatOf(tensor->type), integers, draft.StreamOf(*tensor).state()};
  }
  for (const Node& node : topology.nodes()) {
    if (const auto shape = OracleOf(node.spec->family).shape_inputs)
      shape(node, draft);
    if (draft.data.pattern == Pattern::kSparse && HasLongSum(node))
      ThinOut(node, draft);
  }
}

// Appends the stream's state at every kCheckpointStep-th element to the table.
void AddCheckpoints(int64_t elements, InputRecipe& recipe) {
  recipe.draws.first_checkpoint = std::ssize(recipe.table);
  SplitMix stream(recipe.draws.seed);
  for (int64_t i = 0; i < elements; ++i) {
    if (i % Draws::kCheckpointStep == 0) recipe.table.push_back(stream.state());
    recipe.draws.Next(stream);
  }
}

}  // namespace

std::vector<double> InputRecipe::Values(int64_t count) const {
  std::vector<double> first(count);
  for (int64_t i = 0; i < count; ++i) first[i] = At(i);
  return first;
}

bool HasLongSums(const Topology& topology) {
  // Attention is not thinned out, but `sparse` gives it larger scores, so that
  // few keys have a noticeable weight.
  return std::ranges::any_of(topology.nodes(), [](const Node& node) {
    const FamilyOracle& oracle = OracleOf(node.spec->family);
    if (oracle.gains_from_sparse != nullptr)
      return oracle.gains_from_sparse(node);
    return oracle.inexact_terms == nullptr
               ? HasLongSum(node)
               : oracle.inexact_terms(node) > kSparseTerms;
  });
}

Inputs MakeInputs(const Topology& topology, const DataSpec& data) {
  Inputs inputs(topology.graph().tensors.size());
  std::vector<InputRecipe> recipes(inputs.size());
  const InputDraft draft{topology, data, inputs, recipes};
  const auto fit_to_memory = [&](const std::vector<const Tensor*>& some) {
    for (const Tensor* tensor : some) {
      draft.Generated(*tensor);
      if (topology.RoleOf(*tensor) == Role::kInput)
        FitToMemory(*tensor, inputs[topology.IndexOf(*tensor)]);
    }
  };
  DraftInputs(draft);
  fit_to_memory(topology.TensorsWith(Role::kInput));
  for (const Node& node : topology.nodes()) {
    if (const auto derive = OracleOf(node.spec->family).derive_inputs) {
      derive(node, draft);
      fit_to_memory(node.Operands());
    }
  }
  return inputs;
}

std::vector<InputRecipe> MakeRecipes(const Topology& topology,
                                     const DataSpec& data) {
  Inputs inputs(topology.graph().tensors.size());
  std::vector<InputRecipe> recipes(inputs.size());
  DraftInputs({topology, data, inputs, recipes});
  for (const Tensor* tensor : topology.TensorsWith(Role::kInput)) {
    InputRecipe& recipe = recipes[topology.IndexOf(*tensor)];
    recipe.values = std::move(inputs[topology.IndexOf(*tensor)]);
    if (!recipe.values.empty()) {
      FitToMemory(*tensor, recipe.values);
    } else if (recipe.draws.NeedsCheckpoints()) {
      AddCheckpoints(ElementCount(tensor->dim), recipe);
    }
  }
  return recipes;
}

}  // namespace tensorsift::oracle

// Makes a graph read one tensor in the place of two.

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "engine/graph/edits.h"
#include "engine/graph/family.h"
#include "engine/graph/layout.h"
#include "engine/graph/validator.h"
#include "fuzz/generate/variations.h"

namespace tensorsift::generate {

namespace {

// Returns how many of the op's first operands may hold any data. The others are
// indices, statistics or saved results, whose values must suit the op.
int64_t DataOperandCount(const Node& node) {
  if (IsElementwise(*node.op) || node.op->name == "concatenate")
    return std::ssize(node.in);
  if (node.spec->family == Family::kAttention) return 3;
  const bool reads_dy_and_x = node.spec->family == Family::kNorm &&
                              node.op->name.ends_with("_backward");
  return FamilyOf(node).sums_products || reads_dy_and_x ? 2 : 1;
}

// Returns the inputs that have a plain buffer and are only read as data.
std::vector<const Tensor*> DataInputsOf(const Topology& topology) {
  std::vector<const Tensor*> inputs = topology.TensorsWith(Role::kInput);
  for (const Node& node : topology.nodes()) {
    const std::vector<const Tensor*> operands = node.Operands();
    for (int64_t i = DataOperandCount(node); i < std::ssize(operands); ++i)
      std::erase(inputs, operands[i]);
  }
  std::erase_if(inputs, [&](const Tensor* input) {
    return input->by_value || IsRagged(*input) ||
           topology.IsOverwritten(*input);
  });
  return inputs;
}

}  // namespace

void ShareOperand(Rng& rng, Graph& graph) {
  std::vector<const Tensor*> inputs = DataInputsOf(Topology(graph));
  rng.Shuffle(inputs);
  for (const Tensor* dropped : inputs) {
    const auto kept = std::ranges::find_if(inputs, [&](const Tensor* other) {
      return other != dropped && other->dim == dropped->dim &&
             other->type == dropped->type;
    });
    if (kept == inputs.end()) continue;
    Graph shared = graph;
    for (Op& op : shared.ops)
      std::ranges::replace(op.in, dropped->name, (*kept)->name);
    Prune(shared);
    if (!FindViolation(shared)) graph = std::move(shared);
    return;
  }
}

}  // namespace tensorsift::generate

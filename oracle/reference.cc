// Evaluates a graph op by op with each family's Eigen oracle, and converts the
// results to their tensors' types.

#include "oracle/reference.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <utility>

#include "oracle/family.h"
#include "oracle/non_finite.h"

namespace tensorsift::oracle {
namespace {

bool HasNonFiniteValue(const Tensor& tensor) {
  return !std::ranges::all_of(tensor.values,
                              [](double x) { return std::isfinite(x); });
}

}  // namespace

std::vector<const Tensor*> RandomOutputs(const Topology& topology) {
  std::vector<const Tensor*> drawn;
  for (const Node& node : topology.nodes()) {
    if (const Tensor* dump = node.Result("mask_dump");
        dump != nullptr && dump->output)
      drawn.push_back(dump);
  }
  return drawn;
}

Numerics RelevantNumerics(const Topology& topology, Numerics numerics,
                          Pattern pattern) {
  numerics.nondeterministic = false;
  // A NaN that an op makes of finite inputs is not worth a second reference for
  // every graph with a product.
  numerics.propagates_nan =
      numerics.propagates_nan &&
      std::ranges::any_of(topology.nodes(), IsPlainProduct) &&
      (pattern == Pattern::kSpecial ||
       std::ranges::any_of(topology.graph().tensors, HasNonFiniteValue));
  // Without FFT or Winograd, `tensor_core` and `narrows_inputs` matter only if
  // an operand has at least 32 bits, or a convolution has an f32 result.
  const bool is_wide =
      std::ranges::any_of(topology.nodes(), [](const Node& node) {
        return std::ranges::any_of(
                   node.in,
                   [](const Tensor* tensor) {
                     return FormatOf(tensor->type).storage_bits >= 32;
                   }) ||
               (FamilyOf(node).filter != nullptr &&
                node.out[0]->type == DataType::kF32);
      });
  if (!is_wide && !numerics.fft && !numerics.winograd)
    numerics.tensor_core = numerics.narrows_inputs = false;
  return numerics;
}

std::vector<Bounds> Evaluate(const Topology& topology, const Inputs& inputs,
                             const Numerics& numerics,
                             bool products_may_be_exact) {
  std::vector<Bounds> tensors(inputs.size());
  std::ranges::transform(inputs, tensors.begin(), ExactBounds);
  std::vector<Bounds> outputs(inputs.size());
  for (const Node& node : topology.nodes()) {
    std::vector<Bounds> results =
        OracleOf(node.spec->family)
            .evaluate(
                {node, numerics, topology, tensors, products_may_be_exact});
    const bool last = &node == &topology.nodes().back();
    for (size_t i = 0; i < results.size(); ++i) {
      const Tensor& tensor = *node.out[i];
      const int index = topology.IndexOf(tensor);
      if (!last) {
        tensors[index] = results[i];
        for (Bound& bound : tensors[index])
          bound = AsIntermediate(bound, tensor.type);
      }
      if (!tensor.output) continue;
      for (Bound& bound : results[i]) bound = Stored(bound, tensor.type);
      outputs[index] = std::move(results[i]);
    }
  }
  return outputs;
}

}  // namespace tensorsift::oracle

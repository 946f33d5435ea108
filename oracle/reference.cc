#include "oracle/reference.h"

#include <cstddef>
#include <utility>

#include "oracle/family.h"

namespace tensorsift {
std::vector<const Tensor*> DrawnOutputs(const Topology& topology) {
  std::vector<const Tensor*> drawn;
  for (const Node& node : topology.nodes()) {
    if (const Tensor* dump = node.Result("mask_dump");
        dump != nullptr && dump->output)
      drawn.push_back(dump);
  }
  return drawn;
}

std::vector<Bounds> Evaluate(const Topology& topology, const Inputs& inputs,
                             const Numerics& numerics) {
  std::vector<Bounds> tensors(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    tensors[i].reserve(inputs[i].size());
    for (double value : inputs[i]) tensors[i].push_back(Bound::Exactly(value));
  }
  std::vector<Bounds> outputs(inputs.size());
  for (const Node& node : topology.nodes()) {
    std::vector<Bounds> results =
        OracleOf(node.spec->family)
            .evaluate({node, numerics, topology, tensors});
    const bool last = &node == &topology.nodes().back();
    for (size_t i = 0; i < results.size(); ++i) {
      const Tensor& tensor = *node.out[i];
      const int index = topology.IndexOf(tensor);
      if (!last) {
        tensors[index] = results[i];
        for (Bound& bound : tensors[index])
          bound = PassedOn(bound, tensor.type);
      }
      if (!tensor.output) continue;
      for (Bound& bound : results[i]) bound = Stored(bound, tensor.type);
      outputs[index] = std::move(results[i]);
    }
  }
  return outputs;
}

}  // namespace tensorsift

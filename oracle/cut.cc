// Narrows the boxes of a Cut, and turns it into a graph of one op that the
// oracle can evaluate.

#include "oracle/cut.h"

#include <algorithm>

#include <absl/strings/str_cat.h>

#include "engine/graph/layout.h"
#include "engine/ops/conv.h"

namespace tensorsift::oracle {

Cut::Cut(const Node& node) : op(*node.op) {
  for (const Tensor* tensor : OperandsOf(node))
    operands.push_back(Box::Whole(tensor->dim));
  for (const Tensor* tensor : node.out)
    results.push_back(Box::Whole(tensor->dim));
}

void Cut::Follow(const Box& frame) {
  for (auto* boxes : {&operands, &results}) {
    for (Box& box : *boxes) box.Follow(frame, frame.size.size());
  }
}

void Cut::FitWindow(const Node& node, const Dims& taps, Box& x, Box& y,
                    bool reads_y) {
  const ConvWindow window = WindowOf(node);
  Dims padding = window.padding;
  for (size_t i = 0; i < taps.size(); ++i) {
    const size_t axis = i + 2;
    const int64_t step = window.stride[i];
    const int64_t reach = (taps[i] - 1) * window.dilation[i];
    const int64_t lowest = reads_y ? (x.first[axis] + padding[i] - reach) / step
                                   : y.first[axis] * step - padding[i];
    const int64_t highest = reads_y
                                ? (x.end(axis) - 1 + padding[i]) / step
                                : (y.end(axis) - 1) * step - padding[i] + reach;
    Box& read = reads_y ? y : x;
    const int64_t last = read.size[axis] - 1;
    read.Set(axis, std::clamp<int64_t>(lowest, 0, last),
             std::clamp<int64_t>(highest, 0, last) + 1);
    // The new padding may be negative. No valid graph has that, but the oracle
    // computes it correctly.
    padding[i] += x.first[axis] - y.first[axis] * step;
  }
  op.attributes["padding"] = padding;
}

Graph Cut::AsGraph(const Node& node) const {
  Graph graph{.ops = {op}};
  const auto add = [&](const Tensor& whole, const Box& box,
                       bool output) -> Tensor& {
    return graph.tensors.emplace_back(
        Tensor{.name = absl::StrCat(graph.tensors.size()),
               .type = whole.type,
               .dim = box.size,
               .stride = box.size == whole.dim ? whole.stride
                                               : PackedStrides(box.size),
               .output = output,
               .overwrites = whole.overwrites});
  };
  Op& alone = graph.ops.front();
  for (size_t i = 0; i < node.in.size(); ++i)
    alone.in[i] = add(*node.in[i], operands[i], false).name;
  size_t next = node.in.size();
  for (const auto& [attribute, whole] : node.attached) {
    Tensor& tensor = add(*whole, operands[next++], false);
    const auto given = values.find(attribute);
    tensor.values = given != values.end()      ? given->second
                    : tensor.dim == whole->dim ? whole->values
                                               : std::vector<double>();
    alone.attributes[attribute] = tensor.name;
  }
  for (next = 0; next < alone.out.size(); ++next)
    alone.out[next] = add(*node.out[next], results[next], true).name;
  for (const auto& [attribute, whole] : node.results)
    alone.attributes[attribute] = add(*whole, results[next++], true).name;
  return graph;
}

std::vector<const Tensor*> OperandsOf(const Node& node) {
  std::vector<const Tensor*> operands = node.Operands();
  operands.resize(operands.size() - node.ragged.size());
  return operands;
}

}  // namespace tensorsift::oracle

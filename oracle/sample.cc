// Chooses boxes of a large graph's outputs, traces each back to the inputs that
// it depends on, and evaluates it with the Eigen oracle.

#include "oracle/sample.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <utility>

#include "oracle/indexing.h"

namespace tensorsift::oracle {

namespace {

// The cost of the most expensive path that is evaluated. Eigen takes up to a
// second and a gigabyte for it.
constexpr Cost kPathLimit = {0x1p23, HUGE_VAL, 0x1p26};

// Returns the cost of a cut's graph with its multiplications counted exactly.
// CostOf assumes that attention has as many rows as keys, but a cut has far
// fewer.
Cost CostOfCut(const Topology& alone) {
  Cost cost = CostOf(alone);
  const Node& node = alone.nodes().front();
  if (const auto count = FamilyOf(node).multiplications)
    cost.multiplications = count(node);
  return cost;
}

// Returns the element around which box number `box` grows: the tensor's last
// element for box 0, its first for box 1, and after that a random one that is
// often on an edge.
Dims AnchorOf(int box, const Dims& dim, SplitMix& stream) {
  Dims anchor;
  for (int64_t size : dim) {
    const int64_t kind = box < 2 ? 1 - box : stream.Below(4);
    anchor.push_back(kind < 2 ? kind * (size - 1) : stream.Below(size));
  }
  return anchor;
}

// Enlarges the path's box around `anchor` by doubling each axis in turn, for as
// long as the cost stays within `budget`.
BoxPath Grow(const Topology& topology, BoxPath path, const Dims& anchor,
             const Cost& budget) {
  // Even if one element exceeds the budget, the box may grow while it costs at
  // most this many times as much as that element.
  constexpr double kAlwaysAllowedGrowth = 1.25;
  const Tensor& output = path.output();
  const Cost most = {
      std::max(budget.elements, kAlwaysAllowedGrowth * path.cost().elements),
      HUGE_VAL,
      std::max(budget.multiplications,
               kAlwaysAllowedGrowth * path.cost().multiplications)};
  Box box = {anchor, Dims(anchor.size(), 1)};
  for (bool grew = true; std::exchange(grew, false);) {
    for (int axis = output.rank() - 1; axis >= 0; --axis) {
      const int64_t size = std::min(2 * box.size[axis], output.dim[axis]);
      const int64_t first = std::clamp<int64_t>(anchor[axis] - size / 2, 0,
                                                output.dim[axis] - size);
      Box larger = box;
      larger.Set(axis, first, first + size);
      std::optional<BoxPath> longer =
          larger == box ? std::nullopt
                        : BoxPath::Trace(topology, output, larger);
      if (!longer || !longer->cost().Within(most) ||
          !longer->box().Contains(larger))
        continue;
      path = *std::move(longer);
      box = larger;
      grew = true;
    }
  }
  return path;
}

}  // namespace

std::optional<BoxPath> BoxPath::Trace(const Topology& topology,
                                      const Tensor& output, const Box& box) {
  std::map<const Tensor*, Box> needed = {{&output, box}};
  BoxPath path;
  for (const Node& node : std::views::reverse(topology.nodes())) {
    for (size_t result = 0; result < node.out.size(); ++result) {
      const auto wanted = needed.find(node.out[result]);
      if (wanted == needed.end()) continue;
      // A cut is one op alone, and so lacks the forward op.
      if (node.forward != nullptr) return std::nullopt;
      Cut cut(node);
      if (const auto narrow = OracleOf(node.spec->family).cut)
        narrow({node, result, wanted->second, topology}, cut);
      if (wanted->first != &output &&
          !cut.results[result].Contains(wanted->second))
        return std::nullopt;
      const std::vector<const Tensor*> operands = OperandsOf(node);
      for (size_t i = 0; i < operands.size(); ++i)
        needed.try_emplace(operands[i], cut.operands[i])
            .first->second.Add(cut.operands[i]);
      const Graph graph = cut.AsGraph(node);
      const Cost cost = CostOfCut(Topology(graph));
      path.cost_.elements += cost.elements;
      path.cost_.multiplications += cost.multiplications;
      if (!path.cost_.Within(kPathLimit)) return std::nullopt;
      path.steps_.push_back({&node, result, std::move(cut)});
    }
  }
  std::ranges::reverse(path.steps_);
  return path;
}

Bounds BoxPath::Evaluate(BoxReader read, const Numerics& numerics,
                         bool products_may_be_exact) const {
  std::map<const Tensor*, std::pair<Box, Bounds>> computed;
  const auto part_of = [&](const Tensor* tensor, const Box& box) {
    const auto found = computed.find(tensor);
    if (found == computed.end()) return read(*tensor, box);
    const auto& [outer, bounds] = found->second;
    return Gather(bounds, box.PositionsIn(outer));
  };
  for (const auto& [node, result, cut] : steps_) {
    std::vector<Bounds> tensors;
    for (const Tensor* operand : OperandsOf(*node))
      tensors.push_back(part_of(operand, cut.operands[tensors.size()]));
    for (size_t i = 0; i < node->out.size(); ++i)
      tensors.push_back(node->out[i] == node->Result("mask_dump")
                            ? read(*node->out[i], cut.results[i])
                            : Bounds());
    Graph graph = cut.AsGraph(*node);
    const Topology alone(graph);
    // AsGraph made every result an output. The original flag is restored
    // because an intermediate result may have other bounds than an output.
    graph.tensors[alone.IndexOf(*alone.nodes().front().out[result])].output =
        node->out[result]->output;
    Bounds bounds =
        std::move(OracleOf(node->spec->family)
                      .evaluate({alone.nodes().front(), numerics, alone,
                                 tensors, products_may_be_exact})[result]);
    const Tensor* tensor = node->out[result];
    for (Bound& bound : bounds)
      bound = tensor == &output() ? Stored(bound, tensor->type)
                                  : AsIntermediate(bound, tensor->type);
    computed[tensor] = {cut.results[result], std::move(bounds)};
  }
  return std::move(computed[&output()].second);
}

std::vector<BoxPath> ChooseBoxes(const Topology& topology, const Tensor& output,
                                 SplitMix& stream, const Cost& budget) {
  constexpr int kBoxes = 4;
  constexpr int kCostlyBoxes = 2;
  std::vector<BoxPath> paths;
  for (int box = 0; box < kBoxes; ++box) {
    const Dims anchor = AnchorOf(box, output.dim, stream);
    const std::optional<BoxPath> least =
        BoxPath::Trace(topology, output, {anchor, Dims(anchor.size(), 1)});
    if (!least || (box >= kCostlyBoxes && !least->cost().Within(budget)))
      continue;
    BoxPath path = Grow(topology, *least, anchor, budget);
    if (std::ranges::count(paths, path.box(), &BoxPath::box) == 0)
      paths.push_back(std::move(path));
  }
  return paths;
}

}  // namespace tensorsift::oracle

#include "oracle/sample.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "engine/graph/attention.h"
#include "engine/graph/layout.h"
#include "oracle/reference.h"

namespace tensorsift {
namespace {

// A cut's tensors get no memory.
constexpr Cost kPathLimit = {kOracleLimit.elements, HUGE_VAL,
                             kOracleLimit.multiplications};

Dims AnchorOf(int box, const Dims& dim, SplitMix& stream) {
  Dims anchor;
  for (int64_t size : dim) {
    const int64_t kind = box < 2 ? box : stream.Below(4);
    anchor.push_back(kind < 2 ? kind * (size - 1) : stream.Below(size));
  }
  return anchor;
}

// CostOf takes attention to have as many rows as keys, and a cut has far fewer.
Cost CostOfCut(const Topology& alone) {
  Cost cost = CostOf(alone);
  if (const Node& node = alone.nodes().front(); IsAttention(node)) {
    const int64_t width = node.in[kQ]->dim[3] + node.in[kV]->dim[3];
    cost.multiplications =
        static_cast<double>(ElementCount(ScoresShape(node))) *
        static_cast<double>(IsBackward(*node.op) ? 3 * width : width);
  }
  return cost;
}

Bounds Gather(const std::vector<double>& values, const Tensor& tensor,
              const Box& box) {
  Bounds bounds;
  for (int64_t position : box.PositionsIn(Box::Whole(tensor.dim)))
    bounds.push_back(Bound::Exactly(values[position]));
  return bounds;
}

}  // namespace

bool CanExecute(const Topology& topology) {
  // One message to the worker holds all buffers, and has 4 GiB at most.
  constexpr double kMostBytes = 3 * 0x1p30;
  constexpr double kMostElements = 0x1p30;
  Cost cost = CostOf(topology);
  for (const Tensor* tensor : topology.TensorsWith(Role::kVirtual))
    cost.elements -= static_cast<double>(ElementCount(tensor->dim));
  return cost.Within({kMostElements, kMostBytes, HUGE_VAL});
}

Sample::Sample(const Topology& topology, uint64_t seed, const Cost& budget)
    : topology_(&topology), elements_(topology.graph().tensors.size()) {
  SplitMix stream(seed);
  for (const Tensor* output : topology.TensorsWith(Role::kOutput))
    AddBoxes(*output, stream, budget);
}

void Sample::AddBoxes(const Tensor& output, SplitMix& stream,
                      const Cost& budget) {
  constexpr int kBoxes = 8;
  constexpr int kCostlyBoxes = 3;
  std::vector<int64_t>& elements = elements_[topology_->IndexOf(output)];
  std::vector<Box> boxes;
  for (int box = 0; box < kBoxes; ++box) {
    const Dims anchor = AnchorOf(box, output.dim, stream);
    const std::optional<Path> least =
        Trace(output, {anchor, Dims(anchor.size(), 1)});
    if (!least || (box >= kCostlyBoxes && !least->cost.Within(budget)))
      continue;
    Path path = Grow(*least, anchor, budget);
    if (std::ranges::count(boxes, path.box()) > 0) continue;
    boxes.push_back(path.box());
    std::ranges::copy(path.box().PositionsIn(Box::Whole(output.dim)),
                      std::back_inserter(elements));
    paths_.push_back(std::move(path));
  }
  std::ranges::sort(elements);
  elements.erase(std::ranges::unique(elements).begin(), elements.end());
}

std::optional<Sample::Path> Sample::Trace(const Tensor& output,
                                          const Box& box) const {
  std::map<const Tensor*, Box> needed = {{&output, box}};
  Path path;
  for (const Node& node : std::views::reverse(topology_->nodes())) {
    for (size_t result = 0; result < node.out.size(); ++result) {
      const auto wanted = needed.find(node.out[result]);
      if (wanted == needed.end()) continue;
      const auto narrow = OracleOf(node.spec->family).cut;
      std::optional<Cut> cut =
          narrow == nullptr
              ? Cut(node)
              : narrow({node, *topology_, result, wanted->second});
      if (!cut || (wanted->first != &output &&
                   !cut->results[result].Contains(wanted->second)))
        return std::nullopt;
      const std::vector<const Tensor*> operands = OperandsOf(node);
      for (size_t i = 0; i < operands.size(); ++i)
        needed.try_emplace(operands[i], cut->operands[i])
            .first->second.Add(cut->operands[i]);
      const Graph graph = cut->AsGraph(node);
      const Cost cost = CostOfCut(Topology(graph));
      path.cost.elements += cost.elements;
      path.cost.multiplications += cost.multiplications;
      if (!path.cost.Within(kPathLimit)) return std::nullopt;
      path.steps.push_back({&node, result, *std::move(cut)});
    }
  }
  std::ranges::reverse(path.steps);
  return path;
}

// Doubles each axis by turns, around the anchor.
Sample::Path Sample::Grow(Path path, const Dims& anchor,
                          const Cost& budget) const {
  const Tensor& output = path.output();
  const Cost most = {
      std::max(budget.elements, 4 * path.cost.elements), HUGE_VAL,
      std::max(budget.multiplications, 4 * path.cost.multiplications)};
  Box box = {anchor, Dims(anchor.size(), 1)};
  for (bool grew = true; std::exchange(grew, false);) {
    for (int axis = output.rank() - 1; axis >= 0; --axis) {
      const int64_t size = std::min(2 * box.size[axis], output.dim[axis]);
      const int64_t first = std::clamp<int64_t>(anchor[axis] - size / 2, 0,
                                                output.dim[axis] - size);
      Box larger = box;
      larger.Set(axis, first, first + size);
      std::optional<Path> longer =
          larger == box ? std::nullopt : Trace(output, larger);
      if (!longer || !longer->cost.Within(most) ||
          !longer->box().Contains(larger))
        continue;
      path = *std::move(longer);
      box = larger;
      grew = true;
    }
  }
  return path;
}

Inputs Sample::MakeInputs(const DataSpec& data) const {
  CutsByNode cuts;
  for (const Path& path : paths_) {
    for (const Step& step : path.steps) {
      std::vector<Cut>& own = cuts[step.node];
      if (std::ranges::count(own, step.cut.operands, &Cut::operands) == 0)
        own.push_back(step.cut);
    }
  }
  return MakeInputsForCuts(*topology_, data, cuts);
}

Bounds Sample::Walk(const Path& path, const Inputs& inputs,
                    const Numerics& numerics) const {
  std::map<const Tensor*, std::pair<Box, Bounds>> computed;
  const auto part_of = [&](const Tensor* tensor, const Box& box) {
    const auto found = computed.find(tensor);
    if (found == computed.end())
      return Gather(inputs[topology_->IndexOf(*tensor)], *tensor, box);
    Bounds bounds;
    for (int64_t position : box.PositionsIn(found->second.first))
      bounds.push_back(found->second.second[position]);
    return bounds;
  };
  for (const auto& [node, result, cut] : path.steps) {
    std::vector<Bounds> tensors;
    for (const Tensor* operand : OperandsOf(*node))
      tensors.push_back(part_of(operand, cut.operands[tensors.size()]));
    for (size_t i = 0; i < node->out.size(); ++i) {
      const std::vector<double>& drawn =
          inputs[topology_->IndexOf(*node->out[i])];
      tensors.push_back(drawn.empty()
                            ? Bounds()
                            : Gather(drawn, *node->out[i], cut.results[i]));
    }
    const Graph graph = cut.AsGraph(*node);
    const Topology alone(graph);
    Bounds bounds = std::move(OracleOf(node->spec->family)
                                  .evaluate({alone.nodes().front(), numerics,
                                             alone, tensors})[result]);
    const Tensor* tensor = node->out[result];
    for (Bound& bound : bounds)
      bound = tensor == &path.output() ? Stored(bound, tensor->type)
                                       : PassedOn(bound, tensor->type);
    computed[tensor] = {cut.results[result], std::move(bounds)};
  }
  return std::move(computed[&path.output()].second);
}

std::vector<Bounds> Sample::Evaluate(const Inputs& inputs,
                                     const Numerics& numerics) const {
  std::vector<Bounds> outputs(elements_.size());
  for (const Path& path : paths_) {
    const std::vector<int64_t>& elements = ElementsOf(path.output());
    Bounds& output = outputs[topology_->IndexOf(path.output())];
    output.resize(elements.size());
    const Bounds bounds = Walk(path, inputs, numerics);
    const Bound* next = bounds.data();
    for (int64_t position :
         path.box().PositionsIn(Box::Whole(path.output().dim)))
      output[std::ranges::lower_bound(elements, position) - elements.begin()] =
          *next++;
  }
  return outputs;
}

bool IsWrittenWhole(const Topology& topology, const Tensor& output,
                    const Bounds& sampled) {
  if (sampled.empty() || std::ranges::any_of(sampled, &Bound::absent))
    return false;
  // Attention may leave out rows anywhere, and a sample could miss them.
  return std::ranges::none_of(topology.nodes(), [&](const Node& node) {
    return IsAttention(node) &&
           (node.Attached("q_lengths") != nullptr ||
            node.Attached("bias") != nullptr || HasRowsWithoutKeys(node) ||
            node.Result("mask_dump") == &output);
  });
}

}  // namespace tensorsift

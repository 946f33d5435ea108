// Narrow numbers with one scale for each block of them.

#include "engine/graph/block_scale.h"

#include <algorithm>

#include "engine/graph/layout.h"
#include "engine/graph/op_rules.h"
#include "engine/graph/validator.h"

namespace tensorsift {

namespace {

Dims ScalesShape(const Node& node) {
  const Dims block = BlockOf(node);
  Dims shape = node.in[0]->dim;
  for (size_t axis = 0; axis < shape.size(); ++axis)
    shape[axis] = (shape[axis] - 1) / block[axis] + 1;
  return shape;
}

MaybeViolation CheckQuantize(const Node& node) {
  if (auto violation = CheckRanks(node, 1, kMaxRank)) return violation;
  if (auto violation = CheckList(
          node, "block_size", {node.op->Get<int64_t>("block_size", 0)}, 1, 1))
    return violation;
  if (const auto axis = node.op->Get<int64_t>("axis", 0);
      axis < 0 || axis >= node.in[0]->rank())
    return Violates(Rule::kAttribute, node.Label(), " has axis ", axis,
                    ", but '", node.in[0]->name, "' has rank ",
                    node.in[0]->rank());
  return CheckFloats(node);
}

MaybeViolation CheckDequantize(const Node& node) {
  if (auto violation = CheckRanks(node, 1, kMaxRank)) return violation;
  const Dims block = node.op->Get("block_size", Dims());
  const auto axes = static_cast<int>(
      std::clamp<int64_t>(std::ssize(block), 1, node.in[0]->rank()));
  if (auto violation = CheckList(node, "block_size", block, axes, 1))
    return violation;
  if (auto violation = CheckShapeIs(node, *node.in[1], ScalesShape(node))) {
    // cuDNN has layouts of scales that are padded, and may stretch one.
    violation->visible_to_engine = false;
    return violation;
  }
  return CheckAccumulator(node);
}

std::vector<Dims> Infer(const Node& node) {
  std::vector<Dims> shapes = {node.in[0]->dim, ScalesShape(node)};
  shapes.resize(node.out.size());
  return shapes;
}

int64_t Terms(const Node& /*node*/) { return 1; }

// The guide lists them for Blackwell, and samples use them on Hopper too.
Documented IsDocumented(const Node& /*node*/, const Topology& /*topology*/) {
  return Documented::kUnknown;
}

}  // namespace

Dims BlockOf(const Node& node) {
  const int rank = node.in[0]->rank();
  // A list covers the last axes.
  Dims block = node.op->Get("block_size", Dims());
  block.insert(block.begin(), rank - block.size(), 1);
  if (const auto* size = node.op->Find<int64_t>("block_size"))
    block[node.op->Get<int64_t>("axis", rank - 1)] = *size;
  return block;
}

std::vector<OpSpec> BlockScaleSpecs() {
  using enum AttributeSpec::Kind;
  return {{"block_scale_quantize",
           Family::kBlockScale,
           1,
           2,
           {{"block_size", kInteger, true}, {"axis", kInteger}},
           CheckQuantize,
           Infer,
           Terms,
           IsDocumented},
          {"block_scale_dequantize",
           Family::kBlockScale,
           2,
           1,
           {{"block_size", kIntegers, true}},
           CheckDequantize,
           Infer,
           Terms,
           IsDocumented}};
}

}  // namespace tensorsift

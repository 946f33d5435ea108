// The block-scale family: ops that quantize to and dequantize from narrow
// types, with one scale for each block of elements.

#include "engine/ops/block_scale.h"

#include <algorithm>

#include "engine/graph/family.h"
#include "engine/graph/op_constraints.h"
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
  TS_ENFORCE(CheckRanks(node, 1, kMaxRank));
  TS_ENFORCE(CheckList(node, "block_size",
                       {node.op->Get<int64_t>("block_size", 0)}, 1, 1));
  TS_ENFORCE(CheckAxis(node));
  return CheckFloats(node);
}

MaybeViolation CheckDequantize(const Node& node) {
  TS_ENFORCE(CheckRanks(node, 1, kMaxRank));
  const Dims block = node.op->Get("block_size", Dims());
  const auto axes = static_cast<int>(
      std::clamp<int64_t>(std::ssize(block), 1, node.in[0]->rank()));
  TS_ENFORCE(CheckList(node, "block_size", block, axes, 1));
  // cuDNN also has padded layouts of scales and may broadcast a scale, so it
  // need not refuse another shape.
  TS_ENFORCE(AsInvisible(CheckShapeIs(node, *node.in[1], ScalesShape(node))));
  return CheckAccumulator(node);
}

std::vector<Dims> InferBlockScaleShape(const Node& node) {
  std::vector<Dims> shapes = {node.in[0]->dim, ScalesShape(node)};
  shapes.resize(node.out.size());
  return shapes;
}

void AssessBlockScaleSupport(const Node& /*node*/, const Topology& /*topology*/,
                             Support& support) {
  support.Cite(kFrontendSamples);
  support.Expect(
      false,
      "block scales are shown by samples, and are on no support surface");
}

// clang-format off
std::vector<OpSpec> BlockScaleSpecs() {
  using enum AttributeSpec::Kind;
  return {
    {"block_scale_quantize", Family::kBlockScale, 1, 2,
     {Required(Optional("block_size", kInteger, {"set_block_size({block_size})", "block_size={block_size}", "block_size", "block_size"})),
      Optional("axis", kInteger, {"set_axis({axis})", "axis={axis}", "axis"})},
     CheckQuantize, InferBlockScaleShape, FixedTerms<1>,
     {.attributes_class = "Block_scale_quantize", .cpp = "block_scale_quantize({0})", .python = "block_scale_quantize({0})",
      .frontend_log = {"BLOCK_SCALE_QUANTIZE", "X Y scale"}, .backend_log = {"BLOCK_SCALE_QUANTIZE", "X Y scale"}}},
    {"block_scale_dequantize", Family::kBlockScale, 2, 1,
     {Required(Optional("block_size", kIntegers, {"set_block_size({block_size:int32})", "block_size={block_size}", "block_size", "block_size"}))},
     CheckDequantize, InferBlockScaleShape, FixedTerms<1>,
     {.attributes_class = "Block_scale_dequantize", .cpp = "block_scale_dequantize({inputs})", .python = "block_scale_dequantize({inputs})",
      .frontend_log = {"BLOCK_SCALE_DEQUANTIZE", "X scale Y"}, .backend_log = {"BLOCK_SCALE_DEQUANTIZE", "X scale Y"}}}};
}
// clang-format on

}  // namespace

Dims BlockOf(const Node& node) {
  const int rank = node.in[0]->rank();
  // Dequantize gives block sizes for the last axes as a list. Quantize gives
  // one size, for the axis that `axis` names.
  Dims block = node.op->Get("block_size", Dims());
  block.insert(block.begin(), rank - block.size(), 1);
  if (const auto* size = node.op->Find<int64_t>("block_size"))
    block[node.op->Get<int64_t>("axis", rank - 1)] = *size;
  return block;
}

template <>
FamilySpec DescribeFamily<Family::kBlockScale>() {
  return {.ops = BlockScaleSpecs(),
          .role = FusionRole::kConversion,
          .precedence = 3,
          .has_fixed_rank = true,
          .may_need_fusion = true,
          .assess_support = AssessBlockScaleSupport};
}

}  // namespace tensorsift

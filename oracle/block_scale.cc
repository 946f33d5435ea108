// The oracle for block_scale_quantize and block_scale_dequantize, in which each
// block of elements shares one scale.

#include "engine/ops/block_scale.h"

#include "engine/graph/layout.h"
#include "oracle/block_scale_formulas.h"
#include "oracle/family.h"
#include "oracle/indexing.h"

namespace tensorsift::oracle {

namespace {

Bounds Dequantize(const Evaluation& evaluation) {
  const Node& node = evaluation.node;
  const std::vector<int64_t> scale_of =
      BlockIndices(node.in[0]->dim, BlockOf(node), node.in[1]->dim);
  const double relative_error = DequantizeRelativeError(node);
  Bounds result;
  for (size_t i = 0; i < scale_of.size(); ++i)
    result.push_back(Dequantized(evaluation.In(0)[i],
                                 evaluation.In(1)[scale_of[i]],
                                 node.op->compute, relative_error));
  return result;
}

std::vector<Bounds> Quantize(const Evaluation& evaluation) {
  const Node& node = evaluation.node;
  const Bounds& x = evaluation.In(0);
  const std::vector<int64_t> scale_of =
      BlockIndices(node.in[0]->dim, BlockOf(node), node.out[1]->dim);
  Bounds scales(ElementCount(node.out[1]->dim));
  for (size_t i = 0; i < x.size(); ++i)
    scales[scale_of[i]] = LargerAmax(scales[scale_of[i]], x[i]);
  for (Bound& scale : scales)
    scale = BlockScale(scale, node.out[0]->type, node.out[1]->type);
  Bounds y;
  for (size_t i = 0; i < x.size(); ++i)
    y.push_back(Quantized(x[i], scales[scale_of[i]], node.out[0]->type));
  return {y, scales};
}

std::vector<Bounds> EvaluateBlockScale(const Evaluation& evaluation) {
  if (evaluation.node.op->name == "block_scale_quantize")
    return Quantize(evaluation);
  return {Dequantize(evaluation)};
}

// Makes the scales of a dequantization powers of two. Every scale type holds
// those, and multiplying by them is exact.
void ShapeBlockScaleInputs(const Node& node, const InputDraft& draft) {
  if (node.in.size() == 1) return;
  draft.Edit(node.in[1], {.kind = InputEdit::Kind::kPowerOfTwo,
                          .seed = draft.StreamOf(*node.in[1]).state()});
}

}  // namespace

template <>
FamilyOracle MakeOracle<Family::kBlockScale>() {
  return {EvaluateBlockScale, ShapeBlockScaleInputs};
}

}  // namespace tensorsift::oracle

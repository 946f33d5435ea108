// Adjusts generated input values so that they are valid for attention and
// likely to expose its faults. docs/oracle.md specifies the result.

#include <algorithm>
#include <cmath>

#include "engine/graph/layout.h"
#include "engine/ops/ragged.h"
#include "oracle/attention_head.h"
#include "oracle/indexing.h"

namespace tensorsift::oracle {

namespace {

using EditKind = InputEdit::Kind;

// Sets the scale, q and k so that the scores have the size that the data
// pattern asks for.
void ShapeScores(const Node& node, const InputDraft& draft) {
  constexpr double kExtremeScore = 120;
  const Pattern pattern = draft.data.pattern;
  double scale = node.op->Get("scale", 1.0);
  if (const Tensor* given = node.Attached("scale_tensor")) {
    scale = given->values.empty()
                ? 1 / std::sqrt(static_cast<double>(node.in[kQ]->dim[3]))
                : given->values[0];
    draft.Fill(given, scale);
  }
  const bool extreme =
      (pattern == Pattern::kLowLogits || pattern == Pattern::kHighLogits) &&
      scale != 0;
  for (AttentionOperand operand : {kQ, kK}) {
    if (extreme) {
      const bool opposed =
          operand == kK && (pattern == Pattern::kLowLogits) == (scale > 0);
      const double size =
          std::sqrt(kExtremeScore / (std::abs(scale) *
                                     static_cast<double>(node.in[kQ]->dim[3])));
      draft.Edit(node.in[operand], {EditKind::kNear, opposed ? -size : size});
    } else if (pattern == Pattern::kIntegers) {
      // Small values keep the scores close together. With larger scores one key
      // would take all the weight, and hide errors in the other keys.
      const double limit = operand == kQ ? 2 : 1;
      draft.Edit(node.in[operand], {EditKind::kClamp, limit});
    }
  }
}

// Sets parts of the bias to minus infinity, so that each row loses its first
// keys, its last keys, all of them or none. A softmax that works one tile at a
// time must cope with a first tile that is masked entirely.
void MaskByBias(const Tensor& bias, const InputDraft& draft) {
  if (!FormatOf(bias.type).has_infinity) return;
  SplitMix stream = draft.StreamOf(bias);
  const int64_t keys = bias.dim[3];
  std::vector<uint64_t> masked;
  for (int64_t row = 0; row < ElementCount(bias.dim) / keys; ++row) {
    const int64_t kind = stream.Below(8);
    const int64_t count = kind == 0 ? keys : stream.Below(keys);
    masked.push_back(kind < 4 ? 0 : keys - count);
    masked.push_back(masked.back() + (kind < 6 ? count : 0));
  }
  draft.Edit(&bias, {.kind = EditKind::kMaskRows, .columns = keys}, masked);
}

// Fills a page table with every page number once, in shuffled order. The order
// repeats if the table has more entries than there are pages.
void FillPageTable(const Tensor& table, int64_t pages,
                   const InputDraft& draft) {
  SplitMix stream = draft.StreamOf(table);
  const Dims order = RandomPermutation(pages, stream);
  draft.Rewrite(&table, [&](int64_t i, double) {
    return static_cast<double>(order[i % pages]);
  });
}

// Gives FP8 attention scales that are powers of two, and operands whose sums do
// not cancel. FP8 rounds so coarsely that the bound of a sum that cancels would
// be too wide to detect anything.
void ShapeFp8(const Node& node, const InputDraft& draft) {
  const bool backward = IsBackward(*node.op);
  const std::vector<double> scales =
      backward ? std::vector<double>{0.5,    2,   0.25, 0.125, 0.5, 0x1p-7,
                                     0x1p-5, 128, 4,    2,     8,   32}
               : std::vector<double>{0.5, 2, 0.25, 0x1p-7, 128, 8};
  const bool mx = IsMxFp8Attention(*node.op);
  for (AttentionOperand operand : {kQ, kK, kV, kDo, kQt, kKt, kDoT}) {
    if (const Tensor* of_blocks = ScalesOf(node, operand).tensor)
      draft.Edit(of_blocks, {.kind = EditKind::kPowerOfTwo,
                             .seed = draft.StreamOf(*of_blocks).state()});
  }
  for (size_t i = 0; !mx && i < scales.size(); ++i)
    draft.Fill(node.in[node.in.size() - scales.size() + i], scales[i]);
  draft.Edit(node.in[kV], {.kind = EditKind::kAlternateSigns,
                           .columns = node.in[kV]->dim[3]});
  if (!backward) return;
  // Within each head, only one row of each column keeps a nonzero value.
  for (AttentionOperand operand : {kQ, kK, kDo, kQt, kKt, kDoT, kDo16Bit}) {
    if (Resolved(node, operand) != operand) continue;
    const Dims& dim = node.in[operand]->dim;
    draft.Edit(node.in[operand], {.kind = EditKind::kOneInEachColumn,
                                  .rows = dim[2],
                                  .columns = dim[3],
                                  .seed = draft.data.seed + operand});
  }
}

}  // namespace

void ShapeAttentionInputs(const Node& node, const InputDraft& draft) {
  ShapeScores(node, draft);
  if (IsFp8Attention(*node.op)) ShapeFp8(node, draft);
  if (const Tensor* bias = node.Attached("bias");
      bias != nullptr && draft.data.pattern == Pattern::kMasked)
    MaskByBias(*bias, draft);
  draft.Fill(node.Attached("q_lengths"),
             static_cast<double>(node.in[kQ]->dim[2]));
  draft.Fill(node.Attached("kv_lengths"), static_cast<double>(KeyCount(node)));
  for (const auto& [name, full] :
       {std::pair("cu_q_lengths", node.in[kQ]->dim[2]),
        {"cu_kv_lengths", KeyCount(node)}})
    draft.Rewrite(node.Attached(name), [&](int64_t i, double) {
      return static_cast<double>(i * full);
    });
  draft.Edit(node.Attached("score_factor"), {EditKind::kClamp, 1});
  draft.Fill(node.Attached("soft_cap"), 4);
  draft.Fill(node.Attached("score_causal"), -HUGE_VAL);
  if (const Tensor* mask = node.Attached("block_mask")) {
    SplitMix stream = draft.StreamOf(*mask);
    draft.Rewrite(mask, [&](int64_t, double) {
      return static_cast<double>(stream.Below(256));
    });
  }
  for (const auto& [tensor, offsets] : node.ragged) {
    const Dims starts = RaggedOffsets(*offsets, draft.topology);
    draft.Rewrite(offsets, [&](int64_t i, double) {
      return static_cast<double>(starts[i]);
    });
  }
  for (AttentionOperand operand : {kK, kV}) {
    if (const Tensor* table = PageTableOf(node, operand))
      FillPageTable(*table, node.in[operand]->dim[0], draft);
  }
  draft.Edit(node.Attached("dropout_mask"), {EditKind::kIsPositive});
  draft.Fill(node.Attached("dropout_scale"), 2);
  draft.Fill(node.Attached("dropout_scale_inv"), 0.5);
  for (const char* name : {"seed", "offset"})
    draft.Edit(node.Attached(name), {EditKind::kMagnitude, 0, 4});
}

// Computes the o and the statistics that a backward pass takes as inputs, by
// running the forward pass on its other inputs.
void DeriveAttentionInputs(const Node& node, const InputDraft& draft) {
  if (!IsBackward(*node.op)) return;
  std::vector<Bounds> tensors(draft.inputs.size());
  for (const Tensor* operand : node.Operands()) {
    // An operand that another op computes is not known yet.
    if (draft.topology.RoleOf(*operand) != Role::kInput) return;
    const int index = draft.topology.IndexOf(*operand);
    tensors[index] = ExactBounds(draft.inputs[index]);
  }
  const Numerics numerics;
  const Evaluation evaluation{node, numerics, draft.topology, tensors};
  const AttentionSetting setting(evaluation);
  std::vector<double>* o = draft.Generated(*node.in[kO]);
  std::vector<double>* stats = draft.Generated(*node.in[kStats]);
  for (int64_t index = 0; index < setting.heads(); ++index) {
    const AttentionHead head(setting, index);
    const HeadForward forward = ForwardPass(head);
    const Matrix stored = forward.o.center / setting.fp8.descale[kO];
    if (o != nullptr)
      std::copy_n(stored.data(), stored.size(),
                  o->begin() + head.Position(*node.in[kO], 0, 0));
    for (int64_t row = 0; stats != nullptr && row < node.in[kQ]->dim[2]; ++row)
      (*stats)[head.Position(*node.in[kStats], row, 0)] =
          row < head.rows() ? forward.rows[row].Stats(setting.stats_scale).value
                            : -HUGE_VAL;
  }
}

}  // namespace tensorsift::oracle

// Checks an attention op against the requirements that NVIDIA documents for
// each GPU and cuDNN version.

#include <algorithm>
#include <bit>

#include "engine/graph/op_constraints.h"
#include "engine/ops/attention.h"

namespace tensorsift {
namespace {

using enum DataType;

bool IsPackedOrRagged(const Tensor& tensor) {
  return IsRagged(tensor) ||
         LayoutSupport(tensor, RowMajor(4)) == Documented::kYes;
}

void AssessHeadSizes(const Node& node, Support& support) {
  const int sm = support.platform().sm;
  const bool is_blackwell = support.platform().IsDatacenterBlackwell();
  const bool fp8 = IsFp8Attention(*node.op);
  const bool backward = IsBackward(*node.op);
  const bool decode = !backward && node.in[kQ]->dim[2] == 1;
  const int64_t depth = node.in[kQ]->dim[3];
  const int64_t width = node.in[kV]->dim[3];
  const bool is_mla = depth == 192 && width == 128;
  const int64_t step = fp8 ? 16 : 8;
  support.Require(depth % step == 0 && width % step == 0,
                  "head sizes are multiples of 8, and in FP8 of 16");
  bool fits = std::max(depth, width) <=
              (sm == 90 || (!fp8 && !backward && !decode) ? 256 : 128);
  if (sm >= 100) fits = fits || (is_mla && (is_blackwell || !backward));
  if (is_blackwell && depth == 256 && width == 256)
    fits = fits || (fp8 ? !backward && support.IsAtLeast(9, 26)
                        : backward && support.IsAtLeast(9, 23));
  if (sm == 90 && fp8 && backward) fits = depth == 128 && width == 128;
  support.Require(
      fits,
      "the head sizes are within the support matrix's for this GPU and pass");
  // In NVIDIA's support matrix, the footnote with this limit is attached only
  // to prefill, so the answer for other passes is unknown.
  if (sm == 90 && depth != width && !is_mla)
    support.Limit(backward || decode ? Documented::kUnknown : Documented::kNo,
                  "Hopper's only unequal head sizes are 192 and 128");
}

void AssessMatrices(const Node& node, Support& support) {
  const bool backward = IsBackward(*node.op);
  const DataType type = node.in[kQ]->type;
  const std::vector<const Tensor*> matrices = MainMatricesOf(node);
  for (const Tensor* matrix : matrices) {
    const bool may_be_wider =
        IsFp8(type) && support.platform().IsDatacenterBlackwell() &&
        (matrix->output || (backward && matrix == node.in[kO]));
    support.Require(matrix->type == type ||
                        (IsFp8(type) && IsFp8(matrix->type)) ||
                        (may_be_wider && Is16BitFloat(matrix->type)),
                    "q, k, v, o and their gradients have one type");
    support.Require(matrix->stride[3] == 1,
                    "the columns of a head are adjacent");
    support.Expect(matrix->alignment >= kDefaultAlignment &&
                       FindOverlap(*matrix).kind == Overlap::Kind::kNone,
                   "the layouts that are listed are aligned to 16 bytes, and "
                   "do not overlap");
    support.Expect(!IsRagged(*matrix) || matrix->dim[1] == 1 ||
                       matrix->stride[1] < matrix->stride[2],
                   "a ragged matrix is ordered by token");
  }
  support.Expect(
      !backward || IsMxFp8Attention(*node.op) ||
          node.in[kDo]->stride == node.in[kO]->stride,
      "one page asks that do be laid out as o, and another does not");
  support.Cite(kFrontendChecks);
  for (const Tensor* matrix : matrices) {
    for (int axis = IsRagged(*matrix) ? 1 : 0; axis < 3; ++axis) {
      const int64_t step =
          matrix->stride[axis] % 256 * ElementBytes(matrix->type);
      support.Require(matrix->dim[axis] == 1 || step % matrix->alignment == 0,
                      "every row starts at the declared alignment");
    }
  }
}

void AssessAuxiliaryTensor(const Node& node, const std::string& name,
                           const Tensor& tensor, Support& support) {
  const Dims scores = ScoresShape(node);
  bool listed = tensor.type == kF32;
  if (name == "bias" || name == "dbias" || name == "dropout_mask" ||
      name == "score_factor" || name == "score_term") {
    listed = tensor.type == node.in[kQ]->type && tensor.dim[2] == scores[2] &&
             tensor.dim[3] == scores[3];
  } else if (name == "seed" || name == "offset") {
    listed = tensor.type == kI32 || tensor.type == kI64;
  } else if (name.ends_with("_lengths") || name.ends_with("_table")) {
    listed = tensor.type == kI32;
  } else if (name.ends_with("sink")) {
    listed = listed && tensor.dim[1] == scores[1];
  } else if (name == "block_mask") {
    listed = true;
  } else {
    support.Require(listed, "statistics, scales and amaxes are f32");
  }
  // The backward pass takes statistics with other strides from cuDNN 9.26 on,
  // which AssessBackward checks.
  support.Expect(
      listed && (IsPackedOrRagged(tensor) ||
                 (name == "stats" && IsBackward(*node.op))),
      "a further tensor is packed, with the type and the shape in the table of "
      "tensors");
}

void AssessMasks(const Node& node, Support& support) {
  const Op& op = *node.op;
  const Band band = BandOf(op);
  const bool has_lengths = LengthsOf(node, kQ) != nullptr;
  const bool alibi = op.Get("alibi", false);
  const bool has_right = op.Get("causal", false) || node.Has("right_bound");
  const bool bottom_right = band.from_bottom_right && has_right;
  support.Cite(kFrontendChecks);
  support.Require(!alibi || (has_right && band.right == 0), "ALiBi is causal");
  support.Require(
      !bottom_right || !(alibi || op.HasOneOf("bias|dropout|dropout_mask")),
      "a bottom-right mask has no bias, ALiBi or dropout");
  support.Require(has_lengths || node.in[kQ]->dim[2] <= KeyCount(node) ||
                      !(bottom_right || node.Has("left_bound")),
                  "without lengths, a window or a bottom-right mask has no "
                  "more queries than keys");
  support.Require(
      !HasScoreModifier(op) ||
          !(alibi || has_right || has_lengths || node.Has("left_bound")),
      "a score modifier excludes the built-in masks");
  support.Require(
      !op.HasOneOf("total_queries|total_keys") || !node.ragged.empty(),
      "token totals are for ragged tensors");
  support.Expect(band.left > 0, "a left bound is shown only above 0");
}

void AssessForward(const Node& node, Support& support) {
  const int sm = support.platform().sm;
  const bool is_blackwell = support.platform().IsDatacenterBlackwell();
  support.Require(!node.Has("sink") || node.in[kQ]->dim[2] > 1,
                  "a sink needs more than one query");
  support.Require(
      node.ragged.empty() || sm >= 90 || support.IsAtLeast(9, 18, 1),
      "before Hopper, ragged tensors need cuDNN 9.18.1");
  support.Require(
      !node.op->HasOneOf("cu_q_lengths|cu_kv_lengths") ||
          support.IsAtLeast(
              9, node.Has("q_lengths") || node.Has("kv_lengths") ? 25 : 24),
      "cumulative lengths need cuDNN 9.24, and beside plain ones 9.25");
  support.Require(
      !node.op->Get("stats_log2", false) || support.IsAtLeast(9, 27),
      "statistics in base 2 need cuDNN 9.27");
  support.Cite(kAttentionPage);
  support.Require(
      !node.Has("block_mask") || (is_blackwell && support.IsAtLeast(9, 26)),
      "a block mask needs Blackwell and cuDNN 9.26");
  for (AttentionOperand operand : {kK, kV}) {
    const Tensor* table = PageTableOf(node, operand);
    if (table == nullptr) continue;
    const int64_t page = node.in[operand]->dim[2];
    support.Require(std::has_single_bit(static_cast<uint64_t>(page)),
                    "a page's size is a power of two");
    support.Require(
        IsRagged(*table) || table->dim[2] == (KeyCount(node) - 1) / page + 1,
        "a page table has as many entries as the keys need");
  }
}

void AssessBackward(const Node& node, Support& support) {
  const int sm = support.platform().sm;
  const bool is_blackwell = support.platform().IsDatacenterBlackwell();
  const bool deterministic = node.op->Get("deterministic", false);
  const Tensor& stats = *node.in[kStats];
  support.Require(
      IsPackedOrRagged(stats) || support.IsAtLeast(9, 26),
      "statistics that are neither packed nor ragged need cuDNN 9.26");
  support.Require(
      node.ragged.empty() || (sm >= 90 && sm < 120) ||
          (support.IsAtLeast(9, 18, 1) && !deterministic && !IsRagged(stats)),
      "on this GPU a ragged backward pass needs cuDNN 9.18.1, padded "
      "statistics and no determinism");
  support.Require(!is_blackwell || !deterministic ||
                      (support.IsAtLeast(9, 18) &&
                       !node.op->HasOneOf("dbias|dropout|dropout_mask|alibi")),
                  "on Blackwell determinism needs cuDNN 9.18, and no dBias, "
                  "dropout or ALiBi");
  support.Cite(kReleaseNotes);
  support.Require(KeyCount(node) > 1,
                  "the backward pass has more than one key");
}

void AssessFp8(const Node& node, Support& support) {
  const Op& op = *node.op;
  const int sm = support.platform().sm;
  const bool is_blackwell = support.platform().IsDatacenterBlackwell();
  const Band band = BandOf(op);
  support.Require(
      is_blackwell || (sm == 90 && !IsMxFp8Attention(op)),
      "FP8 needs Hopper or a data-center Blackwell, and MXFP8 the latter");
  support.Require(!IsMxFp8Attention(op) || support.IsAtLeast(9, 21),
                  "MXFP8 needs cuDNN 9.21");
  support.Require(
      !op.HasOneOf("bias|left_bound|right_bound") &&
          (is_blackwell || !band.from_bottom_right),
      "FP8 has no bias or window, and on Hopper no bottom-right mask");
  support.Require(is_blackwell || !IsBackward(op) || node.ragged.empty(),
                  "on Hopper FP8's backward pass is not ragged");
  support.Expect(node.ragged.empty() &&
                     !op.HasOneOf("k_table|v_table|sink|max|sum_exp") &&
                     !(IsBackward(op) && node.Has("q_lengths")),
                 "the section on FP8 is silent on ragged tensors, pages, sinks "
                 "and the backward pass's lengths");
}

}  // namespace

void AssessAttentionSupport(const Node& node, const Topology& topology,
                            Support& support) {
  const Op& op = *node.op;
  const bool backward = IsBackward(op);
  const DataType type = node.in[kQ]->type;
  support.Cite(kAttentionPage);
  support.Require(IsFp8Attention(op) ? IsFp8(type) : Is16BitFloat(type),
                  "attention is in f16 or bf16, and its FP8 ops in FP8");
  support.Expect(op.compute == kF32, "attention computes in f32");
  const auto may_share_graph = [&](const Node& other) {
    return &other == &node || other.spec->family == Family::kRope;
  };
  support.Require(std::ranges::all_of(topology.nodes(), may_share_graph),
                  "only RoPE shares a graph with attention");
  AssessHeadSizes(node, support);
  if (IsFp8Attention(op)) AssessFp8(node, support);
  if (backward) AssessAuxiliaryTensor(node, "stats", *node.in[kStats], support);
  for (size_t i = backward ? kStats + 1 : kO;
       i < node.in.size() && !IsMxFp8Attention(op); ++i)
    AssessAuxiliaryTensor(node, "", *node.in[i], support);
  for (int i = backward ? 3 : 1; i < node.spec->outputs; ++i)
    AssessAuxiliaryTensor(node, "", *node.out[i], support);
  for (const auto* named : {&node.attached, &node.results}) {
    for (const auto& [name, tensor] : *named)
      AssessAuxiliaryTensor(node, name, *tensor, support);
  }
  for (const auto& [tensor, offsets] : node.ragged)
    support.Expect(IsPackedOrRagged(*offsets), "ragged offsets are packed");
  AssessMatrices(node, support);
  AssessMasks(node, support);
  (backward ? AssessBackward : AssessForward)(node, support);
}

}  // namespace tensorsift

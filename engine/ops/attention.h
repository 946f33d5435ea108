#ifndef TENSORSIFT_ENGINE_OPS_ATTENTION_H_
#define TENSORSIFT_ENGINE_OPS_ATTENTION_H_

// Attention's operands are [batch, head, row, column]. The functions that take
// a node need it to be valid.

#include <cstdint>
#include <vector>

#include "engine/ops/family.h"

namespace tensorsift {

// Positions in Node::in. The forward pass has the first three. The last four
// are MXFP8's backward pass's: copies of q, k and do that are scaled along
// their rows, and do in 16 bits.
enum AttentionOperand : uint8_t {
  kQ,
  kK,
  kV,
  kO,
  kDo,
  kStats,
  kQt,
  kKt,
  kDot,
  kWideDo
};

inline bool IsAttention(const Node& node) {
  return node.spec->family == Family::kAttention;
}
inline bool IsBackward(const Op& op) { return op.name.ends_with("_backward"); }
inline bool IsMxFp8Attention(const Op& op) {
  return op.name.starts_with("sdpa_mxfp8");
}
inline bool IsFp8Attention(const Op& op) {
  return op.name.starts_with("sdpa_fp8") || IsMxFp8Attention(op);
}
inline bool IsKeyed(AttentionOperand operand) {
  return operand == kK || operand == kV || operand == kKt;
}

// The operand, or the one that it is a copy of where the op has no copies.
AttentionOperand Resolved(const Node& node, AttentionOperand operand);
// The shape that the input at this position must have, by q, k and v. MXFP8's
// scales may be padded beyond it.
Dims ShapeOfInput(const Node& node, int position);

// Returns q, k, v and o and, for a backward pass, their four gradients: first
// those that are inputs, then those that are results.
std::vector<const Tensor*> MainMatricesOf(const Node& node);
// Returns the softmax statistics, which the forward pass writes and the
// backward pass reads. Returns null for a forward pass that writes none.
const Tensor* SoftmaxStatsOf(const Node& node);
// Whether a [batch, head, row, column] tensor has several heads, and a larger
// stride between heads than between rows.
inline bool IsHeadMajor(const Tensor& tensor) {
  return tensor.dim[1] > 1 && tensor.stride[1] > tensor.stride[2];
}

// MXFP8 has a scale for each 32 elements of an operand, along this axis.
struct OperandScales {
  static constexpr int64_t kBlock = 32;

  const Tensor* tensor = nullptr;  // Null for an operand without.
  int axis = 3;
};
OperandScales ScalesOf(const Node& node, AttentionOperand operand);
// FP8's amax of o or of a gradient, by that result's position; and of the
// probabilities or their gradient, which is null in MXFP8.
const Tensor* AmaxOf(const Node& node, size_t result);
const Tensor* InnerAmaxOf(const Node& node);

// A block mask has a bit for so many rows by so many keys, the low bits first.
inline constexpr int64_t kMaskBlock = 128;
Dims BlockMaskShape(const Node& node);

// The page table of k or v, or null.
const Tensor* TableOf(const Node& node, AttentionOperand operand);
bool IsPageTable(const Node& node, const Tensor& tensor);
// The most keys that a batch can have, paged or not.
int64_t KeyCount(const Node& node);
// [batch, head, row, key]
Dims ScoresShape(const Node& node);

// The lengths of q's or of k's batches, or their sums from 0 on. May be null.
const Tensor* LengthsOf(const Node& node, AttentionOperand operand);
// How many queries and keys a batch has. Lengths without values are full.
int64_t QueryLength(const Node& node, int64_t batch);
int64_t KeyLength(const Node& node, int64_t batch);
// Whether the tensor has a row for each key, rather than for each query.
bool HasKeyRows(const Node& node, const Tensor& tensor);
// How many of the tensor's rows each batch uses.
Dims RowsByBatch(const Node& node, const Tensor& tensor);

// The keys that a row attends to, after lengths, causality and windows.
struct KeyRange {
  int64_t begin = 0;
  int64_t end = 0;
  bool empty() const { return end <= begin; }
};
// The band as the attributes give it, with kUnbounded for a side that is open.
struct Band {
  static constexpr int64_t kUnbounded = int64_t{1} << 61;

  bool from_bottom_right = false;
  int64_t left = kUnbounded;
  int64_t right = kUnbounded;
};
Band BandOf(const Op& op);
KeyRange KeysOfRow(const Node& node, int64_t batch, int64_t row);
// Whether some query within its batch's length has no key.
bool HasRowsWithoutKeys(const Node& node);

// The rules of lengths, windows, pages, biases and dropout. q, k and v must
// have rank 4.
MaybeViolation CheckAttentionOptions(const Node& node);

// The attributes and the binding of the op with this name.
OpSpec AttentionSpecWithBinding(const std::string& name);
inline bool HasScoreModifier(const Op& op) {
  return op.HasOneOf("score_factor|soft_cap|score_term|score_causal");
}

// These are parts of its FamilySpec.
void AssessAttentionSupport(const Node& node, const Topology& topology,
                            Support& support);
std::vector<OpTrait> AttentionTraits();
bool MixesAttentionTypes(const Node& node);
int AttentionBackendOpCount(const Op& op);
void FitAttentionOperands(Graph& graph, const Node& node);
std::vector<OpEdit> AttentionSimplifications();
void DropAttentionAttribute(Graph& graph, Op& op, const std::string& name);

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_OPS_ATTENTION_H_

// Queries about an attention op: its operands, sequence lengths, page tables
// and masks. Its tensors have the axes [batch, head, row, column]. Unless
// stated otherwise, a function that takes a node needs a valid one.

#ifndef TENSORSIFT_ENGINE_OPS_ATTENTION_H_
#define TENSORSIFT_ENGINE_OPS_ATTENTION_H_

#include <cstdint>
#include <vector>

#include "engine/graph/family.h"

namespace tensorsift {

// Positions in Node::in. The forward pass has only q, k and v. The last four
// belong to MXFP8's backward pass: copies of q, k and do whose scales run along
// the row axis, and do in 16 bits.
enum AttentionOperand : uint8_t {
  kQ,
  kK,
  kV,
  kO,
  kDo,
  kStats,
  kQt,
  kKt,
  kDoT,
  kDo16Bit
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
// Whether the operand has a row for each key, and not for each query.
inline bool HasRowPerKey(AttentionOperand operand) {
  return operand == kK || operand == kV || operand == kKt;
}

// Returns the position that holds `operand` in this op. Only MXFP8 has the
// copies from kQt on, so for other ops a copy maps to its original.
AttentionOperand Resolved(const Node& node, AttentionOperand operand);
// Returns the shape that q, k and v imply for the input at this later position.
// MXFP8's scale tensors may be padded beyond that shape.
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

// The block scales of an MXFP8 operand: one scale for each kBlock elements
// along `axis`.
struct OperandScales {
  static constexpr int64_t kBlock = 32;

  const Tensor* tensor = nullptr;  // Null if the operand has no scales.
  int axis = 3;
};
OperandScales ScalesOf(const Node& node, AttentionOperand operand);
// Returns the output in which FP8 attention stores the largest magnitude of o
// or of a gradient. `result` is that tensor's position in Node::out.
const Tensor* AmaxOf(const Node& node, size_t result);
// Returns the output that holds the largest magnitude of the probabilities, or
// of their gradient in a backward pass. Returns null for MXFP8 and for 16-bit
// attention.
const Tensor* InnerAmaxOf(const Node& node);

// A block mask has one bit for each square of kMaskBlock queries by kMaskBlock
// keys, packed into bytes with the low bits first.
inline constexpr int64_t kMaskBlock = 128;
Dims BlockMaskShape(const Node& node);

// Returns the page table of k or v, or null if that operand is not paged.
const Tensor* PageTableOf(const Node& node, AttentionOperand operand);
bool IsPageTable(const Node& node, const Tensor& tensor);
// Returns the largest number of keys that a batch can have, whether or not k
// and v are paged.
int64_t KeyCount(const Node& node);
// Returns the shape of the attention scores: [batch, head, query, key].
Dims ScoresShape(const Node& node);

// Returns the tensor of sequence lengths, plain or cumulative, for kQ or kK.
// Returns null if the op has none.
const Tensor* LengthsOf(const Node& node, AttentionOperand operand);
// Returns how many queries, for kQ, or keys, for kK, a batch has. Without
// explicit lengths, every batch has the full number.
int64_t SequenceLength(const Node& node, AttentionOperand operand,
                       int64_t batch);
inline int64_t QueryLength(const Node& node, int64_t batch) {
  return SequenceLength(node, kQ, batch);
}
inline int64_t KeyLength(const Node& node, int64_t batch) {
  return SequenceLength(node, kK, batch);
}
// Whether the tensor has a row for each key, rather than for each query.
bool HasKeyRows(const Node& node, const Tensor& tensor);
// Returns how many of the tensor's rows each batch uses. For a page table,
// those are its entries.
Dims RowsByBatch(const Node& node, const Tensor& tensor);

// The half-open range of keys that one query attends to, after lengths,
// causality and windows are applied.
struct KeyRange {
  int64_t begin = 0;
  int64_t end = 0;
  bool empty() const { return end <= begin; }
};
// The diagonal band of scores that the op's attributes leave unmasked. A side
// without a limit is kUnbounded.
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

// Checks the constraints on lengths, windows, pages, biases and dropout. The
// node need not be valid, but q, k and v must have rank 4.
MaybeViolation CheckAttentionOptions(const Node& node);

// Returns the spec of the attention op with this name, with its attributes and
// binding filled in but without its functions.
OpSpec AttentionSpecWithBinding(const std::string& name);
// Whether the op changes its scores through the frontend's score_mod callback.
inline bool HasScoreModifier(const Op& op) {
  return op.HasOneOf("score_factor|soft_cap|score_term|score_causal");
}

// The members of attention's FamilySpec that other files define.
// engine/graph/family.h describes each.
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

// Presents attention's operands to the oracle one head at a time, with page
// tables resolved and the rows past a batch's length left out. It also declares
// the passes over one head and attention's other entry points.

#ifndef TENSORSIFT_ORACLE_ATTENTION_HEAD_H_
#define TENSORSIFT_ORACLE_ATTENTION_HEAD_H_

#include <array>
#include <cstdint>
#include <vector>

#include "engine/ops/attention.h"
#include "oracle/attention_constants.h"
#include "oracle/family.h"
#include "oracle/scatter.h"
#include "oracle/sums.h"

namespace tensorsift::oracle {

// The constants and operands that all heads of one attention op share.
struct AttentionSetting : AttentionConstants {
  explicit AttentionSetting(const Evaluation& of);

  // The number of query heads in all batches together.
  int64_t heads() const { return node.in[kQ]->dim[0] * node.in[kQ]->dim[1]; }

  const Evaluation& evaluation;
  const Node& node;
  // Indexed by AttentionOperand. The bounds cover any conversion that the plan
  // may make, and include MXFP8's block scales.
  std::vector<Bounds> operands;
  // The op's PositionSlopes, indexed by head.
  std::vector<double> position_slopes;
  // Whether a Scatter bounds the errors of o, dq, dk and dv. See
  // HasIndependentDraws.
  bool errors_scatter = false;
};

// One query head of one batch.
class AttentionHead {
 public:
  AttentionHead(const AttentionSetting& setting, int64_t index);

  const AttentionSetting& setting() const { return setting_; }
  int64_t rows() const { return rows_; }
  int64_t keys() const { return keys_; }

  // Returns the row-major position of this head's element (row, column) in
  // `tensor`, which may be broadcast over any axis or shared among heads.
  int64_t Position(const Tensor& tensor, int64_t row, int64_t column) const;

  // Returns this head's matrix of an operand. MXFP8's block scales are applied
  // to it, but FP8's per-tensor descales are not.
  IntervalMatrix Of(AttentionOperand operand) const;
  // Returns the scores as softmax receives them, a row for each query. A masked
  // score is minus infinity with no error. If the op has a score modifier,
  // `slopes` receives its derivative at each score, and 1 outside the band.
  IntervalMatrix Scores(IntervalMatrix* slopes = nullptr) const;
  // Returns the dropout mask, without dropout's scale: 1 where a probability is
  // kept and 0 where it is dropped. An element that the plan draws at random
  // and has not dumped may be anything from 0 to 1.
  IntervalMatrix Mask() const;
  // Returns the head's attention sink, an extra score that joins each row's
  // softmax. It is minus infinity if the op has no sink.
  Bound SinkScore() const;

 private:
  // Returns this head's part of `tensor`, expanded to the shape of the scores.
  IntervalMatrix Broadcast(const Tensor& tensor) const;
  // Applies the score modifier's factor and soft cap.
  void ApplyScoreModifier(IntervalMatrix& scores, IntervalMatrix* slopes) const;
  void MaskBlocks(const Tensor& mask, IntervalMatrix& scores) const;
  void AddBias(const Tensor& bias, IntervalMatrix& scores) const;
  void AddPositionBias(IntervalMatrix& scores) const;

  const AttentionSetting& setting_;
  const Node& node_;
  int64_t batch_;
  int64_t head_;
  int64_t rows_;
  int64_t keys_;
};

// One head's contribution to a result, with the radii of the worst case.
struct HeadShare : IntervalMatrix {
  // One for each element in row-major order, or none if the errors may add up.
  std::vector<Scatter> scatters;
};

// The results of the forward pass for one head.
struct HeadForward {
  // The output, with FP8's descales applied but not yet the scale of the
  // result.
  HeadShare o;
  IntervalMatrix weights;        // The probabilities, before dropout.
  std::vector<SoftmaxRow> rows;  // One for each query row.
};
HeadForward ForwardPass(const AttentionHead& head);

// One head's contributions to the gradients of q, k and v, of the bias and of
// the sink. They are computed from the o and the statistics that the op is
// given, as cuDNN's kernel must do, and not from a new forward pass.
struct HeadGradients {
  std::array<HeadShare, 3> qkv;
  IntervalMatrix bias;
  Bound sink;
};
HeadGradients BackwardPass(const AttentionHead& head);

// Attention's `shape_inputs`, `derive_inputs` and `cut`. See FamilyOracle.
void ShapeAttentionInputs(const Node& node, const InputDraft& draft);
void DeriveAttentionInputs(const Node& node, const InputDraft& draft);
void CutAttention(const CutRequest& wanted, Cut& cut);

}  // namespace tensorsift::oracle

#endif  // TENSORSIFT_ORACLE_ATTENTION_HEAD_H_

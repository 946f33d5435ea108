#ifndef TENSORSIFT_ORACLE_ATTENTION_HEAD_H_
#define TENSORSIFT_ORACLE_ATTENTION_HEAD_H_

// Attention's operands as the oracle sees them: one head at a time, with pages
// resolved and with the rows past a batch's length left out.

#include <array>
#include <cstdint>
#include <vector>

#include "engine/ops/attention.h"
#include "oracle/attention_constants.h"
#include "oracle/family.h"
#include "oracle/sums.h"

namespace tensorsift {

// What all heads share.
struct AttentionSetting : AttentionConstants {
  explicit AttentionSetting(const Evaluation& of);

  int64_t heads() const { return node.in[kQ]->dim[0] * node.in[kQ]->dim[1]; }

  const Evaluation& evaluation;
  const Node& node;
  std::vector<Bounds> operands;
};

class Head {
 public:
  Head(const AttentionSetting& setting, int64_t index);

  const AttentionSetting& setting() const { return setting_; }
  int64_t rows() const { return rows_; }
  int64_t keys() const { return keys_; }

  // Where this head's element lies in a tensor that is broadcast over, or
  // shared among, heads.
  int64_t Position(const Tensor& tensor, int64_t row, int64_t column) const;

  // As stored, but for MXFP8's scales: FP8's are not applied.
  IntervalMatrix Of(AttentionOperand operand) const;
  // Masked scores are -infinity, with no error.
  // `slopes` gets the score modifier's derivative, if there is one.
  IntervalMatrix Scores(IntervalMatrix* slopes = nullptr) const;
  // What dropout leaves of each probability, before its scale. A mask that has
  // yet to be drawn may be anything from 0 to 1.
  IntervalMatrix Mask() const;
  // -infinity when there is none.
  Bound Sink() const;

 private:
  IntervalMatrix Broadcast(const Tensor& tensor) const;
  void Modify(IntervalMatrix& scores, IntervalMatrix* slopes) const;
  void MaskBlocks(const Tensor& mask, IntervalMatrix& scores) const;
  void AddBias(const Tensor& bias, IntervalMatrix& scores) const;
  void AddSlope(double slope, IntervalMatrix& scores) const;

  const AttentionSetting& setting_;
  const Node& node_;
  int64_t batch_;
  int64_t head_;
  int64_t rows_;
  int64_t keys_;
};

struct Forward {
  IntervalMatrix o;  // With FP8's descales, but not the scale of the result.
  IntervalMatrix weights;  // The probabilities, before dropout.
  Bounds max;              // These are by row.
  Bounds sum_exp;
  Bounds stats;
};
Forward Attend(const Head& head);

// The head's shares of the gradients. They take o and stats as given, as the
// kernel must.
struct Backward {
  std::array<IntervalMatrix, 3> qkv;
  IntervalMatrix bias;
  Bound sink;
};
Backward Differentiate(const Head& head);

void ShapeAttentionInputs(const Node& node, const Draft& draft);
void DeriveAttentionInputs(const Node& node, const Draft& draft);

std::optional<Cut> CutAttention(const Wanted& wanted);

}  // namespace tensorsift

#endif  // TENSORSIFT_ORACLE_ATTENTION_HEAD_H_

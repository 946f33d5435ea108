#ifndef TENSORSIFT_ORACLE_ATTENTION_HEAD_H_
#define TENSORSIFT_ORACLE_ATTENTION_HEAD_H_

// Attention's operands as the oracle sees them: one head at a time, with pages
// resolved and with the rows past a batch's length left out.

#include <array>
#include <cstdint>
#include <vector>

#include "engine/graph/attention.h"
#include "oracle/family.h"
#include "oracle/sums.h"

namespace tensorsift {

// Scaling a score, adding its bias and taking its exponential, relative to the
// sizes involved.
inline constexpr double kScoreError = 0x1p-21;

// What FP8 attention multiplies by. They are all 1 in other attention.
struct Fp8Scales {
  std::array<double, 5> descale = {1, 1, 1, 1, 1};  // Of q, k, v, o and do.
  double p =
      1;  // Probabilities are rounded after this, and multiplied by `p_back`.
  double p_back = 1;
  double slope = 1;  // The same for the gradient of the scores.
  double slope_back = 1;
  std::array<double, 3> result = {1, 1, 1};
};

// What all heads share.
struct AttentionSetting {
  explicit AttentionSetting(const Evaluation& of);

  int64_t heads() const { return node.in[kQ]->dim[0] * node.in[kQ]->dim[1]; }
  // The one element of an input.
  double Scalar(const Tensor& tensor) const {
    return evaluation.Of(tensor)[0].value;
  }

  const Evaluation& evaluation;
  const Node& node;
  double scale;
  Accumulator accumulator;
  Fp8Scales fp8;
  std::vector<Bounds> operands;
  // Of the type that probabilities and their gradients are rounded to for the
  // next product.
  double rounding = 0;
  double underflow = 0;
  double highest = HUGE_VAL;
};

class Head {
 public:
  Head(const AttentionSetting& setting, int64_t index);

  const AttentionSetting& setting() const { return setting_; }
  int64_t rows() const { return rows_; }
  int64_t keys() const { return keys_; }

  // Where this head's element lies in a tensor that is stretched over, or
  // shared among, heads.
  int64_t Position(const Tensor& tensor, int64_t row, int64_t column) const;

  // As stored: FP8's scales are not applied.
  Balls Of(AttentionOperand operand) const;
  // Masked scores are -infinity, with no error.
  Balls Scores() const;
  // What dropout leaves of each probability, before its scale. A mask that has
  // yet to be drawn may be anything from 0 to 1.
  Balls Mask() const;
  double DropoutScale() const;
  // -infinity when there is none.
  Bound Sink() const;

 private:
  Balls Stretched(const Tensor& tensor) const;
  void AddBias(const Tensor& bias, Balls& scores) const;
  void AddAlibi(Balls& scores) const;

  const AttentionSetting& setting_;
  const Node& node_;
  int64_t batch_;
  int64_t head_;
  int64_t rows_;
  int64_t keys_;
};

struct Forward {
  Balls o;        // With FP8's descales, but not the scale of the result.
  Balls weights;  // The probabilities, before dropout.
  Bounds max;  // These are by row, and absent for a row without keys or a sink.
  Bounds sum_exp;
  Bounds stats;
};
Forward Attend(const Head& head);

// The head's shares of the gradients. They take o and stats as given, as the
// kernel must.
struct Backward {
  std::array<Balls, 3> qkv;
  Balls bias;
  Bound sink;
};
Backward Differentiate(const Head& head);

void ShapeAttentionInputs(const Node& node, const Draft& draft);
void DeriveAttentionInputs(const Node& node, const Draft& draft);

std::optional<Cut> CutAttention(const Wanted& wanted);
// Rows outside the cuts get a do of zero, and so add nothing to any gradient.
void DeriveAttentionInputsIn(const Node& node, const Draft& draft,
                             const std::vector<Cut>& cuts);

}  // namespace tensorsift

#endif  // TENSORSIFT_ORACLE_ATTENTION_HEAD_H_

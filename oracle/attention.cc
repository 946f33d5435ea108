#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "engine/graph/layout.h"
#include "oracle/family.h"
#include "oracle/sums.h"

namespace tensorsift {
namespace {

// Scaling a score, adding its bias and taking its exponential, relative to the
// sizes involved.
constexpr double kScoreError = 0x1p-21;

enum Operand : uint8_t { kQ, kK, kV, kO, kDo, kStats };

// The op's operands, one head at a time.
class Heads {
 public:
  explicit Heads(const Evaluation& evaluation)
      : evaluation_(evaluation),
        node_(evaluation.node),
        scale_(static_cast<float>(node_.op->Get("scale", 1.0))),
        accumulator_(evaluation, node_.op->compute) {
    for (int i = 0; i < std::ssize(node_.in); ++i) {
      operands_.push_back(i == kStats
                              ? evaluation.In(i)
                              : Multiplicand(evaluation, i, node_.op->compute));
    }
    // Probabilities and their gradients are rounded for the next product.
    for (const Tensor* tensor : {node_.in[kQ], node_.in[kV]}) {
      const NumberFormat& format = FormatOf(tensor->type);
      const bool tf32 = format.storage_bits == 32;
      rounding_ = std::max(rounding_,
                           tf32 ? 0x1p-10 : std::ldexp(1.0, -format.precision));
      underflow_ = std::max(
          {underflow_, 0x1p-126,
           std::ldexp(1.0, format.min_exponent - format.precision + 1)});
      highest_ = std::min(highest_, format.highest);
    }
  }

  int64_t count() const { return node_.in[kQ]->dim[0] * node_.in[kQ]->dim[1]; }

  // The first element of the head of `tensor` that serves this query head.
  int64_t FirstOf(const Tensor& tensor, int64_t head) const {
    const int64_t heads = node_.in[kQ]->dim[1];
    const int64_t batch = tensor.dim[0] == 1 ? 0 : head / heads;
    return (batch * tensor.dim[1] + head % heads / (heads / tensor.dim[1])) *
           tensor.dim[2] * tensor.dim[3];
  }

  struct Forward {
    Balls o;
    Eigen::VectorXd log_sum;
  };

  Forward Attend(int64_t head) const {
    const Balls scores = Scores(head);
    const Balls v = Of(kV, head);
    const Eigen::VectorXd top = scores.center.rowwise().maxCoeff();
    Matrix p = Exp(scores.center.colwise() - top);
    const Eigen::VectorXd sum = p.rowwise().sum();
    p.array().colwise() /= sum.array();

    // A score's error moves its own weight and the sum of all weights.
    const Eigen::ArrayXd drift = scores.radius.rowwise().maxCoeff().array() +
                                 kScoreError * (1 + top.array().abs());
    const Eigen::ArrayXd relative = (2 * drift).expm1() + 2 * rounding_ +
                                    static_cast<double>(p.cols() + 8) * 0x1p-23;
    const Matrix p_radius = (p.array().colwise() * relative) + underflow_;
    return {Product({p, p_radius}, v, accumulator_),
            top + sum.array().log().matrix()};
  }

  // The head's shares of dq, dk and dv. They take o and stats as given, as the
  // kernel must.
  std::vector<Balls> Differentiate(int64_t head) const {
    const Balls scores = Scores(head);
    const Eigen::VectorXd stats = Of(kStats, head).center;
    Balls p{Exp(scores.center.colwise() - stats), {}};
    const Matrix drift = scores.radius.array().colwise() +
                         kScoreError * (1 + stats.array().abs());
    p.radius =
        p.center.array() * (drift.array().expm1() + rounding_) + underflow_;

    const Balls d_o = Of(kDo, head);
    const Balls o = Of(kO, head);
    Balls slope = Product(d_o, Of(kV, head).Transposed(), accumulator_);
    for (int64_t row = 0; row < o.center.rows(); ++row) {
      const Balls mean = Product(
          {d_o.center.row(row), d_o.radius.row(row)},
          {o.center.row(row).transpose(), o.radius.row(row).transpose()},
          accumulator_);
      slope.center.row(row).array() -= mean.center(0, 0);
      slope.radius.row(row).array() += mean.radius(0, 0);
    }
    // The gradient of the scores is rounded before or after it is scaled.
    const Matrix size =
        (p.center + p.radius)
            .cwiseProduct(slope.center.cwiseAbs() + slope.radius);
    Balls d_s{scale_ * p.center.cwiseProduct(slope.center), {}};
    d_s.radius = std::abs(scale_) * (1 + 2 * rounding_) * size.array() -
                 d_s.center.array().abs() + underflow_ * (1 + std::abs(scale_));
    if (size.maxCoeff() * std::max(std::abs(scale_), 1.0) > highest_)
      d_s.radius.setConstant(HUGE_VAL);
    return {Product(d_s, Of(kK, head), accumulator_),
            Product(d_s.Transposed(), Of(kQ, head), accumulator_),
            Product(p.Transposed(), d_o, accumulator_)};
  }

  double rounding() const { return rounding_; }

 private:
  // Eigen's vectorised exponential does not reach 0 for a masked score.
  static Matrix Exp(const Matrix& x) {
    return (x.array() == -HUGE_VAL).select(0, x.array().exp());
  }

  Balls Of(Operand operand, int64_t head) const {
    const Tensor& tensor = *node_.in[operand];
    return Balls::From(operands_[operand], FirstOf(tensor, head), tensor.dim[2],
                       tensor.dim[3]);
  }

  // Masked scores are -infinity, with no error.
  Balls Scores(int64_t head) const {
    Balls scores =
        Product(Of(kQ, head), Of(kK, head).Transposed(), accumulator_);
    scores.center *= scale_;
    scores.radius = std::abs(scale_) * scores.radius +
                    kScoreError * scores.center.cwiseAbs();
    const int64_t rows = scores.center.rows();
    const int64_t columns = scores.center.cols();
    if (const Tensor* tensor = node_.Attached("bias")) {
      const Balls bias =
          Balls::From(evaluation_.Of(*tensor), FirstOf(*tensor, head),
                      tensor->dim[2], tensor->dim[3]);
      const Matrix radius = bias.radius + kScoreError * bias.center.cwiseAbs();
      scores.center += bias.center.replicate(rows / tensor->dim[2],
                                             columns / tensor->dim[3]);
      scores.radius +=
          radius.replicate(rows / tensor->dim[2], columns / tensor->dim[3]);
    }
    if (node_.op->Get("causal", false)) {
      for (int64_t row = 0; row < std::min(rows, columns); ++row) {
        scores.center.row(row).tail(columns - row - 1).setConstant(-HUGE_VAL);
        scores.radius.row(row).tail(columns - row - 1).setZero();
      }
    }
    return scores;
  }

  const Evaluation& evaluation_;
  const Node& node_;
  double scale_;
  Accumulator accumulator_;
  std::vector<Bounds> operands_;
  double rounding_ = 0;
  double underflow_ = 0;
  double highest_ = HUGE_VAL;
};

// Query heads that share a key head may round their shares before adding them.
void AddShare(const Balls& share, double rounding, int64_t first,
              Bounds& total) {
  for (int64_t i = 0; i < share.center.size(); ++i) {
    Bound& sum = total[first + i];
    const double value = share.center.data()[i];
    const double radius = share.radius.data()[i];
    sum = Bound::Around(
        sum.value + value,
        sum.radius() + radius + rounding * (std::abs(value) + radius));
  }
}

std::vector<Bounds> EvaluateAttention(const Evaluation& evaluation) {
  const Node& node = evaluation.node;
  const Heads heads(evaluation);
  std::vector<Bounds> results;
  results.reserve(node.out.size());
  for (const Tensor* tensor : node.out)
    results.emplace_back(ElementCount(tensor->dim));
  for (int64_t head = 0; head < heads.count(); ++head) {
    if (node.op->name == "sdpa") {
      heads.Attend(head).o.WriteTo(results[0],
                                   heads.FirstOf(*node.out[0], head));
      continue;
    }
    const std::vector<Balls> shares = heads.Differentiate(head);
    for (size_t i = 0; i < shares.size(); ++i) {
      const bool shared = node.out[i]->dim[1] != node.in[kQ]->dim[1];
      AddShare(shares[i], shared ? 2 * heads.rounding() : 0,
               heads.FirstOf(*node.out[i], head), results[i]);
    }
  }
  return results;
}

void ShapeInputs(const Node& node, const Draft& draft) {
  constexpr double kExtremeScore = 120;
  const Pattern pattern = draft.data.pattern;
  const double scale = node.op->Get("scale", 1.0);
  const bool extreme =
      (pattern == Pattern::kLowLogits || pattern == Pattern::kHighLogits) &&
      scale != 0;
  for (Operand operand : {kQ, kK}) {
    std::vector<double>* values = draft.Generated(*node.in[operand]);
    if (values == nullptr) continue;
    if (extreme) {
      const bool opposed =
          operand == kK && (pattern == Pattern::kLowLogits) == (scale > 0);
      const double size =
          std::sqrt(kExtremeScore / (std::abs(scale) *
                                     static_cast<double>(node.in[kQ]->dim[3])));
      for (double& value : *values)
        value = (opposed ? -size : size) * (1 + value / 32);
    } else if (pattern == Pattern::kIntegers) {
      // With larger scores one key would take all the weight, and hide the
      // rest.
      const double limit = operand == kQ ? 2 : 1;
      for (double& value : *values) value = std::clamp(value, -limit, limit);
    }
  }
}

// The backward pass is given the forward pass's output and statistics.
void DeriveInputs(const Node& node, const Draft& draft) {
  if (node.op->name == "sdpa") return;
  std::vector<Bounds> tensors(draft.inputs.size());
  for (const Tensor* tensor : node.Operands()) {
    const int index = draft.topology.IndexOf(*tensor);
    // An operand that another op computes is not known yet.
    if (draft.inputs[index].empty()) return;
    tensors[index].resize(draft.inputs[index].size());
    std::ranges::transform(draft.inputs[index], tensors[index].begin(),
                           Bound::Exactly);
  }
  const Numerics numerics;
  const Evaluation evaluation{node, numerics, draft.topology, tensors};
  const Heads heads(evaluation);
  for (int64_t head = 0; head < heads.count(); ++head) {
    const Heads::Forward forward = heads.Attend(head);
    if (std::vector<double>* o = draft.Generated(*node.in[kO])) {
      std::copy_n(forward.o.center.data(), forward.o.center.size(),
                  o->begin() + heads.FirstOf(*node.in[kO], head));
    }
    if (std::vector<double>* stats = draft.Generated(*node.in[kStats])) {
      std::ranges::copy(forward.log_sum,
                        stats->begin() + heads.FirstOf(*node.in[kStats], head));
    }
  }
}

}  // namespace

FamilyOracle AttentionOracle() {
  return {EvaluateAttention, ShapeInputs, DeriveInputs};
}

}  // namespace tensorsift

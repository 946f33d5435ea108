// Puts the heads' results together.

#include <algorithm>
#include <cmath>
#include <map>

#include "engine/graph/layout.h"
#include "oracle/attention_head.h"

namespace tensorsift {

namespace {

// A subnormal is rounded by up to this, however small it is.
constexpr double kSmallestF16 = 0x1p-24;

// A bound on the largest magnitude among some elements.
class Largest {
 public:
  void Add(const Bound& bound) {
    if (bound.absent()) return;
    const double size = std::abs(bound.value);
    bound_ = bound.finite() && bound_.finite()
                 ? Bound{std::max(bound_.value, size),
                         std::max(bound_.low, size - bound.radius()),
                         std::max(bound_.high, size + bound.radius())}
                 : Bound::Undefined();
  }
  void Add(const Balls& balls) {
    for (int64_t i = 0; i < balls.center.size(); ++i)
      Add(Bound::Around(balls.center.data()[i], balls.radius.data()[i]));
  }
  const Bound& bound() const { return bound_; }

 private:
  Bound bound_;
};

class Results {
 public:
  explicit Results(const AttentionSetting& setting)
      : setting_(setting), node_(setting.node) {
    for (const Tensor* tensor : node_.out)
      results_[tensor].assign(ElementCount(tensor->dim), Bound::Absent());
  }

  void AddForward(const Head& head) {
    const Forward forward = Attend(head);
    AddShare(head, node_.out[0], forward.o, 0);
    for (int64_t row = 0; row < head.rows(); ++row) {
      if (forward.stats[row].absent()) LeaveOut(head, row);
      for (const auto& [name, values] : {std::pair("stats", &forward.stats),
                                         {"max", &forward.max},
                                         {"sum_exp", &forward.sum_exp}}) {
        if (const Tensor* tensor = node_.Result(name))
          results_[tensor][head.Position(*tensor, row, 0)] = (*values)[row];
      }
    }

    AddMask(head);
  }

  void AddBackward(const Head& head) {
    const Backward backward = Differentiate(head);
    const bool fp8 = IsFp8Attention(*node_.op);
    for (size_t i = 0; i < backward.qkv.size(); ++i) {
      // Query heads that share a key head may round their shares before adding
      // them.
      const bool shared = node_.out[i]->dim[1] != node_.in[kQ]->dim[1];
      AddShare(
          head, node_.out[i], backward.qkv[i],
          shared ? 2 * std::min(setting_.rounding, 0x1p-8) : 0,
          shared && node_.out[i]->type == DataType::kF16 ? kSmallestF16 : 0);
    }
    if (head.Sink().value == -HUGE_VAL) {
      const Matrix scores = head.Scores().center;
      for (int64_t row = 0; row < head.rows(); ++row) {
        if ((scores.row(row).array() == -HUGE_VAL).all()) LeaveOut(head, row);
      }
    }
    if (const Tensor* dbias = node_.Result("dbias"))
      AddShare(head, dbias, backward.bias, 0x1p-20);
    if (const Tensor* dsink = node_.Result("dsink"))
      AddShare(head, dsink,
               {Matrix::Constant(1, 1, backward.sink.value),
                Matrix::Constant(1, 1, backward.sink.radius())},
               0x1p-20);
    if (fp8) largest_inner_.Add(backward.bias.Scaled(setting_.scale));
    AddMask(head);
  }

  std::vector<Bounds> Finish() {
    if (IsFp8Attention(*node_.op)) FinishFp8();
    if (const Tensor* dump = node_.Result("mask_dump"))
      CheckKeptShare(results_[dump]);
    std::vector<Bounds> results;
    results.reserve(node_.out.size());
    for (const Tensor* tensor : node_.out)
      results.push_back(std::move(results_[tensor]));
    return results;
  }

 private:
  void AddShare(const Head& head, const Tensor* tensor, const Balls& share,
                double rounding, double underflow = 0) {
    Bounds& total = results_[tensor];
    for (int64_t row = 0; row < share.center.rows(); ++row) {
      for (int64_t column = 0; column < share.center.cols(); ++column) {
        Bound& sum = total[head.Position(*tensor, row, column)];
        if (sum.absent()) sum = Bound::Exactly(0);
        const double value = share.center(row, column);
        const double radius = share.radius(row, column);
        sum = Bound::Around(sum.value + value,
                            sum.radius() + radius +
                                rounding * (std::abs(value) + radius) +
                                underflow);
      }
    }
  }

  // A row without keys has no softmax, and so no o or dq.
  void LeaveOut(const Head& head, int64_t row) {
    const Tensor& tensor = *node_.out[0];
    std::fill_n(results_[&tensor].begin() + head.Position(tensor, row, 0),
                tensor.dim[3], Bound::Absent());
  }

  // Kernels skip masked scores, and dump nothing for them.
  void AddMask(const Head& head) {
    const Tensor* dump = node_.Result("mask_dump");
    if (dump == nullptr) return;
    const Matrix scores = head.Scores().center;
    const Balls mask = head.Mask();
    const bool drawn = !setting_.evaluation.Of(*dump).empty();
    for (int64_t row = 0; row < head.rows(); ++row) {
      for (int64_t key = 0; key < head.keys(); ++key) {
        if (scores(row, key) == -HUGE_VAL) continue;
        results_[dump][head.Position(*dump, row, key)] =
            drawn ? Bound::Exactly(std::ceil(mask.center(row, key)))
                  : Bound{1, 0, 1};
      }
    }
  }

  // A mask that keeps far too many or too few is expected to hold its
  // probability, which no element can.
  void CheckKeptShare(Bounds& mask) const {
    constexpr double kDeviations = 8;
    constexpr double kThresholdStep = 1.0 / 256;
    const double keep = 1 - node_.op->Get("dropout", 0.0);
    const auto count =
        static_cast<double>(std::ranges::count_if(mask, &Bound::exact));
    const auto kept =
        static_cast<double>(std::ranges::count(mask, 1.0, &Bound::low));
    if (std::abs(kept - keep * count) <=
        kDeviations * std::sqrt(count) / 2 + kThresholdStep * count)
      return;
    std::ranges::replace_if(mask, &Bound::exact, Bound::Exactly(keep));
  }

  // The largest magnitudes are taken before the results are scaled.
  void FinishFp8() {
    const bool backward = IsBackward(*node_.op);
    for (size_t i = 0; i < (backward ? 3 : 1); ++i) {
      Largest largest;
      const double scale = setting_.fp8.result[i];
      for (Bound& bound : results_[node_.out[i]]) {
        largest.Add(bound);
        if (!bound.absent())
          bound = Bound::Around(
              bound.value * scale,
              (bound.radius() + kScoreError * std::abs(bound.value)) *
                  std::abs(scale));
      }
      results_[node_.out[backward ? 3 + i : 2]] = {largest.bound()};
    }
    // Of the largest weight, NVIDIA does not say whether it has been divided by
    // the sum.
    results_[node_.out[backward ? 6 : 1]] = {backward ? largest_inner_.bound()
                                                      : Bound::Absent()};
  }

  const AttentionSetting& setting_;
  const Node& node_;
  std::map<const Tensor*, Bounds> results_;
  Largest largest_inner_;  // Of the scores' gradient.
};

std::vector<Bounds> EvaluateAttention(const Evaluation& evaluation) {
  const AttentionSetting setting(evaluation);
  Results results(setting);
  for (int64_t index = 0; index < setting.heads(); ++index) {
    const Head head(setting, index);
    if (IsBackward(*evaluation.node.op)) {
      results.AddBackward(head);
    } else {
      results.AddForward(head);
    }
  }
  return results.Finish();
}

}  // namespace

FamilyOracle AttentionOracle() {
  return {EvaluateAttention, ShapeAttentionInputs, DeriveAttentionInputs,
          CutAttention, DeriveAttentionInputsIn};
}

}  // namespace tensorsift

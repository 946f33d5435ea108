// The oracle for attention. It evaluates one head at a time, and assembles the
// heads' results into the op's result tensors.

#include <algorithm>
#include <cmath>
#include <map>

#include "engine/graph/layout.h"
#include "oracle/attention_head.h"

namespace tensorsift::oracle {

namespace {

// Collects the bounds of all result tensors of one attention op as its heads
// are evaluated.
class AttentionResults {
 public:
  explicit AttentionResults(const AttentionSetting& setting)
      : setting_(setting), node_(setting.node) {
    for (const Tensor* tensor : node_.out)
      results_[tensor].assign(ElementCount(tensor->dim),
                              setting.PaddingOf(node_, *tensor));
  }

  void AddForward(const AttentionHead& head) {
    const HeadForward forward = ForwardPass(head);
    AddShare(head, node_.out[0], forward.o, {});
    AddScatters(head, node_.out[0], forward.o);
    for (int64_t row = 0; row < head.rows(); ++row) {
      const SoftmaxRow& softmax = forward.rows[row];
      for (const auto& [name, bound] :
           {std::pair("stats", softmax.Stats(setting_.stats_scale)),
            {"max", softmax.Max()},
            {"sum_exp", softmax.SumExp()}}) {
        if (const Tensor* tensor = node_.Result(name))
          results_[tensor][head.Position(*tensor, row, 0)] = bound;
      }
    }
    if (setting_.is_fp8) AddToInnerAmax(forward.weights);
    AddMask(head);
  }

  void AddBackward(const AttentionHead& head) {
    const HeadGradients backward = BackwardPass(head);
    for (size_t i = 0; i < backward.qkv.size(); ++i) {
      AddShare(head, node_.out[i], backward.qkv[i],
               setting_.GradientRounding(node_, i));
      AddScatters(head, node_.out[i], backward.qkv[i]);
    }
    if (const Tensor* dbias = node_.Result("dbias"))
      AddShare(head, dbias, backward.bias, kBiasShareRounding);
    if (const Tensor* dsink = node_.Result("dsink"))
      AddShare(head, dsink,
               IntervalMatrix::Constant(1, 1, backward.sink.value,
                                        backward.sink.radius()),
               kBiasShareRounding);
    if (setting_.is_fp8) AddToInnerAmax(backward.bias.Scaled(setting_.scale));
    AddMask(head);
  }

  std::vector<Bounds> Finish() {
    for (const auto& [tensor, scatters] : scatters_) {
      Bounds& total = results_[tensor];
      std::ranges::transform(scatters, total, total.begin(),
                             &Scatter::Tightened);
    }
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
  // Adds one head's contribution to `tensor`. Several heads contribute to the
  // same element when they share keys, values, a bias or a sink.
  void AddShare(const AttentionHead& head, const Tensor* tensor,
                const IntervalMatrix& share, const ShareRounding& rounding) {
    Bounds& total = results_[tensor];
    for (int64_t row = 0; row < share.center.rows(); ++row) {
      for (int64_t column = 0; column < share.center.cols(); ++column) {
        Bound& sum = total[head.Position(*tensor, row, column)];
        sum = rounding.Add(sum, share.center(row, column),
                           share.radius(row, column));
      }
    }
  }

  // The heads that share an element have draws of their own, so one Scatter
  // takes the terms of them all.
  void AddScatters(const AttentionHead& head, const Tensor* tensor,
                   const HeadShare& share) {
    if (share.scatters.empty()) return;
    std::vector<Scatter>& total = scatters_[tensor];
    total.resize(ElementCount(tensor->dim));
    const int64_t first = head.Position(*tensor, 0, 0);
    for (int64_t i = 0; i < std::ssize(share.scatters); ++i)
      total[first + i].Add(share.scatters[i]);
  }

  // Includes a head's probabilities, or the gradient of its scores, in the
  // largest magnitude that FP8 attention reports for them.
  void AddToInnerAmax(const IntervalMatrix& inner) {
    for (int64_t i = 0; i < inner.center.size(); ++i)
      largest_inner_.Add(
          Bound::Around(inner.center.data()[i], inner.radius.data()[i]));
  }

  // Fills in the head's part of the dumped dropout mask. cuDNN's kernels skip
  // masked scores and dump nothing for them, so those elements stay absent.
  void AddMask(const AttentionHead& head) {
    const Tensor* dump = node_.Result("mask_dump");
    if (dump == nullptr) return;
    const Matrix scores = head.Scores().center;
    const IntervalMatrix mask = head.Mask();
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

  // Makes the comparison fail if the dumped dropout mask keeps implausibly many
  // or few weights. Each element is then expected to equal the probability of
  // being kept, which neither 0 nor 1 does.
  void CheckKeptShare(Bounds& mask) const {
    const double keep = 1 - node_.op->Get("dropout", 0.0);
    const auto count =
        static_cast<double>(std::ranges::count_if(mask, &Bound::exact));
    const auto kept =
        static_cast<double>(std::ranges::count(mask, 1.0, &Bound::low));
    if (IsPlausibleShare(kept, count, keep)) return;
    std::ranges::replace_if(mask, &Bound::exact, Bound::Exactly(keep));
  }

  // Computes the amax (largest magnitude) of each FP8 result, and then
  // multiplies the result by its scale. An amax is of the unscaled values.
  void FinishFp8() {
    const bool backward = IsBackward(*node_.op);
    for (size_t i = 0; i < (backward ? 3 : 1); ++i) {
      Amax largest;
      const double scale = setting_.fp8.result[i];
      for (Bound& bound : results_[node_.out[i]]) {
        largest.Add(bound);
        bound = ScaledResult(bound, scale);
      }
      results_[AmaxOf(node_, i)] = {largest.bound()};
    }
    if (const Tensor* amax = InnerAmaxOf(node_))
      results_[amax] = {backward
                            ? largest_inner_.bound()
                            : setting_.AmaxOfWeights(largest_inner_.bound())};
  }

  const AttentionSetting& setting_;
  const Node& node_;
  std::map<const Tensor*, Bounds> results_;
  std::map<const Tensor*, std::vector<Scatter>> scatters_;
  // The largest magnitude among the probabilities or, in a backward pass, in
  // the gradient of the scores.
  Amax largest_inner_;
};

std::vector<Bounds> EvaluateAttention(const Evaluation& evaluation) {
  const AttentionSetting setting(evaluation);
  AttentionResults results(setting);
  for (int64_t index = 0; index < setting.heads(); ++index) {
    const AttentionHead head(setting, index);
    if (IsBackward(*evaluation.node.op)) {
      results.AddBackward(head);
    } else {
      results.AddForward(head);
    }
  }
  return results.Finish();
}

}  // namespace

template <>
FamilyOracle MakeOracle<Family::kAttention>() {
  return {EvaluateAttention,
          ShapeAttentionInputs,
          DeriveAttentionInputs,
          CutAttention,
          {Pattern::kLowLogits, Pattern::kHighLogits, Pattern::kMasked},
          [](const Node& node) {
            return std::max(KeyCount(node), node.in[kQ]->dim[2]);
          }};
}

}  // namespace tensorsift::oracle

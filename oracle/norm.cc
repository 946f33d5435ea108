// The oracle for normalisations (batch, layer, instance and RMS norms), their
// gradients, and the ops that compute batch norm in steps.

#include "engine/ops/norm.h"

#include <cmath>
#include <map>

#include "engine/graph/layout.h"
#include "oracle/family.h"
#include "oracle/indexing.h"
#include "oracle/norm_formulas.h"

namespace tensorsift::oracle {

namespace {

// The element count that bn_finalize is given with its generated sums.
constexpr double kGeneratedCount = 64;

// Evaluates one op of the norm family. A group is a set of elements of x that
// share one mean and one variance.
class NormEvaluator {
 public:
  explicit NormEvaluator(const Evaluation& evaluation)
      : evaluation_(evaluation),
        node_(evaluation.node),
        parts_(NormPartsOf(node_)),
        group_of_(BroadcastIndices(StatisticsShape(node_), parts_.x->dim)),
        scale_of_(parts_.scale == nullptr
                      ? group_of_
                      : BroadcastIndices(parts_.scale->dim, parts_.x->dim)),
        groups_(ElementCount(StatisticsShape(node_))),
        centres_(!node_.op->name.starts_with("rmsnorm")) {}

  std::vector<Bounds> Evaluate() {
    const std::string& name = node_.op->name;
    if (name == "genstats") {
      SumByChannel();
    } else if (name == "bn_finalize") {
      FinalizeSums();
    } else if (parts_.dy != nullptr) {
      Differentiate();
    } else {
      Normalise();
    }
    std::vector<Bounds> results;
    results.reserve(node_.out.size());
    for (const Tensor* tensor : node_.out)
      results.push_back(std::move(results_[tensor]));
    return results;
  }

 private:
  // The sum of one group's elements, and the sum of their squares.
  struct GroupSums {
    IntervalSum sum;
    IntervalSum squares;
  };

  std::vector<GroupSums> SumGroups() const {
    std::vector<GroupSums> groups(groups_);
    for (int64_t i = 0; i < elements(); ++i) {
      const Interval x = At(parts_.x, i);
      groups[group_of_[i]].sum.Add(x);
      groups[group_of_[i]].squares.Add(x * x);
    }
    return groups;
  }

  // Returns the mean and the variance of each group of x.
  std::vector<Moments> MeasureMoments() const {
    std::vector<Moments> moments;
    moments.reserve(groups_);
    for (const auto& [sum, squares] : SumGroups())
      moments.push_back(MomentsOf(sum, squares, centres_));
    return moments;
  }

  int64_t elements() const { return std::ssize(group_of_); }
  double group_size() const {
    return static_cast<double>(elements()) / static_cast<double>(groups_);
  }

  // Returns an operand's element in the compute type, or 0 if `tensor` is null
  // because the op lacks that operand.
  Interval At(const Tensor* tensor, int64_t index) const {
    if (tensor == nullptr) return {};
    return NormOperand(evaluation_.Of(*tensor)[index], node_.op->compute);
  }

  // Appends the next element to a result. Does nothing if `tensor` is null
  // because the op lacks that result.
  void Append(const Tensor* tensor, const Interval& interval) {
    if (tensor != nullptr) results_[tensor].push_back(interval.bound());
  }

  void Normalise() {
    const bool given = parts_.inv_variance != nullptr;
    const bool always_saves = node_.spec->outputs > 1;
    const std::vector<Moments> moments =
        given ? std::vector<Moments>() : MeasureMoments();
    std::vector<Interval> means;
    std::vector<Interval> inverses;
    for (int64_t group = 0; group < groups_; ++group) {
      means.push_back(given ? At(parts_.mean, group) : moments[group].mean);
      const Interval spread =
          given ? At(parts_.inv_variance, group) : moments[group].variance;
      inverses.push_back(parts_.epsilon == nullptr
                             ? spread
                             : InverseRoot(spread + At(parts_.epsilon, 0)));
      Append(always_saves ? node_.out[1] : node_.Result("mean"), means.back());
      Append(always_saves ? node_.out[2] : node_.Result("inv_variance"),
             inverses.back());
      if (!given) UpdateRunning(group, moments[group], group_size());
    }
    for (int64_t i = 0; i < elements(); ++i) {
      Append(node_.out[0], Standardised(At(parts_.x, i), means[group_of_[i]],
                                        inverses[group_of_[i]]) *
                                   At(parts_.scale, scale_of_[i]) +
                               At(parts_.bias, scale_of_[i]));
    }
  }

  // Appends a group's next running mean and variance, if the op keeps them.
  void UpdateRunning(int64_t group, const Moments& moments, double count) {
    if (node_.Attached("momentum") == nullptr) return;
    const Interval momentum = At(node_.Attached("momentum"), 0);
    Append(node_.Result("next_mean"),
           RunningAverage(At(node_.Attached("running_mean"), group),
                          moments.mean, momentum));
    results_[node_.Result("next_variance")].push_back(
        NextVariance(At(node_.Attached("running_variance"), group), moments,
                     count, momentum));
  }

  // Evaluates genstats: the sum and the sum of squares of each channel.
  void SumByChannel() {
    for (const auto& [sum, squares] : SumGroups()) {
      Append(node_.out[0], sum.Total());
      Append(node_.out[1], squares.Total());
    }
  }

  // Evaluates bn_finalize, which turns each channel's sums into statistics and
  // into the scale and bias that normalise the channel.
  void FinalizeSums() {
    const double count = At(parts_.count, 0).value;
    for (int64_t group = 0; group < groups_; ++group) {
      const auto [mean, variance] =
          MomentsOf(At(parts_.x, group), At(parts_.squares, group), count);
      const Interval inverse = InverseRoot(variance + At(parts_.epsilon, 0));
      const Interval scale = At(parts_.scale, group) * inverse;
      Append(node_.out[0], scale);
      Append(node_.out[1], At(parts_.bias, group) - mean * scale);
      Append(node_.out[2], mean);
      Append(node_.out[3], inverse);
      UpdateRunning(group, {mean, variance}, count);
    }
  }

  // Evaluates a backward pass. It uses the mean and inverse deviation that the
  // op is given, as cuDNN's kernel must, and does not recompute them from x.
  void Differentiate() {
    const auto standardised = [&](int64_t i) {
      return Standardised(At(parts_.x, i), At(parts_.mean, group_of_[i]),
                          At(parts_.inv_variance, group_of_[i]));
    };
    const auto scaled = [&](int64_t i) {
      return At(parts_.dy, i) * At(parts_.scale, scale_of_[i]);
    };
    std::vector<IntervalSum> dscale(ElementCount(parts_.scale->dim));
    std::vector<IntervalSum> dbias(dscale.size());
    std::vector<IntervalSum> shift(groups_);
    std::vector<IntervalSum> stretch(groups_);
    for (int64_t i = 0; i < elements(); ++i) {
      dscale[scale_of_[i]].Add(At(parts_.dy, i) * standardised(i));
      dbias[scale_of_[i]].Add(At(parts_.dy, i));
      shift[group_of_[i]].Add(centres_ ? scaled(i) : Interval());
      stretch[group_of_[i]].Add(scaled(i) * standardised(i));
    }
    const bool gives_dx = node_.op->name != "dbn_weight";
    const size_t first = gives_dx ? 1 : 0;
    for (const IntervalSum& sum : dscale)
      Append(node_.out[first], sum.TotalViaMean());
    for (const IntervalSum& sum : dbias)
      Append(first + 1 < node_.out.size() ? node_.out[first + 1] : nullptr,
             sum.TotalViaMean());
    for (int64_t i = 0; gives_dx && i < elements(); ++i) {
      const int64_t group = group_of_[i];
      Append(node_.out[0], At(parts_.inv_variance, group) *
                               (scaled(i) - shift[group].Mean() -
                                standardised(i) * stretch[group].Mean()));
    }
    for (int64_t group = 0; !gives_dx && group < groups_; ++group) {
      const std::array<Interval, 3> factors = DxCoefficients(
          At(parts_.mean, group), At(parts_.inv_variance, group),
          At(parts_.scale, group), shift[group].Mean(), stretch[group].Mean());
      for (size_t i = 0; i < factors.size(); ++i)
        Append(node_.out[2 + i], factors[i]);
    }
  }

  const Evaluation& evaluation_;
  const Node& node_;
  NormParts parts_;
  // For each element of x, its group and its position in the scale tensor.
  std::vector<int64_t> group_of_;
  std::vector<int64_t> scale_of_;
  int64_t groups_;
  // Whether the mean is subtracted, which it is in all but RMS norms.
  bool centres_;
  std::map<const Tensor*, Bounds> results_;
};

std::vector<Bounds> EvaluateNorm(const Evaluation& evaluation) {
  return NormEvaluator(evaluation).Evaluate();
}

// Whether the op is a pass of batch norm whose sums are so long that their
// bounds are wider than their values if the terms cancel.
bool IsLongBatchNorm(const Node& node) {
  constexpr int64_t kLongGroup = 4096;
  return (node.op->name == "batchnorm" ||
          node.op->name == "batchnorm_backward") &&
         ElementCount(NormPartsOf(node).x->dim) >
             kLongGroup * ElementCount(StatisticsShape(node));
}

// Makes x positive, and dy a positive function of x that is not linear. Then
// neither the mean nor any gradient is near 0.
void KeepSumsFromCancelling(const NormParts& parts, const InputDraft& draft) {
  const Tensor* dy = parts.dy;
  for (const Node& other : draft.topology.nodes()) {
    if (other.out[0] == dy && other.op->name == "relu_bwd") dy = other.in[0];
  }
  for (const Tensor* tensor : {parts.x, dy}) {
    draft.DrawAs(tensor, Draws::Kind::kUniform, parts.x);
    draft.Edit(tensor, {InputEdit::Kind::kMagnitude, 0, 1});
  }
  draft.Edit(dy, {InputEdit::Kind::kClamp, 1});
}

void ShapeNormInputs(const Node& node, const InputDraft& draft) {
  const NormParts parts = NormPartsOf(node);
  if (draft.data.pattern == Pattern::kSparse && IsLongBatchNorm(node))
    KeepSumsFromCancelling(parts, draft);
  draft.Fill(parts.epsilon, kNormEpsilon);
  draft.Fill(parts.count, kGeneratedCount);
  draft.Fill(node.Attached("momentum"), 0.25);
  for (const Tensor* tensor :
       {node.Attached("running_variance"), parts.inv_variance})
    draft.Edit(tensor, {InputEdit::Kind::kMagnitude, 0, 1});
  // A sum of squares this large keeps the variance that bn_finalize derives
  // from it positive.
  draft.Edit(parts.squares, {InputEdit::Kind::kMagnitude, 1, 8});
}

// Computes the mean and inverse deviation that a backward pass takes as inputs
// from the values of its x.
void DeriveNormInputs(const Node& node, const InputDraft& draft) {
  const NormParts parts = NormPartsOf(node);
  if (parts.dy == nullptr ||
      draft.inputs[draft.topology.IndexOf(*parts.x)].empty())
    return;
  // The sums are plain doubles, because x may be too large to hold a Bound for
  // each element.
  const Dims shape = StatisticsShape(node);
  std::vector<double> sums(ElementCount(shape));
  std::vector<double> squares(sums.size());
  const double* next = draft.inputs[draft.topology.IndexOf(*parts.x)].data();
  for (int64_t group : BroadcastIndices(shape, parts.x->dim)) {
    const double x =
        Interval::From(Bound::Exactly(*next++), node.op->compute).value;
    sums[group] += x;
    squares[group] += x * x;
  }
  const double count = static_cast<double>(ElementCount(parts.x->dim)) /
                       static_cast<double>(sums.size());
  const auto mean = [&](int64_t i, double /*drawn*/) {
    return parts.mean == nullptr ? 0 : sums[i] / count;
  };
  draft.Rewrite(parts.mean, mean);
  draft.Rewrite(parts.inv_variance, [&](int64_t i, double) {
    return 1 / std::sqrt(squares[i] / count - mean(i, 0) * mean(i, 0) +
                         kNormEpsilon);
  });
}

// An element of the scale's or the bias's gradient depends on all elements of x
// that share that scale. Any other result depends on whole groups of elements
// that are normalised together.
void CutNorm(const CutRequest& wanted, Cut& cut) {
  const Node& node = wanted.node;
  const NormParts parts = NormPartsOf(node);
  const Dims kept = parts.dy != nullptr && wanted.result > 0
                        ? parts.scale->dim
                        : StatisticsShape(node);
  Box frame = Box::Whole(parts.x->dim);
  for (size_t axis = 0; axis < kept.size(); ++axis) {
    if (kept[axis] > 1) frame.CopyAxis(axis, wanted.box, axis);
  }
  cut.Follow(frame);
}

}  // namespace

template <>
FamilyOracle MakeOracle<Family::kNorm>() {
  return {.evaluate = EvaluateNorm,
          .shape_inputs = ShapeNormInputs,
          .derive_inputs = DeriveNormInputs,
          .cut = CutNorm,
          .gains_from_sparse = IsLongBatchNorm};
}

}  // namespace tensorsift::oracle

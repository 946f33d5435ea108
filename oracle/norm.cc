#include "engine/graph/norm.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "engine/graph/layout.h"
#include "oracle/ball.h"
#include "oracle/family.h"
#include "oracle/indexing.h"

namespace tensorsift {

namespace {

constexpr double kEpsilon = 0x1p-10;
constexpr double kCount = 64;  // Of the elements behind generated sums.

// Kernels multiply up to three operands in an order of their own, which past
// this may overflow f32.
constexpr double kLargestFactor = 0x1p42;

struct Moments {
  Ball mean;
  Ball variance;
};

class Norm {
 public:
  explicit Norm(const Evaluation& evaluation)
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
  std::vector<Moments> Measure() const {
    std::vector<BallSum> sums(groups_);
    std::vector<BallSum> squares(groups_);
    for (int64_t i = 0; i < elements(); ++i) {
      const Ball x = At(parts_.x, i);
      sums[group_of_[i]].Add(x);
      squares[group_of_[i]].Add(x * x);
    }
    // Of the usual formulas, the mean square less the squared mean errs most.
    std::vector<Moments> moments;
    for (int64_t group = 0; group < groups_; ++group) {
      const Ball mean = centres_ ? sums[group].Mean() : Ball();
      moments.push_back({mean, squares[group].Mean() - mean * mean});
    }
    return moments;
  }

  int64_t elements() const { return std::ssize(group_of_); }
  double group_size() const {
    return static_cast<double>(elements()) / static_cast<double>(groups_);
  }

  // 0 for a tensor that the op lacks.
  Ball At(const Tensor* tensor, int64_t index) const {
    if (tensor == nullptr) return {};
    Ball ball = Ball::From(evaluation_.Of(*tensor)[index], node_.op->compute);
    if (ball.size() > kLargestFactor) ball.radius = HUGE_VAL;
    return ball;
  }

  // Appends to a result, if the op has it.
  void Give(const Tensor* tensor, const Ball& ball) {
    if (tensor != nullptr) results_[tensor].push_back(ball.bound());
  }

  // A kernel may multiply x and the mean apart, and subtract afterwards.
  Ball Standardised(int64_t i, const Ball& mean, const Ball& inverse) const {
    const Ball x = At(parts_.x, i);
    Ball centred = x - mean;
    centred.radius += 2 * x.unit * (x.size() + mean.size());
    return centred * inverse;
  }

  void Normalise() {
    const bool given = parts_.inv_variance != nullptr;
    const bool always_saves = node_.spec->outputs > 1;
    const std::vector<Moments> moments =
        given ? std::vector<Moments>() : Measure();
    std::vector<Ball> means;
    std::vector<Ball> inverses;
    for (int64_t group = 0; group < groups_; ++group) {
      means.push_back(given ? At(parts_.mean, group) : moments[group].mean);
      inverses.push_back(
          given ? At(parts_.inv_variance, group)
                : InverseRoot(moments[group].variance + At(parts_.epsilon, 0)));
      Give(always_saves ? node_.out[1] : node_.Result("mean"), means.back());
      Give(always_saves ? node_.out[2] : node_.Result("inv_variance"),
           inverses.back());
      if (!given) UpdateRunning(group, moments[group], group_size());
    }
    for (int64_t i = 0; i < elements(); ++i) {
      Give(node_.out[0],
           Standardised(i, means[group_of_[i]], inverses[group_of_[i]]) *
                   At(parts_.scale, scale_of_[i]) +
               At(parts_.bias, scale_of_[i]));
    }
  }

  // The running variance is the unbiased one, which one element does not have.
  void UpdateRunning(int64_t group, const Moments& moments, double count) {
    if (node_.Attached("momentum") == nullptr) return;
    const Ball momentum = At(node_.Attached("momentum"), 0);
    const auto blend = [&](const char* name, const Ball& now) {
      const Ball before = At(node_.Attached(name), group);
      Ball blended = (Ball{1} - momentum) * before + momentum * now;
      blended.radius += before.unit * before.size();
      return blended;
    };
    Give(node_.Result("next_mean"), blend("running_mean", moments.mean));
    results_[node_.Result("next_variance")].push_back(
        count > 1 ? blend("running_variance",
                          moments.variance / ((count - 1) / count))
                        .bound()
                  : Bound::Absent());
  }

  void SumByChannel() {
    std::vector<BallSum> sums(groups_);
    std::vector<BallSum> squares(groups_);
    for (int64_t i = 0; i < elements(); ++i) {
      sums[group_of_[i]].Add(At(parts_.x, i));
      squares[group_of_[i]].Add(At(parts_.x, i) * At(parts_.x, i));
    }
    for (const BallSum& sum : sums) Give(node_.out[0], sum.Total());
    for (const BallSum& sum : squares) Give(node_.out[1], sum.Total());
  }

  void FinalizeSums() {
    const double count = At(parts_.count, 0).value;
    for (int64_t group = 0; group < groups_; ++group) {
      const Ball mean = At(parts_.x, group) / count;
      const Ball variance = At(parts_.squares, group) / count - mean * mean;
      const Ball inverse = InverseRoot(variance + At(parts_.epsilon, 0));
      const Ball scale = At(parts_.scale, group) * inverse;
      Give(node_.out[0], scale);
      Give(node_.out[1], At(parts_.bias, group) - mean * scale);
      Give(node_.out[2], mean);
      Give(node_.out[3], inverse);
      UpdateRunning(group, {mean, variance}, count);
    }
  }

  // The statistics are taken as given, as the kernel must.
  void Differentiate() {
    const auto standardised = [&](int64_t i) {
      return Standardised(i, At(parts_.mean, group_of_[i]),
                          At(parts_.inv_variance, group_of_[i]));
    };
    const auto scaled = [&](int64_t i) {
      return At(parts_.dy, i) * At(parts_.scale, scale_of_[i]);
    };
    std::vector<BallSum> dscale(ElementCount(parts_.scale->dim));
    std::vector<BallSum> dbias(dscale.size());
    std::vector<BallSum> shift(groups_);
    std::vector<BallSum> stretch(groups_);
    for (int64_t i = 0; i < elements(); ++i) {
      dscale[scale_of_[i]].Add(At(parts_.dy, i) * standardised(i));
      dbias[scale_of_[i]].Add(At(parts_.dy, i));
      shift[group_of_[i]].Add(centres_ ? scaled(i) : Ball());
      stretch[group_of_[i]].Add(scaled(i) * standardised(i));
    }
    const bool gives_dx = node_.op->name != "dbn_weight";
    const size_t first = gives_dx ? 1 : 0;
    for (const BallSum& sum : dscale) Give(node_.out[first], sum.TotalOfMean());
    for (const BallSum& sum : dbias)
      Give(first + 1 < node_.out.size() ? node_.out[first + 1] : nullptr,
           sum.TotalOfMean());
    for (int64_t i = 0; gives_dx && i < elements(); ++i) {
      const int64_t group = group_of_[i];
      Give(node_.out[0], At(parts_.inv_variance, group) *
                             (scaled(i) - shift[group].Mean() -
                              standardised(i) * stretch[group].Mean()));
    }
    // dbn_weight gives dx as a * dy + b * x + c.
    for (int64_t group = 0; !gives_dx && group < groups_; ++group) {
      const Ball inverse = At(parts_.inv_variance, group);
      const Ball b = -(inverse * inverse * stretch[group].Mean());
      Give(node_.out[2], inverse * At(parts_.scale, group));
      Give(node_.out[3], b);
      Give(node_.out[4],
           -(b * At(parts_.mean, group)) - inverse * shift[group].Mean());
    }
  }

  const Evaluation& evaluation_;
  const Node& node_;
  NormParts parts_;
  std::vector<int64_t> group_of_;  // By element of x.
  std::vector<int64_t> scale_of_;
  int64_t groups_;
  bool centres_;
  std::map<const Tensor*, Bounds> results_;
};

std::vector<Bounds> EvaluateNorm(const Evaluation& evaluation) {
  return Norm(evaluation).Evaluate();
}

void ShapeInputs(const Node& node, const Draft& draft) {
  const NormParts parts = NormPartsOf(node);
  draft.Fill(parts.epsilon, kEpsilon);
  draft.Fill(parts.count, kCount);
  draft.Fill(node.Attached("momentum"), 0.25);
  for (const Tensor* tensor :
       {node.Attached("running_variance"), parts.inv_variance})
    draft.Rewrite(tensor,
                  [](int64_t, double value) { return std::abs(value); });
  // Enough for the variance to be positive.
  draft.Rewrite(parts.squares,
                [](int64_t, double value) { return 1 + 8 * std::abs(value); });
}

// A backward pass is given the statistics of its x.
void DeriveInputs(const Node& node, const Draft& draft) {
  const NormParts parts = NormPartsOf(node);
  if (parts.dy == nullptr ||
      draft.inputs[draft.topology.IndexOf(*parts.x)].empty())
    return;
  // In plain doubles, as x may be too large for bounds.
  const Dims shape = StatisticsShape(node);
  std::vector<double> sums(ElementCount(shape));
  std::vector<double> squares(sums.size());
  const double* next = draft.inputs[draft.topology.IndexOf(*parts.x)].data();
  for (int64_t group : BroadcastIndices(shape, parts.x->dim)) {
    const double x =
        Ball::From(Bound::Exactly(*next++), node.op->compute).value;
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
    return 1 /
           std::sqrt(squares[i] / count - mean(i, 0) * mean(i, 0) + kEpsilon);
  });
}

// A scale's gradient needs all that shares its elements. Any other result needs
// all that is normalised together.
std::optional<Cut> CutNorm(const Wanted& wanted) {
  const Node& node = wanted.node;
  const NormParts parts = NormPartsOf(node);
  const Dims kept = parts.dy != nullptr && wanted.result > 0
                        ? parts.scale->dim
                        : StatisticsShape(node);
  Box frame = Box::Whole(parts.x->dim);
  for (size_t axis = 0; axis < kept.size(); ++axis) {
    if (kept[axis] > 1) frame.CopyAxis(axis, wanted.box, axis);
  }
  Cut cut(node);
  cut.Follow(frame);
  return cut;
}

}  // namespace

FamilyOracle NormOracle() {
  return {EvaluateNorm, ShapeInputs, DeriveInputs, CutNorm};
}

}  // namespace tensorsift

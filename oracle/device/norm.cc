// Sets up and launches the GPU reference's kernels for norms and their
// gradients.

#include "engine/ops/norm.h"

#include "oracle/device/family.h"

namespace tensorsift::reference {

namespace {

// Computes the bounds of one op of the norm family on the GPU. A group is a set
// of elements of x that share one mean and one variance.
class DeviceNorm {
 public:
  explicit DeviceNorm(const DeviceEvaluation& evaluation)
      : evaluation_(evaluation),
        node_(evaluation.node),
        parts_(NormPartsOf(node_)),
        shape_(StatisticsShape(node_)),
        groups_(ElementCount(shape_)),
        centres_(!node_.op->name.starts_with("rmsnorm")),
        values_(evaluation.queue.Allocate<GroupValues>(groups_)) {}

  void Normalise() const {
    using Source = NormStatistics::Source;
    const std::string& name = node_.op->name;
    NormStatistics statistics{SumsBy(shape_)};
    statistics.centres = centres_;
    statistics.group_size = group_size();
    statistics.epsilon = In(parts_.epsilon);
    statistics.scale = In(parts_.scale);
    statistics.bias = In(parts_.bias);
    statistics.momentum = In(node_.Attached("momentum"));
    statistics.running = {In(node_.Attached("running_mean")),
                          In(node_.Attached("running_variance"))};
    statistics.next = {Out(node_.Result("next_mean")),
                       Out(node_.Result("next_variance"))};
    statistics.saved = {Out(node_.Result("mean")),
                        Out(node_.Result("inv_variance"))};
    statistics.groups = values_.get<GroupValues>();
    if (name == "genstats") {
      statistics.source = Source::kOnlySums;
      statistics.saved = {Out(node_.out[0]), Out(node_.out[1])};
    } else if (name == "bn_finalize") {
      statistics.source = Source::kSums;
      statistics.given = {In(parts_.squares), In(parts_.count)};
      statistics.to_apply = {Out(node_.out[0]), Out(node_.out[1])};
      statistics.saved = {Out(node_.out[2]), Out(node_.out[3])};
    } else if (parts_.inv_variance != nullptr) {
      statistics.source = Source::kGiven;
      statistics.given = {In(parts_.mean), In(parts_.inv_variance)};
    } else if (node_.spec->outputs > 1) {
      statistics.saved = {Out(node_.out[1]), Out(node_.out[2])};
    }
    if (statistics.source == Source::kGiven ||
        statistics.source == Source::kSums) {
      evaluation_.queue.Fold(statistics, groups_, 0);
    } else {
      Fold(statistics, shape_);
    }
    if (statistics.source == Source::kSums ||
        statistics.source == Source::kOnlySums)
      return;
    const Tensor& y = *node_.out[0];
    evaluation_.queue.Run(
        NormaliseKernel{WalkOver(y.dim, OrderOf(y)), statistics.x,
                        statistics.scale, statistics.bias, statistics.groups,
                        evaluation_.To(&y)},
        ElementCount(y.dim));
  }

  // Evaluates a backward pass. It uses the mean and inverse deviation that the
  // op is given, as cuDNN's kernel must, and does not recompute them from x.
  void Differentiate() const {
    const NormGradientInputs inputs = {In(parts_.dy), In(parts_.scale),
                                       In(parts_.mean),
                                       In(parts_.inv_variance)};
    const bool gives_dx = node_.op->name != "dbn_weight";
    const auto result = [&](size_t i) {
      return Out(i < node_.out.size() ? node_.out[i] : nullptr);
    };
    NormGradientSums of_scale{SumsBy(parts_.scale->dim), inputs};
    of_scale.results = {result(gives_dx ? 1 : 0), result(gives_dx ? 2 : 1)};
    Fold(of_scale, parts_.scale->dim);

    NormGradientSums of_groups{SumsBy(shape_),
                               inputs,
                               /*by_group=*/true,
                               gives_dx,
                               centres_,
                               {result(2), result(3), result(4)},
                               values_.get<GroupValues>()};
    Fold(of_groups, shape_);
    if (!gives_dx) return;
    const Tensor& dx = *node_.out[0];
    evaluation_.queue.Run(
        NormDxKernel{inputs, WalkOver(dx.dim, OrderOf(dx)), of_groups.x,
                     of_groups.groups, evaluation_.To(&dx)},
        ElementCount(dx.dim));
  }

  // Computes from x the statistics that a backward op takes as inputs.
  void DeriveStatistics() const {
    NormInputStatistics statistics{SumsBy(shape_),
                                   group_size(),
                                   parts_.mean != nullptr,
                                   {In(parts_.mean), In(parts_.inv_variance)}};
    statistics.derived[0].store = evaluation_.Derived(parts_.mean);
    statistics.derived[1].store = evaluation_.Derived(parts_.inv_variance);
    // A small group is summed by one thread in row-major order, as on the host,
    // so that the statistics have the same bits as the host's.
    statistics.is_serial = group_size() <= 0x1p16;
    if (!statistics.is_serial) return Fold(statistics, shape_);
    statistics.folded = WalkOver(FoldShape(*parts_.x, shape_).folded,
                                 RowMajor(parts_.x->rank()));
    evaluation_.queue.Fold(statistics, groups_, 1);
  }

 private:
  double group_size() const {
    return static_cast<double>(ElementCount(parts_.x->dim)) /
           static_cast<double>(groups_);
  }

  NormInput In(const Tensor* tensor) const {
    if (tensor == nullptr) return {};
    return {evaluation_.Of(tensor), DenseOfPosition(*tensor),
            node_.op->compute};
  }
  NormResult Out(const Tensor* tensor) const {
    if (tensor == nullptr) return {};
    return {evaluation_.To(tensor), DenseOfPosition(*tensor)};
  }

  NormWalk WalkOver(const Dims& dim, const AxisOrder& order) const {
    return {dim,
            order,
            {DenseStrides(*parts_.x),
             DenseStrides(parts_.dy != nullptr ? *parts_.dy : *parts_.x),
             RowMajorStrides(shape_),
             RowMajorStrides(parts_.scale != nullptr ? parts_.scale->dim
                                                     : shape_)}};
  }
  NormSums SumsBy(const Dims& kept) const {
    const Tensor& x = *parts_.x;
    return {{WalkOver(kept, RowMajor(x.rank())),
             WalkOver(FoldShape(x, kept).folded, OrderOf(x)), In(&x)}};
  }
  template <typename Sums>
  void Fold(const Sums& sums, const Dims& kept) const {
    const FoldShape shape(*parts_.x, kept);
    evaluation_.queue.Fold(sums, ElementCount(kept), ElementCount(shape.folded),
                           shape.terms_are_adjacent);
  }

  const DeviceEvaluation& evaluation_;
  const Node& node_;
  NormParts parts_;
  // The shape of the statistics, which have one element for each group.
  Dims shape_;
  int64_t groups_;
  bool centres_;
  DeviceBuffer values_;
};

}  // namespace

template <>
void EvaluateOnDevice<Family::kNorm>(const DeviceEvaluation& evaluation) {
  const NormParts parts = NormPartsOf(evaluation.node);
  const bool backward = parts.dy != nullptr;
  if (evaluation.derives_inputs) {
    if (backward && evaluation.topology.RoleOf(*parts.x) == Role::kInput)
      DeviceNorm(evaluation).DeriveStatistics();
  } else if (backward) {
    DeviceNorm(evaluation).Differentiate();
  } else {
    DeviceNorm(evaluation).Normalise();
  }
}

}  // namespace tensorsift::reference

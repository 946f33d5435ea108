// Generates the legacy calls of batch norm: training, inference, the backward
// pass, and the forms that fuse an addition and a ReLU.

#include <string>
#include <utility>
#include <vector>

#include "fuzz/generate/common.h"
#include "fuzz/generate/legacy.h"

namespace tensorsift::generate {

namespace {

// Adds the passes of one batch norm of x, which share their scale and mode.
class BatchNormSketch {
 public:
  BatchNormSketch(Sketch& sketch, int x, bool per_activation)
      : sketch_(sketch),
        x_(x),
        dim_(sketch[x].dim),
        per_activation_(per_activation),
        scale_(AddStatistic(/*is_result=*/false)) {}

  int AddInference() {
    std::vector<int> in = {x_, AddStatistic(false), AddStatistic(false), scale_,
                           AddStatistic(false)};
    Op op = OpNamed("batchnorm_inference");
    op.attributes["epsilon"] = sketch_[DrawEpsilon()].name;
    return AppendBlend(sketch_, sketch_.Apply(op, in, dim_));
  }

  // Returns y before any scaling factor or fused op.
  int AddTraining() {
    Rng& rng = sketch_.rng();
    const std::vector<int> in = {x_, scale_, AddStatistic(false),
                                 DrawEpsilon()};
    Op op = OpNamed("batchnorm");
    if (rng.Chance(0.6)) {
      const double momentum =
          rng.Pick({0.1, 0.1, 0.5, 1.0, 0.0, DrawMagnitude(rng, -10, 0)});
      op.attributes["momentum"] =
          sketch_[AddScalar(sketch_, sketch_[x_].rank(), momentum)].name;
      for (const std::string name : {"mean", "variance"}) {
        const std::string running = sketch_[AddStatistic(false)].name;
        Tensor& next = sketch_[AddStatistic(true)];
        next.overwrites = running;
        op.attributes["running_" + name] = running;
        op.attributes["next_" + name] = next.name;
      }
    }
    const int y = sketch_.Result(dim_);
    saved_ = {AddStatistic(true), AddStatistic(true)};
    for (const int statistic : saved_) sketch_[statistic].output = true;
    sketch_.Connect(op, in, {y, saved_[0], saved_[1]});
    return y;
  }

  // Returns dx.
  int AddBackward(int dy) {
    if (saved_.empty()) saved_ = {AddStatistic(false), AddStatistic(false)};
    const std::vector<int> out = {sketch_.Result(dim_), AddStatistic(true),
                                  AddStatistic(true)};
    sketch_.Connect(OpNamed("batchnorm_backward"),
                    {dy, x_, scale_, saved_[0], saved_[1]}, out);
    const int dx = AppendBlend(sketch_, out[0]);
    // The gradients of the scale and the bias share their factors, and one
    // descriptor with the scale.
    const Factors factors = DrawFactors(sketch_);
    const DataType data_type =
        std::exchange(sketch_.type, sketch_[scale_].type);
    const auto first = static_cast<int>(sketch_.graph().tensors.size());
    AppendBlend(sketch_, out[1], factors);
    AppendBlend(sketch_, out[2], factors);
    for (int i = first; i < std::ssize(sketch_.graph().tensors); ++i)
      sketch_.KeepLayout(i);
    sketch_.type = data_type;
    return dx;
  }

 private:
  Op OpNamed(const std::string& name) const {
    Op op{.name = name};
    if (per_activation_) op.attributes["per_activation"] = true;
    return op;
  }

  // Adds a tensor of the scale's shape and type.
  int AddStatistic(bool is_result) {
    const Dims dim =
        CollapseAxes(sketch_.rng(), dim_, per_activation_ ? "1x" : "1x1");
    const DataType type =
        sketch_.type == DataType::kF64 ? DataType::kF64 : DataType::kF32;
    const int tensor =
        is_result ? sketch_.Result(dim, type) : sketch_.Input(dim, type);
    sketch_.KeepLayout(tensor);
    return tensor;
  }

  int DrawEpsilon() {
    return AddScalar(
        sketch_, sketch_[x_].rank(),
        sketch_.rng().Pick(
            {1e-5, 1e-5, 1e-3, 0.25, DrawMagnitude(sketch_.rng(), -20, 0)}));
  }

  Sketch& sketch_;
  int x_;
  Dims dim_;
  bool per_activation_;
  int scale_;
  std::vector<int> saved_;  // The mean and the inverse standard deviation.
};

int DrawFusedBatchNorm(Sketch& sketch) {
  Rng& rng = sketch.rng();
  // NVIDIA lists these forms only for f16 in NHWC, with channels in fours.
  const bool is_listed = sketch.documented() || rng.Chance(0.7);
  if (is_listed) sketch.type = DataType::kF16;
  sketch.order = is_listed || rng.Chance(0.6) ? ChannelsLast : RowMajor;
  Dims dim = sketch.Shape(rng.Pick({4, 4, 4, 5}), kMostImageElements);
  if (is_listed) dim[1] = (dim[1] + 3) / 4 * 4;
  sketch.odd_tensors = kFewOddTensors;
  BatchNormSketch norm(sketch, sketch.Input(dim), /*per_activation=*/false);
  int before_relu = norm.AddTraining();
  const bool adds = rng.Chance(0.5);
  if (adds)
    before_relu =
        sketch.ApplyPointwise("add", {before_relu, sketch.Input(dim)});
  const int y = sketch.ApplyPointwise("relu_fwd", {before_relu});
  if (rng.Chance(0.4)) return y;
  const int dz =
      sketch.ApplyPointwise("relu_bwd", {sketch.Input(dim), before_relu});
  sketch[dz].output = adds;
  return norm.AddBackward(dz);
}

}  // namespace

int DrawLegacyBatchNorm(Sketch& sketch) {
  Rng& rng = sketch.rng();
  if (rng.Chance(0.25)) return DrawFusedBatchNorm(sketch);
  const int x = DrawLegacyImage(sketch, 2);
  const Dims dim = sketch[x].dim;
  const bool is_nchw = sketch.order == RowMajor;
  BatchNormSketch norm(sketch, x,
                       (is_nchw || !sketch.documented()) && rng.Chance(0.25));
  if (rng.Chance(0.2)) return norm.AddInference();
  if (rng.Chance(0.7)) {
    const int y = AppendBlend(sketch, norm.AddTraining());
    if (rng.Chance(0.6)) return y;
  }
  return norm.AddBackward(sketch.Input(dim));
}

}  // namespace tensorsift::generate

// Computes one weight of a large wgrad as a dot product of x and dy, in pieces
// that fit in memory.

#include "oracle/long_wgrad.h"

#include <algorithm>

#include <Eigen/Core>

#include "engine/graph/layout.h"
#include "engine/ops/conv.h"
#include "oracle/indexing.h"

namespace tensorsift::oracle {

namespace {

constexpr int64_t kMaxTerms = 1 << 26;
constexpr int64_t kSlabTerms = 1 << 20;

// Returns the part of a weight's sum that comes from the box `dy`. On each
// axis, index p of dy is multiplied with index p * step + shift of x.
double SumOver(const ConvParts& parts, const Box& dy, const Dims& step,
               const Dims& shift, BoxReader read) {
  Box x = dy;
  for (size_t axis = 0; axis < step.size(); ++axis)
    x.Set(axis, dy.first[axis] * step[axis] + shift[axis],
          (dy.end(axis) - 1) * step[axis] + shift[axis] + 1);
  Dims stride = PackedStrides(x.size);
  for (size_t axis = 0; axis < step.size(); ++axis) stride[axis] *= step[axis];
  const Bounds dy_values = read(parts.y, dy);
  const Bounds pixels = read(parts.x, x);
  const std::vector<int64_t> x_positions = Offsets(dy.size, stride);
  const auto count = std::ssize(x_positions);
  return Eigen::VectorXd::NullaryExpr(
             count, [&](Eigen::Index i) { return dy_values[i].value; })
      .dot(Eigen::VectorXd::NullaryExpr(
          count, [&](Eigen::Index i) { return pixels[x_positions[i]].value; }));
}

}  // namespace

std::optional<double> SumOneWeight(const Topology& topology,
                                   const Tensor& output, const Dims& index,
                                   BoxReader read) {
  const auto node = std::ranges::find_if(
      topology.nodes(),
      [&](const Node& maker) { return maker.out[0] == &output; });
  if (node == topology.nodes().end() || node->op->name != "conv_wgrad" ||
      std::ranges::any_of(node->in, [&](const Tensor* operand) {
        return topology.RoleOf(*operand) != Role::kInput;
      }))
    return std::nullopt;
  const ConvParts parts = PartsOf(*node);
  if (ElementCount(parts.x.dim) / parts.x.dim[1] > kMaxTerms ||
      node->spec->terms(*node) > kMaxTerms)
    return std::nullopt;
  const ConvWindow window = WindowOf(*node);
  const int64_t filters = output.dim[0] / (parts.x.dim[1] / output.dim[1]);
  Box whole = Box::Whole(parts.y.dim);
  whole.Set(1, index[0], index[0] + 1);
  Dims step(index.size(), 1);
  Dims shift = {0, index[0] / filters * output.dim[1] + index[1] - index[0]};
  for (size_t axis = 2; axis < index.size(); ++axis) {
    const int64_t tap = node->op->Get("flip", false)
                            ? output.dim[axis] - 1 - index[axis]
                            : index[axis];
    step[axis] = window.stride[axis - 2];
    shift.push_back(tap * window.dilation[axis - 2] - window.padding[axis - 2]);
    // Returns the first index of dy at which this tap reads `pixel` of x or a
    // later one. The sum covers the indices at which the tap is inside x.
    const auto reaching = [&](int64_t pixel) {
      return (std::max<int64_t>(pixel - shift[axis], 0) + step[axis] - 1) /
             step[axis];
    };
    whole.Set(axis, reaching(0),
              std::min(reaching(parts.x.dim[axis]), parts.y.dim[axis]));
    if (whole.size[axis] <= 0) return 0;
  }
  double sum = 0;
  for (std::vector<Box> left = {whole}; !left.empty();) {
    Box box = left.back();
    left.pop_back();
    if (ElementCount({ElementCount(box.size), ElementCount(step)}) <=
            kSlabTerms ||
        ElementCount(box.size) == 1) {
      sum += SumOver(parts, box, step, shift, read);
      continue;
    }
    const size_t axis = std::ranges::max_element(box.size) - box.size.begin();
    const int64_t middle = box.first[axis] + box.size[axis] / 2;
    left.push_back(box);
    left.back().Set(axis, middle, box.end(axis));
    box.Set(axis, box.first[axis], middle);
    left.push_back(box);
  }
  return sum;
}

}  // namespace tensorsift::oracle

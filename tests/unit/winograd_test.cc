// Tests that the bounds for Winograd convolutions fit the error of the textbook
// algorithm, computed here in f32.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include <Eigen/Dense>
#include <gtest/gtest.h>

#include "oracle/compare.h"
#include "oracle/reference.h"
#include "tests/unit/helpers.h"

namespace tensorsift::winograd_test {
namespace {

using Square = Eigen::Matrix<double, -1, -1, Eigen::RowMajor>;

// Returns the Vandermonde matrix that evaluates a polynomial with `terms`
// coefficients at each of the `points`, and at infinity.
Eigen::MatrixXd Powers(const std::vector<double>& points, int64_t terms) {
  const int64_t count = std::ssize(points);
  Eigen::MatrixXd powers = Eigen::MatrixXd::Zero(count + 1, terms);
  for (int64_t row = 0; row < count; ++row) {
    for (int64_t power = 0; power < terms; ++power)
      powers(row, power) = std::pow(points[row], power);
  }
  powers(count, terms - 1) = 1;
  return powers;
}

// Convolves one tile `x` with the filter `w` in f32, by the Toom-Cook
// construction with these interpolation points.
Square Winograd(const std::vector<double>& points, const Square& x,
                const Square& w) {
  const Eigen::MatrixXf a =
      Powers(points, x.rows() - w.rows() + 1).cast<float>();
  const Eigen::MatrixXf g = Powers(points, w.rows()).cast<float>();
  const Eigen::MatrixXf b = Powers(points, x.rows()).inverse().cast<float>();
  const Eigen::MatrixXf filter = g * w.cast<float>() * g.transpose();
  const Eigen::MatrixXf image = b.transpose() * x.cast<float>() * b;
  const Eigen::MatrixXf y = a.transpose() * filter.cwiseProduct(image) * a;
  return y.cast<double>();
}

// Returns the largest ratio of the algorithm's error to the radius of the
// oracle's bound, over 200 random tiles.
double ShareUsed(const std::vector<double>& points, int64_t taps) {
  const int64_t tile = std::ssize(points) + 1;
  const int64_t side = tile - taps + 1;
  const Case conv =
      OneOp({.name = "conv_fprop"}, {{1, 1, tile, tile}, {1, 1, taps, taps}},
            {1, 1, side, side});
  const Topology topology(conv.graph);
  double used = 0;
  for (uint64_t seed = 0; seed < 200; ++seed) {
    const oracle::Inputs inputs = oracle::MakeInputs(topology, {.seed = seed});
    const oracle::Bounds bounds =
        oracle::Evaluate(topology, inputs, {.winograd = true}).back();
    EXPECT_TRUE(oracle::IsConclusive(bounds));
    const Square y = Winograd(points, Square::Map(inputs[0].data(), tile, tile),
                              Square::Map(inputs[1].data(), taps, taps));
    for (int64_t i = 0; i < y.size(); ++i)
      used =
          std::max(used, std::abs(y(i) - bounds[i].value) / bounds[i].radius());
  }
  return used;
}

TEST(Winograd, TheBoundFitsTilesOf6) {
  const double used = ShareUsed({0, 1, -1, 2, -2}, 3);
  EXPECT_LT(used, 1);
  EXPECT_GT(used, 0.05);
}

TEST(Winograd, TheBoundFitsTilesOf13) {
  const double used = ShareUsed(
      {0, 1, -1, 0.5, -0.5, 2, -2, 1.0 / 3, -1.0 / 3, 3, 1.5, -1.5}, 5);
  EXPECT_LT(used, 1);
  EXPECT_GT(used, 0.05);
}

}  // namespace
}  // namespace tensorsift::winograd_test

// Computes attention tile by tile in f32, and rounds by editing bits.

#include "tests/fake/flash_attention.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

namespace tensorsift::flash {
namespace {

enum Operand : uint8_t { kQ, kK, kV, kO, kDo, kStats };

float Exp(float x) { return std::exp2(x * std::numbers::log2e_v<float>); }

class Simulation {
 public:
  Simulation(const Problem& problem, const Kernel& kernel,
             const std::vector<Values>& in)
      : problem_(problem), kernel_(kernel), in_(in) {}

  // Appends one row of o, with the rows of all heads counted together.
  void AppendOutput(int64_t row, Values& o) const {
    std::vector<float> sums(problem_.depth);
    float top = -HUGE_VALF;
    float total = 0;
    for (const std::vector<int64_t>& tile : Tiles(problem_.keys)) {
      const float old_top = top;
      for (int64_t key : tile) top = std::max(top, Score(row, key));
      if (top == -HUGE_VALF) continue;
      const float shrink = Exp(old_top - top);
      total *= shrink;
      for (float& sum : sums) sum *= shrink;
      for (int64_t key : tile) {
        const float weight = Exp(Score(row, key) - top);
        total += kernel_.rounds_often ? Narrow(weight) : weight;
        AddRow(Narrow(weight) * FaultFactor(row, key, problem_.keys), kV, key,
               sums);
      }
    }
    for (float sum : sums) o.push_back(sum * (1 / total));
  }

  // Returns a score's gradient and its probability, as they are multiplied.
  std::array<float, 2> Weights(int64_t row, int64_t key) const {
    const auto stats = static_cast<float>(in_[kStats][row]);
    const float weight = Exp(Score(row, key) - stats);
    float row_dot = 0;
    for (int64_t i = row * problem_.depth; i < (row + 1) * problem_.depth; ++i)
      row_dot += static_cast<float>(in_[kDo][i] * in_[kO][i]);
    const float slope = Dot(kDo, row, kV, key) - row_dot;
    const float gradient =
        kernel_.rounds_often ? Narrow(Narrow(weight) * slope) : weight * slope;
    return {Narrow(gradient * problem_.scale), Narrow(weight)};
  }

  // Returns the sum of `count` rows of an operand from `first` on, each times
  // `weight_of` its number. `row` is any row of the head that this is for.
  std::vector<float> SumRows(Operand operand, int64_t first, int64_t count,
                             int64_t row, auto weight_of) const {
    std::vector<float> totals(problem_.depth);
    for (const std::vector<int64_t>& tile : Tiles(count)) {
      std::vector<float> sums(problem_.depth);
      for (int64_t term : tile)
        AddRow(weight_of(first + term) * FaultFactor(row, term, count), operand,
               first + term, sums);
      for (int64_t i = 0; i < problem_.depth; ++i) totals[i] += sums[i];
    }
    return totals;
  }

  // Appends one row of dk, for kQ, or of dv, for kDo.
  void AppendKeyGradient(Operand operand, int64_t key, Values& gradient) const {
    const bool rounds_shares = kernel_.rounds_often && problem_.heads > 1;
    std::vector<float> totals(problem_.depth);
    for (int64_t head = 0; head < problem_.heads; ++head) {
      const int64_t first = head * problem_.queries;
      const std::vector<float> share =
          SumRows(operand, first, problem_.queries, first, [&](int64_t row) {
            return Weights(row, key)[operand == kQ ? 0 : 1];
          });
      for (int64_t i = 0; i < problem_.depth; ++i)
        totals[i] += rounds_shares ? Narrow(share[i]) : share[i];
    }
    gradient.insert(gradient.end(), totals.begin(), totals.end());
  }

 private:
  // Converts to the type that the tensor cores multiply.
  float Narrow(float x) const {
    if (problem_.type == DataType::kF16 && std::abs(x) < 0x1p-14F)
      return std::nearbyint(x * 0x1p24F) * 0x1p-24F;
    const int dropped = problem_.type == DataType::kBf16 ? 16 : 13;
    auto bits = std::bit_cast<uint32_t>(x);
    if (problem_.type != DataType::kF32 || !kernel_.truncates)
      bits += (1U << (dropped - 1)) - 1 + (bits >> dropped & 1);
    return std::bit_cast<float>(bits >> dropped << dropped);
  }

  float At(Operand operand, int64_t row, int64_t column) const {
    return Narrow(
        static_cast<float>(in_[operand][row * problem_.depth + column]));
  }

  float MultiplyAdd(float a, float b, float sum) const {
    const double exact = double{a} * b + sum;
    const auto nearest = static_cast<float>(exact);
    const bool steps_back =
        kernel_.truncates && std::abs(nearest) > std::abs(exact);
    return std::bit_cast<float>(std::bit_cast<uint32_t>(nearest) - steps_back);
  }

  float Dot(Operand a, int64_t a_row, Operand b, int64_t b_row) const {
    float sum = 0;
    for (int64_t i = 0; i < problem_.depth; ++i)
      sum = MultiplyAdd(At(a, a_row, i), At(b, b_row, i), sum);
    return sum;
  }

  float Score(int64_t row, int64_t key) const {
    if (problem_.causal && key > row % problem_.queries) return -HUGE_VALF;
    return Dot(kQ, row, kK, key) * problem_.scale;
  }

  void AddRow(float weight, Operand operand, int64_t row,
              std::vector<float>& sums) const {
    for (int64_t i = 0; i < problem_.depth; ++i) {
      sums[i] = MultiplyAdd(weight, At(operand, row, i), sums[i]);
      if (kernel_.fault == Fault::kNarrowSums) sums[i] = Narrow(sums[i]);
    }
  }

  float FaultFactor(int64_t row, int64_t term, int64_t terms) const {
    const bool is_last = row < problem_.queries && term >= terms - 128;
    return is_last && kernel_.fault == Fault::kLosesTerms ? 0 : 1;
  }

  // Splits the numbers below `count` into tiles, in the kernel's order.
  std::vector<std::vector<int64_t>> Tiles(int64_t count) const {
    std::vector<std::vector<int64_t>> tiles;
    for (int64_t i = 0; i < count; ++i) {
      if (i % kernel_.tile == 0) tiles.emplace_back();
      tiles.back().push_back(kernel_.reversed ? count - 1 - i : i);
    }
    return tiles;
  }

  const Problem& problem_;
  const Kernel& kernel_;
  const std::vector<Values>& in_;
};

}  // namespace

Values Forward(const Problem& problem, const Kernel& kernel,
               const std::vector<Values>& in) {
  const Simulation simulation(problem, kernel, in);
  Values o;
  for (int64_t row = 0; row < problem.heads * problem.queries; ++row)
    simulation.AppendOutput(row, o);
  return o;
}

std::array<Values, 3> Backward(const Problem& problem, const Kernel& kernel,
                               const std::vector<Values>& in) {
  const Simulation simulation(problem, kernel, in);
  std::array<Values, 3> gradients;
  for (int64_t row = 0; row < problem.heads * problem.queries; ++row) {
    const std::vector<float> dq = simulation.SumRows(
        kK, 0, problem.keys, row,
        [&](int64_t key) { return simulation.Weights(row, key)[0]; });
    gradients[0].insert(gradients[0].end(), dq.begin(), dq.end());
  }
  for (int64_t key = 0; key < problem.keys; ++key) {
    simulation.AppendKeyGradient(kQ, key, gradients[1]);
    simulation.AppendKeyGradient(kDo, key, gradients[2]);
  }
  return gradients;
}

}  // namespace tensorsift::flash

// The oracle for mma, the tensor core operation D = A * B + C that the MLIR
// cases test.

#include "engine/ops/mma.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "oracle/family.h"
#include "oracle/sums.h"

namespace tensorsift::oracle {
namespace {

std::vector<Bounds> EvaluateMma(const Evaluation& evaluation) {
  const Node& node = evaluation.node;
  const int64_t m = node.in[0]->dim[0];
  const int64_t k = node.in[0]->dim[1];
  const int64_t n = node.in[1]->dim[1];
  const DataType compute = MmaComputeType(node);
  const bool instruction = evaluation.numerics.mma_instruction;
  const bool saturates = instruction && !IsFloat(compute);
  const DataType held = instruction ? node.in[2]->type : compute;
  const Accumulator accumulator =
      AccumulatorOf(evaluation, saturates ? DataType::kF64 : held);
  const IntervalMatrix a =
      IntervalMatrix::From(Multiplicand(evaluation, 0, compute), 0, m, k);
  const IntervalMatrix b =
      IntervalMatrix::From(Multiplicand(evaluation, 1, compute), 0, k, n);
  const IntervalMatrix c = IntervalMatrix::From(evaluation.In(2), 0, m, n);
  // For a hardware instruction the product is taken in double here. Its
  // rounding error is added below, for the products and C together.
  IntervalMatrix d =
      Product(a, b, instruction ? Accumulator(DataType::kF64) : accumulator);
  d.center += c.center;
  d.radius += c.radius;
  if (instruction) {
    // The instruction adds C as one more term of the sum, so a large C costs
    // the products their low bits.
    const Matrix magnitude =
        a.center.cwiseAbs() * b.center.cwiseAbs() + c.center.cwiseAbs();
    for (int64_t i = 0; i < magnitude.size(); ++i) {
      double& radius = d.radius.data()[i];
      const bool integers =
          radius == 0 && c.center.data()[i] == std::trunc(c.center.data()[i]);
      radius += accumulator.Error(
          d.center.data()[i], magnitude.data()[i] + radius, k + 1, integers);
    }
  }
  const NumberFormat& format = FormatOf(held);
  if (saturates)
    d.center = d.center.cwiseMax(format.lowest).cwiseMin(format.highest);
  Bounds result(m * n);
  d.WriteTo(result, 0);
  for (Bound& bound : result) bound = RoundedOutward(bound, format);
  return OneResult(std::move(result));
}

// Gives a sparse A the zeros that structured sparsity demands: two in every
// four columns, one in every two for tf32, and two in every four pairs for i4.
void ShapeMmaInputs(const Node& node, const InputDraft& draft) {
  const Tensor& a = *node.in[0];
  std::vector<double>* values = draft.Generated(a);
  if (!node.op->Get("sparse", false) || values == nullptr) return;
  const int64_t group = a.type == DataType::kF32 ? 2 : 4;
  const int64_t width = a.type == DataType::kI4 ? 2 : 1;
  SplitMix stream = draft.StreamOf(a);
  for (auto first = values->begin(); first < values->end();
       first += group * width) {
    const int64_t zero = stream.Below(group);
    std::fill_n(first + zero * width, width, 0);
    if (group == 4)
      std::fill_n(first + (zero + 1 + stream.Below(3)) % group * width, width,
                  0);
  }
}

}  // namespace

template <>
FamilyOracle MakeOracle<Family::kMma>() {
  return {EvaluateMma, ShapeMmaInputs};
}

}  // namespace tensorsift::oracle

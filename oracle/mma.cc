#include "engine/graph/mma.h"

#include <cstdint>
#include <vector>

#include "oracle/family.h"
#include "oracle/sums.h"

namespace tensorsift {
namespace {

std::vector<Bounds> EvaluateMma(const Evaluation& evaluation) {
  const Node& node = evaluation.node;
  const int64_t m = node.in[0]->dim[0];
  const int64_t k = node.in[0]->dim[1];
  const int64_t n = node.in[1]->dim[1];
  const DataType compute = MmaComputeType(node);
  const Accumulator accumulator(evaluation, compute);
  Balls d = Product(Balls::From(Multiplicand(evaluation, 0, compute), 0, m, k),
                    Balls::From(Multiplicand(evaluation, 1, compute), 0, k, n),
                    accumulator);
  const Balls c = Balls::From(evaluation.In(2), 0, m, n);
  d.center += c.center;
  d.radius += c.radius;
  Bounds result(m * n);
  d.WriteTo(result, 0);
  for (Bound& bound : result) bound = Held(bound, FormatOf(compute));
  return {result};
}

// A sparse A is zero in half of every four columns, or of every two for tf32.
void ShapeInputs(const Node& node, const Draft& draft) {
  const Tensor& a = *node.in[0];
  std::vector<double>* values = draft.Generated(a);
  if (!node.op->Get("sparse", false) || values == nullptr) return;
  const int64_t group = a.type == DataType::kF32 ? 2 : 4;
  SplitMix stream = draft.StreamOf(a);
  for (int64_t first = 0; first < std::ssize(*values); first += group) {
    const int64_t zero = stream.Below(group);
    (*values)[first + zero] = 0;
    if (group == 4) (*values)[first + (zero + 1 + stream.Below(3)) % group] = 0;
  }
}

}  // namespace

FamilyOracle MmaOracle() { return {EvaluateMma, ShapeInputs}; }

}  // namespace tensorsift

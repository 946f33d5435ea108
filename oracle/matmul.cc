// The oracle for batched matrix multiplication, including broadcast batches and
// sizes that are overridden for each batch.

#include <cstddef>
#include <cstdint>
#include <vector>

#include "engine/graph/layout.h"
#include "oracle/family.h"
#include "oracle/indexing.h"
#include "oracle/propagation.h"
#include "oracle/sums.h"

namespace tensorsift::oracle {
namespace {

Dims BatchOf(const Tensor& tensor) {
  return {tensor.dim.begin(), tensor.dim.end() - 2};
}

std::vector<Bounds> EvaluateMatmul(const Evaluation& evaluation) {
  const Node& node = evaluation.node;
  const Tensor& c = *node.out[0];
  const int64_t m = c.dim[c.rank() - 2];
  const int64_t n = c.dim.back();
  const int64_t k = node.in[0]->dim.back();
  const Bounds a = Multiplicand(evaluation, 0, node.op->compute);
  const Bounds b = Multiplicand(evaluation, 1, node.op->compute);
  const std::vector<int64_t> batch_a =
      BroadcastIndices(BatchOf(*node.in[0]), BatchOf(c));
  const std::vector<int64_t> batch_b =
      BroadcastIndices(BatchOf(*node.in[1]), BatchOf(c));
  const Accumulator accumulator = AccumulatorOf(evaluation, node.op->compute);
  const bool propagates = HasNonFiniteToPropagate(evaluation);
  const Bounds a_codes = propagates ? FactorCodes(evaluation, 0) : Bounds();
  const Bounds b_codes = propagates ? FactorCodes(evaluation, 1) : Bounds();

  Bounds result(ElementCount(c.dim), Bound::Absent());
  for (int64_t batch = 0; batch < std::ssize(batch_a); ++batch) {
    const auto size = [&](const char* name, int64_t full) {
      const Tensor* sizes = node.Attached(name);
      if (sizes == nullptr) return full;
      return static_cast<int64_t>(evaluation.Of(*sizes)[batch].value);
    };
    const int64_t rows = size("m_override", m);
    const int64_t columns = size("n_override", n);
    const int64_t terms = size("k_override", k);
    const auto left = [&](const Bounds& of) {
      return IntervalMatrix::From(of, batch_a[batch] * m * k, rows, terms, k);
    };
    const auto right = [&](const Bounds& of) {
      return IntervalMatrix::From(of, batch_b[batch] * k * n, terms, columns,
                                  n);
    };
    Product(left(a), right(b), accumulator).WriteTo(result, batch * m * n, n);
    if (propagates)
      PropagateNonFinite(left(a_codes).center, right(b_codes).center, result,
                         batch * m * n, n);
  }
  return OneResult(std::move(result));
}

// Draws each overridden size from 1 to the full size. With the pattern one_hot
// it also gives each column of B a single 1, so that the result copies elements
// of A and shows any lost mantissa bit.
void ShapeMatmulInputs(const Node& node, const InputDraft& draft) {
  const Tensor& b = *node.in[1];
  for (const auto& [name, full] :
       {std::pair("m_override", node.in[0]->dim[b.rank() - 2]),
        {"n_override", b.dim.back()},
        {"k_override", node.in[0]->dim.back()}}) {
    if (!node.Has(name)) continue;
    SplitMix stream = draft.StreamOf(*node.Attached(name));
    draft.Rewrite(node.Attached(name), [&](int64_t, double) {
      return static_cast<double>(1 + stream.Below(full));
    });
  }
  if (draft.data.pattern != Pattern::kOneHot) return;
  draft.Edit(&b, {.kind = InputEdit::Kind::kOneHot,
                  .rows = b.dim[b.rank() - 2],
                  .columns = b.dim.back(),
                  .seed = draft.StreamOf(b).state()});
}

void CutMatmul(const CutRequest& wanted, Cut& cut) {
  if (!wanted.node.attached.empty()) return;
  const size_t rows = wanted.box.size.size() - 2;
  for (size_t operand : {0, 1}) {
    cut.operands[operand].Follow(wanted.box, rows);
    cut.operands[operand].CopyAxis(rows + operand, wanted.box, rows + operand);
  }
  cut.results[0] = wanted.box;
}

}  // namespace

template <>
FamilyOracle MakeOracle<Family::kMatmul>() {
  return {.evaluate = EvaluateMatmul,
          .shape_inputs = ShapeMatmulInputs,
          .cut = CutMatmul,
          .patterns = {Pattern::kPositive, Pattern::kOneHot}};
}

}  // namespace tensorsift::oracle

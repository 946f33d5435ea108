// The GPU reference for batched matrix multiplication and for the grouped
// matmul of a mixture of experts. Both are described as Contractions.

#include <algorithm>
#include <array>
#include <utility>

#include "engine/ops/moe.h"
#include "oracle/device/product.h"

namespace tensorsift::reference {
namespace {

// A matrix within a tensor's dense array: the offset of its first element, and
// the strides of its rows and columns.
struct SubMatrix {
  int64_t first;
  int64_t row;
  int64_t column;
};

// Writes the bounds of a * b to the matrix `c` of the result. `a` and `b` lie
// in the op's inputs at the positions `from`, and `mnk` holds the sizes.
void EvaluateBlock(const DeviceEvaluation& evaluation, std::array<int, 2> from,
                   SubMatrix a, SubMatrix b, const SubMatrix& c,
                   std::array<int64_t, 3> mnk) {
  if (mnk[0] == 0 || mnk[1] == 0) return;
  Contraction product(evaluation, from[0], from[1]);
  // A product needs at least one term, so an empty sum is computed as 0 * 0.
  const DeviceBuffer zero = evaluation.queue.Zeros<uint64_t>(1);
  if (mnk[2] == 0) {
    product.a() = product.b() = {
        {{DeviceArray::Kind::kValues, DataType::kF32, zero.get()}}};
    a = b = {};
  }
  product.AddRows({mnk[0], a.row}, c.row);
  product.AddColumns(mnk[1], b.column, c.column);
  product.AddTerms({std::max<int64_t>(mnk[2], 1), a.column}, b.row);
  product.a().first = a.first;
  product.b().first = b.first;
  product.Evaluate({.result_first = c.first});
}

Dims ReadIntegers(const DeviceEvaluation& evaluation, const Tensor& list) {
  Dims integers;
  for (const oracle::Bound& entry : evaluation.Read(list))
    integers.push_back(static_cast<int64_t>(entry.value));
  return integers;
}

// Evaluates a matmul whose m, n or k is overridden for each batch, one batch at
// a time.
void EvaluateOverridden(const DeviceEvaluation& evaluation) {
  const Node& node = evaluation.node;
  Dims batches = node.out[0]->dim;
  const size_t row = batches.size() - 2;
  const int64_t m = std::exchange(batches[row], 1);
  const int64_t n = std::exchange(batches[row + 1], 1);
  const auto sizes = [&](const char* name, int64_t full) {
    return node.Has(name) ? ReadIntegers(evaluation, *node.Attached(name))
                          : Dims(ElementCount(batches), full);
  };
  const std::array mnk = {sizes("m_override", m), sizes("n_override", n),
                          sizes("k_override", node.in[0]->dim.back())};
  MarkAbsent(evaluation.queue, evaluation.To(node.out[0]), *node.out[0]);
  for (int64_t batch = 0; batch < ElementCount(batches); ++batch) {
    const auto block = [&](const Tensor* tensor) {
      const Dims stride = DenseStrides(*tensor);
      return SubMatrix{
          Walk<1>(batches, RowMajor(tensor->rank()), {stride})(batch)[0],
          stride[row], stride[row + 1]};
    };
    EvaluateBlock(evaluation, {0, 1}, block(node.in[0]), block(node.in[1]),
                  block(node.out[0]),
                  {mnk[0][batch], mnk[1][batch], mnk[2][batch]});
  }
}

}  // namespace

template <>
void EvaluateOnDevice<Family::kMatmul>(const DeviceEvaluation& evaluation) {
  const Node& node = evaluation.node;
  if (!node.attached.empty()) return EvaluateOverridden(evaluation);
  const Dims& dim = node.out[0]->dim;
  const Dims a = DenseStrides(*node.in[0]);
  const Dims b = DenseStrides(*node.in[1]);
  const Dims c = DenseStrides(*node.out[0]);
  const size_t row = dim.size() - 2;
  const size_t column = row + 1;
  Contraction product(evaluation, 0, 1);
  for (size_t axis = 0; axis < row; ++axis)
    product.AddBatch(dim[axis], a[axis], b[axis], c[axis]);
  product.AddRows({dim[row], a[row]}, c[row]);
  product.AddColumns(dim[column], b[column], c[column]);
  product.AddTerms({node.in[0]->dim[column], a[column]}, b[row]);
  product.Evaluate({});
}

// The grouped matmul is computed as one matrix product for each run of tokens.
template <>
void EvaluateOnDevice<Family::kMoe>(const DeviceEvaluation& evaluation) {
  const Node& node = evaluation.node;
  const bool backward = node.op->name.ends_with("_bwd");
  const int64_t rows = (backward ? node.in[0] : node.out[0])->dim[1];
  Dims firsts = ReadIntegers(evaluation, *node.in[2]);
  if (!OffsetsIncludeEnd(node)) firsts.push_back(rows);
  const Dims& weights = node.in[1]->dim;
  const Dims a = DenseStrides(*node.in[0]);
  const Dims b = DenseStrides(*node.in[1]);
  const Dims c = DenseStrides(*node.out[0]);
  // The gradient of an expert's weights is the transpose of its tokens times
  // the same rows of the output's gradient.
  for (int64_t run = 0; backward && run + 1 < std::ssize(firsts); ++run)
    EvaluateBlock(evaluation, {1, 0}, {firsts[run] * b[1], b[2], b[1]},
                  {firsts[run] * a[1], a[1], a[2]}, {run * c[0], c[1], c[2]},
                  {node.in[1]->dim[2], node.in[0]->dim[2],
                   firsts[run + 1] - firsts[run]});
  if (backward) return;
  if (firsts.back() < rows)
    MarkAbsent(evaluation.queue, evaluation.To(node.out[0]), *node.out[0]);
  Dims places;
  if (const Tensor* ks = node.Attached("token_ks")) {
    places = ReadIntegers(evaluation, *ks);
    const Dims tokens = ReadIntegers(evaluation, *node.Attached("token_index"));
    for (int64_t row = 0; row < rows; ++row)
      places[row] += tokens[row] * node.op->Get<int64_t>("top_k", 1);
  }
  const DeviceBuffer scatter = evaluation.queue.Upload(places);

  Contraction product(evaluation, 0, 1);
  // This axis indexes both the tokens and the result, so it takes the larger of
  // their row counts.
  product.AddRows({std::max(rows, node.in[0]->dim[1]), a[1]}, c[1]);
  product.AddColumns(weights[2], b[2], c[2]);
  product.AddTerms({weights[1], a[2]}, b[1]);
  if (places.empty())
    product.a().outer_index = evaluation.Of(node.Attached("token_index"));
  for (int64_t run = 0; run + 1 < std::ssize(firsts); ++run) {
    const int64_t begin = firsts[run];
    const int64_t end = firsts[run + 1];
    product.b().first = run % weights[0] * b[0];
    if (end > begin)
      product.Evaluate({.first_row = begin,
                        .rows = end - begin,
                        .result_rows = scatter.get<int64_t>()});
  }
}

// An mma is a single instruction and never large, so the GPU reference does not
// compute it.
template <>
void EvaluateOnDevice<Family::kMma>(const DeviceEvaluation& /*evaluation*/) {}

}  // namespace tensorsift::reference

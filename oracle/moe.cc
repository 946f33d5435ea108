// The oracle for the grouped matmul of a mixture of experts (MoE) and its
// backward pass. The tokens are divided into runs of consecutive rows, and each
// run is multiplied by one expert's weights.

#include "engine/ops/moe.h"

#include <algorithm>

#include "engine/graph/layout.h"
#include "oracle/family.h"
#include "oracle/indexing.h"
#include "oracle/sums.h"

namespace tensorsift::oracle {

namespace {

// Returns the first row of each run of tokens, followed by the end of the last
// run.
Dims RunBoundaries(const Evaluation& evaluation, int64_t rows) {
  Dims firsts;
  for (const Bound& first : evaluation.In(2))
    firsts.push_back(static_cast<int64_t>(first.value));
  if (!OffsetsIncludeEnd(evaluation.node)) firsts.push_back(rows);
  return firsts;
}

// Computes the gradient of each expert's weights: the transpose of its tokens
// times the same rows of the output's gradient.
std::vector<Bounds> EvaluateMoeBackward(const Evaluation& evaluation) {
  const Node& node = evaluation.node;
  const Dims& dim = node.out[0]->dim;
  const Bounds doutput = Multiplicand(evaluation, 0, node.op->compute);
  const Bounds tokens = Multiplicand(evaluation, 1, node.op->compute);
  const Dims firsts = RunBoundaries(evaluation, node.in[0]->dim[1]);
  Bounds result(ElementCount(dim));
  for (int64_t expert = 0; expert < dim[0]; ++expert) {
    const int64_t begin = firsts[expert];
    const int64_t rows = firsts[expert + 1] - begin;
    Product(
        IntervalMatrix::From(tokens, begin * dim[1], rows, dim[1]).Transposed(),
        IntervalMatrix::From(doutput, begin * dim[2], rows, dim[2]),
        AccumulatorOf(evaluation, node.op->compute))
        .WriteTo(result, expert * dim[1] * dim[2]);
  }
  return OneResult(std::move(result));
}

std::vector<Bounds> EvaluateMoe(const Evaluation& evaluation) {
  const Node& node = evaluation.node;
  if (node.op->name.ends_with("_bwd")) return EvaluateMoeBackward(evaluation);
  const Dims& weights_dim = node.in[1]->dim;
  const int64_t depth = weights_dim[1];
  const int64_t width = weights_dim[2];
  Bounds tokens = Multiplicand(evaluation, 0, node.op->compute);
  const Tensor* index = node.Attached("token_index");
  const Tensor* ks = node.Attached("token_ks");
  if (index != nullptr && ks == nullptr) {
    Bounds gathered;
    for (const Bound& token : evaluation.Of(*index)) {
      const auto first =
          tokens.begin() + static_cast<int64_t>(token.value) * depth;
      gathered.insert(gathered.end(), first, first + depth);
    }
    tokens = std::move(gathered);
  }
  const Bounds weights = Multiplicand(evaluation, 1, node.op->compute);
  const Accumulator accumulator = AccumulatorOf(evaluation, node.op->compute);
  const Dims firsts = RunBoundaries(evaluation, node.out[0]->dim[1]);
  Bounds result(ElementCount(node.out[0]->dim), Bound::Absent());
  for (int64_t run = 0; run + 1 < std::ssize(firsts); ++run) {
    const int64_t begin = firsts[run];
    const int64_t end = firsts[run + 1];
    Product(IntervalMatrix::From(tokens, begin * depth, end - begin, depth),
            IntervalMatrix::From(weights, run % weights_dim[0] * depth * width,
                                 depth, width),
            accumulator)
        .WriteTo(result, begin * width);
  }
  if (ks == nullptr) return OneResult(std::move(result));
  Bounds scattered(result.size());
  const auto top_k = static_cast<double>(node.op->Get<int64_t>("top_k", 1));
  for (int64_t row = 0; row < node.out[0]->dim[1]; ++row) {
    const auto place =
        static_cast<int64_t>(evaluation.Of(*index)[row].value * top_k +
                             evaluation.Of(*ks)[row].value);
    std::copy_n(result.begin() + row * width, width,
                scattered.begin() + place * width);
  }
  return OneResult(std::move(scattered));
}

// Fills token_index and token_ks so that together they send the result's rows
// to a random permutation of the rows.
void DrawScatterIndices(const Node& node, const InputDraft& draft,
                        SplitMix& stream) {
  const Dims places = RandomPermutation(node.in[0]->dim[1], stream);
  const auto top_k = node.op->Get<int64_t>("top_k", 1);
  draft.Rewrite(node.Attached("token_index"), [&](int64_t row, double) {
    return std::floor(static_cast<double>(places[row]) /
                      static_cast<double>(top_k));
  });
  draft.Rewrite(node.Attached("token_ks"), [&](int64_t row, double) {
    return static_cast<double>(places[row] % top_k);
  });
}

// Draws sorted starting rows for the runs, so that runs have any length and
// some are empty. It also draws token indices that are in range.
void ShapeMoeInputs(const Node& node, const InputDraft& draft) {
  SplitMix stream = draft.StreamOf(*node.in[2]);
  const int64_t rows =
      (node.op->name.ends_with("_bwd") ? node.in[0] : node.out[0])->dim[1];
  draft.Rewrite(node.in[2], [&](int64_t run, double) {
    return run == 0 || stream.Below(8) == 0
               ? 0
               : static_cast<double>(stream.Below(rows + 1));
  });
  if (std::vector<double>* firsts = draft.Generated(*node.in[2])) {
    std::ranges::sort(*firsts);
    if (OffsetsIncludeEnd(node)) firsts->back() = static_cast<double>(rows);
  }
  if (node.Has("token_ks")) return DrawScatterIndices(node, draft, stream);
  draft.Rewrite(node.Attached("token_index"), [&](int64_t, double) {
    return static_cast<double>(stream.Below(node.in[0]->dim[1]));
  });
}

}  // namespace

template <>
FamilyOracle MakeOracle<Family::kMoe>() {
  return {EvaluateMoe, ShapeMoeInputs};
}

}  // namespace tensorsift::oracle

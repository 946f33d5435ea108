// Divides a matrix product into slabs that fit in memory and into work for the
// whole GPU, and chooses the kernel.

#include "oracle/device/product.h"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

namespace tensorsift::reference {

namespace {

int64_t DivideRoundingUp(int64_t count, int64_t step) {
  return (count + step - 1) / step;
}

template <typename Kernel>
void MultiplyWith(Queue& queue, const ProductWork& work) {
  // A product with few tiles and long sums is split along its terms, until
  // there are enough thread blocks to occupy the GPU.
  constexpr int64_t kEnoughTiles = 512;
  constexpr int64_t kMinTerms = 4 * Kernel::kTermPlaces;
  constexpr int64_t kMaxBlocks = 1 << 20;
  const ProductBox& box = work.box;
  const int64_t tiles = box.size[0] * Kernel::TilesOver(box.size[1]) *
                        Kernel::TilesOver(box.size[2]);
  const int64_t room =
      Queue::kScratchBytes / sizeof(ProductSum) / box.elements();
  const int64_t wanted = std::max<int64_t>(
      std::min({kEnoughTiles / tiles, work.terms / kMinTerms, room}), 1);
  Kernel kernel{work};
  kernel.terms_per_split =
      DivideRoundingUp(DivideRoundingUp(work.terms, wanted), Kernel::kSlice) *
      Kernel::kSlice;
  const int64_t splits = DivideRoundingUp(work.terms, kernel.terms_per_split);
  if (splits > 1) {
    kernel.sums = queue.scratch<ProductSum>();
    kernel.accumulates = false;
  }
  queue.RunBlocks(kernel, tiles * splits, std::min(tiles * splits, kMaxBlocks));
  if (splits > 1)
    queue.Run(
        JoinSplitsKernel{kernel.sums, splits, work.sums, work.accumulates},
        box.elements());
}

// Returns the distance in memory between indices 0 and 1, or INT64_MAX if the
// fastest axis has size 1.
int64_t FirstStep(const OperandAxes& axes) {
  const OperandAxes::Axis& axis = axes.axes[0];
  return axis.size == 1 ? INT64_MAX : axis.stride * std::abs(axis.scale);
}

// Returns the batches, rows and columns of a slab: a part of a result of `size`
// with at most `room` elements, made of whole tiles where possible.
std::array<int64_t, 3> SlabOf(const std::array<int64_t, 3>& size,
                              int64_t room) {
  constexpr int64_t kTile = ExactProductKernel::kTile;
  const auto fit = [](int64_t whole, int64_t most) {
    if (whole <= most) return whole;
    return most < kTile ? std::max<int64_t>(most, 1) : most / kTile * kTile;
  };
  const int64_t columns = fit(size[2], room / std::min(size[1], 32 * kTile));
  const int64_t rows = fit(size[1], room / columns);
  return {std::min(size[0], room / (rows * columns)), rows, columns};
}

// Overwrites the bounds of the elements of a slab that NaN or an infinity must
// reach. `product` and `finish` describe the slab's own product.
void PropagateNonFinite(Queue& queue, const Numerics& numerics,
                        ProductWork product, FinishProductKernel finish) {
  using enum Multiplicands::View;
  for (ProductOperand* operand : {&product.a, &product.b}) {
    operand->facts = {.has_fraction = true, .has_radius = true};
    operand->values.keeps_infinities = oracle::KeepsInfinities(numerics);
  }
  for (const bool of_b : {false, true}) {
    product.a.values.view = of_b ? kSigns : kNonFinite;
    product.b.values.view = of_b ? kNonFinite : kSigns;
    product.accumulates = of_b;
    Multiply(queue, finish.accumulator, product);
  }
  finish.sums = product.sums;
  finish.counts_non_finite = true;
  queue.Run(finish, finish.box.elements());
}

}  // namespace

Multiplicands MultiplicandsOf(const DeviceEvaluation& evaluation, int operand) {
  const Node& node = evaluation.node;
  return {
      evaluation.Of(node.in[operand]),
      oracle::Narrowing(node, evaluation.numerics, operand, node.op->compute)};
}

OperandFacts FactsOf(const DeviceEvaluation& evaluation, int operand) {
  Queue& queue = evaluation.queue;
  const DeviceBuffer facts = queue.Allocate<OperandFacts>(1);
  queue.Fold(OperandScan{MultiplicandsOf(evaluation, operand),
                         facts.get<OperandFacts>()},
             1, ElementCount(evaluation.node.in[operand]->dim));
  return queue.Download<OperandFacts>(facts);
}

void Multiply(Queue& queue, const oracle::Accumulator& accumulator,
              ProductWork work) {
  for (ProductOperand* operand : {&work.a, &work.b})
    operand->terms_are_adjacent =
        FirstStep(operand->terms) < FirstStep(operand->outer);
  const double most = work.a.facts.largest * work.b.facts.largest *
                      static_cast<double>(work.terms);
  const bool fits_f32 =
      std::max({most, work.a.facts.largest, work.b.facts.largest}) <= 0x1p24;
  if (work.relative_errors != nullptr) {
    MultiplyWith<ScatterProductKernel>(queue, work);
  } else if (work.integers() && fits_f32 &&
             accumulator.Error(most, most, work.terms, true) == 0) {
    MultiplyWith<ExactProductKernel>(queue, work);
  } else {
    MultiplyWith<IntervalProductKernel>(queue, work);
  }
}

Contraction::Contraction(const DeviceEvaluation& evaluation, int a, int b)
    : evaluation_(evaluation),
      product_{{MultiplicandsOf(evaluation, a), FactsOf(evaluation, a)},
               {MultiplicandsOf(evaluation, b), FactsOf(evaluation, b)}} {}

void Contraction::Add(Index index, const Axis& in_a, int64_t b_stride,
                      int64_t result_stride) {
  if (in_a.size == 1 && in_a.shift == 0) return;
  sizes_[index] *= in_a.size;
  axes_[index].push_back(
      {in_a, Axis{in_a.size, b_stride}, Axis{in_a.size, result_stride}});
  // The axes are sorted by stride, so that consecutive indices are neighbours
  // in a's memory or, for the axes that a lacks, in b's.
  std::ranges::sort(axes_[index], {}, [](const Axes& axes) {
    return std::tuple(axes[0].size == 1, axes[0].stride, axes[1].stride);
  });
}

OperandAxes Contraction::AxesOf(Index index, size_t tensor) const {
  OperandAxes of;
  for (const Axes& axes : axes_[index]) of.axes[of.rank++] = axes[tensor];
  return of;
}

void Contraction::SetAxes() {
  for (size_t side : {0, 1}) {
    ProductOperand& operand = side == 0 ? product_.a : product_.b;
    operand.batch = AxesOf(kBatch, side);
    operand.outer = AxesOf(side == 0 ? kRow : kColumn, side);
    operand.terms = AxesOf(kTerm, side);
  }
  product_.terms = sizes_[kTerm];
}

double Contraction::LargestColumnNorm() {
  SetAxes();
  Queue& queue = evaluation_.queue;
  const DeviceBuffer largest = queue.Zeros<uint64_t>(1);
  queue.Fold(ColumnNorms{b(), sizes_[kColumn], largest.get<uint64_t>()},
             sizes_[kBatch] * sizes_[kColumn], sizes_[kTerm],
             FirstStep(b().terms) < FirstStep(b().outer));
  return queue.Download<double>(largest);
}

void Contraction::Evaluate(const Options& options) {
  SetAxes();
  const Node& node = evaluation_.node;
  Queue& queue = evaluation_.queue;
  ProductWork product = product_;
  FinishProductKernel finish{
      .accumulator =
          oracle::Accumulator(node, evaluation_.numerics, node.op->compute),
      .terms = product.terms,
      .integers = product.integers(),
      .transform_error = options.transform_error,
      .may_round_to_f16 = options.may_round_to_f16,
      .result = evaluation_.To(node.out[0]),
      .axes = {AxesOf(kBatch, 2), AxesOf(kRow, 2), AxesOf(kColumn, 2)},
      .result_first = options.result_first,
      .places = {nullptr, options.result_rows, nullptr}};
  if (options.transform_error > 0) finish.accumulator.RuleOutExactness();
  std::array<int64_t, 3> first = {0, options.first_row, 0};
  std::array<int64_t, 3> size = {sizes_[kBatch],
                                 options.rows < 0 ? sizes_[kRow] : options.rows,
                                 sizes_[kColumn]};
  // Neighbouring threads write neighbouring columns. If the result's rows are
  // closer together in memory, the transposed product is computed instead.
  if (FirstStep(finish.axes[1]) < FirstStep(finish.axes[2])) {
    std::swap(product.a, product.b);
    std::swap(finish.axes[1], finish.axes[2]);
    std::swap(finish.places[1], finish.places[2]);
    std::swap(first[1], first[2]);
    std::swap(size[1], size[2]);
  }
  const DeviceBuffer sums = queue.Allocate<ProductSum>(
      std::min(ElementCount(node.out[0]->dim), queue.slab_elements));
  if (!queue.is_running()) return;
  product.sums = sums.get<ProductSum>();
  if (!options.is_undefined) finish.sums = product.sums;
  const bool propagates = evaluation_.numerics.propagates_nan &&
                          oracle::IsPlainProduct(node) &&
                          (product.a.facts.has_nan || product.b.facts.has_nan);
  const std::array<int64_t, 3> slab = SlabOf(size, queue.slab_elements);
  const int64_t slabs = DivideRoundingUp(size[0], slab[0]) *
                        DivideRoundingUp(size[1], slab[1]) *
                        DivideRoundingUp(size[2], slab[2]);
  for (int64_t i = 0; i < slabs; ++i) {
    int64_t rest = i;
    for (int axis = 2; axis >= 0; --axis) {
      const int64_t start =
          TakeDigit(rest, DivideRoundingUp(size[axis], slab[axis])) *
          slab[axis];
      finish.box.first[axis] = first[axis] + start;
      finish.box.size[axis] = std::min(slab[axis], size[axis] - start);
    }
    product.box = finish.box;
    if (!options.is_undefined) Multiply(queue, finish.accumulator, product);
    queue.Run(finish, finish.box.elements());
    if (propagates)
      PropagateNonFinite(queue, evaluation_.numerics, product, finish);
  }
}

}  // namespace tensorsift::reference

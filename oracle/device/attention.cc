// Launches the kernels of the GPU reference for attention. It works on one
// chunk of heads and query rows at a time, so that the scores fit in memory.

#include "engine/ops/attention.h"

#include <algorithm>
#include <array>
#include <map>
#include <vector>

#include "oracle/device/product.h"

namespace tensorsift::reference {

namespace {

// A GPU buffer with one row-major matrix of intervals for each head of a chunk.
struct Matrices {
  DeviceBuffer buffer;
  int64_t columns = 0;
  OperandFacts facts = {.has_fraction = true};

  MidRad* data() const { return buffer.get<MidRad>(); }
  // Describes the matrices as an operand of a product that sums along each row.
  // ByColumns describes one that sums along each column.
  ProductOperand ByRows(int64_t heads, int64_t rows) const {
    return {.values = {{DeviceArray::Kind::kIntervals, DataType::kF64, data()}},
            .facts = facts,
            .batch = {1, {{{heads, rows * columns}}}},
            .outer = {1, {{{rows, columns}}}},
            .terms = {1, {{{columns, 1}}}}};
  }
  ProductOperand ByColumns(int64_t heads, int64_t rows) const {
    ProductOperand operand = ByRows(heads, rows);
    std::swap(operand.outer, operand.terms);
    return operand;
  }
};

// The sums of the shares that each element of a result has received so far.
struct RunningTotals {
  DeviceBuffer bounds;
  DeviceBuffer scatters;  // May be empty.
};

// Computes the bounds of one attention op, forward or backward, on the GPU.
class DeviceAttention {
 public:
  // If the evaluation derives inputs, it runs the forward pass of a backward
  // op, and writes the o and the statistics that the op takes as inputs.
  explicit DeviceAttention(const DeviceEvaluation& evaluation)
      : evaluation_(evaluation),
        queue_(evaluation.queue),
        node_(evaluation.node),
        derives_(evaluation.derives_inputs),
        backward_(IsBackward(*node_.op) && !derives_),
        has_independent_draws_(!derives_ && oracle::HasIndependentDraws(
                                                node_, evaluation.topology)),
        shape_(ScoresShape(node_)),
        depth_(node_.in[kQ]->dim[3]),
        width_(node_.in[kV]->dim[3]),
        context_{oracle::AttentionConstants(
            node_, evaluation.numerics, [&](const Tensor& tensor) {
              return evaluation.Read(tensor)[0].value;
            })} {
    // `room` is the most elements that one matrix of a chunk may have. A chunk
    // exceeds it only if a single row, or a single head's k or v, does.
    const int64_t room = queue_.slab_elements / 2;
    const int64_t longest = std::max({keys(), depth_, width_});
    max_rows_ = std::clamp<int64_t>(room / longest, 1, shape_[2]);
    max_heads_ = std::clamp<int64_t>(
        room / std::max(shape_[2] * longest, keys() * std::max(depth_, width_)),
        1, heads());
    AllocateMatrices();
    FillContext();
    PrepareScatters();
  }

  void Run() {
    ComputeAllChunks();
    if (derives_) return;
    const auto found = queue_.Download<AttentionTotals>(totals_);
    const double keep = 1 - node_.op->Get("dropout", 0.0);
    if (!oracle::IsPlausibleShare(static_cast<double>(found.kept),
                                  static_cast<double>(found.dumped), keep))
      context_.implausible_keep = keep;
    // An overflow or an implausible dropout mask also changes bounds that were
    // written before it was found, so the pass is then run a second time.
    if (found.overflows == 0 && context_.implausible_keep < 0) return;
    evaluation_.is_widened = true;
    ComputeAllChunks();
  }

 private:
  int64_t heads() const { return shape_[0] * shape_[1]; }
  int64_t keys() const { return shape_[3]; }
  const HeadChunk& chunk() const { return context_.chunk; }
  int64_t chunk_rows() const { return chunk().heads * chunk().rows; }
  bool Uses(AttentionOperand operand) const {
    return operand <= kV || (backward_ && Resolved(node_, operand) == operand);
  }
  const Matrices& Of(AttentionOperand operand) const {
    return operands_[Resolved(node_, operand)];
  }
  // Returns the current chunk's heads with the rows from 0 to `rows`.
  HeadChunk WithRows(int64_t rows) const {
    HeadChunk whole = chunk();
    whole.first_row = 0;
    whole.rows = rows;
    return whole;
  }

  template <typename Array>
  ByHead<Array> Indexed(const Tensor* tensor, const Array& array) const {
    if (tensor == nullptr) return {};
    const Dims stride = DenseStrides(*tensor);
    return {array,
            {stride[0], stride[1], stride[2], stride[3]},
            shape_[1] / tensor->dim[1]};
  }
  ByHead<DeviceArray> In(const Tensor* tensor) const {
    return Indexed(tensor, evaluation_.Of(tensor));
  }
  ByHead<ResultWriter> Out(const Tensor* tensor) const {
    return Indexed(derives_ ? nullptr : tensor, evaluation_.To(tensor));
  }
  ByHead<DeviceArray> Derived(AttentionOperand operand) const {
    return derives_ ? Indexed(node_.in[operand],
                              evaluation_.Derived(node_.in[operand]))
                    : ByHead<DeviceArray>();
  }
  ByHead<Multiplicands> Narrowed(AttentionOperand operand) const {
    return Indexed(node_.in[operand], MultiplicandsOf(evaluation_, operand));
  }

  void AllocateMatrices() {
    const int64_t rows = max_heads_ * max_rows_;
    const auto matrices = [&](int64_t count, int64_t columns) {
      return Matrices{queue_.Allocate<MidRad>(count * columns), columns};
    };
    for (AttentionOperand operand : {kQ, kK, kV, kDo, kQt, kKt, kDoT}) {
      if (!Uses(operand)) continue;
      operands_[operand] =
          matrices(HasRowPerKey(operand) ? max_heads_ * keys() : rows,
                   node_.in[operand]->dim[3]);
      if (!IsMxFp8Attention(*node_.op))
        operands_[operand].facts = FactsOf(evaluation_, operand);
    }
    products_ = queue_.Allocate<ProductSum>(rows * keys());
    kept_ = matrices(rows, keys());
    if (context_.constants.is_fp8 ||
        (backward_ && node_.Result("dbias") != nullptr))
      inner_ = matrices(rows, keys());
    sums_[kQ] =
        queue_.Allocate<ProductSum>(rows * (backward_ ? depth_ : width_));
    if (!backward_) {
      softmax_ = queue_.Allocate<oracle::SoftmaxRow>(rows);
      return;
    }
    slopes_ = queue_.Allocate<ProductSum>(rows * keys());
    d_scores_ = matrices(rows, keys());

    row_dots_ = queue_.Allocate<MidRad>(max_heads_ * shape_[2]);
    sink_shares_ = queue_.Allocate<MidRad>(max_heads_);
    sums_[kK] = queue_.Allocate<ProductSum>(max_heads_ * keys() * depth_);
    sums_[kV] = queue_.Allocate<ProductSum>(max_heads_ * keys() * width_);
  }

  // Fills in `context_`, and uploads the tables that it points to.
  void FillContext() {
    const Op& op = *node_.op;
    std::vector<std::array<int64_t, 2>> lengths(shape_[0]);
    for (int64_t batch = 0; batch < shape_[0]; ++batch)
      lengths[batch] = {QueryLength(node_, batch), KeyLength(node_, batch)};
    lengths_ = queue_.Upload(lengths);
    position_slopes_ = queue_.Upload(oracle::PositionSlopes(node_));
    overflows_ = queue_.Zeros<uint32_t>(heads());
    totals_ = queue_.Allocate<AttentionTotals>(1);

    context_.chunk = {shape_[1], lengths_.get<std::array<int64_t, 2>>()};
    context_.keys = keys();
    context_.products = products_.get<ProductSum>();
    context_.depth = depth_;
    context_.integers = AreIntegers(kQ, kK);
    context_.slopes = position_slopes_.get<double>();
    context_.bias = In(node_.Attached("bias"));
    context_.sink = In(node_.Attached("sink"));
    context_.factor = In(node_.Attached("score_factor"));
    context_.term = In(node_.Attached("score_term"));
    context_.block_mask = In(node_.Attached("block_mask"));
    context_.band = BandOf(op);
    context_.mask = In(node_.Attached("dropout_mask"));
    context_.draws_mask = !context_.mask.tensor && op.Get("dropout", 0.0) != 0;
    const Tensor* dump = node_.Result("mask_dump");
    context_.mask_dump = Out(dump);
    if (context_.draws_mask) context_.mask = Indexed(dump, DumpedMask());
    context_.overflows = overflows_.get<uint32_t>();
    context_.totals = totals_.get<AttentionTotals>();
  }

  // Decides whether the errors scatter, and uploads what their products need.
  // A dry run knows no values, so they must not decide what is allocated.
  void PrepareScatters() {
    if (!has_independent_draws_) return;
    for (AttentionOperand summed : {kQ, kK}) {
      std::vector<double> errors(heads());
      for (int64_t head = 0; head < heads(); ++head)
        errors[head] = context_.constants.accumulator.RelativeError(
            SequenceLength(node_, summed, head / shape_[1]));
      relative_errors_[summed] = queue_.Upload(errors);
    }
    errors_scatter_ =
        (operands_[kV].facts.has_negative_fraction ||
         operands_[kDo].facts.has_negative_fraction) &&
        std::ranges::none_of(operands_, [](const Matrices& operand) {
          return operand.facts.has_radius;
        });
  }
  // Returns ProductWork::relative_errors for the chunk's sums over the queries,
  // for kQ, or over the keys, for kK.
  const double* RelativeErrors(AttentionOperand summed) const {
    return errors_scatter_
               ? relative_errors_[summed].get<double>() + chunk().first_head
               : nullptr;
  }

  // Returns the dropout mask that a plan has dumped, or an empty array if there
  // is none yet.
  DeviceArray DumpedMask() const {
    const Tensor* dump = node_.Result("mask_dump");
    return dump == nullptr
               ? DeviceArray()
               : evaluation_.tensors[evaluation_.topology.IndexOf(*dump)].drawn;
  }
  bool AreIntegers(AttentionOperand a, AttentionOperand b) const {
    return !operands_[a].facts.has_fraction && !operands_[b].facts.has_fraction;
  }

  // Computes all results once, chunk by chunk.
  void ComputeAllChunks() {
    queue_.Clear(totals_, sizeof(AttentionTotals));
    if (!derives_) StartSharedResults();
    HeadChunk& part = context_.chunk;
    for (part.first_head = 0; part.first_head < heads() && queue_.is_running();
         part.first_head += max_heads_) {
      part.heads = std::min(max_heads_, heads() - part.first_head);
      for (AttentionOperand operand : {kK, kV, kKt})
        Gather(operand, WithRows(keys()));
      if (backward_)
        queue_.Fold(RowDots{context_.constants, WithRows(shape_[2]), width_,
                            Narrowed(Resolved(node_, kDo16Bit)), Narrowed(kO),
                            row_dots_.get<MidRad>()},
                    part.heads * shape_[2], width_);
      for (part.first_row = 0; part.first_row < shape_[2];
           part.first_row += max_rows_) {
        part.rows = std::min(max_rows_, shape_[2] - part.first_row);
        for (AttentionOperand operand : {kQ, kDo, kQt, kDoT})
          Gather(operand, part);
        MultiplyByKeys(kQ, kK, products_);
        if (!derives_ && node_.Result("mask_dump") != nullptr)
          queue_.Run(DumpMaskKernel{context_, static_cast<bool>(DumpedMask())},
                     chunk_rows() * keys());
        backward_ ? BackwardPass() : ForwardPass();
      }
      if (backward_) FinishHeads();
    }
    if (!derives_) PublishSharedResults();
  }

  // Copies the part of an operand that `part` covers into its matrices.
  void Gather(AttentionOperand operand, const HeadChunk& part) {
    if (!Uses(operand)) return;
    const Matrices& to = operands_[operand];
    const OperandScales scales = ScalesOf(node_, operand);
    queue_.Run(
        GatherHeadsKernel{part, to.columns, HasRowPerKey(operand),
                          Narrowed(operand), In(PageTableOf(node_, operand)),
                          node_.in[operand]->dim[2], to.data(),
                          In(scales.tensor), scales.axis == 2},
        part.heads * part.rows * to.columns);
  }

  void Multiply(const ProductOperand& a, const ProductOperand& b,
                const DeviceBuffer& sums,
                const double* relative_errors = nullptr,
                bool accumulates = false) {
    const auto size = [](const OperandAxes& axes) { return axes.axes[0].size; };
    tensorsift::reference::Multiply(
        queue_, context_.constants.accumulator,
        {.a = a,
         .b = b,
         .box = {.size = {chunk().heads, size(a.outer), size(b.outer)}},
         .terms = size(a.terms),
         .sums = sums.get<ProductSum>(),
         .accumulates = accumulates,
         .relative_errors = relative_errors});
  }
  // Writes to `sums` the dot product of each row of operand `a` with each row
  // of `b`, which is k or v.
  void MultiplyByKeys(AttentionOperand a, AttentionOperand b,
                      const DeviceBuffer& sums) {
    Multiply(operands_[a].ByRows(chunk().heads, chunk().rows),
             operands_[b].ByRows(chunk().heads, keys()), sums);
  }
  // Multiplies `weights`, which has the shape of the scores, by v or k. That
  // gives the chunk's rows of the op's first result, o or dq.
  void SumOverKeys(const Matrices& weights, AttentionOperand operand) {
    Multiply(weights.ByRows(chunk().heads, chunk().rows),
             Of(operand == kK ? kKt : operand).ByColumns(chunk().heads, keys()),
             sums_[kQ], RelativeErrors(kK));
    const oracle::Fp8Scales& fp8 = context_.constants.fp8;
    const int64_t columns = operands_[operand].columns;
    if (derives_) {
      if (const ByHead<DeviceArray> o = Derived(kO); o.tensor)
        queue_.Run(DeriveOutputKernel{chunk(), columns,
                                      sums_[kQ].get<ProductSum>(), fp8, o},
                   chunk_rows() * columns);
      return;
    }
    AddShares(*node_.out[0], {.chunk = chunk(),
                              .columns = columns,
                              .row_extent = ShareExtent::kQueries,
                              .sums = sums_[kQ].get<ProductSum>(),
                              .factor = fp8.descale[operand],
                              .has_scatters = errors_scatter_});
  }

  void ForwardPass() {
    auto* rows = softmax_.get<oracle::SoftmaxRow>();
    const Tensor* stats = node_.Result("stats");
    queue_.Fold(
        Softmax{context_,
                rows,
                {Out(stats), Out(node_.Result("max")),
                 Out(node_.Result("sum_exp"))},
                Derived(kStats),
                stats == nullptr ? oracle::Bound()
                                 : context_.constants.PaddingOf(node_, *stats)},
        chunk_rows(), keys());
    queue_.Run(ProbabilitiesKernel{context_, rows, kept_.data(), inner_.data()},
               chunk_rows() * keys());
    if (!derives_) FoldInnerAmax();
    SumOverKeys(kept_, kV);
  }

  void BackwardPass() {
    const HeadChunk& part = chunk();
    MultiplyByKeys(kDo, kV, slopes_);
    queue_.Run(ScoreGradientKernel{context_, In(node_.in[kStats]),
                                   row_dots_.get<MidRad>(), shape_[2],
                                   slopes_.get<ProductSum>(), width_,
                                   AreIntegers(kDo, kV), kept_.data(),
                                   d_scores_.data(), inner_.data()},
               chunk_rows() * keys());
    SumOverKeys(d_scores_, kK);
    Multiply(d_scores_.ByColumns(part.heads, part.rows),
             Of(kQt).ByColumns(part.heads, part.rows), sums_[kK],
             RelativeErrors(kQ), part.first_row > 0);
    Multiply(kept_.ByColumns(part.heads, part.rows),
             Of(kDoT).ByColumns(part.heads, part.rows), sums_[kV],
             RelativeErrors(kQ), part.first_row > 0);
    if (const Tensor* dbias = node_.Result("dbias"))
      AddShares(*dbias, {.chunk = part,
                         .columns = keys(),
                         .row_extent = ShareExtent::kQueries,
                         .column_extent = ShareExtent::kKeys,
                         .shares = inner_.data(),
                         .rounding = oracle::kBiasShareRounding});
    FoldInnerAmax();
  }

  // Includes the chunk's `inner_` in the amax that FP8 attention reports for
  // the probabilities or for the gradient of the scores.
  void FoldInnerAmax() {
    const Tensor* amax = InnerAmaxOf(node_);
    if (amax == nullptr) return;
    AmaxFold fold{.intervals = inner_.data(),
                  .factor = backward_ ? context_.constants.scale : 1,
                  .so_far = &context_.totals->inner,
                  .result = evaluation_.To(amax)};
    if (!backward_) fold.of_weights = context_.constants;
    queue_.Fold(fold, 1, chunk_rows() * keys());
  }

  // Writes the chunk's contributions to dk, dv and the sink's gradient. These
  // sum over all query rows of a head, so they are complete only after its last
  // rows.
  void FinishHeads() {
    const oracle::AttentionConstants& constants = context_.constants;
    for (AttentionOperand operand : {kK, kV})
      AddShares(*node_.out[operand],
                {.chunk = WithRows(keys()),
                 .columns = operands_[operand].columns,
                 .row_extent = ShareExtent::kKeys,
                 .sums = sums_[operand].get<ProductSum>(),
                 .factor = constants.fp8.descale[operand == kK ? kQ : kDo],
                 .has_scatters = errors_scatter_,
                 .rounding = constants.GradientRounding(node_, operand)});
    const Tensor* dsink = node_.Result("dsink");
    if (dsink == nullptr) return;
    SinkGradient gradient{context_, In(node_.in[kStats]),
                          row_dots_.get<MidRad>(), sink_shares_.get<MidRad>()};
    gradient.chunk = WithRows(shape_[2]);
    queue_.Fold(gradient, chunk().heads, shape_[2]);
    AddShares(*dsink, {.chunk = WithRows(1),
                       .shares = gradient.shares,
                       .rounding = oracle::kBiasShareRounding});
  }

  // Adds `shares` to the elements of `result` to which the chunk contributes.
  void AddShares(const Tensor& result, const HeadShares& shares) {
    AddSharesKernel kernel{shares, context_.constants.accumulator};
    const Dims& dim = result.dim;
    std::ranges::copy(dim, kernel.dim.begin());
    std::ranges::copy(DenseStrides(result), kernel.stride.begin());
    kernel.result = evaluation_.To(&result);
    kernel.padding = context_.constants.PaddingOf(node_, result);
    if (const auto shared = shared_.find(&result); shared != shared_.end()) {
      kernel.totals = shared->second.bounds.get<oracle::Bound>();
      kernel.scatters = shared->second.scatters.get<oracle::Scatter>();
    }
    const auto own_head = [&](int64_t head) {
      return (dim[0] == 1 ? 0 : head / shape_[1]) * dim[1] +
             head % shape_[1] / (shape_[1] / dim[1]);
    };
    const int64_t first = chunk().first_head;
    const int64_t last = first + chunk().heads - 1;
    const bool wraps = dim[0] == 1 && first / shape_[1] != last / shape_[1];
    kernel.first_own_head = wraps ? 0 : own_head(first);
    const int64_t own_heads =
        wraps ? dim[1] : own_head(last) - own_head(first) + 1;
    queue_.Run(kernel, own_heads * (dim[2] == 1 ? 1 : kernel.chunk.rows) *
                           (dim[3] == 1 ? 1 : kernel.columns));
  }

  // Gives a buffer of running totals, all absent at first, to each result that
  // cannot be written directly. Those are the results that several chunks may
  // add to, and FP8's, which are scaled at the end.
  void StartSharedResults() {
    std::vector<const Tensor*> results = {node_.Result("dsink")};
    if (const Tensor* dbias = node_.Result("dbias");
        dbias != nullptr && dbias->dim != shape_)
      results.push_back(dbias);
    for (int i = 0; i < (backward_ ? 3 : 1); ++i) {
      if (context_.constants.is_fp8 || node_.out[i]->dim[1] != shape_[1])
        results.push_back(node_.out[i]);
    }
    std::erase(results, nullptr);
    for (const Tensor* result : results) {
      const int64_t count = ElementCount(result->dim);
      RunningTotals& shared = shared_[result] = {};
      shared.bounds = queue_.Allocate<oracle::Bound>(count);
      if (has_independent_draws_ && result != node_.Result("dbias"))
        shared.scatters = queue_.Zeros<oracle::Scatter>(count);
      const DeviceArray totals(DeviceArray::Kind::kBounds, result->type,
                               shared.bounds.get());
      MarkAbsent(queue_, {.passed_on = totals}, *result);
    }
  }

  // Writes the running totals to their results, and computes FP8's amaxes.
  void PublishSharedResults() {
    const oracle::AttentionConstants& constants = context_.constants;
    for (const auto& [result, totals] : shared_) {
      const int64_t count = ElementCount(result->dim);
      const auto i = std::ranges::find(node_.out, result) - node_.out.begin();
      const bool is_scaled = constants.is_fp8 && i < 3;
      queue_.Run(
          PublishSharesKernel{totals.bounds.get<oracle::Bound>(),
                              totals.scatters.get<oracle::Scatter>(), is_scaled,
                              is_scaled ? constants.fp8.result[i] : 1,
                              evaluation_.To(result)},
          count);
      // The amax of an FP8 result is of its values before they are scaled.
      if (is_scaled)
        queue_.Fold(AmaxFold{.bounds = totals.bounds.get<oracle::Bound>(),
                             .result = evaluation_.To(AmaxOf(node_, i))},
                    1, count);
    }
  }

  const DeviceEvaluation& evaluation_;
  Queue& queue_;
  const Node& node_;
  bool derives_;
  bool backward_;
  bool has_independent_draws_;
  // Whether a Scatter bounds the errors of o, dq, dk and dv.
  bool errors_scatter_ = false;
  Dims shape_;  // The shape of the scores: [batch, head, row, key].
  // The number of columns of q and k, and then of v.
  int64_t depth_;
  int64_t width_;
  // The largest numbers of heads and of query rows in a chunk.
  int64_t max_heads_ = 0;
  int64_t max_rows_ = 0;
  ScoreContext context_;
  std::array<Matrices, kDoT + 1> operands_;
  // The probabilities after dropout and rounding.
  Matrices kept_;
  Matrices d_scores_;
  // The probabilities before dropout or, in a backward pass, the scores'
  // gradient before it is scaled.
  Matrices inner_;
  // The sums of products for o or dq, for dk and for dv.
  std::array<DeviceBuffer, 3> sums_;
  // The sums of q times k, and then of do times v.
  DeviceBuffer products_;
  DeviceBuffer slopes_;
  DeviceBuffer softmax_;

  DeviceBuffer row_dots_;
  DeviceBuffer sink_shares_;
  DeviceBuffer lengths_;
  DeviceBuffer position_slopes_;
  DeviceBuffer overflows_;
  DeviceBuffer totals_;
  // Each head's Accumulator::RelativeError, for sums over queries and over
  // keys.
  std::array<DeviceBuffer, 2> relative_errors_;
  // The running totals that StartSharedResults allocates, by result.
  std::map<const Tensor*, RunningTotals> shared_;
};

}  // namespace

template <>
void EvaluateOnDevice<Family::kAttention>(const DeviceEvaluation& evaluation) {
  const auto is_input = [&](const Tensor* tensor) {
    return evaluation.topology.RoleOf(*tensor) == Role::kInput;
  };
  const bool can_derive =
      IsBackward(*evaluation.node.op) &&
      std::ranges::all_of(evaluation.node.Operands(), is_input);
  if (!evaluation.derives_inputs || can_derive)
    DeviceAttention(evaluation).Run();
}

}  // namespace tensorsift::reference

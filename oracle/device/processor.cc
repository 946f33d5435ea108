// The GPU reference for the legacy families. It runs their oracles on a
// processor whose arrays are in GPU memory.

#include "oracle/processor.h"

#include <memory>
#include <utility>

#include "oracle/device/family.h"
#include "oracle/device/product.h"
#include "oracle/rnn_passes.h"

namespace tensorsift::reference {

namespace {

// oracle/processor.h describes the members.
class DeviceProcessor {
 public:
  explicit DeviceProcessor(const DeviceEvaluation& evaluation)
      : node(evaluation.node),
        numerics(evaluation.numerics),
        evaluation_(evaluation),
        queue_(evaluation.queue) {}

  template <typename T>
  oracle::Array<T> Allocate(int64_t count) const {
    return Own<T>(queue_.Zeros<T>(count));
  }
  oracle::Array<int64_t> Upload(const Dims& integers) const {
    return Own<int64_t>(queue_.Upload(integers));
  }

  oracle::Array<oracle::Bound> Load(const Tensor* tensor) const {
    if (tensor == nullptr) return nullptr;
    const int64_t count = ElementCount(tensor->dim);
    auto bounds = Own<oracle::Bound>(queue_.Allocate<oracle::Bound>(count));
    queue_.Run(GatherKernel{.from = evaluation_.Of(tensor),
                            .walk = DenseOfPosition(*tensor),
                            .to = bounds.get()},
               count);
    return bounds;
  }

  void Store(const Tensor* tensor, const oracle::Bound* from) const {
    if (tensor == nullptr) return;
    const int64_t count = ElementCount(tensor->dim);
    queue_.Run(CopyKernel{.from = ArrayAt(from),
                          .from_walk = {{count}, {0}, {Dims{1}}},
                          .to = evaluation_.To(tensor),
                          .to_walk = DenseOfPosition(*tensor)},
               count);
  }

  template <typename Step>
  void Run(const Step& step, int64_t items) const {
    queue_.Run(StepKernel<Step>{step}, items);
  }

  void Multiply(const oracle::MatrixProduct& product) const {
    const int64_t count = product.rows * product.columns;
    const DeviceBuffer sums = queue_.Allocate<ProductSum>(count);
    if (!queue_.is_running()) return;
    reference::Multiply(
        queue_, product.accumulator,
        {.a = OperandOf(product.a, product.rows, product.terms),
         .b = OperandOf(product.b.Transposed(), product.columns, product.terms),
         .box = {.size = {1, product.rows, product.columns}},
         .terms = product.terms,
         .sums = sums.get<ProductSum>()});
    Run(ProductTotalStep{sums.get<ProductSum>(), product.accumulator,
                         product.terms, product.result},
        count);
  }

  const Node& node;
  const Numerics& numerics;

 private:
  template <typename T>
  static oracle::Array<T> Own(DeviceBuffer buffer) {
    const auto owner = std::make_shared<DeviceBuffer>(std::move(buffer));
    return {owner, owner->get<T>()};
  }

  static DeviceArray ArrayAt(const oracle::Bound* bounds) {
    return {DeviceArray::Kind::kBounds, DataType::kF64,
            const_cast<oracle::Bound*>(bounds)};
  }

  // The matrix's columns are the terms of the sums.
  static ProductOperand OperandOf(const oracle::MatrixView& matrix,
                                  int64_t rows, int64_t terms) {
    return {.values = {ArrayAt(matrix.first)},
            .facts = {.has_fraction = true, .has_radius = true},
            .outer = {1, {{{rows, matrix.row_stride}}}},
            .terms = {1, {{{terms, matrix.column_stride}}}}};
  }

  const DeviceEvaluation& evaluation_;
  Queue& queue_;
};

}  // namespace

template <>
void EvaluateOnDevice<Family::kRnn>(const DeviceEvaluation& evaluation) {
  DeviceProcessor processor(evaluation);
  oracle::EvaluateRnn(processor);
}

template <>
void EvaluateOnDevice<Family::kCtc>(const DeviceEvaluation& evaluation) {
  DeviceProcessor processor(evaluation);
  oracle::EvaluateCtc(processor);
}

template <>
void EvaluateOnDevice<Family::kGrid>(const DeviceEvaluation& evaluation) {
  DeviceProcessor processor(evaluation);
  oracle::EvaluateGrid(processor);
}

template <>
void EvaluateOnDevice<Family::kSoftmax>(const DeviceEvaluation& evaluation) {
  DeviceProcessor processor(evaluation);
  oracle::EvaluateSoftmax(processor);
}

template <>
void EvaluateOnDevice<Family::kGradient>(const DeviceEvaluation& evaluation) {
  DeviceProcessor processor(evaluation);
  oracle::EvaluateGradient(processor);
}

}  // namespace tensorsift::reference

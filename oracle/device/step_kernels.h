// The GPU kernels that run the steps of the legacy families' oracles.

#ifndef TENSORSIFT_ORACLE_DEVICE_STEP_KERNELS_H_
#define TENSORSIFT_ORACLE_DEVICE_STEP_KERNELS_H_

#include "oracle/ctc_steps.h"
#include "oracle/device/product_kernels.h"
#include "oracle/device/walk.h"
#include "oracle/gradient_steps.h"
#include "oracle/grid_steps.h"
#include "oracle/rnn_steps.h"
#include "oracle/softmax_steps.h"

namespace tensorsift::reference {

// Calls a step on each item.
template <typename Step>
struct StepKernel {
  Step step;

  void operator()(Items items) const {
    for (int64_t item : items) step(item);
  }
};

// Adds the rounding error to the sums of a MatrixProduct.
struct ProductTotalStep {
  const ProductSum* sums;
  oracle::Accumulator accumulator;
  int64_t terms;
  oracle::Bound* result;

  void operator()(int64_t i) const {
    result[i] = sums[i].Total(accumulator, terms, /*integers=*/false).bound();
  }
};

using ProductTotalKernel = StepKernel<ProductTotalStep>;
using FillKernel = StepKernel<oracle::FillStep>;
using RnnKeepKernel = StepKernel<oracle::RnnKeepStep>;
using RnnDropoutKernel = StepKernel<oracle::RnnDropoutStep>;
using RnnRowsKernel = StepKernel<oracle::RnnRowsStep>;
using RnnCopyKernel = StepKernel<oracle::RnnCopyStep>;
using RnnCellKernel = StepKernel<oracle::RnnCellStep>;
using RnnStateKernel = StepKernel<oracle::RnnStateStep>;
using RnnCellGradientKernel = StepKernel<oracle::RnnCellGradientStep>;
using CtcNormaliseKernel = StepKernel<oracle::CtcNormaliseStep>;
using CtcPathsKernel = StepKernel<oracle::CtcPathsStep>;
using CtcLossKernel = StepKernel<oracle::CtcLossStep>;
using CtcGradientKernel = StepKernel<oracle::CtcGradientStep>;
using SoftmaxTotalKernel = StepKernel<oracle::SoftmaxTotalStep>;
using SoftmaxResultKernel = StepKernel<oracle::SoftmaxResultStep>;
using AffineGridKernel = StepKernel<oracle::AffineGridStep>;
using GridSampleKernel = StepKernel<oracle::GridSampleStep>;
using GridGradientKernel = StepKernel<oracle::GridGradientStep>;
using GridScatterKernel = StepKernel<oracle::GridScatterStep>;
using GridImageGradientKernel = StepKernel<oracle::GridImageGradientStep>;
using ActivationGradientKernel = StepKernel<oracle::ActivationGradientStep>;
using PoolingGradientKernel = StepKernel<oracle::PoolingGradientStep>;

}  // namespace tensorsift::reference

#endif  // TENSORSIFT_ORACLE_DEVICE_STEP_KERNELS_H_

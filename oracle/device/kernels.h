// Lists every kernel of the GPU reference. A kernel is a plain struct that is
// copied to the GPU and called there, so tests can also call it on the host.

#ifndef TENSORSIFT_ORACLE_DEVICE_KERNELS_H_
#define TENSORSIFT_ORACLE_DEVICE_KERNELS_H_

#include <cstdint>

#include "oracle/device/attention_backward_kernels.h"
#include "oracle/device/attention_kernels.h"
#include "oracle/device/attention_result_kernels.h"
#include "oracle/device/buffer_kernels.h"
#include "oracle/device/data_kernels.h"
#include "oracle/device/element_kernels.h"
#include "oracle/device/norm_kernels.h"
#include "oracle/device/product_kernels.h"
#include "oracle/device/reduction_kernels.h"
#include "oracle/device/step_kernels.h"

namespace tensorsift::reference {

// clang-format off
// The kernels that are called with Items, the share of the work for one thread.
#define TS_ITEM_KERNELS(X) \
  X(ZeroKernel) X(DigestKernel) X(FirstAtAddressKernel) \
  X(GenerateKernel) X(ShareAddressesKernel) X(CopyKernel) \
  X(GatherKernel) X(TightnessKernel) X(JoinSplitsKernel) \
  X(FinishProductKernel) X(OperandScanKernel) X(ColumnNormsKernel) \
  X(PointwiseKernel) X(PoolingKernel) X(BlockScaleKernel) \
  X(UpsamplingKernel) X(RopeKernel) \
  X(ReductionKernel) X(NormStatisticsKernel) X(NormaliseKernel) \
  X(NormGradientSumsKernel) X(NormDxKernel) X(NormInputStatisticsKernel) \
  X(GatherHeadsKernel) X(DumpMaskKernel) X(SoftmaxKernel) \
  X(ProbabilitiesKernel) X(DeriveOutputKernel) X(RowDotsKernel) \
  X(SinkGradientKernel) X(ScoreGradientKernel) X(AddSharesKernel) \
  X(PublishSharesKernel) X(AmaxKernel) X(PlaceKernel) \
  X(CheckInputKernel) X(RepoisonKernel) X(AdoptMaskKernel) \
  X(CompareKernel) X(ListErrorsKernel) \
  X(ProductTotalKernel) X(FillKernel) X(RnnKeepKernel) X(RnnDropoutKernel) \
  X(RnnRowsKernel) X(RnnCopyKernel) X(RnnCellKernel) X(RnnStateKernel) \
  X(RnnCellGradientKernel) X(CtcNormaliseKernel) X(CtcPathsKernel) \
  X(CtcLossKernel) X(CtcGradientKernel) X(SoftmaxTotalKernel) \
  X(SoftmaxResultKernel) X(AffineGridKernel) X(GridSampleKernel) \
  X(GridGradientKernel) X(GridScatterKernel) X(GridImageGradientKernel) \
  X(ActivationGradientKernel) X(PoolingGradientKernel)
// The kernels that are called with a tile, which a whole thread block computes.
#define TS_TILE_KERNELS(X) \
  X(ExactProductKernel) X(IntervalProductKernel) X(ScatterProductKernel)
// clang-format on

template <typename Kernel>
struct KernelCall {
  Kernel kernel;
  int64_t count;  // The number of items, or of tiles, to process.
};

// The name of a kernel's entry point in the compiled GPU code.
template <typename Kernel>
inline constexpr const char* kKernelNameOf = nullptr;
#define TS_NAME(Kernel) \
  template <>           \
  inline constexpr const char* kKernelNameOf<Kernel> = "Run" #Kernel;
TS_ITEM_KERNELS(TS_NAME)
TS_TILE_KERNELS(TS_NAME)
#undef TS_NAME

}  // namespace tensorsift::reference

#endif  // TENSORSIFT_ORACLE_DEVICE_KERNELS_H_

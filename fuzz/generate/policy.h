#ifndef TENSORSIFT_FUZZ_GENERATE_POLICY_H_
#define TENSORSIFT_FUZZ_GENERATE_POLICY_H_

// Every probability and size that shapes the generated graphs.

#include <array>
#include <cmath>
#include <cstdint>

#include "engine/graph/case.h"
#include "engine/graph/edits.h"
#include "engine/graph/traits.h"
#include "fuzz/generate/focus.h"
#include "fuzz/generate/rng.h"

namespace tensorsift::policy {

// Shares of a campaign's time, by focus. Time rather than cases, because a
// convolution costs milliseconds and a compiled kernel most of a second.
inline constexpr std::array<double, kEnumNames<Focus>.size()> kTimeShare = {
    /*broadcast=*/4,   /*chain=*/1,         /*dtype=*/1,
    /*mma=*/0.3,       /*matmul=*/1.2,      /*conv=*/4,
    /*reduction=*/2.5, /*attention=*/30,    /*fusion=*/2.5,
    /*norm=*/2.5,      /*resample=*/0.8,    /*movement=*/0.8,
    /*precision=*/1.5, /*block_scale=*/0.4, /*moe=*/0.4,
    /*usage=*/2,       /*lifecycle=*/0.3,   /*extent=*/1,
    /*fp8_keyless=*/1, /*large=*/1.5};
// The most by which newly reached plans and kernels multiply a share, and the
// seconds of an aim's own time after which they count half.
inline constexpr double kLargestBonus = 3;
inline constexpr double kHalfLifeOfGains = 60;
// How far a job's focus may get ahead before the job turns to another: as a
// part of its time so far, and at most in seconds for each unit of its share.
inline constexpr double kLeadOfLastFocus = 0.3;
inline constexpr double kLongestLead = 4;

inline constexpr double kInvalid = 0.1;
inline constexpr double kIllegalMma = 0.6;
// Of the valid graphs. A wrong answer matters most where NVIDIA promises one.
inline constexpr double kDocumented = 0.56;

// Keeps the oracle to some tens of milliseconds.
inline constexpr Cost kLargestCase = {
    .elements = 0x1p19, .buffer_bytes = 0x1p22, .multiplications = 0x1p25};
// Around a user's graphs: how often a case starts from one of them and not from
// an earlier case, how often shrinking takes the batch or the longest axis, and
// how many mutations follow.
inline constexpr double kBackToTheOriginal = 0.6;
inline constexpr double kLongestAxisShrinks = 0.85;
inline constexpr int kMostMutationsAround = 3;
// For a graph with a size past 65,535, which takes seconds.
inline constexpr Cost kLargestLongCase = {.elements = 0x1p22 * 1.1,
                                          .buffer_bytes = 0x1p24,
                                          .multiplications = 0x1p25};
inline constexpr int64_t kPointwiseElements = 1 << 14;
inline constexpr int64_t kChainElements = 1 << 8;
inline constexpr int64_t kConvElements = 1 << 13;
inline constexpr int64_t kLongestChain = 1000;

// A size is 1, small, a multiple of the vector width, or next to a tile's edge.
enum class Size : uint8_t { kOne, kSmall, kVector, kTileEdge };
inline constexpr auto kSizes =
    std::to_array<Weighted<Size>>({{1.5, Size::kOne},
                                   {3, Size::kSmall},
                                   {3, Size::kVector},
                                   {2.5, Size::kTileEdge}});

inline constexpr auto kCommonTypes = std::to_array<Weighted<DataType>>(
    {{4, DataType::kF16}, {2, DataType::kBf16}, {4, DataType::kF32}});

inline constexpr auto kPatterns =
    std::to_array<Weighted<Pattern>>({{14, Pattern::kIntegers},
                                      {3, Pattern::kRandom},
                                      {1, Pattern::kPositive},
                                      {2, Pattern::kOneHot}});

inline constexpr auto kOddRanks = std::to_array<Weighted<int>>({{0.4, 1},
                                                                {7, 2},
                                                                {14, 3},
                                                                {3, 4},
                                                                {1.5, 5},
                                                                {0.7, 6},
                                                                {0.5, 7},
                                                                {0.5, 8}});
inline constexpr auto kDocumentedRanks =
    std::to_array<Weighted<int>>({{4, 3}, {4, 4}, {2, 5}});

// Outside the documented surface, each tensor departs from the packed layout on
// its own, about this many in a graph.
inline constexpr double kOddTensors = 1;
// In place of that, in a family where Hopper takes odd strides in some forms
// and not in others.
inline constexpr double kOddWhereTaken = 1.8;
inline constexpr double kOddWhereDeclined = 0.6;
// The weight of a tensor that the engines take only packed, beside the others.
inline constexpr double kOddWherePackedIsAsked = 0.2;
// Views of one buffer are odd in the same way.
inline constexpr double kOddAlike = 0.3;
enum class Oddity : uint8_t {
  kPermuted,
  kPadded,
  kZeroStride,
  kOverlapping,
  kUnitStrides,
  kAlignment
};
inline constexpr auto kOddities =
    std::to_array<Weighted<Oddity>>({{4, Oddity::kPermuted},
                                     {4, Oddity::kPadded},
                                     {1, Oddity::kZeroStride},
                                     {1, Oddity::kOverlapping},
                                     {2, Oddity::kUnitStrides},
                                     {0.7, Oddity::kAlignment}});
inline constexpr double kSecondOddity = 0.15;

// How often to draw a form for which Hopper has no engine. Never 0: another
// release or GPU may take it, and a refusal can crash too.
inline constexpr double kEngineless = 0.06;
// Outside the documented surface, above rank 3. cuDNN takes few of them.
inline constexpr double kChannelsFirst = 0.1;
// Only the pooling engines for that order take odd strides.
inline constexpr double kPoolsChannelsFirst = 0.6;

inline constexpr double kBroadcastOperand = 0.6;
inline constexpr double kBroadcastAxis = 0.45;
inline constexpr double kByValueScalar = 0.3;
inline constexpr double kOptionalAttribute = 0.4;
inline constexpr double kF32Intermediate = 0.7;
// Long graphs keep mostly to exact ops, or their bounds would grow useless.
inline constexpr double kInexactOpsInChain = 0.7;
inline constexpr double kBranchInChain = 0.3;
inline constexpr double kExtraOutput = 0.15;
// 'x' keeps an axis, and the last mark covers the rest. Hopper refuses the last
// two, though they are documented.
inline constexpr auto kReducedAxes = std::to_array<Weighted<const char*>>(
    {{5, "1"}, {7, "1x1"}, {7, "x1x"}, {0.2, "x1"}, {0.2, "1x"}});
// A matrix that is reduced by itself has an engine for one of its forms only.
inline constexpr auto kReducedAxesOfMatrices =
    std::to_array<Weighted<const char*>>({{8, "x1x"}, {1, "xx1"}, {1, "x11"}});
// Outside the documented surface.
inline constexpr auto kReducedRanks = std::to_array<Weighted<int>>({{0.2, 1},
                                                                    {0.6, 2},
                                                                    {14, 3},
                                                                    {8, 4},
                                                                    {4, 5},
                                                                    {0.5, 6},
                                                                    {0.4, 7},
                                                                    {0.4, 8}});
// cuDNN declines nearly all of these.
inline constexpr double kAnyReductionMode = 0.08;
inline constexpr double kAnyReducedAxes = 0.1;
inline constexpr double kAnyReductionType = 0.06;
inline constexpr double kRetypedPosition = 0.35;

// Outside the documented surface.
inline constexpr auto kMatmulRanks =
    std::to_array<Weighted<int>>({{1, 2}, {8, 3}, {1, 4}, {0.6, 5}});
inline constexpr double kScaledFp8 = 0.3;
inline constexpr double kVectorized = 0.08;
inline constexpr double kUpsampling = 0.12;
inline constexpr double kBatchBroadcast = 0.3;
inline constexpr double kGroupedConv = 0.25;
inline constexpr double kPlainWindowAxis = 0.5;
inline constexpr auto kConvOps = std::to_array<Weighted<const char*>>(
    {{2, "conv_fprop"}, {1, "conv_dgrad"}, {1, "conv_wgrad"}});
// Few engines fuse a gradient with anything.
inline constexpr auto kFusedConvOps = std::to_array<Weighted<const char*>>(
    {{8, "conv_fprop"}, {1, "conv_dgrad"}, {1, "conv_wgrad"}});
inline constexpr double kAsymmetricPadding = 0.15;
inline constexpr double kFlippedFilter = 0.1;
inline constexpr double kDeterministic = 0.15;
inline constexpr double kPrologue = 0.25;
inline constexpr double kReductionEpilogue = 0.25;

inline constexpr double kNamedFusion = 0.3;
// The other norms have next to no engine with an activation behind them.
inline constexpr double kFusedNormIsByChannel = 0.85;

inline constexpr auto kAttentionOps =
    std::to_array<Weighted<const char*>>({{9, "sdpa"},
                                          {10, "sdpa_backward"},
                                          {2, "sdpa_fp8"},
                                          {1, "sdpa_fp8_backward"},
                                          {0.3, "sdpa_mxfp8"},
                                          {0.2, "sdpa_mxfp8_backward"}});
// How models use attention. Each kind brings some features with it.
enum class Workload : uint8_t {
  kDense,    // Sequences of one length.
  kPadded,   // Padded to the longest.
  kPacked,   // One after another, in ragged tensors.
  kPrefill,  // New queries against a cache that ends with them.
  kDecode,   // One query against a cache.
};
inline constexpr auto kTrainingWorkloads = std::to_array<Weighted<Workload>>(
    {{9, Workload::kDense}, {4, Workload::kPadded}, {7, Workload::kPacked}});
inline constexpr auto kForwardWorkloads =
    std::to_array<Weighted<Workload>>({{5, Workload::kDense},
                                       {5, Workload::kPadded},
                                       {4, Workload::kPacked},
                                       {2, Workload::kPrefill},
                                       {4, Workload::kDecode}});
inline constexpr double kGqa = 0.35;
inline constexpr double kUnequalHeads = 0.25;
// NVIDIA documents few pairs of head sizes, and each pair has its own tiles.
inline constexpr double kUnequalHeadsUndocumented = 0.55;
// A server's batch has idle places.
inline constexpr double kEmptyBatch = 0.3;
inline constexpr double kPagedCache = 0.6;
// Frameworks round the rows of their statistics up to a tile.
inline constexpr double kPaddedStatistics = 0.2;
inline constexpr double kRopeBesideAttention = 0.04;
inline constexpr double kRopeAlone = 0.01;
// Calibrated scales are no powers of two.
inline constexpr double kCalibratedScales = 0.5;
// How often features that the frontend refuses together are parted.
inline constexpr double kOnlyUsualFeatures = 0.8;
enum class AttentionFeature : uint8_t {
  kGroupedHeads,
  kValueHeads,
  kHeadSizesDiffer,
  kWideHeads,
  kOneQuery,
  kOddScale,
  kCausal,
  kBottomRight,
  kLeftBound,
  kRightBound,
  kBias,
  kBiasGradient,
  kAlibi,
  kLengths,
  kEmptyBatch,
  kRagged,
  kPaged,
  kSink,
  kStatistics,
  kScoreOutputs,
  kDropout,
  kDropoutMask,
  kMixedLayouts,
  kOtherForm,  // Composite going forward, deterministic going back.
  kScaleTensor,
  kSoftCap,
  kScoreModifier,
  kCumulativeLengths,
  kBaseTwo,
  kInterleaved,  // q, k and v are views of one projection's result.
  kOddOffsets,   // Ragged offsets count rows, or leave gaps.
  kBlockMask,
  kUnfusedFma,
  kCount
};
inline constexpr double kFurtherFeature = 0.015;
// How many features a graph gets beside those of its workload.
inline constexpr auto kAddedFeatures =
    std::to_array<Weighted<int>>({{3, 0}, {3, 1}, {4, 2}});
// Whole tiles get kernels of their own, which are the ones that models use.
inline constexpr double kLengthAtTileEdge = 0.65;
inline constexpr auto kOffTileEdge =
    std::to_array<Weighted<int>>({{1, -1}, {3, 0}, {1, 1}});

struct ProductTypes {
  DataType first;
  DataType second;
  DataType compute;
  DataType result;
};
inline constexpr auto kProductTypes = [] {
  using enum DataType;
  return std::to_array<Weighted<ProductTypes>>(
      {{3, {kI8, kI8, kI32, kI32}},
       {3, {kI8, kI8, kI32, kF32}},
       {3, {kI8, kI8, kI32, kI8}},
       {0.5, {kU8, kI8, kI32, kI32}},
       {3, {kE4m3, kE4m3, kF32, kF32}},
       {3, {kE4m3, kE4m3, kF32, kBf16}},
       {3, {kE4m3, kE4m3, kF32, kE4m3}},
       {2, {kE5m2, kE5m2, kF32, kF16}},
       {2, {kE5m2, kE4m3, kF32, kF32}},
       {1, {kF64, kF64, kF64, kF64}},
       {1, {kI8, kBf16, kF32, kBf16}},
       {1, {kE4m3, kF16, kF32, kF16}},
       {0.5, {kF32, kF16, kF32, kF32}},
       {2, {kF16, kF16, kF16, kF16}}});
}();

// Of the focus mma. The rest is for MLIR.
inline constexpr double kMmaOnCudnn = 0.15;
inline constexpr double kMmaChain = 0.2;
inline constexpr int64_t kLongestMmaChain = 12;
inline constexpr double kDescendingIndices = 0.25;
enum class MmaFault : uint8_t {
  kShortShape,
  kLongShape,
  kShapeEntries,
  kOtherShape,
  kOperandTypes,
  kSumTypes,
  kFragment,
  kTf32,
  kSparsity
};
// A short shape may cost a restart, which takes as long as 300 cases.
inline constexpr auto kMmaFaults =
    std::to_array<Weighted<MmaFault>>({{0.05, MmaFault::kShortShape},
                                       {1, MmaFault::kLongShape},
                                       {2, MmaFault::kShapeEntries},
                                       {3, MmaFault::kOtherShape},
                                       {3, MmaFault::kOperandTypes},
                                       {4, MmaFault::kSumTypes},
                                       {4, MmaFault::kFragment},
                                       {1, MmaFault::kTf32},
                                       {2, MmaFault::kSparsity}});

// The focus `large` begins past this, and ends at these two: about half a
// second of the GPU's reference, and three quarters of a card of 80 GB.
inline constexpr Cost kLargeFrom = {.elements = kLargeElements,
                                    .buffer_bytes = HUGE_VAL,
                                    .multiplications = 0x1p28};
inline constexpr double kMostLargeMultiplications = 0x1p41;
inline constexpr double kMostLargeBytes = 60e9;
enum class Edge : uint8_t {
  kNone,    // The sizes that models have.
  kGrid,    // About 2^16 blocks along one axis.
  kIndex,   // About 2^31 or 2^32 elements or bytes in one tensor.
  kStride,  // As many from the first element of a view to its last.
};
inline constexpr auto kEdges =
    std::to_array<Weighted<Edge>>({{4, Edge::kNone},
                                   {2, Edge::kGrid},
                                   {3, Edge::kIndex},
                                   {1, Edge::kStride}});
inline constexpr double kOverflowInBytes = 0.35;
inline constexpr double kOddLargeTensors = 0.5;
inline constexpr auto kLargeTypes = std::to_array<Weighted<DataType>>(
    {{4, DataType::kF16}, {4, DataType::kBf16}, {2, DataType::kF32}});
inline constexpr auto kLargePatterns = std::to_array<Weighted<Pattern>>(
    {{3, Pattern::kIntegers}, {1, Pattern::kRandom}});
// Longer sums get integers, and then sparse ones, or their bounds would admit
// anything.
inline constexpr int64_t kLongestInexactSum = 1 << 10;
inline constexpr int64_t kLongestDenseSum = 1 << 20;
// Beside the default plan. Past so many multiplications they come from the
// heuristics' first offers, as a fallback engine would take many seconds.
inline constexpr int kFurtherLargePlans = 3;
inline constexpr double kMostMultiplicationsOfAnyPlan = 0x1p37;
inline constexpr int kFavouredOffers = 8;
// In the default mix, one in so many of a GPU's jobs draws large graphs.
inline constexpr int kJobsPerLargeJob = 8;

// Twists that a graph of any focus may get.
inline constexpr double kUsage = 0.1;
inline constexpr double kSecondUse = 0.25;
enum class Use : uint8_t {
  kKnobs,
  kTransfer,
  kLaunch,
  kKernelCache,
  kOverrideShapes,
  kSmCount,
  kOpenSource,
  kNames
};
inline constexpr auto kUses =
    std::to_array<Weighted<Use>>({{3, Use::kKnobs},
                                  {3, Use::kTransfer},
                                  {4, Use::kLaunch},
                                  {1.5, Use::kKernelCache},
                                  {1.5, Use::kOverrideShapes},
                                  {1, Use::kSmCount},
                                  {0.5, Use::kOpenSource},
                                  {1, Use::kNames}});
inline constexpr double kDamage = 0.25;
inline constexpr int64_t kDamagesInACase = 32;
inline constexpr double kFarStride = 0.02;
constexpr double LongExtentShare(Focus focus) {
  if (focus == Focus::kExtent) return 0.4;
  return focus == Focus::kAttention ? 0.02 : 0;
}

// How the fuzzer's next case comes about, when it has a parent to start from.
inline constexpr double kMutation = 0.6;
// On a GPU a mutant costs the same compilation as a new graph and reaches less.
inline constexpr double kMutationOnGpu = 0.3;
// Most mutants of a graph that cuDNN has declined would be declined too.
inline constexpr double kMutationOfDeclined = 0.1;
inline constexpr double kCrossover = 0.15;
// The rest are drawn once more. Never 0: a known issue may hide another.
inline constexpr double kKnownIssueKept = 0.25;

// A job steers away from what has failed on at least so many graphs, and on
// this share of those like them. RepeatedFailures explains these.
inline constexpr uint32_t kDeathsThatBlame = 2;
inline constexpr double kDeathRateThatBlames = 0.25;
inline constexpr uint32_t kWrongResultsThatBlame = 6;
inline constexpr double kWrongRateThatBlames = 0.8;
// Never 0: one cause may hide another.
inline constexpr double kLeastKept = 0.02;
// Of the graphs that a known issue without a safe plan covers. Its rule is
// wide.
inline constexpr double kKnownDeathsKept = 0.1;

// Which cases are followed up, and how far. Feedback explains these.
inline constexpr int kTurnsOnEachLayout = 4;
inline constexpr int kUntriedPlansOfALead = 3;
inline constexpr double kLeastCompilationSeconds = 0.25;
inline constexpr int kMostMutants = 12;
inline constexpr int kMostResizings = 32;
// As a share of the time that the first size took.
inline constexpr double kResizingTime = 1.5;
inline constexpr double kCheapShareThatPays = 0.5;
// The share of new attention graphs that are the least tried of several draws.
// The others keep the mix that models have.
inline constexpr double kLeastTriedAttention = 0.6;
inline constexpr int kDrawsForACompilation = 12;

}  // namespace tensorsift::policy

#endif  // TENSORSIFT_FUZZ_GENERATE_POLICY_H_

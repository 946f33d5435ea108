// Chooses which optional features a generated attention op has.

#ifndef TENSORSIFT_FUZZ_GENERATE_ATTENTION_FEATURES_H_
#define TENSORSIFT_FUZZ_GENERATE_ATTENTION_FEATURES_H_

#include <bitset>
#include <cstdint>

#include "fuzz/generate/sketch.h"

namespace tensorsift::generate {

enum AttentionFeature : uint8_t {
  kGroupedHeads,       // Several query heads share each key head.
  kOwnValueHeadCount,  // v draws its number of heads apart from k.
  kHeadSizesDiffer,    // v draws its head size apart from q and k.
  kWideHeads,          // The head size is above 128.
  kOneQuery,
  kZeroOrNegativeScale,
  kCausal,
  kBottomRight,  // The mask's diagonal ends in the bottom right corner.
  kLeftBound,
  kRightBound,
  kBias,
  kBiasGradient,
  kAlibi,
  kLengths,     // Each sequence of the batch has its own length.
  kEmptyBatch,  // One sequence has no queries or no keys.
  kRagged,
  kPaged,
  kSink,
  kStatistics,
  kScoreOutputs,  // Each row's maximum and sum of exponentials are outputs.
  kDropout,
  kDropoutMask,
  kMixedLayouts,
  // The forward pass is composite, or the backward pass is deterministic.
  kOtherImplementation,
  kScaleTensor,
  kSoftCap,
  kScoreModifier,
  kCumulativeLengths,
  kBaseTwoStatistics,
  kInterleaved,  // q, k and v are views of one projection's result.
  kViews,        // Each matrix is a view of a larger tensor of its own.
  kOddOffsets,   // Ragged offsets count rows, or leave gaps.
  kBlockMask,
  kUnfusedFma,
  kAttentionFeatureCount
};

// A set of features, indexed by AttentionFeature.
using AttentionFeatures = std::bitset<kAttentionFeatureCount>;

// Draws the features of one attention op: those of a typical workload, plus a
// few that are drawn from all features, so that every pair of features comes
// up. `keyless` forces a sequence without keys or queries.
AttentionFeatures DrawAttentionFeatures(const Sketch& sketch, const Op& op,
                                        bool keyless);

}  // namespace tensorsift::generate

#endif  // TENSORSIFT_FUZZ_GENERATE_ATTENTION_FEATURES_H_

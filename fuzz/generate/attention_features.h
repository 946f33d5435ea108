// Chooses which optional features a generated attention op has.

#ifndef TENSORSIFT_FUZZ_GENERATE_ATTENTION_FEATURES_H_
#define TENSORSIFT_FUZZ_GENERATE_ATTENTION_FEATURES_H_

#include <bitset>
#include <cstdint>
#include <initializer_list>

#include "fuzz/generate/sketch.h"

namespace tensorsift::generate {

enum class AttentionFeature : uint8_t {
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
  kOddOffsets,   // Ragged offsets count rows, or leave gaps.
  kBlockMask,
  kUnfusedFma,
  kCount
};

// The features of one attention op: those of a typical workload, plus a few
// that are drawn from all features, so that every pair of features comes up.
class AttentionFeatures {
 public:
  using Feature = AttentionFeature;

  // Draws the features. `keyless` forces a sequence without keys or queries.
  AttentionFeatures(const Sketch& sketch, const Op& op, bool keyless);

  bool Has(Feature feature) const {
    return features_[static_cast<size_t>(feature)];
  }

  // Sets the op's boolean attributes that each stand for one feature.
  void SetFlags(Op& op) const;

 private:
  void Set(std::initializer_list<Feature> features, bool value = true);
  void Clear(std::initializer_list<Feature> features) { Set(features, false); }
  void DrawWorkload(Rng& rng, const Op& op);
  void DropFeaturesTheOpLacks(const Op& op);
  void DropRefusedCombinations(const Op& op);
  void ResolveDependencies();

  std::bitset<static_cast<size_t>(Feature::kCount)> features_;
};

}  // namespace tensorsift::generate

#endif  // TENSORSIFT_FUZZ_GENERATE_ATTENTION_FEATURES_H_

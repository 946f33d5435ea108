// Draws a workload and further features for an attention op, and then makes the
// set of features consistent.

#include "fuzz/generate/attention_features.h"

#include <initializer_list>
#include <utility>

#include "engine/ops/attention.h"
#include "fuzz/generate/common.h"

namespace tensorsift::generate {
namespace {

void Clear(AttentionFeatures& has,
           std::initializer_list<AttentionFeature> features) {
  for (AttentionFeature feature : features) has[feature] = false;
}

AttentionFeatures DrawWorkload(Rng& rng, const Op& op) {
  // The ways in which models use attention.
  enum Workload : uint8_t {
    kDense,    // All sequences have the same length.
    kPadded,   // Sequences are padded to the longest one.
    kPacked,   // Sequences lie one after another, in ragged tensors.
    kPrefill,  // New queries attend to a cache that ends with them.
    kDecode,   // One query attends to a cache.
  };
  const Workload workload =
      IsBackward(op)
          ? rng.Draw<Workload>({{9, kDense}, {4, kPadded}, {7, kPacked}})
          : rng.Draw<Workload>({{5, kDense},
                                {5, kPadded},
                                {4, kPacked},
                                {2, kPrefill},
                                {4, kDecode}});
  const bool is_inference = workload == kPrefill || workload == kDecode;
  AttentionFeatures has;
  has[kGroupedHeads] = rng.Chance(is_inference ? 0.7 : 0.35);
  has[kCausal] = workload != kDecode && rng.Chance(0.3);
  // Recent language models have sliding windows and sinks, and older ones are
  // trained with dropout.
  has[kLeftBound] = rng.Chance(has[kCausal] ? 0.2 : 0.03);
  has[kSink] = rng.Chance(0.08);
  has[kDropout] = !is_inference && rng.Chance(0.04);
  // PyTorch passes a program's own mask as a bias.
  has[kBias] = workload != kPacked && rng.Chance(0.05);
  has[kViews] = rng.Chance(0.06);
  has[kStatistics] = !is_inference && rng.Chance(0.5);
  has[kLengths] = workload != kDense;
  // A server's batch has idle slots, which are sequences of length 0.
  has[kEmptyBatch] = workload != kDense && rng.Chance(0.3);
  has[kRagged] = workload == kPacked || (is_inference && rng.Chance(0.25));
  has[kPaged] = is_inference && rng.Chance(0.6);
  has[kBottomRight] = workload == kPrefill;
  has[kOneQuery] = workload == kDecode;
  return has;
}

void DropFeaturesTheOpLacks(const Op& op, AttentionFeatures& has) {
  for (const auto& [feature, attribute] : {std::pair(kPaged, "k_table"),
                                           {kAlibi, "alibi"},
                                           {kDropout, "dropout"},
                                           {kDropoutMask, "dropout_mask"},
                                           {kBiasGradient, "dbias"},
                                           {kSoftCap, "soft_cap"},
                                           {kScoreModifier, "score_term"},
                                           {kCumulativeLengths, "cu_q_lengths"},
                                           {kBaseTwoStatistics, "stats_log2"},
                                           {kBlockMask, "block_mask"},
                                           {kUnfusedFma, "unfuse_fma"},
                                           {kScoreOutputs, "max"}}) {
    if (FindOpSpec(op.name)->FindAttribute(attribute) == nullptr)
      has[feature] = false;
  }
  if (IsMxFp8Attention(op)) has[kRagged] = false;
}

void DropRefusedCombinations(const Op& op, AttentionFeatures& has) {
  if (IsFp8Attention(op)) Clear(has, {kBottomRight, kOneQuery, kBias});
  if (IsFp8Attention(op) && IsBackward(op))
    Clear(has, {kRagged, kHeadSizesDiffer});
  if (has[kSink]) has[kOneQuery] = false;
  if (has[kBottomRight])
    Clear(has, {kBias, kBiasGradient, kAlibi, kDropout, kDropoutMask});
  if (has[kSoftCap] || has[kScoreModifier])
    Clear(has, {kAlibi, kCausal, kBottomRight, kLeftBound, kRightBound,
                kLengths, kEmptyBatch, kRagged, kPaged, kCumulativeLengths});
}

void ResolveDependencies(AttentionFeatures& has) {
  if (has[kDropout]) has[kDropoutMask] = false;
  if (has[kBiasGradient]) has[kBias] = true;
  if (has[kBaseTwoStatistics]) has[kStatistics] = true;
  if (has[kRagged] || has[kPaged] || has[kEmptyBatch] ||
      has[kCumulativeLengths])
    has[kLengths] = true;
  if (has[kAlibi]) has[kCausal] = true;
  if (has[kBottomRight] && !has[kRightBound] && !has[kLeftBound])
    has[kCausal] = true;
  if (has[kRightBound] && !has[kAlibi]) has[kCausal] = false;
}

}  // namespace

AttentionFeatures DrawAttentionFeatures(const Sketch& sketch, const Op& op,
                                        bool keyless) {
  Rng& rng = sketch.rng();
  AttentionFeatures has = DrawWorkload(rng, op);
  // NVIDIA documents few pairs of head sizes and each pair has its own tiles,
  // so undocumented graphs get unequal sizes more often.
  has[kHeadSizesDiffer] = rng.Chance(sketch.documented() ? 0.25 : 0.55);
  for (int added = rng.Draw<int>({{3, 0}, {3, 1}, {4, 2}}); added > 0; --added)
    has[rng.Below(has.size())] = true;
  for (size_t i = 0; i < has.size(); ++i) has[i] = has[i] || rng.Chance(0.015);
  if (has[kOddOffsets]) has[kRagged] = true;
  if (has[kBlockMask] && !rng.Chance(4 * kNoEngineChance))
    has[kBlockMask] = false;
  if (sketch.fused) Clear(has, {kRagged, kInterleaved});
  DropFeaturesTheOpLacks(op, has);
  // Most graphs avoid the combinations of features that cudnn-frontend refuses.
  if (rng.Chance(0.8)) DropRefusedCombinations(op, has);
  if (keyless) has[kEmptyBatch] = true;
  ResolveDependencies(has);
  return has;
}

}  // namespace tensorsift::generate

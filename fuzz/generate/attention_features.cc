// Draws a workload and further features for an attention op, and then makes the
// set of features consistent.

#include "fuzz/generate/attention_features.h"

#include <utility>

#include "engine/ops/attention.h"
#include "fuzz/generate/common.h"

namespace tensorsift::generate {

using enum AttentionFeature;

AttentionFeatures::AttentionFeatures(const Sketch& sketch, const Op& op,
                                     bool keyless) {
  Rng& rng = sketch.rng();
  DrawWorkload(rng, op);
  // NVIDIA documents few pairs of head sizes and each pair has its own tiles,
  // so undocumented graphs get unequal sizes more often.
  Set({kHeadSizesDiffer}, rng.Chance(sketch.documented() ? 0.25 : 0.55));
  for (int added = rng.Draw<int>({{3, 0}, {3, 1}, {4, 2}}); added > 0; --added)
    features_[rng.Below(features_.size())] = true;
  for (size_t i = 0; i < features_.size(); ++i)
    features_[i] = features_[i] || rng.Chance(0.015);
  if (Has(kOddOffsets)) Set({kRagged});
  if (Has(kBlockMask) && !rng.Chance(4 * kNoEngineChance)) Clear({kBlockMask});
  if (sketch.fused) Clear({kRagged, kInterleaved});
  DropFeaturesTheOpLacks(op);
  // Most graphs avoid the combinations of features that cudnn-frontend refuses.
  if (rng.Chance(0.8)) DropRefusedCombinations(op);
  if (keyless) Set({kEmptyBatch});
  ResolveDependencies();
}

void AttentionFeatures::SetFlags(Op& op) const {
  if (Has(kCausal)) op.attributes["causal"] = true;
  if (Has(kAlibi)) op.attributes["alibi"] = true;
  if (Has(kUnfusedFma)) op.attributes["unfuse_fma"] = true;
}

void AttentionFeatures::Set(std::initializer_list<Feature> features,
                            bool value) {
  for (Feature feature : features)
    features_[static_cast<size_t>(feature)] = value;
}

void AttentionFeatures::DrawWorkload(Rng& rng, const Op& op) {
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
  Set({kGroupedHeads}, rng.Chance(is_inference ? 0.7 : 0.35));
  Set({kCausal}, workload != kDecode && rng.Chance(0.3));
  Set({kStatistics}, !is_inference && rng.Chance(0.5));
  Set({kLengths}, workload != kDense);
  // A server's batch has idle slots, which are sequences of length 0.
  Set({kEmptyBatch}, workload != kDense && rng.Chance(0.3));
  Set({kRagged}, workload == kPacked || (is_inference && rng.Chance(0.25)));
  Set({kPaged}, is_inference && rng.Chance(0.6));
  Set({kBottomRight}, workload == kPrefill);
  Set({kOneQuery}, workload == kDecode);
}

void AttentionFeatures::DropFeaturesTheOpLacks(const Op& op) {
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
      Clear({feature});
  }
  if (IsMxFp8Attention(op)) Clear({kRagged});
}

void AttentionFeatures::DropRefusedCombinations(const Op& op) {
  if (IsFp8Attention(op)) Clear({kBottomRight, kOneQuery, kBias});
  if (IsFp8Attention(op) && IsBackward(op)) Clear({kRagged, kHeadSizesDiffer});
  if (Has(kSink)) Clear({kOneQuery});
  if (Has(kBottomRight))
    Clear({kBias, kBiasGradient, kAlibi, kDropout, kDropoutMask});
  if (Has(kSoftCap) || Has(kScoreModifier))
    Clear({kAlibi, kCausal, kBottomRight, kLeftBound, kRightBound, kLengths,
           kEmptyBatch, kRagged, kPaged, kCumulativeLengths});
}

void AttentionFeatures::ResolveDependencies() {
  if (Has(kDropout)) Clear({kDropoutMask});
  if (Has(kBiasGradient)) Set({kBias});
  if (Has(kBaseTwoStatistics)) Set({kStatistics});
  if (Has(kRagged) || Has(kPaged) || Has(kEmptyBatch) ||
      Has(kCumulativeLengths))
    Set({kLengths});
  if (Has(kAlibi)) Set({kCausal});
  if (Has(kBottomRight) && !Has(kRightBound) && !Has(kLeftBound))
    Set({kCausal});
  if (Has(kRightBound) && !Has(kAlibi)) Clear({kCausal});
}

}  // namespace tensorsift::generate

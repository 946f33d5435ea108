#include "fuzz/generate/attention_features.h"

#include <utility>

#include "engine/ops/attention.h"

namespace tensorsift {

using enum policy::AttentionFeature;

AttentionFeatures::AttentionFeatures(const Sketch& sketch, const Op& op,
                                     bool keyless) {
  Rng& rng = sketch.rng();
  DrawWorkload(rng, op);
  Set({kHeadSizesDiffer},
      rng.Chance(sketch.documented() ? policy::kUnequalHeads
                                     : policy::kUnequalHeadsUndocumented));
  for (int added = rng.Draw(policy::kAddedFeatures); added > 0; --added)
    features_[rng.Below(features_.size())] = true;
  for (size_t i = 0; i < features_.size(); ++i)
    features_[i] = features_[i] || rng.Chance(policy::kFurtherFeature);
  if (Has(kOddOffsets)) Set({kRagged});
  if (Has(kBlockMask) && !rng.Chance(4 * policy::kEngineless))
    Clear({kBlockMask});
  if (sketch.fused) Clear({kRagged, kInterleaved});
  DropWhatItLacks(op);
  if (rng.Chance(policy::kOnlyUsualFeatures)) PartRefusedPairs(op);
  if (keyless) Set({kEmptyBatch});
  AddWhatTheyNeed();
}

void AttentionFeatures::Set(std::initializer_list<Feature> features,
                            bool value) {
  for (Feature feature : features)
    features_[static_cast<size_t>(feature)] = value;
}

void AttentionFeatures::DrawWorkload(Rng& rng, const Op& op) {
  using enum policy::Workload;
  const policy::Workload workload = IsBackward(op)
                                        ? rng.Draw(policy::kTrainingWorkloads)
                                        : rng.Draw(policy::kForwardWorkloads);
  const bool serves = workload == kPrefill || workload == kDecode;
  Set({kGroupedHeads}, rng.Chance(policy::kGqa * (serves ? 2 : 1)));
  Set({kCausal}, workload != kDecode && rng.Chance(0.3));
  Set({kStatistics}, !serves && rng.Chance(0.5));
  Set({kLengths}, workload != kDense);
  Set({kEmptyBatch}, workload != kDense && rng.Chance(policy::kEmptyBatch));
  Set({kRagged}, workload == kPacked || (serves && rng.Chance(0.25)));
  Set({kPaged}, serves && rng.Chance(policy::kPagedCache));
  Set({kBottomRight}, workload == kPrefill);
  Set({kOneQuery}, workload == kDecode);
}

void AttentionFeatures::DropWhatItLacks(const Op& op) {
  for (const auto& [feature, attribute] : {std::pair(kPaged, "k_table"),
                                           {kAlibi, "alibi"},
                                           {kDropout, "dropout"},
                                           {kDropoutMask, "dropout_mask"},
                                           {kBiasGradient, "dbias"},
                                           {kSoftCap, "soft_cap"},
                                           {kScoreModifier, "score_term"},
                                           {kCumulativeLengths, "cu_q_lengths"},
                                           {kBaseTwo, "stats_log2"},
                                           {kBlockMask, "block_mask"},
                                           {kUnfusedFma, "unfuse_fma"},
                                           {kScoreOutputs, "max"}}) {
    if (FindOpSpec(op.name)->FindAttribute(attribute) == nullptr)
      Clear({feature});
  }
  if (IsMxFp8Attention(op)) Clear({kRagged});
}

void AttentionFeatures::PartRefusedPairs(const Op& op) {
  if (IsFp8Attention(op)) Clear({kBottomRight, kOneQuery, kBias});
  if (IsFp8Attention(op) && IsBackward(op)) Clear({kRagged, kHeadSizesDiffer});
  if (Has(kSink)) Clear({kOneQuery});
  if (Has(kBottomRight))
    Clear({kBias, kBiasGradient, kAlibi, kDropout, kDropoutMask});
  if (Has(kSoftCap) || Has(kScoreModifier))
    Clear({kAlibi, kCausal, kBottomRight, kLeftBound, kRightBound, kLengths,
           kEmptyBatch, kRagged, kPaged, kCumulativeLengths});
}

void AttentionFeatures::AddWhatTheyNeed() {
  if (Has(kDropout)) Clear({kDropoutMask});
  if (Has(kBiasGradient)) Set({kBias});
  if (Has(kBaseTwo)) Set({kStatistics});
  if (Has(kRagged) || Has(kPaged) || Has(kEmptyBatch) ||
      Has(kCumulativeLengths))
    Set({kLengths});
  if (Has(kAlibi)) Set({kCausal});
  if (Has(kBottomRight) && !Has(kRightBound) && !Has(kLeftBound))
    Set({kCausal});
  if (Has(kRightBound) && !Has(kAlibi)) Clear({kCausal});
}

}  // namespace tensorsift

#ifndef TENSORSIFT_FUZZ_GENERATE_ATTENTION_FEATURES_H_
#define TENSORSIFT_FUZZ_GENERATE_ATTENTION_FEATURES_H_

#include <bitset>
#include <initializer_list>

#include "fuzz/generate/policy.h"
#include "fuzz/generate/sketch.h"

namespace tensorsift {

// What one attention op is to have: the features of a workload, and up to two
// of any kind, so that every pair comes up.
class AttentionFeatures {
 public:
  using Feature = policy::AttentionFeature;

  // `keyless` asks for a batch without keys or queries.
  AttentionFeatures(const Sketch& sketch, const Op& op, bool keyless);

  bool Has(Feature feature) const {
    return features_[static_cast<size_t>(feature)];
  }

 private:
  void Set(std::initializer_list<Feature> features, bool value = true);
  void Clear(std::initializer_list<Feature> features) { Set(features, false); }
  void DrawWorkload(Rng& rng, const Op& op);
  void DropWhatItLacks(const Op& op);
  void PartRefusedPairs(const Op& op);
  void AddWhatTheyNeed();

  std::bitset<static_cast<size_t>(Feature::kCount)> features_;
};

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_GENERATE_ATTENTION_FEATURES_H_

// Packs a small graph's inputs into poisoned images, and compares the outputs
// that come back with the oracle's bounds.

#include "fuzz/judge/trial.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "engine/graph/layout.h"
#include "engine/ops/ragged.h"
#include "oracle/compare.h"
#include "oracle/reference.h"

namespace tensorsift::judge {

HostTrial::HostTrial(const Topology& topology, const DataSpec& data,
                     const RunSpec& run)
    : topology_(&topology),
      pattern_(data.pattern),
      inputs_(oracle::MakeInputs(topology, data)),
      setups_(RoundsOf(run)) {
  for (const Tensor* tensor : topology.TensorsWith(Role::kOutput))
    output_maps_.emplace_back(*tensor, BatchOffsets(*tensor, topology));
  for (const RoundSetup& setup : setups_) {
    // Rounds with the same poison start from the same images.
    const size_t first =
        std::ranges::find(setups_, setup.poison, &RoundSetup::poison) -
        setups_.begin();
    rounds_.push_back(
        {setup.placement, setup.poison_word(),
         first < rounds_.size() ? rounds_[first].buffers : InitialImages(setup),
         setup.on_side_stream});
  }
}

std::vector<BufferImage> HostTrial::InitialImages(const RoundSetup& setup) {
  std::vector<BufferImage> images;
  for (const oracle::ImageMap& map : output_maps_) {
    const int index = topology_->IndexOf(map.tensor());
    std::string bytes;
    if (const Tensor* input = topology_->OverwrittenBy(map.tensor())) {
      bytes = map.Pack(inputs_[topology_->IndexOf(*input)], setup.poison);
    } else if (IsFloat(map.tensor().type)) {
      // A float's poison needs no bounds, so the oracle is not run for it here.
      bytes = map.Blank({}, setup.poison);
    } else {
      // An integer's poison must differ from its expected value.
      bytes = map.Blank(ExpectationFor({}).bounds[index], setup.poison);
    }
    images.push_back(
        {index, std::move(bytes), setup.RedZoneWord(map.tensor())});
  }
  for (const Tensor* tensor : topology_->TensorsWith(Role::kInput)) {
    if (topology_->IsOverwritten(*tensor)) continue;
    const oracle::ImageMap map(*tensor, BatchOffsets(*tensor, *topology_));
    const int index = topology_->IndexOf(*tensor);
    images.push_back({index, map.Pack(inputs_[index], setup.poison),
                      setup.RedZoneWord(*tensor)});
  }
  return images;
}

HostTrial::Expectation& HostTrial::ExpectationFor(const Numerics& numerics) {
  const Numerics key = oracle::RelevantNumerics(*topology_, numerics, pattern_);
  const auto [entry, is_new] = expectations_.try_emplace(key);
  Expectation& expected = entry->second;
  if (is_new) {
    expected.bounds = oracle::Evaluate(*topology_, inputs_, key);
    expected.conclusive =
        std::ranges::all_of(expected.bounds, oracle::IsConclusive) &&
        !std::ranges::all_of(expected.bounds, [](const oracle::Bounds& bounds) {
          return std::ranges::all_of(bounds, &oracle::Bound::absent);
        });
  }
  return expected;
}

void HostTrial::Anticipate(const Numerics& numerics) {
  // The bounds of dropout depend on the mask that a plan will draw.
  if (oracle::RandomOutputs(*topology_).empty()) ExpectationFor(numerics);
}

void HostTrial::AdoptDropoutMasks(const RoundResult& result) {
  for (const Tensor* tensor : oracle::RandomOutputs(*topology_)) {
    const auto map = std::ranges::find(
        output_maps_, tensor,
        [](const oracle::ImageMap& of) { return &of.tensor(); });
    const std::string& image = result.outputs.at(map - output_maps_.begin());
    std::vector<double> drawn(ElementCount(tensor->dim));
    for (int64_t i = 0; i < std::ssize(drawn); ++i) {
      // A mask holds only 0 and 1. Any other value becomes -1, because a NaN
      // would never compare equal to the previous plan's mask.
      const double value = oracle::Decode(map->Read(image, i), tensor->type);
      drawn[i] = value == 0 || value == 1 ? value : -1;
    }
    if (std::exchange(inputs_[topology_->IndexOf(*tensor)], drawn) != drawn)
      expectations_.clear();
  }
}

PlanCheck HostTrial::Check(const Numerics& numerics, const PlanResult& result) {
  PlanCheck checked{.kernels = result.kernels};
  if (!result.launch_status.ok()) {
    checked.diagnosis =
        Diagnosis::Of(result.launch_status, Verdict::kExecuteError);
    return checked;
  }
  if (result.rounds.size() != rounds_.size())
    return {{Verdict::kHarnessError, "the engine returned too few results"}};
  // One seed and offset must give the same mask in every round, so the first
  // round's mask serves for all.
  AdoptDropoutMasks(result.rounds[0]);
  Expectation& expected = ExpectationFor(numerics);
  if (!expected.conclusive) checked.diagnosis = Inconclusive();
  for (size_t round = 0; round < rounds_.size(); ++round) {
    checked.AddRound(*topology_, setups_[round],
                     CompareOutputs(round, result.rounds[round], expected),
                     result.rounds[round].stray_writes);
  }
  if (MustRepeatBits(topology_->graph(), numerics))
    KeepWorse(CheckSameBits(result.rounds[0], result.rounds[1], expected),
              checked.diagnosis);
  return checked;
}

const std::vector<oracle::Comparison>& HostTrial::CompareOutputs(
    size_t round, const RoundResult& result, Expectation& expected) const {
  ComparedOutputs& last = expected.last_compared[setups_[round].poison];
  if (!last.images.empty() && last.images == result.outputs)
    return last.comparisons;
  last = {result.outputs};
  for (size_t i = 0; i < output_maps_.size(); ++i) {
    const BufferImage& before = rounds_[round].buffers[i];
    last.comparisons.push_back(
        oracle::Compare(output_maps_[i], expected.bounds[before.tensor],
                        before.bytes, result.outputs.at(i)));
  }
  return last.comparisons;
}

Diagnosis HostTrial::CheckSameBits(const RoundResult& first,
                                   const RoundResult& second,
                                   const Expectation& expected) const {
  for (size_t i = 0; i < output_maps_.size(); ++i) {
    if (first.outputs[i] == second.outputs[i]) continue;
    const oracle::ImageMap& map = output_maps_[i];
    const Tensor& tensor = map.tensor();
    const oracle::Bounds& bounds = expected.bounds[topology_->IndexOf(tensor)];
    for (int64_t element = 0; element < std::ssize(bounds); ++element) {
      const uint64_t a = map.Read(first.outputs[i], element);
      const uint64_t b = map.Read(second.outputs[i], element);
      if (a == b || !bounds[element].finite()) continue;
      return VaryingBits(tensor, element, a, b);
    }
  }
  return {};
}

}  // namespace tensorsift::judge

#include "fuzz/judge/trial.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "engine/graph/layout.h"
#include "engine/graph/traits.h"
#include "engine/ops/ragged.h"
#include "oracle/compare.h"
#include "oracle/reference.h"

namespace tensorsift {

Trial::Trial(const Topology& topology, const DataSpec& data, const RunSpec& run)
    : topology_(&topology), data_(data), inputs_(MakeInputs(topology, data)) {
  for (const Tensor* tensor : topology.TensorsWith(Role::kOutput))
    output_maps_.emplace_back(*tensor, BatchOffsets(*tensor, topology));
  for (const RoundSetup& setup : RoundsOf(run)) AddRound(setup);
}

void Trial::AddRound(const RoundSetup& setup) {
  const Poison poison = setup.poison;
  const auto same_poison =
      std::ranges::find(setups_, poison, &RoundSetup::poison);
  Round round{.workspace_poison = PoisonWord(poison)};
  if (same_poison != setups_.end()) {
    round = rounds_[same_poison - setups_.begin()];
  } else {
    for (const ImageMap& map : output_maps_) {
      const int index = topology_->IndexOf(map.tensor());
      // Only an integer's poison depends on what is expected of it.
      const std::string blank =
          IsFloat(map.tensor().type)
              ? map.Blank({}, poison)
              : map.Blank(Expect({}).bounds[index], poison);
      round.buffers.push_back({index, blank, RedZoneWord(poison, true)});
    }
    for (const Tensor* tensor : topology_->TensorsWith(Role::kInput)) {
      const ImageMap map(*tensor, BatchOffsets(*tensor, *topology_));
      const int index = topology_->IndexOf(*tensor);
      round.buffers.push_back({index, map.Pack(inputs_[index], poison),
                               RedZoneWord(poison, false)});
    }
  }
  round.placement = setup.placement;
  round.on_side_stream = setup.on_side_stream;
  rounds_.push_back(std::move(round));
  setups_.push_back(setup);
}

Trial::Expectation& Trial::Expect(const Numerics& numerics) {
  const Numerics key = NotesThatMatter(*topology_, numerics);
  const auto [entry, is_new] = expectations_.try_emplace(key);
  Expectation& expected = entry->second;
  if (is_new) {
    expected.bounds = Evaluate(*topology_, inputs_, key);
    expected.conclusive =
        std::ranges::all_of(expected.bounds, IsConclusive) &&
        !std::ranges::all_of(expected.bounds, [](const Bounds& bounds) {
          return std::ranges::all_of(bounds, &Bound::absent);
        });
  }
  return expected;
}

void Trial::AdoptDraws(const RoundResult& result) {
  for (const Tensor* tensor : DrawnOutputs(*topology_)) {
    const auto map = std::ranges::find(
        output_maps_, tensor, [](const ImageMap& of) { return &of.tensor(); });
    const std::string& image = result.outputs.at(map - output_maps_.begin());
    std::vector<double> drawn(ElementCount(tensor->dim));
    for (int64_t i = 0; i < std::ssize(drawn); ++i) {
      // One value for all that is no draw, as NaN would never equal the last
      // plan's.
      const double value = Decode(map->Read(image, i), tensor->type);
      drawn[i] = value == 0 || value == 1 ? value : -1;
    }
    if (std::exchange(inputs_[topology_->IndexOf(*tensor)], drawn) != drawn)
      expectations_.clear();
  }
}

PlanCheck Trial::Check(const Numerics& numerics, const PlanResult& result) {
  PlanCheck checked{.kernels = result.kernels};
  Diagnosis& worst = checked.diagnosis;
  if (!result.error.empty()) {
    worst = {Verdict::kExecuteError, result.error};
  } else if (result.rounds.size() != rounds_.size()) {
    worst = {Verdict::kHarnessError, "the engine returned too few results"};
  } else {
    // One seed and offset must draw the same in every round.
    AdoptDraws(result.rounds[0]);
    Expectation& expected = Expect(numerics);
    if (!expected.conclusive) worst = Inconclusive();
    for (size_t round = 0; round < rounds_.size(); ++round) {
      Diagnosis diagnosis = CheckOutputs(round, result.rounds[round], expected,
                                         checked.bound_used);
      KeepWorse(RuleOnStrayWrites(topology_->graph(),
                                  result.rounds[round].stray_writes),
                diagnosis);
      KeepWorseRound(setups_[round], std::move(diagnosis), worst);
    }
    if (!numerics.nondeterministic && !WaivesDeterminism(topology_->graph()))
      KeepWorse(CheckSameBits(result.rounds[0], result.rounds[1], expected),
                worst);
  }
  checked.runs = static_cast<int>(result.rounds.size());
  return checked;
}

Diagnosis Trial::CheckOutputs(size_t round, const RoundResult& result,
                              Expectation& expected, double& bound_used) const {
  std::vector<std::string>& right =
      expected.right_images[static_cast<size_t>(setups_[round].poison)];
  if (!right.empty() && right == result.outputs) {
    bound_used = std::max(bound_used, expected.bound_used);
    return {};
  }
  Diagnosis worst;
  double used = 0;
  for (size_t i = 0; i < output_maps_.size(); ++i) {
    const Tensor& tensor = output_maps_[i].tensor();
    const Comparison comparison =
        Compare(output_maps_[i], expected.bounds[topology_->IndexOf(tensor)],
                rounds_[round].buffers[i].bytes, result.outputs.at(i));
    used = std::max(used, comparison.bound_used);
    KeepWorse(RuleOnOutput(tensor, comparison), worst);
  }
  bound_used = std::max(bound_used, used);
  if (worst.verdict == Verdict::kPass) {
    right = result.outputs;
    expected.bound_used = used;
  }
  return worst;
}

Diagnosis Trial::CheckSameBits(const RoundResult& first,
                               const RoundResult& second,
                               const Expectation& expected) const {
  for (size_t i = 0; i < output_maps_.size(); ++i) {
    if (first.outputs[i] == second.outputs[i]) continue;
    const ImageMap& map = output_maps_[i];
    const Tensor& tensor = map.tensor();
    const Bounds& bounds = expected.bounds[topology_->IndexOf(tensor)];
    for (int64_t element = 0; element < std::ssize(bounds); ++element) {
      const uint64_t a = map.Read(first.outputs[i], element);
      const uint64_t b = map.Read(second.outputs[i], element);
      if (a == b || !bounds[element].finite()) continue;
      return VaryingBits(tensor, element, a, b);
    }
  }
  return {};
}

}  // namespace tensorsift

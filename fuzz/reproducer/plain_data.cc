// Finds and makes values that repeat with a short period in memory.

#include "fuzz/reproducer/plain_data.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "engine/graph/edits.h"
#include "engine/graph/layout.h"
#include "fuzz/reproducer/derived_inputs.h"
#include "fuzz/reproducer/seeded_data.h"
#include "oracle/image.h"

namespace tensorsift::reproducer {

namespace {

std::optional<std::vector<double>> WithPeriod(const oracle::ImageMap& map,
                                              const std::vector<double>& values,
                                              int64_t period) {
  std::vector<double> list(period, PoisonOf(map.tensor().type));
  std::vector<bool> is_set(period);
  for (int64_t i = 0; i < map.size(); ++i) {
    const int64_t place = map.Offset(i) % period;
    if (is_set[place] && std::bit_cast<uint64_t>(list[place]) !=
                             std::bit_cast<uint64_t>(values[i]))
      return std::nullopt;
    list[place] = values[i];
    is_set[place] = true;
  }
  return list;
}

// Whether any values of the input's type would do for it.
bool HoldsData(const Tensor& input, const Topology& topology) {
  if (input.by_value || HoldsParameters(topology.graph(), input) ||
      NodeDeriving(input, topology) != nullptr)
    return false;
  return IsFloat(input.type) ||
         std::ranges::any_of(topology.nodes(), [&](const Node& node) {
           return std::ranges::count(node.in, &input) > 0;
         });
}

}  // namespace

double PoisonOf(DataType type) { return IsFloat(type) ? NAN : 123; }

std::optional<std::vector<double>> RepeatingValuesOf(
    const Tensor& tensor, const std::vector<double>& values) {
  constexpr int64_t kLongestList = 24;
  const oracle::ImageMap map(tensor);
  // A short buffer with gaps is listed whole, so that its gaps hold poison.
  const int64_t span = SpanBytes(tensor) / ElementBytes(tensor.type);
  const bool lists_gaps = span > map.size() && span <= kLongestList;
  for (int64_t period = lists_gaps ? span : 1; period <= kLongestList;
       ++period) {
    if (auto list = WithPeriod(map, values, period)) return list;
  }
  return std::nullopt;
}

Case WithRepeatingValues(const Case& test_case) {
  // Primes that seldom divide a stride, so that a wrong address reads another
  // value. They take turns, so that two inputs do not repeat in step.
  constexpr std::array<int64_t, 3> kPeriods = {7, 5, 11};
  const Case bare = WithoutGeneratedValues(test_case);
  const Topology topology(bare.graph);
  const oracle::Inputs inputs = oracle::MakeInputs(topology, bare.data);
  Case repeating = bare;
  size_t turn = 0;
  for (const Tensor* input : topology.TensorsWith(Role::kInput)) {
    if (!HoldsData(*input, topology)) continue;
    const int index = topology.IndexOf(*input);
    const oracle::ImageMap map(*input);
    const int64_t period =
        std::min(kPeriods.at(turn++ % kPeriods.size()), map.size());
    std::vector<double>& values = repeating.graph.tensors[index].values;
    values.resize(map.size());
    for (int64_t i = 0; i < map.size(); ++i)
      values[i] = inputs[index][map.Offset(i) % period];
  }
  return repeating;
}

}  // namespace tensorsift::reproducer

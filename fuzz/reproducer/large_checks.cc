// Chooses the few output elements whose bounds a large reproducer lists.

#include <algorithm>

#include <absl/strings/str_cat.h>

#include "engine/graph/family.h"
#include "engine/graph/layout.h"
#include "engine/graph/size_class.h"
#include "engine/graph/status_macros.h"
#include "fuzz/reproducer/large.h"
#include "oracle/sample.h"

namespace tensorsift::reproducer {

namespace {

// Whether the op may rightly leave some elements of its outputs unwritten.
bool MayLeaveOut(const Node& node) {
  const auto ask = FamilyOf(node).may_leave_unwritten;
  return ask != nullptr && ask(node);
}

// Adds the bounds of a few elements at each end of boxes at the output's
// corners and edges. Returns false if a box has an element that is no part of
// the result.
bool AddBoxes(const Topology& topology, const Tensor& output,
              const InputBoxes& inputs, const Numerics& numerics,
              LargeChecks& checks) {
  constexpr size_t kAtEachEnd = 6;
  constexpr Cost kBudget = {
      .elements = 0x1p12, .buffer_bytes = HUGE_VAL, .multiplications = 0x1p16};
  bool defined = true;
  oracle::SplitMix stream(1);
  for (const oracle::BoxPath& path :
       oracle::ChooseBoxes(topology, output, stream, kBudget)) {
    bool known = true;
    const oracle::Bounds bounds = path.Evaluate(
        [&](const Tensor& input, const oracle::Box& box) {
          std::optional<oracle::Bounds> values = inputs.Read(input, box);
          known = known && values.has_value();
          return values ? *std::move(values)
                        : oracle::Bounds(ElementCount(box.size));
        },
        numerics);
    const Dims positions =
        path.box().PositionsIn(oracle::Box::Whole(output.dim));
    for (size_t i = 0; known && i < bounds.size(); ++i) {
      defined = defined && !bounds[i].absent();
      if (!bounds[i].undefined() &&
          (i < kAtEachEnd || i + kAtEachEnd >= bounds.size()))
        checks.expected.try_emplace({topology.IndexOf(output), positions[i]},
                                    bounds[i]);
    }
  }
  return defined;
}

absl::Status AddWrongElements(const Topology& topology, const Symptom& symptom,
                              LargeChecks& checks) {
  const std::vector<const Tensor*> outputs =
      topology.TensorsWith(Role::kOutput);
  const auto output = std::ranges::find(outputs, symptom.tensor, &Tensor::name);
  for (const oracle::WrongElement& wrong : symptom.wrong) {
    const std::optional<int64_t> position =
        output == outputs.end() ? std::nullopt : PositionIn(**output, wrong);
    if (!position)
      return absl::InvalidArgumentError(
          "the wrong elements are not those of an output of this graph");
    if (!wrong.expected.undefined())
      checks.expected[{topology.IndexOf(**output), *position}] = wrong.expected;
  }
  return absl::OkStatus();
}

}  // namespace

std::optional<int64_t> PositionIn(const Tensor& output,
                                  const oracle::WrongElement& element) {
  const oracle::Box whole = oracle::Box::Whole(output.dim);
  const oracle::Box one = {element.index, Dims(element.index.size(), 1)};
  if (one.size.size() != whole.size.size() || !whole.Contains(one))
    return std::nullopt;
  return one.PositionsIn(whole)[0];
}

absl::StatusOr<LargeChecks> ChooseChecks(const Topology& topology,
                                         const InputBoxes& inputs,
                                         const Numerics& numerics,
                                         const Symptom& symptom) {
  LargeChecks checks;
  TS_RETURN_IF_ERROR(AddWrongElements(topology, symptom, checks));
  const size_t seen_wrong = checks.expected.size();
  const std::vector<const Tensor*> outputs =
      topology.TensorsWith(Role::kOutput);
  // Whether every unwritten element would still hold a poison that no result
  // has.
  bool poison_shows = true;
  size_t unchecked = 0;
  for (const Tensor* output : outputs) {
    // The error of an FFT or Winograd plan depends on all of its operands'
    // elements, so a box's bounds cannot be computed from parts of them.
    const bool defined = numerics.fft || numerics.winograd ||
                         AddBoxes(topology, *output, inputs, numerics, checks);
    if (defined && std::ranges::none_of(topology.nodes(), MayLeaveOut))
      checks.written_whole.insert(topology.IndexOf(*output));
    poison_shows = poison_shows && FormatOf(output->type).precision > 1 &&
                   output->overwrites.empty();
    const auto next =
        checks.expected.lower_bound({topology.IndexOf(*output), 0});
    if (next == checks.expected.end() ||
        next->first.first != topology.IndexOf(*output))
      ++unchecked;
  }
  // Most results of a recurrent or a backward legacy call depend on too much to
  // be computed alone.
  if (topology.graph().api == Api::kLegacy && unchecked > 0 &&
      seen_wrong == 0 && !symptom.shows_without_values &&
      (checks.expected.empty() ||
       CostOf(topology).Within(kHostReproducerLimit)))
    return absl::InvalidArgumentError(
        "the case is too large for the oracle, and none of its elements is "
        "known to be wrong, so a program would have no value to compare; "
        "export it on a GPU where it fails, or reduce it first");
  const bool whole = checks.written_whole.size() == outputs.size();
  if (symptom.differs_between_runs && !whole)
    return absl::InvalidArgumentError(
        "the outputs have undefined elements, so a large reproducer cannot "
        "tell that two runs differ");
  checks.in_words = absl::StrCat(
      "It compares ", seen_wrong, " elements that were seen to be wrong, and ",
      checks.expected.size() - seen_wrong,
      " at the outputs' corners and edges.\nIt checks for faults and stray "
      "writes",
      whole && poison_shows ? ", and that every element is written."
                            : ". Elsewhere it may miss an unwritten element.");
  if (unchecked > 0)
    absl::StrAppend(&checks.in_words, "\nIt compares no element of ", unchecked,
                    " of the ", outputs.size(), " outputs.");
  return checks;
}

}  // namespace tensorsift::reproducer

// Checks that a case survives being written and read again, and that the oracle
// accepts its own results.

#include "fuzz/targets/self_check.h"

#include <algorithm>
#include <string>
#include <vector>

#include <absl/strings/str_cat.h>

#include "engine/graph/case_json.h"
#include "engine/graph/status_macros.h"
#include "engine/graph/traits.h"
#include "engine/graph/validator.h"
#include "oracle/compare.h"
#include "oracle/reference.h"

namespace tensorsift::targets {

namespace {

// Checks that both ends of each bound are values that the tensor can hold, and
// that the comparison accepts them.
absl::Status CheckBoundsAdmitTheirEnds(const Tensor& tensor,
                                       const oracle::Bounds& bounds) {
  const oracle::ImageMap map(tensor);
  const std::string blank = map.Blank(bounds, Poison::kNan);
  for (const auto end : {&oracle::Bound::low, &oracle::Bound::high}) {
    std::vector<double> values;
    values.reserve(bounds.size());
    for (const oracle::Bound& bound : bounds)
      values.push_back(bound.undefined() ? 0 : bound.*end);
    const oracle::Comparison comparison =
        oracle::Compare(map, bounds, blank, map.Pack(values, Poison::kNan));
    if (comparison.wrong > 0)
      return absl::InternalError(
          absl::StrCat("the oracle refuses its own answer: ",
                       comparison.first_wrong[0].ToString()));
  }
  const bool centred =
      std::ranges::all_of(bounds, [](const oracle::Bound& bound) {
        return !bound.finite() || bound.Contains(bound.value);
      });
  return centred ? absl::OkStatus()
                 : absl::InternalError(
                       "an expected value lies outside its own bound");
}

}  // namespace

absl::Status CheckOwnCode(absl::string_view text) {
  constexpr Cost kQuick = {
      .elements = 0x1p15, .buffer_bytes = 0x1p20, .multiplications = 0x1p19};
  const absl::StatusOr<Case> parsed = ParseCase(text);
  if (!parsed.ok()) return absl::OkStatus();
  const std::string written = FormatCase(*parsed);
  const absl::StatusOr<Case> reread = ParseCase(written);
  if (!reread.ok() || FormatCase(*reread) != written)
    return absl::InternalError(
        "the case changes when it is written and read again");

  const Topology topology(parsed->graph);
  if (FindViolation(topology)) return absl::OkStatus();
  // The results of these two calls are unused. They run only so that the
  // sanitizers see them.
  TraitsOf(topology);
  IsDocumented(topology);
  if (!CostOf(topology).Within(kQuick)) return absl::OkStatus();
  const std::vector<oracle::Bounds> bounds = oracle::Evaluate(
      topology, oracle::MakeInputs(topology, parsed->data), {});
  for (const Tensor* output : topology.TensorsWith(Role::kOutput))
    TS_RETURN_IF_ERROR(
        CheckBoundsAdmitTheirEnds(*output, bounds[topology.IndexOf(*output)]));
  return absl::OkStatus();
}

}  // namespace tensorsift::targets

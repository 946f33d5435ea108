// Evaluates one element of a kept call on the program's own values.

#include "fuzz/replay/non_finite.h"

#include <algorithm>

#include <absl/strings/str_cat.h>

#include "engine/graph/edits.h"
#include "engine/graph/layout.h"
#include "engine/graph/validator.h"
#include "fuzz/judge/execution.h"
#include "fuzz/judge/values_file.h"
#include "oracle/indexing.h"
#include "oracle/inputs.h"
#include "oracle/sample.h"

namespace tensorsift::replay {

namespace {

// Returns the bound of one element, or nothing if that is too much work.
std::optional<oracle::Bound> BoundAt(const Case& test_case,
                                     const Tensor& output, const Dims& index,
                                     const Numerics& numerics) {
  const Topology topology(test_case.graph);
  if (FindViolation(topology)) return std::nullopt;
  const oracle::Box element{index, Dims(index.size(), 1)};
  const std::optional<oracle::BoxPath> path =
      oracle::BoxPath::Trace(topology, output, element);
  if (!path) return std::nullopt;
  const std::vector<oracle::InputRecipe> recipes =
      oracle::MakeRecipes(topology, test_case.data);
  const auto read = [&](const Tensor& tensor, const oracle::Box& box) {
    oracle::Bounds bounds;
    if (topology.RoleOf(tensor) != Role::kInput) return bounds;
    for (const int64_t position :
         box.PositionsIn(oracle::Box::Whole(tensor.dim)))
      bounds.push_back(oracle::Bound::Exactly(
          recipes[topology.IndexOf(tensor)].At(position)));
    return bounds;
  };
  return path->Evaluate(read, numerics, /*products_may_be_exact=*/false)
      .at(element.PositionsIn(path->box()).front());
}

}  // namespace

std::optional<NonFiniteAnswer> BlameNonFinite(Case test_case,
                                              const judge::Outcome& outcome) {
  const std::optional<judge::NonFiniteElement> element =
      judge::CheckValuesFile(test_case).value_or(std::nullopt);
  if (!element || !judge::ListValuesOfFile(test_case).ok()) return std::nullopt;
  const Tensor& output = *FindTensor(test_case.graph, element->tensor);
  const Dims index = oracle::Unravel(element->position, output.dim);
  const std::string got =
      absl::StrCat("the program got NaN or infinity at ", ToString(index),
                   " of '", output.name, "'");
  const bool has_run = !outcome.plans.empty() && outcome.plans.front().runs > 0;
  const std::optional<oracle::Bound> bound =
      BoundAt(test_case, output, index,
              has_run ? outcome.plans.front().numerics : judge::kUsualNumerics);
  if (!bound)
    return NonFiniteAnswer{Blame::kUnknown,
                           got +
                               ", which is too much work for the Eigen oracle. "
                               "Go by the verdict above"};
  if (bound->absent())
    return NonFiniteAnswer{Blame::kUnused,
                           "cuDNN is not to blame: " + got +
                               ", which is padding and no part of the result"};
  if (!bound->finite())
    return NonFiniteAnswer{Blame::kInputs,
                           "cuDNN is not to blame: " + got +
                               ", and the oracle agrees that these inputs "
                               "overflow or are undefined there"};
  return NonFiniteAnswer{Blame::kCudnn,
                         absl::StrCat("cuDNN is wrong: ", got,
                                      ", where the oracle's value is finite",
                                      has_run && !IsFinding(outcome.verdict)
                                          ? ". It did not happen again here"
                                          : "")};
}

}  // namespace tensorsift::replay

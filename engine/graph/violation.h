// The constraints that a valid graph meets, and the report of a violated one.

#ifndef TENSORSIFT_ENGINE_GRAPH_VIOLATION_H_
#define TENSORSIFT_ENGINE_GRAPH_VIOLATION_H_

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include <absl/strings/str_cat.h>
#include <absl/strings/string_view.h>

#include "engine/graph/enum_names.h"

namespace tensorsift {
// The constraints of a valid graph. docs/cases.md says what each one demands.
enum class Constraint : uint8_t {
  kEmptyGraph,
  kDuplicateName,
  kDanglingName,
  kArity,
  kTwoProducers,
  kCycle,
  kRank,
  kDimension,
  kStride,
  kOverflow,
  kAlignment,
  kOverlap,
  kByValue,
  kValues,
  kBroadcast,
  kShape,
  kType,
  kAttribute,
  kMmaShape,
  kIndex,
  kInPlace,
  kApi,
};

constexpr auto EnumNames(Constraint /*unused*/) {
  return std::to_array<absl::string_view>(
      {"empty_graph", "duplicate_name", "dangling_name",
       "arity",       "two_producers",  "cycle",
       "rank",        "dimension",      "stride",
       "overflow",    "alignment",      "overlap",
       "by_value",    "values",         "broadcast",
       "shape",       "type",           "attribute",
       "mma_shape",   "index",          "in_place",
       "api"});
}

struct Violation {
  Constraint rule;
  std::string detail;  // A message that names the tensor or the op.
  // Whether the library is expected to refuse the graph. This is false when the
  // fault cannot be expressed through cuDNN's API, or when cuDNN could
  // reasonably accept the graph.
  bool visible_to_library = true;

  std::string ToString() const {
    return absl::StrCat(Name(rule), ": ", detail);
  }
};

using MaybeViolation = std::optional<Violation>;

// Returns from the calling function if `check` yields a violation.
#define TS_ENFORCE(check)                                           \
  do {                                                              \
    if (MaybeViolation ts_violation = (check)) return ts_violation; \
  } while (false)

// Makes a violation whose message is the concatenation of `detail`.
template <typename... Pieces>
Violation Violates(Constraint rule, const Pieces&... detail) {
  return {rule, absl::StrCat(detail...)};
}

// Like Violates, for a violation that the library is not expected to refuse.
template <typename... Pieces>
Violation ViolatesInvisibly(Constraint rule, const Pieces&... detail) {
  return {rule, absl::StrCat(detail...), false};
}

// Returns the same violation, if any, marked as not visible to the library.
inline MaybeViolation AsInvisible(MaybeViolation violation) {
  if (violation) violation->visible_to_library = false;
  return violation;
}

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_GRAPH_VIOLATION_H_

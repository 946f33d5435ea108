// The case format, which docs/cases.md describes.

#ifndef TENSORSIFT_ENGINE_GRAPH_CASE_JSON_H_
#define TENSORSIFT_ENGINE_GRAPH_CASE_JSON_H_

#include <string>

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>

#include "engine/graph/case.h"

namespace tensorsift {
// Fails with the place and the cause when the text is not in the format. A
// well-formed case that describes a wrong graph is no error.
absl::StatusOr<Case> ParseCase(absl::string_view text);

// One line a tensor and an op, with defaults left out.
std::string FormatCase(const Case& test_case);

// A number as the format spells it: whole numbers bare, "nan" and "inf" quoted.
std::string FormatValue(double value);

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_GRAPH_CASE_JSON_H_

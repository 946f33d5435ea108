// Converts between a Case and its JSON text. docs/cases.md describes the
// format.

#ifndef TENSORSIFT_ENGINE_GRAPH_CASE_JSON_H_
#define TENSORSIFT_ENGINE_GRAPH_CASE_JSON_H_

#include <string>

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>

#include "engine/graph/case.h"

namespace tensorsift {
// Parses a case. If the text is not in the format, the error gives the place
// and the cause. A well-formed case parses even if its graph is invalid.
absl::StatusOr<Case> ParseCase(absl::string_view text);

// Returns the case as JSON, with one line for each tensor and op. Fields that
// have their default values are omitted.
std::string FormatCase(const Case& test_case);

// Returns a number as a case file writes it: a whole number without a decimal
// point, and "nan", "inf" and "-inf" as strings.
std::string FormatValue(double value);

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_GRAPH_CASE_JSON_H_

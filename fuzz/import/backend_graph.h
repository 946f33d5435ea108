// Imports a graph from the JSON in cuDNN's own log, which is called the
// backend's log to tell it from cudnn-frontend's.

#ifndef TENSORSIFT_FUZZ_IMPORT_BACKEND_GRAPH_H_
#define TENSORSIFT_FUZZ_IMPORT_BACKEND_GRAPH_H_

#include <absl/status/statusor.h>
#include <nlohmann/json.hpp>

#include "fuzz/import/imported.h"

namespace tensorsift::importer {

// Imports the "operationGraph" of a line of the backend's log. As with
// ImportFrontendGraph, the result is valid, and anything that the case format
// cannot express is an error.
absl::StatusOr<Imported> ImportBackendGraph(const nlohmann::json& logged);

// Whether this "operationGraph" is what the frontend lowers one attention op
// to: matrix products around a softmax.
bool IsLoweredAttention(const nlohmann::json& logged);

}  // namespace tensorsift::importer

#endif  // TENSORSIFT_FUZZ_IMPORT_BACKEND_GRAPH_H_

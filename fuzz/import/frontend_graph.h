// Imports a graph from the JSON that cudnn-frontend logs or serializes.

#ifndef TENSORSIFT_FUZZ_IMPORT_FRONTEND_GRAPH_H_
#define TENSORSIFT_FUZZ_IMPORT_FRONTEND_GRAPH_H_

#include <absl/status/statusor.h>
#include <nlohmann/json.hpp>

#include "fuzz/import/imported.h"
#include "fuzz/import/logged_op.h"

namespace tensorsift::importer {

// Imports the JSON of cudnn-frontend's Graph. The result is valid. Anything
// that the case format cannot express is an error, because leaving it out would
// give a different graph.
absl::StatusOr<Imported> ImportFrontendGraph(const nlohmann::json& logged);

// Builds a valid graph from `ops`. `logged` holds their "context" and
// "tensors", as the frontend logs them. It may throw nlohmann::json's
// exceptions.
absl::StatusOr<Imported> ImportOps(const std::vector<LoggedOp>& ops,
                                   const nlohmann::json& logged);

}  // namespace tensorsift::importer

#endif  // TENSORSIFT_FUZZ_IMPORT_FRONTEND_GRAPH_H_

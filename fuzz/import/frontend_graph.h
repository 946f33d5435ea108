#ifndef TENSORSIFT_FUZZ_IMPORT_FRONTEND_GRAPH_H_
#define TENSORSIFT_FUZZ_IMPORT_FRONTEND_GRAPH_H_

#include <nlohmann/json.hpp>

#include "absl/status/statusor.h"
#include "fuzz/import/imported.h"

namespace tensorsift {

// Takes the JSON of cudnn-frontend's Graph. The result is valid. Anything that
// the case format cannot say is an error, as a graph without it would be
// another graph.
absl::StatusOr<Imported> ImportFrontendGraph(const nlohmann::json& logged);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_IMPORT_FRONTEND_GRAPH_H_

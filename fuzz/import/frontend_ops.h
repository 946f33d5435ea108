// How the frontend's JSON spells ops.

#ifndef TENSORSIFT_FUZZ_IMPORT_FRONTEND_OPS_H_
#define TENSORSIFT_FUZZ_IMPORT_FRONTEND_OPS_H_

#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include "absl/status/statusor.h"
#include "engine/graph/graph.h"

namespace tensorsift {

// An op with its attributes, whose `in`, `out` and tensor attributes hold the
// names of the node's ports. Ports that the node lacks are among them.
struct PortedOp {
  Op op;
  std::vector<std::pair<std::string, std::string>>
      optional;  // A port and its attribute.
};
absl::StatusOr<PortedOp> ReadLoggedOp(const nlohmann::json& node);

// A float is logged as its bits in hexadecimal, and a double as a number.
absl::StatusOr<double> ReadLoggedReal(const nlohmann::json& value);
absl::StatusOr<DataType> ReadLoggedType(const nlohmann::json& name);

// Null, false, zero or empty: what a feature that is not in use is logged as.
bool IsUnset(const nlohmann::json& value);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_IMPORT_FRONTEND_OPS_H_

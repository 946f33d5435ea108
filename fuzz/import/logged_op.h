// Reads an op's binding backwards, from a node of either log.

#ifndef TENSORSIFT_FUZZ_IMPORT_LOGGED_OP_H_
#define TENSORSIFT_FUZZ_IMPORT_LOGGED_OP_H_

#include <map>
#include <string>
#include <vector>

#include <absl/status/statusor.h>
#include <nlohmann/json.hpp>

#include "engine/graph/op_spec.h"

namespace tensorsift {

enum class Log : uint8_t { kFrontend, kBackend };

// Tensors are named after the frontend's ports, whichever log they came from.
struct LoggedPort {
  std::string name;
  nlohmann::json reference;
  const AttributeSpec* attribute = nullptr;  // Null for an input or an output.
  bool unless_by_value = false;
};

struct LoggedOp {
  Op op;  // Without its tensors and its compute type.
  std::vector<LoggedPort> in;
  std::vector<LoggedPort> out;
  std::vector<LoggedPort> attributes;  // Further inputs, results and scalars.
  nlohmann::json compute;              // Null when it is the graph's.
  std::map<std::string, std::string> logged;  // See ImportedOp.
};

// A key or a port that the binding does not know is an error, unless it is not
// in use. It may throw what nlohmann::json does.
absl::StatusOr<LoggedOp> ReadLoggedOp(Log log, const std::string& tag,
                                      nlohmann::json node);

// A float is logged as its bits in hexadecimal, and a double as a number.
absl::StatusOr<double> ReadLoggedReal(const nlohmann::json& value);
absl::StatusOr<DataType> ReadLoggedType(const nlohmann::json& name);

// Null, false, zero or empty: what a feature that is not in use is logged as.
bool IsUnset(const nlohmann::json& value);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_IMPORT_LOGGED_OP_H_

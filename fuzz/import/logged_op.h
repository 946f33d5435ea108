// Turns one node of a frontend or backend log into an op, by looking up its
// keys and ports in the op's binding (engine/graph/binding.h).

#ifndef TENSORSIFT_FUZZ_IMPORT_LOGGED_OP_H_
#define TENSORSIFT_FUZZ_IMPORT_LOGGED_OP_H_

#include <map>
#include <string>
#include <vector>

#include <absl/status/statusor.h>
#include <nlohmann/json.hpp>

#include "engine/graph/op_spec.h"

namespace tensorsift::importer {

// Which of the two logs a node comes from: cudnn-frontend's or cuDNN's own.
enum class Log : uint8_t { kFrontend, kBackend };

// A port is a place in an op where a tensor is attached, such as attention's Q.
struct LoggedPort {
  // The name for the tensor. For an input or an output it is the frontend's
  // name of the port, whichever log it came from.
  std::string name;
  nlohmann::json reference;  // The tensor's uid or name in the log.
  const AttributeSpec* attribute = nullptr;  // Null for an input or an output.
  // Whether to ignore the port if its tensor is passed by value.
  bool unless_by_value = false;
};

// An op as a log describes it, with references in place of its tensors.
struct LoggedOp {
  Op op;  // Without its tensors and its compute type.
  std::vector<LoggedPort> in;
  std::vector<LoggedPort> out;
  // The ports that set attributes: optional inputs and results, and scalars.
  std::vector<LoggedPort> attributes;
  nlohmann::json compute;  // The compute type. Null for the graph's default.
  // The node's keys and ports with their values as text, for
  // ImportedOp::logged.
  std::map<std::string, std::string> logged;
};

// Reads a node whose op the log calls `tag`. A port that the op's binding does
// not know is an error, and so is an unknown key unless its value IsUnset. It
// may throw nlohmann::json's exceptions.
absl::StatusOr<LoggedOp> ReadLoggedOp(Log log, const std::string& tag,
                                      nlohmann::json node);

// Reads a real number. A float is logged as its bits in hexadecimal, and a
// double as a JSON number.
absl::StatusOr<double> ReadLoggedReal(const nlohmann::json& value);
absl::StatusOr<DataType> ReadLoggedType(const nlohmann::json& name);

// Whether this is how a log shows a feature that is not in use: as null, false,
// zero, "NONE" or an empty list.
bool IsUnset(const nlohmann::json& value);

}  // namespace tensorsift::importer

#endif  // TENSORSIFT_FUZZ_IMPORT_LOGGED_OP_H_

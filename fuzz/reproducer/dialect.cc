#include "fuzz/reproducer/dialect.h"

#include <algorithm>
#include <array>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/strings/substitute.h>
#include <nlohmann/json.hpp>

#include "engine/graph/status_macros.h"

namespace tensorsift {

absl::StatusOr<std::string> WriteGraph(const Topology& topology,
                                       const Dialect& dialect) {
  Statements statements;
  for (const Tensor* input : topology.TensorsWith(Role::kInput))
    statements.push_back(dialect.write_tensor(*input, topology));
  for (const Node& node : topology.nodes()) {
    TS_ASSIGN_OR_RETURN(const Statements op, dialect.write_op(node, topology));
    statements.insert(statements.end(), op.begin(), op.end());
    for (const Tensor* result : node.out)
      statements.push_back(dialect.write_tensor(*result, topology));
    for (const auto& [tensor, offsets] : node.ragged)
      statements.push_back(absl::Substitute(dialect.set_ragged_offset,
                                            Variable(*tensor, topology),
                                            Variable(*offsets, topology)));
  }
  return dialect.indent +
         absl::StrJoin(statements, absl::StrCat("\n", dialect.indent));
}

std::vector<const Tensor*> ReturnedResults(const Node& node) {
  const std::string& name = node.op->name;
  if (name == "sdpa") return {node.out[0], node.Result("stats")};
  if (name == "sdpa_fp8")
    return {node.out[0], node.Result("stats"), node.out[1], node.out[2]};
  if (name == "sdpa_backward") return {node.out[0], node.out[1], node.out[2]};
  if (name == "resample") return {node.out[0], node.Result("index")};
  if (name == "rmsnorm") return {node.out[0], node.Result("inv_variance")};
  if (name.ends_with("layernorm") || name == "instancenorm")
    return {node.out[0], node.Result("mean"), node.Result("inv_variance")};
  return node.out;
}

std::vector<const Tensor*> HandedResults(const Node& node) {
  std::vector<const Tensor*> handed = node.out;
  for (const Tensor* returned : ReturnedResults(node))
    std::erase(handed, returned);
  return handed;
}

std::string Quoted(absl::string_view text) {
  std::string quoted = "\"";
  for (char letter : text) {
    // '?' could start a trigraph, and '@' one of the runtime's placeholders.
    const bool plain = absl::ascii_isprint(letter) && letter != '"' &&
                       letter != '\\' && letter != '?' && letter != '@';
    quoted += plain ? std::string(1, letter)
                    : absl::StrFormat("\\%03o", static_cast<uint8_t>(letter));
  }
  return quoted + "\"";
}

std::string Real(double value) { return nlohmann::json(value).dump(); }

std::string Variable(const Tensor& tensor, const Topology& topology) {
  return absl::StrCat("t", topology.IndexOf(tensor));
}

std::string Variables(const std::vector<const Tensor*>& tensors,
                      const Topology& topology) {
  return absl::StrJoin(tensors, ", ",
                       [&](std::string* out, const Tensor* tensor) {
                         out->append(Variable(*tensor, topology));
                       });
}

std::string CudnnTypeName(DataType type) {
  constexpr std::array kNames = {"HALF",     "BFLOAT16", "FLOAT", "DOUBLE",
                                 "FP8_E4M3", "FP8_E5M2", "INT4",  "INT8",
                                 "UINT8",    "INT32",    "INT64", "BOOLEAN",
                                 "FP4_E2M1", "FP8_E8M0"};
  static_assert(kNames.size() == kEnumNames<DataType>.size());
  return kNames[static_cast<size_t>(type)];
}

}  // namespace tensorsift

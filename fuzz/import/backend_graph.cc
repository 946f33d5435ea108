// Translates a graph of the backend's log into the frontend's spelling, so that
// one reader serves both logs.

#include "fuzz/import/backend_graph.h"

#include <algorithm>

#include <absl/strings/strip.h>

#include "engine/graph/status_macros.h"
#include "fuzz/import/frontend_graph.h"
#include "fuzz/import/logged_op.h"

namespace tensorsift::importer {
namespace {

using Json = nlohmann::json;

absl::StatusOr<LoggedOp> ReadNode(Json node) {
  const std::string tag(absl::StripSuffix(
      absl::StripPrefix(node.at("operation").get<std::string>(),
                        "CUDNN_BACKEND_OPERATION_"),
      "_DESCRIPTOR"));
  for (const char* key : {"operation", "nbSpatialDims", "nanOpt"})
    node.erase(key);
  // The scale factors must be 1, which changes nothing. On a pointwise op,
  // "alpha" is not such a factor but the parameter of ELU.
  for (const char* key :
       {"alpha1", "alpha2", node.contains("pointwiseMode") ? "" : "alpha"}) {
    const Json factor = node.value(key, Json(1));
    const bool has_operand = key != std::string("alpha2") || node.contains("B");
    if (factor != 1 && has_operand)
      return CannotImport("the case format has no factor ", key, " of ",
                          factor.dump(), " in ", tag);
    node.erase(key);
  }
  // Turn each list of fractions whose denominators are all 1 into integers.
  for (Json& value : node) {
    if (!value.is_array()) continue;
    const auto is_whole = [](const Json& fraction) {
      return fraction.is_array() && fraction.at(1) == 1;
    };
    if (!std::ranges::all_of(value, is_whole)) continue;
    for (Json& fraction : value) fraction = Json(fraction.at(0));
  }
  return ReadLoggedOp(Log::kBackend, tag, std::move(node));
}

void AddTensor(const Json& logged, Json& tensors) {
  tensors.push_back({{"uid", logged.at("name")},
                     {"data_type", logged.at("dataType")},
                     {"dim", logged.at("dim")},
                     {"stride", logged.at("stride")},
                     {"is_virtual", logged.at("isVirtual")},
                     {"is_pass_by_value", logged.at("isByValue")},
                     {"alignment", logged.at("ptrAlignment")},
                     {"vector_count", logged.value("vectCount", 1)},
                     {"vector_axis", logged.value("vectDim", 1)},
                     {"ragged_offset_multiplier",
                      logged.value("raggedOffsetMultiplier", int64_t{1})}});
  if (const Json order = logged.value("reordering", Json());
      order != "CUDNN_TENSOR_REORDERING_NONE")
    tensors.back()["reordering_type"] = order;
}

// Returns the graph's context and tensors as the frontend would log them.
Json InFrontendSpelling(const Json& logged) {
  Json graph = {{"context",
                 {{"compute_data_type", "FLOAT"},
                  {"is_override_shape_enabled",
                   logged.value("isOverrideShapeEnabled", false)},
                  {"is_dynamic_shape_enabled",
                   logged.value("isDynamicShapeEnabled", false)}}},
                {"tensors", Json::array()}};
  for (const Json& tensor : logged.at("tensors")) {
    const Json offsets = tensor.value("isRagged", Json::array());
    for (const Json& offset : offsets) AddTensor(offset, graph["tensors"]);
    AddTensor(tensor, graph["tensors"]);
    if (!offsets.empty())
      graph["tensors"].back()["ragged_offset_uid"] = offsets.at(0).at("name");
  }
  return graph;
}

}  // namespace

absl::StatusOr<Imported> ImportBackendGraph(const Json& logged) {
  try {
    if (IsLoweredAttention(logged))
      return CannotImport(
          "this is attention taken apart, without its scale and masks, and no "
          "frontend log that was read has it whole");
    const Json graph = InFrontendSpelling(logged);
    std::vector<LoggedOp> ops;
    for (const Json& node : logged.at("nodes")) {
      TS_ASSIGN_OR_RETURN(ops.emplace_back(), ReadNode(node));
    }
    return ImportOps(ops, graph);
  } catch (const Json::exception& error) {
    return CannotImport("this is not a graph as cuDNN logs it: ", error.what());
  }
}

bool IsLoweredAttention(const Json& logged) {
  if (!logged.contains("nodes")) return false;
  const Json& nodes = logged.at("nodes");
  const auto count = [&](const char* key, const char* value) {
    return std::ranges::count_if(nodes, [&](const Json& node) {
      return node.contains(key) && node.at(key) == value;
    });
  };
  // Newer releases of cuDNN keep attention as one node, with its softmax and
  // masks attached to it.
  const bool has_parts = std::ranges::any_of(
      nodes, [](const Json& node) { return node.contains("softmax"); });
  if (has_parts ||
      count("operation",
            "CUDNN_BACKEND_OPERATION_DIAGONAL_BAND_MASK_DESCRIPTOR") > 0)
    return true;
  return count("operation", "CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR") >= 2 &&
         count("pointwiseMode", "CUDNN_POINTWISE_EXP") > 0;
}

}  // namespace tensorsift::importer

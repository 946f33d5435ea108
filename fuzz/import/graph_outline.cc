// Computes and compares the outlines of frontend and backend graphs.

#include "fuzz/import/graph_outline.h"

#include <algorithm>

#include <absl/strings/match.h>
#include <absl/strings/numbers.h>

#include "engine/graph/layout.h"
#include "engine/graph/topology.h"
#include "fuzz/import/backend_graph.h"
#include "fuzz/import/logged_op.h"

namespace tensorsift::importer {
namespace {

GraphOutline::Kind KindOfAttention(bool is_backward) {
  return is_backward ? GraphOutline::Kind::kBackwardAttention
                     : GraphOutline::Kind::kForwardAttention;
}

void AddBuffer(DataType type, const Dims& dim, const Dims& stride,
               GraphOutline& outline) {
  GraphOutline::Buffer buffer{type, {}};
  for (size_t axis = 0; axis < std::min(dim.size(), stride.size()); ++axis) {
    if (dim[axis] > 1) buffer.second.emplace(dim[axis], stride[axis]);
  }
  // Scalars, sequence lengths and ragged offsets are left out, because the
  // import may have assumed their shapes or types.
  if (!buffer.second.empty() && type != DataType::kI32 &&
      type != DataType::kI64)
    outline.buffers.insert(buffer);
}

void NoteSpan(const nlohmann::json& logged, GraphOutline& outline) {
  const Tensor tensor{
      "", ReadLoggedType(logged.at("dataType")).value_or(DataType::kF32),
      logged.at("dim"), logged.at("stride")};
  const nlohmann::json& name = logged.at("name");
  int64_t uid = 0;
  if (tensor.dim.size() == tensor.stride.size() &&
      absl::SimpleAtoi(name.is_string() ? name.get<std::string>() : name.dump(),
                       &uid))
    outline.bytes_by_uid[uid] = SpanBytes(tensor);
}

}  // namespace

bool GraphOutline::MayLowerTo(const GraphOutline& of_backend) const {
  // Lowered attention may have more buffers, because the frontend adds its own
  // for sums in f32.
  return kind == of_backend.kind &&
         (!operations || operations == of_backend.operations) &&
         (kind == Kind::kOther
              ? of_backend.buffers == buffers
              : std::ranges::includes(of_backend.buffers, buffers));
}

GraphOutline OutlineOfFrontend(const Graph& graph) {
  const Topology topology(graph);
  const auto attention =
      std::ranges::find(topology.nodes(), Family::kAttention,
                        [](const Node& node) { return node.spec->family; });
  GraphOutline outline;
  if (attention != topology.nodes().end())
    outline.kind = KindOfAttention(attention->op->name.ends_with("backward"));
  for (const Tensor& tensor : graph.tensors) {
    if (topology.RoleOf(tensor) != Role::kVirtual)
      AddBuffer(tensor.type, tensor.dim, tensor.stride, outline);
  }
  return outline;
}

std::optional<GraphOutline> OutlineOfBackend(const nlohmann::json& logged) {
  constexpr int kForwardProducts = 2;
  try {
    const nlohmann::json& nodes = logged.at("nodes");
    const auto count = [&](const char* word) {
      return std::ranges::count_if(nodes, [&](const nlohmann::json& node) {
        return absl::StrContains(node.value("operation", ""), word);
      });
    };
    GraphOutline outline{.operations = nodes.size()};
    if (count("SDPA") > 0 || IsLoweredAttention(logged))
      outline.kind = KindOfAttention(count("SDPA_BWD") > 0 ||
                                     count("MATMUL") > kForwardProducts);

    for (const nlohmann::json& tensor : logged.at("tensors")) {
      const absl::StatusOr<DataType> type =
          ReadLoggedType(tensor.at("dataType"));
      if (!type.ok() || tensor.at("isVirtual") != false) continue;
      const size_t buffers = outline.buffers.size();
      AddBuffer(*type, tensor.at("dim"), tensor.at("stride"), outline);
      if (outline.buffers.size() > buffers &&
          tensor.value("ptrAlignment", 0) != kDefaultAlignment)
        outline.has_default_alignment = false;
      NoteSpan(tensor, outline);
      for (const nlohmann::json& offsets :
           tensor.value("isRagged", nlohmann::json::array()))
        NoteSpan(offsets, outline);
    }
    return outline;
  } catch (const nlohmann::json::exception&) {
    // ImportBackendGraph reports what is wrong with the graph.
    return std::nullopt;
  }
}

}  // namespace tensorsift::importer

// Summarises a graph by properties that survive lowering, so that a graph in
// the backend's log can be matched with the frontend graph that it came from.

#ifndef TENSORSIFT_FUZZ_IMPORT_GRAPH_OUTLINE_H_
#define TENSORSIFT_FUZZ_IMPORT_GRAPH_OUTLINE_H_

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include <nlohmann/json.hpp>

#include "engine/graph/graph.h"

namespace tensorsift::importer {

// The properties that a graph keeps when the frontend lowers it to the
// backend's operations.
struct GraphOutline {
  // A tensor in memory: its type, and the size and stride of each axis. The
  // axes are unordered because lowering transposes attention's K.
  using Buffer =
      std::pair<DataType, std::multiset<std::pair<int64_t, int64_t>>>;

  enum class Kind : uint8_t { kOther, kForwardAttention, kBackwardAttention };

  Kind kind = Kind::kOther;
  std::multiset<Buffer> buffers;
  // The number of operations after lowering, if the log gives it. It separates
  // graphs that differ only in their masks or dropout.
  std::optional<int64_t> operations;
  // For a backend graph, the bytes that each tensor in memory spans, by its
  // uid.
  std::map<uint64_t, int64_t> bytes_by_uid;
  // For a backend graph, whether all of `buffers` have kDefaultAlignment.
  bool has_default_alignment = true;

  // Whether the frontend may have lowered this graph to the backend's graph
  // with the outline `of_backend`.
  bool MayLowerTo(const GraphOutline& of_backend) const;
  bool operator==(const GraphOutline&) const = default;
};

// Returns the outline of a graph that was imported from the frontend's log.
GraphOutline OutlineOfFrontend(const Graph& graph);
// Returns the outline of an "operationGraph" of the backend's log, or nothing
// if it is malformed.
std::optional<GraphOutline> OutlineOfBackend(const nlohmann::json& logged);

}  // namespace tensorsift::importer

#endif  // TENSORSIFT_FUZZ_IMPORT_GRAPH_OUTLINE_H_

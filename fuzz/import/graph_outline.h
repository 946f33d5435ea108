#ifndef TENSORSIFT_FUZZ_IMPORT_GRAPH_OUTLINE_H_
#define TENSORSIFT_FUZZ_IMPORT_GRAPH_OUTLINE_H_

#include <cstdint>
#include <optional>
#include <set>
#include <utility>

#include <nlohmann/json.hpp>

#include "engine/graph/graph.h"

namespace tensorsift {

// What a graph keeps when the frontend takes it apart, by which the backend's
// graph is matched with the whole one.
struct GraphOutline {
  // A type, and each axis's size and stride in no order, as K is transposed.
  using Buffer =
      std::pair<DataType, std::multiset<std::pair<int64_t, int64_t>>>;

  enum class Kind : uint8_t { kOther, kForwardAttention, kBackwardAttention };

  Kind kind = Kind::kOther;
  std::multiset<Buffer> buffers;
  // How many operations the backend got, where the log says. It tells masks
  // and dropout apart.
  std::optional<int64_t> operations;

  // Whether the frontend may have made the backend's graph of this one.
  bool MayBecome(const GraphOutline& of_backend) const;
  bool operator==(const GraphOutline&) const = default;
};

GraphOutline OutlineOfWhole(const Graph& graph);
// Takes the backend's "operationGraph". Empty if that cannot be read.
std::optional<GraphOutline> OutlineOfBackend(const nlohmann::json& logged);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_IMPORT_GRAPH_OUTLINE_H_

#ifndef TENSORSIFT_ENGINE_GRAPH_TOPOLOGY_H_
#define TENSORSIFT_ENGINE_GRAPH_TOPOLOGY_H_

#include <bitset>
#include <cstdint>
#include <vector>

#include "engine/graph/graph.h"
#include "engine/graph/op_spec.h"
#include "engine/graph/violation.h"

namespace tensorsift {
enum class Role : uint8_t { kInput, kVirtual, kOutput };

// A graph's ops in an order that they can run in, with their names resolved.
// It points into the graph, which must outlive it and keep its tensors and ops
// where they are.
class Topology {
 public:
  explicit Topology(const Graph& graph);
  explicit Topology(Graph&&) = delete;

  // Set when the wiring is broken. Nothing else here may be used then.
  const MaybeViolation& violation() const { return violation_; }

  const Graph& graph() const { return *graph_; }
  const std::vector<Node>& nodes() const { return nodes_; }
  int IndexOf(const Tensor& tensor) const {
    return static_cast<int>(&tensor - graph_->tensors.data());
  }
  Role RoleOf(const Tensor& tensor) const { return roles_[IndexOf(tensor)]; }
  // In the graph's order.
  std::vector<const Tensor*> TensorsWith(Role role) const;
  bool Has(Family family) const {
    return families_[static_cast<size_t>(family)];
  }

 private:
  MaybeViolation ResolveNames();
  MaybeViolation AssignRoles();
  MaybeViolation SortNodes();

  const Graph* graph_;
  std::vector<Node> nodes_;
  std::vector<Role> roles_;
  std::bitset<kEnumNames<Family>.size()> families_;
  MaybeViolation violation_;
};

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_GRAPH_TOPOLOGY_H_

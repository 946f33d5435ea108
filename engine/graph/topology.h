// Resolves the names in a graph, classifies its tensors, and sorts its ops into
// an order in which they can run.

#ifndef TENSORSIFT_ENGINE_GRAPH_TOPOLOGY_H_
#define TENSORSIFT_ENGINE_GRAPH_TOPOLOGY_H_

#include <bitset>
#include <cstdint>
#include <vector>

#include "engine/graph/graph.h"
#include "engine/graph/op_spec.h"
#include "engine/graph/plan.h"
#include "engine/graph/violation.h"

namespace tensorsift {
// A tensor's place in a graph. A virtual tensor is an intermediate result,
// which has no buffer.
enum class Role : uint8_t { kInput, kVirtual, kOutput };

// A graph's ops in an order that they can run in, with their names resolved. A
// Topology points into the graph, so the graph must outlive it and must not
// move its tensors or ops.
class Topology {
 public:
  explicit Topology(const Graph& graph);
  explicit Topology(Graph&&) = delete;

  // Returns the violation if the ops and tensors are not properly connected. In
  // that case no other method may be called.
  const MaybeViolation& violation() const { return violation_; }

  const Graph& graph() const { return *graph_; }
  const std::vector<Node>& nodes() const { return nodes_; }
  int IndexOf(const Tensor& tensor) const {
    return static_cast<int>(&tensor - graph_->tensors.data());
  }
  Role RoleOf(const Tensor& tensor) const { return roles_[IndexOf(tensor)]; }
  // Returns the tensors that have this role, in the graph's order.
  std::vector<const Tensor*> TensorsWith(Role role) const;
  // Returns the input whose buffer an output shares, or null if there is none.
  const Tensor* OverwrittenBy(const Tensor& output) const;
  // Whether some output shares this input's buffer.
  bool IsOverwritten(const Tensor& input) const;
  bool Has(Family family) const {
    return families_[static_cast<size_t>(family)];
  }

 private:
  MaybeViolation ResolveNames();
  MaybeViolation AssignRoles();
  MaybeViolation SortNodes();
  MaybeViolation FindForwardOps();

  const Graph* graph_;
  std::vector<Node> nodes_;
  std::vector<Role> roles_;
  std::bitset<kEnumNames<Family>.size()> families_;
  MaybeViolation violation_;
};

// Gives each overwritten input the address of the output that shares its
// buffer.
void ShareOverwrittenBuffers(const Graph& graph, Bindings& bindings);

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_GRAPH_TOPOLOGY_H_

// The library for applications: cuDNN's graph API behind the validator and the
// known issues. docs/library.md shows it in use.

#ifndef TENSORSIFT_ENGINE_GUARDED_GRAPH_H_
#define TENSORSIFT_ENGINE_GUARDED_GRAPH_H_

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include <absl/status/status.h>
#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>
#include <cudnn.h>

#include "engine/graph/graph.h"

namespace tensorsift {

namespace cudnn {
class Plans;
}  // namespace cudnn

// A graph with a built plan that no known issue affects. Bugs that are not yet
// known may still affect it.
class GuardedGraph {
 public:
  // Takes the first safe plan in the heuristics' order. Tensors without strides
  // are packed. `own_issues` may hold the text of a file of known issues, which
  // then apply beside the built-in ones. The errors that a caller can fall back
  // from are:
  //   invalid argument:    the graph is invalid, or `own_issues` is malformed
  //   failed precondition: every plan reaches a known issue
  //   unimplemented:       cuDNN has no plan for the graph
  static absl::StatusOr<GuardedGraph> Build(Graph graph, cudnnHandle_t handle,
                                            absl::string_view own_issues = {});

  GuardedGraph(GuardedGraph&& other) noexcept;
  GuardedGraph& operator=(GuardedGraph&& other) noexcept;
  ~GuardedGraph();

  const std::string& plan() const { return plan_; }
  int64_t workspace_bytes() const { return workspace_bytes_; }
  // Returns a warning for each known issue that affects this plan only with
  // certain data.
  const std::vector<std::string>& warnings() const { return warnings_; }

  // Queues the plan on the handle's stream. `buffers` has every input and
  // output by name: in device memory, or in host memory when passed by value.
  absl::Status Execute(cudnnHandle_t handle,
                       const std::map<std::string, void*>& buffers,
                       void* workspace) const;

 private:
  GuardedGraph();

  Graph graph_;
  std::vector<int> buffers_;  // Indices of the tensors that are not virtual.
  std::unique_ptr<cudnn::Plans> plans_;
  std::string plan_;
  int64_t workspace_bytes_ = 0;
  std::vector<std::string> warnings_;
};

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_GUARDED_GRAPH_H_

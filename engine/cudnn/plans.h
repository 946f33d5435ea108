// The interface through which the rest of the project plans and launches a
// graph on cuDNN. It keeps cudnn-frontend's slow header out of every other
// file.

#ifndef TENSORSIFT_ENGINE_CUDNN_PLANS_H_
#define TENSORSIFT_ENGINE_CUDNN_PLANS_H_

#include <memory>
#include <string>
#include <vector>

#include <absl/status/status.h>
#include <absl/status/statusor.h>
#include <cudnn.h>

#include "engine/graph/graph.h"
#include "engine/graph/plan.h"

namespace tensorsift::cudnn {

// One graph inside cuDNN, with the plans that cuDNN offers for it. A method
// returns kDeclined when cuDNN refuses the request.
class Plans {
 public:
  Plans() = default;
  Plans(const Plans&) = delete;
  Plans& operator=(const Plans&) = delete;
  virtual ~Plans() = default;

  // Returns the offered plans in the order of cuDNN's heuristics. There is at
  // least one.
  virtual const std::vector<PlanOffer>& offers() const = 0;
  // Builds the named plan, which need not be among the offers.
  virtual absl::StatusOr<BuiltPlan> Build(const std::string& plan) = 0;
  // Queues a plan that has been built on the handle's stream.
  virtual absl::Status Launch(const std::string& plan, cudnnHandle_t handle,
                              const Bindings& bindings) const = 0;
};

using PlansOr = absl::StatusOr<std::unique_ptr<Plans>>;

// Plans the graph through the graph API for the handle's GPU. With a null
// handle it plans for the chosen GPU profile.
PlansOr PlanWithFrontend(const Graph& graph, cudnnHandle_t handle);
// Validates the graph and builds cuDNN's operation graph for the chosen GPU
// profile, but lists no plans. Asking the heuristics would take ten times as
// long.
absl::Status LowerWithFrontend(const Graph& graph);
// Makes the one plan that calls cudnnTransformTensor. The graph must be a
// single identity op between two layouts.
PlansOr PlanTransform(const Graph& graph);

// Lists the legacy calls that compute the graph, which must outlive the result.
// With a null handle, cuDNN sees only the first plan's descriptors.
PlansOr PlanLegacyCalls(const Graph& graph, cudnnHandle_t handle);

inline PlansOr MakePlans(const Graph& graph, Api api, cudnnHandle_t handle) {
  if (graph.api == Api::kLegacy) return PlanLegacyCalls(graph, handle);
  return api == Api::kTransform ? PlanTransform(graph)
                                : PlanWithFrontend(graph, handle);
}

std::string FrontendVersion();

}  // namespace tensorsift::cudnn

#endif  // TENSORSIFT_ENGINE_CUDNN_PLANS_H_

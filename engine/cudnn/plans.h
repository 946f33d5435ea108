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

namespace tensorsift {

// One graph inside cuDNN, with the plans that are offered for it. This is the
// one door to cudnn-frontend, whose header takes minutes to compile. What cuDNN
// will not do fails as kDeclined.
class Plans {
 public:
  Plans() = default;
  Plans(const Plans&) = delete;
  Plans& operator=(const Plans&) = delete;
  virtual ~Plans() = default;

  // In the heuristics' order. There is at least one.
  virtual const std::vector<PlanOffer>& offers() const = 0;
  // The plan need not be among the offers.
  virtual absl::StatusOr<BuiltPlan> Build(const std::string& plan) = 0;
  // Needs the plan to be built.
  virtual absl::Status Launch(const std::string& plan, cudnnHandle_t handle,
                              const Bindings& bindings) const = 0;
};

using PlansOr = absl::StatusOr<std::unique_ptr<Plans>>;

// For the handle's GPU, or for the planning profile when the handle is null.
PlansOr PlanWithFrontend(const Graph& graph, cudnnHandle_t handle);
// As far as the backend's operation graph, for the planning profile. The
// heuristics take ten times as long.
absl::Status LowerWithFrontend(const Graph& graph);
// The graph must be a change of layout.
PlansOr PlanTransform(const Graph& graph);

inline PlansOr MakePlans(const Graph& graph, Route route,
                         cudnnHandle_t handle) {
  return route == Route::kTransform ? PlanTransform(graph)
                                    : PlanWithFrontend(graph, handle);
}

std::string FrontendVersion();

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_CUDNN_PLANS_H_

#ifndef TENSORSIFT_ENGINE_CUDNN_PLANNED_GRAPH_H_
#define TENSORSIFT_ENGINE_CUDNN_PLANNED_GRAPH_H_

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include "engine/cudnn/lowering.h"
#include "engine/device/runner.h"
#include "engine/graph/plan.h"

namespace tensorsift {
// One graph inside the frontend, with the plans that cuDNN offers for it.
class PlannedGraph {
 public:
  // Plans for the handle's GPU, or for `profile` when the handle is null.
  static absl::StatusOr<std::unique_ptr<PlannedGraph>> Create(
      const Graph& graph, cudnnHandle_t handle,
      const std::shared_ptr<fe::DeviceProperties>& profile);

  const std::vector<PlanOffer>& offers() const { return offers_; }
  absl::StatusOr<BuiltPlan> Build(const std::string& plan);
  // Needs the plan to be built.
  absl::Status Launch(const std::string& plan, cudnnHandle_t handle,
                      const Bindings& bindings) const;

 private:
  absl::Status ListPlans();
  bool HasNote(int64_t index, fe::NumericalNote_t note) const;

  fe::graph::Graph graph_;
  std::vector<PlanOffer> offers_;
  std::map<std::string, int64_t> index_of_;
  std::map<std::string, Numerics> numerics_of_engine_;
  std::map<std::string, BuiltPlan> built_;
};

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_CUDNN_PLANNED_GRAPH_H_

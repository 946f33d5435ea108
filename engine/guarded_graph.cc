// Implements GuardedGraph: it validates a graph, builds the first safe plan,
// and checks the caller's buffers before a launch.

#include "engine/guarded_graph.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include <absl/strings/str_cat.h>

#include "engine/cudnn/cuda_runtime.h"
#include "engine/cudnn/libraries.h"
#include "engine/cudnn/plans.h"
#include "engine/graph/executor.h"
#include "engine/graph/layout.h"
#include "engine/graph/status_macros.h"
#include "engine/graph/validator.h"
#include "engine/rules/guard.h"
#include "engine/rules/live_issues.h"

namespace tensorsift {

namespace {

// Returns the built-in issues and the caller's own that affect the cuDNN, the
// frontend and the GPU in use.
absl::StatusOr<KnownIssues> LiveIssues(absl::string_view own_issues) {
  const Platform platform{
      .sm = cudnn::CurrentSm().value_or(Platform().sm),
      .cudnn = *ParseVersion(VersionText(cudnnGetVersion())),
      .jit_only = cudnn::IsJitOnly(),
      .frontend = cudnn::FrontendVersion()};
  KnownIssues live = LiveIssuesOn(BuiltInKnownIssues(), platform);
  if (own_issues.empty()) return live;
  TS_ASSIGN_OR_RETURN(const KnownIssues own, ParseKnownIssues(own_issues));
  std::ranges::move(LiveIssuesOn(own, platform), std::back_inserter(live));
  return live;
}

}  // namespace

GuardedGraph::GuardedGraph() = default;
GuardedGraph::GuardedGraph(GuardedGraph&& other) noexcept = default;
GuardedGraph& GuardedGraph::operator=(GuardedGraph&& other) noexcept = default;
GuardedGraph::~GuardedGraph() = default;

absl::StatusOr<GuardedGraph> GuardedGraph::Build(Graph graph,
                                                 cudnnHandle_t handle,
                                                 absl::string_view own_issues) {
  GuardedGraph built;
  built.graph_ = std::move(graph);
  for (Tensor& tensor : built.graph_.tensors) {
    if (tensor.stride.empty()) tensor.stride = PackedStrides(tensor.dim);
  }
  const Topology topology(built.graph_);
  if (const MaybeViolation violation = FindViolation(topology))
    return absl::InvalidArgumentError(violation->ToString());
  if (built.graph_.api == Api::kLegacy)
    return absl::InvalidArgumentError(
        "a guarded graph runs on the graph API, and this case is of legacy "
        "calls");
  for (const Tensor& tensor : built.graph_.tensors) {
    if (topology.RoleOf(tensor) != Role::kVirtual)
      built.buffers_.push_back(topology.IndexOf(tensor));
  }

  const auto planner = [&](Api api) -> absl::StatusOr<std::vector<PlanOffer>> {
    if (handle == nullptr)
      return absl::UnavailableError(
          "building a plan needs a cuDNN handle, and so a GPU");
    TS_ASSIGN_OR_RETURN(built.plans_,
                        cudnn::MakePlans(built.graph_, api, handle));
    return built.plans_->offers();
  };
  TS_ASSIGN_OR_RETURN(const KnownIssues applying, LiveIssues(own_issues));
  TS_ASSIGN_OR_RETURN(const GuardedPlans safe,
                      PlanGuarded(topology, applying, planner));
  built.warnings_ = safe.warnings;
  absl::StatusOr<BuiltPlan> plan;
  for (const PlanOffer& offer : safe.offers) {
    built.plan_ = offer.name;
    plan = built.plans_->Build(offer.name);
    if (plan.status().code() != kDeclined) break;
  }
  TS_RETURN_IF_ERROR(plan.status());
  built.workspace_bytes_ = plan->workspace_bytes;
  return built;
}

absl::Status GuardedGraph::Execute(cudnnHandle_t handle,
                                   const std::map<std::string, void*>& buffers,
                                   void* workspace) const {
  Bindings bindings{.tensors = std::vector<void*>(graph_.tensors.size()),
                    .workspace = workspace};
  for (int index : buffers_) {
    const Tensor& tensor = graph_.tensors[index];
    const auto buffer = buffers.find(tensor.name);
    if (buffer == buffers.end() || buffer->second == nullptr)
      return absl::InvalidArgumentError(
          absl::StrCat("tensor '", tensor.name, "' has no buffer"));
    if (!tensor.by_value &&
        reinterpret_cast<uintptr_t>(buffer->second) % tensor.alignment != 0) {
      return absl::InvalidArgumentError(absl::StrCat(
          "the buffer of tensor '", tensor.name, "' lacks the alignment of ",
          tensor.alignment, " that it declares"));
    }
    bindings.tensors[index] = buffer->second;
  }
  if (workspace == nullptr && workspace_bytes_ > 0)
    return absl::InvalidArgumentError(absl::StrCat(
        "the plan needs a workspace of ", workspace_bytes_, " bytes"));
  return plans_->Launch(plan_, handle, bindings);
}

}  // namespace tensorsift

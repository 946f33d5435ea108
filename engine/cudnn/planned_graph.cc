// The frontend's life cycle: validate, lower, list the plans, build and launch.

#include <algorithm>
#include <exception>
#include <map>
#include <new>
#include <unordered_map>

#include <absl/strings/str_cat.h>

#include "engine/cudnn/lowering.h"
#include "engine/cudnn/plans.h"
#include "engine/cudnn/refusal.h"
#include "engine/device/embedded.h"
#include "engine/graph/status_macros.h"

namespace tensorsift {
namespace {

// Runs one of the frontend's steps. It reports some errors by exception.
template <typename Step>
absl::Status Attempt(const char* name, Step step) {
  try {
    fe::error_t error = step();
    return error.is_good() ? absl::OkStatus()
                           : Refusal(name, error.get_message());
  } catch (const std::bad_alloc&) {
    return absl::ResourceExhaustedError(
        absl::StrCat("memory ran out in ", name));
  } catch (const std::exception& exception) {
    return Refusal(name, absl::StrCat("threw ", exception.what()));
  }
}

absl::StatusOr<std::shared_ptr<fe::DeviceProperties>> LoadProfile() {
  const absl::string_view text = H200Profile();
  auto profile = std::make_shared<fe::DeviceProperties>();
  fe::error_t error = profile->deserialize({text.begin(), text.end()});
  if (error.is_good()) return profile;
  return absl::InternalError(absl::StrCat(
      "this cuDNN cannot plan without a GPU: ", error.get_message()));
}

class PlannedGraph : public Plans {
 public:
  absl::Status Plan(const Graph& graph, cudnnHandle_t handle);

  const std::vector<PlanOffer>& offers() const override { return offers_; }
  absl::StatusOr<BuiltPlan> Build(const std::string& plan) override;
  absl::Status Launch(const std::string& plan, cudnnHandle_t handle,
                      const Bindings& bindings) const override;

 private:
  absl::Status ListPlans();
  bool HasNote(int64_t index, fe::NumericalNote_t note) const;

  fe::graph::Graph graph_;

  std::vector<PlanOffer> offers_;
  std::map<std::string, int64_t> index_of_;
  std::map<std::string, Numerics> numerics_of_engine_;
  std::map<std::string, BuiltPlan> built_;
};

absl::Status PlannedGraph::Plan(const Graph& graph, cudnnHandle_t handle) {
  const Topology topology(graph);
  if (const MaybeViolation& broken = topology.violation())
    return absl::InvalidArgumentError(broken->ToString());
  fe::graph::Graph& target = graph_;
  if (handle == nullptr) {
    constexpr int kHopper = 90;
    static const auto* const kProfile = new auto(LoadProfile());
    TS_RETURN_IF_ERROR(kProfile->status());
    target.set_device_properties(**kProfile).set_sm_version(kHopper);
  }
  // Reading cuDNN's last error clears it, so that no old text joins a new
  // reason.
  char ignored = 0;
  cudnnGetLastErrorString(&ignored, 1);

  TS_RETURN_IF_ERROR(Attempt("validate", [&] {
    Lowering::Lower(topology, target);
    return target.validate();
  }));
  TS_RETURN_IF_ERROR(Attempt("build_operation_graph", [&] {
    return target.build_operation_graph(handle);
  }));
  TS_RETURN_IF_ERROR(Attempt("create_execution_plans", [&] {
    return target.create_execution_plans(
        {fe::HeurMode_t::A, fe::HeurMode_t::B, fe::HeurMode_t::FALLBACK});
  }));
  TS_RETURN_IF_ERROR(
      Attempt("check_support", [&] { return target.check_support(); }));
  return ListPlans();
}

absl::Status PlannedGraph::ListPlans() {
  for (int64_t index = 0; index < graph_.get_execution_plan_count(); ++index) {
    std::string name;
    std::vector<fe::BehaviorNote_t> notes;
    TS_RETURN_IF_ERROR(Attempt("get_plan_name_at_index", [&] {
      return graph_.get_plan_name_at_index(index, name);
    }));
    // The heuristic modes repeat one another's plans.
    if (!index_of_.emplace(name, index).second) continue;
    TS_RETURN_IF_ERROR(Attempt("get_behavior_notes", [&] {
      return graph_.get_behavior_notes_for_plan_at_index(index, notes);
    }));
    offers_.push_back(
        {name, std::ranges::count(
                   notes, fe::BehaviorNote_t::RUNTIME_COMPILATION) > 0});
  }
  return absl::OkStatus();
}

absl::StatusOr<BuiltPlan> PlannedGraph::Build(const std::string& plan) {
  if (const auto built = built_.find(plan); built != built_.end())
    return built->second;
  const auto found = index_of_.find(plan);
  if (found == index_of_.end())
    return absl::InvalidArgumentError(absl::StrCat("no plan is named ", plan));
  const int64_t index = found->second;
  BuiltPlan built;
  TS_RETURN_IF_ERROR(Attempt("build_plan_at_index", [&] {
    return graph_.build_plan_at_index(index);
  }));
  TS_RETURN_IF_ERROR(Attempt("get_workspace_size", [&] {
    return graph_.get_workspace_size_plan_at_index(index,
                                                   built.workspace_bytes);
  }));

  const auto [numerics, is_new] =
      numerics_of_engine_.try_emplace(std::string(EngineOf(plan)));
  if (is_new) {
    using enum fe::NumericalNote_t;
    numerics->second = {
        .tensor_core = HasNote(index, TENSOR_CORE),
        .narrows_inputs = HasNote(index, DOWN_CONVERT_INPUTS),
        .narrows_sums = HasNote(index, REDUCED_PRECISION_REDUCTION),
        .fft = HasNote(index, FFT),
        .winograd = HasNote(index, WINOGRAD),
        .nondeterministic = HasNote(index, NONDETERMINISTIC)};
  }
  built.numerics = numerics->second;
  return built_[plan] = built;
}

// The frontend filters by numerical notes but does not list them. So a copy of
// the graph is filtered, and asked again for a plan that is already built.
bool PlannedGraph::HasNote(int64_t index, fe::NumericalNote_t note) const {
  fe::graph::Graph filtered = graph_;
  return filtered.deselect_numeric_notes({note})
      .build_plan_at_index(index)
      .is_bad();
}

absl::Status PlannedGraph::Launch(const std::string& plan, cudnnHandle_t handle,
                                  const Bindings& bindings) const {
  std::unordered_map<int64_t, void*> pointers;
  for (int i = 0; i < std::ssize(bindings.tensors); ++i) {
    if (bindings.tensors[i] != nullptr)
      pointers[UidOf(i)] = bindings.tensors[i];
  }
  return Attempt("execute", [&] {
    return graph_.execute_plan_at_index(handle, pointers, bindings.workspace,
                                        index_of_.at(plan));
  });
}

}  // namespace

PlansOr PlanWithFrontend(const Graph& graph, cudnnHandle_t handle) {
  auto planned = std::make_unique<PlannedGraph>();
  TS_RETURN_IF_ERROR(planned->Plan(graph, handle));
  return planned;
}

std::string FrontendVersion() {
  return absl::StrCat(CUDNN_FRONTEND_MAJOR_VERSION, ".",
                      CUDNN_FRONTEND_MINOR_VERSION, ".",
                      CUDNN_FRONTEND_PATCH_VERSION);
}

}  // namespace tensorsift

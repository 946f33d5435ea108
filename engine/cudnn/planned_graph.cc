// Takes a graph through cudnn-frontend: it validates the graph, lowers it to
// cuDNN's operation graph, lists its plans and builds them.

#include <algorithm>
#include <map>
#include <optional>

#include <absl/strings/str_cat.h>

#include "engine/cudnn/convolution_plan.h"
#include "engine/cudnn/executable.h"
#include "engine/cudnn/life_cycle.h"
#include "engine/cudnn/plans.h"
#include "engine/graph/lowered.h"
#include "engine/graph/status_macros.h"

namespace tensorsift::cudnn {

namespace {

class PlannedGraph : public Plans {
 public:
  PlannedGraph(Graph source, cudnnHandle_t handle)
      : source_(std::move(source)), handle_(handle) {}

  absl::Status Plan();
  absl::Status LowerOnly() const {
    return Lower(Topology(source_), nullptr).status();
  }

  const std::vector<PlanOffer>& offers() const override { return offers_; }
  absl::StatusOr<BuiltPlan> Build(const std::string& plan) override;
  absl::Status Launch(const std::string& plan, cudnnHandle_t handle,
                      const Bindings& bindings) const override {
    if (built_in_backend_.contains(plan))
      return built_in_backend_.at(plan).Launch(handle, bindings);
    if (source_.usage.launch == LaunchMode::kOrphan)
      return LaunchOrphan(plan, bindings);
    return built_.at(plan).second.Launch(handle, bindings);
  }

 private:
  // The frontend graph that holds a plan, and the plan's index in that graph.
  struct Slot {
    FeGraph graph;
    int64_t index = 0;
  };

  absl::Status PlanWith(const std::shared_ptr<fe::KernelCache>& cache);
  absl::StatusOr<FeGraph> Lower(
      const Topology& topology,
      const std::shared_ptr<fe::KernelCache>& cache) const;
  absl::Status ListPlans(const FeGraph& graph, bool sampled);
  void OfferOpenSource(const FeGraph& graph);
  absl::Status CreateNamedPlan(const std::string& plan);
  absl::StatusOr<BuiltPlan> BuildInBackend(const std::string& plan);
  absl::Status CheckMayOrphan(const std::string& plan) const;
  absl::Status LaunchOrphan(const std::string& plan,
                            const Bindings& bindings) const;
  void WarmCacheFor(const std::string& plan) const;
  static bool HasNote(const Slot& slot, fe::NumericalNote_t note);

  Graph source_;
  cudnnHandle_t handle_;
  // The same graph at another size, which is built first to fill the shared
  // kernel cache. Null unless the case asks for a kernel cache.
  std::unique_ptr<PlannedGraph> cache_warmer_;
  std::vector<PlanOffer> offers_;
  std::map<std::string, Slot> slots_;
  std::map<std::string, Numerics> numerics_of_engine_;
  std::map<std::string, std::pair<BuiltPlan, Executable>> built_;
  std::map<std::string, ConvolutionPlan> built_in_backend_;
};

absl::Status PlannedGraph::Plan() {
  if (source_.usage.kernel_cache.empty()) return PlanWith(nullptr);
  const auto cache = std::make_shared<fe::KernelCache>();
  if (std::optional<Graph> sibling = CacheWarmupGraph(source_)) {
    cache_warmer_ =
        std::make_unique<PlannedGraph>(*std::move(sibling), handle_);
    if (!cache_warmer_->PlanWith(cache).ok()) cache_warmer_.reset();
  }
  return PlanWith(cache);
}

absl::Status PlannedGraph::PlanWith(
    const std::shared_ptr<fe::KernelCache>& cache) {
  const Graph declared = DeclaredGraph(source_);
  const Topology topology(declared);
  if (const MaybeViolation& broken = topology.violation())
    return absl::InvalidArgumentError(broken->ToString());
  const Usage& usage = source_.usage;
  if (usage.UsesThrowawayGraph())
    TS_RETURN_IF_ERROR(MisuseThrowawayGraph(topology, handle_));
  // Reading cuDNN's last error clears it, so that the text of an earlier error
  // does not appear in the reason for a later refusal.
  char ignored = 0;
  cudnnGetLastErrorString(&ignored, 1);

  TS_ASSIGN_OR_RETURN(FeGraph graph, Lower(topology, cache));
  if (usage.transfer == Transfer::kCopy)
    graph = std::make_shared<fe::graph::Graph>(*graph);
  const FeGraph unplanned = usage.knob_seed == 0 && !usage.opensource
                                ? nullptr
                                : std::make_shared<fe::graph::Graph>(*graph);
  absl::Status status = CallFrontend("create_execution_plans",
                                     [&] { return AskHeuristics(*graph); });
  if (status.ok())
    status =
        CallFrontend("check_support", [&] { return graph->check_support(); });
  if (status.ok()) status = ListPlans(graph, /*sampled=*/false);
  if (unplanned == nullptr || !(status.ok() || absl::IsUnimplemented(status)))
    return status;
  if (usage.knob_seed != 0) {
    for (const FeGraph& sampled : SampleKnobs(*unplanned, usage.knob_seed))
      TS_RETURN_IF_ERROR(ListPlans(sampled, /*sampled=*/true));
  }
  if (usage.opensource) OfferOpenSource(unplanned);
  return offers_.empty() ? status : absl::OkStatus();
}

absl::StatusOr<FeGraph> PlannedGraph::Lower(
    const Topology& topology,
    const std::shared_ptr<fe::KernelCache>& cache) const {
  TS_ASSIGN_OR_RETURN(FeGraph graph, NewGraph(handle_));
  if (cache != nullptr)
    graph->set_dynamic_shape_enabled(true).set_kernel_cache(cache);
  TS_RETURN_IF_ERROR(CallFrontend("validate", [&] {
    LowerGraph(topology, *graph);
    return graph->validate();
  }));
  const bool is_read_back = source_.usage.transfer == Transfer::kGraph;
  if (is_read_back) {
    TS_ASSIGN_OR_RETURN(const FeGraph read_back, NewGraph(handle_));
    if (cache != nullptr) read_back->set_kernel_cache(cache);
    TS_RETURN_IF_ERROR(CallFrontend("deserialize", [&] {
      return read_back->deserialize(nlohmann::json::parse(graph->print()));
    }));
    graph = read_back;
    TS_RETURN_IF_ERROR(CallFrontend("validate after deserialize",
                                    [&] { return graph->validate(); }));
  }
  // The frontend's JSON loses parts of some graphs. The step's name tells the
  // reader that a refusal may come from that loss.
  TS_RETURN_IF_ERROR(
      CallFrontend(is_read_back ? "build_operation_graph after deserialize"
                                : "build_operation_graph",
                   [&] { return graph->build_operation_graph(handle_); }));
  return graph;
}

absl::Status PlannedGraph::ListPlans(const FeGraph& graph, bool sampled) {
  for (int64_t index = 0; index < graph->get_execution_plan_count(); ++index) {
    std::string name;
    std::vector<fe::BehaviorNote_t> notes;
    TS_RETURN_IF_ERROR(CallFrontend("get_plan_name_at_index", [&] {
      return graph->get_plan_name_at_index(index, name);
    }));
    name = CanonicalPlanName(name);
    // Several heuristic modes offer the same plan, which is listed only once.
    if (!slots_.emplace(name, Slot{graph, index}).second) continue;
    TS_RETURN_IF_ERROR(CallFrontend("get_behavior_notes", [&] {
      return graph->get_behavior_notes_for_plan_at_index(index, notes);
    }));
    offers_.push_back(
        {name,
         std::ranges::count(notes, fe::BehaviorNote_t::RUNTIME_COMPILATION) > 0,
         sampled});
  }
  return absl::OkStatus();
}

void PlannedGraph::OfferOpenSource(const FeGraph& graph) {
  if (!CallFrontend(kOpenSourcePlan, [&] {
         const fe::error_t error =
             graph->create_execution_plans({fe::HeurMode_t::OPENSOURCE});
         return error.is_good() ? graph->check_support() : error;
       }).ok())
    return;
  slots_.emplace(kOpenSourcePlan, Slot{graph, Executable::kFrontendsChoice});
  offers_.push_back(
      {kOpenSourcePlan, /*runtime_compiled=*/true, /*sampled=*/true});
}

// Builds a plan whose knobs the frontend cannot set through cuDNN's backend
// API. An engine's numerical notes do not depend on its knobs, so they are
// taken from an offered plan of the same engine.
absl::StatusOr<BuiltPlan> PlannedGraph::BuildInBackend(
    const std::string& plan) {
  const Usage& usage = source_.usage;
  if (usage.launch != LaunchMode::kDirect ||
      usage.transfer != Transfer::kNone || !usage.kernel_cache.empty() ||
      !usage.override_shapes.empty() || usage.sm_count != 0)
    return absl::Status(kDeclined,
                        "the frontend cannot create it, and the case's \"use\" "
                        "needs the frontend");
  const auto offered =
      std::ranges::find_if(offers_, [&](const PlanOffer& offer) {
        return EngineOf(offer.name) == EngineOf(plan) && Build(offer.name).ok();
      });
  const std::optional<EngineConfig> config = ParsePlanName(plan);
  if (offered == offers_.end() || !config)
    return absl::Status(kDeclined, "its engine is not offered");
  TS_ASSIGN_OR_RETURN(BuiltPlan built, Build(offered->name));
  TS_ASSIGN_OR_RETURN(ConvolutionPlan made,
                      ConvolutionPlan::Build(source_, *config, handle_));
  built.workspace_bytes = made.workspace_bytes;
  built_in_backend_.insert_or_assign(plan, std::move(made));
  return built;
}

// Creates a plan that the heuristics do not list from the engine and the knobs
// in its name. A captured program may have run such a plan.
absl::Status PlannedGraph::CreateNamedPlan(const std::string& plan) {
  const std::optional<EngineConfig> config = ParsePlanName(plan);
  if (!config) return absl::Status(kDeclined, "no plan is named " + plan);
  KnobSettings settings;
  for (const auto& [number, value] : config->knobs) {
    const fe::KnobType_t knob = fe::convert_from_backend_knob_type(
        static_cast<cudnnBackendKnobType_t>(number));
    if (knob == fe::KnobType_t::NOT_SET)
      return absl::Status(
          kDeclined, absl::StrCat("this frontend cannot set knob ", number));
    settings[knob] = value;
  }
  const Graph declared = DeclaredGraph(source_);
  TS_ASSIGN_OR_RETURN(const FeGraph graph, Lower(Topology(declared), nullptr));
  TS_RETURN_IF_ERROR(CreateSupportedPlan(*graph, config->engine, settings));
  slots_.emplace(plan, Slot{graph, 0});
  return absl::OkStatus();
}

// Only a plan that is compiled at run time takes its kernels with it.
absl::Status PlannedGraph::CheckMayOrphan(const std::string& plan) const {
  constexpr size_t kFirstThatRetainsPlans = 92800;
  if (cudnnGetVersion() < kFirstThatRetainsPlans)
    return {kDeclined, "a CUDA graph may outlive its plan from cuDNN 9.28 on"};
  const auto offer = std::ranges::find(offers_, plan, &PlanOffer::name);
  if (offer != offers_.end() && !offer->runtime_compiled)
    return {kDeclined, "the kernels of a precompiled plan do not end with it"};
  return absl::OkStatus();
}

// Builds the plan anew, and destroys it between recording a CUDA graph and
// launching that.
absl::Status PlannedGraph::LaunchOrphan(const std::string& plan,
                                        const Bindings& bindings) const {
  auto parent = std::make_unique<PlannedGraph>(source_, handle_);
  TS_RETURN_IF_ERROR(parent->Plan());
  TS_RETURN_IF_ERROR(parent->Build(plan).status());
  TS_ASSIGN_OR_RETURN(const CudaGraph orphan,
                      parent->built_.at(plan).second.Record(handle_, bindings));
  parent.reset();
  return LaunchCudaGraph(orphan, handle_);
}

// Fills the kernel cache by building the named plan, or else another plan of
// the same engine.
void PlannedGraph::WarmCacheFor(const std::string& plan) const {
  auto found = slots_.find(plan);
  if (found == slots_.end())
    found = std::ranges::find(slots_, EngineOf(plan), [](const auto& slot) {
      return EngineOf(slot.first);
    });
  if (found == slots_.end()) return;
  const Slot& slot = found->second;
  CallFrontend("build_plan_at_index", [&] {
    return slot.graph->build_plan_at_index(slot.index);
  }).IgnoreError();
}

absl::StatusOr<BuiltPlan> PlannedGraph::Build(const std::string& plan) {
  if (const auto built = built_.find(plan); built != built_.end())
    return built->second.first;
  if (source_.usage.launch == LaunchMode::kOrphan && handle_ != nullptr)
    TS_RETURN_IF_ERROR(CheckMayOrphan(plan));
  if (!slots_.contains(plan)) {
    const absl::Status created = CreateNamedPlan(plan);
    if (created.code() == kDeclined) return BuildInBackend(plan);
    TS_RETURN_IF_ERROR(created);
  }
  const Slot& slot = slots_.at(plan);
  if (cache_warmer_ != nullptr) cache_warmer_->WarmCacheFor(plan);
  BuiltPlan built;
  const bool has_index = slot.index != Executable::kFrontendsChoice;
  TS_RETURN_IF_ERROR(CallFrontend("build_plan_at_index", [&] {
    return has_index ? slot.graph->build_plan_at_index(slot.index)
                     : slot.graph->build_plans();
  }));

  const auto [numerics, is_new] =
      numerics_of_engine_.try_emplace(std::string(EngineOf(plan)));
  if (!has_index) {
    numerics->second.tensor_core = true;
  } else if (is_new) {
    using enum fe::NumericalNote_t;
    numerics->second = {
        .tensor_core = HasNote(slot, TENSOR_CORE),
        .narrows_inputs = HasNote(slot, DOWN_CONVERT_INPUTS),
        .narrows_sums = HasNote(slot, REDUCED_PRECISION_REDUCTION),
        .fft = HasNote(slot, FFT),
        .winograd = HasNote(slot, WINOGRAD) ||
                    HasNote(slot, WINOGRAD_TILE_4x4) ||
                    HasNote(slot, WINOGRAD_TILE_6x6) ||
                    HasNote(slot, WINOGRAD_TILE_13x13),
        .nondeterministic = HasNote(slot, NONDETERMINISTIC),
        .propagates_nan = HasNote(slot, STRICT_NAN_PROP)};
  }
  built.numerics = numerics->second;
  constexpr size_t kFirstThatFillsPaddedStats = 91400;
  built.numerics.leaves_padded_stats =
      cudnnGetVersion() < kFirstThatFillsPaddedStats;
  TS_ASSIGN_OR_RETURN(
      Executable executable,
      Executable::Make(slot.graph, slot.index, source_, handle_));
  TS_ASSIGN_OR_RETURN(built.workspace_bytes,
                      executable.WorkspaceBytes(handle_));
  built_.emplace(plan, std::pair(built, std::move(executable)));
  return built;
}

// Returns whether a built plan has the numerical note. The frontend can filter
// plans by their notes but cannot list them, so this filters a copy of the
// graph and sees whether the plan is still there.
bool PlannedGraph::HasNote(const Slot& slot, fe::NumericalNote_t note) {
  fe::graph::Graph filtered = *slot.graph;
  return filtered.deselect_numeric_notes({note})
      .build_plan_at_index(slot.index)
      .is_bad();
}

}  // namespace

PlansOr PlanWithFrontend(const Graph& graph, cudnnHandle_t handle) {
  auto planned = std::make_unique<PlannedGraph>(graph, handle);
  TS_RETURN_IF_ERROR(planned->Plan());
  return planned;
}

absl::Status LowerWithFrontend(const Graph& graph) {
  return PlannedGraph(graph, nullptr).LowerOnly();
}

std::string FrontendVersion() {
  return absl::StrCat(CUDNN_FRONTEND_MAJOR_VERSION, ".",
                      CUDNN_FRONTEND_MINOR_VERSION, ".",
                      CUDNN_FRONTEND_PATCH_VERSION);
}

}  // namespace tensorsift::cudnn

// Creates frontend graphs for a GPU or a profile, misuses throwaway graphs, and
// samples the knobs of engines.

#include "engine/cudnn/life_cycle.h"

#include "engine/cudnn/damage.h"
#include "engine/device/embedded.h"
#include "engine/graph/platform.h"
#include "engine/graph/status_macros.h"

namespace tensorsift::cudnn {

namespace {

absl::StatusOr<std::shared_ptr<fe::DeviceProperties>> LoadProfile() {
  nlohmann::json json = nlohmann::json::parse(device::H200Profile());
  if (const GpuProfile& gpu = PlanningProfile(); !gpu.is_measured)
    json.update(
        {{"deviceName", gpu.device},
         {"deviceVer", gpu.sm * 10},
         {"multiProcessorCount", gpu.multiprocessors},
         {"maxThreadsPerSM", gpu.threads_per_multiprocessor},
         {"maxCtasPerSM", gpu.blocks_per_multiprocessor},
         {"maxSharedMemoryPerBlockOptin", gpu.shared_kib_per_block << 10},
         {"l2CacheSize", gpu.l2_mib << 20},
         {"totalGlobalMem", int64_t{gpu.memory_gib} << 30},
         {"smClockRateKHz", gpu.clock_mhz * 1000},
         {"memClockRateKHz", gpu.memory_clock_mhz * 1000},
         {"memoryBusWidth", gpu.memory_bus_bits}});
  const std::string text = json.dump();
  auto profile = std::make_shared<fe::DeviceProperties>();
  fe::error_t error = profile->deserialize({text.begin(), text.end()});
  if (error.is_good()) return profile;
  return absl::InternalError(absl::StrCat(
      "this cuDNN cannot plan without a GPU: ", error.get_message()));
}

fe::error_t MakeCall(Call call, fe::graph::Graph& graph, cudnnHandle_t handle) {
  int64_t number = 0;
  std::string name;
  std::vector<fe::BehaviorNote_t> notes;
  std::vector<uint8_t> bytes;
  switch (call) {
    case Call::kValidate:
      return graph.validate();
    case Call::kBuildOperationGraph:
      return graph.build_operation_graph(handle);
    case Call::kCreateExecutionPlans:
      return AskHeuristics(graph);
    case Call::kCheckSupport:
      return graph.check_support();
    case Call::kBuildPlans:
      return graph.build_plans();
    case Call::kGetWorkspaceSize:
      return graph.get_workspace_size(number);
    case Call::kGetPlanName:
      return graph.get_plan_name(name);
    case Call::kGetBehaviorNotes:
      return graph.get_behavior_notes(notes);
    case Call::kGetEngineCount:
      return graph.get_engine_count(number);
    case Call::kSerialize:
      return graph.serialize(bytes);
    case Call::kKey:
      graph.key();
  }
  return {};
}

// Serializes the graph or its plan, and reads it back once for each seed with
// the damage that the seed draws. Nothing that is read back is executed.
absl::Status ReadDamaged(const Usage& usage, fe::graph::Graph& graph,
                         cudnnHandle_t handle) {
  const bool of_plan = usage.damage == Serialized::kPlan;
  nlohmann::json json;
  std::vector<uint8_t> bytes;
  if (!CallFrontend("serialize", [&] {
         if (!of_plan) {
           json = nlohmann::json::parse(graph.print());
           return fe::error_t();
         }
         const fe::error_t built = graph.build_plans();
         return built.is_good() ? graph.serialize(bytes) : built;
       }).ok())
    return absl::OkStatus();
  for (int64_t seed = usage.damage_seeds[0]; seed <= usage.damage_seeds[1];
       ++seed) {
    TS_ASSIGN_OR_RETURN(const FeGraph copy, NewGraph(handle));
    CallFrontend("deserialize", [&] {
      if (of_plan) return copy->deserialize(handle, DamagedBytes(bytes, seed));
      fe::error_t error = copy->deserialize(DamagedJson(json, seed));
      if (error.is_good()) error = copy->validate();
      return error.is_good() ? copy->build_operation_graph(handle) : error;
    }).IgnoreError();
  }
  return absl::OkStatus();
}

// Draws a value in the knob's range, with Knuth's linear congruential
// generator.
int64_t DrawKnob(const fe::Knob& knob, uint64_t& state) {
  state = state * 6364136223846793005 + 1442695040888963407;
  const int64_t step = std::max<int64_t>(knob.stride, 1);
  const int64_t choices =
      std::max<int64_t>((knob.maxValue - knob.minValue) / step + 1, 1);
  return knob.minValue + static_cast<int64_t>(state >> 33) % choices * step;
}

}  // namespace

absl::StatusOr<FeGraph> NewGraph(cudnnHandle_t handle) {
  TS_RETURN_IF_ERROR(LoadCudaRuntime());
  auto graph = std::make_shared<fe::graph::Graph>();
  if (handle != nullptr) return graph;
  static const auto* const kProfile = new auto(LoadProfile());
  TS_RETURN_IF_ERROR(kProfile->status());
  graph->set_device_properties(**kProfile).set_sm_version(PlanningProfile().sm);
  return graph;
}

absl::Status CreateSupportedPlan(fe::graph::Graph& graph, int64_t engine,
                                 const KnobSettings& settings) {
  TS_RETURN_IF_ERROR(CallFrontend("create_execution_plan", [&] {
    return graph.create_execution_plan(engine, settings);
  }));
  return CallFrontend("check_support", [&] { return graph.check_support(); });
}

absl::Status MisuseThrowawayGraph(const Topology& topology,
                                  cudnnHandle_t handle) {
  const Usage& usage = topology.graph().usage;
  TS_ASSIGN_OR_RETURN(const FeGraph graph, NewGraph(handle));
  if (!CallFrontend("lower", [&] {
         LowerGraph(topology, *graph, usage.unset);
         return fe::error_t();
       }).ok())
    return absl::OkStatus();
  const auto make = [&](Call call) {
    return CallFrontend("rehearsal",
                        [&] { return MakeCall(call, *graph, handle); })
        .ok();
  };
  for (Call call : usage.calls) make(call);
  // If the case names no calls, the usual ones are made in order, up to the
  // first that fails.
  for (Call call : {Call::kValidate, Call::kBuildOperationGraph,
                    Call::kCreateExecutionPlans, Call::kCheckSupport}) {
    if (!usage.calls.empty() || !make(call)) return absl::OkStatus();
    if (usage.damage == Serialized::kGraph) break;
  }
  return usage.damage_seeds.size() == 2 ? ReadDamaged(usage, *graph, handle)
                                        : absl::OkStatus();
}

std::vector<FeGraph> SampleKnobs(const fe::graph::Graph& lowered,
                                 uint64_t seed) {
  constexpr int kAttempts = 12;
  constexpr int kKept = 3;
  fe::graph::Graph asked = lowered;
  int64_t engines = 0;
  if (asked.get_engine_count(engines).is_bad()) return {};
  std::vector<FeGraph> sampled;
  for (int64_t engine = 0; engine < engines; ++engine) {
    std::vector<fe::Knob> knobs;
    if (asked.get_knobs_for_engine(engine, knobs).is_bad()) continue;
    uint64_t state = seed + engine;
    for (int attempt = 0, kept = 0;
         attempt < (knobs.empty() ? 1 : kAttempts) && kept < kKept; ++attempt) {
      KnobSettings settings;
      for (const fe::Knob& knob : knobs) {
        if (knob.type != fe::KnobType_t::NOT_SET)
          settings[knob.type] = DrawKnob(knob, state);
      }
      // Each plan gets its own copy of the graph, because the frontend gives a
      // graph's second named plan the notes of its first.
      auto graph = std::make_shared<fe::graph::Graph>(lowered);
      if (!CreateSupportedPlan(*graph, engine, settings).ok()) continue;
      sampled.push_back(std::move(graph));
      ++kept;
    }
  }
  return sampled;
}

}  // namespace tensorsift::cudnn

// The ways in which an application can use the frontend to build and launch a
// graph. None of them changes what the graph computes.

#ifndef TENSORSIFT_ENGINE_GRAPH_USAGE_H_
#define TENSORSIFT_ENGINE_GRAPH_USAGE_H_

#include <array>
#include <cstdint>
#include <vector>

#include "engine/graph/enum_names.h"

namespace tensorsift {

// Whether the frontend graph that was built is executed itself, or is first
// copied or serialized.
enum class Transfer : uint8_t {
  kNone,
  kCopy,   // Executes a copy, after the original is destroyed.
  kGraph,  // Executes a graph read back from the original's JSON.
  kPlan,   // Executes a graph read back from the serialized plan.
};
constexpr auto EnumNames(Transfer /*unused*/) {
  return std::to_array<absl::string_view>({"none", "copy", "graph", "plan"});
}

// How a built plan is launched.
enum class LaunchMode : uint8_t {
  kDirect,
  // Runs twice, reusing the outputs and the workspace of the first run.
  kTwice,
  kCapture,   // Runs as a CUDA graph that is captured from the stream.
  kPopulate,  // Runs as a CUDA graph that cuDNN populates.
  kUpdate,  // Like kPopulate, but populated for other buffers and then updated.
  kOrphan,  // Like kCapture, but the plan is destroyed before the launch.
  // The rest launch the plan directly, while other work is on the GPU.
  kStreams,     // It also runs on other streams, with outputs of their own.
  kThreads,     // Like kStreams, but other threads launch it there.
  kLateInputs,  // The kernel before it writes the inputs at the last moment.
  kBusySms,     // Another stream's kernel holds half of the SMs for a while.
};
constexpr auto EnumNames(LaunchMode /*unused*/) {
  return std::to_array<absl::string_view>(
      {"direct", "twice", "capture", "populate", "update", "orphan", "streams",
       "threads", "late_inputs", "busy_sms"});
}
inline bool IsCudaGraph(LaunchMode mode) {
  return mode >= LaunchMode::kCapture && mode <= LaunchMode::kOrphan;
}
inline bool HasContention(LaunchMode mode) {
  return mode >= LaunchMode::kStreams;
}

// The methods of the frontend's Graph that Usage::calls can list.
enum class Call : uint8_t {
  kValidate,
  kBuildOperationGraph,
  kCreateExecutionPlans,
  kCheckSupport,
  kBuildPlans,
  kGetWorkspaceSize,
  kGetPlanName,
  kGetBehaviorNotes,
  kGetEngineCount,
  kSerialize,
  kKey
};
constexpr auto EnumNames(Call /*unused*/) {
  return std::to_array<absl::string_view>(
      {"validate", "build_operation_graph", "create_execution_plans",
       "check_support", "build_plans", "get_workspace_size", "get_plan_name",
       "get_behavior_notes", "get_engine_count", "serialize", "key"});
}

// The properties of tensors and ops that Usage::unset can list.
enum class Field : uint8_t {
  kInputType,
  kInputDim,
  kInputStride,
  kResultType,
  kResultDim,
  kResultStride,
  kCompute,
  kAttributes
};
constexpr auto EnumNames(Field /*unused*/) {
  return std::to_array<absl::string_view>(
      {"input_type", "input_dim", "input_stride", "result_type", "result_dim",
       "result_stride", "compute", "attributes"});
}

// The names that tensors are given in the frontend: each its own, one name for
// all, or none.
enum class Naming : uint8_t { kOwn, kShared, kEmpty };
constexpr auto EnumNames(Naming /*unused*/) {
  return std::to_array<absl::string_view>({"own", "shared", "empty"});
}

// A serialized form: the graph's JSON, or a plan's bytes.
enum class Serialized : uint8_t { kNone, kGraph, kPlan };
constexpr auto EnumNames(Serialized /*unused*/) {
  return std::to_array<absl::string_view>({"none", "graph", "plan"});
}

// How a graph is built and launched. A case file has this under "use".
struct Usage {
  // If not 0, every engine is offered besides the heuristics' plans, with knob
  // settings drawn from this seed.
  uint64_t knob_seed = 0;
  Transfer transfer = Transfer::kNone;
  LaunchMode launch = LaunchMode::kDirect;
  // If not empty, an axis and a size. The graph then has dynamic shapes, and
  // shares a kernel cache with a graph of that size that is built first. See
  // CacheWarmupGraph.
  std::vector<int64_t> kernel_cache;

  // Misuse of the frontend, which is tried first on a throwaway graph. The
  // fields in `unset` are left unset, and the methods in `calls` are called in
  // order, whatever they return. Any error is acceptable, and a crash is a
  // finding.
  std::vector<Field> unset;
  std::vector<Call> calls;

  // Another test on a throwaway graph. This serialized form is corrupted and
  // read back, once for each seed from `damage_seeds[0]` to `damage_seeds[1]`.
  Serialized damage = Serialized::kNone;
  std::vector<int64_t> damage_seeds;

  // If not empty, an axis and a size. The plan is then built for a graph of
  // that size, and is given this graph's shapes when it is executed. See
  // DeclaredGraph.
  std::vector<int64_t> override_shapes;
  int64_t sm_count = 0;  // If not 0, the number of SMs that a plan may use.
  // Whether the frontend's open-source engine is offered too.
  bool opensource = false;
  Naming names = Naming::kOwn;

  // Whether misuse or corruption is tried first, on a throwaway graph.
  bool UsesThrowawayGraph() const {
    return !unset.empty() || !calls.empty() || damage != Serialized::kNone;
  }
  bool operator==(const Usage&) const = default;
};

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_GRAPH_USAGE_H_

#ifndef TENSORSIFT_ENGINE_GRAPH_USAGE_H_
#define TENSORSIFT_ENGINE_GRAPH_USAGE_H_

// How an application handles a graph on its way to the GPU. None of it changes
// what the graph means.

#include <array>
#include <cstdint>
#include <vector>

#include "engine/graph/enum_names.h"

namespace tensorsift {

// What is executed in place of the graph that was built.
enum class Transfer : uint8_t {
  kNone,
  kCopy,   // A copy, after the original is destroyed.
  kGraph,  // One read back from the graph's JSON.
  kPlan,   // One read back from the serialized plan.
};
template <>
inline constexpr auto kEnumNames<Transfer> =
    std::to_array<absl::string_view>({"none", "copy", "graph", "plan"});

enum class LaunchMode : uint8_t {
  kDirect,
  kTwice,    // The second run meets the outputs and the workspace of the first.
  kCapture,  // Captured from the stream into a CUDA graph.
  kPopulate,  // Through cuDNN's own CUDA graph interface.
  kUpdate,    // The same, populated for other buffers and then updated.
};
template <>
inline constexpr auto kEnumNames<LaunchMode> = std::to_array<absl::string_view>(
    {"direct", "twice", "capture", "populate", "update"});

// The frontend's functions of these names.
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
template <>
inline constexpr auto kEnumNames<Call> = std::to_array<absl::string_view>(
    {"validate", "build_operation_graph", "create_execution_plans",
     "check_support", "build_plans", "get_workspace_size", "get_plan_name",
     "get_behavior_notes", "get_engine_count", "serialize", "key"});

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
template <>
inline constexpr auto kEnumNames<Field> = std::to_array<absl::string_view>(
    {"input_type", "input_dim", "input_stride", "result_type", "result_dim",
     "result_stride", "compute", "attributes"});

// What the frontend is told that the tensors are called.
enum class Naming : uint8_t { kOwn, kShared, kEmpty };
template <>
inline constexpr auto kEnumNames<Naming> =
    std::to_array<absl::string_view>({"own", "shared", "empty"});

// A serialized form: the graph's JSON, or a plan's bytes.
enum class Serialized : uint8_t { kNone, kGraph, kPlan };
template <>
inline constexpr auto kEnumNames<Serialized> =
    std::to_array<absl::string_view>({"none", "graph", "plan"});

struct Usage {
  // Unless 0, every engine is offered too, with knob settings drawn from this.
  uint64_t knob_seed = 0;
  Transfer transfer = Transfer::kNone;
  LaunchMode launch = LaunchMode::kDirect;
  // An axis and a size. Shapes are dynamic, and the graph shares a kernel cache
  // with one that is built before it and has that size: see CacheSibling.
  std::vector<int64_t> kernel_cache;

  // A rehearsal on a graph that is then thrown away: these fields are left
  // unset, and these calls are made whatever they return. Any error is fine,
  // and a crash is a finding.
  std::vector<Field> unset;
  std::vector<Call> calls;

  // Likewise a rehearsal: this form is read back once for each seed from the
  // first to the last, with the damage that the seed draws.
  Serialized damage = Serialized::kNone;
  std::vector<int64_t> damage_seeds;

  // An axis and a size. The plan is built for a graph of that size, and is
  // given this graph's shapes when it is executed: see DeclaredGraph.
  std::vector<int64_t> override_shapes;
  int64_t sm_count = 0;     // Unless 0, a plan may use so many.
  bool opensource = false;  // The frontend's own engine is offered too.
  Naming names = Naming::kOwn;

  bool HasRehearsal() const {
    return !unset.empty() || !calls.empty() || damage != Serialized::kNone;
  }
  bool operator==(const Usage&) const = default;
};

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_GRAPH_USAGE_H_

// The contract between the judge and whatever plans and runs graphs.

#ifndef TENSORSIFT_ENGINE_GRAPH_ENGINE_H_
#define TENSORSIFT_ENGINE_GRAPH_ENGINE_H_

#include <cstdint>
#include <string>
#include <vector>

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include "engine/graph/case.h"
#include "engine/graph/graph.h"
#include "engine/graph/plan.h"
#include "engine/graph/platform.h"

namespace tensorsift {
// What results are recorded with.
struct Environment {
  std::string gpu;  // Empty when there is none.
  std::string driver;
  std::string cuda;
  std::string cudnn;  // The library that is really loaded.
  std::string cudnn_path;
  std::string cudnn_headers;
  std::string frontend;
  std::vector<std::string> warnings;
  // Its version. Empty when there is none, or none was asked for.
  std::string mlir;
  // "linked", "stored kernels" or the path of an mlir-opt.
  std::string mlir_source;
  bool mlir_shape_is_array = false;
  // "full", or "jit" for the JIT-only configuration. Empty in older files.
  std::string cudnn_config;
  // Of the GPU or the profile. 0 in older files, which are Hopper's.
  int sm = 0;
  // The profile and where its figures are from. Empty when there is a GPU.
  std::string planned_for;
  // Whether the GPU admits one process at a time.
  bool gpu_is_exclusive = false;

  // Whether their results may be counted as one. An older file names neither
  // its configuration nor its profile.
  bool HasCudnnOf(const Environment& other) const {
    const auto agree = [](const std::string& a, const std::string& b) {
      return a == b || a.empty() || b.empty();
    };
    return cudnn == other.cudnn && gpu.empty() == other.gpu.empty() &&
           agree(cudnn_config, other.cudnn_config) &&
           agree(planned_for, other.planned_for);
  }

  Platform platform() const {
    const Platform usual;
    return {sm == 0 ? usual.sm : sm, ParseVersion(cudnn).value_or(usual.cudnn),
            cudnn_config == "jit", frontend,
            ParseVersion(mlir).value_or(Version())};
  }
};

// The bytes that a tensor's memory holds before a plan runs.
struct BufferImage {
  int tensor = 0;       // Its index in the graph.
  std::string bytes;    // Its pieces, one after another: see PiecesOf.
  uint64_t poison = 0;  // Repeats through its red zones.
};

// One way of laying out one set of data.
struct Round {
  Placement placement = Placement::kEnd;
  uint64_t workspace_poison = 0;
  std::vector<BufferImage> buffers;  // Every input and output.
  bool on_side_stream = false;       // See Device::OnSideStream.
};

// Bytes that changed in an input or a red zone.
struct StrayWrite {
  static constexpr int kWorkspace = -1;

  int tensor = 0;
  int64_t first_offset = 0;  // From the start of the buffer; may be negative.
  int64_t bytes = 0;
};

struct RoundResult {
  // The outputs' images, in the round's order.
  std::vector<std::string> outputs;
  std::vector<StrayWrite> stray_writes;
};

struct PlanResult {
  std::string error;  // Why the plan would not launch; `rounds` is empty then.
  std::vector<RoundResult> rounds;
  // The names of those that it launched, each once, if the engine can tell.
  std::vector<std::string> kernels;
};

// An engine fails in these ways. Any other status is the harness's own failure.
inline constexpr auto kDeclined = absl::StatusCode::kUnimplemented;
inline constexpr auto kCrashed =
    absl::StatusCode::kAborted;  // First line: where.
inline constexpr auto kHung = absl::StatusCode::kDeadlineExceeded;
inline constexpr auto kDeviceFault = absl::StatusCode::kDataLoss;
inline constexpr auto kSanitizerReport = absl::StatusCode::kOutOfRange;

// Starts the message of a kDeclined from a plan that cuDNN had accepted, and
// then failed to compile.
inline constexpr const char* kDidNotCompile = "its kernel did not compile";

class DeviceChecker;
class Launcher;

// Holds one graph at a time.
class Engine {
 public:
  Engine() = default;
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  virtual ~Engine() = default;

  virtual const Environment& environment() const = 0;

  // The engine that takes this target's cases. Not found when there is none.
  virtual absl::StatusOr<Engine*> For(Target target) {
    if (target == Target::kCudnn) return this;
    return absl::NotFoundError("there is no MLIR here");
  }

  // Takes a graph, which may be invalid in any way that is visible to an
  // engine, and lists its plans in the order of the heuristics: at least one.
  virtual absl::StatusOr<std::vector<PlanOffer>> Plan(const Graph& graph,
                                                      Route route) = 0;

  // Needs a GPU.
  virtual absl::StatusOr<BuiltPlan> Build(const std::string& plan) = 0;

  // Runs each of these built plans on every round. The graph must be valid.
  virtual absl::StatusOr<std::vector<PlanResult>> Execute(
      const std::vector<std::string>& plans,
      const std::vector<Round>& rounds) = 0;

  // These two serve graphs whose tensors stay on the GPU. An engine in the
  // GPU's own process has a launcher, and its client a checker. May be null.
  virtual Launcher* launcher() { return nullptr; }
  virtual DeviceChecker* checker() { return nullptr; }
};

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_GRAPH_ENGINE_H_

// The executor's interface, through which the judge plans, builds and runs
// graphs in a library, and the data that passes through it.

#ifndef TENSORSIFT_ENGINE_GRAPH_EXECUTOR_H_
#define TENSORSIFT_ENGINE_GRAPH_EXECUTOR_H_

#include <cstdint>
#include <string>
#include <vector>

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include "engine/graph/case.h"
#include "engine/graph/detail.h"
#include "engine/graph/graph.h"
#include "engine/graph/plan.h"
#include "engine/graph/platform.h"

namespace tensorsift {
// The GPU and the software versions that produced a result.
struct Environment {
  std::string gpu;  // The GPU's name, or empty without a GPU.
  std::string driver;
  std::string cuda;
  std::string cudnn;  // The version of the cuDNN that is loaded.
  std::string cudnn_path;
  std::string cudnn_headers;
  std::string frontend;
  std::vector<std::string> warnings;
  // MLIR's version. Empty if MLIR is missing or was not requested.
  std::string mlir;
  // Where MLIR's output comes from: "linked", "stored kernels" or the path of
  // an mlir-opt.
  std::string mlir_source;
  // Whether this MLIR writes an mma's shape as array<i64: ...> and not as a
  // plain list.
  bool mlir_shape_is_array = false;
  // cuDNN's configuration: "full", or "jit" for JIT-only. Empty in older files.
  std::string cudnn_config;
  // The compute capability of the GPU or GPU profile, times ten. Older files
  // have 0, which stands for Hopper.
  int sm = 0;
  // The GPU profile that cuDNN planned for, and the source of its figures.
  // Empty when a real GPU was used.
  std::string planned_for;
  // Whether the GPU is in a compute mode that admits only one process at a
  // time.
  bool gpu_is_exclusive = false;

  // Whether results from the two environments may be merged, because both used
  // the same cuDNN in the same way. Older files name no configuration or
  // profile, so an empty one matches any.
  bool HasSameCudnnAs(const Environment& other) const {
    const auto agree = [](const std::string& a, const std::string& b) {
      return a == b || a.empty() || b.empty();
    };
    return cudnn == other.cudnn && gpu.empty() == other.gpu.empty() &&
           agree(cudnn_config, other.cudnn_config) &&
           agree(planned_for, other.planned_for);
  }

  // Takes over the warnings of another worker on this machine, and its MLIR if
  // it has one.
  void AddLibrariesOf(const Environment& other) {
    warnings.insert(warnings.end(), other.warnings.begin(),
                    other.warnings.end());
    if (other.mlir.empty()) return;
    mlir = other.mlir;
    mlir_source = other.mlir_source;
    mlir_shape_is_array = other.mlir_shape_is_array;
  }

  bool is_jit_only() const { return cudnn_config == "jit"; }
  // Returns text such as "cuDNN 9.29.0" or "cuDNN 9.29.0 JIT-only".
  std::string CudnnRelease() const {
    return "cuDNN " + cudnn + (is_jit_only() ? " JIT-only" : "");
  }

  Platform platform() const {
    const Platform usual;
    return {sm == 0 ? usual.sm : sm, ParseVersion(cudnn).value_or(usual.cudnn),
            is_jit_only(), frontend, ParseVersion(mlir).value_or(Version())};
  }
};

// The bytes that a tensor's buffer holds before a plan runs.
struct BufferImage {
  int tensor = 0;  // The tensor's index in the graph.
  // The contents of each run of bytes that PiecesOf lists, concatenated.
  std::string bytes;
  uint64_t poison = 0;  // The pattern that fills the buffer's red zones.
};

// The inputs, buffer placement and poison of one execution of a plan.
struct Round {
  Placement placement = Placement::kEnd;
  uint64_t workspace_poison = 0;
  std::vector<BufferImage> buffers;  // Every input and output.
  // Whether the round runs on a separate stream. See Device::OnSideStream.
  bool on_side_stream = false;
};

// A range of bytes in an input or a red zone that a plan wrongly changed.
struct StrayWrite {
  // These two convert between a space and the negative number that stands for
  // it in `tensor`.
  static constexpr int NumberOf(Space space) {
    return -1 - static_cast<int>(space);
  }
  static constexpr Space SpaceOf(int number) {
    return static_cast<Space>(-1 - number);
  }

  int tensor = 0;            // An index in the graph, or the number of a space.
  int64_t first_offset = 0;  // From the start of the buffer; may be negative.
  int64_t bytes = 0;
};

struct RoundResult {
  // The bytes of each output, in the order of Round::buffers.
  std::vector<std::string> outputs;
  std::vector<StrayWrite> stray_writes;
};

struct PlanResult {
  // Why the plan failed to launch. Unless this is OK, `rounds` is empty.
  absl::Status launch_status;
  std::vector<RoundResult> rounds;
  // The distinct names of the kernels that the plan launched, if the executor
  // can observe them.
  std::vector<std::string> kernels;
};

// The status codes with which an executor reports that the library declined a
// graph or failed. Any other code means that the harness itself failed. The
// first line of a kCrashed message says where the crash happened. An error may
// also carry a Detail.
inline constexpr auto kDeclined = absl::StatusCode::kUnimplemented;
inline constexpr auto kCrashed = absl::StatusCode::kAborted;
inline constexpr auto kHung = absl::StatusCode::kDeadlineExceeded;
inline constexpr auto kDeviceFault = absl::StatusCode::kDataLoss;
inline constexpr auto kSanitizerReport = absl::StatusCode::kOutOfRange;

namespace device {
class Launcher;
}  // namespace device
namespace judge {
class DeviceChecker;
}  // namespace judge

// An executor plans, builds and runs graphs for one library. It holds one graph
// at a time: Build and Execute refer to the graph last given to Plan.
class Executor {
 public:
  Executor() = default;
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;
  virtual ~Executor() = default;

  virtual const Environment& environment() const = 0;

  // The library that this executor runs.
  virtual Library library() const { return Library::kCudnn; }
  // Returns the executor for a library, or a NotFound error if there is none.
  virtual absl::StatusOr<Executor*> For(Library wanted) {
    if (wanted == library()) return this;
    return absl::NotFoundError("this worker has no executor for " +
                               std::string(Name(wanted)));
  }

  // Makes this the current graph and lists its plans, at least one, in the
  // order of the library's heuristics. The graph may have any violation that is
  // visible to the library.
  virtual absl::StatusOr<std::vector<PlanOffer>> Plan(const Graph& graph,
                                                      Api api) = 0;

  // Builds the named plan of the current graph. Without a GPU it only compiles
  // the plan's kernel, and the result says nothing of the plan.
  virtual absl::StatusOr<BuiltPlan> Build(const std::string& plan) = 0;

  // Runs each of these built plans on every round. The graph must be valid.
  virtual absl::StatusOr<std::vector<PlanResult>> Execute(
      const std::vector<std::string>& plans,
      const std::vector<Round>& rounds) = 0;

  // The interfaces for large graphs, whose tensors stay on the GPU. An executor
  // in the process that owns the GPU has a launcher, and the client of that
  // process has a checker. Either may be null.
  virtual device::Launcher* launcher() { return nullptr; }
  virtual judge::DeviceChecker* checker() { return nullptr; }
};

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_GRAPH_EXECUTOR_H_

// Implements each way of transferring and launching a built plan with
// cudnn-frontend and the CUDA runtime.

#include "engine/cudnn/executable.h"

#include <algorithm>

#include "engine/graph/executor.h"
#include "engine/graph/layout.h"
#include "engine/graph/status_macros.h"

namespace tensorsift::cudnn {

namespace {

// Converts the result of a CUDA call made while launching. A kernel's fault
// shows only at the next synchronization, so an error here means that the plan
// failed to launch.
absl::Status CudaStep(const char* name, cudaError_t error) {
  if (error == cudaSuccess) return absl::OkStatus();
  return {error == cudaErrorMemoryAllocation
              ? absl::StatusCode::kResourceExhausted
              : kDeclined,
          absl::StrCat(name, ": ", Cudart().get_error_name(error))};
}

cudaStream_t StreamOf(cudnnHandle_t handle) {
  cudaStream_t stream = nullptr;
  cudnnGetStream(handle, &stream);
  return stream;
}

// Allocates and overwrites small heap blocks, which are likely to be those that
// were just freed.
std::vector<std::string> ReuseFreedMemory() {
  std::vector<std::string> blocks;
  for (size_t bytes = 23; bytes < 256; bytes += 16)
    blocks.insert(blocks.end(), 32, std::string(bytes, '\x7b'));
  return blocks;
}

}  // namespace

absl::Status LaunchCudaGraph(const CudaGraph& graph, cudnnHandle_t handle) {
  cudaGraphExec_t instance = nullptr;
  TS_RETURN_IF_ERROR(
      CudaStep("cudaGraphInstantiate",
               Cudart().instantiate_graph(&instance, graph.get(), 0)));
  // The instance may be destroyed at once, since CUDA keeps it until the launch
  // has ended.
  const std::shared_ptr<void> release(instance,
                                      Cudart().destroy_graph_instance);
  return CudaStep("cudaGraphLaunch",
                  Cudart().launch_graph(instance, StreamOf(handle)));
}

absl::StatusOr<Executable> Executable::Make(const FeGraph& graph, int64_t index,
                                            const Graph& source,
                                            cudnnHandle_t handle) {
  Executable made;
  made.graph_ = graph;
  made.index_ = index;
  made.launch_ = source.usage.launch;
  const Transfer transfer = source.usage.transfer;
  const bool native = made.launch_ == LaunchMode::kPopulate ||
                      made.launch_ == LaunchMode::kUpdate;
  made.overrides_ = OverridesOf(source);
  std::ranges::transform(made.overrides_.tensors,
                         std::back_inserter(made.override_uids_), UidOf);
  TS_RETURN_IF_ERROR(CallFrontend("get_workspace_size", [&] {
    return index == kFrontendsChoice
               ? graph->get_workspace_size(made.workspace_bytes_)
               : graph->get_workspace_size_plan_at_index(index,
                                                         made.workspace_bytes_);
  }));
  if (!native && transfer != Transfer::kCopy && transfer != Transfer::kPlan)
    return made;
  if (index == kFrontendsChoice || (native && !made.override_uids_.empty()))
    return absl::Status(kDeclined,
                        "the frontend has no call for these uses together");

  std::vector<fe::BehaviorNote_t> notes;
  TS_RETURN_IF_ERROR(CallFrontend("get_behavior_notes", [&] {
    return graph->get_behavior_notes_for_plan_at_index(index, notes);
  }));
  if (native &&
      std::ranges::count(
          notes, fe::BehaviorNote_t::SUPPORTS_CUDA_GRAPH_NATIVE_API) == 0)
    return absl::Status(
        kDeclined,
        "the plan has no note that it supports cuDNN's CUDA graph interface");
  // The frontend's calls for copying, serializing and CUDA graphs use the plan
  // that a graph built last, so each plan gets a graph of its own.
  made.graph_ = std::make_shared<fe::graph::Graph>(*graph);
  TS_RETURN_IF_ERROR(CallFrontend("build_plan_at_index", [&] {
    return made.graph_->build_plan_at_index(index);
  }));
  TS_RETURN_IF_ERROR(
      CallFrontend("build_plans", [&] { return made.graph_->build_plans(); }));
  if (made.launch_ == LaunchMode::kUpdate)
    TS_RETURN_IF_ERROR(made.AllocatePlaceholderBuffer(source));
  TS_RETURN_IF_ERROR(made.ApplyTransfer(transfer, handle));
  return made;
}

absl::Status Executable::ApplyTransfer(Transfer transfer,
                                       cudnnHandle_t handle) {
  if (transfer == Transfer::kCopy) {
    graph_ = std::make_shared<fe::graph::Graph>(*graph_);
    reused_memory_ = ReuseFreedMemory();
  } else if (transfer == Transfer::kPlan) {
    std::vector<uint8_t> bytes;
    TS_RETURN_IF_ERROR(
        CallFrontend("serialize", [&] { return graph_->serialize(bytes); }));
    graph_ = std::make_shared<fe::graph::Graph>();
    index_ = 0;
    transfer_error_ = CallFrontend(
        "deserialize", [&] { return graph_->deserialize(handle, bytes); });
  }
  return absl::OkStatus();
}

absl::Status Executable::AllocatePlaceholderBuffer(const Graph& source) {
  constexpr int64_t kLargest = int64_t{1} << 30;
  const Topology topology(source);
  int64_t bytes = graph_->get_workspace_size();
  for (const Tensor& tensor : source.tensors) {
    if (topology.RoleOf(tensor) == Role::kVirtual || tensor.by_value) continue;
    device_uids_.push_back(UidOf(topology.IndexOf(tensor)));
    if (tensor.stride.size() == tensor.dim.size())
      bytes = std::max(bytes, SpanBytes(tensor));
  }
  if (bytes > kLargest)
    return {kDeclined,
            "the buffers are too large to be set up twice for an update"};
  void* memory = nullptr;
  TS_RETURN_IF_ERROR(CudaStep(
      "cudaMalloc", Cudart().allocate(&memory, std::max<int64_t>(bytes, 1))));
  placeholder_buffer_.reset(memory, Cudart().free);
  return absl::OkStatus();
}

absl::StatusOr<int64_t> Executable::WorkspaceBytes(
    [[maybe_unused]] cudnnHandle_t handle) const {
  int64_t bytes = workspace_bytes_;
#if CUDNN_FRONTEND_MINOR_VERSION >= 24
  // Only frontend 1.24 and cuDNN 9.23, or later ones, can give the workspace's
  // size for overridden shapes.
  constexpr size_t kFirstWithOverriddenWorkspace = 92300;
  if (!override_uids_.empty() && index_ != kFrontendsChoice &&
      transfer_error_.ok() &&
      cudnnGetVersion() >= kFirstWithOverriddenWorkspace) {
    TS_RETURN_IF_ERROR(CallFrontend("get_workspace_size", [&] {
      return graph_->get_workspace_size_plan_at_index(
          handle, index_, bytes, override_uids_, overrides_.dims,
          overrides_.strides);
    }));
  }
#endif
  return bytes;
}

Executable::Pointers Executable::PointersOf(const Bindings& bindings) {
  Pointers pointers;
  for (int i = 0; i < std::ssize(bindings.tensors); ++i) {
    if (bindings.tensors[i] != nullptr)
      pointers[UidOf(i)] = bindings.tensors[i];
  }
  return pointers;
}

absl::Status Executable::Launch(cudnnHandle_t handle,
                                const Bindings& bindings) const {
  if (IsCudaGraph(launch_)) {
    TS_ASSIGN_OR_RETURN(const CudaGraph graph, Record(handle, bindings));
    return LaunchCudaGraph(graph, handle);
  }
  TS_RETURN_IF_ERROR(transfer_error_);
  const Pointers pointers = PointersOf(bindings);
  if (launch_ == LaunchMode::kTwice)
    TS_RETURN_IF_ERROR(Execute(handle, pointers, bindings.workspace));
  return Execute(handle, pointers, bindings.workspace);
}

absl::StatusOr<CudaGraph> Executable::Record(cudnnHandle_t handle,
                                             const Bindings& bindings) const {
  TS_RETURN_IF_ERROR(transfer_error_);
  const Pointers pointers = PointersOf(bindings);
  cudaGraph_t graph = nullptr;
  const absl::Status made =
      launch_ == LaunchMode::kCapture || launch_ == LaunchMode::kOrphan
          ? Capture(handle, pointers, bindings.workspace, graph)
          : Populate(handle, pointers, bindings.workspace, graph);
  CudaGraph owned(graph, Cudart().destroy_graph);
  TS_RETURN_IF_ERROR(made);
  return owned;
}

absl::Status Executable::Execute(cudnnHandle_t handle, Pointers pointers,
                                 void* workspace) const {
  return CallFrontendLaunch("execute", [&] {
    if (index_ == kFrontendsChoice)
      return graph_->execute(handle, pointers, workspace);
    return graph_->execute_plan_at_index(handle, pointers, workspace, index_,
                                         override_uids_, overrides_.dims,
                                         overrides_.strides);
  });
}

absl::Status Executable::Capture(cudnnHandle_t handle, const Pointers& pointers,
                                 void* workspace, cudaGraph_t& captured) const {
  // The capture mode is relaxed because a plan's first run may load its
  // kernels, which the stricter modes forbid.
  TS_RETURN_IF_ERROR(CudaStep(
      "cudaStreamBeginCapture",
      Cudart().begin_capture(StreamOf(handle), cudaStreamCaptureModeRelaxed)));
  absl::Status status = Execute(handle, pointers, workspace);
  status.Update(CudaStep("cudaStreamEndCapture",
                         Cudart().end_capture(StreamOf(handle), &captured)));
  return status;
}

absl::Status Executable::Populate(cudnnHandle_t handle, Pointers pointers,
                                  void* workspace,
                                  cudaGraph_t& populated) const {
  TS_RETURN_IF_ERROR(
      CudaStep("cudaGraphCreate", Cudart().create_graph(&populated, 0)));
  Pointers first = pointers;
  for (int64_t uid : device_uids_) first[uid] = placeholder_buffer_.get();
  TS_RETURN_IF_ERROR(CallFrontendLaunch("populate_cuda_graph", [&] {
    return graph_->populate_cuda_graph(
        handle, first,
        placeholder_buffer_ ? placeholder_buffer_.get() : workspace, populated);
  }));
  if (placeholder_buffer_ == nullptr) return absl::OkStatus();
  return CallFrontendLaunch("update_cuda_graph", [&] {
    return graph_->update_cuda_graph(handle, pointers, workspace, populated);
  });
}

}  // namespace tensorsift::cudnn

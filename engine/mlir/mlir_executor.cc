// The executor for MLIR. It writes a graph of mma ops as a kernel, compiles it,
// and runs it on guarded memory.

#include "engine/mlir/mlir_executor.h"

#include <map>
#include <string>
#include <utility>
#include <vector>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "engine/device/gpu.h"
#include "engine/device/runner.h"
#include "engine/graph/layout.h"
#include "engine/graph/status_macros.h"
#include "engine/graph/validator.h"
#include "engine/mlir/lanes.h"

namespace tensorsift::mlir {
namespace {

// Returns kDeclined, with the reason, if a valid graph cannot be written as a
// plain sequence of mma instructions.
absl::Status CheckExpressible(const Topology& topology) {
  if (topology.graph().usage != Usage())
    return {kDeclined, "the ways of use are cuDNN's alone"};
  for (const Tensor& tensor : topology.graph().tensors) {
    if (topology.RoleOf(tensor) != Role::kVirtual &&
        !IsPacked(tensor, RowMajor(2)))
      return {kDeclined,
              absl::StrCat("lanes are filled from packed rows, which '",
                           tensor.name, "' lacks")};
  }
  std::map<const Tensor*, const Node*> producers;
  for (const Node& node : topology.nodes()) {
    for (MmaPart part : {MmaPart::kA, MmaPart::kB}) {
      const auto producer = producers.find(&MatrixOf(node, part));
      if (producer != producers.end() &&
          (node.op->Get("sparse", false) ||
           LaneOrder(*producer->second, MmaPart::kD) != LaneOrder(node, part) ||
           FragmentOf(*producer->second, MmaPart::kD) !=
               FragmentOf(node, part)))
        return {kDeclined,
                absl::StrCat(node.Label(), " needs '", producer->first->name,
                             "' in other lanes than hold it")};
    }
    producers[node.out[0]] = &node;
  }
  return absl::OkStatus();
}

// Adds the detail to an error of MLIR's verifier. MLIR's diagnostics have no
// codes, so this is the one place that reads their text.
absl::Status WithVerifierDetail(const absl::Status& status) {
  const bool is_about_shape =
      absl::StrContains(status.message(), "warp-wide") ||
      absl::StrContains(status.message(), "to be shaped");
  return is_about_shape ? WithDetail(status, Detail::kOperandShape) : status;
}

// Presents the kernel's per-lane arguments as a graph of byte tensors, so that
// they get guard pages like any other buffer.
class LaneBuffers {
 public:
  LaneBuffers(const Topology& topology, const std::vector<Round>& rounds)
      : topology_(&topology), arguments_(ArgumentsOf(topology)) {
    graph_.tensors.resize(arguments_.size());
    for (const Round& round : rounds) {
      Round& spread =
          rounds_.emplace_back(Round{.placement = round.placement,
                                     .workspace_poison = round.workspace_poison,
                                     .on_side_stream = round.on_side_stream});
      // The buffers keep the round's order, so that the outputs come back in
      // that order too.
      for (const BufferImage& buffer : round.buffers) {
        for (int i = 0; i < std::ssize(arguments_); ++i) {
          if (MatrixIndex(i) != buffer.tensor) continue;
          const auto [node, part] = arguments_[i];
          spread.buffers.push_back(
              {i, Spread(*node, part, buffer.bytes), buffer.poison});
          graph_.tensors[i] = {.type = DataType::kU8,
                               .dim = {std::ssize(spread.buffers.back().bytes)},
                               .stride = {1},
                               .output = part == MmaPart::kD};
        }
      }
    }
  }

  const Graph& graph() const { return graph_; }
  const std::vector<Round>& rounds() const { return rounds_; }

  // Converts a result from per-lane arguments back to the graph's matrices.
  void Restore(RoundResult& result) const {
    auto output = result.outputs.begin();
    for (const BufferImage& buffer : rounds_.front().buffers) {
      if (!graph_.tensors[buffer.tensor].output) continue;
      *output = Gather(*arguments_[buffer.tensor].node, *output);
      ++output;
    }
    for (StrayWrite& write : result.stray_writes) {
      if (write.tensor != StrayWrite::NumberOf(Space::kWorkspace))
        write.tensor = MatrixIndex(write.tensor);
    }
  }

 private:
  int MatrixIndex(int argument) const {
    return topology_->IndexOf(
        MatrixOf(*arguments_[argument].node, arguments_[argument].part));
  }

  const Topology* topology_;
  std::vector<KernelArgument> arguments_;
  Graph graph_;
  std::vector<Round> rounds_;
};

class MlirExecutor : public Executor {
 public:
  MlirExecutor(std::unique_ptr<Compiler> compiler,
               std::unique_ptr<device::Gpu> gpu)
      : compiler_(std::move(compiler)), gpu_(std::move(gpu)) {
    compiler_->Describe(environment_);
    if (gpu_ == nullptr) return;
    environment_.gpu = gpu_->name();
    environment_.gpu_is_exclusive = gpu_->is_exclusive();
    runner_ = std::make_unique<device::Runner>(*gpu_);
  }

  const Environment& environment() const override { return environment_; }

  Library library() const override { return Library::kMlir; }

  absl::StatusOr<std::vector<PlanOffer>> Plan(const Graph& graph,
                                              Api /*api*/) override {
    ptx_.clear();
    kernels_.clear();
    topology_.reset();
    graph_ = graph;
    const Topology& topology =
        *(topology_ = std::make_unique<Topology>(graph_));
    if (!CanWriteInstructions(topology))
      return absl::Status(kDeclined, "MLIR is given mma ops alone");
    if (!FindViolation(topology))
      TS_RETURN_IF_ERROR(CheckExpressible(topology));
    source_ =
        WriteKernel(topology, kVerifierStage, environment_.mlir_shape_is_array);
    TS_RETURN_IF_ERROR(WithVerifierDetail(compiler_->Verify(source_)));
    std::vector<PlanOffer> offers;
    for (const std::string& stage : compiler_->PtxStages())
      offers.push_back({stage, /*runtime_compiled=*/true});
    return offers;
  }

  absl::StatusOr<BuiltPlan> Build(const std::string& plan) override {
    if (topology_ == nullptr)
      return absl::InternalError("building needs a planned graph");
    if (plan == kNvvmStage) {
      TS_RETURN_IF_ERROR(compiler_->LowerToNvvm(source_));
    } else if (!ptx_.contains(plan)) {
      TS_ASSIGN_OR_RETURN(
          std::string ptx,
          compiler_->EmitPtx(
              WriteKernel(*topology_, plan, environment_.mlir_shape_is_array)));
      ptx_[plan] = std::move(ptx);
    }
    return BuiltPlan{{.tensor_core = true, .mma_instruction = true}};
  }

  absl::StatusOr<std::vector<PlanResult>> Execute(
      const std::vector<std::string>& plans,
      const std::vector<Round>& rounds) override {
    if (runner_ == nullptr) return absl::InternalError("executing needs a GPU");
    for (const std::string& plan : plans) {
      if (kernels_.contains(plan)) continue;
      TS_RETURN_IF_ERROR(Build(plan).status());
      TS_ASSIGN_OR_RETURN(kernels_[plan],
                          gpu_->LoadKernel(ptx_.at(plan), kKernelName));
    }
    const LaneBuffers lanes(*topology_, rounds);
    TS_ASSIGN_OR_RETURN(
        std::vector<PlanResult> results,
        runner_->Run(lanes.graph(), std::vector<BuiltPlan>(plans.size()),
                     lanes.rounds(),
                     [&](size_t plan, const Bindings& bindings) {
                       return gpu_->Launch(kernels_.at(plans[plan]), kWarpLanes,
                                           bindings.tensors);
                     }));
    for (PlanResult& result : results) {
      for (RoundResult& round : result.rounds) lanes.Restore(round);
    }
    return results;
  }

 private:
  std::unique_ptr<Compiler> compiler_;
  std::unique_ptr<device::Gpu> gpu_;
  std::unique_ptr<device::Runner> runner_;
  Environment environment_;
  Graph graph_;
  std::unique_ptr<Topology> topology_;
  KernelSource source_;
  std::map<std::string, std::string> ptx_;
  std::map<std::string, device::Gpu::Kernel> kernels_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Executor>> OpenMlirExecutor(
    std::unique_ptr<Compiler> compiler) {
  absl::StatusOr<std::unique_ptr<device::Gpu>> gpu = device::Gpu::Open();
  if (!gpu.ok() && !absl::IsNotFound(gpu.status())) return gpu.status();
  return std::make_unique<MlirExecutor>(std::move(compiler),
                                        gpu.ok() ? *std::move(gpu) : nullptr);
}

}  // namespace tensorsift::mlir

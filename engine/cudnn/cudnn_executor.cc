// The executor for cuDNN. It owns the GPU and the cuDNN handle, and makes sure
// that a broken installation is not mistaken for cuDNN's refusal of a graph.

#include "engine/cudnn/cudnn_executor.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdlib>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <absl/strings/str_cat.h>

#include "engine/cudnn/cuda_runtime.h"
#include "engine/cudnn/libraries.h"
#include "engine/cudnn/plans.h"
#include "engine/cudnn/silenced_logs.h"
#include "engine/device/contention.h"
#include "engine/device/gpu.h"
#include "engine/device/kernel_names.h"
#include "engine/device/kernel_time.h"
#include "engine/device/launcher.h"
#include "engine/device/runner.h"
#include "engine/graph/status_macros.h"

namespace tensorsift::cudnn {
namespace {

// Returns the result unchanged, unless parts of two cuDNN releases have been
// loaded. A result from such a mixture says nothing about either release.
template <typename Result>
Result FailIfReleasesAreMixed(Result result) {
  TS_RETURN_IF_ERROR(LoadedCudnnFolder().status());
  return result;
}

// The furthest step at which this cuDNN has succeeded with any graph.
enum class Step : uint8_t { kNone, kPlan, kBuild };

// Without a GPU, cuDNN compiles a plan's kernel and then fails to load it.
// Returns whether a build got at least that far.
bool HasCompiled(const absl::Status& build) {
  return build.ok() || DetailOf(build) == Detail::kExecutionFailed;
}

// Takes a plain addition, which every release supports, as far as the given
// step. Without a handle there is no GPU, so building only compiles.
absl::Status TryControlGraph(cudnnHandle_t handle, Step step) {
  const auto tensor = [](const char* name, bool is_output) {
    return Tensor{.name = name,
                  .dim = {1, 4, 8},
                  .stride = {32, 8, 1},
                  .output = is_output};
  };
  const Graph sum{{tensor("a", false), tensor("b", false), tensor("y", true)},
                  {{.name = "add", .in = {"a", "b"}, .out = {"y"}}}};
  const SilencedLogs silence;
  TS_ASSIGN_OR_RETURN(const auto plans, PlanWithFrontend(sum, handle));
  if (step == Step::kPlan) return absl::OkStatus();
  absl::Status status;
  for (const PlanOffer& offer : plans->offers()) {
    status = plans->Build(offer.name).status();
    if (handle == nullptr ? HasCompiled(status) : status.ok())
      return absl::OkStatus();
  }
  return status;
}

// A handle of cuDNN, and the stream that was last set on it.
struct Lane {
  absl::Status Open() {
    if (handle != nullptr) return absl::OkStatus();
    const cudnnStatus_t status = cudnnCreate(&handle);
    if (status != CUDNN_STATUS_SUCCESS) {
      return absl::InternalError(
          absl::StrCat("cuDNN did not start: ", cudnnGetErrorString(status)));
    }
    release = device::Release([this] { cudnnDestroy(handle); });
    return absl::OkStatus();
  }

  absl::Status Use(CUstream wanted) {
    if (std::exchange(stream, wanted) != wanted &&
        cudnnSetStream(handle, stream) != CUDNN_STATUS_SUCCESS)
      return absl::InternalError("cuDNN did not take the stream");
    return absl::OkStatus();
  }

  cudnnHandle_t handle = nullptr;
  CUstream stream = nullptr;
  device::Release release;
};

class CudnnExecutor : public Executor, public device::Launcher {
 public:
  absl::Status Open(DeviceUse use) {
    if (use != DeviceUse::kProfileOnly) {
      absl::StatusOr<std::unique_ptr<device::Gpu>> gpu = device::Gpu::Open();
      if (gpu.ok()) {
        gpu_ = *std::move(gpu);
      } else if (!absl::IsNotFound(gpu.status())) {
        return gpu.status();
      }
    }
    TS_RETURN_IF_ERROR(device::EnsureDriverIsLoadable());
    TS_ASSIGN_OR_RETURN(environment_, DescribeLibraries());
    environment_.frontend = FrontendVersion();
    // Newer frontends ask for the runtime by this name, if it is set.
    setenv("CUDNN_FRONTEND_CUDART_LIB_NAME", Cudart().name.c_str(),
           /*replace=*/1);
    if (gpu_ == nullptr) {
      if (use == DeviceUse::kProfileOnly ||
          !absl::NullSafeStringView(std::getenv(kNoCompileVariable)).empty())
        compiler_ = absl::Status(kDeclined, "only planning was asked for");
      const GpuProfile& profile = PlanningProfile();
      environment_.sm = profile.sm;
      environment_.planned_for = absl::StrCat(
          profile.name, profile.is_measured ? "" : " (from published figures)");
      return absl::OkStatus();
    }
    if (use == DeviceUse::kGpuNamingKernels) ListenForKernels();
    return OpenHandle();
  }

  const Environment& environment() const override { return environment_; }

  absl::StatusOr<std::vector<PlanOffer>> Plan(const Graph& graph,
                                              Api api) override {
    planned_.reset();
    graph_ = graph;
    TS_ASSIGN_OR_RETURN(
        planned_, ConfirmRefusal(MakePlans(graph_, api, lanes_.front().handle),
                                 Step::kPlan));
    return planned_->offers();
  }

  absl::StatusOr<BuiltPlan> Build(const std::string& plan) override {
    if (planned_ == nullptr)
      return absl::InternalError("building needs a planned graph");
    if (gpu_ == nullptr) return Compile(plan);
    absl::StatusOr<BuiltPlan> built = planned_->Build(plan);
    if (built.ok())
      TS_RETURN_IF_ERROR(
          contention_->CheckPossible(graph_, built->workspace_bytes));
    // Most graphs have some plan that does not build, so a failure puts the
    // installation in doubt only when the last offered plan fails too.
    const bool tests_the_installation =
        built.ok() || plan == planned_->offers().back().name;
    return tests_the_installation
               ? ConfirmRefusal(std::move(built), Step::kBuild)
               : FailIfReleasesAreMixed(std::move(built));
  }

  absl::StatusOr<std::vector<PlanResult>> Execute(
      const std::vector<std::string>& plans,
      const std::vector<Round>& rounds) override {
    std::vector<BuiltPlan> built;
    for (const std::string& plan : plans) {
      TS_ASSIGN_OR_RETURN(built.emplace_back(), Build(plan));
    }
    if (runner_ == nullptr) return absl::InternalError("executing needs a GPU");
    std::vector<std::set<std::string>> kernels(plans.size());
    TS_ASSIGN_OR_RETURN(
        std::vector<PlanResult> results,
        runner_->Run(graph_, built, rounds,
                     [&](size_t plan, const Bindings& bindings) {
                       return Launch(plans[plan], bindings, kernels[plan]);
                     }));
    for (size_t plan = 0; plan < plans.size(); ++plan)
      results[plan].kernels.assign(kernels[plan].begin(), kernels[plan].end());
    return results;
  }

  device::Launcher* launcher() override {
    return gpu_ == nullptr ? nullptr : this;
  }
  device::Device& device() override { return *gpu_; }
  device::Runner& runner() override { return *runner_; }

  absl::Status Launch(const std::string& plan, const Bindings& bindings,
                      std::set<std::string>& kernels) override {
    // An error that an earlier plan left behind would be blamed on this one.
    Cudart().get_last_error();
    int64_t workspace_bytes = 0;
    if (HasContention(graph_.usage.launch)) {
      TS_ASSIGN_OR_RETURN(const BuiltPlan built, planned_->Build(plan));
      workspace_bytes = built.workspace_bytes;
      for (Lane& lane : lanes_) TS_RETURN_IF_ERROR(lane.Open());
    }
    const auto launch_on = [&](int lane, CUstream stream,
                               const Bindings& bound) {
      TS_RETURN_IF_ERROR(lanes_.at(lane).Use(stream));
      const auto launch = [&] {
        return planned_->Launch(plan, lanes_.at(lane).handle, bound);
      };
      return kernel_names_ == nullptr || lane > 0
                 ? launch()
                 : kernel_names_->Record(launch, kernels);
    };
    return FailIfReleasesAreMixed(
        contention_->Launch(graph_, workspace_bytes, bindings, launch_on));
  }

  absl::StatusOr<absl::Duration> KernelTime(
      absl::FunctionRef<absl::Status()> launch) override {
    return device::MeasureKernelTime(Cudart().version / 1000, [&] {
      TS_RETURN_IF_ERROR(launch());
      return gpu_->Synchronize();
    });
  }

 private:
  // Compiles the plan's kernel for the GPU profile. A cuDNN that cannot compile
  // a plain addition here would otherwise seem to fail on every graph.
  absl::StatusOr<BuiltPlan> Compile(const std::string& plan) {
    if (!compiler_) compiler_ = TryControlGraph(nullptr, Step::kBuild);
    if (!compiler_->ok())
      return WithDetail({kDeclined, absl::StrCat("no kernel is compiled here (",
                                                 compiler_->message(), ")")},
                        Detail::kNotCompiled);
    absl::Status built = FailIfReleasesAreMixed(planned_->Build(plan).status());
    if (HasCompiled(built)) return BuiltPlan();
    return built;
  }

  // Turns a refusal into a harness error if cuDNN also fails a plain addition
  // at this step. A cuDNN that lacks a part, or cannot reach CUDA, refuses
  // every graph.
  template <typename Result>
  Result ConfirmRefusal(Result result, Step step) {
    // The addition goes through the graph API, and says nothing of the others.
    if (graph_.api == Api::kLegacy)
      return FailIfReleasesAreMixed(std::move(result));
    if (result.ok())
      furthest_working_step_ = std::max(furthest_working_step_, step);
    if (result.status().code() == kDeclined && furthest_working_step_ < step) {
      if (const absl::Status control =
              TryControlGraph(lanes_.front().handle, step);
          !control.ok())
        return absl::InternalError(
            absl::StrCat("cuDNN does not work here, since it fails a plain "
                         "addition that every release supports (",
                         control.message(), ")"));
      furthest_working_step_ = step;
    }
    return FailIfReleasesAreMixed(std::move(result));
  }

  void ListenForKernels() {
    if (auto opened = device::KernelNames::Open(Cudart().version / 1000);
        opened.ok()) {
      kernel_names_ = *std::move(opened);
    } else {
      environment_.warnings.push_back(absl::StrCat(
          "kernels are not counted as coverage: ", opened.status().message()));
    }
  }

  absl::Status OpenHandle() {
    if (const cudaError_t error = Cudart().free(nullptr);
        error != cudaSuccess) {
      return absl::InternalError(
          absl::StrCat("the runtime of CUDA ", environment_.cuda,
                       " does not start on this driver, which is for CUDA ",
                       CudaVersionText(gpu_->driver_version()), ": ",
                       Cudart().get_error_name(error)));
    }
    TS_RETURN_IF_ERROR(lanes_.front().Open());
    contention_.emplace(*gpu_);
    runner_ = std::make_unique<device::Runner>(*gpu_);
    environment_.sm = gpu_->sm();
    environment_.gpu = gpu_->name();
    environment_.gpu_is_exclusive = gpu_->is_exclusive();
    environment_.driver = CudaVersionText(gpu_->driver_version());
    return absl::OkStatus();
  }

  Environment environment_;
  std::unique_ptr<device::Gpu> gpu_;
  // Null unless the names of launched kernels are recorded.
  std::unique_ptr<device::KernelNames> kernel_names_;
  std::unique_ptr<device::Runner> runner_;
  std::optional<device::Contention> contention_;
  // The first lane plans and builds. The others serve Contention's rivals.
  std::array<Lane, 1 + device::Contention::kRivals> lanes_;
  Graph graph_;
  std::unique_ptr<Plans> planned_;
  Step furthest_working_step_ = Step::kNone;
  // Without a GPU, whether kernels are compiled. Empty until that is known.
  std::optional<absl::Status> compiler_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Executor>> OpenCudnnExecutor(DeviceUse use) {
  auto executor = std::make_unique<CudnnExecutor>();
  TS_RETURN_IF_ERROR(executor->Open(use));
  return executor;
}

std::string LibraryVersions() {
  return absl::StrCat(FrontendVersion(), " ", VersionText(cudnnGetVersion()),
                      " ", CudaMajorOfCudnn());
}

}  // namespace tensorsift::cudnn

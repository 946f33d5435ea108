#include "engine/cudnn/cudnn_engine.h"

#include <cstddef>
#include <cstdlib>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <absl/strings/str_cat.h>

#include "engine/cudnn/libraries.h"
#include "engine/cudnn/plans.h"
#include "engine/device/gpu.h"
#include "engine/device/kernel_names.h"
#include "engine/device/launcher.h"
#include "engine/device/runner.h"
#include "engine/graph/status_macros.h"

namespace tensorsift {
namespace {

// What a mixture of two releases does says nothing about either.
template <typename Result>
Result OfOneRelease(Result result) {
  TS_RETURN_IF_ERROR(LoadedCudnnFolder().status());
  return result;
}

class CudnnEngine : public Engine, public Launcher {
 public:
  absl::Status Open(DeviceUse use) {
    // Or else the frontend would take an older CUDA that is installed too.
    setenv("CUDNN_FRONTEND_CUDART_LIB_NAME",
           absl::StrCat("libcudart.so.", CUDART_VERSION / 1000).c_str(), 0);
    if (use != DeviceUse::kProfileOnly && ChosenGpuProfile() == nullptr) {
      absl::StatusOr<std::unique_ptr<Gpu>> gpu = Gpu::Open();
      if (gpu.ok()) {
        gpu_ = *std::move(gpu);
      } else if (!absl::IsNotFound(gpu.status())) {
        return gpu.status();
      }
    }
    TS_RETURN_IF_ERROR(EnsureDriverIsLoadable());
    TS_ASSIGN_OR_RETURN(environment_, DescribeLibraries());
    environment_.frontend = FrontendVersion();
    if (gpu_ == nullptr) {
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
                                              Route route) override {
    planned_.reset();
    graph_ = graph;
    TS_ASSIGN_OR_RETURN(planned_,
                        OfOneRelease(MakePlans(graph_, route, handle_)));
    return planned_->offers();
  }

  absl::StatusOr<BuiltPlan> Build(const std::string& plan) override {
    if (planned_ == nullptr || gpu_ == nullptr)
      return absl::InternalError("building needs a GPU and a planned graph");
    return OfOneRelease(planned_->Build(plan));
  }

  absl::StatusOr<std::vector<PlanResult>> Execute(
      const std::vector<std::string>& plans,
      const std::vector<Round>& rounds) override {
    std::vector<int64_t> workspace_bytes;
    for (const std::string& plan : plans) {
      TS_ASSIGN_OR_RETURN(const BuiltPlan built, Build(plan));
      workspace_bytes.push_back(built.workspace_bytes);
    }
    if (runner_ == nullptr) return absl::InternalError("executing needs a GPU");
    std::vector<std::set<std::string>> kernels(plans.size());
    TS_ASSIGN_OR_RETURN(
        std::vector<PlanResult> results,
        runner_->Run(graph_, workspace_bytes, rounds,
                     [&](size_t plan, const Bindings& bindings) {
                       return Launch(plans[plan], bindings, kernels[plan]);
                     }));
    for (size_t plan = 0; plan < plans.size(); ++plan)
      results[plan].kernels.assign(kernels[plan].begin(), kernels[plan].end());
    return results;
  }

  Launcher* launcher() override { return gpu_ == nullptr ? nullptr : this; }
  Device& device() override { return *gpu_; }
  Runner& runner() override { return *runner_; }

  absl::Status Launch(const std::string& plan, const Bindings& bindings,
                      std::set<std::string>& kernels) override {
    // An error that an earlier plan left behind would be blamed on this one.
    cudaGetLastError();
    if (std::exchange(stream_, gpu_->stream()) != gpu_->stream() &&
        cudnnSetStream(handle_, stream_) != CUDNN_STATUS_SUCCESS)
      return absl::InternalError("cuDNN did not take the stream");
    const auto launch = [&] {
      return OfOneRelease(planned_->Launch(plan, handle_, bindings));
    };
    return kernel_names_ == nullptr ? launch()
                                    : kernel_names_->Record(launch, kernels);
  }

 private:
  void ListenForKernels() {
    if (auto opened = KernelNames::Open(); opened.ok()) {
      kernel_names_ = *std::move(opened);
    } else {
      environment_.warnings.push_back(absl::StrCat(
          "kernels are not counted as coverage: ", opened.status().message()));
    }
  }

  absl::Status OpenHandle() {
    const cudnnStatus_t status = cudnnCreate(&handle_);
    if (status != CUDNN_STATUS_SUCCESS) {
      return absl::InternalError(
          absl::StrCat("cuDNN did not start: ", cudnnGetErrorString(status)));
    }
    release_handle_ = Release([this] { cudnnDestroy(handle_); });
    runner_ = std::make_unique<Runner>(*gpu_);
    environment_.sm = gpu_->sm();
    environment_.gpu = gpu_->name();
    environment_.driver = CudaVersionText(gpu_->driver_version());
    return absl::OkStatus();
  }

  Environment environment_;
  std::unique_ptr<Gpu> gpu_;
  std::unique_ptr<KernelNames> kernel_names_;  // May be null.
  std::unique_ptr<Runner> runner_;
  cudnnHandle_t handle_ = nullptr;
  CUstream stream_ = nullptr;  // The handle's.
  Release release_handle_;
  Graph graph_;
  std::unique_ptr<Plans> planned_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Engine>> OpenCudnnEngine(DeviceUse use) {
  auto engine = std::make_unique<CudnnEngine>();
  TS_RETURN_IF_ERROR(engine->Open(use));
  return engine;
}

std::string FrontendAndCudnnVersions() {
  const size_t version = cudnnGetVersion();
  return absl::StrCat(FrontendVersion(), " ", version / 10000, ".",
                      version / 100 % 100, ".", version % 100);
}

}  // namespace tensorsift

// Implements the self-test's executor, which makes each defect out of plain
// copies on the GPU.

#include "fuzz/worker/self_test.h"

#include <unistd.h>

#include <csignal>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "engine/device/gpu.h"
#include "engine/device/launcher.h"
#include "engine/graph/status_macros.h"

namespace tensorsift::worker {

namespace {

class SelfTestExecutor : public Executor, public device::Launcher {
 public:
  SelfTestExecutor(Defect defect, std::unique_ptr<device::Gpu> gpu)
      : defect_(defect), gpu_(std::move(gpu)) {
    if (gpu_ == nullptr) return;
    environment_.gpu = gpu_->name();
    runner_ = std::make_unique<device::Runner>(*gpu_);
  }

  const Environment& environment() const override { return environment_; }

  absl::StatusOr<std::vector<PlanOffer>> Plan(const Graph& graph,
                                              Api /*api*/) override {
    if (defect_ == Defect::kCrash) raise(SIGSEGV);
    if (defect_ == Defect::kHang) pause();
    graph_ = graph;
    return std::vector<PlanOffer>{{.name = "copy"}};
  }

  absl::StatusOr<BuiltPlan> Build(const std::string& /*plan*/) override {
    return BuiltPlan();
  }

  absl::StatusOr<std::vector<PlanResult>> Execute(
      const std::vector<std::string>& /*plans*/,
      const std::vector<Round>& rounds) override {
    std::set<std::string> kernels;
    return runner_->Run(graph_, {BuiltPlan()}, rounds,
                        [&](size_t /*plan*/, const Bindings& bindings) {
                          return Launch("", bindings, kernels);
                        });
  }

  device::Launcher* launcher() override {
    return gpu_ == nullptr ? nullptr : this;
  }
  device::Device& device() override { return *gpu_; }
  device::Runner& runner() override { return *runner_; }
  absl::Status Launch(const std::string& /*plan*/, const Bindings& bindings,
                      std::set<std::string>& /*kernels*/) override {
    auto* x = static_cast<float*>(bindings.tensors[0]);
    auto* y = static_cast<float*>(bindings.tensors[1]);
    const int64_t count = graph_.tensors[0].dim[0];
    // The real copy overwrites the result of these two stray reads, so only a
    // guard page can detect them.
    if (defect_ == Defect::kReadPastEnd)
      TS_RETURN_IF_ERROR(gpu_->CopyElement(x + count, y));
    if (defect_ == Defect::kReadBeforeStart)
      TS_RETURN_IF_ERROR(gpu_->CopyElement(x - 1, y));
    const int64_t spoilt = SelfTestElement(count);
    const int64_t next =
        defect_ == Defect::kUnwrittenElement || defect_ == Defect::kWrongStream
            ? spoilt + 1
            : spoilt;
    TS_RETURN_IF_ERROR(gpu_->Copy(y, x, spoilt * sizeof(float)));
    TS_RETURN_IF_ERROR(
        gpu_->Copy(y + next, x + next, (count - next) * sizeof(float)));
    if (defect_ == Defect::kWritePastEnd)
      return gpu_->CopyElement(x, y + count);
    if (defect_ == Defect::kWrongStream)
      return gpu_->CopyElement(x + spoilt, y + spoilt,
                               /*on_legacy_stream=*/true);
    if (defect_ == Defect::kWriteToInput) return gpu_->CopyElement(x, x + 1);
    if (defect_ == Defect::kWrongElement)
      return gpu_->CopyElement(x, y + spoilt);
    return absl::OkStatus();
  }

 private:
  Defect defect_;
  std::unique_ptr<device::Gpu> gpu_;
  std::unique_ptr<device::Runner> runner_;
  Environment environment_;
  Graph graph_;
};

}  // namespace

ExecutorOr OpenSelfTestExecutor(Defect defect) {
  std::unique_ptr<device::Gpu> gpu;
  if (defect != Defect::kCrash && defect != Defect::kHang) {
    TS_ASSIGN_OR_RETURN(gpu, device::Gpu::Open());
  }
  return std::make_unique<SelfTestExecutor>(defect, std::move(gpu));
}

}  // namespace tensorsift::worker

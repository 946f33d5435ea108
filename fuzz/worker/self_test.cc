#include "fuzz/worker/self_test.h"

#include <unistd.h>

#include <csignal>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "engine/device/gpu.h"
#include "engine/device/runner.h"
#include "engine/graph/status_macros.h"

namespace tensorsift {

namespace {

class SelfTestEngine : public Engine {
 public:
  SelfTestEngine(Defect defect, std::unique_ptr<Gpu> gpu)
      : defect_(defect), gpu_(std::move(gpu)) {
    if (gpu_ != nullptr) environment_.gpu = gpu_->name();
  }

  const Environment& environment() const override { return environment_; }

  absl::StatusOr<std::vector<PlanOffer>> Plan(const Graph& graph,
                                              Route /*route*/) override {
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
    return Runner(*gpu_).Run(
        graph_, {0}, rounds, [this](size_t /*plan*/, const Bindings& bindings) {
          return Copy(static_cast<float*>(bindings.tensors[0]),
                      static_cast<float*>(bindings.tensors[1]));
        });
  }

 private:
  absl::Status Copy(float* x, float* y) {
    const int64_t count = graph_.tensors[0].dim[0];
    // The copy overwrites what these two read, so only a guard page sees them.
    if (defect_ == Defect::kReadPastEnd)
      TS_RETURN_IF_ERROR(gpu_->CopyElement(x + count, y));
    if (defect_ == Defect::kReadBeforeStart)
      TS_RETURN_IF_ERROR(gpu_->CopyElement(x - 1, y));
    for (int64_t i = defect_ == Defect::kUnwrittenElement ? 1 : 0; i < count;
         ++i)
      TS_RETURN_IF_ERROR(gpu_->CopyElement(x + i, y + i));
    if (defect_ == Defect::kWritePastEnd)
      return gpu_->CopyElement(x, y + count);
    if (defect_ == Defect::kWriteToInput) return gpu_->CopyElement(x, x + 1);
    if (defect_ == Defect::kWrongElement) return gpu_->CopyElement(x, y + 1);
    return absl::OkStatus();
  }

  Defect defect_;
  std::unique_ptr<Gpu> gpu_;
  Environment environment_;
  Graph graph_;
};

}  // namespace

EngineOr OpenSelfTestEngine(Defect defect) {
  std::unique_ptr<Gpu> gpu;
  if (defect < Defect::kCrash) {
    TS_ASSIGN_OR_RETURN(gpu, Gpu::Open());
  }
  return std::make_unique<SelfTestEngine>(defect, std::move(gpu));
}

}  // namespace tensorsift

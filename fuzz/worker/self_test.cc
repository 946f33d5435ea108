// Implements the self-test's executor, which makes each defect out of plain
// copies on the GPU.

#include "fuzz/worker/self_test.h"

#include <unistd.h>

#include <atomic>
#include <bit>
#include <csignal>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <absl/time/clock.h>

#include "engine/device/contention.h"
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
    contention_.emplace(*gpu_);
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
    TS_RETURN_IF_ERROR(contention_->CheckPossible(graph_, 0));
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
    if (defect_ < Defect::kSharesDeviceMemory) return CopyBadly(bindings);
    if (shared_word_ == nullptr) {
      TS_ASSIGN_OR_RETURN(shared_word_, gpu_->AllocatePlain(sizeof(float)));
    }
    return contention_->Launch(
        graph_, 0, bindings,
        [this](int lane, CUstream stream, const Bindings& bound) {
          return CopyUnsafely(lane, stream, bound);
        });
  }

 private:
  absl::Status CopyBadly(const Bindings& bindings) {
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

  // Makes a copy that is right as long as it has the GPU to itself.
  absl::Status CopyUnsafely(int lane, CUstream stream,
                            const Bindings& bindings) {
    const int64_t count = graph_.tensors[0].dim[0];
    const int64_t spoilt = SelfTestElement(count);
    const float* x = static_cast<float*>(bindings.tensors[0]);
    auto* y = static_cast<float*>(bindings.tensors[1]);
    auto* word = reinterpret_cast<float*>(shared_word_->data());
    const device::Driver& driver = gpu_->driver();
    const auto copy = [&](float* to, const float* from, int64_t elements) {
      return driver.Check(
          driver.cuMemcpyAsync(std::bit_cast<CUdeviceptr>(to),
                               std::bit_cast<CUdeviceptr>(from),
                               elements * sizeof(float), stream),
          "copy a vector");
    };
    const float* source = x + spoilt;
    float* target = y + spoilt;
    const auto pointer_to = [](const auto& argument) {
      return static_cast<const void*>(&argument);
    };
    if (defect_ == Defect::kReadsEarly)
      TS_RETURN_IF_ERROR(contention_->Enqueue(
          {.name = "CopyEarly",
           .arguments = {pointer_to(source), pointer_to(word)},
           .starts_early = true},
          stream));
    TS_RETURN_IF_ERROR(copy(y, x, count));
    if (defect_ == Defect::kReadsEarly) return copy(target, word, 1);
    if (defect_ == Defect::kSharesHostMemory) {
      last_lane_ = lane;
      absl::SleepFor(absl::Milliseconds(lane == 0 ? 5 : 2));
      return last_lane_ == lane ? absl::OkStatus() : copy(target, x, 1);
    }
    if (defect_ == Defect::kSharesDeviceMemory) {
      // The element waits in a word that every launch overwrites when it ends.
      const int64_t nanoseconds = lane == 0 ? 3'000'000 : 1'000'000;
      TS_RETURN_IF_ERROR(copy(word, source, 1));
      TS_RETURN_IF_ERROR(
          contention_->Enqueue({"Wait", {&nanoseconds}}, stream));
      TS_RETURN_IF_ERROR(copy(target, word, 1));
      return copy(word, x, 1);
    }
    TS_RETURN_IF_ERROR(
        driver.Check(driver.cuMemsetD8Async(std::bit_cast<CUdeviceptr>(word), 0,
                                            sizeof(float), stream),
                     "clear a counter"));
    return contention_->Enqueue(
        {.name = "MeetOrSpoil",
         .arguments = {pointer_to(word), pointer_to(target)},
         .blocks = gpu_->Attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
         .fills_sm = true},
        stream);
  }

  Defect defect_;
  std::unique_ptr<device::Gpu> gpu_;
  std::unique_ptr<device::Runner> runner_;
  std::optional<device::Contention> contention_;
  // The state that all launches of CopyUnsafely share.
  std::unique_ptr<device::Allocation> shared_word_;
  std::atomic<int> last_lane_ = 0;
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

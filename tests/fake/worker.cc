// A worker with a pretend GPU, for the tests alone. It runs the real memory
// checks on host memory. Of its three plans, eng1_k1=1 has the fault that
// FAKE_FAULT names. Faults that outlast a process keep their state in the file
// FAKE_STATE.

#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "engine/device/runner.h"
#include "engine/graph/status_macros.h"
#include "engine/graph/validator.h"
#include "fuzz/system/files.h"
#include "fuzz/worker/server.h"
#include "tests/fake/kernels.h"
#include "tests/fake/mirror.h"

namespace tensorsift {
namespace {

std::string Variable(const char* name, const char* fallback = "") {
  const char* value = std::getenv(name);
  return value == nullptr ? fallback : value;
}

// How often any worker has called this before.
size_t Tick() {
  const size_t count = ReadFile(Variable("FAKE_STATE")).value_or("").size();
  std::ofstream(Variable("FAKE_STATE"), std::ios::app) << '.';
  return count;
}

class HostAllocation : public Allocation {
 public:
  // The slack takes a planted overrun that a guard page would stop.
  explicit HostAllocation(size_t bytes)
      : bytes_(bytes),
        memory_(static_cast<std::byte*>(
                    std::aligned_alloc(256, (bytes / 256 + 2) * 256)),
                std::free) {}
  std::byte* data() const override { return memory_.get(); }
  size_t size() const override { return bytes_; }

 private:
  size_t bytes_;
  std::unique_ptr<std::byte, decltype(&std::free)> memory_;
};

class HostDevice : public Device {
 public:
  AllocationOr AllocateGuarded(size_t bytes) override {
    return AllocatePlain(bytes);
  }
  // Pages that are never touched take no memory.
  AllocationOr AllocateSparse(size_t bytes,
                              const std::vector<Piece>& /*pieces*/) override {
    return AllocatePlain(bytes);
  }
  AllocationOr AllocatePinned(size_t bytes) override {
    return AllocatePlain(bytes);
  }
  AllocationOr AllocatePlain(size_t bytes) override {
    return std::make_unique<HostAllocation>(bytes);
  }
  absl::Status Copy(void* to, const void* from, size_t bytes) override {
    std::memcpy(to, from, bytes);
    return absl::OkStatus();
  }
  absl::Status Fill(const Region* regions, size_t count) override {
    return Sweep(regions, count, [](const Region& region, uint64_t i) {
      region.words[i] = InitialWord(region, i);
    });
  }
  absl::Status Inspect(const Region* regions, size_t count) override {
    return Sweep(regions, count, InspectWord);
  }
  absl::Status Synchronize() override { return absl::OkStatus(); }

 private:
  // Only near the buffer: one core is slow to cover megabytes of red zone.
  template <typename Visit>
  static absl::Status Sweep(const Region* regions, size_t count, Visit visit) {
    constexpr uint64_t kMargin = 64;
    for (const Region& region : std::vector(regions, regions + count)) {
      for (uint64_t i = std::max(region.begin / 8, kMargin) - kMargin;
           i < std::min(region.end / 8 + kMargin, region.word_count); ++i)
        visit(region, i);
    }
    return absl::OkStatus();
  }
};

class FakeEngine : public Engine {
 public:
  const Environment& environment() const override { return environment_; }

  absl::StatusOr<std::vector<PlanOffer>> Plan(const Graph& graph,
                                              Route route) override {
    graph_ = graph;
    const Topology topology(graph_);
    if (route == Route::kTransform)
      return std::vector<PlanOffer>{{"transform"}};
    const bool valid = !Validate(topology);
    if (fault_ == "declines" ||
        (valid ? !FakeSupports(topology) && !MirrorSupports(topology)
               : fault_ != "accepts_invalid"))
      return absl::Status(kDeclined, "the fake has no such kernel");
    ++graphs_;
    return std::vector<PlanOffer>{{"eng0"}, {"eng1_k1=1"}, {"eng2"}};
  }

  absl::StatusOr<BuiltPlan> Build(const std::string& /*plan*/) override {
    return BuiltPlan{.workspace_bytes = 100};
  }

  absl::StatusOr<std::vector<PlanResult>> Execute(
      const std::vector<std::string>& plans,
      const std::vector<Round>& rounds) override {
    const Topology topology(graph_);
    TS_ASSIGN_OR_RETURN(
        std::vector<PlanResult> results,
        runner_.Run(graph_, std::vector<int64_t>(plans.size(), 100), rounds,
                    [&](size_t plan, const Bindings& bindings) {
                      return Launch(topology, bindings,
                                    plans[plan] == "eng1_k1=1" ? fault_ : "");
                    }));
    for (size_t i = 0; i < plans.size(); ++i)
      results[i].kernels = {plans[i] + " on " + graph_.ops.front().name};
    return results;
  }

 private:
  absl::Status Launch(const Topology& topology, const Bindings& bindings,
                      std::string fault) {
    if (std::exchange(stale_error_, fault == "leaves_an_error") || stale_error_)
      return {kDeclined, "CUDNN_STATUS_EXECUTION_FAILED_CUDART"};
    if (fault == "crash") raise(SIGSEGV);
    if (fault == "lacks_cublas") {
      std::fputs("Invalid handle. Cannot load symbol cublasLtCreate\n", stderr);
      std::abort();
    }
    if (fault == "killed") raise(SIGKILL);
    if (fault == "hang" || (fault == "slow_once" && Tick() == 0)) pause();
    if (fault == "gpu_dies") Tick();
    if (fault == "device_fault" || fault == "gpu_dies")
      return {kDeviceFault, "CUDA_ERROR_ILLEGAL_ADDRESS"};
    if (fault == "execute_error") return {kDeclined, "the launch failed"};
    if ((fault == "wrong_once" && Tick() == 0) ||
        (fault == "wrong_after_another" && graphs_ > 1))
      fault = "nan";
    if (FakeSupports(topology)) {
      RunFakeKernel(topology, bindings, fault);
    } else {
      RunMirrorKernel(graph_, bindings, fault);
    }
    return absl::OkStatus();
  }

  const std::string fault_ = Variable("FAKE_FAULT");
  const Environment environment_ = {.gpu = "fake",
                                    .cudnn = Variable("FAKE_VERSION", "9.0.0")};
  HostDevice device_;
  Runner runner_{device_};
  Graph graph_;
  int graphs_ = 0;
  bool stale_error_ = false;
};

EngineOr OpenFake() {
  if (Variable("FAKE_FAULT") == "gpu_dies" &&
      ReadFile(Variable("FAKE_STATE")).ok())
    return absl::InternalError("the GPU does not answer");
  return std::make_unique<FakeEngine>();
}

}  // namespace
}  // namespace tensorsift

int main() { return tensorsift::Serve(tensorsift::OpenFake); }

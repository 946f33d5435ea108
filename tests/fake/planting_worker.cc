// A worker for the tests on a GPU. It runs the real cuDNN, and then spoils the
// output 'y' as the name of the graph's first tensor says: "right", "wrong",
// "unwritten" or "past_end". PLANT_AT is the element's offset in memory.

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <string>
#include <utility>

#include "engine/cudnn/cudnn_executor.h"
#include "engine/device/gpu.h"
#include "engine/device/launcher.h"
#include "engine/graph/layout.h"
#include "engine/graph/status_macros.h"
#include "fuzz/checker/service.h"
#include "oracle/encoding.h"

namespace tensorsift {

namespace {

class PlantingExecutor : public Executor, public device::Launcher {
 public:
  explicit PlantingExecutor(std::unique_ptr<Executor> real)
      : real_(std::move(real)) {}

  const Environment& environment() const override {
    return real_->environment();
  }
  absl::StatusOr<std::vector<PlanOffer>> Plan(const Graph& graph,
                                              Api api) override {
    graph_ = graph;
    return real_->Plan(graph, api);
  }
  absl::StatusOr<BuiltPlan> Build(const std::string& plan) override {
    return real_->Build(plan);
  }
  absl::StatusOr<std::vector<PlanResult>> Execute(
      const std::vector<std::string>& /*plans*/,
      const std::vector<Round>& /*rounds*/) override {
    return absl::InternalError("faults are planted in large graphs only");
  }
  device::Launcher* launcher() override { return this; }
  device::Device& device() override { return real_->launcher()->device(); }
  device::Runner& runner() override { return real_->launcher()->runner(); }

  absl::Status Launch(const std::string& plan, const Bindings& bindings,
                      std::set<std::string>& kernels) override {
    const auto y = std::ranges::find(graph_.tensors, "y", &Tensor::name);
    auto* start =
        static_cast<std::byte*>(bindings.tensors[y - graph_.tensors.begin()]);
    const std::string fault = graph_.tensors.front().name;
    const size_t bytes = ElementBytes(y->type);
    std::byte* element = start + std::stoll(std::getenv("PLANT_AT")) * bytes;
    uint64_t bits = oracle::Encode(-12288, y->type);
    if (fault == "unwritten")
      TS_RETURN_IF_ERROR(device().Copy(&bits, element, bytes));
    TS_RETURN_IF_ERROR(real_->launcher()->Launch(plan, bindings, kernels));
    if (fault == "past_end")
      return static_cast<device::Gpu&>(device()).CopyElement(
          start, start + SpanBytes(*y));
    return fault == "right" ? absl::OkStatus()
                            : device().Copy(element, &bits, bytes);
  }

 private:
  std::unique_ptr<Executor> real_;
  Graph graph_;
};

worker::ExecutorOr OpenPlanting() {
  TS_ASSIGN_OR_RETURN(
      auto real, cudnn::OpenCudnnExecutor(cudnn::DeviceUse::kGpuIfPresent));
  return std::make_unique<PlantingExecutor>(std::move(real));
}

}  // namespace

}  // namespace tensorsift

int main() {
  return tensorsift::checker::ServeWithChecker(tensorsift::OpenPlanting);
}

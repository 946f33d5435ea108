// A worker with a fake GPU, for the tests. It runs the real memory checks on
// host memory, and offers plans in which a fault can be planted.
//
// Its settings come from these environment variables, or from a fake cuDNN: a
// folder whose settings.json, or else its libcudnn.so.9, holds the same names
// as a JSON object.
//
// FAKE_FAULT         the name of the fault to plant
// FAKE_PLANS         the plans on offer; by default eng0,eng1_k1=1,eng2
// FAKE_FAULTY        the plans that have the fault; by default eng1_k1=1
// FAKE_WORKSPACE     the workspace of those plans, in bytes
// FAKE_SLOW          by how many percent those plans take longer than 100 us
// FAKE_UNBUILT       a plan that is offered and then refuses to build
// FAKE_UNCOMPILED    a plan that is offered and then does not compile
// FAKE_STATE         a file that keeps a fault's state between processes
// FAKE_MEMORY        the GPU's memory, in bytes
// FAKE_WRONG_KERNEL  a kernel of the reference to make wrong
// FAKE_EXCLUSIVE     a lock file, with which the GPU admits only one worker
// FAKE_GPU           the GPU's name, or empty for no GPU
// FAKE_VERSION       cuDNN's version
// FAKE_CONFIG        cuDNN's configuration, "full" or "jit"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <absl/strings/str_split.h>
#include <absl/time/clock.h>
#include <nlohmann/json.hpp>

#include "engine/device/launcher.h"
#include "engine/graph/layout.h"
#include "engine/graph/status_macros.h"
#include "engine/graph/validator.h"
#include "fuzz/checker/service.h"
#include "fuzz/system/files.h"
#include "tests/fake/host_device.h"
#include "tests/fake/kernels.h"
#include "tests/fake/mirror.h"

namespace tensorsift {
namespace {

sys::Path FakeCudnnFolder() {
  const std::string folders(
      absl::NullSafeStringView(std::getenv("LD_LIBRARY_PATH")));
  return folders.substr(0, folders.find(':'));
}

std::string Setting(const char* name, const char* fallback = "") {
  const sys::Path beside = FakeCudnnFolder() / "settings.json";
  const sys::Path file =
      sys::Exists(beside) ? beside : FakeCudnnFolder() / "libcudnn.so.9";
  static const auto kSettings =
      nlohmann::json::parse(sys::ReadFile(file).value_or(""), nullptr,
                            /*allow_exceptions=*/false);
  if (kSettings.contains(name)) return kSettings[name];
  const char* value = std::getenv(name);
  return value == nullptr ? fallback : value;
}

std::vector<std::string> ListSetting(const char* name, const char* fallback) {
  return absl::StrSplit(Setting(name, fallback), ',');
}

// Returns how often any worker has called this function before.
size_t CountCall() {
  // Appending is atomic, so workers that start together get different counts.
  const sys::Descriptor file(
      open(Setting("FAKE_STATE").c_str(), O_WRONLY | O_APPEND | O_CREAT, 0600));
  return write(file.get(), ".", 1) == 1 ? lseek(file.get(), 0, SEEK_CUR) - 1
                                        : 0;
}

// Returns true in two of every three worker processes.
bool IsUnluckyWorker() {
  static const bool kIsUnlucky = CountCall() % 3 != 1;
  return kIsUnlucky;
}

// Imitates one of cuDNN's libraries, whose signal handler restores the earlier
// handler and raises the signal again.
void RaiseCrashesAgain() {
  static struct sigaction earlier{};
  struct sigaction own{};
  own.sa_flags = SA_NODEFER;
  own.sa_handler = [](int number) {
    sigaction(number, &earlier, nullptr);
    raise(number);
  };
  sigaction(SIGSEGV, &own, &earlier);
}

bool OutputHasGaps(const Graph& graph) {
  return std::ranges::any_of(graph.tensors, [](const Tensor& tensor) {
    return tensor.output && SpanElements(tensor) > ElementCount(tensor.dim);
  });
}

class FakeExecutor : public Executor, public device::Launcher {
 public:
  const Environment& environment() const override { return environment_; }

  absl::StatusOr<std::vector<PlanOffer>> Plan(const Graph& graph,
                                              Api api) override {
    graph_ = graph;
    const Topology topology(graph_);
    if (api == Api::kTransform) return std::vector<PlanOffer>{{"transform"}};
    const bool valid = !FindViolation(topology);
    if (fault_ == "declines" ||
        (valid ? !FakeSupports(topology) && !MirrorSupports(topology)
               : fault_ != "accepts_invalid"))
      return absl::Status(kDeclined, "the fake has no such kernel");
    ++planned_graphs_;
    std::vector<PlanOffer> offers;
    for (const std::string& plan :
         ListSetting("FAKE_PLANS", "eng0,eng1_k1=1,eng2")) {
      if (fault_ != "alone_takes_gaps" ||
          IsFaulty(plan) == OutputHasGaps(graph_))
        offers.push_back({plan});
    }
    return offers;
  }

  absl::StatusOr<BuiltPlan> Build(const std::string& plan) override {
    if (FaultOf(plan) == "does_not_compile" ||
        plan == Setting("FAKE_UNCOMPILED"))
      return WithDetail({kDeclined, "its kernel did not compile in the fake"},
                        Detail::kCompilationFailed);
    if (FaultOf(plan) == "spins_in_build") {
      for (volatile bool spinning = true; spinning;) {
      }
    }
    if (FaultOf(plan) == "refuses_to_build" || plan == Setting("FAKE_UNBUILT"))
      return absl::Status(kDeclined, "not supported");
    return WithWorkspace(IsFaulty(plan) ? faulty_workspace_bytes_ : 100);
  }

  absl::StatusOr<std::vector<PlanResult>> Execute(
      const std::vector<std::string>& plans,
      const std::vector<Round>& rounds) override {
    const Topology topology(graph_);
    TS_ASSIGN_OR_RETURN(
        std::vector<PlanResult> results,
        runner_.Run(graph_, std::vector(plans.size(), WithWorkspace(100)),
                    rounds, [&](size_t plan, const Bindings& bindings) {
                      return Launch(topology, bindings, FaultOf(plans[plan]));
                    }));
    for (size_t i = 0; i < plans.size(); ++i)
      results[i].kernels = {plans[i] + " on " + graph_.ops.front().name};
    return results;
  }

  device::Launcher* launcher() override { return this; }
  device::Device& device() override { return device_; }
  device::Runner& runner() override { return runner_; }
  absl::Status Launch(const std::string& plan, const Bindings& bindings,
                      std::set<std::string>& kernels) override {
    kernels.insert(plan + " on " + graph_.ops.front().name);
    if (FaultOf(plan) == "damages_reference") device_.DamageReference();
    device_.AdvanceClock(
        absl::Microseconds(100 + (IsFaulty(plan) ? slowdown_ : 0)));
    return Launch(Topology(graph_), bindings, FaultOf(plan));
  }

 private:
  static constexpr int64_t kReserveBytes = 256;

  // Returns a built plan. That of a legacy case has a reserve space too.
  BuiltPlan WithWorkspace(int64_t bytes) const {
    BuiltPlan built{.workspace_bytes = bytes};
    if (graph_.api == Api::kLegacy)
      built.opaque_bytes[Space::kReserve] = kReserveBytes;
    return built;
  }
  bool IsFaulty(const std::string& plan) const {
    return std::ranges::count(faulty_, plan) > 0;
  }
  std::string FaultOf(const std::string& plan) const {
    return IsFaulty(plan) ? fault_ : "";
  }

  absl::Status Launch(const Topology& topology, const Bindings& bindings,
                      std::string fault) {
    if (std::exchange(stale_error_, fault == "leaves_an_error") || stale_error_)
      return WithDetail({kDeclined, "CUDNN_STATUS_EXECUTION_FAILED_CUDART"},
                        Detail::kExecutionFailed);
    if (fault == "crash_raised_again") RaiseCrashesAgain();
    if (fault == "crash" || fault == "crash_raised_again") raise(SIGSEGV);
    if (fault == "lacks_cublas") {
      std::fputs("Invalid handle. Cannot load symbol cublasLtCreate\n", stderr);
      std::abort();
    }
    if (fault == "killed") raise(SIGKILL);
    if (fault == "hang" || (fault == "slow_once" && CountCall() == 0)) pause();
    if (fault == "stalls") absl::SleepFor(absl::Milliseconds(50));
    if (fault == "gpu_dies") CountCall();
    if (fault == "device_fault" || fault == "gpu_dies")
      return {kDeviceFault, "CUDA_ERROR_ILLEGAL_ADDRESS"};
    if (fault == "execute_error") return {kDeclined, "the launch failed"};
    if ((fault == "wrong_once" && CountCall() == 0) ||
        (fault == "wrong_in_two_workers_of_three" && IsUnluckyWorker()) ||
        (fault == "wrong_after_another" && planned_graphs_ > 1))
      fault = "nan";
    if (fault == "alone_takes_gaps") fault = "ignores_gaps";
    if (graph_.api == Api::kLegacy)
      std::memset(bindings.opaque.at(Space::kReserve), 0,
                  kReserveBytes + (fault == "reserve_overrun" ? 1 : 0));
    if (FakeSupports(topology) && graph_.api != Api::kLegacy) {
      RunFakeKernel(topology, bindings, faulty_workspace_bytes_, fault);
    } else {
      RunMirrorKernel(graph_, bindings, fault);
    }
    return absl::OkStatus();
  }

  const std::string fault_ = Setting("FAKE_FAULT");
  const int64_t faulty_workspace_bytes_ =
      std::stoll(Setting("FAKE_WORKSPACE", "100"));
  const std::vector<std::string> faulty_ =
      ListSetting("FAKE_FAULTY", "eng1_k1=1");
  const int slowdown_ = std::stoi(Setting("FAKE_SLOW", "0"));
  const Environment environment_ = {
      .gpu = Setting("FAKE_GPU", "fake"),
      .cudnn = Setting("FAKE_VERSION", "9.0.0"),
      .cudnn_path = FakeCudnnFolder(),
      .cudnn_config = Setting("FAKE_CONFIG", "full"),
      .gpu_is_exclusive = !Setting("FAKE_EXCLUSIVE").empty()};
  HostDevice device_{
      {.memory_bytes = std::stoull(Setting("FAKE_MEMORY", "16000000000")),
       .wrong_kernel = Setting("FAKE_WRONG_KERNEL")}};
  device::Runner runner_{device_};
  Graph graph_;
  int planned_graphs_ = 0;
  bool stale_error_ = false;
};

worker::ExecutorOr OpenFake() {
  if (Setting("FAKE_FAULT") == "gpu_dies" &&
      sys::ReadFile(Setting("FAKE_STATE")).ok())
    return absl::InternalError("the GPU does not answer");
  if (Setting("FAKE_FAULT") == "opens_every_third_time" && CountCall() % 3 != 2)
    return absl::InternalError("could not open the GPU");
  if (const std::string lock = Setting("FAKE_EXCLUSIVE");
      !lock.empty() &&
      flock(open(lock.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600),
            LOCK_EX | LOCK_NB) != 0)
    return absl::InternalError("CUDA_ERROR_DEVICE_UNAVAILABLE");
  return std::make_unique<FakeExecutor>();
}

}  // namespace
}  // namespace tensorsift

int main() {
  return tensorsift::checker::ServeWithChecker(tensorsift::OpenFake);
}

// A worker with a pretend GPU, for the tests alone. It runs the real memory
// checks on host memory. Of its three plans, eng1_k1=1 has the fault that
// FAKE_FAULT names. Faults that outlast a process keep their state in the file
// FAKE_STATE. FAKE_WORKSPACE is that plan's workspace and FAKE_MEMORY the GPU's
// memory, in bytes, and FAKE_WRONG_KERNEL a kernel of the reference to spoil.
// FAKE_PLANS lists the plans in another order or with others, FAKE_FAULTY those
// that have the fault, and FAKE_SLOW says in percent how much longer than 100
// us they take. FAKE_VERSION, FAKE_CONFIG and FAKE_GPU go into the environment.
// FAKE_UNBUILT is a plan that is offered and then declined.
// With FAKE_EXCLUSIVE, the name of a lock file, the GPU admits one worker.
// A pretend cuDNN is a folder whose libcudnn.so.9 holds such settings as JSON.

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <fstream>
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

Path Library() {
  const std::string folders(
      absl::NullSafeStringView(std::getenv("LD_LIBRARY_PATH")));
  return folders.substr(0, folders.find(':'));
}

std::string Variable(const char* name, const char* fallback = "") {
  static const auto kSettings =
      nlohmann::json::parse(ReadFile(Library() / "libcudnn.so.9").value_or(""),
                            nullptr, /*allow_exceptions=*/false);
  if (kSettings.contains(name)) return kSettings[name];
  const char* value = std::getenv(name);
  return value == nullptr ? fallback : value;
}

std::vector<std::string> Names(const char* name, const char* fallback) {
  return absl::StrSplit(Variable(name, fallback), ',');
}

// How often any worker has called this before.
size_t Tick() {
  const size_t count = ReadFile(Variable("FAKE_STATE")).value_or("").size();
  std::ofstream(Variable("FAKE_STATE"), std::ios::app) << '.';
  return count;
}

bool IsUnluckyWorker() {
  static const bool kIsUnlucky = Tick() % 3 != 1;
  return kIsUnlucky;
}

// One of cuDNN's libraries catches a crash, and hands it on in this way.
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

bool HasGaps(const Graph& graph) {
  return std::ranges::any_of(graph.tensors, [](const Tensor& tensor) {
    return tensor.output && SpanElements(tensor) > ElementCount(tensor.dim);
  });
}

class FakeEngine : public Engine, public Launcher {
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
    std::vector<PlanOffer> offers;
    for (const std::string& plan : Names("FAKE_PLANS", "eng0,eng1_k1=1,eng2")) {
      if (fault_ != "alone_takes_gaps" || IsFaulty(plan) == HasGaps(graph_))
        offers.push_back({plan});
    }
    return offers;
  }

  absl::StatusOr<BuiltPlan> Build(const std::string& plan) override {
    if (FaultOf(plan) == "does_not_compile")
      return absl::Status(kDeclined,
                          absl::StrCat(kDidNotCompile, " in the fake"));
    if (FaultOf(plan) == "spins_in_build") {
      for (volatile bool spinning = true; spinning;) {
      }
    }
    if (FaultOf(plan) == "refuses_to_build" || plan == Variable("FAKE_UNBUILT"))
      return absl::Status(kDeclined, "not supported");
    return BuiltPlan{.workspace_bytes = IsFaulty(plan) ? odd_workspace_ : 100};
  }

  absl::StatusOr<std::vector<PlanResult>> Execute(
      const std::vector<std::string>& plans,
      const std::vector<Round>& rounds) override {
    const Topology topology(graph_);
    TS_ASSIGN_OR_RETURN(
        std::vector<PlanResult> results,
        runner_.Run(graph_, std::vector<int64_t>(plans.size(), 100), rounds,
                    [&](size_t plan, const Bindings& bindings) {
                      return Launch(topology, bindings, FaultOf(plans[plan]));
                    }));
    for (size_t i = 0; i < plans.size(); ++i)
      results[i].kernels = {plans[i] + " on " + graph_.ops.front().name};
    return results;
  }

  Launcher* launcher() override { return this; }
  Device& device() override { return device_; }
  Runner& runner() override { return runner_; }
  absl::Status Launch(const std::string& plan, const Bindings& bindings,
                      std::set<std::string>& kernels) override {
    kernels.insert(plan + " on " + graph_.ops.front().name);
    if (FaultOf(plan) == "damages_reference") device_.DamageReference();
    device_.Spend(absl::Microseconds(100 + (IsFaulty(plan) ? slowdown_ : 0)));
    return Launch(Topology(graph_), bindings, FaultOf(plan));
  }

 private:
  bool IsFaulty(const std::string& plan) const {
    return std::ranges::count(faulty_, plan) > 0;
  }
  std::string FaultOf(const std::string& plan) const {
    return IsFaulty(plan) ? fault_ : "";
  }

  absl::Status Launch(const Topology& topology, const Bindings& bindings,
                      std::string fault) {
    if (std::exchange(stale_error_, fault == "leaves_an_error") || stale_error_)
      return {kDeclined, "CUDNN_STATUS_EXECUTION_FAILED_CUDART"};
    if (fault == "crash_raised_again") RaiseCrashesAgain();
    if (fault == "crash" || fault == "crash_raised_again") raise(SIGSEGV);
    if (fault == "lacks_cublas") {
      std::fputs("Invalid handle. Cannot load symbol cublasLtCreate\n", stderr);
      std::abort();
    }
    if (fault == "killed") raise(SIGKILL);
    if (fault == "hang" || (fault == "slow_once" && Tick() == 0)) pause();
    if (fault == "stalls") absl::SleepFor(absl::Milliseconds(50));
    if (fault == "gpu_dies") Tick();
    if (fault == "device_fault" || fault == "gpu_dies")
      return {kDeviceFault, "CUDA_ERROR_ILLEGAL_ADDRESS"};
    if (fault == "execute_error") return {kDeclined, "the launch failed"};
    if ((fault == "wrong_once" && Tick() == 0) ||
        (fault == "wrong_in_two_workers_of_three" && IsUnluckyWorker()) ||
        (fault == "wrong_after_another" && graphs_ > 1))
      fault = "nan";
    if (fault == "alone_takes_gaps") fault = "ignores_gaps";
    if (FakeSupports(topology)) {
      RunFakeKernel(topology, bindings, odd_workspace_, fault);
    } else {
      RunMirrorKernel(graph_, bindings, fault);
    }
    return absl::OkStatus();
  }

  const std::string fault_ = Variable("FAKE_FAULT");
  const int64_t odd_workspace_ = std::stoll(Variable("FAKE_WORKSPACE", "100"));
  const std::vector<std::string> faulty_ = Names("FAKE_FAULTY", "eng1_k1=1");
  const int slowdown_ = std::stoi(Variable("FAKE_SLOW", "0"));
  const Environment environment_ = {
      .gpu = Variable("FAKE_GPU", "fake"),
      .cudnn = Variable("FAKE_VERSION", "9.0.0"),
      .cudnn_path = Library(),
      .cudnn_config = Variable("FAKE_CONFIG", "full"),
      .gpu_is_exclusive = !Variable("FAKE_EXCLUSIVE").empty()};
  HostDevice device_{
      {.memory_bytes = std::stoull(Variable("FAKE_MEMORY", "16000000000")),
       .wrong_kernel = Variable("FAKE_WRONG_KERNEL")}};
  Runner runner_{device_};
  Graph graph_;
  int graphs_ = 0;
  bool stale_error_ = false;
};

EngineOr OpenFake() {
  if (Variable("FAKE_FAULT") == "gpu_dies" &&
      ReadFile(Variable("FAKE_STATE")).ok())
    return absl::InternalError("the GPU does not answer");
  if (Variable("FAKE_FAULT") == "opens_every_third_time" && Tick() % 3 != 2)
    return absl::InternalError("could not open the GPU");
  if (const std::string lock = Variable("FAKE_EXCLUSIVE");
      !lock.empty() &&
      flock(open(lock.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600),
            LOCK_EX | LOCK_NB) != 0)
    return absl::InternalError("CUDA_ERROR_DEVICE_UNAVAILABLE");
  return std::make_unique<FakeEngine>();
}

}  // namespace
}  // namespace tensorsift

int main() { return tensorsift::ServeWithChecker(tensorsift::OpenFake); }

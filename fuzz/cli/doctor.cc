// `tensorsift doctor`: prints the libraries and the GPU that were found, and
// tests each detector on a planted defect.

#include <array>
#include <iostream>
#include <string>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include "engine/graph/status_macros.h"
#include "fuzz/cli/commands.h"
#include "fuzz/generate/mma_cases.h"
#include "fuzz/judge/judge.h"
#include "fuzz/system/stored_json.h"
#include "fuzz/worker/protocol.h"
#include "fuzz/worker/self_test.h"

namespace tensorsift::cli {

namespace {

// A defect that a worker plants in a copy of one tensor, and the verdict that
// the defect must get.
struct SelfTest {
  const char* detector;
  worker::Defect defect;
  Verdict expected;
  // The length of the f32 tensor. Four elements end right at the guard page,
  // and three leave a red zone before it.
  int64_t elements = 4;
  bool sanitizer = false;
  LaunchMode launch = LaunchMode::kDirect;
};

constexpr int kHopper = 90;

// This many elements make a large graph, which is checked on the GPU.
constexpr int64_t kLargeCount = 1 << 23;

constexpr auto kSelfTests = std::to_array<SelfTest>({
    {"crash of the worker", worker::Defect::kCrash, Verdict::kCrash},
    {"hang of the worker", worker::Defect::kHang, Verdict::kHang},
    {"correct kernel", worker::Defect::kNone, Verdict::kPass},
    {"guard page: read one element past the end", worker::Defect::kReadPastEnd,
     Verdict::kDeviceFault},
    {"guard page: write one element past the end",
     worker::Defect::kWritePastEnd, Verdict::kDeviceFault},
    {"guard page: read one element before the start",
     worker::Defect::kReadBeforeStart, Verdict::kDeviceFault},
    {"red zone: write one element past the end", worker::Defect::kWritePastEnd,
     Verdict::kOutOfBounds, 3},
    {"write to an input", worker::Defect::kWriteToInput, Verdict::kOutOfBounds},
    {"one wrong element", worker::Defect::kWrongElement, Verdict::kMismatch},
    {"one unwritten element", worker::Defect::kUnwrittenElement,
     Verdict::kMismatch},
    {"kernel on the wrong stream", worker::Defect::kWrongStream,
     Verdict::kMismatch},
    {"streams: launches share GPU memory", worker::Defect::kSharesDeviceMemory,
     Verdict::kMismatch, 4, false, LaunchMode::kStreams},
    {"threads: launches share host memory", worker::Defect::kSharesHostMemory,
     Verdict::kMismatch, 4, false, LaunchMode::kThreads},
    {"late inputs: kernel starts too early", worker::Defect::kReadsEarly,
     Verdict::kMismatch, 4, false, LaunchMode::kLateInputs},
    {"busy SMs: kernel needs all of them at once", worker::Defect::kNeedsAllSms,
     Verdict::kMismatch, 4, false, LaunchMode::kBusySms},
    {"on the GPU: correct kernel", worker::Defect::kNone, Verdict::kPass,
     kLargeCount},
    {"on the GPU: one wrong element", worker::Defect::kWrongElement,
     Verdict::kMismatch, kLargeCount},
    {"on the GPU: one unwritten element", worker::Defect::kUnwrittenElement,
     Verdict::kMismatch, kLargeCount},
    {"on the GPU: kernel on the wrong stream", worker::Defect::kWrongStream,
     Verdict::kMismatch, kLargeCount},
    {"on the GPU: write to an input", worker::Defect::kWriteToInput,
     Verdict::kOutOfBounds, kLargeCount},
    {"on the GPU: write into the guard page", worker::Defect::kWritePastEnd,
     Verdict::kDeviceFault, kLargeCount},
    {"on the GPU: write into the red zone", worker::Defect::kWritePastEnd,
     Verdict::kOutOfBounds, kLargeCount - 1},
    {"compute-sanitizer: read past the end", worker::Defect::kReadPastEnd,
     Verdict::kOutOfBounds, 4, true},
});

judge::Outcome RunSelfTest(const SelfTest& test) {
  Case copy;
  copy.graph.tensors = {
      {.name = "x",
       .dim = {test.elements},
       .stride = {1},
       .values = {1, 2, 3, 4}},
      {.name = "y", .dim = {test.elements}, .stride = {1}, .output = true}};
  copy.graph.tensors[0].values.resize(test.elements > 4 ? 0 : test.elements);
  copy.data.pattern = Pattern::kRandom;
  copy.graph.usage.launch = test.launch;
  copy.graph.ops = {{.name = "identity", .in = {"x"}, .out = {"y"}}};

  worker::WorkerOptions options{
      .command = {sys::InstallationFolder() / "bin/tensorsift_worker",
                  std::string(Name(test.defect))},
      .sanitizer = test.sanitizer};
  if (test.defect == worker::Defect::kHang)
    options.plan_deadline = absl::Milliseconds(300);
  const auto worker = worker::WorkerClient::Open(options);
  if (!worker.ok())
    return {{Verdict::kHarnessError, std::string(worker.status().message())}};
  judge::Outcome outcome =
      judge::Judge(**worker, copy, {.retry_faults_on_plain_buffers = false});
  const std::vector<oracle::WrongElement>& wrong = outcome.wrong.first;
  if (outcome.verdict == Verdict::kMismatch &&
      (wrong.size() != 1 ||
       wrong[0].index != Dims{worker::SelfTestElement(test.elements)}))
    return {{Verdict::kHarnessError,
             "another element was blamed: " + outcome.reason}};
  return outcome;
}

// Returns a graph that every release of cuDNN supports.
Case SmallConvolution() {
  Case conv;
  conv.graph.tensors = {
      {.name = "x", .dim = {1, 2, 4, 4}, .stride = {32, 16, 4, 1}},
      {.name = "w", .dim = {2, 2, 1, 1}, .stride = {2, 1, 1, 1}},
      {.name = "y",
       .dim = {1, 2, 4, 4},
       .stride = {32, 16, 4, 1},
       .output = true}};
  conv.graph.ops = {{.name = "conv_fprop", .in = {"x", "w"}, .out = {"y"}}};
  return conv;
}

// Returns a graph that needs the compiler which cuDNN loads at run time.
Case SmallAddition() {
  const Tensor a{.name = "a", .dim = {1, 4, 8}, .stride = {32, 8, 1}};
  Case sum;
  sum.graph.tensors = {a, a, a};
  sum.graph.tensors[1].name = "b";
  sum.graph.tensors[2].name = "y";
  sum.graph.tensors[2].output = true;
  sum.graph.ops = {{.name = "add", .in = {"a", "b"}, .out = {"y"}}};
  return sum;
}

void PrintEnvironment(const Environment& environment,
                      const sys::Path& sanitizer) {
  const auto row = [](const char* name, const std::string& value) {
    std::cout << absl::StrFormat("%-19s%s\n", name, value);
  };
  row("GPU",
      environment.gpu.empty()
          ? "none: graphs are planned for an H200, and no kernel is executed"
          : absl::StrCat(environment.gpu, ", driver for CUDA ",
                         environment.driver));
  row("CUDA runtime", environment.cuda);
  row("cuDNN", absl::StrCat(environment.cudnn, " from ", environment.cudnn_path,
                            ", built against ", environment.cudnn_headers));
  row("cudnn-frontend", environment.frontend);
  row("compute-sanitizer",
      sanitizer.empty() ? "not found: --sanitizer is off" : sanitizer.string());
  std::string mlir =
      absl::StrCat(environment.mlir, " (", environment.mlir_source, ")");
  if (environment.mlir_source == worker::kStoredKernels)
    mlir += ": legal ops run, and the verifier and the lowering are off";
  row("MLIR", environment.mlir.empty()
                  ? "none: its verifier, lowering and kernels are off, and a "
                    "legal mma runs on cuDNN as a matmul and an add"
                  : mlir);
  std::cout << "\nSelf-tests\n";
}

}  // namespace

absl::Status DoctorCommand(const RunArguments& arguments, Account& account) {
  TS_ASSIGN_OR_RETURN(const auto worker, setup::OpenWorker(arguments));
  const Environment environment = worker->environment();
  const bool has_gpu = !environment.gpu.empty();
  const sys::Path sanitizer = sys::FindProgram("compute-sanitizer");
  if (!arguments.json) PrintEnvironment(environment, sanitizer);

  nlohmann::json results = nlohmann::json::array();
  const auto record = [&](const char* detector, const char* result,
                          const std::string& detail) {
    results.push_back(
        {{"detector", detector}, {"result", result}, {"detail", detail}});
    if (!arguments.json)
      std::cout << absl::StrFormat("  %-8s %-47s %s\n", result, detector,
                                   detail)
                << std::flush;
  };
  const auto expect = [&](const char* detector, Verdict expected,
                          const judge::Outcome& outcome) {
    if (outcome.verdict == expected) {
      record(detector, "ok", std::string(Name(expected)));
      return;
    }
    account.NotChecked(detector, "its self-test failed");
    record(detector, "failed",
           absl::StrCat("expected ", Name(expected), ", got ",
                        Name(outcome.verdict), ": ", outcome.reason));
  };
  const Verdict success = has_gpu ? Verdict::kPass : Verdict::kPlanned;
  const judge::JudgeOptions first{.plans = {judge::PlanChoice::Kind::kFirst}};
  expect("cuDNN on a small convolution", success,
         judge::Judge(*worker, SmallConvolution(), first));
  expect("cuDNN on a runtime-compiled addition", success,
         judge::Judge(*worker, SmallAddition(), first));
  if (environment.mlir.empty()) {
    record("MLIR on a small mma", "skipped", "not in this build");
  } else {
    const Case& small = *std::ranges::find(
        generate::LegalMmas(), Dims{16, 16},
        [](const Case& mma) { return mma.graph.tensors[0].dim; });
    expect("MLIR on a small mma", success, judge::Judge(*worker, small, {}));
  }
  for (const SelfTest& test : kSelfTests) {
    if (test.defect < worker::Defect::kCrash && !has_gpu) {
      record(test.detector, "skipped", "needs a GPU");
    } else if (test.sanitizer && sanitizer.empty()) {
      record(test.detector, "skipped", "not installed");
    } else if (HasContention(test.launch) && environment.sm < kHopper) {
      record(test.detector, "skipped", "needs Hopper or a later GPU");
    } else {
      expect(test.detector, test.expected, RunSelfTest(test));
    }
  }
  if (arguments.json)
    std::cout << sys::JsonLine(
        {{"environment", environment}, {"self_tests", results}});
  return absl::OkStatus();
}

}  // namespace tensorsift::cli

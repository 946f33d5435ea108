// Tests the judge, the worker, the memory checks and the oracle together,
// against faults that are planted in a fake library.

#include <atomic>
#include <string>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "engine/device/driver.h"
#include "engine/graph/traits.h"
#include "fuzz/generate/generator.h"
#include "fuzz/judge/judge.h"
#include "fuzz/reproducer/expected_sums.h"
#include "fuzz/reproducer/of_failure.h"
#include "fuzz/system/scratch_folder.h"
#include "fuzz/triage/evidence.h"
#include "fuzz/worker/command.h"
#include "fuzz/worker/pool.h"
#include "tests/unit/helpers.h"

namespace tensorsift::pipeline_test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

// Returns a matmul whose output has a gap after each row, and whose size is not
// a multiple of its alignment, so that a red zone follows it in every
// placement.
Case Product(Pattern pattern = Pattern::kIntegers) {
  Case product =
      OneOp({.name = "matmul"}, {{1, 5, 300}, {1, 300, 7}}, {1, 5, 7});
  product.graph.tensors[2].stride = {40, 8, 1};
  product.data.pattern = pattern;
  return product;
}

judge::Outcome JudgeWith(const worker::WorkerOptions& options,
                         const Case& test_case) {
  return judge::Judge(*worker::WorkerClient::Open(options).value(), test_case,
                      {});
}

TEST(Judge, ASumTooLongToBoundIsRunAgainOnSparseData) {
  Case product = OneOp({.name = "matmul", .compute = DataType::kF16},
                       {{1, 3, 9000}, {1, 9000, 3}}, {1, 3, 3});
  for (Tensor& tensor : product.graph.tensors) tensor.type = DataType::kF16;
  const judge::Outcome outcome = JudgeWith(FakeWorker(""), product);
  EXPECT_EQ(outcome.verdict, Verdict::kPass);
  EXPECT_EQ(outcome.plans.at(0).data.pattern, Pattern::kSparse);
  EXPECT_THAT(outcome.reason, HasSubstr("on 3 of them only with sparse data"));
  product.data.pattern = Pattern::kSparse;
  EXPECT_EQ(JudgeWith(FakeWorker(""), product).reason,
            "every check held on 3 plans");
  product.data.pattern = Pattern::kRandom;
  EXPECT_EQ(JudgeWith(FakeWorker(""), product).verdict, Verdict::kInconclusive);
}

TEST(Judge, AnErrorThatALaunchLeavesBehindIsNotBlamedOnTheNextPlan) {
  const auto worker =
      worker::WorkerClient::Open(FakeWorker("leaves_an_error")).value();
  const auto verdicts = [&](const char* plans) {
    std::vector<Verdict> found;
    for (const judge::PlanOutcome& plan :
         judge::Judge(*worker, Product(), {judge::PlanChoice::Parse(plans)})
             .plans)
      found.push_back(plan.verdict);
    return found;
  };
  using enum Verdict;
  EXPECT_EQ(verdicts("all"), (std::vector{kPass, kExecuteError, kPass}));
  EXPECT_EQ(verdicts("eng1"), std::vector{kExecuteError});
  EXPECT_EQ(verdicts("eng0"), std::vector{kPass});
}

TEST(Judge, ALibraryThatCudnnCannotLoadIsNoFinding) {
  const judge::Outcome outcome =
      JudgeWith(FakeWorker("lacks_cublas"), Product());
  EXPECT_EQ(outcome.verdict, Verdict::kHarnessError);
  EXPECT_THAT(outcome.reason, HasSubstr("Cannot load symbol cublasLtCreate"));
}

TEST(Judge, APlanKnowsItsKernelsAndTheWorkerWhereItsTimeWent) {
  const auto worker =
      worker::WorkerClient::Open(FakeWorker("device_fault")).value();
  const judge::Outcome outcome = judge::Judge(*worker, Product(), {});
  EXPECT_THAT(outcome.plans.at(2).kernels, ElementsAre("eng2 on matmul"));
  const worker::TimeSpent spent = worker->TakeTimeSpent();
  for (worker::Activity activity : AllValues<worker::Activity>())
    EXPECT_EQ(spent[static_cast<size_t>(activity)] > 0,
              activity != worker::Activity::kChecking)
        << Name(activity);
  EXPECT_EQ(worker->TakeTimeSpent(), worker::TimeSpent());
}

TEST(Judge, AFaultOfPlansThatRunAfterTheCaseWasToEndIsNotLost) {
  worker::WorkerOptions options = FakeWorker("device_fault");
  options.variables["FAKE_UNCOMPILED"] = "eng2";
  const judge::Outcome outcome =
      judge::Judge(*worker::WorkerClient::Open(options).value(), Product(),
                   {.stop_at_first_finding = true});
  ASSERT_EQ(outcome.plans.size(), 3U);
  EXPECT_EQ(outcome.plans[1].verdict, Verdict::kDeviceFault);
  EXPECT_EQ(outcome.plans[2].verdict, Verdict::kCompileError);
}

TEST(Judge, StoppingAtTheFirstDeathSparesTheOtherPlans) {
  const auto verdicts = [](const char* fault) {
    std::vector<Verdict> found;
    for (const judge::PlanOutcome& plan :
         judge::Judge(*worker::WorkerClient::Open(FakeWorker(fault)).value(),
                      Product(), {.stop_at_first_death = true})
             .plans)
      found.push_back(plan.verdict);
    return found;
  };
  using enum Verdict;
  EXPECT_THAT(verdicts("device_fault"),
              ElementsAre(kPass, kDeviceFault, kPlanned));
  EXPECT_THAT(verdicts("nan"), ElementsAre(kPass, kMismatch, kPass));
}

struct Planted {
  const char* fault;
  Verdict verdict;
  const char* reason;
};

void PrintTo(const Planted& planted, std::ostream* out) {
  *out << planted.fault;
}

class PlantedFault : public testing::TestWithParam<Planted> {};

TEST_P(PlantedFault, IsCaughtAndBlamedOnItsPlanAlone) {
  worker::WorkerOptions options = FakeWorker(GetParam().fault);
  if (GetParam().verdict == Verdict::kHang)
    options.execute_deadline = absl::Seconds(1);
  const judge::Outcome outcome = JudgeWith(
      options, Product(GetParam().verdict == Verdict::kNondeterministic
                           ? Pattern::kRandom
                           : Pattern::kIntegers));
  EXPECT_EQ(Name(outcome.verdict), Name(GetParam().verdict));
  EXPECT_THAT(outcome.reason, HasSubstr(GetParam().reason));
  ASSERT_EQ(outcome.plans.size(), 3U);
  EXPECT_EQ(outcome.plans[0].verdict, Verdict::kPass);
  EXPECT_EQ(outcome.plans[1].verdict, GetParam().verdict);
  EXPECT_FALSE(outcome.plans[1].is_default);
  EXPECT_EQ(outcome.plans[2].verdict, Verdict::kPass);
}

TEST_P(PlantedFault, IsCaughtWhereTheTensorsStayOnTheGpu) {
  worker::WorkerOptions options =
      WithLargeWorkspace(FakeWorker(GetParam().fault));
  if (GetParam().verdict == Verdict::kHang)
    options.execute_deadline = absl::Milliseconds(500);
  const judge::Outcome outcome = JudgeWith(
      options, Product(GetParam().verdict == Verdict::kNondeterministic
                           ? Pattern::kRandom
                           : Pattern::kIntegers));
  EXPECT_EQ(Name(outcome.verdict), Name(GetParam().verdict));
  EXPECT_THAT(outcome.reason, HasSubstr(GetParam().reason));
}

INSTANTIATE_TEST_SUITE_P(
    Pipeline, PlantedFault,
    testing::Values(
        Planted{"wrong_element", Verdict::kMismatch,
                "1 of 35 elements of 'y' are wrong: [0, 4, 6]"},
        Planted{"dropped_term", Verdict::kMismatch, "1 of 35"},
        Planted{"nan", Verdict::kMismatch, "[0, 4, 6] is nan"},
        Planted{"unwritten", Verdict::kMismatch, "[0, 4, 6] is unwritten"},
        Planted{"gap_write", Verdict::kOutOfBounds,
                "in the gaps of 'y', from byte 28"},
        Planted{"changed_input", Verdict::kOutOfBounds, "in input 'x0'"},
        Planted{"red_zone_write", Verdict::kOutOfBounds,
                "outside 'y' of 156 bytes, from byte 156"},
        Planted{"workspace_overrun", Verdict::kOutOfBounds,
                "outside the workspace"},
        Planted{"varies", Verdict::kNondeterministic, "had the bits"},
        Planted{"execute_error", Verdict::kExecuteError, "the launch failed"},
        Planted{"device_fault", Verdict::kDeviceFault,
                "on plain cudaMalloc buffers: device_fault"},
        Planted{"crash", Verdict::kCrash, "the process died in "},
        Planted{"hang", Verdict::kHang, "no answer"}),
    [](const auto& test) { return test.param.fault; });

TEST(Pipeline, CatchesTheReportedAnswerToAddColumn) {
  const judge::Outcome outcome =
      JudgeWith(FakeWorker("stuck_row"), CorpusCase("add_column"));
  EXPECT_EQ(outcome.verdict, Verdict::kMismatch);
  EXPECT_THAT(outcome.reason,
              HasSubstr("[0, 0, 0] is 13, expected 11 (off by 18.2%); [0, 0, "
                        "1] is 14, expected 12"));
  EXPECT_EQ(outcome.wrong.cells, "xx..");
}

TEST(Pipeline, SumsInAnyOrderOrTruncatedRaiseNoAlarm) {
  for (const char* style : {"reordered", "split", "truncating"}) {
    const auto worker = worker::WorkerClient::Open(FakeWorker(style)).value();
    const judge::Outcome inexact =
        judge::Judge(*worker, Product(Pattern::kPositive), {});
    EXPECT_EQ(inexact.verdict, Verdict::kPass)
        << style << ": " << inexact.reason;
    EXPECT_GT(inexact.plans[1].bound_used, 0) << style;

    generate::Rng rng(3);
    int passes = 0;
    for (int i = 0; i < 90; ++i) {
      const Case drawn = generate::Generate(
          rng, rng.Pick({generate::Focus::kMatmul, generate::Focus::kConv,
                         generate::Focus::kReduction}));
      const judge::Outcome outcome = judge::Judge(
          *worker, drawn, {.plans = judge::PlanChoice::Parse("eng1")});
      EXPECT_FALSE(IsWorse(outcome.verdict, Verdict::kInconclusive))
          << outcome.reason << FormatCase(drawn);
      passes += outcome.verdict == Verdict::kPass ? 1 : 0;
    }
    EXPECT_GT(passes, 25) << style;
  }
}

TEST(Pipeline, AReductionMayVaryUnlessItIsAskedNotTo) {
  Case sum = OneOp({.name = "reduction", .attributes = {{"mode", "add"}}},
                   {{8, 300}}, {8, 1});
  sum.data.pattern = Pattern::kRandom;
  EXPECT_EQ(JudgeWith(FakeWorker("varies"), sum).verdict, Verdict::kPass);
  sum.graph.ops[0].attributes["deterministic"] = true;
  EXPECT_EQ(JudgeWith(FakeWorker("varies"), sum).verdict,
            Verdict::kNondeterministic);
  EXPECT_TRUE(PermitsNondeterminism(CorpusCase("sdpa_backward_bias").graph));
}

TEST(Pipeline, ACrashCostsOneRestart) {
  const auto worker = worker::WorkerClient::Open(FakeWorker("crash")).value();
  EXPECT_EQ(judge::Judge(*worker, Product(),
                         {.plans = judge::PlanChoice::Parse("eng1")})
                .verdict,
            Verdict::kCrash);
  EXPECT_EQ(judge::Judge(*worker, Product(),
                         {.plans = judge::PlanChoice::Parse("first")})
                .verdict,
            Verdict::kPass);
  EXPECT_EQ(worker->use().starts, 2);
}

TEST(Pipeline, AGpuProfileHidesTheRealGpusFromTheWorkerOfEachLibrary) {
  for (Library library : AllValues<Library>()) {
    worker::WorkerOptions options = FakeWorker("");
    options.library = library;
    options.variables[worker::kVisibleDevices] = "1";
    options.gpu_profile = FindGpuProfile("B200");
    const sys::Command command = worker::CommandOf(options).value();
    EXPECT_EQ(command.variables.at(worker::kVisibleDevices), "");
    EXPECT_EQ(command.variables.at(kGpuProfileVariable), "B200");
  }
}

TEST(Driver, TakesALeakOfTensorMemoryAndATimeoutForFaultsOfTheKernel) {
  const device::Driver driver{.cuGetErrorName = [](CUresult, const char**) {
    return CUDA_ERROR_INVALID_VALUE;
  }};
  for (const CUresult error :
       {CUDA_ERROR_TENSOR_MEMORY_LEAK, CUDA_ERROR_LAUNCH_TIMEOUT})
    EXPECT_EQ(driver.Check(error, "run").code(), kDeviceFault) << error;
  EXPECT_NE(driver.Check(CUDA_ERROR_NOT_READY, "run").code(), kDeviceFault);
}

TEST(Pipeline, AMissedDeadlineIsNoHangUnlessItRepeats) {
  const sys::ScratchFolder scratch;
  worker::WorkerOptions options =
      FakeWorker("slow_once", scratch.path() / "state");
  options.execute_deadline = absl::Seconds(2);
  EXPECT_EQ(JudgeWith(options, Product()).verdict, Verdict::kPass);
}

TEST(Pipeline, AStallWithinTheGraceCostsNoRestart) {
  worker::WorkerOptions options = FakeWorker("stalls");
  options.execute_deadline = absl::Milliseconds(10);
  EXPECT_EQ(JudgeWith(options, Product()).verdict, Verdict::kHang);
  options.execute_grace = absl::Minutes(1);
  const auto worker = worker::WorkerClient::Open(options).value();
  EXPECT_EQ(judge::Judge(*worker, Product(), {}).verdict, Verdict::kPass);
  EXPECT_EQ(worker->use().starts, 1);
}

TEST(Pipeline, MappingManyPiecesGetsALongerDeadline) {
  worker::WorkerOptions options = FakeWorker("hang");
  options.execute_deadline = absl::Milliseconds(100);
  Case product = OneOp({.name = "matmul"}, {{1, 5, 33}, {1, 33, 7}}, {1, 5, 7});
  product.graph.tensors[1].stride = {1, 1 << 25, 1};
  const judge::Outcome outcome =
      judge::Judge(*worker::WorkerClient::Open(options).value(), product,
                   {judge::PlanChoice::Parse("eng1")});
  EXPECT_THAT(outcome.reason, HasSubstr("no answer to 'execute' in 400"));
}

TEST(Pipeline, APrecompiledPlanGetsNoCompilersDeadlineToBuild) {
  worker::WorkerOptions options = FakeWorker("spins_in_build");
  options.plan_deadline = absl::Seconds(2);
  const judge::Outcome outcome = JudgeWith(options, Product());
  EXPECT_EQ(outcome.verdict, Verdict::kHang);
  EXPECT_EQ(outcome.reason, "eng1_k1=1: no answer to 'build' in 2s");
}

TEST(Pipeline, TheReproducerOfAPlanThatDoesNotCompileDoesNotLeaveItOut) {
  const judge::Outcome outcome =
      JudgeWith(FakeWorker("does_not_compile"), Product());
  const std::string program =
      reproducer::ReproducerOf(judge::FailuresOf(Product(), outcome).at(0), {},
                               cudnn::Language::kPython)
          .value();
  EXPECT_THAT(program, HasSubstr("numerical_note.FFT"));
  EXPECT_THAT(program, testing::Not(HasSubstr("numerical_note.TENSOR_CORE")));
}

TEST(Pipeline, AReproducerAsksForTheFrontendAndTheConfigurationThatFailed) {
  Environment seen;
  seen.frontend = "1.30.0";
  seen.cudnn_config = "jit";
  const judge::Failure failure = {.failing = Product()};
  EXPECT_THAT(
      reproducer::ReproducerOf(failure, seen, cudnn::Language::kPython).value(),
      HasSubstr("nvidia-cudnn-frontend==1.30.0 && "
                "CUDNN_LIB_CONFIG=GRAPH_JIT_ONLY python3 repro.py"));
  EXPECT_THAT(
      reproducer::ReproducerOf(failure, seen, cudnn::Language::kCpp).value(),
      HasSubstr("-I cudnn-frontend-1.30.0/include"));
  seen.frontend = "1.30.0; rm";
  seen.cudnn_config = "full";
  EXPECT_THAT(
      reproducer::ReproducerOf(failure, seen, cudnn::Language::kPython).value(),
      HasSubstr("nvidia-cudnn-frontend && python3 repro.py"));
}

TEST(Pipeline, TheMachinesFailuresAreNotFindings) {
  const sys::ScratchFolder scratch;
  EXPECT_EQ(JudgeWith(FakeWorker("killed"), Product()).verdict,
            Verdict::kHarnessError);
  const judge::Outcome outcome =
      JudgeWith(FakeWorker("gpu_dies", scratch.path() / "state"), Product());
  EXPECT_EQ(outcome.verdict, Verdict::kHarnessError);
  EXPECT_TRUE(judge::FailuresOf(Product(), outcome).empty());
}

TEST(Pipeline, AGpuThatRefusesAWorkerIsAskedAgain) {
  const sys::ScratchFolder scratch;
  const auto worker = worker::WorkerClient::Open(
      FakeWorker("opens_every_third_time", scratch.path() / "state"));
  ASSERT_TRUE(worker.ok()) << worker.status();
  (*worker)->RestartOnNextCall();
  EXPECT_EQ(judge::Judge(**worker, Product(), {}).verdict, Verdict::kPass);
  EXPECT_EQ(sys::ReadFile(scratch.path() / "state").value().size(), 6);
}

TEST(Pipeline, AWorkerIsNotChargedWithTheMemoryOfItsParent) {
  constexpr int64_t kBytes = int64_t{256} << 20;
  const std::string ballast(kBytes, 'x');
  const auto worker = worker::WorkerClient::Open(FakeWorker("")).value();
  EXPECT_GT(worker->use().resident_bytes, 0);
  EXPECT_LT(worker->use().resident_bytes, std::ssize(ballast));
}

TEST(Pipeline, AFurtherWorkerWithoutTheGpuTakesNoCase) {
  worker::WorkerOptions options = FakeWorker("");
  const auto first = worker::WorkerClient::Open(options).value();
  options.variables["FAKE_GPU"] = "";
  std::atomic<int> on_first = 0;
  const absl::Status status = worker::RunOnWorkers(
      *first, options, /*jobs=*/2, /*count=*/4,
      [&](worker::WorkerClient& worker, size_t) {
        on_first += &worker == first.get() ? 1 : 0;
      },
      [](size_t) {});
  EXPECT_THAT(status.message(), HasSubstr("found no GPU"));
  EXPECT_EQ(on_first, 4);
}

TEST(Pipeline, AnInvalidGraphIsPlannedAndNeverExecuted) {
  const Case invalid = CorpusCase("transpose_overlapping");
  EXPECT_EQ(JudgeWith(FakeWorker(""), invalid).verdict, Verdict::kRefused);
  const auto worker =
      worker::WorkerClient::Open(FakeWorker("accepts_invalid")).value();
  const judge::Outcome accepted = judge::Judge(*worker, invalid, {});
  EXPECT_EQ(accepted.signature.text,
            "accepted_invalid: pointwise, rule overlap");
  EXPECT_EQ(accepted.runs(), 0);
  const KnownIssues none;
  EXPECT_THAT(judge::Judge(*worker, invalid, {.guard = &none}).reason,
              HasSubstr("by the validator"));
}

TEST(Pipeline, AResultThatCannotBeCheckedIsNoPass) {
  Case sum =
      OneOp({.name = "reduction", .attributes = {{"mode", "add"}}}, {{2}}, {1});
  sum.graph.tensors[0].values = {HUGE_VAL, -HUGE_VAL};
  EXPECT_EQ(JudgeWith(FakeWorker(""), sum).verdict, Verdict::kInconclusive);
}

TEST(ExpectedSums, CoverEveryDefinedElementOnceAndListTheWrongOnes) {
  oracle::Bounds bounds(1000, oracle::Bound::Exactly(3));
  bounds[10] = oracle::Bound::Undefined();
  bounds[500] = oracle::Bound::Exactly(HUGE_VAL);
  const std::vector<reproducer::ExpectedSum> sums =
      reproducer::ChooseSums(bounds, {77}, 4);
  EXPECT_EQ(sums[0].first, 77);
  EXPECT_EQ(sums[0].last, 77);
  std::vector<int> covered(bounds.size());
  for (size_t i = 1; i < sums.size(); ++i) {
    EXPECT_EQ(sums[i].low, sums[i].high);
    for (int64_t at = sums[i].first; at <= sums[i].last; ++at) ++covered[at];
  }
  EXPECT_EQ(covered[10], 0);
  EXPECT_EQ(std::ranges::count(covered, 1), 999);
  EXPECT_LT(sums.size(), 9U);
}

}  // namespace
}  // namespace tensorsift::pipeline_test

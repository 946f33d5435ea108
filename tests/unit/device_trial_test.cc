// Tests the checking of graphs whose tensors stay on the GPU, from the judge to
// the reference, on a fake GPU.

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <thread>

#include <absl/time/clock.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "engine/graph/traits.h"
#include "engine/graph/validator.h"
#include "fuzz/checker/memory_budget.h"
#include "fuzz/generate/generator.h"
#include "fuzz/judge/judge.h"
#include "tests/fake/host_device.h"
#include "tests/unit/helpers.h"

namespace tensorsift::device_trial_test {

namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

judge::Outcome JudgeWith(const worker::WorkerOptions& options,
                         const Case& test_case, const char* plans = "eng1") {
  return judge::Judge(*worker::WorkerClient::Open(options).value(), test_case,
                      {judge::PlanChoice::Parse(plans)});
}

Case Product() {
  return OneOp({.name = "matmul"}, {{1, 5, 30}, {1, 30, 7}}, {1, 5, 7});
}

class BothPaths : public ::testing::TestWithParam<generate::Focus> {};

// Strides, ragged batches, packed types, scalars and dumped masks all reach the
// plan in the same way whether it is checked on the host or on the GPU.
TEST_P(BothPaths, GiveTheSameDiagnoses) {
  int passes = 0;
  int mismatches = 0;
  for (const char* fault : {"", "wrong_element"}) {
    const auto host = worker::WorkerClient::Open(FakeWorker(fault)).value();
    const auto device =
        worker::WorkerClient::Open(WithLargeWorkspace(FakeWorker(fault)))
            .value();
    generate::Rng rng(11);
    for (int cases = 0; cases < 20 && !HasFailure();) {
      const Case drawn = generate::Generate(rng, GetParam());
      if (FindViolation(drawn.graph) ||
          !CostOf(Topology(drawn.graph)).Within({0x1p14, 0x1p18, 0x1p18}))
        continue;
      ++cases;
      const judge::Outcome expected =
          judge::Judge(*host, drawn, {judge::PlanChoice::Parse("eng1")});
      const judge::Outcome outcome =
          judge::Judge(*device, drawn, {judge::PlanChoice::Parse("eng1")});
      EXPECT_EQ(outcome.reason, expected.reason) << FormatCase(drawn);
      EXPECT_EQ(outcome.wrong.cells, expected.wrong.cells);
      EXPECT_EQ(outcome.runs(), expected.runs());
      passes += outcome.verdict == Verdict::kPass ? 1 : 0;
      mismatches += outcome.verdict == Verdict::kMismatch ? 1 : 0;
    }
  }
  EXPECT_GE(passes, 5);
  EXPECT_GE(mismatches, 5);
}

INSTANTIATE_TEST_SUITE_P(
    DeviceTrial, BothPaths,
    ::testing::Values(generate::Focus::kConv, generate::Focus::kAttention,
                      generate::Focus::kFusion, generate::Focus::kNorm,
                      generate::Focus::kResample, generate::Focus::kPrecision,
                      generate::Focus::kBlockScale, generate::Focus::kMoe,
                      generate::Focus::kLegacy),
    [](const auto& tested) { return std::string(Name(tested.param)); });

TEST(DeviceTrial, AWrongReferenceKernelIsTheHarnesssError) {
  for (const char* kernel :
       {"RunExactProductKernel", "RunFinishProductKernel"}) {
    worker::WorkerOptions options = WithLargeWorkspace(FakeWorker(""));
    options.variables["FAKE_WRONG_KERNEL"] = kernel;
    const judge::Outcome outcome = JudgeWith(options, Product());
    EXPECT_EQ(outcome.verdict, Verdict::kHarnessError);
    EXPECT_THAT(outcome.reason,
                HasSubstr("the GPU's reference disagrees with Eigen"));
    EXPECT_TRUE(judge::FailuresOf(Product(), outcome).empty());
  }
}

TEST(DeviceTrial, APlanThatDamagesTheReferenceIsBlamed) {
  const judge::Outcome outcome =
      JudgeWith(WithLargeWorkspace(FakeWorker("damages_reference")), Product());
  EXPECT_EQ(outcome.verdict, Verdict::kOutOfBounds);
  EXPECT_THAT(outcome.reason, HasSubstr("into the reference"));
}

TEST(DeviceTrial, AMaskThatKeepsEverythingIsWrong) {
  Case dropout = CorpusCase("sdpa_backward_sink_dropout");
  for (Tensor& tensor : dropout.graph.tensors) {
    for (int64_t& size : tensor.dim) size = std::min<int64_t>(size, 24);
  }
  EXPECT_EQ(JudgeWith(WithLargeWorkspace(FakeWorker("")), dropout).verdict,
            Verdict::kPass);
  EXPECT_EQ(
      JudgeWith(WithLargeWorkspace(FakeWorker("keeps_all")), dropout).verdict,
      Verdict::kMismatch);
}

TEST(DeviceTrial, WhatCannotFitSaysHowMuchItNeeds) {
  worker::WorkerOptions small = WithLargeWorkspace(FakeWorker(""));
  small.variables["FAKE_MEMORY"] = "2147483648";
  const judge::Outcome alone = JudgeWith(small, Product());
  EXPECT_EQ(alone.verdict, Verdict::kPlanned);
  EXPECT_EQ(
      alone.reason,
      "not executed: it needs 2.9 GiB of GPU memory, and 1.9 GiB can be had");
  EXPECT_EQ(JudgeWith(small, Product(), "all").reason,
            "every check held on 2 plans; 1 more did not run");

  const Dims huge = {1 << 19, 1 << 19, 1 << 19};
  Case negation = OneOp({.name = "neg"}, {huge}, huge);
  negation.data.pattern = Pattern::kSpecial;
  const judge::Outcome absurd = JudgeWith(FakeWorker(""), negation);
  EXPECT_EQ(absurd.verdict, Verdict::kPlanned);
  EXPECT_THAT(absurd.reason, HasSubstr("GiB of GPU memory"));
}

// A GPU whose free memory is a number that the test changes.
class SharedCard : public HostDevice {
 public:
  SharedCard() : HostDevice({}) {}
  absl::StatusOr<device::DeviceMemory> Memory() override {
    return device::DeviceMemory{free, 160};
  }
  std::string Identity() const override {
    return absl::StrCat("test", getpid());
  }

  std::atomic<size_t> free = 160;
};

TEST(MemoryBudget, JobsRunSideBySideUntilTheCardIsFullAndThenWait) {
  SharedCard card;
  std::vector<std::string> events;
  const auto take = [&](checker::MemoryBudget& budget, size_t bytes) {
    return budget.Reserve(static_cast<double>(bytes), [&] {
      card.free -= bytes;
      events.push_back(absl::StrCat("took ", bytes));
      return absl::OkStatus();
    });
  };
  checker::MemoryBudget first(card);
  checker::MemoryBudget second(card);
  ASSERT_TRUE(take(first, 60).ok());
  ASSERT_TRUE(take(second, 50).ok());
  checker::MemoryBudget third(card);
  std::thread waiter([&] { EXPECT_TRUE(take(third, 80).ok()); });
  absl::SleepFor(absl::Milliseconds(100));
  events.emplace_back("freed 60");
  card.free += 60;
  first.Release();
  waiter.join();
  EXPECT_THAT(events, ElementsAre("took 60", "took 50", "freed 60", "took 80"));
  EXPECT_TRUE(absl::IsResourceExhausted(take(first, 155)));

  // What another program holds is not worth waiting for.
  second.Release();
  third.Release();
  EXPECT_TRUE(absl::IsResourceExhausted(take(first, 40)));
}

}  // namespace

}  // namespace tensorsift::device_trial_test

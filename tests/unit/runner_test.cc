// Tests which device calls a batch of plans makes, where guarded buffers and
// their red zones lie, and the size classes of graphs.

#include "engine/device/runner.h"

#include <algorithm>
#include <string>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "engine/device/guarded_buffer.h"
#include "engine/graph/size_class.h"
#include "fuzz/judge/trial.h"
#include "tests/fake/host_device.h"
#include "tests/unit/helpers.h"

namespace tensorsift::runner_test {
namespace {

// Logs each call that would cost time on a GPU: M for a mapping, C for a copy,
// F for a fill, I for an inspection and S for a synchronisation. Work on the
// side stream is in brackets.
class LoggingDevice : public HostDevice {
 public:
  LoggingDevice() : HostDevice({}) {}

  device::AllocationOr AllocateGuarded(
      size_t bytes, const std::vector<Piece>& pieces) override {
    log += 'M';
    mapped = pieces;
    return HostDevice::AllocateGuarded(bytes, pieces);
  }
  absl::Status Copy(void* to, const void* from, size_t bytes) override {
    log += 'C';
    return HostDevice::Copy(to, from, bytes);
  }
  absl::Status Fill(const device::Region* regions, size_t count) override {
    log += 'F';
    return HostDevice::Fill(regions, count);
  }
  absl::Status Inspect(const device::Region* regions, size_t count) override {
    log += 'I';
    return HostDevice::Inspect(regions, count);
  }
  absl::Status OnSideStream(
      absl::FunctionRef<absl::Status()> enqueue) override {
    log += '(';
    absl::Status status = enqueue();
    log += ')';
    return status;
  }
  absl::Status Synchronize() override {
    log += 'S';
    return absl::OkStatus();
  }

  std::string log;
  std::vector<Piece> mapped;  // The pieces of the last guarded allocation.
};

// Runs two plans that only log their number. The second returns `second`.
std::vector<PlanResult> RunTwoPlans(LoggingDevice& device,
                                    device::Runner& runner,
                                    const Case& test_case,
                                    const absl::Status& second = {}) {
  const Topology topology(test_case.graph);
  return runner
      .Run(test_case.graph, {{}, {.workspace_bytes = 100}},
           judge::HostTrial(topology, {}, {}).rounds(),
           [&](size_t plan, const Bindings& /*bindings*/) {
             device.log += std::to_string(plan);
             return plan == 0 ? absl::OkStatus() : second;
           })
      .value();
}

Case Negation() { return OneOp({.name = "neg"}, {{3, 5}}, {3, 5}); }

// The input's three rows lie 128 MiB apart.
Case NegationOfFarRows() {
  Case negation = Negation();
  negation.graph.tensors[0].stride[0] = 1 << 25;
  return negation;
}

TEST(Runner, ABatchWaitsOnceAndALaterBatchMapsNothing) {
  LoggingDevice device;
  device::Runner runner(device);
  const std::string batch = "CF0IF1IF0IF1IF0IF1IF(0I)F(1I)CS";
  RunTwoPlans(device, runner, Negation());
  EXPECT_EQ(device.log, "MMM" + batch);
  device.log.clear();
  RunTwoPlans(device, runner, Negation());
  EXPECT_EQ(device.log, batch);
}

TEST(Runner, APlanThatDoesNotLaunchGetsNoFurtherRound) {
  LoggingDevice device;
  device::Runner runner(device);
  const std::vector<PlanResult> results =
      RunTwoPlans(device, runner, Negation(), {kDeclined, "no"});
  EXPECT_EQ(device.log, "MMMCF0IF1SF0IF0IF(0I)CS");
  EXPECT_EQ(results[0].rounds.size(), 4);
  EXPECT_EQ(results[1].launch_status.message(), "no");
  EXPECT_TRUE(results[1].rounds.empty());
}

TEST(Runner, FarPiecesAreMappedOnceForEachPlacement) {
  LoggingDevice device;
  device::Runner runner(device);
  RunTwoPlans(device, runner, NegationOfFarRows());
  // The output, the workspace, and the input in three placements.
  EXPECT_EQ(std::ranges::count(device.log, 'M'), 5);
}

TEST(GuardedBuffer, EachRegionHoldsItsPieceAndLiesOnMappedPages) {
  const Tensor tensor = NegationOfFarRows().graph.tensors[0];
  const std::vector<Piece> pieces = PiecesOf(tensor);
  for (const Placement placement :
       {Placement::kEnd, Placement::kStart, Placement::kInset}) {
    for (const auto only :
         {std::optional(placement), std::optional<Placement>()}) {
      LoggingDevice device;
      device::GuardedBuffer buffer(tensor, only);
      ASSERT_TRUE(buffer.Allocate(device).ok());
      const std::byte* base = buffer.Start(Placement::kStart, buffer.span());
      const std::byte* start = buffer.Start(placement, buffer.span());
      const std::vector<device::Region> regions =
          buffer.Regions(placement, buffer.span(), {});
      ASSERT_EQ(regions.size(), 3);
      for (size_t i = 0; i < regions.size(); ++i) {
        const auto* words = reinterpret_cast<std::byte*>(regions[i].words);
        const size_t bytes = regions[i].word_count * sizeof(uint64_t);
        EXPECT_EQ(words + regions[i].begin, start + pieces[i].offset);
        EXPECT_EQ(regions[i].end - regions[i].begin, pieces[i].bytes);
        EXPECT_LE(regions[i].end, bytes);
        const Piece& mapped = device.mapped.at(i);
        EXPECT_GE(words - base,
                  mapped.offset / device::kPageBytes * device::kPageBytes);
        EXPECT_LE(
            words + bytes - base,
            device::RoundUp(mapped.offset + mapped.bytes, device::kPageBytes));
      }
    }
  }
}

TEST(GuardedBuffer, AllOfAnAdoptedAllocationIsRedZone) {
  LoggingDevice device;
  for (const size_t bytes : {size_t{616}, 8 * device::kPageBytes}) {
    device::GuardedBuffer workspace(100, Placement::kStart);
    workspace.Adopt(device.AllocatePlain(bytes).value());
    const device::Region region =
        workspace.Regions(Placement::kStart, 100, {}).at(0);
    EXPECT_EQ(region.end, 100);
    EXPECT_EQ(region.word_count * sizeof(uint64_t), bytes);
  }
}

TEST(SizeClass, FollowsElementsBytesAndMultiplications) {
  const auto of = [](const Case& test_case) {
    return SizeClassOf(Topology(test_case.graph));
  };
  const auto negation = [](int64_t size) {
    return OneOp({.name = "neg"}, {{size}}, {size});
  };
  const auto product = [](int64_t depth) {
    return OneOp({.name = "matmul"}, {{1, 512, depth}, {1, depth, 512}},
                 {1, 512, 512});
  };
  EXPECT_EQ(of(negation(1 << 21)), SizeClass::kSmall);
  EXPECT_EQ(of(negation(1 << 22)), SizeClass::kMedium);
  EXPECT_EQ(of(negation((1 << 22) + 1)), SizeClass::kLarge);
  EXPECT_EQ(of(product(512)), SizeClass::kSmall);
  EXPECT_EQ(of(product(513)), SizeClass::kMedium);
  EXPECT_EQ(of(product(1025)), SizeClass::kLarge);
  // Gaps alone do not make a graph large.
  Case spread = negation(1024);
  spread.graph.tensors[0].stride = {1 << 14};
  EXPECT_EQ(of(spread), SizeClass::kMedium);
}

}  // namespace
}  // namespace tensorsift::runner_test

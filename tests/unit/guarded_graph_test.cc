// Tests the library for applications. A fake frontend offers two plans that add
// on the host, so that GuardedGraph::Execute runs without a GPU.

#include "engine/guarded_graph.h"

#include <array>
#include <memory>
#include <string>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "engine/cudnn/plans.h"

namespace tensorsift {
namespace {

constexpr int kElements = 4;
constexpr int64_t kWorkspaceBytes = 64;

// Computes tensor 2 as the sum of tensors 0 and 1, and writes the name of the
// launched plan into the workspace.
class HostPlans : public cudnn::Plans {
 public:
  const std::vector<PlanOffer>& offers() const override { return offers_; }

  absl::StatusOr<BuiltPlan> Build(const std::string& /*plan*/) override {
    return BuiltPlan{.workspace_bytes = kWorkspaceBytes};
  }

  absl::Status Launch(const std::string& plan, cudnnHandle_t /*handle*/,
                      const Bindings& bindings) const override {
    const auto tensor = [&](int index) {
      return static_cast<float*>(bindings.tensors[index]);
    };
    for (int i = 0; i < kElements; ++i)
      tensor(2)[i] = tensor(0)[i] + tensor(1)[i];
    plan.copy(static_cast<char*>(bindings.workspace), kWorkspaceBytes);
    return absl::OkStatus();
  }

 private:
  std::vector<PlanOffer> offers_ = {{"eng101"}, {"eng102"}};
};

class GuardedGraphTest : public testing::Test {
 protected:
  absl::StatusOr<GuardedGraph> BuildSum(absl::string_view own_issues = {}) {
    const Dims dim = {1, 1, kElements};
    return GuardedGraph::Build(
        {.tensors = {{.name = "a", .dim = dim},
                     {.name = "b", .dim = dim},
                     {.name = "y", .dim = dim, .output = true}},
         .ops = {{.name = "add", .in = {"a", "b"}, .out = {"y"}}}},
        handle, own_issues);
  }

  // The fake frontend never reads the handle, which only must not be null.
  cudnnHandle_t handle = reinterpret_cast<cudnnHandle_t>(this);
  alignas(16) std::array<float, kElements> a = {1, 2, 3, 4};
  alignas(16) std::array<float, kElements> b = {10, 20, 30, 40};
  alignas(16) std::array<float, kElements> y = {};
  std::map<std::string, void*> buffers = {
      {"y", y.data()}, {"b", b.data()}, {"a", a.data()}};
  std::array<char, kWorkspaceBytes> workspace = {};
};

TEST_F(GuardedGraphTest, ExecutesTheFirstPlanOnTheNamedBuffers) {
  const absl::StatusOr<GuardedGraph> sum = BuildSum();
  ASSERT_TRUE(sum.ok()) << sum.status();
  EXPECT_EQ(sum->workspace_bytes(), kWorkspaceBytes);
  EXPECT_TRUE(sum->Execute(handle, buffers, workspace.data()).ok());
  EXPECT_THAT(y, testing::ElementsAre(11, 22, 33, 44));
  EXPECT_STREQ(workspace.data(), "eng101");
}

TEST_F(GuardedGraphTest, SkipsThePlanThatTheCallersOwnIssueAffects) {
  const absl::StatusOr<GuardedGraph> sum = BuildSum(R"({
      "format": 1,
      "issues": [{"id": "ours", "title": "A wrong sum", "engines": ["eng101"],
                  "when": [{"families": ["pointwise"]}]}]})");
  ASSERT_TRUE(sum.ok()) << sum.status();
  EXPECT_TRUE(sum->Execute(handle, buffers, workspace.data()).ok());
  EXPECT_STREQ(workspace.data(), "eng102");
  EXPECT_TRUE(absl::IsInvalidArgument(BuildSum("{").status()));
}

TEST_F(GuardedGraphTest, LaunchesNothingWithAMissingOrMisalignedBuffer) {
  const absl::StatusOr<GuardedGraph> sum = BuildSum();
  ASSERT_TRUE(sum.ok()) << sum.status();
  const auto error = [&](void* memory) {
    return std::string(sum->Execute(handle, buffers, memory).message());
  };
  EXPECT_EQ(error(nullptr), "the plan needs a workspace of 64 bytes");
  buffers["b"] = b.data() + 1;
  EXPECT_THAT(error(workspace.data()),
              testing::HasSubstr("'b' lacks the alignment of 16"));
  buffers.erase("b");
  EXPECT_EQ(error(workspace.data()), "tensor 'b' has no buffer");
  EXPECT_THAT(y, testing::Each(0));
}

}  // namespace

cudnn::PlansOr cudnn::PlanWithFrontend(const Graph& /*graph*/,
                                       cudnnHandle_t /*handle*/) {
  return std::make_unique<HostPlans>();
}

std::string cudnn::FrontendVersion() { return "1.35.1"; }

}  // namespace tensorsift

// Tests the GPU reference against the Eigen oracle on generated cases, with its
// kernels run on the host and, if there is one, on a GPU. The environment
// variables REFERENCE_SEED and REFERENCE_CASES replace the default seed and the
// default of 64 cases for each focus.

#include <cstdlib>
#include <memory>
#include <string>
#include <tuple>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "engine/device/gpu.h"
#include "engine/graph/traits.h"
#include "engine/graph/validator.h"
#include "fuzz/generate/generator.h"
#include "oracle/device/agreement.h"
#include "tests/fake/host_device.h"
#include "tests/unit/helpers.h"

namespace tensorsift {

namespace {

using ::testing::HasSubstr;

enum class Where : uint8_t { kHost, kGpu };

// Returns the device that runs the kernels, or null if a GPU is asked for and
// there is none.
device::Device* DeviceFor(Where where) {
  static HostDevice host({});
  if (where == Where::kHost) return &host;
  static device::Gpu* const kGpu =
      device::Gpu::Open().value_or(nullptr).release();
  return kGpu;
}

int Setting(const char* name, int fallback) {
  const char* text = std::getenv(name);
  return text == nullptr ? fallback : std::stoi(text);
}

class ReferenceOf
    : public ::testing::TestWithParam<std::tuple<Where, generate::Focus>> {};

// The reference must generate the same inputs as the host, and compute the same
// bounds as Eigen for every output.
TEST_P(ReferenceOf, AgreesWithTheWholeOracle) {
  const auto [where, focus] = GetParam();
  if (DeviceFor(where) == nullptr) GTEST_SKIP() << "there is no GPU";
  const Cost limit = where == Where::kGpu ? Cost{0x1p23, 0x1p26, 0x1p26}
                                          : Cost{0x1p17, 0x1p22, 0x1p21};
  generate::Rng rng(Setting("REFERENCE_SEED", 1));
  for (int left = Setting("REFERENCE_CASES", 64); left > 0 && !HasFailure();) {
    Case drawn = generate::Generate(rng, focus);
    const Topology topology(drawn.graph);
    if (FindViolation(topology) || topology.Has(Family::kMma) ||
        !CostOf(topology).Within(limit))
      continue;
    if (--left % 2 == 0)
      drawn.data.pattern =
          AllValues<Pattern>()[rng.Below(kEnumNames<Pattern>.size())];
    Numerics numerics{rng.Chance(0.5), rng.Chance(0.2), rng.Chance(0.2),
                      rng.Chance(0.1), rng.Chance(0.1)};
    numerics.propagates_nan = left % 8 != 0;
    const auto slab =
        static_cast<int64_t>(CostOf(topology).elements) / rng.Pick({1, 8, 50}) +
        2;
    EXPECT_EQ(reference::CheckWhole(*DeviceFor(where), topology, drawn.data,
                                    numerics, slab),
              absl::OkStatus())
        << FormatCase(drawn);
  }
}

using enum generate::Focus;
INSTANTIATE_TEST_SUITE_P(
    Generated, ReferenceOf,
    ::testing::Combine(::testing::Values(Where::kHost, Where::kGpu),
                       ::testing::Values(kBroadcast, kChain, kDtype, kMatmul,
                                         kConv, kReduction, kAttention, kFusion,
                                         kNorm, kResample, kMovement,
                                         kPrecision, kBlockScale, kMoe, kUsage,
                                         kLifecycle, kExtent, kFp8Keyless,
                                         kLegacy, kFramework)),
    [](const auto& tested) {
      return absl::StrCat(
          std::get<0>(tested.param) == Where::kGpu ? "gpu_" : "host_",
          Name(std::get<1>(tested.param)));
    });

TEST(Reference, AWrongKernelIsNoticed) {
  const Case product =
      OneOp({.name = "matmul"}, {{1, 5, 30}, {1, 30, 7}}, {1, 5, 7});
  for (const auto& [kernel, words] :
       {std::pair("RunFinishProductKernel", "element [0, 4, 6] of 'y'"),
        {"RunGenerateKernel", "for element [0, 4, 29] of 'x0'"}}) {
    HostDevice device({.wrong_kernel = kernel});
    EXPECT_THAT(reference::CheckWhole(device, Topology(product.graph),
                                      {.pattern = Pattern::kRandom}, {})
                    .ToString(),
                HasSubstr(words));
  }
}

}  // namespace

}  // namespace tensorsift

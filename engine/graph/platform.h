// The GPU and the cuDNN that a graph is meant for.

#ifndef TENSORSIFT_ENGINE_GRAPH_PLATFORM_H_
#define TENSORSIFT_ENGINE_GRAPH_PLATFORM_H_

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include <absl/strings/string_view.h>

namespace tensorsift {

// Major, minor and patch.
using Version = std::array<int, 3>;
// Takes "9.19" and "9.19.0".
std::optional<Version> ParseVersion(absl::string_view text);

// "9.19.0" for 91900, which is how cuDNN and its frontend number their
// releases.
std::string VersionText(int64_t number);

// The defaults are Hopper, and the whole of the pinned release.
struct Platform {
  int sm = 90;  // The compute capability, times ten.
  Version cudnn = {9, 29, 0};
  bool jit_only = false;
  std::string frontend = "1.35.1";  // The release of cudnn-frontend.
  Version mlir{};

  // NVIDIA documents the B200 (sm100) and the B300 (sm103) as one.
  bool IsDatacenterBlackwell() const { return sm / 10 == 10; }
};

// A GPU that cuDNN can plan for without having it.
struct GpuProfile {
  const char* name;
  const char* device;
  bool is_measured;  // Or else its figures are NVIDIA's published ones.
  int sm;
  int multiprocessors;
  int threads_per_multiprocessor;
  int blocks_per_multiprocessor;
  int shared_kib_per_block;
  int l2_mib;
  int memory_gib;
  int clock_mhz;
  int memory_clock_mhz;
  int memory_bus_bits;
};

// clang-format off
inline constexpr auto kGpuProfiles = std::to_array<GpuProfile>({
  {"H200",    "NVIDIA H200",             true,   90, 132, 2048, 32, 227,  60, 140, 1980,  3201, 6016},
  {"A100",    "NVIDIA A100-SXM4-80GB",   false,  80, 108, 2048, 32, 163,  40,  80, 1410,  1593, 5120},
  {"L40S",    "NVIDIA L40S",             false,  89, 142, 1536, 24,  99,  96,  48, 2520,  9001,  384},
  {"H100",    "NVIDIA H100 80GB HBM3",   false,  90, 132, 2048, 32, 227,  50,  80, 1980,  2619, 5120},
  {"B200",    "NVIDIA B200",             false, 100, 148, 2048, 32, 227, 126, 180, 1965,  3996, 7680},
  {"B300",    "NVIDIA B300 SXM6 AC",     false, 103, 148, 2048, 32, 227, 126, 268, 2032,  3996, 7680},
  {"RTX5090", "NVIDIA GeForce RTX 5090", false, 120, 170, 1536, 24,  99,  96,  32, 2407, 14001,  512},
});
// clang-format on

// By its name in any case, or by its architecture, as in "sm120". May be null.
const GpuProfile* FindGpuProfile(absl::string_view name);

// Names the profile for a process and all that it starts. They then leave any
// GPU alone.
inline constexpr const char* kGpuProfileVariable = "TENSORSIFT_GPU_PROFILE";
// Sets that variable, if there is such a profile.
bool ChooseGpuProfile(absl::string_view name);
// Null unless that variable names one.
const GpuProfile* ChosenGpuProfile();
// That one, or else the first.
const GpuProfile& PlanningProfile();

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_GRAPH_PLATFORM_H_

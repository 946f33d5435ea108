// Describes the GPU and the library versions that a graph is meant for, and
// lists the GPU profiles that cuDNN can plan for without a GPU.

#ifndef TENSORSIFT_ENGINE_GRAPH_PLATFORM_H_
#define TENSORSIFT_ENGINE_GRAPH_PLATFORM_H_

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include <absl/strings/string_view.h>

namespace tensorsift {

// A release's major, minor and patch numbers.
using Version = std::array<int, 3>;
// Parses a version such as "9.19" or "9.19.0".
std::optional<Version> ParseVersion(absl::string_view text);

// Formats a version number of cuDNN or its frontend: "9.19.0" for 91900.
std::string VersionText(int64_t number);

// A GPU architecture and a set of library versions. The defaults are Hopper,
// and the pinned cuDNN in its full configuration.
struct Platform {
  int sm = 90;  // The compute capability, times ten.
  Version cudnn = {9, 29, 0};
  // Whether cuDNN is in its JIT-only configuration, without precompiled
  // engines.
  bool jit_only = false;
  std::string frontend = "1.35.1";  // The release of cudnn-frontend.
  Version mlir{};

  // Whether the GPU is a B200 (sm100) or a B300 (sm103), which NVIDIA's
  // documents treat alike.
  bool IsDatacenterBlackwell() const { return sm / 10 == 10; }
};

// The properties of a GPU model, with which cuDNN can plan for that model on a
// host that lacks it.
struct GpuProfile {
  const char* name;
  const char* device;
  // True if the figures were read from a device, and false if they are NVIDIA's
  // published ones.
  bool is_measured;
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
  {"T4",      "Tesla T4",                false,  75,  40, 1024, 16,  64,   4,  16, 1590,  5001,  256},
  {"A100",    "NVIDIA A100-SXM4-80GB",   false,  80, 108, 2048, 32, 163,  40,  80, 1410,  1593, 5120},
  {"L40S",    "NVIDIA L40S",             false,  89, 142, 1536, 24,  99,  96,  48, 2520,  9001,  384},
  {"H100",    "NVIDIA H100 80GB HBM3",   false,  90, 132, 2048, 32, 227,  50,  80, 1980,  2619, 5120},
  {"B200",    "NVIDIA B200",             false, 100, 148, 2048, 32, 227, 126, 180, 1965,  3996, 7680},
  {"B300",    "NVIDIA B300 SXM6 AC",     false, 103, 148, 2048, 32, 227, 126, 268, 2032,  3996, 7680},
  {"RTX5090", "NVIDIA GeForce RTX 5090", false, 120, 170, 1536, 24,  99,  96,  32, 2407, 14001,  512},
});
// clang-format on

// Finds a profile by its name or its architecture, such as "sm120", ignoring
// case. Returns null if there is none.
const GpuProfile* FindGpuProfile(absl::string_view name);

// The environment variable through which a worker is told its GPU profile.
inline constexpr const char* kGpuProfileVariable = "TENSORSIFT_GPU_PROFILE";
// If this variable is not empty, a worker without a GPU compiles no kernel.
inline constexpr const char* kNoCompileVariable = "TENSORSIFT_NO_COMPILE";
// Returns the profile that kGpuProfileVariable names, or else the first of
// kGpuProfiles.
const GpuProfile& PlanningProfile();

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_GRAPH_PLATFORM_H_

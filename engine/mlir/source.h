#ifndef TENSORSIFT_ENGINE_MLIR_SOURCE_H_
#define TENSORSIFT_ENGINE_MLIR_SOURCE_H_

// A graph of mma ops as a kernel in MLIR's text. Each of a warp's lanes loads
// its fragments, runs the ops, and stores its share of the outputs.

#include <string>
#include <vector>

#include <absl/strings/string_view.h>

#include "engine/ops/mma_instruction.h"

namespace tensorsift {

inline constexpr const char* kKernelName = "mma";
inline constexpr const char* kNvvmPipeline =
    "builtin.module(convert-nvgpu-to-nvvm,reconcile-unrealized-casts)";

// A pointer to the 32 fragments of one part of an op, lane after lane.
struct KernelArgument {
  const Node* node;
  MmaPart part;
};

// What one op hands to another stays in registers, and has none.
std::vector<KernelArgument> ArgumentsOf(const Topology& topology);

struct KernelSource {
  // The same for graphs that differ in names and values alone.
  std::string text;
  // A stored kernel is named after the hash of this, so its form never changes.
  std::string identity;
  std::string chip;
  std::string features;
  // For gpu-module-to-binary. Otherwise it is for mlir-translate.
  bool in_gpu_module = false;
};

// Needs CanWriteInstructions. `shape_is_array` chooses array<i64: 16, 8, 16>
// over [16, 8, 16].
KernelSource WriteKernel(const Topology& topology, absl::string_view stage,
                         bool shape_is_array);

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_MLIR_SOURCE_H_

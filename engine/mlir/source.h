// Writes a graph of mma ops as a kernel in MLIR's text. Each lane of a warp
// loads its fragments, runs the ops, and stores its share of the outputs.

#ifndef TENSORSIFT_ENGINE_MLIR_SOURCE_H_
#define TENSORSIFT_ENGINE_MLIR_SOURCE_H_

#include <string>
#include <vector>

#include <absl/strings/string_view.h>

#include "engine/ops/mma_instruction.h"

namespace tensorsift::mlir {

inline constexpr const char* kKernelName = "mma";
inline constexpr const char* kNvvmPipeline =
    "builtin.module(convert-nvgpu-to-nvvm,reconcile-unrealized-casts)";

// One argument of the kernel: a pointer to the 32 fragments of one operand of
// an op, lane after lane.
struct KernelArgument {
  const Node* node;
  MmaPart part;
};

// Lists the kernel's arguments. A result that only feeds another op stays in
// registers, and has no argument.
std::vector<KernelArgument> ArgumentsOf(const Topology& topology);

struct KernelSource {
  // The kernel's MLIR text. Graphs that differ only in names and values have
  // the same text.
  std::string text;
  // The text whose hash names a stored kernel. Its form must never change, or
  // stored kernels would no longer be found.
  std::string identity;
  std::string chip;
  std::string features;
  // Whether the kernel is wrapped in a gpu.module for the pass
  // gpu-module-to-binary. Otherwise it is written for mlir-translate.
  bool in_gpu_module = false;
};

// Writes the kernel for the given stage. CanWriteInstructions must hold for the
// graph. `shape_is_array` spells the shape as array<i64: 16, 8, 16> rather than
// [16, 8, 16].
KernelSource WriteKernel(const Topology& topology, absl::string_view stage,
                         bool shape_is_array);

}  // namespace tensorsift::mlir

#endif  // TENSORSIFT_ENGINE_MLIR_SOURCE_H_

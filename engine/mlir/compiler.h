// The interface to one installation of MLIR, which verifies a kernel and
// compiles it to PTX.

#ifndef TENSORSIFT_ENGINE_MLIR_COMPILER_H_
#define TENSORSIFT_ENGINE_MLIR_COMPILER_H_

#include <memory>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "engine/graph/executor.h"
#include "engine/mlir/source.h"

namespace tensorsift::mlir {

// One build of MLIR. A step that fails or prints an error returns kDeclined,
// with the first error as its reason.
class Compiler {
 public:
  Compiler() = default;
  Compiler(const Compiler&) = delete;
  Compiler& operator=(const Compiler&) = delete;
  virtual ~Compiler() = default;

  // Fills in the fields of the environment that describe MLIR.
  virtual void Describe(Environment& environment) const = 0;
  virtual std::vector<std::string> PtxStages() const {
    return {kLlcStage, kBinaryStage};
  }

  // Each of these three steps also performs the steps above it.
  virtual absl::Status Verify(const KernelSource& source) = 0;
  virtual absl::Status LowerToNvvm(const KernelSource& source) = 0;
  virtual absl::StatusOr<std::string> EmitPtx(const KernelSource& source) = 0;
};

using CompilerOr = absl::StatusOr<std::unique_ptr<Compiler>>;

// The reason that is given when MLIR's passes report success but leave the mma
// op unchanged.
inline constexpr const char* kLeftUnlowered = "the op is left unlowered";

// Returns the compiler that uses the MLIR libraries linked into this program.
std::unique_ptr<Compiler> OpenLinkedCompiler();

}  // namespace tensorsift::mlir

#endif  // TENSORSIFT_ENGINE_MLIR_COMPILER_H_

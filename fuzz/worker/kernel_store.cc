// Checks compiled PTX with ptxas, stores it on disk, and serves stored PTX on
// hosts without MLIR. It also picks the compiler that a worker's flags ask for.

#include <unistd.h>

#include <string>
#include <utility>
#include <vector>

#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>
#include <nlohmann/json.hpp>

#include "engine/graph/status_macros.h"
#include "engine/mlir/mlir_executor.h"
#include "fuzz/system/scratch_folder.h"
#include "fuzz/system/stored_json.h"
#include "fuzz/worker/compilers.h"
#include "fuzz/worker/options.h"
#include "oracle/random.h"

namespace tensorsift::worker {
namespace {

constexpr int kKernelsFormat = 1;

sys::Path FileOf(const sys::Path& folder, const mlir::KernelSource& source) {
  return folder / absl::StrCat(absl::Hex(oracle::StableHash(source.identity),
                                         absl::kZeroPad16),
                               ".ptx");
}

// Wraps a compiler, and has ptxas assemble each kernel that it emits. Unless
// `keep` is empty, the accepted PTX is stored in that folder.
class Assembler : public mlir::Compiler {
 public:
  Assembler(std::unique_ptr<mlir::Compiler> inner, sys::Path keep)
      : inner_(std::move(inner)), keep_(std::move(keep)) {
    // Fall back on the ptxas that scripts/setup fetched, which the build links
    // into the installation.
    const sys::Path own = sys::InstallationFolder() / "lib/tensorsift/ptxas";
    if (ptxas_.empty() && sys::Exists(own)) ptxas_ = own;
  }

  void Describe(Environment& environment) const override {
    inner_->Describe(environment);
    if (ptxas_.empty())
      environment.warnings.emplace_back(
          "there is no ptxas, so PTX is not assembled");
  }
  std::vector<std::string> PtxStages() const override {
    return inner_->PtxStages();
  }
  absl::Status Verify(const mlir::KernelSource& source) override {
    return inner_->Verify(source);
  }
  absl::Status LowerToNvvm(const mlir::KernelSource& source) override {
    return inner_->LowerToNvvm(source);
  }

  absl::StatusOr<std::string> EmitPtx(
      const mlir::KernelSource& source) override {
    TS_ASSIGN_OR_RETURN(std::string ptx, inner_->EmitPtx(source));
    // MLIR 19 ends the PTX with a NUL for the driver, and ptxas rejects that.
    if (ptx.ends_with('\0')) ptx.pop_back();
    if (!ptxas_.empty()) {
      const sys::ScratchFolder scratch;
      TS_RETURN_IF_ERROR(sys::WriteFile(scratch.path() / "in.ptx", ptx));
      const absl::Status status =
          RunTool({ptxas_, "-arch=" + source.chip, scratch.path() / "in.ptx",
                   "-o", scratch.path() / "out"})
              .status();
      if (!status.ok())
        return absl::Status(status.code(),
                            absl::StrCat("ptxas: ", status.message()));
    }
    if (!keep_.empty())
      TS_RETURN_IF_ERROR(sys::WriteFile(FileOf(keep_, source), ptx));
    return ptx;
  }

 private:
  std::unique_ptr<mlir::Compiler> inner_;
  sys::Path keep_;
  sys::Path ptxas_ = sys::FindProgram("ptxas");
};

// A compiler that only looks up the PTX that an Assembler stored in `folder`.
// Any other kernel fails as not found.
class StoredKernels : public mlir::Compiler {
 public:
  explicit StoredKernels(sys::Path folder) : folder_(std::move(folder)) {}

  absl::Status Open() {
    TS_ASSIGN_OR_RETURN(const std::string text,
                        sys::ReadFile(folder_ / kKernelIndex));
    return sys::ReadStoredJson(
        text, kKernelsFormat, [this](const nlohmann::json& json) {
          json.at("mlir").get_to(version_);
          json.at("shape_is_array").get_to(shape_is_array_);
          json.at("routes").get_to(ptx_stages_);
        });
  }

  void Describe(Environment& environment) const override {
    environment.mlir = version_;
    environment.mlir_source = kStoredKernels;
    environment.mlir_shape_is_array = shape_is_array_;
  }
  std::vector<std::string> PtxStages() const override { return ptx_stages_; }
  absl::Status Verify(const mlir::KernelSource& source) override {
    return EmitPtx(source).status();
  }
  absl::Status LowerToNvvm(const mlir::KernelSource& source) override {
    return Verify(source);
  }

  absl::StatusOr<std::string> EmitPtx(
      const mlir::KernelSource& source) override {
    if (!sys::Exists(FileOf(folder_, source)))
      return absl::NotFoundError(
          "there is no MLIR here, and no stored kernel for this graph");
    return sys::ReadFile(FileOf(folder_, source));
  }

 private:
  sys::Path folder_;
  std::string version_;
  bool shape_is_array_ = false;
  std::vector<std::string> ptx_stages_;
};

// Wraps the compiler in an Assembler, and writes the index of the folder `keep`
// if one is given.
mlir::CompilerOr WithAssembler(std::unique_ptr<mlir::Compiler> compiler,
                               const sys::Path& keep) {
  if (!keep.empty()) {
    Environment environment;
    compiler->Describe(environment);
    if (compiler->PtxStages().front() != kLlcStage)
      return absl::FailedPreconditionError(
          "kernels are found by their route llc, which is off");
    TS_RETURN_IF_ERROR(sys::WriteFile(
        keep / kKernelIndex,
        sys::JsonLine({{"format", kKernelsFormat},
                       {"mlir", environment.mlir},
                       {"shape_is_array", environment.mlir_shape_is_array},
                       {"routes", compiler->PtxStages()}})));
  }
  return std::make_unique<Assembler>(std::move(compiler), keep);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Executor>> OpenMlirExecutorFromFlags(
    const std::vector<std::string>& flags,
    std::unique_ptr<mlir::Compiler> (*linked)()) {
  const auto value_of = [&](absl::string_view prefix) {
    for (absl::string_view flag : flags) {
      if (absl::ConsumePrefix(&flag, prefix))
        return sys::Path(std::string(flag));
    }
    return sys::Path();
  };
  if (const sys::Path folder = value_of("--kernels="); !folder.empty()) {
    auto kernels = std::make_unique<StoredKernels>(folder);
    TS_RETURN_IF_ERROR(kernels->Open());
    return mlir::OpenMlirExecutor(std::move(kernels));
  }
  std::unique_ptr<mlir::Compiler> compiler;
  if (const sys::Path tool = value_of("--mlir-opt=");
      !tool.empty() || linked == nullptr) {
    TS_ASSIGN_OR_RETURN(compiler, OpenToolCompiler(tool));
  } else {
    compiler = linked();
  }
  TS_ASSIGN_OR_RETURN(compiler,
                      WithAssembler(std::move(compiler), value_of("--keep=")));
  return mlir::OpenMlirExecutor(std::move(compiler));
}

}  // namespace tensorsift::worker

// The compiler that calls MLIR's libraries in this process. This is the only
// file that includes MLIR's headers.

#include <llvm-c/Core.h>
#include <llvm-c/Target.h>
#include <llvm-c/TargetMachine.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/Module.h>
#include <mlir/Conversion/NVGPUToNVVM/NVGPUToNVVM.h>
#include <mlir/Conversion/ReconcileUnrealizedCasts/ReconcileUnrealizedCasts.h>
#include <mlir/Dialect/GPU/IR/GPUDialect.h>
#include <mlir/Dialect/GPU/Transforms/Passes.h>
#include <mlir/Dialect/NVGPU/IR/NVGPUDialect.h>
#include <mlir/IR/Diagnostics.h>
#include <mlir/Parser/Parser.h>
#include <mlir/Pass/PassManager.h>
#include <mlir/Target/LLVM/NVVM/Target.h>
#include <mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h>
#include <mlir/Target/LLVMIR/Dialect/GPU/GPUToLLVMIRTranslation.h>
#include <mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h>
#include <mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h>
#include <mlir/Target/LLVMIR/Export.h>

#include <memory>
#include <string>
#include <utility>

#include "engine/graph/status_macros.h"
#include "engine/mlir/compiler.h"

namespace tensorsift::mlir {
namespace {

constexpr const char* kTriple = "nvptx64-nvidia-cuda";

::mlir::DialectRegistry MakeRegistry() {
  ::mlir::DialectRegistry registry;
  registry.insert<::mlir::nvgpu::NVGPUDialect>();
  ::mlir::registerBuiltinDialectTranslation(registry);
  ::mlir::registerGPUDialectTranslation(registry);
  ::mlir::registerLLVMDialectTranslation(registry);
  ::mlir::registerNVVMDialectTranslation(registry);
  ::mlir::NVVM::registerNVVMTargetInterfaceExternalModels(registry);
  return registry;
}

class LinkedCompiler : public Compiler {
 public:
  LinkedCompiler() {
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
    context_.printOpOnDiagnostic(false);
    context_.getDiagEngine().registerHandler(
        [this](::mlir::Diagnostic& diagnostic) {
          if (diagnostic.getSeverity() == ::mlir::DiagnosticSeverity::Error)
            NoteError(diagnostic.str());
        });
    // These are the passes that kNvvmPipeline names.
    to_nvvm_.addPass(::mlir::createConvertNVGPUToNVVMPass());
    to_nvvm_.addPass(::mlir::createReconcileUnrealizedCastsPass());
    ::mlir::GpuModuleToBinaryPassOptions options;
    options.compilationTarget = "isa";
    to_binary_.addPass(::mlir::createGpuModuleToBinaryPass(options));
  }

  void Describe(Environment& environment) const override {
    environment.mlir = LLVM_VERSION_STRING;
    environment.mlir_source = "linked";
  }

  absl::Status Verify(const KernelSource& source) override {
    module_ =
        ::mlir::parseSourceString<::mlir::ModuleOp>(source.text, &context_);
    verified_ = module_ ? source.text : "";
    return Conclude(module_.get() != nullptr);
  }

  absl::Status LowerToNvvm(const KernelSource& source) override {
    if (verified_ != source.text) TS_RETURN_IF_ERROR(Verify(source));
    verified_.clear();
    TS_RETURN_IF_ERROR(Conclude(::mlir::succeeded(to_nvvm_.run(*module_))));
    module_->walk([this](::mlir::Operation* op) {
      if (op->getName().getDialectNamespace() == "nvgpu")
        NoteError(kLeftUnlowered);
    });
    return Conclude(true);
  }

  absl::StatusOr<std::string> EmitPtx(const KernelSource& source) override {
    TS_RETURN_IF_ERROR(LowerToNvvm(source));
    return source.in_gpu_module ? Serialize() : Translate(source);
  }

 private:
  void NoteError(const std::string& text) {
    if (error_.empty()) error_ = text.substr(0, text.find('\n'));
  }

  // A step that printed an error has failed, whatever it returned.
  absl::Status Conclude(bool succeeded) {
    if (!succeeded) NoteError("it failed without a diagnostic");
    return error_.empty() ? absl::OkStatus()
                          : absl::Status(kDeclined, std::exchange(error_, ""));
  }

  absl::StatusOr<std::string> Serialize() {
    TS_RETURN_IF_ERROR(Conclude(::mlir::succeeded(to_binary_.run(*module_))));
    std::string ptx;
    module_->walk([&](::mlir::gpu::BinaryOp binary) {
      ptx = ::mlir::cast<::mlir::gpu::ObjectAttr>(binary.getObjects()[0])
                .getObject()
                .str();
    });
    return ptx;
  }

  // Translates the module to PTX, as mlir-translate and llc would. It uses
  // LLVM's C interface, which stays the same from version to version.
  absl::StatusOr<std::string> Translate(const KernelSource& source) {
    llvm::LLVMContext context;
    LLVMContextSetDiagnosticHandler(
        llvm::wrap(&context),
        [](LLVMDiagnosticInfoRef info, void* self) {
          const std::shared_ptr<char> text(LLVMGetDiagInfoDescription(info),
                                           LLVMDisposeMessage);
          if (LLVMGetDiagInfoSeverity(info) == LLVMDSError)
            static_cast<LinkedCompiler*>(self)->NoteError(text.get());
        },
        this);
    const std::unique_ptr<llvm::Module> translated =
        ::mlir::translateModuleToLLVMIR(*module_, context);
    TS_RETURN_IF_ERROR(Conclude(translated != nullptr));
    LLVMSetTarget(llvm::wrap(translated.get()), kTriple);
    const std::shared_ptr<LLVMOpaqueTargetMachine> machine(
        LLVMCreateTargetMachine(LLVMGetTargetFromName("nvptx64"), kTriple,
                                source.chip.c_str(), source.features.c_str(),
                                LLVMCodeGenLevelDefault, LLVMRelocDefault,
                                LLVMCodeModelDefault),
        LLVMDisposeTargetMachine);
    char* message = nullptr;
    LLVMMemoryBufferRef buffer = nullptr;
    const bool failed = LLVMTargetMachineEmitToMemoryBuffer(
                            machine.get(), llvm::wrap(translated.get()),
                            LLVMAssemblyFile, &message, &buffer) != 0;
    const std::shared_ptr<char> release_message(message, LLVMDisposeMessage);
    const std::shared_ptr<LLVMOpaqueMemoryBuffer> release_buffer(
        buffer, LLVMDisposeMemoryBuffer);
    if (message != nullptr) NoteError(message);
    TS_RETURN_IF_ERROR(Conclude(!failed));
    return std::string(LLVMGetBufferStart(buffer), LLVMGetBufferSize(buffer));
  }

  ::mlir::MLIRContext context_{MakeRegistry(),
                               ::mlir::MLIRContext::Threading::DISABLED};
  ::mlir::PassManager to_nvvm_{&context_};
  ::mlir::PassManager to_binary_{&context_};
  ::mlir::OwningOpRef<::mlir::ModuleOp> module_;
  // The source text of the verified module. It is cleared when the module is
  // lowered.
  std::string verified_;
  std::string error_;
};

}  // namespace

std::unique_ptr<Compiler> OpenLinkedCompiler() {
  return std::make_unique<LinkedCompiler>();
}

}  // namespace tensorsift::mlir

// Compiles MLIR by running mlir-opt, mlir-translate and llc as child processes,
// so that a build of MLIR can be tested without linking tensorsift with it.

#include <csignal>
#include <string>
#include <utility>
#include <vector>

#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "engine/graph/status_macros.h"
#include "fuzz/system/process.h"
#include "fuzz/system/scratch_folder.h"
#include "fuzz/worker/compilers.h"
#include "fuzz/worker/crash_site.h"

namespace tensorsift::worker {
namespace {

// Returns the crash site in the stack dump of an LLVM tool. A line such as "4
// libMLIR.so 0x7f16 name() + 72" is rewritten in the form that CrashSite reads.
// The frames before the first one in libc belong to LLVM's signal handler, and
// are skipped.
std::string CrashSiteOfLlvmDump(absl::string_view output) {
  std::string stack;
  bool handled = false;
  for (absl::string_view line : absl::StrSplit(output, '\n')) {
    const std::vector<absl::string_view> words =
        absl::StrSplit(line, ' ', absl::SkipEmpty());
    if (words.size() < 3 || !absl::StartsWith(words[2], "0x")) continue;
    handled = handled || absl::StartsWith(words[1], "libc.");
    if (!handled) continue;
    const absl::string_view name =
        words.size() > 3 ? line.substr(words[3].data() - line.data()) : "";
    absl::StrAppend(&stack, "#0 0x0 ", name.empty() ? "" : "in ",
                    name.substr(0, name.rfind(" + ")), " (/", words[1], ")\n");
  }
  return CrashSite(stack);
}

// Returns the first error message in a tool's output, or "" if there is none.
std::string FirstError(absl::string_view output) {
  for (absl::string_view line : absl::StrSplit(output, '\n')) {
    // These are the ways in which MLIR, LLVM and ptxas begin an error message.
    for (absl::string_view mark :
         {"error: ", "LLVM ERROR: ", "error   : ", "fatal   : "}) {
      if (const size_t at = line.find(mark); at != absl::string_view::npos)
        return std::string(line.substr(at + mark.size()));
    }
  }
  return "";
}

// Returns the PTX in the module's attribute `assembly = "..."`, with MLIR's
// escapes \\ and \XX decoded.
std::string AssemblyIn(absl::string_view module) {
  const std::pair<absl::string_view, absl::string_view> halves =
      absl::StrSplit(module, absl::MaxSplits("assembly = \"", 1));
  std::string ptx;
  for (absl::string_view rest = halves.second;
       rest.size() > 2 && rest.front() != '"';) {
    if (absl::ConsumePrefix(&rest, "\\") && rest.front() != '\\') {
      ptx += absl::HexStringToBytes(rest.substr(0, 2));
      rest.remove_prefix(2);
    } else {
      ptx += rest.front();
      rest.remove_prefix(1);
    }
  }
  return ptx;
}

class ToolCompiler : public mlir::Compiler {
 public:
  absl::Status Open(const sys::Path& mlir_opt) {
    opt_ = mlir_opt;
    std::error_code ignored;
    const sys::Path folder =
        std::filesystem::canonical(mlir_opt, ignored).parent_path();
    if (sys::Exists(folder / "llc") && sys::Exists(folder / "mlir-translate"))
      folder_ = folder;
    TS_ASSIGN_OR_RETURN(const std::string banner, RunTool({opt_, "--version"}));
    const std::pair<std::string, std::string> halves =
        absl::StrSplit(banner, absl::MaxSplits("LLVM version ", 1));
    version_ = halves.second.substr(0, halves.second.find_first_of(" \n"));
    if (version_.empty())
      return absl::InternalError(
          absl::StrCat(opt_, " --version names no LLVM version"));
    return DetectShapeSpelling();
  }

  void Describe(Environment& environment) const override {
    environment.mlir = version_;
    environment.mlir_source = opt_;
    environment.mlir_shape_is_array = shape_is_array_;
    if (folder_.empty())
      environment.warnings.push_back(
          absl::StrCat("the route llc is off: ", opt_,
                       " has no mlir-translate and llc beside it"));
  }

  std::vector<std::string> PtxStages() const override {
    return folder_.empty() ? std::vector<std::string>{kBinaryStage}
                           : mlir::Compiler::PtxStages();
  }

  absl::Status Verify(const mlir::KernelSource& source) override {
    return RunOnText(source.text, {opt_}).status();
  }

  absl::Status LowerToNvvm(const mlir::KernelSource& source) override {
    return Lower(source).status();
  }

  absl::StatusOr<std::string> EmitPtx(
      const mlir::KernelSource& source) override {
    TS_ASSIGN_OR_RETURN(const std::string lowered, Lower(source));
    if (source.in_gpu_module) {
      TS_ASSIGN_OR_RETURN(
          const std::string binary,
          RunOnText(lowered, {opt_, "--gpu-module-to-binary=format=isa"}));
      return AssemblyIn(binary);
    }
    TS_ASSIGN_OR_RETURN(
        const std::string translated,
        RunOnText(lowered, {folder_ / "mlir-translate", "--mlir-to-llvmir"}));
    return RunOnText(translated,
                     {folder_ / "llc", "-mtriple=nvptx64-nvidia-cuda",
                      "-mcpu=" + source.chip, "-mattr=" + source.features});
  }

 private:
  // Runs `command` on a file with `input`, and returns the file that it writes.
  static absl::StatusOr<std::string> RunOnText(
      const std::string& input, std::vector<std::string> command) {
    const sys::ScratchFolder scratch;
    TS_RETURN_IF_ERROR(sys::WriteFile(scratch.path() / "in", input));
    command.insert(command.end(),
                   {scratch.path() / "in", "-o", scratch.path() / "out"});
    TS_RETURN_IF_ERROR(RunTool(command).status());
    return sys::ReadFile(scratch.path() / "out");
  }

  absl::StatusOr<std::string> Lower(const mlir::KernelSource& source) const {
    TS_ASSIGN_OR_RETURN(
        std::string lowered,
        RunOnText(source.text, {opt_, absl::StrCat("--pass-pipeline=",
                                                   mlir::kNvvmPipeline)}));
    if (absl::StrContains(lowered, "nvgpu.mma"))
      return absl::Status(kDeclined, mlir::kLeftUnlowered);
    return lowered;
  }

  // Finds out whether this MLIR spells mmaShape as a list or as an array, by
  // verifying a legal mma in both spellings.
  absl::Status DetectShapeSpelling() {
    const auto matrix = [](const char* name, int64_t rows) {
      return Tensor{.name = name,
                    .type = DataType::kF16,
                    .dim = {rows, 8},
                    .stride = {8, 1}};
    };
    Graph legal{{matrix("a", 16), matrix("b", 8), matrix("d", 16)},
                {{.name = "mma",
                  .in = {"a", "b", "a"},
                  .out = {"d"},
                  .attributes = {{"shape", Dims{16, 8, 8}}}}}};
    legal.tensors.back().output = true;
    const absl::Status as_list =
        Verify(mlir::WriteKernel(Topology(legal), kVerifierStage, false));
    shape_is_array_ = !as_list.ok();
    if (as_list.ok() ||
        Verify(mlir::WriteKernel(Topology(legal), kVerifierStage, true)).ok())
      return absl::OkStatus();
    return absl::InternalError(absl::StrCat(
        opt_, " takes a legal mma in neither spelling of mmaShape: ",
        as_list.message()));
  }

  std::string opt_;
  // The folder with mlir-translate and llc. Empty if either is missing.
  sys::Path folder_;
  std::string version_;
  bool shape_is_array_ = false;
};

}  // namespace

absl::StatusOr<std::string> RunTool(const std::vector<std::string>& arguments) {
  // LLVM's symbolizer takes seconds, and would name functions differently from
  // a worker that is linked with MLIR.
  TS_ASSIGN_OR_RETURN(
      const auto process,
      sys::Process::Start({arguments, {{"LLVM_DISABLE_SYMBOLIZATION", "1"}}}));
  // Wait for the tool to exit, which closes the channel. There is no deadline
  // here, because the worker's client enforces one.
  process->channel().Receive().IgnoreError();
  const sys::Exit exit = process->Stop(absl::InfiniteDuration());
  std::string output = process->Output();
  if (exit.signal == SIGKILL || exit.signal == SIGTERM || exit.code == 127)
    return absl::InternalError(
        absl::StrCat(arguments.front(), " ", DescribeDeath(exit, output)));
  if (exit.signal != 0)
    return CrashStatus(CrashSiteOfLlvmDump(output), exit, output);
  const std::string error = FirstError(output);
  if (error.empty() && exit.code == 0) return output;
  return absl::Status(kDeclined,
                      error.empty() ? DescribeDeath(exit, output) : error);
}

mlir::CompilerOr OpenToolCompiler(const sys::Path& mlir_opt) {
  auto compiler = std::make_unique<ToolCompiler>();
  TS_RETURN_IF_ERROR(compiler->Open(mlir_opt));
  return compiler;
}

}  // namespace tensorsift::worker

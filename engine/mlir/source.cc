// Prints the MLIR text of a kernel that loads fragments, runs nvgpu's mma ops
// and stores the results.

#include "engine/mlir/source.h"

#include <map>
#include <utility>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/substitute.h>

namespace tensorsift::mlir {
namespace {

// Returns the element type's name in the nvgpu dialect, and its name in the
// LLVM dialect.
std::pair<const char*, const char*> ElementTypes(DataType type) {
  constexpr auto kTypes =
      std::to_array<std::pair<const char*, const char*>>({{"f16", "f16"},
                                                          {"bf16", "bf16"},
                                                          {"f32", "f32"},
                                                          {"f64", "f64"},
                                                          {"f8E4M3FN", "i8"},
                                                          {"f8E5M2", "i8"},
                                                          {"i4", "i4"},
                                                          {"i8", "i8"},
                                                          {"ui8", "i8"},
                                                          {"i32", "i32"},
                                                          {"i64", "i64"},
                                                          {"i1", "i1"},
                                                          {"f4E2M1FN", "i4"},
                                                          {"f8E8M0FNU", "i8"}});
  static_assert(kTypes.size() == kEnumNames<DataType>.size());
  return kTypes[static_cast<size_t>(type)];
}

struct FragmentTypes {
  std::string vector;
  // The same type in the LLVM dialect, which nests a one-dimensional vector in
  // arrays.
  std::string lowered;
};

FragmentTypes TypesOf(const Node& node, MmaPart part) {
  const auto [element, held] = part == MmaPart::kMetadata
                                   ? std::pair("i16", "i16")
                                   : ElementTypes(MatrixOf(node, part).type);
  const Dims sizes = FragmentOf(node, part);
  FragmentTypes types{absl::StrCat("vector<", absl::StrJoin(sizes, "x"),
                                   sizes.empty() ? "" : "x", element, ">"),
                      absl::StrCat("vector<", sizes.empty() ? 1 : sizes.back(),
                                   "x", held, ">")};
  for (auto axis = std::ssize(sizes) - 2; axis >= 0; --axis)
    types.lowered =
        absl::StrCat("!llvm.array<", sizes[axis], " x ", types.lowered, ">");
  return types;
}

std::string AttributesOf(const Node& node, bool shape_is_array) {
  const std::string entries =
      absl::StrJoin(node.op->Get("shape", Dims()), ", ");
  std::string text =
      shape_is_array ? absl::StrCat("mmaShape = array<i64",
                                    entries.empty() ? "" : ": ", entries, ">")
                     : absl::StrCat("mmaShape = [", entries, "]");
  if (const auto selector = node.op->Get<int64_t>("selector", 0);
      selector != 0 && node.op->Get("sparse", false))
    absl::StrAppend(&text, ", sparsitySelector = ", selector, " : i32");
  return UsesTf32(node) ? text + ", tf32Enabled" : text;
}

class BodyWriter {
 public:
  BodyWriter(const Topology& topology, bool shape_is_array)
      : shape_is_array_(shape_is_array) {
    Line("%lane = nvvm.read.ptx.sreg.tid.x : i32");
    for (const Node& node : topology.nodes()) WriteOp(node);
    Line("llvm.return");
  }

  const std::string& text() const { return text_; }
  const std::string& identity() const { return identity_; }

 private:
  template <typename... Pieces>
  void Line(absl::string_view format, const Pieces&... pieces) {
    const std::string line = absl::Substitute(format, pieces...);
    for (std::string* text : {&text_, &identity_})
      absl::StrAppend(text, "  ", line, "\n");
  }

  // Returns the next argument's number, and leaves this lane's address in %atN.
  int Address(const FragmentTypes& types) {
    Line(
        "%at$0 = llvm.getelementptr %arg$0[%lane] : (!llvm.ptr, i32) -> "
        "!llvm.ptr, $1",
        arguments_, types.lowered);
    return arguments_++;
  }

  std::string Operand(const Node& node, MmaPart part) {
    if (const auto result = results_.find(&MatrixOf(node, part));
        result != results_.end() && part != MmaPart::kMetadata)
      return result->second;
    const FragmentTypes types = TypesOf(node, part);
    const int argument = Address(types);
    Line("%raw$0 = llvm.load %at$0 : !llvm.ptr -> $1", argument, types.lowered);
    if (types.lowered == types.vector) return absl::StrCat("%raw", argument);
    Line("%in$0 = builtin.unrealized_conversion_cast %raw$0 : $1 to $2",
         argument, types.lowered, types.vector);
    return absl::StrCat("%in", argument);
  }

  void WriteOp(const Node& node) {
    std::vector<std::string> operands;
    std::vector<std::string> types;
    for (MmaPart part : {MmaPart::kA, MmaPart::kB, MmaPart::kC}) {
      operands.push_back(Operand(node, part));
      types.push_back(TypesOf(node, part).vector);
    }
    const bool sparse = node.op->Get("sparse", false);
    const std::string metadata =
        sparse ? Operand(node, MmaPart::kMetadata) : "";
    const std::string result = absl::StrCat("%d", results_.size());
    const FragmentTypes result_types = TypesOf(node, MmaPart::kD);
    const auto write = [&](absl::string_view format, std::string& text) {
      absl::SubstituteAndAppend(
          &text, format, result,
          sparse ? "nvgpu.mma.sp.sync" : "nvgpu.mma.sync",
          absl::StrJoin(operands, ", "), AttributesOf(node, shape_is_array_),
          absl::StrJoin(types, ", "), result_types.vector,
          sparse ? absl::StrCat(" metadata(", metadata, ")") : "");
    };
    write("  $0 = $1($2)$6 {$3}\n      : ($4) -> $5\n", identity_);
    if (sparse) {
      operands.push_back(metadata);
      types.push_back(TypesOf(node, MmaPart::kMetadata).vector);
    }
    // This is MLIR's generic form. The op's own syntax changes between
    // releases.
    write("  $0 = \"$1\"($2) <{$3}>\n      : ($4) -> $5\n", text_);

    results_[node.out[0]] = result;
    if (!node.out[0]->output) return;
    const int argument = Address(result_types);
    Line("%raw$0 = builtin.unrealized_conversion_cast $1 : $2 to $3", argument,
         result, result_types.vector, result_types.lowered);
    Line("llvm.store %raw$0, %at$0 : $1, !llvm.ptr", argument,
         result_types.lowered);
  }

  bool shape_is_array_;
  std::string text_;
  std::string identity_;
  int arguments_ = 0;
  std::map<const Tensor*, std::string> results_;
};

}  // namespace

std::vector<KernelArgument> ArgumentsOf(const Topology& topology) {
  std::vector<KernelArgument> arguments;
  for (const Node& node : topology.nodes()) {
    for (MmaPart part : {MmaPart::kA, MmaPart::kB, MmaPart::kC}) {
      if (topology.RoleOf(MatrixOf(node, part)) == Role::kInput)
        arguments.push_back({&node, part});
    }
    if (node.op->Get("sparse", false))
      arguments.push_back({&node, MmaPart::kMetadata});
    if (node.out[0]->output) arguments.push_back({&node, MmaPart::kD});
  }
  return arguments;
}

KernelSource WriteKernel(const Topology& topology, absl::string_view stage,
                         bool shape_is_array) {
  // sm_80 is the oldest chip that has these instructions, so most GPUs can run
  // the kernel.
  KernelSource source{.chip = "sm_80",
                      .features = "+ptx80",
                      .in_gpu_module = stage == kBinaryStage};
  for (const Node& node : topology.nodes()) {
    const Tensor& a = *node.in[0];
    if (IsFp8(a.type) || (a.type == DataType::kF64 && a.dim[0] > 8))
      source.chip = "sm_90";
    if (IsFp8(a.type)) source.features = "+ptx87";
  }
  std::vector<std::string> parameters(ArgumentsOf(topology).size());
  for (size_t i = 0; i < parameters.size(); ++i)
    parameters[i] = absl::StrCat("%arg", i, ": !llvm.ptr");
  const auto wrap = [&](const std::string& body) {
    const std::string function =
        absl::Substitute("llvm.func @$0($1) attributes {nvvm.kernel} {\n$2}\n",
                         kKernelName, absl::StrJoin(parameters, ", "), body);
    return !source.in_gpu_module ? function
                                 : absl::Substitute(
                                       "gpu.module @kernels [#nvvm.target<chip "
                                       "= \"$0\", features = \"$1\">] "
                                       "{\n$2}\n",
                                       source.chip, source.features, function);
  };
  const BodyWriter body(topology, shape_is_array);
  source.text = wrap(body.text());
  source.identity = wrap(body.identity());

  return source;
}

}  // namespace tensorsift::mlir

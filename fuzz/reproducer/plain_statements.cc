// Prints buffers as PyTorch tensors, the graph as calls to NVIDIA's binding,
// and the reference as PyTorch in float64.

#include "fuzz/reproducer/plain_statements.h"

#include <re2/re2.h>

#include <algorithm>
#include <cmath>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/substitute.h>

#include "engine/graph/family.h"
#include "engine/graph/layout.h"
#include "fuzz/reproducer/python_lines.h"
#include "fuzz/reproducer/seeded_data.h"
#include "fuzz/reproducer/torch_ops.h"

namespace tensorsift::reproducer {

namespace {

// The columns that are left for a statement, which the script indents once.
constexpr size_t kRoom = kPythonColumns - 4;

std::string ListOfSizes(const Dims& sizes) {
  return absl::StrCat("[", absl::StrJoin(sizes, ", "), "]");
}

// Returns a literal with no more digits than the type needs.
std::string Literal(double value, DataType type) {
  if (std::isnan(value)) return "torch.nan";
  if (std::isinf(value)) return value < 0 ? "-torch.inf" : "torch.inf";
  return Number(WithFewestDigits(value, type), PythonDialect());
}

// Returns what follows the list of values in a call of torch.tensor.
std::string CloseAndConvert(DataType type) {
  if (type == DataType::kF32) return ").float()";
  if (type == DataType::kF16) return ").half()";
  if (type == DataType::kBf16) return ").bfloat16()";
  return absl::StrCat(", dtype=", TorchTypeOf(type), ")");
}

// Describes what a tensor's buffer, if it has one, does not say about it.
Statements WriteTensor(const cudnn::FrontendCall& call,
                       const Topology& topology, const Dialect& dialect) {
  const Tensor& tensor = topology.graph().tensors[call.tensors[0].index];
  const std::string& name = dialect.variables->at(call.tensors[0].index);
  const bool is_new = call.kind == cudnn::FrontendCall::Kind::kNewTensor;
  Statements setters;
  for (const cudnn::Expression& setter : call.setters) {
    const std::string method = setter.code.substr(0, setter.code.find('('));
    const bool is_of_buffer = method == "set_dim" || method == "set_stride" ||
                              method == "set_data_type";
    const bool is_implied =
        method == "set_name" || method == "set_uid" || method == "set_output" ||
        (is_of_buffer && (is_new || tensor.output)) ||
        (method == "set_data_type" && tensor.type == DataType::kF32);
    if (!is_implied) setters.push_back(Print(setter, dialect));
  }
  return ChainCalls(name, setters, kRoom);
}

// Returns the statement that describes the graph's inputs by their buffers.
std::string WriteInputs(const Topology& topology, const Statements& names) {
  Statements tensors;
  Statements buffers;
  for (const Tensor* input : topology.TensorsWith(Role::kInput)) {
    tensors.push_back(names[topology.IndexOf(*input)]);
    buffers.push_back(BufferOf(*input, tensors.back()));
  }
  if (tensors.size() == 1)
    return absl::Substitute(
        "$0 = graph.tensor($1.shape, $1.stride(), $1.dtype)", tensors[0],
        buffers[0]);
  const std::string list = absl::StrJoin(tensors, ", ");
  return absl::Substitute(
      "$0 = (graph.tensor(t.shape, t.stride(), t.dtype) for t in ($1))",
      list.size() > kRoom / 2 ? "(" + list + ")" : list,
      absl::StrJoin(buffers, ", "));
}

// Returns the statements that describe the graph's outputs by their buffers.
Statements WriteOutputs(const Topology& topology, const Statements& names) {
  const auto describe = [](const std::string& tensor, const std::string& buffer,
                           size_t room) {
    return ChainCalls(
        tensor,
        {"set_data_type(" + buffer + ".dtype)", "set_dim(" + buffer + ".shape)",
         "set_stride(" + buffer + ".stride())", "set_output(True)"},
        room);
  };
  Statements pairs;
  Statements each;
  for (const Tensor* output : topology.TensorsWith(Role::kOutput)) {
    const std::string& name = names[topology.IndexOf(*output)];
    pairs.push_back(
        absl::StrCat("(", name, ", ", BufferOf(*output, name), ")"));
    each = describe(name, BufferOf(*output, name), kRoom);
  }
  if (pairs.size() == 1) return each;
  return {absl::StrCat("for out, t in [", absl::StrJoin(pairs, ", "), "]:"),
          "    " + describe("out", "t", kRoom).front()};
}

std::string WriteOp(const cudnn::FrontendCall& call, const Dialect& dialect) {
  std::string statement = Print(call.method, dialect);
  for (const cudnn::Expression& setter : call.setters) {
    const std::string argument = Print(setter, dialect);
    // The graph's own compute type is f32.
    if (argument != "compute_data_type=cudnn.data_type.FLOAT")
      statement.insert(statement.size() - 1, ", " + argument);
  }
  // The binding takes padding that is equal on both sides as one argument.
  static const LazyRE2 kPadding = {
      R"(pre_(padding=(\[[^\]]*\]).*), post_padding=(\[[^\]]*\]))"};
  if (std::string before, after;
      RE2::PartialMatch(statement, *kPadding, nullptr, &before, &after) &&
      before == after)
    RE2::Replace(&statement, *kPadding, R"(\1)");
  Statements results;
  for (const cudnn::TensorId tensor : call.tensors)
    results.push_back(tensor.index < 0 ? "_"
                                       : dialect.variables->at(tensor.index));
  if (results.size() > 1) {
    while (results.back() == "_") results.pop_back();
    results.emplace_back("*_");
  }
  return absl::StrCat(absl::StrJoin(results, ", "), " = graph.", statement);
}

}  // namespace

const char* TorchTypeOf(DataType type) {
  using enum DataType;
  for (const auto& [ours, theirs] : {std::pair(kF16, "torch.float16"),
                                     {kBf16, "torch.bfloat16"},
                                     {kF32, "torch.float32"},
                                     {kF64, "torch.float64"},
                                     {kE4m3, "torch.float8_e4m3fn"},
                                     {kE5m2, "torch.float8_e5m2"},
                                     {kI8, "torch.int8"},
                                     {kU8, "torch.uint8"},
                                     {kI32, "torch.int32"},
                                     {kI64, "torch.int64"}}) {
    if (type == ours) return theirs;
  }
  return nullptr;
}

std::string BufferOf(const Tensor& tensor, const std::string& name) {
  return name + (tensor.by_value ? "_cpu" : "_gpu");
}

Statements WriteBuffer(const Tensor& tensor, const std::string& name,
                       const std::vector<double>& values) {
  const int64_t span = SpanBytes(tensor) / ElementBytes(tensor.type);
  const int64_t repeats = (span - 1) / std::ssize(values) + 1;
  const std::string buffer = BufferOf(tensor, name);
  const std::string memory = absl::StrCat(
      buffer, " = torch.tensor([",
      absl::StrJoin(values, ", ",
                    [&](std::string* out, double value) {
                      out->append(Literal(value, tensor.type));
                    }),
      "]", repeats > 1 ? absl::StrCat(" * ", repeats) : "",
      CloseAndConvert(tensor.type), tensor.by_value ? "" : ".cuda()");
  // Unlike view, resize_ cuts off the values that are left over.
  const std::string view =
      tensor.stride == PackedStrides(tensor.dim)
          ? absl::StrCat(
                span % std::ssize(values) == 0 ? ".view(" : ".resize_(",
                absl::StrJoin(tensor.dim, ", "), ")")
          : absl::StrCat(".as_strided(", ListOfSizes(tensor.dim), ", ",
                         ListOfSizes(tensor.stride), ")");
  if (memory.size() + view.size() <= kRoom) return {memory + view};
  return {memory, absl::StrCat(buffer, " = ", buffer, view)};
}

std::optional<Statements> WritePlainGraph(const Topology& topology,
                                          const Statements& names) {
  using enum cudnn::FrontendCall::Kind;
  const auto calls = cudnn::CallsOf(topology, cudnn::Language::kPython);
  if (!calls.ok()) return std::nullopt;
  Dialect dialect = PythonDialect();
  dialect.variables = &names;
  Statements statements = {WriteInputs(topology, names)};
  for (const cudnn::FrontendCall& call : *calls) {
    if (call.kind == kCallback ||
        std::ranges::max(call.tensors, {}, &cudnn::TensorId::index).index >=
            std::ssize(names))
      return std::nullopt;
    std::ranges::move(call.kind == kAddOp
                          ? Statements{WriteOp(call, dialect)}
                          : WriteTensor(call, topology, dialect),
                      std::back_inserter(statements));
  }
  std::ranges::move(WriteOutputs(topology, names),
                    std::back_inserter(statements));
  return statements;
}

std::optional<Statements> WriteReference(const Topology& topology,
                                         const Tensor& output,
                                         const Statements& names) {
  // The reference runs on the CPU, since PyTorch may use cuDNN on the GPU.
  const auto exact = [&](const Tensor& tensor) {
    const std::string& name = names[topology.IndexOf(tensor)];
    if (&tensor == &output) return std::string("expected");
    return topology.RoleOf(tensor) == Role::kInput
               ? BufferOf(tensor, name) + ".cpu().double()"
               : name + "_exact";
  };
  Statements statements;
  for (const Node& node : topology.nodes()) {
    Statements in;
    for (const Tensor* operand : node.in) in.push_back(exact(*operand));
    TemplateData helpers;
    const absl::StatusOr<std::string> code =
        WriteTorchOpOn(in, node, topology, helpers);
    if (!code.ok() || !helpers.empty() || node.out.size() > 1 ||
        !IsFloat(node.out[0]->type) ||
        (!IsFloat(node.op->compute) &&
         FamilyOf(node).role != FusionRole::kMain))
      return std::nullopt;
    statements.push_back(absl::StrCat(exact(*node.out[0]), " = ", *code));
    if (node.out[0] == &output) break;
  }
  return statements;
}

}  // namespace tensorsift::reproducer

#include <algorithm>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/substitute.h>

#include "engine/graph/layout.h"
#include "engine/graph/status_macros.h"
#include "engine/graph/tiles.h"
#include "engine/graph/validator.h"
#include "fuzz/reproducer/derived_inputs.h"
#include "fuzz/reproducer/reproducer.h"
#include "fuzz/reproducer/seeded_data.h"
#include "fuzz/reproducer/torch_ops.h"

namespace tensorsift {

// torch.py.in and draws.py.in, which the build turns into strings.
const char* TorchRuntime();
const char* PythonDraws();

namespace {

// Null for a type that PyTorch's ops do not take.
const char* DtypeOf(DataType type) {
  switch (type) {
    case DataType::kF16:
      return "torch.float16";
    case DataType::kBf16:
      return "torch.bfloat16";
    case DataType::kF32:
      return "torch.float32";
    case DataType::kF64:
      return "torch.float64";
    default:
      return nullptr;
  }
}

absl::Status CheckTensors(const Graph& graph) {
  for (const Tensor& tensor : graph.tensors) {
    if (DtypeOf(tensor.type) == nullptr || IsTiled(tensor) ||
        !tensor.ragged_offset.empty())
      return absl::InvalidArgumentError(absl::StrCat(
          "plain PyTorch cannot say '", tensor.name, "', which is ",
          DtypeOf(tensor.type) == nullptr
              ? absl::StrCat("of type ", Name(tensor.type))
              : "ragged or tiled"));
  }
  return absl::OkStatus();
}

// Autograd makes the rest.
std::vector<const Tensor*> GivenInputs(const Topology& topology) {
  std::vector<const Tensor*> inputs = topology.TensorsWith(Role::kInput);
  for (const Node& node : topology.nodes()) {
    std::erase(inputs, DerivedInputsOf(node, topology).first);
    std::erase(inputs, DerivedInputsOf(node, topology).second);
  }
  return inputs;
}

std::string WriteInputs(const Topology& topology, const DataSpec& data,
                        Features& features) {
  constexpr int64_t kMostDrawnInPython = 1 << 19;
  constexpr size_t kLongestList = 1 << 13;
  const Dialect& python = PythonDialect();
  const std::vector<InputRecipe> recipes = MakeRecipes(topology, data);
  std::string text;
  for (const Tensor* input : GivenInputs(topology)) {
    const InputRecipe& recipe = recipes[topology.IndexOf(*input)];
    std::string code;
    if (ElementCount(input->dim) <= kMostDrawnInPython) {
      std::vector<double> values(ElementCount(input->dim));
      for (int64_t i = 0; i < std::ssize(values); ++i) values[i] = recipe.At(i);
      code = WriteValues(*input, topology, recipe, values, python, features);
    }
    if (code.empty() || code.size() > kLongestList)
      code = absl::StrCat("torch.randint(2, ", Integers(input->dim, python),
                          ", dtype=torch.int8) * 2 - 1");
    absl::SubstituteAndAppend(
        &text, "        tensor($0, $1, $2, $3, device),\n",
        DtypeOf(input->type), Integers(input->dim, python),
        Integers(input->stride, python), code);
  }
  return text;
}

}  // namespace

bool TorchUsesCudnnFor(const Graph& graph) {
  return std::ranges::any_of(graph.ops, [](const Op& op) {
    return op.name.starts_with("conv_") || op.name.starts_with("sdpa");
  });
}

absl::StatusOr<std::string> WriteTorchReproducer(const Case& test_case) {
  if (const MaybeViolation violation = Validate(test_case.graph))
    return absl::InvalidArgumentError(
        "plain PyTorch cannot say an invalid graph: " + violation->ToString());
  if (test_case.graph.usage != Usage() || !test_case.run.before.empty())
    return absl::InvalidArgumentError(
        "plain PyTorch cannot say a case's 'use', or the cases before it");
  TS_RETURN_IF_ERROR(CheckTensors(test_case.graph));
  const Case bare = WithoutGeneratedValues(test_case);
  const Topology topology(bare.graph);
  const auto variable = [&](std::string* out, const Tensor* tensor) {
    out->append(Variable(TensorId{topology.IndexOf(*tensor)}));
  };
  Features features;
  Statements statements;
  for (const Node& node : topology.nodes()) {
    TS_ASSIGN_OR_RETURN(const std::string code,
                        WriteTorchOp(node, topology, features));
    statements.push_back(absl::StrCat(
        "    ", absl::StrJoin(node.out, ", ", variable), " = ",
        node.out.size() > 1 ? code
                            : absl::StrCat("stored(", code, ", ",
                                           DtypeOf(node.out[0]->type), ")")));
  }
  const std::string outputs =
      absl::StrJoin(topology.TensorsWith(Role::kOutput), ", ",
                    [&](std::string* out, const Tensor* output) {
                      absl::StrAppend(out, Quoted(output->name), ": ");
                      variable(out, output);
                    });
  const std::string inputs = WriteInputs(topology, bare.data, features);
  std::string program = absl::StrReplaceAll(
      KeepLinesFor(
          features,
          absl::StrReplaceAll(TorchRuntime(), {{"@DRAWS@\n", PythonDraws()}})),
      {{"@INPUTS@",
        absl::StrJoin(GivenInputs(topology), ": torch.Tensor, ", variable) +
            ": torch.Tensor"},
       {"@GRAPH@", absl::StrJoin(statements, "\n")},
       {"@OUTPUTS@", outputs},
       {"@SEED@", absl::StrCat(bare.data.seed)},
       {"@TENSORS@", inputs}});
  if (program.size() > kLongestReproducer)
    return absl::OutOfRangeError(
        "its program would not fit into a bug report; reduce it first");
  return program;
}

}  // namespace tensorsift

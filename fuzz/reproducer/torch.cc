// Writes the reproducer that runs a graph in plain PyTorch.

#include <algorithm>
#include <cmath>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "engine/graph/layout.h"
#include "engine/graph/size_class.h"
#include "engine/graph/status_macros.h"
#include "engine/graph/support.h"
#include "engine/graph/tiles.h"
#include "engine/graph/validator.h"
#include "fuzz/reproducer/derived_inputs.h"
#include "fuzz/reproducer/of_failure.h"
#include "fuzz/reproducer/plain_statements.h"
#include "fuzz/reproducer/reproducer.h"
#include "fuzz/reproducer/seeded_data.h"
#include "fuzz/reproducer/torch_ops.h"
#include "oracle/reference.h"

namespace tensorsift::reproducer {

namespace {

// Returns PyTorch's name for the type, or null if its ops do not take the type.
const char* DtypeOf(DataType type) {
  return IsCommonFloat(type) || type == DataType::kF64 ? TorchTypeOf(type)
                                                       : nullptr;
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

// An input that is too slow to draw in Python, or too long to list, gets random
// values of 1 and -1 from PyTorch. A legacy call may make no sense on those, so
// its inputs keep any values that were listed or edited for it.
absl::StatusOr<std::string> WriteInput(const Tensor& input,
                                       const Topology& topology,
                                       const oracle::InputRecipe& recipe,
                                       TemplateData& sections) {
  constexpr int64_t kMostDrawnInPython = 1 << 19;
  constexpr size_t kLongestList = 1 << 13;
  constexpr int64_t kMostDrawnIfNeeded = 1 << 23;
  const bool needs_its_values =
      topology.graph().api == Api::kLegacy &&
      (!recipe.values.empty() || !recipe.edits.empty());
  if (const int64_t count = ElementCount(input.dim);
      count <= (needs_its_values ? kMostDrawnIfNeeded : kMostDrawnInPython)) {
    std::string code =
        WriteValues(input, topology, recipe, recipe.Values(count),
                    PythonDialect(), sections);
    if (code.size() <= kLongestList || needs_its_values) return code;
  }
  if (needs_its_values)
    return absl::OutOfRangeError(absl::StrCat(
        "'", input.name,
        "' has too many values to draw in Python; reduce it first"));
  sections["other_data"] = true;
  return absl::StrCat("torch.randint(2, ", Integers(input.dim, PythonDialect()),
                      ", dtype=torch.int8) * 2 - 1");
}

// Returns whether the program has the case's own data.
bool KeepsData(const Case& test_case) {
  const Case bare = WithoutGeneratedValues(test_case);
  const Topology topology(bare.graph);
  const std::vector<oracle::InputRecipe> recipes =
      oracle::MakeRecipes(topology, bare.data);
  TemplateData sections;
  for (const Tensor* input : topology.TensorsWith(Role::kInput)) {
    if (NodeDeriving(*input, topology) == nullptr)
      WriteInput(*input, topology, recipes[topology.IndexOf(*input)], sections)
          .IgnoreError();
  }
  return !sections.contains("other_data");
}

// Returns the root mean square of the finite expected values of an output.
double TypicalSizeOf(const std::string& output, const Case& test_case) {
  const Topology topology(test_case.graph);
  const auto tensor =
      std::ranges::find(test_case.graph.tensors, output, &Tensor::name);
  const oracle::Bounds bounds =
      oracle::Evaluate(topology, oracle::MakeInputs(topology, test_case.data),
                       {})[topology.IndexOf(*tensor)];
  double squares = 0;
  for (const oracle::Bound& bound : bounds) {
    if (std::isfinite(bound.value)) squares += bound.value * bound.value;
  }
  return std::sqrt(squares / static_cast<double>(bounds.size()));
}

}  // namespace

bool TorchReproducerCanSee(const judge::Failure& failure) {
  const judge::Diagnosis& diagnosis = failure.diagnosis;
  if (diagnosis.verdict == Verdict::kDeviceFault)
    return diagnosis.on_plain_buffers == Verdict::kDeviceFault;
  if (diagnosis.wrong.first.empty())
    return diagnosis.verdict == Verdict::kCrash ||
           diagnosis.verdict == Verdict::kHang ||
           diagnosis.verdict == Verdict::kExecuteError;
  const Case& failing = failure.failing;
  if (!CostOf(Topology(failing.graph)).Within(kSmallGraphLimit) ||
      !KeepsData(failing))
    return false;
  const double typical = TypicalSizeOf(diagnosis.wrong.tensor, failing);
  return std::ranges::any_of(
      diagnosis.wrong.first, [&](const oracle::WrongElement& element) {
        const double right = element.expected.value;
        // Twice the tolerance of torch.py.mustache.
        const double visible = (std::abs(right) + typical) / 16 + 0x1p-9;
        return std::isfinite(right) &&
               !(std::abs(element.actual - right) <= visible);
      });
}

bool TorchUsesCudnnFor(const Graph& graph) {
  // A legacy case gets no program unless PyTorch makes its calls.
  return graph.api == Api::kLegacy ||
         std::ranges::any_of(graph.ops, [](const Op& op) {
           return op.name.starts_with("conv_") || op.name.starts_with("sdpa");
         });
}

absl::StatusOr<std::string> WriteTorchReproducer(const Case& test_case) {
  if (const MaybeViolation violation = FindViolation(test_case.graph))
    return absl::InvalidArgumentError(
        "plain PyTorch cannot say an invalid graph: " + violation->ToString());
  if (test_case.graph.usage != Usage() || !test_case.run.before.empty())
    return absl::InvalidArgumentError(
        "plain PyTorch cannot say a case's 'use', or the cases before it");
  TS_RETURN_IF_ERROR(CheckTensors(test_case.graph));
  const Case bare = WithoutGeneratedValues(test_case);
  const Topology topology(bare.graph);
  const bool is_legacy = bare.graph.api == Api::kLegacy;
  const auto write_op = is_legacy ? WriteLegacyTorchOp : WriteTorchOp;
  TemplateData data = {{"seed", bare.data.seed},
                       {"legacy", is_legacy},
                       {"plan", Quoted(bare.run.plan)}};
  for (const Node& node : topology.nodes()) {
    TS_ASSIGN_OR_RETURN(const std::string code, write_op(node, topology, data));
    Statements results;
    for (const Tensor* result : node.out)
      results.push_back(Variable(*result, topology));
    data["ops"].push_back(
        {{"results", absl::StrJoin(results, ", ")},
         {"code", code},
         {"dtype", results.size() > 1 ? "" : DtypeOf(node.out[0]->type)}});
  }
  for (const Tensor* output : topology.TensorsWith(Role::kOutput))
    data["outputs"].push_back({{"name", Quoted(output->name)},
                               {"variable", Variable(*output, topology)}});
  const std::vector<oracle::InputRecipe> recipes =
      oracle::MakeRecipes(topology, bare.data);
  for (const Tensor* input : topology.TensorsWith(Role::kInput)) {
    // Autograd computes what a backward pass takes from its forward pass.
    if (NodeDeriving(*input, topology) != nullptr) continue;
    TS_ASSIGN_OR_RETURN(
        const std::string values,
        WriteInput(*input, topology, recipes[topology.IndexOf(*input)], data));
    data["inputs"].push_back(
        {{"variable", Variable(*input, topology)},
         {"dtype", DtypeOf(input->type)},
         {"dim", Integers(input->dim, PythonDialect())},
         {"stride", Integers(input->stride, PythonDialect())},
         {"values", values}});
  }
  std::string program = RenderProgram("torch.py", data);
  if (program.size() > kLongestReproducer)
    return absl::OutOfRangeError(
        "its program would not fit into a bug report; reduce it first");
  return program;
}

}  // namespace tensorsift::reproducer

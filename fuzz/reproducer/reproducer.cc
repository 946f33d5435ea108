#include "fuzz/reproducer/reproducer.h"

#include <algorithm>
#include <cmath>
#include <set>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <nlohmann/json.hpp>

#include "engine/graph/layout.h"
#include "engine/graph/status_macros.h"
#include "engine/graph/traits.h"
#include "engine/graph/validator.h"
#include "fuzz/reproducer/dialect.h"
#include "oracle/reference.h"

namespace tensorsift {

namespace {

constexpr double kMostElements = 1 << 22;

std::string Number(double value, const Dialect& dialect) {
  if (std::isnan(value)) return dialect.nan;
  if (std::isinf(value))
    return absl::StrCat(value < 0 ? "-" : "", dialect.infinity);
  return value == std::trunc(value) && std::abs(value) < 1e9 &&
                 (value != 0 || !std::signbit(value))
             ? absl::StrCat(static_cast<int64_t>(value))
             : Real(value);
}

template <typename T, typename Write>
std::string List(const std::vector<T>& items, const Dialect& dialect,
                 Write write) {
  constexpr size_t kPerLine = 12;
  std::string text = dialect.open;
  for (size_t i = 0; i < items.size(); ++i)
    absl::StrAppend(&text, i == 0 ? "" : ",",
                    i == 0 ? "" : (i % kPerLine == 0 ? "\n        " : " "),
                    write(items[i]));
  return text + dialect.close;
}

absl::StatusOr<std::string> WriteGraph(const Topology& topology,
                                       const Dialect& dialect) {
  std::vector<std::string> statements;
  for (const Tensor* input : topology.TensorsWith(Role::kInput))
    statements.push_back(dialect.write_tensor(*input, topology));
  for (const Node& node : topology.nodes()) {
    TS_ASSIGN_OR_RETURN(const std::vector<std::string> op,
                        dialect.write_op(node, topology));
    statements.insert(statements.end(), op.begin(), op.end());
    for (const Tensor* result : node.out)
      statements.push_back(dialect.write_tensor(*result, topology));
  }
  return dialect.indent +
         absl::StrJoin(statements, absl::StrCat("\n", dialect.indent));
}

// One row for each input and output, in the order of the runtime's Buffer.
std::string WriteBuffers(const Topology& topology, const DataSpec& data,
                         const Numerics& numerics, const Dialect& dialect) {
  const Inputs inputs = MakeInputs(topology, data);
  const std::vector<Bounds> outputs = Evaluate(topology, inputs, numerics);
  const auto integer = [](int64_t value) { return absl::StrCat(value); };
  std::string text;
  for (const Tensor& tensor : topology.graph().tensors) {
    if (topology.RoleOf(tensor) == Role::kVirtual) continue;
    const int index = topology.IndexOf(tensor);
    const NumberFormat& format = FormatOf(tensor.type);
    const Bounds& bounds = outputs[index];
    const bool exact = std::ranges::all_of(bounds, &Bound::exact);
    const auto ends = [&](double Bound::* end) {
      return List(bounds, dialect, [&](const Bound& bound) {
        return Number(bound.*end, dialect);
      });
    };
    absl::StrAppend(
        &text, "    ", dialect.open, index + 1, ", ", Quoted(tensor.name), ", ",
        Quoted(tensor.output ? "output"
                             : (tensor.by_value ? "value" : "input")),
        ", ");
    absl::StrAppend(
        &text, format.storage_bits, ", ", format.precision, ", ",
        format.lowest < 0 ? 1 : 0, ", ",
        std::max<int64_t>(tensor.alignment, ElementBytes(tensor.type)), ", ");
    absl::StrAppend(&text, List(tensor.dim, dialect, integer), ", ",
                    List(tensor.stride, dialect, integer), ",\n       ");
    absl::StrAppend(&text,
                    tensor.output ? ends(&Bound::low)
                                  : List(inputs[index], dialect,
                                         [&](double value) {
                                           return Number(value, dialect);
                                         }),
                    ",\n       ");
    absl::StrAppend(
        &text,
        exact ? absl::StrCat(dialect.open, dialect.close) : ends(&Bound::high),
        dialect.close, ",\n");
  }
  return text;
}

// The notes of plans that the bounds are too tight for.
std::string NotesLeftOut(const Numerics& numerics, Language language) {
  std::vector<std::string> notes;
  for (const auto& [allowed, note] :
       {std::pair(numerics.tensor_core, "TENSOR_CORE"),
        {numerics.narrows_inputs, "DOWN_CONVERT_INPUTS"},
        {numerics.narrows_sums, "REDUCED_PRECISION_REDUCTION"},
        {numerics.fft, "FFT"},
        {numerics.winograd, "WINOGRAD"}}) {
    if (!allowed)
      notes.push_back(absl::StrCat(language == Language::kCpp
                                       ? "fe::NumericalNote_t::"
                                       : "cudnn.numerical_note.",
                                   note));
  }
  return absl::StrJoin(notes, ", ");
}

}  // namespace

std::string Quoted(absl::string_view text) {
  std::string quoted = "\"";
  for (char letter : text) {
    // '?' could start a trigraph, and '@' one of the runtime's placeholders.
    const bool plain = absl::ascii_isprint(letter) && letter != '"' &&
                       letter != '\\' && letter != '?' && letter != '@';
    quoted += plain ? std::string(1, letter)
                    : absl::StrFormat("\\%03o", static_cast<uint8_t>(letter));
  }
  return quoted + "\"";
}

std::string Real(double value) { return nlohmann::json(value).dump(); }

std::string Variable(const Tensor& tensor, const Topology& topology) {
  return absl::StrCat("t", topology.IndexOf(tensor));
}

std::string CudnnTypeName(DataType type) {
  constexpr std::array kNames = {"HALF",     "BFLOAT16", "FLOAT", "DOUBLE",
                                 "FP8_E4M3", "FP8_E5M2", "INT4",  "INT8",
                                 "UINT8",    "INT32",    "INT64", "BOOLEAN"};
  static_assert(kNames.size() == kEnumNames<DataType>.size());
  return kNames[static_cast<size_t>(type)];
}

Tensor AsLowered(const Tensor& tensor, const Topology& topology) {
  Tensor lowered = tensor;
  if (topology.Has(Family::kMma) && tensor.rank() == 2) {
    lowered.dim.insert(lowered.dim.begin(), 1);
    lowered.stride.insert(lowered.stride.begin(), SpanElements(tensor));
  }
  return lowered;
}

absl::StatusOr<std::string> WriteReproducer(const Case& test_case,
                                            const Numerics& numerics,
                                            Language language) {
  const Dialect& dialect =
      language == Language::kCpp ? CppDialect() : PythonDialect();
  const Topology topology(test_case.graph);
  const MaybeViolation violation = Validate(topology);
  if (violation && !violation->visible_to_engine)
    return absl::InvalidArgumentError("cuDNN cannot be shown this graph: " +
                                      violation->ToString());
  if (!test_case.run.before.empty())
    return absl::InvalidArgumentError(
        "the case needs others to run before it, and a reproducer holds one "
        "graph");
  if (test_case.run.plan == kTransformPlan)
    return absl::InvalidArgumentError(
        "the case's plan does not go through cudnn-frontend");
  if (!violation && (!CostOf(topology).Within(kOracleLimit) ||
                     CostOf(topology).elements > kMostElements)) {
    return absl::InvalidArgumentError(
        "the case has too many elements to write into a program; reduce it "
        "first");
  }
  TS_ASSIGN_OR_RETURN(const std::string graph, WriteGraph(topology, dialect));
  const bool varies =
      numerics.nondeterministic || WaivesDeterminism(test_case.graph);
  return absl::StrReplaceAll(
      dialect.runtime(),
      {{"@GRAPH@", graph},
       {"@IO_TYPE@", CudnnTypeName(topology.nodes().front().in[0]->type)},
       {"@BUFFERS@",
        violation ? ""
                  : WriteBuffers(topology, test_case.data, numerics, dialect)},
       {"@INVALID@", Quoted(violation ? violation->ToString() : "")},
       {"@PLAN@", Quoted(test_case.run.plan)},
       {"@SAME_BITS@", varies || test_case.run.plan.empty() ? "0" : "1"},
       {"@NOTES@", violation ? "" : NotesLeftOut(numerics, language)}});
}

}  // namespace tensorsift

#include "fuzz/reproducer/reproducer.h"

#include <algorithm>
#include <cmath>
#include <type_traits>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <absl/strings/substitute.h>

#include "engine/graph/layout.h"
#include "engine/graph/lowered.h"
#include "engine/graph/status_macros.h"
#include "engine/graph/tiles.h"
#include "engine/graph/traits.h"
#include "engine/graph/validator.h"
#include "engine/ops/mma_instruction.h"
#include "engine/ops/ragged.h"
#include "fuzz/reproducer/dialect.h"
#include "fuzz/reproducer/large.h"
#include "oracle/image.h"
#include "oracle/reference.h"

namespace tensorsift {

namespace {

// Values are listed up to the first, and up to the second where a program
// cannot make them.
constexpr Cost kGladlyListed = {5 << 20, kOracleLimit.buffer_bytes, 0x1p28};
constexpr Cost kMostListed = {5 << 20, kOracleLimit.buffer_bytes,
                              kOracleLimit.multiplications};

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
  text += dialect.close;
  constexpr size_t kLong = 1000;
  return items.size() < kLong
             ? text
             : absl::Substitute(dialect.long_list,
                                std::is_integral_v<T> ? "int64_t" : "double",
                                text);
}

std::string Integers(const Dims& list, const Dialect& dialect) {
  return List(list, dialect, [](int64_t value) { return absl::StrCat(value); });
}

// A buffer's uid, name and role.
std::string OpenRow(const Tensor& tensor, const Topology& topology,
                    const Dialect& dialect) {
  const char* role = tensor.by_value ? "value" : "input";
  return absl::StrCat("    ", dialect.open, UidOf(topology.IndexOf(tensor)),
                      ", ", Quoted(tensor.name), ", ",
                      Quoted(tensor.output ? "output" : role), ", ");
}

int64_t AlignmentOf(const Tensor& tensor) {
  return std::max<int64_t>(tensor.alignment, ElementBytes(tensor.type));
}

// One row for an input or an output, in the order of the runtime's Buffer.
std::string WriteBuffer(const Tensor& tensor, const Topology& topology,
                        const Bounds& values, const Dialect& dialect) {
  const NumberFormat& format = FormatOf(tensor.type);
  // A ragged or tiled tensor lists the elements that it has, and where they
  // are.
  Bounds bounds = values;
  Dims offsets;
  if (!tensor.ragged_offset.empty() || IsTiled(tensor)) {
    const ImageMap map(tensor, BatchOffsets(tensor, topology));
    bounds.clear();
    for (int64_t i = 0; i < std::ssize(values); ++i) {
      if (map.Offset(i) < 0) continue;
      offsets.push_back(map.Offset(i));
      bounds.push_back(values[i]);
    }
  }
  const auto integers = [&](const Dims& list) {
    return Integers(list, dialect);
  };
  const auto ends = [&](double Bound::* end) {
    return List(bounds, dialect, [&](const Bound& bound) {
      return Number(bound.*end, dialect);
    });
  };
  return absl::StrCat(
      OpenRow(tensor, topology, dialect), format.storage_bits, ", ",
      format.precision, ", ", format.lowest < 0 ? 1 : 0, ", ",
      AlignmentOf(tensor), ", ", SpanBytes(tensor), ", ", integers(tensor.dim),
      ", ", integers(tensor.stride), ", ", integers(offsets), ",\n       ",
      ends(&Bound::low), ",\n       ",
      !tensor.output || std::ranges::all_of(bounds, &Bound::exact)
          ? integers({})
          : ends(&Bound::high),
      dialect.close, ",\n");
}

std::string WriteBuffers(const Topology& topology, const DataSpec& data,
                         const Numerics& numerics, const Dialect& dialect) {
  const Inputs inputs = MakeInputs(topology, data);
  std::vector<Bounds> tensors = Evaluate(topology, inputs, numerics);
  std::string text;
  for (const Tensor& tensor : topology.graph().tensors) {
    const int index = topology.IndexOf(tensor);
    std::ranges::transform(inputs[index], std::back_inserter(tensors[index]),
                           Bound::Exactly);
    if (topology.RoleOf(tensor) != Role::kVirtual)
      text += WriteBuffer(tensor, topology, tensors[index], dialect);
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

// One row likewise, for a program that makes its own data.
std::string WriteLargeBuffer(const Tensor& tensor, const Topology& topology,
                             const InputBoxes& inputs, const Dialect& dialect) {
  Dims bytes;
  if (tensor.by_value) {
    std::vector<double> values(ElementCount(tensor.dim));
    for (int64_t i = 0; i < std::ssize(values); ++i)
      values[i] = inputs.RecipeOf(tensor).At(i);
    for (char byte : ImageMap(tensor).Pack(values, Poison::kNan))
      bytes.push_back(static_cast<uint8_t>(byte));
  }
  return absl::StrCat(OpenRow(tensor, topology, dialect), AlignmentOf(tensor),
                      ", ", SpanBytes(tensor), ", ",
                      Integers(tensor.dim, dialect), ", ",
                      Integers(bytes, dialect), dialect.close, ",\n");
}

const Dialect& DialectOf(Language language) {
  return language == Language::kCpp ? CppDialect() : PythonDialect();
}

// All that does not depend on the data.
absl::StatusOr<Replacements> WriteFrame(const Case& test_case,
                                        const Numerics& numerics,
                                        Language language) {
  const Topology topology(test_case.graph);
  const MaybeViolation violation = Validate(topology);
  if (violation && !violation->visible_to_engine)
    return absl::InvalidArgumentError("cuDNN cannot be shown this graph: " +
                                      violation->ToString());
  if (!test_case.run.before.empty())
    return absl::InvalidArgumentError(
        "the case needs others to run before it, and a reproducer holds one "
        "graph");
  if (language == Language::kPython && test_case.graph.usage != Usage())
    return absl::InvalidArgumentError(
        "the case has a 'use', which only the C++ reproducer follows");
  if (test_case.run.plan == kTransformPlan || IsMlirStage(test_case.run.plan))
    return absl::InvalidArgumentError(
        "the case's plan does not go through cudnn-frontend");
  const Graph declared = DeclaredGraph(test_case.graph);
  TS_ASSIGN_OR_RETURN(const std::string graph,
                      WriteGraph(Topology(declared), DialectOf(language)));
  const bool varies =
      numerics.nondeterministic || WaivesDeterminism(test_case.graph);
  // Later releases of the Python binding cannot set one.
  const bool sets_alignment =
      std::ranges::any_of(test_case.graph.tensors, [](const Tensor& tensor) {
        return tensor.alignment != kDefaultAlignment;
      });
  TS_ASSIGN_OR_RETURN(Replacements replacements, WriteCppUsage(test_case));
  replacements.insert(
      replacements.end(),
      {{"@GRAPH@", graph},
       {"@PIN@", sets_alignment ? "==1.23.0" : ""},
       {"@IO_TYPE@", CudnnTypeName(topology.nodes().front().in[0]->type)},
       {"@INVALID@", Quoted(violation ? violation->ToString() : "")},
       {"@PLAN@", Quoted(test_case.run.plan)},
       {"@SAME_BITS@", varies || test_case.run.plan.empty() ? "0" : "1"},
       {"@NOTES@", violation ? "" : NotesLeftOut(numerics, language)}});
  return replacements;
}

std::string Assemble(const Dialect& dialect, const char* data,
                     const Replacements& replacements) {
  const std::vector<std::string> parts = absl::StrSplit(data, "@SPLIT@\n");
  return absl::StrReplaceAll(
      absl::StrReplaceAll(dialect.runtime(), {{"@IMPORTS@\n", parts[0]},
                                              {"@DATA@\n", parts[1]},
                                              {"@MEMORY@\n", parts[2]}}),
      replacements);
}

}  // namespace

bool NeedsLargeReproducer(const Graph& graph) {
  const Topology topology(graph);
  return !Validate(topology) && !CostOf(topology).Within(kGladlyListed);
}

absl::StatusOr<std::string> WriteReproducer(const Case& test_case,
                                            const Numerics& numerics,
                                            Language language,
                                            const Symptom& symptom,
                                            std::string* checks) {
  const Topology topology(test_case.graph);
  if (NeedsLargeReproducer(test_case.graph)) {
    absl::StatusOr<std::string> large =
        WriteLargeReproducer(test_case, numerics, language, symptom, checks);
    if (large.ok() || !CostOf(topology).Within(kMostListed)) return large;
  }
  TS_ASSIGN_OR_RETURN(Replacements replacements,
                      WriteFrame(test_case, numerics, language));
  const Dialect& dialect = DialectOf(language);
  replacements.emplace_back(
      "@BUFFERS@", Validate(topology) ? ""
                                      : WriteBuffers(topology, test_case.data,
                                                     numerics, dialect));
  return Assemble(dialect, dialect.listed(), replacements);
}

absl::StatusOr<std::string> WriteLargeReproducer(const Case& test_case,
                                                 const Numerics& numerics,
                                                 Language language,
                                                 const Symptom& symptom,
                                                 std::string* checks) {
  const Topology topology(test_case.graph);
  if (const MaybeViolation violation = Validate(topology))
    return absl::InvalidArgumentError("an invalid graph has no data: " +
                                      violation->ToString());
  TS_ASSIGN_OR_RETURN(Replacements replacements,
                      WriteFrame(test_case, numerics, language));
  const InputBoxes inputs(topology, test_case.data);
  TS_RETURN_IF_ERROR(CheckLargeInputs(topology, inputs));
  TS_ASSIGN_OR_RETURN(const LargeChecks chosen,
                      ChooseChecks(topology, inputs, numerics, symptom));
  const Dialect& dialect = DialectOf(language);
  std::string buffers;
  for (const Tensor& tensor : test_case.graph.tensors) {
    if (topology.RoleOf(tensor) != Role::kVirtual)
      buffers += WriteLargeBuffer(tensor, topology, inputs, dialect);
  }
  replacements.emplace_back("@BUFFERS@", buffers);
  replacements.emplace_back("@KERNELS@",
                            WriteKernels(topology, inputs, chosen));
  if (checks != nullptr) *checks = chosen.in_words;
  return Assemble(dialect, dialect.large(), replacements);
}

}  // namespace tensorsift

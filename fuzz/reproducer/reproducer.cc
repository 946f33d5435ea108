#include "fuzz/reproducer/reproducer.h"

#include <algorithm>
#include <cmath>
#include <numeric>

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
#include "fuzz/reproducer/expected_sums.h"
#include "fuzz/reproducer/large.h"
#include "fuzz/reproducer/seeded_data.h"
#include "oracle/box.h"
#include "oracle/image.h"
#include "oracle/reference.h"

namespace tensorsift {

// draws.py.in, which the build turns into a string.
const char* PythonDraws();

namespace {

// A program makes its data on the host up to the first, and up to the second
// where it cannot on the GPU.
constexpr Cost kQuickOnTheHost = {1 << 19, 1 << 27, 0x1p28};
constexpr Cost kMostOnTheHost = {5 << 20, kOracleLimit.buffer_bytes,
                                 kOracleLimit.multiplications};

// What a program's template is filled with.
struct Parts {
  Replacements replacements;
  Features features;
};

// Its first fields are the same in every program.
std::string WriteRow(const Tensor& tensor, const Topology& topology,
                     const std::string& rest, const Dialect& dialect) {
  const char* role = tensor.by_value ? "value" : "input";
  const std::string fields = absl::StrCat(
      UidOf(topology.IndexOf(tensor)), ", ", Quoted(tensor.name), ", ",
      Quoted(tensor.output ? "output" : role), ", ",
      std::max<int64_t>(tensor.alignment, ElementBytes(tensor.type)), ", ",
      SpanBytes(tensor), ", ", rest);
  return absl::StrCat("    ", absl::Substitute(dialect.buffer, fields), ",\n");
}

std::string WriteExpected(const Tensor& output, const Topology& topology,
                          Bounds bounds, const Symptom& symptom,
                          const Dialect& dialect) {
  if (!output.ragged_offset.empty()) {
    const ImageMap map(output, BatchOffsets(output, topology));
    for (int64_t i = 0; i < map.size(); ++i) {
      if (map.Offset(i) < 0) bounds[i] = Bound::Absent();
    }
  }
  std::vector<int64_t> wrong;
  for (const WrongElement& element : symptom.wrong) {
    if (symptom.tensor == output.name &&
        element.index.size() == output.dim.size() &&
        Box::Whole(output.dim)
            .Contains({element.index, Dims(output.rank(), 1)}))
      wrong.push_back(
          std::inner_product(element.index.begin(), element.index.end(),
                             PackedStrides(output.dim).begin(), int64_t{0}));
  }
  // A sum of exact elements misses nothing, and a listed wrong element shows
  // the bug anyway.
  const bool few_do =
      !symptom.wrong.empty() || std::ranges::all_of(bounds, &Bound::exact);
  constexpr int64_t kPerSum = 128;
  const int64_t count =
      few_do || bounds.size() <= 4
          ? 4
          : std::clamp<int64_t>(std::ssize(bounds) / kPerSum, 4, 24);
  std::vector<std::string> items;
  for (const auto& [first, last, low, high] : ChooseSums(bounds, wrong, count))
    items.push_back(absl::Substitute(
        dialect.tuple,
        absl::StrCat(first, ", ", last, ", ", Number(low, dialect), ", ",
                     Number(high, dialect))));
  return absl::StrCat(dialect.language == Language::kCpp ? "{}, " : "",
                      ListOf(items, dialect));
}

std::string WriteBuffers(const Case& test_case, const Numerics& numerics,
                         const Symptom& symptom, const Dialect& dialect,
                         Features& features) {
  constexpr size_t kWidth = 130;
  const Topology topology(test_case.graph);
  const Inputs inputs = MakeInputs(topology, test_case.data);
  const std::vector<InputRecipe> recipes =
      MakeRecipes(topology, test_case.data);
  const std::vector<Bounds> results = Evaluate(topology, inputs, numerics);
  std::string text;
  for (const Tensor& tensor : test_case.graph.tensors) {
    if (topology.RoleOf(tensor) == Role::kVirtual) continue;
    const int index = topology.IndexOf(tensor);
    const NumberFormat& format = FormatOf(tensor.type);
    if (format.precision <= 1)
      features.insert(format.precision == 0 ? "integer" : "e8m0");
    const Tensor plain = Untiled(tensor, RowMajor(tensor.rank()));
    const std::string layout = absl::StrCat(
        format.storage_bits, ", ", format.precision, ", ",
        format.lowest < 0 ? 1 : 0, ", ", Integers(plain.dim, dialect), ", ",
        Integers(plain.stride, dialect), ", ",
        WriteOffsets(tensor, topology, dialect, features));
    const std::string data =
        tensor.output
            ? WriteExpected(tensor, topology, results[index], symptom, dialect)
            : WriteValues(tensor, topology, recipes[index], inputs[index],
                          dialect, features);
    text += WriteRow(
        tensor, topology,
        absl::StrCat(
            layout,
            layout.size() + data.size() > kWidth ? ",\n           " : ", ",
            data),
        dialect);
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

// A row for a program that makes its data on the GPU.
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
  return WriteRow(tensor, topology,
                  absl::StrCat(Integers(tensor.dim, dialect), ", ",
                               Integers(bytes, dialect)),
                  dialect);
}

const Dialect& DialectOf(Language language) {
  return language == Language::kCpp ? CppDialect() : PythonDialect();
}

// The release that the program asks for, or nothing if any will do.
std::string FrontendToUse(const Topology& topology, Language language,
                          const Symptom& symptom) {
  // Later releases of the Python binding can set neither.
  if (language == Language::kPython &&
      std::ranges::any_of(topology.graph().tensors, [&](const Tensor& tensor) {
        return AsLowered(tensor, topology).alignment != kDefaultAlignment ||
               tensor.vector_count != 1;
      }))
    return "1.23.0";
  return symptom.frontend ? absl::StrJoin(*symptom.frontend, ".") : "";
}

// All that does not depend on the data.
absl::StatusOr<Parts> WriteFrame(const Case& test_case,
                                 const Numerics& numerics, Language language,
                                 const Symptom& symptom) {
  if (language == Language::kPython &&
      (symptom.needs_assertions || symptom.needs_address_sanitizer))
    return absl::InvalidArgumentError(
        "the frontend reads out of bounds, which NVIDIA's Python binding is "
        "built not to notice; the C++ reproducer shows it");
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
  const bool same_bits = !numerics.nondeterministic &&
                         !WaivesDeterminism(test_case.graph) &&
                         !test_case.run.plan.empty();
  const std::string notes = violation ? "" : NotesLeftOut(numerics, language);
  const std::string frontend = FrontendToUse(topology, language, symptom);
  TS_ASSIGN_OR_RETURN(Replacements replacements, WriteCppUsage(test_case));
  replacements.insert(
      replacements.end(),
      {{"@GRAPH@", graph},
       {"@PIN@", frontend.empty() ? "" : "==" + frontend},
       {"@FRONTEND@", frontend.empty() ? "" : "-" + frontend},
       {"@CONFIG@", symptom.jit_only ? "CUDNN_LIB_CONFIG=GRAPH_JIT_ONLY " : ""},
       {"@IO_TYPE@", CudnnTypeName(topology.nodes().front().in[0]->type)},
       {"@INVALID@", Quoted(violation ? violation->ToString() : "")},
       {"@PLAN@", Quoted(test_case.run.plan)},
       {"@SAME_BITS@", same_bits ? "1" : "0"},
       {"@FLAGS@",
        symptom.needs_address_sanitizer ? " -fsanitize=address" : ""},
       {"@SECONDS@", NeedsLargeReproducer(test_case.graph) ? "20" : "10"},
       {"@PLANNING_SECONDS@", "20"},
       {"@NOTES@", notes}});
  Parts parts{std::move(replacements)};
  for (const auto& [needed, feature] :
       {std::pair(!violation, "valid"),
        {violation.has_value(), "invalid"},
        {same_bits, "same_bits"},
        {!notes.empty(), "notes"},
        {symptom.may_be_the_stream, "stream"},
        {symptom.hangs || (!violation && MayNeverFinish(topology)), "hang"}}) {
    if (needed) parts.features.insert(feature);
  }
  return parts;
}

absl::StatusOr<std::string> Assemble(const Dialect& dialect, const char* data,
                                     const Parts& parts) {
  const std::vector<std::string> pieces = absl::StrSplit(
      absl::StrReplaceAll(data, {{"@DRAWS@\n", PythonDraws()}}), "@SPLIT@\n");
  std::string program = absl::StrReplaceAll(
      KeepLinesFor(
          parts.features,
          absl::StrReplaceAll(dialect.runtime(), {{"@IMPORTS@\n", pieces[0]},
                                                  {"@DATA@\n", pieces[1]},
                                                  {"@MEMORY@\n", pieces[2]}})),
      parts.replacements);
  if (program.size() <= kLongestReproducer) return program;
  return absl::OutOfRangeError(
      absl::StrCat("its program would have ", program.size() / 1000,
                   " KB, and a bug report takes ", kLongestReproducer / 1000,
                   "; reduce it first"));
}

absl::StatusOr<std::string> WriteSmallReproducer(
    const Case& test_case, const Numerics& numerics, Language language,
    const Symptom& symptom, const std::string& remark = "") {
  TS_ASSIGN_OR_RETURN(Parts parts,
                      WriteFrame(test_case, numerics, language, symptom));
  const Dialect& dialect = DialectOf(language);
  parts.replacements.emplace_back(
      "@BUFFERS@", Validate(test_case.graph)
                       ? ""
                       : WriteBuffers(test_case, numerics, symptom, dialect,
                                      parts.features));
  parts.replacements.emplace_back(
      "@REMARK@", (language == Language::kCpp ? "// " : "# ") + remark);
  if (!remark.empty()) parts.features.insert("remark");
  return Assemble(dialect, dialect.listed(), parts);
}

}  // namespace

bool NeedsLargeReproducer(const Graph& graph) {
  const Topology topology(graph);
  return !Validate(topology) && !CostOf(topology).Within(kQuickOnTheHost);
}

absl::StatusOr<std::string> WriteReproducer(const Case& test_case,
                                            const Numerics& numerics,
                                            Language language,
                                            const Symptom& symptom,
                                            std::string* checks) {
  if (Validate(test_case.graph))
    return WriteSmallReproducer(test_case, numerics, language, symptom);
  const Case bare = WithoutGeneratedValues(test_case);
  const bool is_large = NeedsLargeReproducer(bare.graph);
  if (!is_large) {
    absl::StatusOr<std::string> small =
        WriteSmallReproducer(bare, numerics, language, symptom);
    if (!absl::IsOutOfRange(small.status())) return small;
  }
  // This one also derives the inputs of a backward pass.
  absl::StatusOr<std::string> program =
      WriteLargeReproducer(bare, numerics, language, symptom, checks);
  if (program.ok() || !CostOf(Topology(bare.graph)).Within(kMostOnTheHost))
    return program;
  if (is_large) {
    program = WriteSmallReproducer(bare, numerics, language, symptom);
    if (!absl::IsOutOfRange(program.status())) return program;
  }
  const std::string remark =
      "The case's own values were too many to list, so these come from its "
      "seed. A bug that needs those will not show.";
  Symptom elsewhere = symptom;
  elsewhere.wrong.clear();
  program = WriteSmallReproducer(WithoutLongLists(bare), numerics, language,
                                 elsewhere, remark);
  if (checks != nullptr) *checks = remark;
  return program;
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
  TS_ASSIGN_OR_RETURN(Parts parts,
                      WriteFrame(test_case, numerics, language, symptom));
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
  parts.replacements.emplace_back("@BUFFERS@", buffers);
  parts.replacements.emplace_back("@KERNELS@",
                                  WriteKernels(topology, inputs, chosen));
  if (checks != nullptr) *checks = chosen.in_words;
  return Assemble(dialect, dialect.large(), parts);
}

}  // namespace tensorsift

// Writes the C++ and Python reproducers, and chooses between the small form,
// which makes its data on the host, and the large form, which uses the GPU.

#include "fuzz/reproducer/reproducer.h"

#include <algorithm>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/substitute.h>

#include "engine/graph/layout.h"
#include "engine/graph/lowered.h"
#include "engine/graph/size_class.h"
#include "engine/graph/status_macros.h"
#include "engine/graph/tiles.h"
#include "engine/graph/traits.h"
#include "engine/graph/validator.h"
#include "engine/ops/mma_instruction.h"
#include "engine/ops/ragged.h"
#include "fuzz/reproducer/dialect.h"
#include "fuzz/reproducer/expected_sums.h"
#include "fuzz/reproducer/formulas.h"
#include "fuzz/reproducer/large.h"
#include "fuzz/reproducer/legacy_calls.h"
#include "fuzz/reproducer/seeded_data.h"
#include "oracle/image.h"
#include "oracle/reference.h"

namespace tensorsift::reproducer {

namespace {

// Whether a program gives the tensor a buffer of its own. An overwritten input
// shares its output's, and a legacy call is given its scalars as numbers.
bool HasOwnBuffer(const Tensor& tensor, const Topology& topology) {
  return topology.RoleOf(tensor) != Role::kVirtual &&
         !topology.IsOverwritten(tensor) &&
         !(tensor.by_value && topology.graph().api == Api::kLegacy);
}

// Describes the fields that a buffer has in both small and large programs.
TemplateData DescribeBuffer(const Tensor& tensor, const Topology& topology) {
  const char* role = tensor.by_value ? "value" : "input";
  return {{"uid", cudnn::UidOf(topology.IndexOf(tensor))},
          {"name", Quoted(tensor.name)},
          {"role", tensor.output ? "output" : role},
          {"output", tensor.output},
          {"alignment",
           std::max<int64_t>(tensor.alignment, ElementBytes(tensor.type))},
          {"bytes", SpanBytes(tensor)}};
}

// Prints the list of the sums that a small program checks in an output.
std::string WriteExpected(const Tensor& output, const Topology& topology,
                          oracle::Bounds bounds, const Symptom& symptom,
                          const Dialect& dialect) {
  if (!output.ragged_offset.empty()) {
    const oracle::ImageMap map(output, BatchOffsets(output, topology));
    for (int64_t i = 0; i < map.size(); ++i) {
      if (map.Offset(i) < 0) bounds[i] = oracle::Bound::Absent();
    }
  }
  std::vector<int64_t> wrong;
  for (const oracle::WrongElement& element : symptom.wrong) {
    const std::optional<int64_t> position = PositionIn(output, element);
    if (symptom.tensor == output.name && position) wrong.push_back(*position);
  }
  // A few long sums are enough if the elements are exact, since no error can
  // hide in their bounds, or if a listed wrong element shows the bug anyway.
  const bool few_suffice = !symptom.wrong.empty() ||
                           std::ranges::all_of(bounds, &oracle::Bound::exact);
  constexpr int64_t kPerSum = 128;
  const int64_t count =
      few_suffice ? 4
                  : std::clamp<int64_t>(std::ssize(bounds) / kPerSum, 4, 24);
  std::vector<std::string> items;
  for (const auto& [first, last, low, high] : ChooseSums(bounds, wrong, count))
    items.push_back(absl::Substitute(
        dialect.tuple,
        absl::StrCat(first, ", ", last, ", ", Number(low, dialect), ", ",
                     Number(high, dialect))));
  return ListOf(items, dialect);
}

// Returns the notes that decide the bounds of a valid case.
Numerics NotesThatMatter(const Case& test_case, const Topology& topology,
                         const Numerics& numerics) {
  return oracle::RelevantNumerics(topology, numerics, test_case.data.pattern);
}

// Adds the buffers of a small program, with their values or expected sums.
void AddSmallBuffers(const Case& test_case, const Numerics& numerics,
                     const Symptom& symptom, const Dialect& dialect,
                     TemplateData& data) {
  constexpr size_t kLongestOnOneLine = 90;
  const Topology topology(test_case.graph);
  const oracle::Inputs inputs = oracle::MakeInputs(topology, test_case.data);
  const std::vector<oracle::InputRecipe> recipes =
      oracle::MakeRecipes(topology, test_case.data);
  const std::vector<oracle::Bounds> results = oracle::Evaluate(
      topology, inputs, NotesThatMatter(test_case, topology, numerics));
  const auto values_of = [&](const Tensor& input) {
    const int index = topology.IndexOf(input);
    return WriteValues(input, topology, recipes[index], inputs[index], dialect,
                       data);
  };
  for (const Tensor& tensor : test_case.graph.tensors) {
    if (!HasOwnBuffer(tensor, topology)) continue;
    const int index = topology.IndexOf(tensor);
    const NumberFormat& format = FormatOf(tensor.type);
    if (format.precision <= 1)
      data[format.precision == 0 ? "integer" : "e8m0"] = true;
    if (!tensor.ragged_offset.empty()) data["ragged"] = true;
    const Tensor plain = Untiled(tensor, RowMajor(tensor.rank()));
    const std::string list =
        tensor.output
            ? WriteExpected(tensor, topology, results[index], symptom, dialect)
            : values_of(tensor);
    const Tensor* overwritten = topology.OverwrittenBy(tensor);
    const std::string earlier =
        overwritten == nullptr ? "{}" : values_of(*overwritten);
    data["buffers"]
        .emplace_back(DescribeBuffer(tensor, topology))
        .update(
            {{"format", Initializer(format)},
             {"bits", format.storage_bits},
             {"precision", format.precision},
             {"signed", format.lowest < 0 ? 1 : 0},
             {"dim", Integers(plain.dim, dialect)},
             {"stride", Integers(plain.stride, dialect)},
             {"starts", Integers(BatchOffsets(tensor, topology), dialect)},
             {"break", list.size() > kLongestOnOneLine ? "\n           " : " "},
             {"earlier", earlier},
             {"data", list}});
  }
}

// Adds the buffers of a large program, which lists only the bytes of the
// tensors that are passed by value.
void AddLargeBuffers(const Topology& topology, const InputBoxes& inputs,
                     const Dialect& dialect, TemplateData& data) {
  for (const Tensor& tensor : topology.graph().tensors) {
    if (!HasOwnBuffer(tensor, topology)) continue;
    const Tensor* input =
        tensor.output ? topology.OverwrittenBy(tensor) : &tensor;
    Dims bytes;
    if (tensor.by_value) {
      for (char byte : oracle::ImageMap(tensor).Pack(
               inputs.RecipeOf(tensor).Values(ElementCount(tensor.dim)),
               Poison::kNan))
        bytes.push_back(static_cast<uint8_t>(byte));
    }
    data["buffers"]
        .emplace_back(DescribeBuffer(tensor, topology))
        .update({{"dim", Integers(tensor.dim, dialect)},
                 {"input", input == nullptr || input->by_value
                               ? -1
                               : topology.IndexOf(*input)},
                 {"data", Integers(bytes, dialect)}});
  }
}

// Returns the numerical notes of the plans that may miss the bounds for
// `numerics`.
Statements NotesLeftOut(const Numerics& numerics) {
  Statements notes;
  for (const auto& [allowed, note] :
       {std::pair(numerics.tensor_core, "TENSOR_CORE"),
        {numerics.narrows_inputs, "DOWN_CONVERT_INPUTS"},
        {numerics.narrows_sums, "REDUCED_PRECISION_REDUCTION"},
        {numerics.fft, "FFT"},
        {numerics.winograd, "WINOGRAD"}}) {
    if (!allowed) notes.emplace_back(note);
  }
  return notes;
}

const Dialect& DialectOf(cudnn::Language language) {
  return language == cudnn::Language::kCpp ? CppDialect() : PythonDialect();
}

// Returns the frontend's release that the program asks for, or "" if any will
// do.
std::string FrontendToUse(const Topology& topology, cudnn::Language language,
                          const Symptom& symptom) {
  // Later releases of the Python binding can set neither a tensor's alignment
  // nor its vector count.
  if (language == cudnn::Language::kPython &&
      std::ranges::any_of(topology.graph().tensors, [&](const Tensor& tensor) {
        return AsLowered(tensor, topology).alignment != kDefaultAlignment ||
               tensor.vector_count != 1;
      }))
    return "1.23.0";
  return symptom.frontend ? absl::StrJoin(*symptom.frontend, ".") : "";
}

// Returns the template's data for the calls to cudnn-frontend. Fails if the
// language cannot make them.
absl::StatusOr<TemplateData> DescribeFrontendCalls(const Case& test_case,
                                                   const Numerics& numerics,
                                                   cudnn::Language language,
                                                   const Symptom& symptom) {
  if (language == cudnn::Language::kPython &&
      (symptom.needs_assertions || symptom.needs_address_sanitizer))
    return absl::InvalidArgumentError(
        "the frontend reads out of bounds, which NVIDIA's Python binding is "
        "built not to notice; the C++ reproducer shows it");
  const Topology topology(test_case.graph);
  if (language == cudnn::Language::kPython && test_case.graph.usage != Usage())
    return absl::InvalidArgumentError(
        "the case has a 'use', which only the C++ reproducer follows");
  if (test_case.run.plan == kTransformPlan || IsMlirStage(test_case.run.plan))
    return absl::InvalidArgumentError(
        "the case's plan does not go through cudnn-frontend");
  const Graph declared = DeclaredGraph(test_case.graph);
  TS_ASSIGN_OR_RETURN(const std::string graph,
                      WriteGraph(Topology(declared), DialectOf(language)));
  const bool is_valid = !FindViolation(topology);
  const Statements notes = is_valid ? NotesLeftOut(numerics) : Statements();
  TS_ASSIGN_OR_RETURN(TemplateData data, DescribeCppUsage(test_case));
  data.update(
      {{"graph", graph},
       {"frontend", FrontendToUse(topology, language, symptom)},
       {"jit_only", symptom.jit_only},
       {"address_sanitizer", symptom.needs_address_sanitizer},
       {"io_type", cudnn::CudnnTypeName(topology.nodes().front().in[0]->type)},
       {"notes", notes},
       {"has_notes", !notes.empty()},
       {"expects_nan",
        is_valid &&
            NotesThatMatter(test_case, topology, numerics).propagates_nan}});
  return data;
}

// Returns the template's data for everything but the tensors' values. Fails if
// no program in the language can show the case.
absl::StatusOr<TemplateData> DescribeProgram(const Case& test_case,
                                             const Numerics& numerics,
                                             cudnn::Language language,
                                             const Symptom& symptom) {
  const Topology topology(test_case.graph);
  const MaybeViolation violation = FindViolation(topology);
  if (violation && !violation->visible_to_library)
    return absl::InvalidArgumentError("cuDNN cannot be shown this graph: " +
                                      violation->ToString());
  if (!test_case.run.before.empty())
    return absl::InvalidArgumentError(
        "the case needs others to run before it, and a reproducer holds one "
        "graph");
  TS_RETURN_IF_ERROR(CheckLanguage(test_case, language));
  TS_ASSIGN_OR_RETURN(
      TemplateData data,
      test_case.graph.api == Api::kLegacy
          ? DescribeLegacyCalls(test_case)
          : DescribeFrontendCalls(test_case, numerics, language, symptom));
  data.update(
      {{"invalid", violation.has_value()},
       {"why_invalid", Quoted(violation ? violation->ToString() : "")},
       {"plan", Quoted(test_case.run.plan)},
       {"same_bits", !numerics.nondeterministic &&
                         !PermitsNondeterminism(test_case.graph) &&
                         !test_case.run.plan.empty()},
       {"varies", symptom.differs_between_runs},
       {"stream", symptom.may_be_the_stream},
       {"hang", symptom.hangs || (!violation && MayNeverFinish(topology))},
       {"seconds", NeedsLargeReproducer(test_case.graph) ? 20 : 10}});
  return data;
}

// Renders the program, or returns OutOfRange if it is too long.
absl::StatusOr<std::string> RenderWithinLimit(cudnn::Language language,
                                              const TemplateData& data) {
  const char* cpp =
      data.contains("legacy_plans") ? "legacy_program.cc" : "program.cc";
  std::string program = RenderProgram(
      language == cudnn::Language::kCpp ? cpp : "program.py", data);
  if (program.size() <= kLongestReproducer) return program;
  return absl::OutOfRangeError(
      absl::StrCat("its program would have ", program.size() / 1000,
                   " KB, and a bug report takes ", kLongestReproducer / 1000,
                   "; reduce it first"));
}

// Writes a program that makes its data on the host, with `remark` as a comment
// above the data.
absl::StatusOr<std::string> WriteSmallReproducer(
    const Case& test_case, const Numerics& numerics, cudnn::Language language,
    const Symptom& symptom, const std::string& remark = "") {
  TS_ASSIGN_OR_RETURN(TemplateData data,
                      DescribeProgram(test_case, numerics, language, symptom));
  if (!FindViolation(test_case.graph))
    AddSmallBuffers(test_case, numerics, symptom, DialectOf(language), data);
  data["remark"] = remark;
  return RenderWithinLimit(language, data);
}

}  // namespace

absl::Status CheckLanguage(const Case& test_case, cudnn::Language language) {
  if (test_case.graph.api != Api::kLegacy || language == cudnn::Language::kCpp)
    return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(
      "NVIDIA's Python binding has no legacy calls; use --as cpp",
      WriteTorchReproducer(test_case).ok() ? " or --as torch" : ""));
}

bool NeedsLargeReproducer(const Graph& graph) {
  const Topology topology(graph);
  return !FindViolation(topology) &&
         !CostOf(topology).Within(kQuickReproducerLimit);
}

absl::StatusOr<std::string> WriteReproducer(const Case& test_case,
                                            const Numerics& numerics,
                                            cudnn::Language language,
                                            const Symptom& symptom,
                                            std::string* checks) {
  if (FindViolation(test_case.graph))
    return WriteSmallReproducer(test_case, numerics, language, symptom);
  const Case bare = WithoutGeneratedValues(test_case);
  const bool is_large = NeedsLargeReproducer(bare.graph);
  if (!is_large) {
    absl::StatusOr<std::string> small =
        WriteSmallReproducer(bare, numerics, language, symptom);
    if (!absl::IsOutOfRange(small.status())) return small;
  }
  // A large program can be shorter than a small one, because it computes the
  // inputs that a backward pass takes from its forward pass.
  absl::StatusOr<std::string> program =
      WriteLargeReproducer(bare, numerics, language, symptom, checks);
  if (program.ok() ||
      !CostOf(Topology(bare.graph)).Within(kHostReproducerLimit))
    return program;
  if (is_large) {
    program = WriteSmallReproducer(bare, numerics, language, symptom);
    if (!absl::IsOutOfRange(program.status())) return program;
  }
  const std::string remark =
      "The case's own values were too many to list, so these come from its "
      "seed. A bug that needs those will not show.";
  Symptom without_elements = symptom;
  without_elements.wrong.clear();
  program = WriteSmallReproducer(WithoutLongLists(bare), numerics, language,
                                 without_elements, remark);
  if (checks != nullptr) *checks = remark;
  return program;
}

absl::StatusOr<std::string> WriteLargeReproducer(const Case& test_case,
                                                 const Numerics& numerics,
                                                 cudnn::Language language,
                                                 const Symptom& symptom,
                                                 std::string* checks) {
  const Topology topology(test_case.graph);
  if (const MaybeViolation violation = FindViolation(topology))
    return absl::InvalidArgumentError("an invalid graph has no data: " +
                                      violation->ToString());
  TS_ASSIGN_OR_RETURN(TemplateData data,
                      DescribeProgram(test_case, numerics, language, symptom));
  const InputBoxes inputs(topology, test_case.data);
  TS_RETURN_IF_ERROR(CheckLargeInputs(topology, inputs));
  TS_ASSIGN_OR_RETURN(
      const LargeChecks chosen,
      ChooseChecks(topology, inputs,
                   NotesThatMatter(test_case, topology, numerics), symptom));
  data["large"] = true;
  data.update(DescribeKernels(topology, inputs, chosen));
  AddLargeBuffers(topology, inputs, DialectOf(language), data);
  absl::StatusOr<std::string> program = RenderWithinLimit(language, data);
  if (program.ok() && checks != nullptr) *checks = chosen.in_words;
  return program;
}

}  // namespace tensorsift::reproducer

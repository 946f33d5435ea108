// Decides whether a plain script shows a failure, and chooses its data and its
// check.

#include "fuzz/reproducer/plain.h"

#include <algorithm>
#include <cmath>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include "engine/graph/family.h"
#include "engine/graph/layout.h"
#include "engine/graph/lowered.h"
#include "engine/graph/role_names.h"
#include "engine/graph/size_class.h"
#include "engine/graph/tiles.h"
#include "engine/graph/traits.h"
#include "engine/graph/validator.h"
#include "fuzz/reproducer/plain_data.h"
#include "fuzz/reproducer/plain_statements.h"
#include "oracle/reference.h"

namespace tensorsift::reproducer {

namespace {

// Whether a PyTorch tensor can be the buffer of each of the graph's tensors.
bool FitsPlainBuffers(const Topology& topology) {
  return std::ranges::all_of(
      topology.graph().tensors, [&](const Tensor& tensor) {
        return topology.RoleOf(tensor) == Role::kVirtual ||
               (TorchTypeOf(tensor.type) != nullptr && !IsTiled(tensor) &&
                tensor.vector_count == 1 && tensor.ragged_offset.empty() &&
                AsLowered(tensor, topology).alignment == kDefaultAlignment &&
                std::ranges::min(tensor.stride) >= 0);
      });
}

bool MayBePlain(const judge::Failure& failure) {
  const Case& failing = failure.failing;
  const Topology topology(failing.graph);
  return !failure.diagnosis.wrong.first.empty() &&
         failure.diagnosis.library == Library::kCudnn &&
         failure.diagnosis.detail == Detail::kNone &&
         failing.graph.api == Api::kGraphApi &&
         failing.graph.usage == Usage() && failing.run.before.empty() &&
         !FindViolation(topology) &&
         CostOf(topology).Within(kSmallGraphLimit) &&
         FitsPlainBuffers(topology);
}

// Returns how far a right result can be from the exact one, rounded up to one
// digit, or nothing if some element has no finite bound.
std::optional<double> ToleranceOf(const Tensor& output,
                                  const oracle::Bounds& bounds) {
  double tolerance = 0;
  for (const oracle::Bound& bound : bounds) {
    if (!bound.finite()) return std::nullopt;
    // The bound is already rounded to the output's type, and float64 is not.
    const double rounding = std::ldexp(std::max(std::abs(bound.value), 0x1p-8),
                                       1 - FormatOf(output.type).precision);
    tolerance = std::max(tolerance, bound.high - bound.low + rounding);
  }
  const double digit = std::pow(10, std::floor(std::log10(tolerance)));
  return std::ceil(tolerance / digit) * digit;
}

// Adds a check of the whole output against PyTorch's float64. Returns false if
// PyTorch lacks an op, or if the tolerance could hide the wrong elements.
bool AddReference(const judge::Failure& failure, const Topology& topology,
                  const oracle::Inputs& inputs, const Tensor& output,
                  const Statements& names, TemplateData& data) {
  const std::optional<Statements> reference =
      WriteReference(topology, output, names);
  const std::optional<double> tolerance = ToleranceOf(
      output, oracle::Evaluate(topology, inputs,
                               failure.numerics)[topology.IndexOf(output)]);
  const auto is_hidden = [&](const oracle::WrongElement& element) {
    return std::abs(element.actual - element.expected.value) <= 2 * *tolerance;
  };
  if (!reference || !tolerance ||
      std::ranges::all_of(failure.diagnosis.wrong.first, is_hidden))
    return false;
  data["reference"] = *reference;
  data["tolerance"] = absl::StrFormat("%.1g", *tolerance);
  data["functional"] = std::ranges::any_of(
      *reference,
      [](const std::string& line) { return line.find("F.") != line.npos; });
  return true;
}

// Adds a check of the wrong elements alone, against the oracle's bounds.
bool AddBounds(const judge::WrongMap& wrong, const Topology& topology,
               TemplateData& data) {
  // The library may have read poison from a gap, where the script has a value
  // that happens to give these few elements right.
  for (const Tensor* input : topology.TensorsWith(Role::kInput)) {
    if (SpanBytes(*input) >
        ElementCount(input->dim) * ElementBytes(input->type))
      return false;
  }
  Statements bounds;
  for (const oracle::WrongElement& element : wrong.first) {
    if (element.expected.finite())
      bounds.push_back(absl::StrFormat(
          "(%s): (%s, %s)", absl::StrJoin(element.index, ", "),
          Real(element.expected.low), Real(element.expected.high)));
  }
  data["bounds"] = absl::StrCat("{", absl::StrJoin(bounds, ", "), "}");
  return !bounds.empty();
}

// Adds the statements that make the buffers. Returns false if an input's values
// do not repeat soon enough.
bool AddBuffers(const Topology& topology, const oracle::Inputs& inputs,
                const Statements& names, TemplateData& data) {
  Statements arguments;
  for (const Tensor& tensor : topology.graph().tensors) {
    if (topology.RoleOf(tensor) == Role::kVirtual) continue;
    const int index = topology.IndexOf(tensor);
    const std::optional<std::vector<double>> values =
        tensor.output ? std::vector<double>{PoisonOf(tensor.type)}
                      : RepeatingValuesOf(tensor, inputs[index]);
    if (!values) return false;
    for (const std::string& line : WriteBuffer(tensor, names[index], *values))
      data["buffers"].push_back(line);
    arguments.push_back(
        absl::StrCat(names[index], ": ", BufferOf(tensor, names[index])));
  }
  data["arguments"] = absl::StrCat("{", absl::StrJoin(arguments, ", "), "}");
  return true;
}

// Returns the failure that a script with this case's data would meet.
std::optional<judge::Failure> FailureOnPlainBuffers(
    Case test_case, absl::FunctionRef<judge::Outcome(const Case&)> run) {
  test_case.run.placement = Placement::kPlain;
  const judge::Outcome outcome = run(test_case);
  // The script can find only a plan that the heuristics offer.
  const auto offer =
      std::ranges::find(outcome.offers, test_case.run.plan, &PlanOffer::name);
  if (offer == outcome.offers.end() || offer->sampled) return std::nullopt;
  for (judge::Failure& failure : judge::FailuresOf(test_case, outcome)) {
    if (failure.diagnosis.wrong.first.empty() ||
        failure.failing.run.plan != test_case.run.plan)
      continue;
    failure.hits_default_plan = offer == outcome.offers.begin();
    return std::move(failure);
  }
  return std::nullopt;
}

// Returns Python's set of a plan's engine and knobs, whose order may vary.
std::string SetOfParts(const std::string& plan) {
  return absl::StrCat("{", absl::StrReplaceAll(Quoted(plan), {{"_", "\", \""}}),
                      "}");
}

std::optional<std::string> WriteScript(
    const Case& test_case, const Environment& environment,
    absl::FunctionRef<judge::Outcome(const Case&)> run) {
  const Topology topology(test_case.graph);
  if (FindViolation(topology)) return std::nullopt;
  const Statements names = RoleNamesOf(topology);
  const oracle::Inputs inputs = oracle::MakeInputs(topology, test_case.data);
  const std::optional<Statements> graph = WritePlainGraph(topology, names);
  TemplateData data;
  if (!graph || !AddBuffers(topology, inputs, names, data)) return std::nullopt;
  const std::optional<judge::Failure> failure =
      FailureOnPlainBuffers(test_case, run);
  if (!failure) return std::nullopt;

  const judge::WrongMap& wrong = failure->diagnosis.wrong;
  const Tensor& output =
      *std::ranges::find(test_case.graph.tensors, wrong.tensor, &Tensor::name);
  if (!AddReference(*failure, topology, inputs, output, names, data) &&
      !AddBounds(wrong, topology, data))
    return std::nullopt;
  // For attention, the binding may put an engine of its own first.
  const bool takes_default =
      failure->hits_default_plan && !HasOperands(topology, Operands::kHeads);
  data.update({{"graph", *graph},
               {"output", names[topology.IndexOf(output)]},
               {"plan", takes_default ? "" : SetOfParts(test_case.run.plan)},
               {"frontend", environment.frontend},
               {"jit_only", environment.is_jit_only()}});
  return RenderProgram("plain.py", data);
}

}  // namespace

std::optional<std::string> WritePlainReproducer(
    const judge::Failure& failure, const Environment& environment,
    absl::FunctionRef<judge::Outcome(const Case&)> run) {
  if (!MayBePlain(failure)) return std::nullopt;
  // On other data, a plan that also rounds badly could show that instead.
  const auto run_for_same_bug = [&](const Case& test_case) {
    judge::Outcome outcome = run(test_case);
    return judge::IsSlightMismatch(outcome) ==
                   judge::IsSlightMismatch(failure.diagnosis)
               ? outcome
               : judge::Outcome();
  };
  if (std::optional<std::string> script = WriteScript(
          WithRepeatingValues(failure.failing), environment, run_for_same_bug))
    return script;
  return WriteScript(failure.failing, environment, run_for_same_bug);
}

}  // namespace tensorsift::reproducer

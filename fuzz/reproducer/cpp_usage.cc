// Gives the C++ template what it needs to use the frontend as the case does:
// how plans are created and launched, and which misuse comes first.

#include <algorithm>
#include <array>

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "engine/graph/lowered.h"
#include "engine/graph/plan.h"
#include "engine/graph/status_macros.h"
#include "fuzz/reproducer/dialect.h"

namespace tensorsift::reproducer {
namespace {

// Returns the statements that set the properties of the whole graph.
std::string WriteDefaults(const Topology& topology) {
  const Usage& usage = topology.graph().usage;
  std::string text;
  for (const auto& [field, setter] :
       {std::pair(
            Field::kInputType,
            "io_data_type(fe::DataType_t::" +
                cudnn::CudnnTypeName(topology.nodes().front().in[0]->type)),
        {Field::kResultType, "intermediate_data_type(fe::DataType_t::FLOAT"},
        {Field::kCompute, "compute_data_type(fe::DataType_t::FLOAT"}}) {
    if (std::ranges::count(usage.unset, field) == 0)
      absl::StrAppend(&text, "  graph.set_", setter, ");\n");
  }
  if (!usage.override_shapes.empty())
    text += "  graph.set_override_shape_enabled(true);\n";
  if (usage.sm_count != 0)
    absl::StrAppend(&text, "  graph.set_sm_count(", usage.sm_count, ");\n");
  return text;
}

// A rehearsal misuses the frontend to see whether it crashes. The program ends
// after the rehearsal, since that is the part of the case that failed.
TemplateData DescribeRehearsal(const Usage& usage) {
  constexpr std::array kCalls = {"validate()",
                                 "build_operation_graph(handle)",
                                 "create_execution_plans(kModes)",
                                 "check_support()",
                                 "build_plans()",
                                 "get_workspace_size(number)",
                                 "get_plan_name(text)",
                                 "get_behavior_notes(notes)",
                                 "get_engine_count(number)",
                                 "serialize(bytes)",
                                 "key()"};
  static_assert(kCalls.size() == kEnumNames<Call>.size());
  if (!usage.UsesThrowawayGraph()) return false;
  Statements calls;
  for (Call call : usage.calls)
    calls.emplace_back(kCalls[static_cast<size_t>(call)]);
  if (!calls.empty()) return {{"calls", calls}};
  if (usage.damage_seeds.size() != 2)
    return {{"plans_with_unset_fields", true}};
  return {{usage.damage == Serialized::kPlan ? "reads_damaged_plan"
                                             : "reads_damaged_graph",
           true},
          {"first_seed", usage.damage_seeds[0]},
          {"last_seed", usage.damage_seeds[1]}};
}

// Describes the arguments with which a call overrides tensors' shapes.
TemplateData DescribeOverrides(const Graph& graph) {
  const ShapeOverrides overrides = OverridesOf(graph);
  TemplateData data;
  for (size_t i = 0; i < overrides.tensors.size(); ++i)
    data["tensors"].push_back({{"uid", cudnn::UidOf(overrides.tensors[i])},
                               {"dim", Integers(overrides.dims[i])},
                               {"stride", Integers(overrides.strides[i])}});
  return data;
}

// Returns the call that creates the plans. The heuristics may not offer a plan
// whose knobs were drawn at random, so that plan is created from the numbers in
// its name, as in "eng5_k2=1_k13=0".
absl::StatusOr<std::string> WriteCreatePlans(const Case& test_case) {
  const std::string& plan = test_case.run.plan;
  if (plan == kOpenSourcePlan)
    return "create_execution_plans({fe::HeurMode_t::OPENSOURCE})";
  if (test_case.graph.usage.knob_seed == 0 || plan.empty())
    return "create_execution_plans(kModes)";
  std::vector<int64_t> numbers;
  for (absl::string_view part :
       absl::StrSplit(plan, absl::ByAnyChar("eng_k="), absl::SkipEmpty())) {
    if (!absl::SimpleAtoi(part, &numbers.emplace_back())) numbers.clear();
  }
  if (numbers.size() % 2 == 0)
    return absl::InvalidArgumentError(
        "the case's plan is not an engine and its knobs");
  Statements knobs;
  for (size_t i = 1; i < numbers.size(); i += 2)
    knobs.push_back(absl::StrCat(
        "{fe::convert_from_backend_knob_type(cudnnBackendKnobType_t(",
        numbers[i], ")), ", numbers[i + 1], "}"));
  return absl::StrCat("create_execution_plan(", numbers[0], ", ", ListOf(knobs),
                      ")");
}

}  // namespace

absl::StatusOr<TemplateData> DescribeCppUsage(const Case& test_case) {
  const Usage& usage = test_case.graph.usage;
  const bool populates = usage.launch == LaunchMode::kPopulate ||
                         usage.launch == LaunchMode::kUpdate;
  if (usage.launch == LaunchMode::kOrphan &&
      (usage.transfer != Transfer::kNone || !usage.kernel_cache.empty()))
    return absl::InvalidArgumentError(
        "a reproducer of an orphan has no transfer and no kernel cache; reduce "
        "it first");
  TS_ASSIGN_OR_RETURN(const std::string plans, WriteCreatePlans(test_case));
  TemplateData data = {
      {"defaults", WriteDefaults(Topology(test_case.graph))},
      {"create_plans_call", plans},
      {"open_source_plan", test_case.run.plan == kOpenSourcePlan},
      {"overrides", DescribeOverrides(test_case.graph)},
      {"rehearsal", DescribeRehearsal(usage)},
      {"damages", usage.damage != Serialized::kNone},
      {"kernel_cache", !usage.kernel_cache.empty()},
      {absl::StrCat("transfer_", Name(usage.transfer)), true},
      {absl::StrCat("launch_", Name(usage.launch)), true},
      {"populates", populates},
      {"captures", IsCudaGraph(usage.launch) && !populates},
      {"cuda_graph", IsCudaGraph(usage.launch)},
      {"contention", HasContention(usage.launch)},
      {"rivals", usage.launch == LaunchMode::kStreams ||
                     usage.launch == LaunchMode::kThreads}};
  const std::vector<Tensor>& tensors = test_case.graph.tensors;
  for (int i = 0; i < std::ssize(tensors); ++i) {
    if (!IsFloat(tensors[i].type))
      data["integer_uids"].push_back(cudnn::UidOf(i));
  }
  if (const std::optional<Graph> sibling = CacheWarmupGraph(test_case.graph)) {
    const Topology topology(*sibling);
    TS_ASSIGN_OR_RETURN(const std::string graph,
                        WriteGraph(topology, CppDialect()));
    data["sibling"] = {{"defaults", WriteDefaults(topology)}, {"graph", graph}};
  }
  return data;
}

}  // namespace tensorsift::reproducer

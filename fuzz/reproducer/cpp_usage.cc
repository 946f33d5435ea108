// The parts of a C++ reproducer that follow the graph's usage. A plain graph
// needs almost none.

#include <algorithm>
#include <array>

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <absl/strings/substitute.h>

#include "engine/graph/lowered.h"
#include "engine/graph/plan.h"
#include "engine/graph/status_macros.h"
#include "fuzz/reproducer/dialect.h"

namespace tensorsift {

const char* DamageSource();  // The build embeds it.

namespace {

std::string Defaults(const Topology& topology) {
  std::string text;
  for (const auto& [field, setter] :
       {std::pair(Field::kInputType,
                  "io_data_type(fe::DataType_t::" +
                      CudnnTypeName(topology.nodes().front().in[0]->type)),
        {Field::kResultType, "intermediate_data_type(fe::DataType_t::FLOAT"},
        {Field::kCompute, "compute_data_type(fe::DataType_t::FLOAT"}}) {
    if (std::ranges::count(topology.graph().usage.unset, field) == 0)
      absl::StrAppend(&text, "  graph.set_", setter, ");\n");
  }
  const Usage& usage = topology.graph().usage;
  if (!usage.override_shapes.empty())
    text += "  graph.set_override_shape_enabled(true);\n";
  if (usage.sm_count != 0)
    absl::StrAppend(&text, "  graph.set_sm_count(", usage.sm_count, ");\n");
  return text;
}

constexpr const char* kReadDamagedGraph =
    R"(  if (graph->validate().is_bad()) End(0, "OK: cuDNN refuses the graph");
  const auto json = nlohmann::json::parse(graph->print());
  for (unsigned seed = $0; seed <= $1; ++seed) {
    fe::graph::Graph copy;
    try {
      (void)(copy.deserialize(DamagedJson(json, seed)).is_good() && copy.validate().is_good() && copy.build_operation_graph(handle).is_good());
    } catch (const std::exception&) {}
  }
)";

constexpr const char* kReadDamagedPlan =
    R"(  if (handle == nullptr) End(2, "there is no GPU to build a plan on");
  if (graph->build(handle, kModes).is_bad() || graph->serialize(bytes).is_bad()) End(0, "OK: cuDNN serializes no plan");
  for (unsigned seed = $0; seed <= $1; ++seed) {
    try { (void)fe::graph::Graph().deserialize(handle, DamagedBytes(bytes, seed)); } catch (const std::exception&) {}
  }
)";

// The functions of damage.h, without what is around them.
std::string DamageFunctions() {
  const std::vector<std::string> parts =
      absl::StrSplit(DamageSource(), "namespace tensorsift");
  return parts[1].substr(3, parts[1].rfind('}') - 3);
}

// The rehearsal is all that the program does, as it is what failed.
std::string Rehearsal(const Usage& usage) {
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
  if (!usage.HasRehearsal()) return "";
  std::string text =
      "  int64_t number = 0;\n  std::string text;\n  "
      "std::vector<fe::BehaviorNote_t> notes;\n  std::vector<uint8_t> bytes;\n";
  for (Call call : usage.calls)
    absl::StrAppend(&text, "  try { (void)graph->",
                    kCalls[static_cast<size_t>(call)],
                    "; } catch (const std::exception&) {}\n");
  if (usage.calls.empty() && usage.damage_seeds.size() == 2)
    absl::SubstituteAndAppend(&text,
                              usage.damage == Serialized::kPlan
                                  ? kReadDamagedPlan
                                  : kReadDamagedGraph,
                              usage.damage_seeds[0], usage.damage_seeds[1]);
  else if (usage.calls.empty())
    absl::StrAppend(&text, "  try {\n    (void)(graph->",
                    absl::StrJoin(kCalls.begin(), kCalls.begin() + 4,
                                  ".is_good() && graph->"),
                    ".is_good());\n  } catch (const std::exception&) {}\n");
  return text +
         "  End(handle == nullptr ? 2 : 0, \"the frontend survived\");\n";
}

constexpr const char* kKernelCache =
    R"(  const auto cache = std::make_shared<fe::KernelCache>();
  graph->set_dynamic_shape_enabled(true).set_kernel_cache(cache);
)";

constexpr const char* kSibling =
    R"(  fe::graph::Graph sibling;  // It fills the cache first.
  [](fe::graph::Graph& graph) {
$0$1
  }(sibling.set_dynamic_shape_enabled(true).set_kernel_cache(cache));
  if (sibling.validate().is_good() && sibling.build_operation_graph(handle).is_good() && sibling.create_execution_plans(kModes).is_good()) {
    std::map<std::string, int64_t> alike;
    for (int64_t index = 0; index < sibling.get_execution_plan_count(); ++index) {
      std::string name;
      if (sibling.get_plan_name_at_index(index, name).is_good() && name.substr(0, name.find('_')) == kPlan.substr(0, kPlan.find('_'))) alike.emplace(name, index);
    }
    if (kPlan.empty()) (void)sibling.build_plans(fe::BuildPlanPolicy_t::ALL);
    if (!alike.empty()) (void)sibling.build_plan_at_index(alike.count(kPlan) ? alike[kPlan] : alike.begin()->second);
  }
)";

constexpr const char* kReadBack = R"(  if (error.is_good()) {
    const auto json = nlohmann::json::parse(graph->print());
    graph = std::make_shared<fe::graph::Graph>();
    error = graph->deserialize(json);
  }
  if (error.is_good()) error = graph->validate();
)";

constexpr const char* kCopyPlan =
    R"(  graph = std::make_shared<fe::graph::Graph>(*graph);
  if (graph->build_plans().is_bad()) return;
  graph = std::make_shared<fe::graph::Graph>(*graph);  // The original goes, and its memory is used again.
  std::vector<std::string> blocks;
  for (size_t bytes = 23; bytes < 256; bytes += 16) blocks.insert(blocks.end(), 32, std::string(bytes, '\x7b'));
)";

constexpr const char* kSerializePlan = R"(  std::vector<uint8_t> bytes;
  if (graph->serialize(bytes).is_bad()) return;
  graph = std::make_shared<fe::graph::Graph>();
  index = 0;
  if (fe::error_t error = graph->deserialize(handle, bytes); error.is_bad()) End(1, "WRONG: " + plan + " does not deserialize: " + error.get_message());
)";

constexpr const char* kCapture = R"(    cudaGraph_t launched = nullptr;
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed);
    fe::error_t error = $0;
    cudaStreamEndCapture(stream, &launched);
)";

constexpr const char* kPopulate = R"(    cudaGraph_t launched = nullptr;
    cudaGraphCreate(&launched, 0);
    fe::error_t error = graph->populate_cuda_graph(handle, pointers, workspace, launched);
)";

constexpr const char* kUpdate = R"(    cudaGraph_t launched = nullptr;
    cudaGraphCreate(&launched, 0);
    void* decoy = nullptr;
    cudaMalloc(&decoy, std::max_element(memories.begin(), memories.end(), [](auto& a, auto& b) { return a.bytes < b.bytes; })->bytes);
    auto first = pointers;
    for (const Buffer& b : kBuffers) first[b.uid] = b.role == "value" ? first[b.uid] : decoy;
    fe::error_t error = graph->populate_cuda_graph(handle, first, decoy, launched);
    if (error.is_good()) error = graph->update_cuda_graph(handle, pointers, workspace, launched);
)";

constexpr const char* kLaunchGraph = R"(    cudaGraphExec_t instance = nullptr;
    if (error.is_good() && (cudaGraphInstantiate(&instance, launched, 0) || cudaGraphLaunch(instance, stream))) End(1, "WRONG: the CUDA graph of " + plan + " does not launch");
)";

// The last arguments of a plan's workspace and of its execution.
std::string Overrides(const Graph& graph) {
  const ShapeOverrides overrides = OverridesOf(graph);
  if (overrides.tensors.empty()) return "";
  Dims uids;
  std::ranges::transform(overrides.tensors, std::back_inserter(uids), UidOf);
  const auto list = [](std::string* out, const Dims& dims) {
    absl::StrAppend(out, "{", absl::StrJoin(dims, ", "), "}");
  };
  return absl::StrCat(",\n      {", absl::StrJoin(uids, ", "), "},\n      {",
                      absl::StrJoin(overrides.dims, ", ", list), "},\n      {",
                      absl::StrJoin(overrides.strides, ", ", list), "}");
}

std::string Launch(LaunchMode mode, const std::string& execute) {
  switch (mode) {
    case LaunchMode::kDirect:
      return absl::StrCat("    fe::error_t error = ", execute, ";\n");
    case LaunchMode::kTwice:
      return absl::StrCat("    fe::error_t error = ", execute,
                          ";\n    if (error.is_good()) error = ", execute,
                          ";\n");
    case LaunchMode::kCapture:
      return absl::Substitute(kCapture, execute) + kLaunchGraph;
    case LaunchMode::kPopulate:
      return absl::StrCat(kPopulate, kLaunchGraph);
    case LaunchMode::kUpdate:
      break;
  }
  return absl::StrCat(kUpdate, kLaunchGraph);
}

constexpr const char* kOpenSource =
    R"(  if (graph->build_plans().is_bad()) End(0, "OK: the frontend builds no such plan");
  RunPlan(graph, 0, kPlan, handle);
  End(0, "OK: the plan is right");
)";

// A sampled plan is made from its name, as in "eng5_k2=1_k13=0".
absl::StatusOr<std::string> ListPlans(const Case& test_case) {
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
  std::vector<std::string> knobs;
  for (size_t i = 1; i < numbers.size(); i += 2)
    knobs.push_back(absl::StrCat(
        "{fe::convert_from_backend_knob_type(cudnnBackendKnobType_t(",
        numbers[i], ")), ", numbers[i + 1], "}"));
  return absl::StrCat("create_execution_plan(", numbers[0], ", {",
                      absl::StrJoin(knobs, ",\n      "), "})");
}

}  // namespace

absl::StatusOr<Replacements> WriteCppUsage(const Case& test_case) {
  const Usage& usage = test_case.graph.usage;
  std::string before = Rehearsal(usage);
  if (const std::optional<Graph> sibling = CacheSibling(test_case.graph)) {
    const Topology topology(*sibling);
    TS_ASSIGN_OR_RETURN(const std::string graph,
                        WriteGraph(topology, CppDialect()));
    before += absl::Substitute(kSibling, Defaults(topology), graph);
  }
  TS_ASSIGN_OR_RETURN(const std::string plans, ListPlans(test_case));
  const char* transfer = usage.transfer == Transfer::kCopy ? kCopyPlan : "";
  const bool is_own = test_case.run.plan == kOpenSourcePlan;
  const std::string overrides = Overrides(test_case.graph);
  std::string workspace = is_own ? "get_workspace_size()"
                                 : "get_workspace_size_plan_at_index(index)";
  if (!is_own && !overrides.empty())
    workspace = absl::StrCat("get_workspace_size_plan_at_index(handle, index",
                             overrides, ")");
  const std::string execute =
      is_own ? "graph->execute(handle, pointers, workspace)"
             : absl::StrCat(
                   "graph->execute_plan_at_index(handle, pointers, workspace, "
                   "index",
                   overrides, ")");
  return Replacements{
      {"@DAMAGE@\n",
       usage.damage == Serialized::kNone ? "" : DamageFunctions()},
      {"@WORKSPACE@", workspace},
      {"@OWN_PLAN@\n", is_own ? kOpenSource : ""},
      {"@DEFAULTS@\n", Defaults(Topology(test_case.graph))},
      // The frontend picks attention's form by it, as the op is added.
      {"@CACHE@\n", usage.kernel_cache.empty() ? "" : kKernelCache},
      {"@BEFORE@\n", before},
      {"@READ_BACK@\n", usage.transfer == Transfer::kGraph ? kReadBack : ""},
      {"@LIST_PLANS@", plans},
      {"@TRANSFER@\n",
       usage.transfer == Transfer::kPlan ? kSerializePlan : transfer},
      {"@LAUNCH@\n", Launch(usage.launch, execute)}};
}

}  // namespace tensorsift

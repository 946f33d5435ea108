// Translates a failing graph and plan into a rule of the frontend's errata
// format, and lists the rules that PyTorch has built in.

#include "fuzz/report/errata.h"

#include <algorithm>
#include <array>
#include <map>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "engine/graph/plan.h"
#include "engine/graph/topology.h"
#include "engine/graph/validator.h"
#include "engine/ops/conv.h"

namespace tensorsift::report {

namespace {

// Returns the operation's name with which the frontend starts a plan's tag.
// Returns "" unless the graph is a single convolution.
std::string OperationOf(const Graph& graph) {
  const std::map<std::string, std::string> tags = {
      {"conv_fprop", "ConvFwd"},
      {"conv_dgrad", "ConvBwdData"},
      {"conv_wgrad", "ConvBwdFilter"}};
  const auto found =
      graph.ops.size() == 1 ? tags.find(graph.ops[0].name) : tags.end();
  return found == tags.end() ? "" : found->second;
}

// Returns the plan's knobs as strings for an errata rule, such as "_k2=1_". The
// frontend looks for each string anywhere in a plan's tag, so without the final
// "_" it would also block k2=10. The last knob cannot have that "_", because it
// ends the tag.
std::vector<std::string> KnobsOf(const std::string& plan) {
  std::vector<std::string> knobs = absl::StrSplit(plan, '_');
  knobs.erase(knobs.begin());
  for (std::string& knob : knobs)
    knob = absl::StrCat("_", knob, &knob == &knobs.back() ? "" : "_");
  return knobs;
}

// A rule that PyTorch has built in, as of its release 2.16.
struct PytorchRule {
  const char* operation;
  int engine;
  int first_version;
  int end_version;  // The first release without the bug, or -1.
  int sm;           // The only architecture that PyTorch applies it to, or 0.
};
constexpr auto kPytorchRules = std::to_array<PytorchRule>({
    {"ConvFwd", 23, 90800, 91500, 0},
    {"ConvBwdData", 23, 8000, -1, 0},
    {"ConvFwd", 5, 92301, 92400, 86},
    {"ConvFwd", 58, 92300, -1, 120},
    {"ConvBwdData", 63, 92300, -1, 120},
    {"ConvBwdFilter", 63, 92300, -1, 120},
});

}  // namespace

absl::Status Errata::Block(const Graph& graph, const std::string& plan,
                           bool whole_engine, const std::string& why) {
  if (plan.empty())
    return absl::UnimplementedError(
        "it fails in planning, before a plan is chosen");
  const Topology topology(graph);
  const std::optional<EngineConfig> config = ParsePlanName(EngineOf(plan));
  if (FindViolation(topology) || !config)
    return absl::UnimplementedError(
        "a rule names an engine of cuDNN, for a valid graph");
  const std::string operation = OperationOf(graph);
  if (operation.empty())
    return absl::UnimplementedError(
        absl::StrCat("rules serve single convolutions. The frontend's Graph "
                     "API, which PyTorch's attention uses, "
                     "does not read the file; there, call deselect_engines({\"",
                     plan, "\"})"));
  nlohmann::json rule = {{"operation", operation}, {"engine", config->engine}};
  if (!whole_engine && plan != EngineOf(plan)) rule["knob"] = KnobsOf(plan);
  if (const ConvParts parts = PartsOf(topology.nodes().front());
      parts.x.rank() == 4)
    rule.update({{"shape_format", "NCHW"},
                 {"input_shape", parts.x.dim},
                 {"filter_shape", parts.w.dim}});
  if (!known_.insert(rule.dump()).second) return absl::OkStatus();
  rule.update(
      {{"rule_id", absl::StrCat(operation, "_", plan, "_", rules_.size())},
       {"description", why}});
  rules_.push_back(std::move(rule));
  return absl::OkStatus();
}

nlohmann::json Errata::ToJson(int sm) const {
  nlohmann::json rules = rules_;
  for (const PytorchRule& rule : kPytorchRules) {
    if (rule.sm != 0 && rule.sm != sm) continue;
    rules.push_back(
        {{"rule_id",
          absl::StrCat("pytorch_", rule.operation, "_eng", rule.engine)},
         {"description",
          "PyTorch's own rule, which it drops once it is given a file"},
         {"operation", rule.operation},
         {"engine", rule.engine},
         {"cudnn_version_start", rule.first_version},
         {"cudnn_version_end", rule.end_version}});
  }
  return {{"version", 1}, {"rules", rules}};
}

bool Errata::Blocks(const Graph& graph, const std::string& plan) const {
  return std::ranges::any_of(rules_, [&](const nlohmann::json& rule) {
    return rule["operation"] == OperationOf(graph) &&
           EngineOf(plan) == absl::StrCat("eng", rule["engine"].get<int>()) &&
           std::ranges::all_of(rule.value("knob", std::vector<std::string>()),
                               [&](const std::string& knob) {
                                 return absl::StrContains(plan, knob);
                               });
  });
}

}  // namespace tensorsift::report

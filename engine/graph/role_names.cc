// Holds the usual names of each op's operands and results.

#include "engine/graph/role_names.h"

#include <algorithm>
#include <map>
#include <set>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

namespace tensorsift {

namespace {

// Returns the names of the op's operands and those of its results. Either list
// may be shorter or longer than the op's own.
std::pair<std::vector<std::string>, std::vector<std::string>> RolesOf(
    const Node& node) {
  constexpr const char* kNorm = "x scale bias epsilon: y mean inv_variance";
  constexpr const char* kNormBackward =
      "dy x scale mean inv_variance: dx dscale dbias";
  constexpr const char* kAttention = "q k v: o";
  constexpr const char* kAttentionBackward = "q k v o do stats: dq dk dv";
  static const auto* const kRoles = new std::map<std::string, const char*>{
      {"matmul", "a b: c"},
      {"mma", "a b c: d"},
      {"conv_fprop", "x w: y"},
      {"conv_dgrad", "dy w: dx"},
      {"conv_wgrad", "dy x: dw"},
      {"binary_select", "if_true if_false mask: y"},
      {"rope", "x angles: y"},
      {"rope_backward", "dy angles: dx"},
      {"block_scale_quantize", "x: y scales"},
      {"block_scale_dequantize", "x scales: y"},
      {"sdpa", kAttention},
      {"sdpa_fp8", kAttention},
      {"sdpa_mxfp8", kAttention},
      {"sdpa_backward", kAttentionBackward},
      {"sdpa_fp8_backward", kAttentionBackward},
      {"sdpa_mxfp8_backward", kAttentionBackward},
      {"layernorm", kNorm},
      {"instancenorm", kNorm},
      {"batchnorm", kNorm},
      {"adalayernorm", "x scale epsilon: y"},
      {"rmsnorm", "x scale epsilon: y"},
      {"batchnorm_inference", "x mean inv_variance scale bias: y"},
      {"layernorm_backward", kNormBackward},
      {"instancenorm_backward", kNormBackward},
      {"batchnorm_backward", kNormBackward},
      {"adalayernorm_backward", kNormBackward},
      {"rmsnorm_backward", "dy x scale inv_variance: dx dscale"},
      {"genstats", "x: sums squares"},
      {"bn_finalize",
       "sums squares scale bias epsilon count: eq_scale eq_bias mean "
       "inv_variance"},
      {"dbn_weight", "dy x mean inv_variance scale: dscale dbias a b c"},
      {"rnn", "x w_input w_hidden: y"},
      {"ctc_loss", "scores: loss"},
      {"affine_grid", "theta: grid"},
      {"affine_grid_backward", "dgrid: dtheta"},
      {"grid_sample", "x grid: y"},
      {"grid_sample_backward", "dy x grid: dx dgrid"}};
  const std::string& op = node.op->name;
  const char* roles = node.in.size() == 1 ? "x: y" : "a b: y";
  if (op.ends_with("_bwd")) roles = "dy x: dx";
  if (op.ends_with("_backward")) roles = "dy y: dx";
  if (kRoles->contains(op)) roles = kRoles->at(op);
  const std::pair<std::string, std::string> parts = absl::StrSplit(roles, ": ");
  return {absl::StrSplit(parts.first, ' '), absl::StrSplit(parts.second, ' ')};
}

}  // namespace

std::vector<std::string> RoleNamesOf(const Topology& topology) {
  std::vector<std::string> names(topology.graph().tensors.size());
  std::set<std::string> taken;
  const auto give = [&](const Tensor* tensor, const std::string& role) {
    std::string& name = names[topology.IndexOf(*tensor)];
    if (!name.empty()) return;
    name = role;
    for (int i = 2; !taken.insert(name).second; ++i)
      name = absl::StrCat(role, i);
  };
  for (const Node& node : topology.nodes()) {
    const std::string& op = node.op->name;
    const auto [operands, results] = RolesOf(node);
    const bool is_fused =
        node.index > 0 && node.spec->family == Family::kPointwise;
    for (size_t i = 0; i < node.in.size(); ++i) {
      const std::string other = is_fused ? op + "_operand" : "operand";
      give(node.in[i], is_fused || i >= operands.size() ? other : operands[i]);
    }
    for (const auto* optional : {&node.attached, &node.results}) {
      for (const auto& [attribute, tensor] : *optional) give(tensor, attribute);
    }
    for (size_t i = 0; i < node.out.size(); ++i) {
      const bool has_role = node.out[i]->output && i < results.size();
      give(node.out[i], has_role ? results[i] : op + "_out");
    }
    for (const auto& [tensor, offsets] : node.ragged)
      give(offsets, names[topology.IndexOf(*tensor)] + "_offsets");
  }
  for (const Tensor& tensor : topology.graph().tensors) give(&tensor, "other");
  return names;
}

Graph WithRoleNames(const Graph& graph) {
  const Topology topology(graph);
  const std::vector<std::string> names = RoleNamesOf(topology);
  std::map<std::string, std::string> new_names = {{"", ""}};
  for (size_t i = 0; i < names.size(); ++i)
    new_names[graph.tensors[i].name] = names[i];
  const auto rename = [&](std::string& name) { name = new_names.at(name); };

  Graph renamed = graph;
  for (Tensor& tensor : renamed.tensors) {
    for (std::string* name :
         {&tensor.name, &tensor.ragged_offset, &tensor.overwrites})
      rename(*name);
  }
  for (const Node& node : topology.nodes()) {
    Op& op = renamed.ops[node.index];
    std::ranges::for_each(op.in, rename);
    std::ranges::for_each(op.out, rename);
    for (const auto* optional : {&node.attached, &node.results}) {
      for (const auto& [attribute, tensor] : *optional)
        op.attributes[attribute] = new_names.at(tensor->name);
    }
  }
  return renamed;
}

}  // namespace tensorsift

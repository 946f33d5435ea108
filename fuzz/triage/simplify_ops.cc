// Simplifiers of what a case computes: its ops, their attributes, types and
// data.

#include <algorithm>
#include <set>

#include "engine/graph/conv.h"
#include "engine/graph/layout.h"
#include "engine/graph/validator.h"
#include "fuzz/generate/edits.h"
#include "fuzz/triage/simplify.h"

namespace tensorsift {

namespace {

// Longer graphs get each change on all of their ops at once, or not at all.
constexpr size_t kFewOps = 8;

bool IsPointwise(const Op& op) {
  return FindOpSpec(op.name)->family == Family::kPointwise;
}

// Adds a candidate that has `edit` on every op, and then one for each op alone.
template <typename Edit>
void ForOps(const Case& test_case, Edit edit, Candidates& candidates) {
  const size_t count = test_case.graph.ops.size();
  const auto add = [&](size_t first, size_t last) {
    Graph& graph = candidates.emplace_back(test_case).graph;
    for (size_t i = first; i < last; ++i) edit(graph, graph.ops[i]);
    Prune(graph);
    InferShapes(graph);
  };
  add(0, count);
  for (size_t i = 0; count > 1 && count <= kFewOps && i < count; ++i)
    add(i, i + 1);
}

void MakePlain(Graph& /*graph*/, Op& op) {
  if (op.name == "reduction") op.attributes["mode"] = "add";
  if (!IsPointwise(op)) return;
  op.in.resize(std::min<size_t>(op.in.size(), 2));
  op = {.name = op.in.size() == 1 ? "neg" : "add", .in = op.in, .out = op.out};
}

void MakePlainBackward(Graph& /*graph*/, Op& op) {
  if (op.name.ends_with("_bwd"))
    op = {.name = "tanh_bwd", .in = op.in, .out = op.out};
}

void Unstretch(Graph& graph, Op& op) {
  if (const auto* bias = op.Find<std::string>("bias")) {
    Tensor& tensor = *FindTensor(graph, *bias);
    Resize(tensor,
           {tensor.dim[0], tensor.dim[1], FindTensor(graph, op.in[0])->dim[2],
            FindTensor(graph, op.in[1])->dim[2]});
  }
  if (!IsPointwise(op)) return;
  const Tensor result = *FindTensor(graph, op.out[0]);
  for (const std::string& name : op.in) {
    Tensor& operand = *FindTensor(graph, name);
    if (operand.dim == result.dim) continue;
    operand = {.name = name,
               .type = operand.type,
               .dim = result.dim,
               .stride = PackedStrides(result.dim, OrderOf(result)),
               .output = operand.output};
  }
}

// Keeps one group's channels of the image, or one query head for each key head.
void KeepOneGroup(Graph& graph, Op& op) {
  const Family family = FindOpSpec(op.name)->family;
  if (family != Family::kConv && family != Family::kAttention) return;
  Tensor& first = *FindTensor(graph, op.in[0]);
  Dims dim = first.dim;
  dim[1] = FindTensor(graph, op.in[1])->dim[1];
  Resize(first, dim);
}

// Gives every query head its own keys, and every filter all of the channels.
void Ungroup(Graph& graph, Op& op) {
  const Family family = FindOpSpec(op.name)->family;
  if (family != Family::kConv && family != Family::kAttention) return;
  for (size_t i = 1; i < std::min<size_t>(op.in.size(), 3); ++i) {
    Tensor& operand = *FindTensor(graph, op.in[i]);
    Dims dim = operand.dim;
    dim[1] = FindTensor(graph, op.in[0])->dim[1];
    Resize(operand, dim);
  }
}

void EraseAttribute(Graph& graph, Op& op, const std::string& name) {
  if (op.attributes.erase(name) == 0 ||
      FindOpSpec(op.name)->family != Family::kConv)
    return;
  // The image grows if the filter no longer fits.
  Tensor& x = *FindTensor(graph, op.in[0]);
  const Dims& taps = FindTensor(graph, op.in[1])->dim;
  const Dims dilation = op.Get("dilation", Dims(taps.size(), 1));
  Dims dim = x.dim;
  for (size_t axis = 2; axis < dim.size(); ++axis)
    dim[axis] = std::max(dim[axis], (taps[axis] - 1) * dilation[axis - 2] + 1);
  Resize(x, dim);
}

}  // namespace

Candidates DropOps(const Case& test_case) {
  const auto count = static_cast<int>(test_case.graph.ops.size());
  const bool valid = !Validate(test_case.graph);
  Candidates candidates;
  // Cutting from the ends needs few tries for a limit on length, or one bad op.
  for (int cut = count / 2; cut > 0; cut /= 2) {
    CutOps(candidates.emplace_back(test_case).graph, count - cut, cut);
    CutOps(candidates.emplace_back(test_case).graph, 0, cut);
  }
  for (int op = 0; count > 1 && count <= 64 && op < count; ++op) {
    if (valid && IsPointwise(test_case.graph.ops[op]))
      BypassOp(candidates.emplace_back(test_case).graph, op, 0);
    if (count <= static_cast<int>(kFewOps))
      CutOps(candidates.emplace_back(test_case).graph, op, 1);
  }
  Graph& hidden = candidates.emplace_back(test_case).graph;
  for (Tensor& tensor : hidden.tensors) tensor.output = false;
  Prune(hidden);
  return candidates;
}

Candidates SimplifyOps(const Case& test_case) {
  Candidates candidates;
  if (Validate(test_case.graph)) return candidates;
  ForOps(test_case, Unstretch, candidates);
  ForOps(test_case, MakePlain, candidates);
  ForOps(test_case, MakePlainBackward, candidates);
  ForOps(test_case, KeepOneGroup, candidates);
  ForOps(test_case, Ungroup, candidates);
  std::set<std::string> names;
  for (const Op& op : test_case.graph.ops) {
    for (const auto& [name, value] : op.attributes) names.insert(name);
  }
  for (const std::string& name : names)
    ForOps(
        test_case,
        [&](Graph& graph, Op& op) { EraseAttribute(graph, op, name); },
        candidates);
  return candidates;
}

Candidates SimplifyTypes(const Case& test_case) {
  Candidates candidates;
  const auto retype = [&](auto chosen, DataType type) {
    for (Tensor& tensor : candidates.emplace_back(test_case).graph.tensors) {
      if (!chosen(tensor) || tensor.type == type) continue;
      tensor.type = type;
      tensor.values.clear();
    }
  };
  for (Op& op : candidates.emplace_back(test_case).graph.ops)
    op.compute = DataType::kF32;
  std::set<DataType> types;
  for (const Tensor& tensor : test_case.graph.tensors)
    types.insert(tensor.type);
  const bool attention = test_case.graph.ops.front().name.starts_with("sdpa");
  retype([](const Tensor&) { return true; },
         attention ? DataType::kF16 : DataType::kF32);
  for (DataType type : types) {
    if (type == DataType::kF32 || type == DataType::kF16) continue;
    for (DataType plain : {DataType::kF16, DataType::kF32})
      retype([type](const Tensor& tensor) { return tensor.type == type; },
             plain);
  }
  return candidates;
}

Candidates SimplifyData(const Case& test_case) {
  Candidates candidates;
  const bool has_values = std::ranges::any_of(
      test_case.graph.tensors,
      [](const Tensor& tensor) { return !tensor.values.empty(); });
  for (Pattern pattern : {Pattern::kIntegers, Pattern::kRandom}) {
    if (pattern >= test_case.data.pattern &&
        !(has_values && pattern == Pattern::kIntegers))
      break;
    Case& candidate = candidates.emplace_back(test_case);
    candidate.data.pattern = pattern;
    for (Tensor& tensor : candidate.graph.tensors) tensor.values.clear();
  }
  return candidates;
}

}  // namespace tensorsift

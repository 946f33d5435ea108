// The CTC family: the connectionist temporal classification loss of the scores
// x [steps, batch, classes], and its gradient.

#include "engine/ops/ctc.h"

#include <algorithm>
#include <numeric>

#include "engine/graph/edits.h"
#include "engine/graph/family.h"
#include "engine/graph/layout.h"
#include "engine/graph/op_constraints.h"

namespace tensorsift {

namespace {

// Checks that each sequence has a step for each of its labels, and for a blank
// between equal neighbours. The loss is infinite otherwise.
MaybeViolation CheckLabelsFit(const Node& node, const CtcLabels& lists) {
  auto label = lists.labels.begin();
  for (size_t sequence = 0; sequence < lists.label_lengths.size(); ++sequence) {
    int64_t needed = lists.label_lengths[sequence];
    for (int64_t i = 0; i < lists.label_lengths[sequence]; ++i, ++label)
      needed += i > 0 && label[0] == label[-1] ? 1 : 0;
    if (needed > lists.input_lengths[sequence])
      return Violates(Constraint::kIndex, node.Label(), " has ",
                      lists.input_lengths[sequence], " steps in sequence ",
                      sequence, ", whose labels need ", needed);
  }
  return std::nullopt;
}

MaybeViolation CheckCtc(const Node& node) {
  TS_ENFORCE(CheckRanks(node, 3, 3));
  const Dims& x = node.in[0]->dim;
  const CtcLabels lists(node);
  const int batch = static_cast<int>(std::min<int64_t>(x[1], INT32_MAX));
  TS_ENFORCE(CheckList(node, "label_lengths", lists.label_lengths, batch, 0));
  TS_ENFORCE(CheckList(node, "input_lengths", lists.input_lengths, batch, 1));
  const int64_t count =
      std::reduce(lists.label_lengths.begin(), lists.label_lengths.end());
  if (AnyAbove(lists.input_lengths, x[0]))
    return Violates(Constraint::kIndex, node.Label(),
                    " has an input length above its ", x[0], " steps");
  if (std::ssize(lists.labels) != count ||
      std::ranges::any_of(lists.labels, [&](int64_t label) {
        return label < 1 || label >= x[2];
      }))
    return Violates(Constraint::kIndex, node.Label(), " needs ", count,
                    " labels, each from 1 to ", x[2] - 1);
  TS_ENFORCE(CheckLabelsFit(node, lists));
  return CheckFloats(node);
}

std::vector<Dims> InferCtcShapes(const Node& node) {
  const Dims& x = node.in[0]->dim;
  std::vector<Dims> shapes = {{1, x[1], 1}};
  if (node.Has("gradient")) shapes.push_back(x);
  return shapes;
}

int64_t LongestLabel(const Node& node) {
  return std::ranges::max(*node.op->Find<Dims>("label_lengths"));
}

// A step of one state costs as much as this many multiplications.
constexpr int64_t kCtcStateCost = 64;

int64_t CtcTerms(const Node& node) {
  const Dims& x = node.in[0]->dim;
  const int64_t states = 2 * LongestLabel(node) + 1;
  return node.Has("gradient") ? states + kCtcStateCost * states / x[2]
                              : ElementCount({x[0], states, kCtcStateCost});
}

// Rewrites the op's lists for scores of the shape `x`, with at most `longest`
// labels in a sequence. Labels that no longer fit into their steps are dropped.
void FitCtcLists(Op& op, const Dims& x, int64_t longest) {
  const Dims old_labels = op.Get("labels", Dims());
  Dims label_lengths = op.Get("label_lengths", Dims());
  Dims input_lengths = op.Get("input_lengths", Dims());
  label_lengths.resize(x[1], 0);
  input_lengths.resize(x[1], x[0]);
  Dims labels;
  int64_t first = 0;
  for (int64_t sequence = 0; sequence < x[1]; ++sequence) {
    int64_t steps = input_lengths[sequence] =
        std::clamp<int64_t>(input_lengths[sequence], 1, x[0]);
    const int64_t listed = std::clamp<int64_t>(label_lengths[sequence], 0,
                                               std::ssize(old_labels) - first);
    int64_t kept = 0;
    for (; x[2] > 1 && kept < std::min(listed, longest); ++kept) {
      const int64_t label =
          1 + (std::max<int64_t>(old_labels[first + kept], 1) - 1) % (x[2] - 1);
      steps -= kept > 0 && label == labels.back() ? 2 : 1;
      if (steps < 0) break;
      labels.push_back(label);
    }
    first += listed;
    label_lengths[sequence] = kept;
  }
  op.attributes["labels"] = labels;
  op.attributes["label_lengths"] = label_lengths;
  if (op.HasOneOf("input_lengths"))
    op.attributes["input_lengths"] = input_lengths;
}

void FitCtcOperands(Graph& graph, const Node& node) {
  // The lists have an entry for each sequence, so a vast batch is left alone.
  constexpr int64_t kLargestBatch = int64_t{1} << 24;
  const Dims& x = node.in[0]->dim;
  if (x.size() == 3 && std::ranges::min(x) > 0 && x[1] <= kLargestBatch)
    FitCtcLists(graph.ops[node.index], x, x[0]);
}

void HalveLabels(Graph& graph, Op& op) {
  FitCtcLists(op, FindTensor(graph, op.in[0])->dim,
              (std::ranges::max(op.Get("label_lengths", Dims())) + 1) / 2);
}

void GiveEachSequenceOneLabel(Graph& /*graph*/, Op& op) {
  const Dims ones(op.Get("label_lengths", Dims()).size(), 1);
  op.attributes["labels"] = op.attributes["label_lengths"] = ones;
}

using N = const Node&;
// clang-format off
constexpr auto kCtcTraits = std::to_array<OpTrait>({
  {kNewTrait, "ctc_gradient", "gradient of the loss", false, [](N n) { return n.Has("gradient"); }},
  {kNewTrait, "no_labels", "sequence without labels", true, [](N n) { return std::ranges::min(CtcLabels(n).label_lengths) == 0; }},
  {kNewTrait, "long_labels", "over 255 labels", true, [](N n) { return LongestLabel(n) > 255; }},
  {kNewTrait, "short_sequences", "sequences of different lengths", true, [](N n) { return std::ranges::min(CtcLabels(n).input_lengths) < n.in[0]->dim[0]; }},
});

std::vector<OpSpec> CtcSpecs() {
  using enum AttributeSpec::Kind;
  return {{"ctc_loss", Family::kCtc, 1, 1,
    {Required(Legacy("labels", kIntegers)), Required(Legacy("label_lengths", kIntegers)),
     Legacy("input_lengths", kIntegers), Legacy("gradient", kResult)},
    CheckCtc, InferCtcShapes, CtcTerms}};
}
// clang-format on

}  // namespace

template <>
FamilySpec DescribeFamily<Family::kCtc>() {
  return {
      .ops = CtcSpecs(),
      .traits = {kCtcTraits.begin(), kCtcTraits.end()},
      .common_traits = {"op:ctc_loss"},
      .simplifications = {GiveEachSequenceOneLabel, HalveLabels},
      .precedence = 21,
      .usual_rank = 3,
      .has_fixed_rank = true,
      .is_legacy = true,
      .may_leave_unwritten = [](N node) { return node.Has("input_lengths"); },
      .fit_operands = FitCtcOperands};
}

}  // namespace tensorsift

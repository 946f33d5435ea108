// The attention family, which computes softmax(scale * q k' + bias) v and its
// gradients: its shapes, its main constraints and the queries in attention.h.

#include "engine/ops/attention.h"

#include <algorithm>
#include <optional>

#include "engine/graph/layout.h"
#include "engine/graph/op_constraints.h"
#include "engine/ops/ragged.h"

namespace tensorsift {

namespace {

Dims OutputShape(const Node& node) {
  const Dims& q = node.in[kQ]->dim;
  return {q[0], q[1], q[2], node.in[kV]->dim[3]};
}

Dims StatsShape(const Node& node) {
  const Dims& q = node.in[kQ]->dim;
  return {q[0], q[1], q[2], 1};
}

// Returns the shape of an input that holds no scales: q, k, v, o, do, the
// statistics or one of MXFP8's copies.
Dims MatrixShape(const Node& node, int position) {
  if (position < kO) return node.in[position]->dim;
  if (position == kQt || position == kKt) return node.in[position - kQt]->dim;
  return position == kStats ? StatsShape(node) : OutputShape(node);
}

// Returns the position in Node::in of the operand's MXFP8 scales, or -1 if it
// has none.
int ScalesPosition(const Node& node, AttentionOperand operand) {
  constexpr std::array kBackwardPositions = {10, 11, 12, -1, 13,
                                             -1, 14, 15, 16, -1};
  if (!IsMxFp8Attention(*node.op)) return -1;
  if (IsBackward(*node.op)) return kBackwardPositions[operand];
  return operand <= kV ? kO + operand : -1;
}

// If the input at this position holds MXFP8 scales, returns the operand that
// they scale.
std::optional<AttentionOperand> OperandScaledBy(const Node& node,
                                                int position) {
  for (AttentionOperand operand : {kQ, kK, kV, kDo, kQt, kKt, kDoT}) {
    if (ScalesPosition(node, operand) == position) return operand;
  }
  return std::nullopt;
}

MaybeViolation CheckKeysAndValues(const Node& node) {
  const Dims& q = node.in[kQ]->dim;
  for (AttentionOperand operand : {kK, kV}) {
    const Tensor& tensor = *node.in[operand];
    Dims shape = tensor.dim;
    if (PageTableOf(node, operand) == nullptr) {
      shape[0] = q[0];
      shape[2] = KeyCount(node);
    }
    if (operand == kK) shape[3] = q[3];
    TS_ENFORCE(CheckShapeIs(node, tensor, shape));
    if (q[1] % shape[1] != 0) {
      return Violates(Constraint::kShape, node.Label(), " cannot share the ",
                      shape[1], " heads of '", tensor.name, "' among ", q[1],
                      " query heads");
    }
  }
  return std::nullopt;
}

MaybeViolation CheckAttention(const Node& node) {
  TS_ENFORCE(CheckRanks(node, 4, 4));
  TS_ENFORCE(CheckKeysAndValues(node));
  TS_ENFORCE(CheckRealsAreFinite(node));
  for (int i = kO; i < std::ssize(node.in); ++i) {
    Dims shape = ShapeOfInput(node, i);
    if (OperandScaledBy(node, i)) {
      for (int axis : {2, 3})
        shape[axis] = std::max(shape[axis], node.in[i]->dim[axis]);
    }
    TS_ENFORCE(CheckShapeIs(node, *node.in[i], shape));
  }
  TS_ENFORCE(CheckAttentionOptions(node));
  return CheckFloats(node);
}

std::vector<Dims> InferAttentionShape(const Node& node) {
  std::vector<Dims> shapes = {OutputShape(node)};
  if (IsBackward(*node.op))
    shapes = {node.in[kQ]->dim, node.in[kK]->dim, node.in[kV]->dim};
  // Any remaining outputs are FP8's amax scalars.
  shapes.resize(node.spec->outputs, {1, 1, 1, 1});
  for (const auto& [result, tensor] : node.results) {
    if (result == "mask_dump") {
      shapes.push_back(ScoresShape(node));
    } else if (result == "dbias" || result == "dsink") {
      shapes.push_back(node.Attached(result.substr(1))->dim);
    } else {
      shapes.push_back(StatsShape(node));
    }
  }
  return shapes;
}

int64_t AttentionTerms(const Node& node) {
  const int64_t depth = node.in[kQ]->dim[3];
  const int64_t width = node.in[kV]->dim[3];
  // Each row of the result needs a whole row of scores, whose cost is shared
  // among that row's elements.
  return ElementCount({KeyCount(node), 1 + (depth + width - 1) / width});
}

bool MayLeaveUnwritten(const Node& node) {
  return LengthsOf(node, kQ) != nullptr;
}

double Multiplications(const Node& node) {
  return static_cast<double>(ElementCount(ScoresShape(node))) *
         static_cast<double>(node.in[kQ]->dim[3] + node.in[kV]->dim[3]) *
         (IsBackward(*node.op) ? 4 : 1);
}

std::array<const Tensor*, 2> AttentionSavedInputs(const Node& node) {
  if (!IsBackward(*node.op)) return {};
  return {node.in[kO], node.in[kStats]};
}

std::vector<OpSpec> AttentionSpecs() {
  std::vector<OpSpec> specs;
  for (const char* name :
       {"sdpa", "sdpa_backward", "sdpa_fp8", "sdpa_fp8_backward", "sdpa_mxfp8",
        "sdpa_mxfp8_backward"}) {
    OpSpec& spec = specs.emplace_back(AttentionSpecWithBinding(name));
    spec.check = CheckAttention;
    spec.infer = InferAttentionShape;
    spec.terms = AttentionTerms;
  }
  return specs;
}

}  // namespace

AttentionOperand Resolved(const Node& node, AttentionOperand operand) {
  if (operand < kQt || IsMxFp8Attention(*node.op)) return operand;
  return operand == kQt ? kQ : operand == kKt ? kK : kDo;
}

Dims ShapeOfInput(const Node& node, int position) {
  if (const auto operand = OperandScaledBy(node, position)) {
    Dims shape = MatrixShape(node, *operand);
    int64_t& size = shape[ScalesOf(node, *operand).axis];
    size = (size - 1) / OperandScales::kBlock + 1;
    return shape;
  }
  const int matrices = IsMxFp8Attention(*node.op) ? kDo16Bit : kStats;
  return IsBackward(*node.op) && position <= matrices
             ? MatrixShape(node, position)
             : Dims{1, 1, 1, 1};
}

std::vector<const Tensor*> MainMatricesOf(const Node& node) {
  const bool backward = IsBackward(*node.op);
  std::vector<const Tensor*> matrices(
      node.in.begin(), node.in.begin() + (backward ? kStats : kO));
  matrices.insert(matrices.end(), node.out.begin(),
                  node.out.begin() + (backward ? 3 : 1));
  return matrices;
}

const Tensor* SoftmaxStatsOf(const Node& node) {
  return IsBackward(*node.op) ? node.in[kStats] : node.Result("stats");
}

OperandScales ScalesOf(const Node& node, AttentionOperand operand) {
  const int position = ScalesPosition(node, operand);
  if (position < 0) return {};
  // An operand's blocks run along the axis that its matrix product sums over.
  return {node.in[position],
          operand >= kQt || (operand == kV && !IsBackward(*node.op)) ? 2 : 3};
}

const Tensor* AmaxOf(const Node& node, size_t result) {
  return node.out[IsBackward(*node.op) ? 3 + result : node.spec->outputs - 1];
}

const Tensor* InnerAmaxOf(const Node& node) {
  if (!IsFp8Attention(*node.op) || IsMxFp8Attention(*node.op)) return nullptr;
  return node.out[IsBackward(*node.op) ? 6 : 1];
}

Dims BlockMaskShape(const Node& node) {
  Dims shape = ScoresShape(node);
  shape[2] = (shape[2] - 1) / kMaskBlock + 1;
  shape[3] = (shape[3] - 1) / (8 * kMaskBlock) + 1;
  return shape;
}

const Tensor* LengthsOf(const Node& node, AttentionOperand operand) {
  const Tensor* lengths =
      node.Attached(operand == kQ ? "q_lengths" : "kv_lengths");
  return lengths != nullptr
             ? lengths
             : node.Attached(operand == kQ ? "cu_q_lengths" : "cu_kv_lengths");
}

bool IsPageTable(const Node& node, const Tensor& tensor) {
  return &tensor == PageTableOf(node, kK) || &tensor == PageTableOf(node, kV);
}

const Tensor* PageTableOf(const Node& node, AttentionOperand operand) {
  if (operand != kK && operand != kV) return nullptr;
  return node.Attached(operand == kK ? "k_table" : "v_table");
}

int64_t KeyCount(const Node& node) {
  int64_t capacity = INT64_MAX;
  for (AttentionOperand operand : {kK, kV}) {
    const int64_t rows = node.in[operand]->dim[2];
    const Tensor* table = PageTableOf(node, operand);
    if (table == nullptr) return rows;
    capacity = std::min(capacity, ElementCount({table->dim[2], rows}));
  }
  // With both k and v paged, the frontend takes the count from any tensor that
  // has a column for each key.
  for (const Tensor* scores :
       {node.Result("mask_dump"), node.Attached("bias")}) {
    if (scores != nullptr && scores->dim[3] > 1) capacity = scores->dim[3];
  }
  return node.op->Get("max_keys", capacity);
}

Dims ScoresShape(const Node& node) {
  const Dims& q = node.in[kQ]->dim;
  return {q[0], q[1], q[2], KeyCount(node)};
}

int64_t SequenceLength(const Node& node, AttentionOperand operand,
                       int64_t batch) {
  const Tensor* lengths = LengthsOf(node, operand);
  if (lengths == nullptr || lengths->values.empty())
    return operand == kQ ? node.in[kQ]->dim[2] : KeyCount(node);
  const std::vector<double>& values = lengths->values;
  return static_cast<int64_t>(std::ssize(values) > node.in[kQ]->dim[0]
                                  ? values[batch + 1] - values[batch]
                                  : values[batch]);
}

bool HasKeyRows(const Node& node, const Tensor& tensor) {
  return &tensor == node.in[kK] || &tensor == node.in[kV] ||
         (IsBackward(*node.op) &&
          (&tensor == node.out[kK] || &tensor == node.out[kV]));
}

Dims RowsByBatch(const Node& node, const Tensor& tensor) {
  const bool is_table = IsPageTable(node, tensor);
  const int64_t page =
      !is_table ? 1
                : node.in[&tensor == PageTableOf(node, kK) ? kK : kV]->dim[2];
  const AttentionOperand side = is_table || HasKeyRows(node, tensor) ? kK : kQ;
  Dims rows(tensor.dim[0]);
  for (int64_t batch = 0; batch < tensor.dim[0]; ++batch)
    rows[batch] = (SequenceLength(node, side, batch) + page - 1) / page;
  return rows;
}

Band BandOf(const Op& op) {
  const bool causal =
      op.Get("causal", false) || op.attributes.contains("score_causal");
  return {op.Get<std::string>("diagonal", "") == "bottom_right",
          op.Get("left_bound", Band::kUnbounded),
          op.Get<int64_t>("right_bound", causal ? 0 : Band::kUnbounded)};
}

KeyRange KeysOfRow(const Node& node, int64_t batch, int64_t row) {
  const int64_t queries = QueryLength(node, batch);
  if (row >= queries) return {};
  const int64_t keys = KeyLength(node, batch);
  const Band band = BandOf(*node.op);
  const int64_t diagonal = row + (band.from_bottom_right ? keys - queries : 0);
  const KeyRange seen{std::max<int64_t>(diagonal - band.left + 1, 0),
                      std::min(keys, diagonal + band.right + 1)};
  return seen.empty() ? KeyRange() : seen;
}

bool HasRowsWithoutKeys(const Node& node) {
  // Without explicit lengths all batches are alike, so checking one is enough.
  int64_t batches = 1;
  for (const Tensor* lengths : {LengthsOf(node, kQ), LengthsOf(node, kK)}) {
    if (lengths != nullptr && !lengths->values.empty())
      batches = node.in[kQ]->dim[0];
  }
  for (int64_t batch = 0; batch < batches; ++batch) {
    // If the band leaves any row without keys, it leaves the first or the last
    // row without keys.
    const int64_t rows = QueryLength(node, batch);
    if (rows > 0 && (KeysOfRow(node, batch, 0).empty() ||
                     KeysOfRow(node, batch, rows - 1).empty()))
      return true;
  }
  return false;
}

template <>
FamilySpec DescribeFamily<Family::kAttention>() {
  return {
      .ops = AttentionSpecs(),
      .traits = AttentionTraits(),
      .common_traits = {"op:sdpa"},
      .simplifications = AttentionSimplifications(),
      .precedence = 10,
      .operands = Operands::kHeads,
      .usual_rank = 4,
      .layouts = {"bhsd", "bshd", "sbhd"},
      .has_indices = true,
      // Attention's reference multiplies intervals, whereas the other families'
      // mostly multiply integers.
      .reference_cost = 32,
      .check_ragged = CheckRagged,
      .mixes_types = MixesAttentionTypes,
      .is_unusual_in_f32 =
          [](const Node& node) { return node.op->name == "sdpa"; },
      .backend_ops = AttentionBackendOpCount,
      .multiplications = Multiplications,
      // FP8 on Hopper is reported to hang when a tile of queries has no keys.
      .may_never_finish =
          [](const Node& node) {
            return IsFp8Attention(*node.op) && HasRowsWithoutKeys(node);
          },
      .may_leave_unwritten = MayLeaveUnwritten,
      .saved_inputs = AttentionSavedInputs,
      .fit_operands = FitAttentionOperands,
      .drop_attribute = DropAttentionAttribute,
      .assess_support = AssessAttentionSupport};
}

}  // namespace tensorsift

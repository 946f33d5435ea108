// softmax(scale * q k' + bias) v and its gradients.

#include "engine/graph/attention.h"

#include <algorithm>

#include "engine/graph/layout.h"
#include "engine/graph/op_rules.h"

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

MaybeViolation CheckKeysAndValues(const Node& node) {
  const Dims& q = node.in[kQ]->dim;
  for (AttentionOperand operand : {kK, kV}) {
    const Tensor& tensor = *node.in[operand];
    Dims shape = tensor.dim;
    if (TableOf(node, operand) == nullptr) {
      shape[0] = q[0];
      shape[2] = KeyCount(node);
    }
    if (operand == kK) shape[3] = q[3];
    if (auto violation = CheckShapeIs(node, tensor, shape)) return violation;
    if (q[1] % shape[1] != 0) {
      return Violates(Rule::kShape, node.Label(), " cannot share the ",
                      shape[1], " heads of '", tensor.name, "' among ", q[1],
                      " query heads");
    }
  }
  return std::nullopt;
}

MaybeViolation Check(const Node& node) {
  if (auto violation = CheckRanks(node, 4, 4)) return violation;
  if (auto violation = CheckKeysAndValues(node)) return violation;
  if (auto violation = CheckRealsAreFinite(node)) return violation;
  const bool backward = IsBackward(*node.op);
  for (int i = kO; i < std::ssize(node.in); ++i) {
    // FP8's scales come last.
    Dims shape = {1, 1, 1, 1};
    if (backward && i <= kStats)
      shape = i == kStats ? StatsShape(node) : OutputShape(node);
    if (auto violation = CheckShapeIs(node, *node.in[i], shape))
      return violation;
  }
  if (auto violation = CheckAttentionOptions(node)) return violation;
  return CheckFloats(node);
}

std::vector<Dims> Infer(const Node& node) {
  std::vector<Dims> shapes = {OutputShape(node)};
  if (IsBackward(*node.op))
    shapes = {node.in[kQ]->dim, node.in[kK]->dim, node.in[kV]->dim};
  // FP8's largest magnitudes.
  shapes.resize(node.spec->outputs, {1, 1, 1, 1});
  for (const std::string& result : node.ResultNames()) {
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

int64_t Terms(const Node& node) {
  const int64_t depth = node.in[kQ]->dim[3];
  const int64_t width = node.in[kV]->dim[3];
  // Each row of the result needs a whole row of scores.
  return ElementCount({KeyCount(node), 1 + (depth + width - 1) / width});
}

int64_t LengthOf(const Tensor* lengths, int64_t batch, int64_t full) {
  return lengths == nullptr || lengths->values.empty()
             ? full
             : static_cast<int64_t>(lengths->values[batch]);
}

OpSpec Spec(const std::string& name, int inputs, int outputs) {
  using enum AttributeSpec::Kind;
  OpSpec spec{name,
              Family::kAttention,
              inputs,
              outputs,
              {{"scale", kReal},
               {"causal", kFlag},
               {"bias", kTensor},
               {"diagonal", kChoice, false, {"top_left", "bottom_right"}},
               {"left_bound", kInteger},
               {"right_bound", kInteger},
               Needing({"q_lengths", kTensor}, {"kv_lengths"}),
               Needing({"kv_lengths", kTensor}, {"q_lengths"})},
              Check,
              Infer,
              Terms,
              IsAttentionDocumented};
  const auto add = [&](std::initializer_list<AttributeSpec> more) {
    spec.attributes.insert(spec.attributes.end(), more);
  };
  const bool backward = name.ends_with("_backward");
  add({backward ? AttributeSpec{"deterministic", kFlag}
                : AttributeSpec{"stats", kResult}});
  if (name.starts_with("sdpa_fp8")) return spec;

  std::vector<std::string> given_mask = {"dropout_mask", "dropout_scale"};
  if (backward) given_mask.emplace_back("dropout_scale_inv");
  for (const std::string& part : given_mask)
    add({Needing({part, kTensor}, given_mask)});
  add({{"alibi", kFlag},
       {"sink", kTensor},
       Needing({"dropout", kReal}, {"seed", "offset"}),
       Needing({"seed", kTensor}, {"dropout"}),
       Needing({"offset", kTensor}, {"dropout"}),
       Needing({"mask_dump", kResult}, {"dropout"})});
  if (backward) {
    add({Needing({"dbias", kResult}, {"bias"}),
         Needing({"dsink", kResult}, {"sink"}),
         Needing({"total_queries", kInteger}, {"q_lengths"}),
         Needing({"total_keys", kInteger}, {"kv_lengths"})});
  } else {
    add({{"max", kResult},
         {"sum_exp", kResult},
         Needing({"k_table", kTensor}, {"kv_lengths"}),
         Needing({"v_table", kTensor}, {"kv_lengths"}),
         Needing({"max_keys", kInteger}, {"k_table", "v_table"}),
         {"implementation", kChoice, false, {"auto", "composite", "unified"}}});
  }
  return spec;
}

}  // namespace

const Tensor* TableOf(const Node& node, AttentionOperand operand) {
  if (operand != kK && operand != kV) return nullptr;
  return node.Attached(operand == kK ? "k_table" : "v_table");
}

int64_t KeyCount(const Node& node) {
  int64_t capacity = INT64_MAX;
  for (AttentionOperand operand : {kK, kV}) {
    const int64_t rows = node.in[operand]->dim[2];
    const Tensor* table = TableOf(node, operand);
    if (table == nullptr) return rows;
    capacity = std::min(capacity, ElementCount({table->dim[2], rows}));
  }
  return node.op->Get("max_keys", capacity);
}

Dims ScoresShape(const Node& node) {
  const Dims& q = node.in[kQ]->dim;
  return {q[0], q[1], q[2], KeyCount(node)};
}

int64_t QueryLength(const Node& node, int64_t batch) {
  return LengthOf(node.Attached("q_lengths"), batch, node.in[kQ]->dim[2]);
}

int64_t KeyLength(const Node& node, int64_t batch) {
  return LengthOf(node.Attached("kv_lengths"), batch, KeyCount(node));
}

bool HasKeyRows(const Node& node, const Tensor& tensor) {
  return &tensor == node.in[kK] || &tensor == node.in[kV] ||
         (IsBackward(*node.op) &&
          (&tensor == node.out[kK] || &tensor == node.out[kV]));
}

Dims RowsByBatch(const Node& node, const Tensor& tensor) {
  const bool keys = HasKeyRows(node, tensor);
  const Tensor* lengths = node.Attached(keys ? "kv_lengths" : "q_lengths");
  const int64_t full = keys ? KeyCount(node) : node.in[kQ]->dim[2];
  Dims rows(tensor.dim[0]);
  for (int64_t batch = 0; batch < tensor.dim[0]; ++batch)
    rows[batch] = LengthOf(lengths, batch, full);
  return rows;
}

KeyRange KeysOfRow(const Node& node, int64_t batch, int64_t row) {
  const Op& op = *node.op;
  const int64_t queries = QueryLength(node, batch);
  if (row >= queries) return {};
  KeyRange keys{0, KeyLength(node, batch)};
  const int64_t diagonal =
      row + (op.Get<std::string>("diagonal", "") == "bottom_right"
                 ? keys.end - queries
                 : 0);
  if (const auto* left = op.Find<int64_t>("left_bound"))
    keys.begin = std::max<int64_t>(diagonal - *left + 1, 0);
  if (op.Get("causal", false) || op.attributes.contains("right_bound"))
    keys.end =
        std::min(keys.end, diagonal + op.Get<int64_t>("right_bound", 0) + 1);
  return keys.empty() ? KeyRange() : keys;
}

bool HasRowsWithoutKeys(const Node& node) {
  // Without given lengths all batches are alike, however many they are.
  int64_t batches = 1;
  for (const char* name : {"q_lengths", "kv_lengths"}) {
    if (const Tensor* lengths = node.Attached(name))
      batches = std::max(batches, std::ssize(lengths->values));
  }
  for (int64_t batch = 0; batch < batches; ++batch) {
    // A band that misses a row misses the first or the last.
    const int64_t rows = QueryLength(node, batch);
    if (rows > 0 && (KeysOfRow(node, batch, 0).empty() ||
                     KeysOfRow(node, batch, rows - 1).empty()))
      return true;
  }
  return false;
}

std::vector<OpSpec> AttentionSpecs() {
  return {Spec("sdpa", 3, 1), Spec("sdpa_backward", 6, 3),
          Spec("sdpa_fp8", 9, 3), Spec("sdpa_fp8_backward", 18, 7)};
}

}  // namespace tensorsift

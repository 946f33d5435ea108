// How the frontend takes attention: each op's attributes, their spellings in
// C++, Python and the logs, and how many backend ops they expand into.

#include <algorithm>
#include <cmath>

#include <absl/strings/str_cat.h>

#include "engine/graph/case_json.h"
#include "engine/graph/edits.h"
#include "engine/graph/layout.h"
#include "engine/ops/attention.h"

namespace tensorsift {
namespace {

using enum AttributeSpec::Kind;
using Attributes = std::vector<AttributeSpec>;

// If sequences of full length would exceed the logged total of tokens, shares
// that total evenly among them. Returns whether the lengths were changed.
bool FitLengthsToTotal(const ImportedOp& imported, AttentionOperand operand,
                       const std::string& attribute, const char* total_name) {
  const Op& op = imported.op;
  const bool are_cumulative = op.attributes.contains("cu_" + attribute);
  Tensor* lengths = FindTensor(
      imported.graph,
      op.Get<std::string>(are_cumulative ? "cu_" + attribute : attribute, ""));
  const Dims& queries = FindTensor(imported.graph, op.in[kQ])->dim;
  const Dims& rows = FindTensor(imported.graph, op.in[operand])->dim;
  const auto total = op.Get<int64_t>(total_name, INT64_MAX);
  constexpr int64_t kMaxBatches = 1 << 24;
  if (lengths == nullptr || queries.size() != 4 || rows.size() != 4 ||
      queries[0] > kMaxBatches || total < 0 ||
      ElementCount({queries[0], rows[2]}) <= total)
    return false;
  const int64_t batches = queries[0];
  lengths->values.assign(are_cumulative ? 1 : 0, 0);
  for (int64_t batch = 0; batch < batches; ++batch) {
    const int64_t length = total / batches + (batch < total % batches ? 1 : 0);
    lengths->values.push_back(static_cast<double>(length) +
                              (are_cumulative ? lengths->values.back() : 0));
  }
  return true;
}

// Normalises the op's attributes, which different frontends log differently,
// and records the assumptions made for what the log omits.
void FinishAttentionImport(const ImportedOp& imported) {
  auto& attributes = imported.op.attributes;
  const auto is = [&](const char* key, const char* value) {
    return imported.logged.contains(key) && imported.logged.at(key) == value;
  };
  if (is("causal_mask_bottom_right", "true"))
    attributes["diagonal"] = "bottom_right";
  if (imported.op.Get<std::string>("diagonal", "") == "top_left")
    attributes.erase("diagonal");
  if (is("right_bound", "0") || attributes.contains("causal")) {
    attributes.erase("right_bound");
    attributes["causal"] = true;
  }
  // The frontend ignores sequence lengths unless padding_mask is on.
  if (is("padding_mask", "false"))
    std::erase_if(attributes, [](const auto& entry) {
      return entry.first.ends_with("_lengths");
    });

  if (!imported.op.HasOneOf("scale|scale_tensor") &&
      (imported.logged.contains("Attn_scale") ||
       imported.logged.contains("scale"))) {
    const Dims& q = FindTensor(imported.graph, imported.op.in[kQ])->dim;
    const double scale =
        q.empty() ? 1 : 1 / std::sqrt(static_cast<double>(q.back()));
    attributes["scale"] = scale;
    imported.assumed_values.insert(
        absl::StrCat("attention's scale is ", FormatValue(scale),
                     ", one over the root of the head size"));
  }
  // The log has the implementation that the frontend chose, and not the one
  // that the program asked for.
  if (imported.logged.contains("implementation"))
    imported.assumed.insert(
        "the frontend chooses attention's implementation for each cuDNN");
  // The frontend logs max_keys for every attention op, but uses it only with a
  // page table.
  if (!imported.op.HasOneOf("k_table|v_table")) attributes.erase("max_keys");
  if (imported.op.HasOneOf("q_lengths|cu_q_lengths")) {
    const bool queries_are_cut =
        FitLengthsToTotal(imported, kQ, "q_lengths", "total_queries");
    const bool keys_are_cut =
        FitLengthsToTotal(imported, kK, "kv_lengths", "total_keys");
    imported.assumed_values.insert(
        queries_are_cut || keys_are_cut
            ? "the sequences share the logged total of tokens evenly"
            : "every sequence has its full length");
  }
  if (attributes.contains("block_mask"))
    imported.assumed_values.insert("the block mask is drawn at random");
  if (imported.op.HasOneOf("k_table|v_table"))
    imported.assumed_values.insert("the pages are in a shuffled order");
}

// Returns the pointwise ops of the score modifier or, if `function` is
// "backward", of its derivative.
std::vector<Op> ScoreModifierOps(const Op& op, const std::string& function) {
  std::vector<Op> ops;
  std::string last;
  const auto add = [&](const char* mode, std::vector<std::string> in,
                       const char* out) -> Op& {
    last = out;
    return ops.emplace_back(Op{mode, std::move(in), {out}});
  };
  const auto has = [&](const char* name) {
    return op.attributes.contains(name);
  };
  if (function == "backward") {
    if (IsBackward(op) && has("soft_cap"))
      add("tanh_bwd", {last, "ratio"}, "of_capped");
    if (IsBackward(op) && has("score_factor"))
      add("mul", {last, "score_factor"}, "of_product");
    return ops;
  }
  if (has("score_factor")) add("mul", {last, "score_factor"}, "product");
  if (has("soft_cap")) {
    add("div", {last, "soft_cap"}, "ratio");
    add("tanh_fwd", {last}, "tanh");
    add("mul", {last, "soft_cap"}, "capped");
  }
  if (has("score_term")) add("add", {last, "score_term"}, "sum");
  if (!has("score_causal")) return ops;
  const std::string score = last;
  for (const auto& [name, axis] : {std::pair("row", 2), {"key", 3}}) {
    Op& index = add("gen_index", {score}, name);
    index.compute = DataType::kI32;
    index.attributes["axis"] = int64_t{axis};
  }
  add("cmp_ge", {"row", "key"}, "is_seen").compute = DataType::kBool;
  add("binary_select", {score, "score_causal", "is_seen"}, "masked");
  return ops;
}

void Add(Attributes& attributes, std::initializer_list<AttributeSpec> more) {
  attributes.insert(attributes.end(), more);
}

// clang-format off
constexpr const char* kQueryLengths = "q_lengths|cu_q_lengths";
constexpr const char* kKeyLengths = "kv_lengths|cu_kv_lengths";

// Returns the attributes that all variants of attention start from.
Attributes CommonAttributes(const Op& op) {
  const bool backward = IsBackward(op);
  const bool fp8 = IsFp8Attention(op);
  const bool mx = IsMxFp8Attention(op);
  const std::string band = fp8 && (backward || !mx) ? "" : "diagonal_band_";
  const int totals_since = !backward ? 28 : fp8 ? 31 : 0;
  return {
    Optional("scale_tensor", kTensor, {"set_attn_scale({scale_tensor})", "attn_scale={scale_tensor}", "&Attn_scale", "&scale"}),
    Optional("scale", kReal, {"set_attn_scale({scale})", "attn_scale={scale}", "attn_scale_value @Attn_scale", "@scale"}),
    Optional("causal", kFlag, {"set_causal_mask(true)", band + "right_bound=0", "causal_mask causal_mask_bottom_right"}),
    Optional("bias", kTensor, {"set_bias({bias})", fp8 && (backward || mx) ? "" : "bias={bias}", "Bias"}),
    Choice("diagonal", {"top_left", "bottom_right"},
      {"set_diagonal_alignment(fe::DiagonalAlignment_t::{diagonal})", "diagonal_alignment=cudnn.diagonal_alignment.{diagonal}", "diagonal_alignment"}),
    Optional("left_bound", kInteger, {"set_diagonal_band_left_bound({left_bound})", band + "left_bound={left_bound}", "left_bound"}),
    Optional("right_bound", kInteger, {"set_diagonal_band_right_bound({right_bound})", band + "right_bound={right_bound}", "right_bound"}),
    Needing(Optional("q_lengths", kTensor,
      {"set_padding_mask(true).set_seq_len_q({q_lengths})", "use_padding_mask=True, seq_len_q={q_lengths}", "SEQ_LEN_Q", "seqLenQ"}), {backward ? "kv_lengths" : kKeyLengths}),
    Needing(Optional("kv_lengths", kTensor, {"set_seq_len_kv({kv_lengths})", "seq_len_kv={kv_lengths}", "SEQ_LEN_KV", "seqLenKV"}), {backward ? "q_lengths" : kQueryLengths}),
    backward ? Optional("deterministic", kFlag, {"set_deterministic_algorithm(true)", "use_deterministic_algorithm=True", "is_deterministic_algorithm"})
             : Optional("stats", kResult, {"set_generate_stats(true)", "generate_stats=True", "Stats", "stats"}),
    Optional("sink", kTensor, {"set_sink_token({sink})", "sink_token={sink}", "SINK_TOKEN"}),
    Needing(Optional("total_queries", kInteger,
      {"set_max_total_seq_len_q({total_queries})", "max_total_seq_len_q={total_queries}", "max_total_seq_len_q", "", totals_since}), {backward ? "q_lengths" : kQueryLengths}),
    Needing(Optional("total_keys", kInteger,
      {"set_max_total_seq_len_kv({total_keys})", "max_total_seq_len_kv={total_keys}", "max_total_seq_len_kv", "", totals_since}), {backward ? "kv_lengths" : kKeyLengths})};
}

// Adds the attributes that only 16-bit attention has, in either pass.
void AddDropoutAndModifiers(bool backward, Attributes& attributes) {
  std::vector<std::string> given_mask = {"dropout_mask", "dropout_scale"};
  if (backward) given_mask.emplace_back("dropout_scale_inv");
  const std::string mask = backward ? "({dropout_mask}, {dropout_scale}, {dropout_scale_inv})" : "({dropout_mask}, {dropout_scale})";
  Add(attributes, {Needing(Optional("dropout_mask", kTensor, {"set_dropout" + mask, "dropout=" + mask, "Dropout_mask"}), given_mask),
                   Needing(Optional("dropout_scale", kTensor, {"", "", "Dropout_scale"}), given_mask)});
  if (backward) Add(attributes, {Needing(Optional("dropout_scale_inv", kTensor, {"", "", "Dropout_scale_inv"}), given_mask)});
  const AttributeBinding modifier = {"set_score_mod({@forward})", "score_mod={@forward}"};
  const AttributeBinding modifier_with_gradient = !backward ? modifier : AttributeBinding{
    "set_score_mod({@forward}).set_score_mod_bprop({@backward})", "score_mod={@forward}, score_mod_bprop={@backward}"};
  Add(attributes, {
    Optional("alibi", kFlag, {"set_alibi_mask(true)", "use_alibi_mask=True", "alibi_mask"}),
    Needing(Optional("dropout", kReal,
      {"set_dropout({dropout}, {seed}, {offset})", "dropout=({dropout}, {seed}, {offset})", "dropout_probability"}), {"seed", "offset"}),
    Needing(Optional("seed", kTensor, {"", "", "Seed"}), {"dropout"}),
    Needing(Optional("offset", kTensor, {"", "", "Offset"}), {"dropout"}),
    Needing(Optional("mask_dump", kResult, {"set_rng_dump({mask_dump})", "rng_dump={mask_dump}", "RNG_DUMP"}), {"dropout"}),
    // The score modifiers appear in neither log. Python keeps only the last
    // value of a keyword, so the two modifiers that also set a gradient
    // callback come last.
    Optional("score_term", kTensor, modifier), Optional("score_causal", kTensor, modifier),
    Optional("score_factor", kTensor, modifier_with_gradient), Optional("soft_cap", kTensor, modifier_with_gradient),
    backward ? Needing(Optional("dbias", kResult, {"set_dbias({dbias})", "dBias={dbias}", "dBias"}), {"bias"})
             : Optional("block_mask", kTensor, {"set_block_mask({block_mask})", "block_mask={block_mask}", "Block_mask", "blockMask"})});
}

void AddForwardAttributes(bool mx, Attributes& attributes) {
  Add(attributes, {
    Needing(Optional("cu_q_lengths", kTensor,
      {"set_padding_mask(true).set_cu_seq_len_q({cu_q_lengths})", "use_padding_mask=True, cu_seq_len_q={cu_q_lengths}", "CU_SEQ_LEN_Q", "cuSeqLenQ", 25}), {kKeyLengths}),
    Needing(Optional("cu_kv_lengths", kTensor,
      {"set_cu_seq_len_kv({cu_kv_lengths})", "cu_seq_len_kv={cu_kv_lengths}", "CU_SEQ_LEN_KV", "cuSeqLenKV", 25}), {kQueryLengths}),
    Optional("unfuse_fma", kFlag, {"set_unfuse_fma(true)", "unfuse_fma=True", "unfuse_fma"}),
    Choice("implementation", {"auto", "composite", "unified"},
      {"set_implementation(fe::AttentionImplementation_t::{implementation})", "implementation=cudnn.attention_implementation.{implementation}"})});
  if (mx) return;
  Add(attributes, {
    Needing(Optional("stats_log2", kFlag, {"set_stats_use_log2(true)", "stats_use_log2=True", "stats_use_log2", "", 30}), {"stats"}),
    Optional("max", kResult, {"set_logit_max({max})", "score_max={max}", "Max"}),
    Optional("sum_exp", kResult, {"set_score_sum_exp({sum_exp})", "score_sum_exp={sum_exp}", "Sum_exp"}),
    Needing(Optional("k_table", kTensor,
      {"set_paged_attention_k_table({k_table})", "paged_attention_k_table={k_table}", "Page_table_K", "pageTableK"}), {kKeyLengths}),
    Needing(Optional("v_table", kTensor,
      {"set_paged_attention_v_table({v_table})", "paged_attention_v_table={v_table}", "Page_table_V", "pageTableV"}), {kKeyLengths}),
    Needing(Optional("max_keys", kInteger,
      {"set_paged_attention_max_seq_len_kv({max_keys})", "paged_attention_max_seq_len_kv={max_keys}", "max_seq_len_kv"}), {"k_table|v_table"})});
}

struct AttentionVariant {
  const char* name;
  int inputs;
  int outputs;
  const char* tags;
  const char* ports;
  const char* arguments = "({inputs})";
};
constexpr auto kVariants = std::to_array<AttentionVariant>({
  {"sdpa", 3, 1, "SDPA SDPA_FWD", "Q K V O"},
  {"sdpa_backward", 6, 3, "SDPA_BWD", "Q K V O dO Stats dQ dK dV"},
  {"sdpa_fp8", 9, 3, "SDPA_FP8_FWD", "Q K V Descale_Q Descale_K Descale_V Descale_S Scale_S Scale_O O Amax_S Amax_O"},
  {"sdpa_fp8_backward", 18, 7, "SDPA_FP8_BWD",
   "Q K V O dO Stats Descale_Q Descale_K Descale_V Descale_O Descale_dO Descale_S Descale_dP "
   "Scale_S Scale_dQ Scale_dK Scale_dV Scale_dP dQ dK dV Amax_dQ Amax_dK Amax_dV Amax_d|Amax_dP"},
  {"sdpa_mxfp8", 6, 2, "SDPA_MXFP8_FWD", "Q K V Descale_Q Descale_K Descale_V O Amax_O"},
  {"sdpa_mxfp8_backward", 17, 6, "SDPA_MXFP8_BWD",
   "Q K V O dO Stats Q_T K_T dO_T dO_f16 Descale_Q Descale_K Descale_V Descale_dO Descale_Q_T Descale_K_T Descale_dO_T "
   "dQ dK dV Amax_dQ Amax_dK Amax_dV",
   "({0}, {6}, {1}, {7}, {2}, {3}, {9}, {4}, {8}, {5}, {10}, {14}, {11}, {15}, {12}, {13}, {16})"},
});

}  // namespace

OpSpec AttentionSpecWithBinding(const std::string& name) {
  const AttentionVariant& variant = *std::ranges::find_if(kVariants, [&](const AttentionVariant& one) { return name == one.name; });
  const Op op{name};
  // In C++, MXFP8 is an overload of the FP8 method with another number of
  // arguments.
  const std::string cpp = IsMxFp8Attention(op) ? "sdpa_" + name.substr(7) : name;
  OpSpec spec{name, Family::kAttention, variant.inputs, variant.outputs, CommonAttributes(op)};
  spec.binding = {.attributes_class = "SDPA" + cpp.substr(4), .cpp = cpp + variant.arguments, .python = name + variant.arguments,
                  .frontend_log = {variant.tags, variant.ports, "", "generate_stats mma_core_mode implementation padding_mask is_mxfp8"},
                  .finish_import = FinishAttentionImport, .callback = ScoreModifierOps};
  if (!IsFp8Attention(op)) AddDropoutAndModifiers(IsBackward(op), spec.attributes);
  // The token totals are for ragged tensors, which MXFP8 does not have.
  std::erase_if(spec.attributes, [&](const AttributeSpec& attribute) { return IsMxFp8Attention(op) && attribute.name.starts_with("total_"); });
  if (IsBackward(op)) {
    Add(spec.attributes, {Needing(Optional("dsink", kResult, {"set_dsink_token({dsink})", "dSink_token={dsink}", "DSINK_TOKEN"}), {"sink"})});
    return spec;
  }
  AddForwardAttributes(IsMxFp8Attention(op), spec.attributes);
  spec.binding.setters = {{"set_generate_stats(false)", "generate_stats=False", "stats"}};
  if (name == "sdpa") spec.binding.backend_log = {"SDPA_FWD", variant.ports};
  if (name == "sdpa_fp8") spec.binding.returns = {"0", "stats", "1", "2"};
  if (name == "sdpa_mxfp8") spec.binding.returns = {"0", "stats", "1"};
  return spec;
}
// clang-format on

int AttentionBackendOpCount(const Op& op) {
  int ops = IsBackward(op) ? 24 : 12;
  if (IsFp8Attention(op)) ops += ops * 3 / 4;
  for (const auto& [name, count] : {std::pair("q_lengths", 6),
                                    {"alibi", 5},
                                    {"causal", 4},
                                    {"right_bound", 5},
                                    {"left_bound", 5},
                                    {"diagonal", 4},
                                    {"dropout", 3},
                                    {"dropout_mask", 2},
                                    {"soft_cap", 4},
                                    {"score_causal", 4},
                                    {IsBackward(op) ? "dsink" : "sink", 4}})
    ops += op.attributes.contains(name) ? count : 0;
  return std::max(ops, 24);
}

}  // namespace tensorsift

// Generates attention graphs: forward and backward, in 16 bits, FP8 and MXFP8.
// DrawAttentionFeatures chooses the features, and this file draws the sizes,
// tensors and attributes for them.

#include "engine/ops/attention.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/graph/layout.h"
#include "fuzz/generate/attention_features.h"
#include "fuzz/generate/common.h"
#include "fuzz/generate/sketch.h"

namespace tensorsift::generate {

namespace {

// Adds one attention op and its tensors to a sketch.
class AttentionSketch {
 public:
  AttentionSketch(Sketch& sketch, const std::string& name, bool keyless)
      : sketch_(sketch),
        rng_(sketch.rng()),
        op_{.name = name},
        backward_(IsBackward(op_)),
        fp8_(IsFp8Attention(op_)),
        features_(DrawAttentionFeatures(sketch, op_, keyless)) {}

  // Takes the sizes of q and of k as they are given, so that Draw draws none.
  void SetSizes(const Dims& q, const Dims& k) {
    batch_ = q[0];
    heads_ = q[1];
    key_heads_ = k[1];
    rows_ = q[2];
    keys_ = k[2];
    key_size_ = value_size_ = q[3];
    if (Has(kHeadSizesDiffer) && value_size_ == 128) key_size_ = 192;
    if (batch_ == 1) features_[kEmptyBatch] = false;
  }

  int Draw() {
    if (Has(kCausal)) op_.attributes["causal"] = true;
    if (Has(kAlibi)) op_.attributes["alibi"] = true;
    if (Has(kUnfusedFma)) op_.attributes["unfuse_fma"] = true;
    if (batch_ == 0) ChooseSizes();
    DrawScaleAndMasks();
    DrawScoreModifiers();
    DrawOtherOptions();
    return AddOp();
  }

 private:
  bool Has(AttentionFeature feature) const { return features_[feature]; }

  int64_t DrawHeadSize() {
    if (!sketch_.documented() && rng_.Chance(0.1))
      return sketch_.Widened(sketch_.Size(264), 1024);
    // On Hopper, the FP8 backward pass supports only a head size of 128.
    if (fp8_ && backward_ && rng_.Chance(0.9)) return 128;
    if (sketch_.tiny) return fp8_ ? 16 : 8;
    if (IsMxFp8Attention(op_)) return rng_.Pick({64, 128, 128});
    const int64_t step = fp8_ ? 16 : 8;
    if (Has(kWideHeads))
      return rng_.Pick<int64_t>(
          {192, 256, step * rng_.Between(128 / step + 1, 256 / step)});
    return rng_.Chance(0.6) ? rng_.Pick({32, 64, 64, 128})
                            : step * rng_.LogBetween(1, 128 / step);
  }

  // Draws a length up to `most`, mostly at or next to a multiple of the tile
  // size. Whole tiles get kernels of their own, which are the ones that models
  // use.
  int64_t DrawLength(int64_t most) {
    const int64_t edge = DrawTileEdge(rng_);
    return edge <= most && !sketch_.tiny && rng_.Chance(0.65)
               ? edge
               : sketch_.Size(most);
  }

  // Draws the batch, the key heads, the query heads of each key head, the rows
  // and the keys.
  Dims DrawScoreSizes() {
    constexpr int64_t kLongest = 260;
    constexpr int64_t kMostScores = 1 << 17;
    const bool is_grouped = Has(kGroupedHeads) || Has(kOwnValueHeadCount);
    const int64_t largest_group = is_grouped ? 64 : 1;
    if (sketch_.IsLopsided()) {
      // The lengths come first, so that both can span many tiles.
      const Dims lengths = DrawLopsidedSizes(
          rng_, {Has(kOneQuery) ? 1 : 4096, 8192}, 2 * kMostScores);
      Dims sizes = DrawLopsidedSizes(rng_, {4, 4, largest_group},
                                     kMostScores / ElementCount(lengths));
      sizes.insert(sizes.end(), lengths.begin(), lengths.end());
      return sizes;
    }
    if (sketch_.IsLopsided())
      return DrawLopsidedSizes(rng_, {128, 64, largest_group, 64, 256},
                               kMostScores);
    return {sketch_.Size(3), sketch_.Size(3),
            is_grouped ? rng_.Between(2, sketch_.tiny ? 2 : 4) : 1,
            DrawLength(kLongest), DrawLength(kLongest)};
  }

  void ChooseSizes() {
    const Dims sizes = DrawScoreSizes();
    batch_ = std::max<int64_t>(sizes[0], Has(kEmptyBatch) ? 2 : 1);
    key_heads_ = sizes[1];
    heads_ = key_heads_ * sizes[2];
    rows_ = Has(kOneQuery) ? 1 : sizes[3];
    keys_ = rng_.Chance(0.3) && rows_ > 1 ? rows_ : sizes[4];
    if (backward_ && rows_ == 1 && keys_ == 1) keys_ = 2;
    if ((Has(kLeftBound) || Has(kBottomRight)) && !Has(kLengths) &&
        rows_ > keys_)
      std::swap(rows_, keys_);
    if (Has(kBias) && rng_.Chance(0.5)) keys_ = (keys_ + 7) / 8 * 8;
    key_size_ = DrawHeadSize();
    value_size_ = Has(kHeadSizesDiffer) ? DrawHeadSize() : key_size_;
    if (!Has(kHeadSizesDiffer) || sketch_.tiny || rng_.Chance(0.3)) return;
    // These are the sizes of multi-head latent attention, whose keys have a
    // positional part that its values lack.
    value_size_ = rng_.Pick({64, 128, 128, 128});
    key_size_ = value_size_ * rng_.Pick({3, 4}) / 2;
    if (rng_.Chance(0.2)) std::swap(key_size_, value_size_);
  }

  // Adds a row-major input or result, such as a bias, a scale or a list of
  // lengths.
  int AddAuxiliary(const Dims& dim, DataType type, bool result = false) {
    sketch_.order = RowMajor;
    return result ? sketch_.Result(dim, type) : sketch_.Input(dim, type);
  }

  // Adds an auxiliary tensor, and names it in the op's attribute `name`.
  int Attach(const char* name, const Dims& dim, DataType type) {
    const bool result =
        spec_.FindAttribute(name)->kind == AttributeSpec::Kind::kResult;
    const int tensor = AddAuxiliary(dim, type, result);
    op_.attributes[name] = sketch_[tensor].name;
    return tensor;
  }

  void AttachScalar(const char* name, double value) {
    const int scalar = Attach(name, scalar_dim_, DataType::kF32);
    sketch_[scalar].values = {static_cast<float>(value)};
    sketch_[scalar].by_value = rng_.Chance(0.5);
  }

  // Attaches the length of each sequence, or their running sums, as the
  // attribute `name`. With `has_empty`, one of the lengths is 0.
  void DrawLengths(const std::string& name, int64_t full, bool has_empty) {
    std::vector<double> values(batch_);
    for (double& length : values)
      length = static_cast<double>(DrawSequenceLength(sketch_, full));
    if (has_empty) rng_.Among(values) = 0;
    const bool cumulative = Has(kCumulativeLengths) && rng_.Chance(0.9);
    if (cumulative) {
      values.insert(values.begin(), 0);
      std::partial_sum(values.begin(), values.end(), values.begin());
    }
    sketch_[Attach((cumulative ? "cu_" + name : name).c_str(),
                   {std::ssize(values), 1, 1, 1}, DataType::kI32)]
        .values = values;
  }

  // Draws how far a window reaches from the diagonal. It may reach past all
  // keys, as it does when a model meets a short sequence.
  int64_t DrawBound(int64_t lowest) {
    return rng_.Draw<int64_t>({{8, DrawLength(keys_ + 1)},
                               {1, rng_.Between(lowest, keys_)},
                               {0.5, lowest},
                               {0.5, keys_ + DrawAnySize(rng_, 1 << 29)}});
  }

  void DrawScaleAndMasks() {
    const double usual = 1 / std::sqrt(static_cast<double>(key_size_));
    const double scale =
        Has(kZeroOrNegativeScale)
            ? rng_.Pick({0.0, -usual, -usual})
            : rng_.Pick({usual, usual, usual, usual, 0.125, fp8_ ? usual : 1.0,
                         0x1p-12, usual * DrawMagnitude(rng_, -5, 1)});
    if (Has(kScaleTensor)) {
      AttachScalar("scale_tensor", scale);
    } else if (scale != 1) {
      op_.attributes["scale"] = static_cast<double>(static_cast<float>(scale));
    }
    if (Has(kBottomRight)) op_.attributes["diagonal"] = "bottom_right";
    // Only the forward pass takes a window that starts past the diagonal.
    if (Has(kLeftBound))
      op_.attributes["left_bound"] = DrawBound(
          backward_ || sketch_.documented() ? 1 : rng_.Between(-8, 1));
    if (Has(kRightBound) && !Has(kCausal))
      op_.attributes["right_bound"] = DrawBound(0);
    if (!Has(kLengths)) return;
    // Bit 0 gives a sequence no queries, and bit 1 gives a sequence no keys.
    const int empty = Has(kEmptyBatch) ? rng_.Pick({1, 2, 2, 3}) : 0;
    DrawLengths("q_lengths", rows_, (empty & 1) != 0);
    // In self-attention, one tensor may hold the lengths of both.
    if (rows_ == keys_ && empty % 3 == 0 && op_.HasOneOf("q_lengths") &&
        rng_.Chance(0.3)) {
      op_.attributes["kv_lengths"] = op_.attributes["q_lengths"];
      return;
    }
    DrawLengths("kv_lengths", keys_, (empty & 2) != 0);
  }

  // Draws the sizes of a tensor that is broadcast to the matrix of scores.
  Dims DrawScoreOperandShape() {
    Dims dim = {batch_, heads_, rows_, keys_};
    for (int axis = 0;
         axis < (sketch_.documented() || rng_.Chance(0.6) ? 2 : 4); ++axis) {
      if (rng_.Chance(kBroadcastAxisChance)) dim[axis] = 1;
    }
    return dim;
  }

  void DrawScoreModifiers() {
    if (Has(kSoftCap))
      AttachScalar("soft_cap", rng_.Pick({2.0, 4.0, 30.0, 50.0,
                                          DrawMagnitude(rng_, 0, 7)}));
    if (Has(kBlockMask))
      Attach("block_mask",
             {batch_, heads_, (rows_ - 1) / kMaskBlock + 1,
              (keys_ - 1) / (8 * kMaskBlock) + 1},
             DataType::kU8);
    if (!Has(kScoreModifier)) return;
    const int64_t parts = rng_.Between(1, 7);
    if ((parts & 1) != 0)
      Attach("score_factor", DrawScoreOperandShape(), sketch_.type);
    if ((parts & 2) != 0)
      Attach("score_term", DrawScoreOperandShape(), sketch_.type);
    if ((parts & 4) != 0 && !op_.HasOneOf("causal|right_bound|diagonal"))
      AttachScalar("score_causal", -HUGE_VAL);
  }

  void DrawOtherOptions() {
    if (Has(kBias)) {
      const Dims dim = DrawScoreOperandShape();
      Attach("bias", dim, sketch_.type);
      if (Has(kBiasGradient) && backward_) Attach("dbias", dim, sketch_.type);
    }
    if (Has(kSink)) {
      Attach("sink", {1, heads_, 1, 1}, DataType::kF32);
      if (backward_ && rng_.Chance(0.85))
        Attach("dsink", {1, heads_, 1, 1}, DataType::kF32);
    }
    if (Has(kDropout)) {
      op_.attributes["dropout"] = DrawDropoutRate(rng_);
      const DataType type = rng_.Pick({DataType::kI32, DataType::kI64});
      for (const char* name : {"seed", "offset"})
        Attach(name, scalar_dim_, type);
      // Programs never ask for the mask, and so get another kernel. Its values
      // cannot be checked, which is why it is drawn seldom.
      if (!rng_.Chance(kWholeRangeChance))
        Attach("mask_dump", {batch_, heads_, rows_, keys_}, DataType::kF32);
    }
    if (Has(kDropoutMask)) {
      Attach("dropout_mask", DrawScoreOperandShape(), sketch_.type);
      Attach("dropout_scale", scalar_dim_, DataType::kF32);
      if (backward_) Attach("dropout_scale_inv", scalar_dim_, DataType::kF32);
    }
    if (Has(kOtherImplementation) && backward_)
      op_.attributes["deterministic"] = true;
    if (Has(kOtherImplementation) &&
        spec_.FindAttribute("implementation") != nullptr)
      op_.attributes["implementation"] = "composite";
    // Every frontend release has the token totals for the 16-bit backward pass.
    // The other ops have them only in some releases.
    if (Has(kRagged) && rng_.Chance(backward_ && !fp8_ ? 0.5 : 0.1)) {
      op_.attributes["total_queries"] = batch_ * rows_;
      op_.attributes["total_keys"] = batch_ * keys_;
    }
  }

  // Makes the tensor ragged, and adds the tensor of its offsets.
  void MakeRagged(int index, bool head_major = false) {
    const int offsets = AddAuxiliary({batch_ + 1, 1, 1, 1}, offset_type_);
    Tensor& tensor = sketch_[index];
    tensor.stride = PackedStrides(
        tensor.dim, head_major ? AxisOrder{1, 0, 2, 3} : RowsBeforeHeads(4));
    tensor.ragged_offset = sketch_[offsets].name;
    sketch_.KeepLayout(index);
    if (!Has(kOddOffsets)) return;
    if (offsets_count_rows_) {
      tensor.ragged_multiplier = tensor.stride[2];
      return;
    }
    // These offsets leave gaps: each sequence starts where it would if all
    // sequences had the full length.
    for (int64_t batch = 0; batch <= batch_; ++batch)
      sketch_[offsets].values.push_back(
          static_cast<double>(batch * tensor.dim[2] * tensor.stride[2]));
  }

  // Gives a matrix gaps and any order of its outer axes, but keeps its rows
  // aligned, so that cuDNN accepts many such matrices in one graph.
  void MakeView(int index) {
    Tensor& tensor = sketch_[index];
    Dims whole = tensor.dim;
    whole[rng_.Below(3)] += rng_.Between(0, 2);
    whole[3] += 16 * rng_.Between(0, 2);
    AxisOrder order = {0, 1, 2};
    rng_.Shuffle(order);
    order.push_back(3);
    tensor.stride = PackedStrides(whole, order);
    for (int axis = 0; axis < 3; ++axis) {
      if (tensor.dim[axis] == 1 && rng_.Chance(0.5))
        tensor.stride[axis] = 16 * DrawAnySize(rng_, 1 << 24);
    }
    sketch_.KeepLayout(index);
  }

  // Adds a [batch, head, row, column] tensor. Its layout is mostly that of the
  // previous matrix.
  int AddMatrix(const Dims& dim, bool result = false, bool ragged = true) {
    if (rng_.Chance(Has(kMixedLayouts) ? 0.8 : 0.03))
      layout_ =
          rng_.Pick<Sketch::Order>({RowMajor, RowsBeforeHeads, RowsFirst});
    sketch_.order = layout_;
    const int tensor = result ? sketch_.Result(dim) : sketch_.Input(dim);
    if (ragged && Has(kRagged)) {
      MakeRagged(tensor);
    } else if (Has(kViews)) {
      MakeView(tensor);
    }
    return tensor;
  }

  // Gives q, k, v or a gradient the strides that it would have as one third of
  // a tensor that holds all three.
  void Interleave(int index) {
    Tensor& tensor = sketch_[index];
    if (!Has(kInterleaved) || Has(kPaged) || Has(kOddOffsets)) return;
    tensor.stride = PackedStrides(
        {tensor.dim[0], 3 * tensor.dim[1], tensor.dim[2], tensor.dim[3]},
        RowsBeforeHeads(4));
    sketch_.KeepLayout(index);
  }

  // Adds k or v, either as a plain matrix or as a paged cache whose page table
  // is the attribute `table`.
  int AddKeysOrValues(const char* table, int64_t heads, int64_t columns) {
    if (!Has(kPaged) || rng_.Chance(0.15))
      return AddMatrix({batch_, heads, keys_, columns});
    if (page_size_ == 0 || rng_.Chance(0.2))
      page_size_ = !sketch_.documented() && rng_.Chance(0.2)
                       ? sketch_.Size(48)
                       : int64_t{1} << sketch_.Widened(rng_.Between(0, 7), 11);
    const int64_t pages = (keys_ + page_size_ - 1) / page_size_;
    const int entries = Attach(table, {batch_, 1, pages, 1}, DataType::kI32);
    if (Has(kRagged) && ragged_tables_) MakeRagged(entries);
    return AddMatrix(
        {batch_ * pages + rng_.Between(0, 1), heads, page_size_, columns},
        /*result=*/false, /*ragged=*/false);
  }

  // Adds a tensor with one f32 for each query. `name` is its attribute, or null
  // for the operand of the backward pass.
  int AddStatistics(const char* name) {
    const Dims dim = {batch_, heads_, rows_, 1};
    const int tensor = name == nullptr ? AddAuxiliary(dim, DataType::kF32)
                                       : Attach(name, dim, DataType::kF32);
    if (Has(kRagged) && ragged_statistics_) {
      MakeRagged(tensor, head_major_statistics_);
    } else if (rng_.Chance(0.2)) {
      // Frameworks round the rows of their statistics up to a tile.
      const int64_t tile = rng_.Pick({8, 32, 128});
      sketch_[tensor].stride =
          PackedStrides({batch_, heads_, (rows_ / tile + 1) * tile, 1},
                        rng_.Chance(0.8) ? RowMajor(4) : RowsBeforeHeads(4));
      sketch_.KeepLayout(tensor);
    }
    return tensor;
  }

  // Gives the FP8 scales values that are not powers of two, as calibration
  // does. Where a scale has a matching descale, their product is 1, as in a
  // framework.
  void SetCalibratedScales(const std::vector<int>& scalars) {
    const auto factor = [&] {
      return static_cast<double>(rng_.Between(12, 23)) / 16;
    };
    const double s = 96 * factor();
    const double dp = 24 * factor();
    const std::vector<double> values =
        backward_
            ? std::vector{factor() / 2, factor() * 2,
                          factor() / 4, factor() / 8,
                          factor() / 2, 1 / s,
                          1 / dp,       s,
                          4 * factor(), 2 * factor(),
                          8 * factor(), dp}
            : std::vector{factor() / 2, factor() * 2, factor() / 4, 1 / s, s,
                          8 * factor()};
    for (size_t i = 0; i < values.size(); ++i)
      sketch_[scalars[i]].values = {static_cast<float>(values[i])};
  }

  // Adds the operand's MXFP8 scales: one for each 32 elements along the axis,
  // padded to whole tiles.
  int AddBlockScales(int operand, int axis) {
    Dims dim = sketch_[operand].dim;
    const auto round_up = [](int64_t size, int64_t tile) {
      return (size + tile - 1) / tile * tile;
    };
    dim[axis] =
        round_up(dim[axis], 4 * OperandScales::kBlock) / OperandScales::kBlock;
    dim[5 - axis] = round_up(dim[5 - axis], 128);
    const int scales = AddAuxiliary(dim, DataType::kE8m0);
    sketch_[scales].stride =
        PackedStrides(dim, axis == 3 ? RowMajor(4) : ColumnMajor(4));
    sketch_[scales].reordering = Reordering::kTiles128x4;
    sketch_.KeepLayout(scales);
    return scales;
  }

  // Adds the block scales, and for the backward pass the further copies of q, k
  // and dO, to the op's inputs. Also gives the results a 16-bit type.
  void AddMxFp8Parts(std::vector<int>& in, const std::vector<int>& out) {
    const DataType wide = rng_.Pick({DataType::kBf16, DataType::kF16});
    for (int result : out) sketch_[result].type = wide;
    if (!backward_) {
      for (AttentionOperand operand : {kQ, kK, kV})
        in.push_back(AddBlockScales(in[operand], operand == kV ? 2 : 3));
      return;
    }
    for (AttentionOperand operand : {kQ, kK, kDo, kDo})
      in.push_back(AddMatrix(Dims(sketch_[in[operand]].dim)));
    sketch_[in[kO]].type = sketch_[in[kDo16Bit]].type = wide;
    for (AttentionOperand operand : {kQ, kK, kV, kDo, kQt, kKt, kDoT})
      in.push_back(AddBlockScales(in[operand], operand >= kQt ? 2 : 3));
  }

  // Adds the scales that an FP8 op reads and the amax values that it writes.
  void AddFp8Parts(std::vector<int>& in, std::vector<int>& out) {
    if (IsMxFp8Attention(op_)) AddMxFp8Parts(in, out);
    std::vector<int> scalars(spec_.inputs - in.size());
    for (int& scalar : scalars)
      scalar = AddAuxiliary(scalar_dim_, DataType::kF32);
    if (!scalars.empty() && rng_.Chance(0.5)) SetCalibratedScales(scalars);
    in.insert(in.end(), scalars.begin(), scalars.end());
    while (std::ssize(out) < spec_.outputs)
      out.push_back(AddAuxiliary(scalar_dim_, DataType::kF32, /*result=*/true));
  }

  int AddOp() {
    const Dims o = {batch_, heads_, rows_, value_size_};
    std::vector<int> in = {AddMatrix({batch_, heads_, rows_, key_size_}),
                           AddKeysOrValues("k_table", key_heads_, key_size_)};
    const int64_t value_heads =
        Has(kOwnValueHeadCount) ? rng_.Pick<int64_t>({1, heads_}) : key_heads_;
    in.push_back(AddKeysOrValues("v_table", value_heads, value_size_));
    if (op_.attributes.contains("k_table") &&
        op_.attributes.contains("v_table"))
      op_.attributes["max_keys"] = keys_;
    for (int operand : in) Interleave(operand);
    std::vector<int> out;
    if (backward_) {
      in.insert(in.end(), {AddMatrix(o), AddMatrix(o), AddStatistics(nullptr)});
      for (AttentionOperand operand : {kQ, kK, kV})
        out.push_back(
            AddMatrix(Dims(sketch_[in[operand]].dim), /*result=*/true));
      for (int gradient : out) Interleave(gradient);
    } else {
      out.push_back(AddMatrix(o, /*result=*/true));
      const bool scores = Has(kScoreOutputs);
      if (Has(kStatistics) &&
          (!scores || Has(kBaseTwoStatistics) || rng_.Chance(0.2)))
        AddStatistics("stats");
      if (Has(kBaseTwoStatistics)) op_.attributes["stats_log2"] = true;
      for (const char* name : {"max", "sum_exp"}) {
        if (scores && rng_.Chance(0.95)) AddStatistics(name);
      }
    }
    if (fp8_) AddFp8Parts(in, out);
    sketch_.Connect(op_, in, out);
    return out[0];
  }

  Sketch& sketch_;
  Rng& rng_;
  Op op_;
  const OpSpec& spec_ = *FindOpSpec(op_.name);
  bool backward_;
  bool fp8_;
  AttentionFeatures features_;
  const Dims scalar_dim_ = {1, 1, 1, 1};
  Sketch::Order layout_ = rng_.Pick<Sketch::Order>({RowMajor, RowsBeforeHeads});
  DataType offset_type_ = rng_.Pick({DataType::kI32, DataType::kI64});
  bool ragged_statistics_ = rng_.Chance(0.55);
  bool head_major_statistics_ = rng_.Chance(0.3);
  bool ragged_tables_ = rng_.Chance(0.4);
  bool offsets_count_rows_ = rng_.Chance(0.5);
  // q is [batch_, heads_, rows_, key_size_] and k is [batch_, key_heads_,
  // keys_, key_size_]. The last size of v and of the result is value_size_.
  int64_t batch_ = 0;
  int64_t heads_ = 0;
  int64_t key_heads_ = 0;
  int64_t rows_ = 0;
  int64_t keys_ = 0;
  int64_t key_size_ = 0;
  int64_t value_size_ = 0;
  int64_t page_size_ = 0;
};

}  // namespace

int64_t DrawSequenceLength(const Sketch& sketch, int64_t full) {
  Rng& rng = sketch.rng();
  const int64_t edge = DrawTileEdge(rng);
  return rng.Pick<int64_t>({1, full, full, std::min(edge, full),
                            rng.Between(1, full), sketch.Size(full)});
}

int DrawAttention(Sketch& sketch) {
  Rng& rng = sketch.rng();
  if (!sketch.fused && rng.Chance(0.01)) return DrawRope(sketch);
  const std::string name =
      rng.Draw<const char*>({{9, "sdpa"},
                             {10, "sdpa_backward"},
                             {2, "sdpa_fp8"},
                             {1, "sdpa_fp8_backward"},
                             {0.3, "sdpa_mxfp8"},
                             {0.2, "sdpa_mxfp8_backward"}});
  if (IsFp8Attention({name})) {
    sketch.type = rng.Chance(0.85) ? DataType::kE4m3 : DataType::kE5m2;
  } else if (sketch.documented() || rng.Chance(0.9)) {
    sketch.type = rng.Pick({DataType::kF16, DataType::kBf16});
  }
  const bool has_rope =
      !IsFp8Attention({name}) && !sketch.fused && rng.Chance(0.04);
  sketch.fused = sketch.fused || has_rope;
  const int result = AttentionSketch(sketch, name, /*keyless=*/false).Draw();
  if (has_rope) AddRope(sketch);
  return result;
}

int AddAttention(Sketch& sketch, const std::string& name, const Dims& q,
                 const Dims& k) {
  AttentionSketch attention(sketch, name, /*keyless=*/false);
  attention.SetSizes(q, k);
  return attention.Draw();
}

int DrawKeylessFp8Attention(Sketch& sketch) {
  sketch.type = DataType::kE4m3;
  return AttentionSketch(sketch, "sdpa_fp8", /*keyless=*/true).Draw();
}

}  // namespace tensorsift::generate

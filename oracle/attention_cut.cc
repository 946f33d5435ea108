// Reduces a large attention op to one batch, one group of heads and some of
// their rows or keys, so that Eigen can compute a box of one result.

#include <algorithm>
#include <array>
#include <numeric>
#include <tuple>

#include "engine/graph/layout.h"
#include "oracle/attention_head.h"

namespace tensorsift::oracle {
namespace {

// Returns how many consecutive query heads a cut must keep together: those that
// share keys or values. With position slopes it must keep all heads, because
// the slopes depend on the number of heads.
int64_t GroupSize(const Node& node) {
  const int64_t heads = node.in[kQ]->dim[1];
  return !PositionSlopes(node).empty()
             ? heads
             : heads / std::gcd(node.in[kK]->dim[1], node.in[kV]->dim[1]);
}

// Whether `result` has separate elements for each batch, head and query row,
// rather than being summed over some of them.
bool HasElementsPerRow(const Node& node, const Tensor& result) {
  return std::equal(result.dim.begin(), result.dim.begin() + 3,
                    node.in[kQ]->dim.begin());
}

// Restricts `box`, which starts as a whole tensor, to the part that `frame`
// needs. `frame` is a box of the scores [batch, head, row, key]. `axes` names
// the axis of the scores that the tensor's rows, and then its columns, run
// along; 0 leaves them whole.
void RestrictToFrame(const Node& node, const Box& frame,
                     std::array<size_t, 2> axes, Box& box) {
  const int64_t heads = node.in[kQ]->dim[1];
  const int64_t own = box.size[1];
  box.Follow(frame, 1);
  box.Set(1, frame.first[1] * own / heads,
          (frame.end(1) * own - 1) / heads + 1);
  for (size_t axis : {2, 3}) {
    if (axes[axis - 2] != 0 && box.size[axis] > 1)
      box.CopyAxis(axis, frame, axes[axis - 2]);
  }
}

// Rewrites the cut's sequence lengths and its left and right bounds relative to
// the corner of `frame`, so that it masks the same scores as the whole op.
void ShiftMaskToFrame(const Node& node, const Box& frame, Cut& cut) {
  const int64_t queries = QueryLength(node, frame.first[0]);
  const int64_t keys = KeyLength(node, frame.first[0]);
  for (const auto& [name, length, axis] :
       {std::tuple(std::string("q_lengths"), queries, 2),
        {"kv_lengths", keys, 3}}) {
    const auto left = static_cast<double>(
        std::clamp<int64_t>(length - frame.first[axis], 0, frame.size[axis]));
    cut.values[name] = {left};
    cut.values["cu_" + name] = {0, left};
  }
  const Band band = BandOf(*node.op);
  const int64_t shift = frame.first[2] - frame.first[3] +
                        (band.from_bottom_right ? keys - queries : 0);
  cut.op.attributes.erase("diagonal");
  if (band.left != Band::kUnbounded)
    cut.op.attributes["left_bound"] = band.left - shift;
  if (band.right != Band::kUnbounded)
    cut.op.attributes["right_bound"] = band.right + shift;
}

}  // namespace

void CutAttention(const CutRequest& wanted, Cut& cut) {
  constexpr std::array<size_t, 2> kByQuery = {2, 0};
  constexpr std::array<size_t, 2> kByKey = {3, 0};
  constexpr std::array<size_t, 2> kByScore = {2, 3};
  constexpr std::array<size_t, 2> kWhole = {0, 0};
  const Node& node = wanted.node;
  const Tensor& result = *node.out[wanted.result];
  const bool backward = IsBackward(*node.op);
  if (IsRagged(result)) cut.op.attributes[kIsCutFromRagged] = true;
  cut.op.attributes[kHasIndependentDraws] =
      HasIndependentDraws(node, wanted.topology);
  const bool of_keys = backward && (wanted.result == kK || wanted.result == kV);
  if (!of_keys && !HasElementsPerRow(node, result)) return;

  const int64_t size = GroupSize(node);
  Box frame = Box::Whole(ScoresShape(node));
  const int64_t group =
      wanted.box.first[1] * (frame.size[1] / result.dim[1]) / size;
  frame.Set(0, wanted.box.first[0], wanted.box.first[0] + 1);
  frame.Set(1, group * size, (group + 1) * size);
  // The backward pass is given its softmax statistics, so it can be cut by keys
  // as well as by rows. Position slopes, block masks and MXFP8's block scales
  // depend on the absolute row and key indices, so with those all rows and keys
  // stay.
  const bool mx = IsMxFp8Attention(*node.op);
  if (PositionSlopes(node).empty() && !node.Has("block_mask") && !mx)
    frame.CopyAxis(of_keys ? 3 : 2, wanted.box, 2);

  size_t next = 0;
  for (; next < node.in.size(); ++next) {
    const bool has_keys = next == kK || next == kV;
    const bool paged =
        has_keys &&
        PageTableOf(node, static_cast<AttentionOperand>(next)) != nullptr;
    RestrictToFrame(node, frame,
                    paged || mx ? kWhole
                    : has_keys  ? kByKey
                                : kByQuery,
                    cut.operands[next]);
    if (paged) cut.operands[next].Set(0, 0, node.in[next]->dim[0]);
  }
  for (const auto& [attribute, tensor] : node.attached) {
    Box& box = cut.operands[next++];
    RestrictToFrame(node, frame,
                    attribute.ends_with("_table") || attribute == "block_mask"
                        ? kWhole
                        : kByScore,
                    box);
    if (attribute.starts_with("cu_"))
      box.Set(0, frame.first[0], frame.first[0] + 2);
  }
  for (size_t i = 0; i < cut.results.size(); ++i) {
    const bool has_keys = backward && (i == kK || i == kV);
    RestrictToFrame(node, frame,
                    i == 0     ? kByQuery
                    : has_keys ? kByKey
                               : kByScore,
                    cut.results[i]);
  }
  ShiftMaskToFrame(node, frame, cut);
}

}  // namespace tensorsift::oracle

// Draws sizes and shapes, adds tensors and ops to a sketch, and chooses the
// tensors that get an odd layout.

#include "fuzz/generate/sketch.h"

#include <algorithm>
#include <utility>

#include <absl/strings/str_cat.h>

#include "engine/graph/edits.h"
#include "fuzz/generate/common.h"
#include "fuzz/generate/variations.h"

namespace tensorsift::generate {

Sketch::Sketch(Rng& rng, bool documented)
    : type(DrawCommonType(rng)), rng_(&rng), documented_(documented) {}

int64_t DrawTileEdge(Rng& rng) {
  const int64_t tiles = rng.Between(1, 4);
  return 64 * tiles + rng.Draw<int>({{1, -1}, {3, 0}, {1, 1}});
}

Dims VectorAlong(const Dims& whole, size_t axis) {
  Dims dim(whole.size(), 1);
  dim[axis] = whole[axis];
  return dim;
}

int64_t Sketch::Size(int64_t largest) const {
  Rng& rng = *rng_;
  if (tiny) return std::min<int64_t>(largest, rng.Pick({1, 1, 2}));
  int64_t size = 0;
  const int64_t most_vectors = std::max<int64_t>(largest / 8, 1);
  const auto near_power_of_two = [&] {
    size = int64_t{1} << rng.Between(3, 8);
    size += rng.Between(-1, 1);
  };
  rng.RunOneOf({{1.5, [&] { size = 1; }},
                {3, [&] { size = rng.Between(2, 7); }},
                {3, [&] { size = 8 * rng.LogBetween(1, most_vectors); }},
                {2.5, near_power_of_two},
                {0.7, [&] { size = DrawAnySize(rng, largest); }}});
  return size <= largest ? size : rng.Between(1, largest);
}

int64_t Sketch::VectorSize(int64_t largest) const {
  const int64_t size = Size(largest);
  return largest >= vector_width ? InVectors(size) : size;
}

int64_t Sketch::InVectors(int64_t size) const {
  return rng_->Chance(vector_width > 8 || fused ? 0.9 : 0.7)
             ? std::max<int64_t>(size / vector_width, 1) * vector_width
             : size;
}

int64_t Sketch::Widened(int64_t usual, int64_t largest) const {
  return !tiny && rng_->Chance(kWholeRangeChance) ? DrawAnySize(*rng_, largest)
                                                  : usual;
}

bool Sketch::IsLopsided() const {
  return !tiny && rng_->Chance(kLopsidedChance);
}

Dims Sketch::Shape(int rank, int64_t most_elements) const {
  constexpr int64_t kLargest = 300;
  const int fastest = order(rank).back();
  if (IsLopsided()) {
    // The tensor gets more room, so that an axis can come close to 65,535.
    Dims dim = DrawLopsidedSizes(*rng_, Dims(rank, 4 * most_elements - 1),
                                 4 * most_elements);
    dim[fastest] = InVectors(dim[fastest]);
    return dim;
  }
  AxisOrder axes = RowMajor(rank);
  rng_->Shuffle(axes);
  Dims dim(rank);
  dim[fastest] = VectorSize(std::min(most_elements / 2, kLargest));
  most_elements /= dim[fastest];
  int left = rank - 1;
  for (int axis : axes) {
    if (axis == fastest) continue;
    // The limit leaves room for each remaining axis to be longer than 1.
    dim[axis] = Size(std::clamp<int64_t>(most_elements >> --left,
                                         std::min<int64_t>(most_elements, 2),
                                         kLargest));
    most_elements /= dim[axis];
  }
  return dim;
}

int Sketch::Add(char prefix, const Dims& dim, DataType element_type) {
  const auto index = static_cast<int>(graph_.tensors.size());
  graph_.tensors.push_back(
      {.name = absl::StrCat(std::string(1, prefix), index),
       .type = element_type,
       .dim = dim,
       .stride = PackedStrides(dim, order(static_cast<int>(dim.size())))});
  is_input_.push_back(prefix == 'x');
  is_read_.push_back(false);
  odd_layout_weights_.push_back(1);
  return index;
}

int Sketch::Input(const Dims& dim, std::optional<DataType> element_type) {
  return Add('x', dim, element_type.value_or(type));
}

int Sketch::Result(const Dims& dim, std::optional<DataType> element_type) {
  return Add('y', dim, element_type.value_or(type));
}

int Sketch::Apply(Op op, const std::vector<int>& in, const Dims& result) {
  const int out = Result(result);
  Connect(std::move(op), in, {out});
  return out;
}

int Sketch::ApplyPointwise(const std::string& name,
                           const std::vector<int>& in) {
  return Apply({.name = name}, in, Dims(graph_.tensors[in[0]].dim));
}

void Sketch::Connect(Op op, const std::vector<int>& in,
                     const std::vector<int>& out) {
  for (int tensor : in) {
    op.in.push_back(graph_.tensors[tensor].name);
    is_read_[tensor] = true;
  }
  for (int tensor : out) {
    op.out.push_back(graph_.tensors[tensor].name);
    is_input_[tensor] = false;
  }
  graph_.ops.push_back(std::move(op));
}

void Sketch::Reroute(int op, int from, int to) {
  std::ranges::replace(graph_.ops[op].in, graph_.tensors[from].name,
                       graph_.tensors[to].name);
  is_read_[to] = true;
}

void Sketch::MakeOdd(int tensor, const std::vector<int>& buffers) {
  Tensor& odd = graph_.tensors[tensor];
  const Dims before = odd.stride;
  MakeLayoutOdd(*rng_, odd);
  // Sometimes all tensors of the same sizes and layout get the same odd
  // strides, as views of one buffer would.
  if (!rng_->Chance(0.3) || FindOverlap(odd).kind != Overlap::Kind::kNone)
    return;
  for (int buffer : buffers) {
    Tensor& other = graph_.tensors[buffer];
    if (other.dim == odd.dim && other.stride == before)
      other.stride = odd.stride;
  }
}

Graph Sketch::Finish() {
  // Any result may be asked for, even one that a fusion's main op reads.
  if (!documented_ && !is_legacy() && rng_->Chance(kExtraOutputChance)) {
    const int tensor = rng_->Below(graph_.tensors.size());
    if (!is_input_[tensor]) graph_.tensors[tensor].output = true;
  }
  std::vector<int> buffers;
  double total = 0;
  for (int i = 0; i < std::ssize(graph_.tensors); ++i) {
    Tensor& tensor = graph_.tensors[i];
    if (!is_input_[i] && !is_read_[i]) tensor.output = true;
    if ((is_input_[i] || tensor.output) && !tensor.by_value &&
        odd_layout_weights_[i] > 0) {
      buffers.push_back(i);
      total += odd_layout_weights_[i];
    }
  }
  for (int tensor : buffers) {
    if (!documented_ &&
        rng_->Chance(odd_tensors * odd_layout_weights_[tensor] / total))
      MakeOdd(tensor, buffers);
  }
  TieLegacyTensors(graph_);
  return std::move(graph_);
}

}  // namespace tensorsift::generate

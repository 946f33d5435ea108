// Computes each output element as a sum of terms, and plants the named fault in
// the terms, the addresses or the memory around them.

#include "tests/fake/kernels.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <set>
#include <vector>

#include "engine/graph/layout.h"
#include "engine/graph/traits.h"
#include "engine/ops/conv.h"
#include "oracle/image.h"

namespace tensorsift {

namespace {

// Moves `index` to the next one in row-major order. Returns false after the
// last.
bool Advance(Dims& index, const Dims& dim) {
  for (size_t axis = dim.size(); axis-- > 0;) {
    if (++index[axis] < dim[axis]) return true;
    index[axis] = 0;
  }
  return false;
}

// Reads and writes a tensor's elements in memory, broadcasting axes of size 1.
struct View {
  Tensor tensor;
  char* memory;

  char* At(const Dims& index) const {
    int64_t offset = 0;
    for (int axis = 0; axis < tensor.rank(); ++axis)
      offset += tensor.dim[axis] == 1 ? 0 : index[axis] * tensor.stride[axis];
    return memory + offset * ElementBytes(tensor.type);
  }
  float Get(const Dims& index) const {
    uint64_t bits = 0;
    std::memcpy(&bits, At(index), ElementBytes(tensor.type));
    return static_cast<float>(oracle::Decode(bits, tensor.type));
  }
  void Set(const Dims& index, float value) const {
    const uint64_t bits = oracle::Encode(
        oracle::RoundTo(value, FormatOf(tensor.type)), tensor.type);
    std::memcpy(At(index), &bits, ElementBytes(tensor.type));
  }
};

std::vector<float> ConvTerms(const Node& node, const View& x, const View& w,
                             const Dims& at) {
  const ConvWindow window = WindowOf(node);
  const int64_t channels = w.tensor.dim[1];
  const int64_t filters_per_group =
      w.tensor.dim[0] / (x.tensor.dim[1] / channels);
  Dims taps = w.tensor.dim;
  taps[0] = 1;
  std::vector<float> terms;
  Dims tap(taps.size());
  do {
    Dims pixel = {at[0], at[1] / filters_per_group * channels + tap[1]};
    bool inside = true;
    for (size_t axis = 2; axis < taps.size(); ++axis) {
      pixel.push_back(at[axis] * window.stride[axis - 2] +
                      tap[axis] * window.dilation[axis - 2] -
                      window.padding[axis - 2]);
      inside = inside && pixel[axis] >= 0 && pixel[axis] < x.tensor.dim[axis];
    }
    Dims weight = tap;
    weight[0] = at[1];
    for (size_t axis = 2; node.op->Get("flip", false) && axis < taps.size();
         ++axis)
      weight[axis] = taps[axis] - 1 - tap[axis];
    if (inside) terms.push_back(x.Get(pixel) * w.Get(weight));
  } while (Advance(tap, taps));
  return terms;
}

// Returns the terms whose sum is the result's element at the index `at`.
std::vector<float> TermsOf(const Node& node, const std::vector<View>& in,
                           const Dims& at) {
  const std::string& op = node.op->name;
  if (op == "add") return {in[0].Get(at), in[1].Get(at)};
  if (op == "neg" || op == "identity")
    return {op == "neg" ? -in[0].Get(at) : in[0].Get(at)};
  if (op == "conv_fprop") return ConvTerms(node, in[0], in[1], at);
  std::vector<float> terms;
  if (op == "matmul") {
    Dims row = at;
    Dims column = at;
    for (int64_t k = 0; k < in[0].tensor.dim.back(); ++k) {
      row.back() = column[at.size() - 2] = k;
      terms.push_back(in[0].Get(row) * in[1].Get(column));
    }
    return terms;
  }
  Dims folded = in[0].tensor.dim;
  for (size_t axis = 0; axis < at.size(); ++axis)
    folded[axis] /= node.out[0]->dim[axis];
  Dims step(at.size());
  do {
    Dims index = at;
    for (size_t axis = 0; axis < at.size(); ++axis) index[axis] += step[axis];
    terms.push_back(in[0].Get(index));
  } while (Advance(step, folded));
  return terms;
}

// Adds the terms. "reordered", "split" and "truncating" are legitimate ways to
// round differently, which must raise no alarm.
float Sum(std::vector<float> terms, const std::string& fault) {
  if (fault == "reordered") std::ranges::sort(terms);
  const size_t parts = fault == "split" ? 7 : 1;
  float total = 0;
  for (size_t part = 0; part < parts; ++part) {
    float sum = 0;
    for (size_t i = part; i < terms.size(); i += parts) {
      const double exact = static_cast<double>(sum) + terms[i];
      sum = static_cast<float>(exact);
      if (fault == "truncating" && std::abs(sum) > std::abs(exact))
        sum = std::nextafter(sum, 0.0F);
    }
    total += sum;
  }
  return total;
}

// Imitates a kernel that ignores the strides, and takes the tensor to be packed
// with its channels first or last.
void AssumePacked(View& view) {
  Tensor& tensor = view.tensor;
  if (SpanElements(tensor) < ElementCount(tensor.dim) || tensor.rank() < 3)
    return;
  AxisOrder channels_last = {0};
  for (int axis = 2; axis < tensor.rank(); ++axis)
    channels_last.push_back(axis);
  channels_last.push_back(1);
  tensor.stride = OrderOf(tensor) == channels_last
                      ? PackedStrides(tensor.dim, channels_last)
                      : PackedStrides(tensor.dim);
}

}  // namespace

bool FakeSupports(const Topology& topology) {
  const Op& op = *topology.nodes().front().op;
  const bool known =
      std::set<std::string>{"add", "neg", "identity", "matmul", "conv_fprop"}
          .contains(op.name) ||
      op.Get<std::string>("mode", "") == "add";
  // On a large graph these loops would take so long as to look like a hang. The
  // exception is a huge neg, which tests ask for and campaigns do not draw.
  const Cost cost = CostOf(topology);
  const bool small = cost.multiplications <= 0x1p18 ||
                     (op.name == "neg" && cost.elements > 0x1p24);
  return known && small && topology.nodes().size() == 1 &&
         op.compute == DataType::kF32 &&
         std::ranges::all_of(topology.graph().tensors,
                             [](const Tensor& tensor) {
                               return Is16BitFloat(tensor.type) ||
                                      tensor.type == DataType::kF32;
                             });
}

void RunFakeKernel(const Topology& topology, const Bindings& bindings,
                   int64_t workspace_bytes, const std::string& fault) {
  const Node& node = topology.nodes().front();
  const auto view = [&](const Tensor* tensor) {
    return View{*tensor, static_cast<char*>(
                             bindings.tensors[topology.IndexOf(*tensor)])};
  };
  std::vector<View> in(node.in.size());
  std::ranges::transform(node.in, in.begin(), view);
  View out = view(node.out[0]);
  const int bytes = ElementBytes(out.tensor.type);
  if ((fault == "ignores_gaps" || fault == "gaps_and_dilation") &&
      SpanElements(out.tensor) > ElementCount(out.tensor.dim))
    out.tensor.stride = PackedStrides(out.tensor.dim, OrderOf(out.tensor));
  if (fault == "assumes_packed") {
    std::ranges::for_each(in, AssumePacked);
    AssumePacked(out);
  }
  const bool is_dilated = std::ranges::any_of(
      node.op->Get("dilation", Dims()), [](int64_t step) { return step > 1; });
  if (fault == "stuck_row") {
    in[0].memory += in[0].tensor.stride[1] * bytes;
    in[0].tensor.stride[1] = 0;
  }
  static int launches = 0;
  ++launches;

  Dims at(out.tensor.rank());
  for (int64_t left = ElementCount(out.tensor.dim); left-- > 0;
       Advance(at, out.tensor.dim)) {
    const std::string here = left == 0 ? fault : "";
    std::vector<float> terms = TermsOf(node, in, at);
    if (here == "dropped_term") terms.pop_back();
    if (here == "wrong_element" || (fault == "gaps_and_dilation" && is_dilated))
      terms.push_back(1);
    if (here == "nan") terms.push_back(NAN);
    if (here != "unwritten" &&
        !(fault == "unwritten_inside" && left == 1234567))
      out.Set(at,
              Sum(terms, fault == "varies" && launches % 2 == 0 ? "reordered"
                                                                : fault));
  }
  if (fault == "gap_write")
    std::memset(out.memory + out.tensor.dim.back() * bytes, 0, bytes);
  if (fault == "changed_input")
    in[0].memory[0] = static_cast<char>(in[0].memory[0] ^ 1);
  if (fault == "red_zone_write") out.memory[SpanBytes(out.tensor)] = 0;
  if (fault == "workspace_overrun")
    static_cast<char*>(bindings.workspace)[workspace_bytes] = 0;
}

}  // namespace tensorsift

// Tells a graph's parameters from its data, and converts between the layouts of
// buffers and lists of values.

#include "fuzz/import/call_buffers.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <tuple>

#include "engine/graph/edits.h"
#include "engine/graph/layout.h"
#include "engine/graph/topology.h"
#include "engine/graph/validator.h"
#include "oracle/encoding.h"
#include "oracle/random.h"

namespace tensorsift::importer {

namespace {

using BufferRole = recorder::Buffer::Role;

// Whether the input says how to compute, and is not data: a scalar, lengths,
// offsets, a page table or a block mask.
bool IsParameter(const Graph& graph, const Tensor& input) {
  constexpr int64_t kMostBytes = 1 << 20;
  const bool is_block_mask = std::ranges::any_of(graph.ops, [&](const Op& op) {
    return op.Get<std::string>("block_mask", "") == input.name;
  });
  return judge::FitsValuesFile(input) && SpanBytes(input) <= kMostBytes &&
         (ElementCount(input.dim) == 1 || input.type == DataType::kI32 ||
          input.type == DataType::kI64 || is_block_mask);
}

// Returns how the recorder's kernel finds the elements that are not finite.
recorder::Walk WalkOf(const Tensor& tensor, bool may_be_minus_infinity) {
  const NumberFormat& format = FormatOf(tensor.type);
  if (!format.has_nan()) return {};
  recorder::Walk walk{ElementCount(tensor.dim), ElementBytes(tensor.type)};
  const uint64_t sign = uint64_t{1} << (format.storage_bits - 1);
  walk.non_finite_bits = format.has_infinity ? oracle::Encode(HUGE_VAL, format)
                         : format.lowest < 0 ? sign - 1
                                             : 2 * sign - 1;
  if (may_be_minus_infinity && format.has_infinity)
    walk.harmless_bits = walk.non_finite_bits | sign;
  std::multimap<int64_t, int64_t> sizes_by_stride;
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    if (tensor.dim[axis] > 1)
      sizes_by_stride.emplace(tensor.stride[axis], tensor.dim[axis]);
  }
  // Axes that continue each other in memory are walked as one.
  size_t axes = 0;
  for (const auto& [stride, size] : sizes_by_stride) {
    if (axes > 0 && stride == walk.strides[axes - 1] * walk.sizes[axes - 1]) {
      walk.sizes[axes - 1] *= size;
    } else if (axes == walk.sizes.size()) {
      return {};
    } else {
      walk.sizes[axes] = size;
      walk.strides[axes++] = stride;
    }
  }
  return walk;
}

// Returns the elements of a buffer, packed in row-major order.
std::string PackElements(const Tensor& layout, absl::string_view buffer) {
  const size_t width = ElementBytes(layout.type);
  std::string packed(ElementCount(layout.dim) * width, '\0');
  Dims index(layout.rank());
  size_t from = 0;
  for (size_t to = 0; to < packed.size(); to += width) {
    if (from + width <= buffer.size())
      std::memcpy(&packed[to], &buffer[from], width);
    for (int axis = layout.rank() - 1; axis >= 0; --axis) {
      from += layout.stride[axis] * width;
      if (++index[axis] < layout.dim[axis]) break;
      from -= std::exchange(index[axis], 0) * layout.stride[axis] * width;
    }
  }
  return packed;
}

uint64_t BitsAt(const std::string& packed, size_t position, size_t width) {
  uint64_t bits = 0;
  std::memcpy(&bits, &packed[position * width], width);
  return bits;
}

std::vector<double> ValuesIn(const Tensor& layout, absl::string_view buffer) {
  const std::string packed = PackElements(layout, buffer);
  std::vector<double> values(ElementCount(layout.dim));
  for (size_t i = 0; i < values.size(); ++i)
    values[i] = oracle::Decode(BitsAt(packed, i, ElementBytes(layout.type)),
                               layout.type);
  return values;
}

std::optional<int64_t> FirstNonFinite(const std::string& packed,
                                      const recorder::Walk& walk) {
  for (int64_t i = 0; i < walk.elements; ++i) {
    if (walk.IsNonFinite(BitsAt(packed, i, walk.element_bytes))) return i;
  }
  return std::nullopt;
}

Tensor ListOfIntegers(const char* name, int64_t count) {
  return {name, DataType::kI32, {count}, {1}};
}

int64_t SumOf(const Dims& list) {
  return std::reduce(list.begin(), list.end());
}

}  // namespace

void GenerateLabels(Graph& graph) {
  for (Op& op : graph.ops) {
    if (op.name != "ctc_loss") continue;
    const int64_t kinds = FindTensor(graph, op.in[0])->dim.back() - 1;
    oracle::SplitMix random(0);
    Dims labels;
    int64_t label = 0;
    for (int64_t i = SumOf(op.Get("label_lengths", Dims())); i > 0; --i) {
      if (kinds > 1) label = (label + 1 + random.Below(kinds - 1)) % kinds;
      labels.push_back(label + 1);
    }
    op.attributes["labels"] = labels;
  }
}

CallBuffers::CallBuffers(Imported imported, Values values)
    : imported_(std::move(imported)) {
  AddParameters();
  for (size_t op = 0; op < imported_.graph.ops.size(); ++op) {
    if (imported_.graph.ops[op].name == "ctc_loss")
      AddCtcLists(op, values != Values::kNone);
  }
  if (values != Values::kNone) AddTensors(values);
  // The names put a CTC loss's label_lengths last among its lengths.
  std::ranges::sort(entries_, {}, [](const Entry& entry) {
    return std::tie(entry.buffer.role, entry.layout.name);
  });
}

bool CallBuffers::Add(BufferRole role, const Tensor& layout,
                      std::optional<size_t> op) {
  const auto source = imported_.sources.find(layout.name);
  if (source == imported_.sources.end()) return false;
  entries_.push_back({{.role = role,
                       .source = source->second,
                       .bytes = static_cast<uint64_t>(SpanBytes(layout))},
                      layout,
                      op});
  return true;
}

void CallBuffers::AddParameters() {
  const Graph& graph = imported_.graph;
  // A legacy call's scalars are in its record.
  if (graph.api == Api::kLegacy) return;
  const Topology topology(graph);
  for (const Tensor* input : topology.TensorsWith(Role::kInput)) {
    // The log has the value of a scalar that is fixed in the graph.
    if (!IsParameter(graph, *input) ||
        (input->by_value && !input->values.empty()))
      continue;
    has_all_parameters_ &=
        Add(input->by_value               ? BufferRole::kHostParameter
            : HoldsLengths(graph, *input) ? BufferRole::kLengths
                                          : BufferRole::kParameter,
            *input);
  }
  for (const auto& [op, name, type, uid] : imported_.scalar_attributes)
    entries_.push_back({{.role = BufferRole::kHostParameter,
                         .source = uid,
                         .bytes = static_cast<uint64_t>(ElementBytes(type))},
                        {name, type, {1}, {1}},
                        op});
}

void CallBuffers::AddCtcLists(size_t op, bool with_labels) {
  const Dims& scores =
      FindTensor(imported_.graph, imported_.graph.ops[op].in[0])->dim;
  for (const char* name : {"input_lengths", "label_lengths"})
    has_all_parameters_ &=
        Add(BufferRole::kLengths, ListOfIntegers(name, scores[1]), op);
  if (with_labels && has_all_parameters_)
    Add(BufferRole::kLabels, ListOfIntegers("labels", scores[0] * scores[1]),
        op);
}

void CallBuffers::AddTensors(Values values) {
  const Topology topology(imported_.graph);
  const size_t parameters = entries_.size();
  const auto add = [&](BufferRole role, const Tensor& tensor) {
    if (!judge::FitsValuesFile(tensor) || !Add(role, tensor)) return false;
    // Minus infinity masks a score of attention or of a CTC loss.
    const std::string& op = imported_.graph.ops.front().name;
    const bool masks = op == "ctc_loss"
                           ? !tensor.output
                           : op.starts_with("sdpa") && tensor.name == "bias";
    entries_.back().buffer.walk =
        WalkOf(tensor, masks || tensor.name == "stats");
    entries_.back().buffer.is_overwritten =
        !tensor.output && topology.IsOverwritten(tensor);
    return true;
  };
  bool has_all_inputs = has_all_parameters_;
  for (const Tensor* input : topology.TensorsWith(Role::kInput)) {
    const bool is_parameter =
        input->by_value || (imported_.graph.api != Api::kLegacy &&
                            IsParameter(imported_.graph, *input));
    if (!is_parameter)
      has_all_inputs &= add(values == Values::kAll ? BufferRole::kInputToKeep
                                                   : BufferRole::kInput,
                            *input);
  }
  if (!has_all_inputs)
    shortfall_ =
        absl::StrCat("some inputs of ", imported_.graph.ops.back().name,
                     " cannot be read, so ",
                     values == Values::kAll ? "they are generated"
                                            : "it was not watched for NaN");
  if (values == Values::kAll) return;
  if (!has_all_inputs) return entries_.resize(parameters);
  for (const Tensor* output : topology.TensorsWith(Role::kOutput)) {
    // Attention leaves the statistics of padded rows unwritten.
    if (output->name != "stats") add(BufferRole::kOutput, *output);
  }
}

std::vector<recorder::Buffer> CallBuffers::List() const {
  std::vector<recorder::Buffer> list;
  list.reserve(entries_.size());
  for (const Entry& entry : entries_) list.push_back(entry.buffer);
  return list;
}

std::vector<absl::string_view> CallBuffers::Split(
    absl::string_view bytes) const {
  std::vector<absl::string_view> parts;
  for (const Entry& entry : entries_) {
    if (entry.buffer.role == BufferRole::kOutput) break;
    uint64_t size = entry.buffer.bytes;
    if (entry.buffer.role == BufferRole::kLabels) {
      uint64_t labels = 0;
      for (const double length :
           ValuesIn(entries_[parts.size() - 1].layout, parts.back()))
        labels += static_cast<uint64_t>(std::max(length, 0.0));
      size = std::min(size, labels * sizeof(int32_t));
    }
    parts.push_back(bytes.substr(0, size));
    bytes.remove_prefix(parts.back().size());
  }
  parts.push_back(bytes);
  return parts;
}

ParameterSummary CallBuffers::Summarize(absl::string_view bytes) const {
  const std::vector<absl::string_view> parts = Split(bytes);
  ParameterSummary summary{.least_length = INT64_MAX};
  for (size_t i = 0; i + 1 < parts.size(); ++i) {
    const auto& [buffer, layout, op] = entries_[i];
    if (buffer.role == BufferRole::kHostParameter && IsFloat(layout.type))
      absl::StrAppend(&summary.scalars, parts[i]);
    if (buffer.role != BufferRole::kLengths) continue;
    std::vector<double> lengths = ValuesIn(layout, parts[i]);
    if (layout.name.starts_with("cu_")) {
      std::adjacent_difference(lengths.begin(), lengths.end(), lengths.begin());
      lengths.erase(lengths.begin());
    }
    for (const double length : lengths) {
      const auto clamped =
          static_cast<int64_t>(std::clamp(length, -1.0, 0x1p31));
      summary.least_length = std::min(summary.least_length, clamped);
      summary.total_length += clamped;
    }
  }
  return summary;
}

Imported CallBuffers::WithParameters(absl::string_view bytes) const {
  Imported observed = imported_;
  Graph& graph = observed.graph;
  const std::vector<absl::string_view> parts = Split(bytes);
  bool has_labels = false;
  for (size_t i = 0; i + 1 < parts.size(); ++i) {
    const auto& [buffer, layout, op] = entries_[i];
    if (buffer.role > BufferRole::kLabels || parts[i].empty()) continue;
    std::vector<double> values = ValuesIn(layout, parts[i]);
    if (!std::ranges::all_of(values, [&](double value) {
          return IsFloat(layout.type) ||
                 std::abs(value) <= FormatOf(layout.type).highest;
        })) {
      observed.assumed.insert(
          absl::StrCat("'", layout.name,
                       "' is generated, because the program's value is too "
                       "large for a case"));
    } else if (!op) {
      FindTensor(graph, layout.name)->values = std::move(values);
    } else if (buffer.role == BufferRole::kHostParameter) {
      graph.ops[*op].attributes[layout.name] = values.front();
    } else {
      values.resize(parts[i].size() / sizeof(int32_t));
      graph.ops[*op].attributes[layout.name] =
          Dims(values.begin(), values.end());
      has_labels = has_labels || buffer.role == BufferRole::kLabels;
    }
  }
  if (!has_labels) GenerateLabels(graph);
  if (const MaybeViolation violation = FindViolation(graph)) {
    observed = imported_;
    observed.assumed.insert(
        absl::StrCat("the program's lengths and scalars are replaced, because "
                     "they break the rule ",
                     violation->ToString()));
  } else if (has_all_parameters_) {
    observed.assumed_values.clear();
  }
  return observed;
}

CallTensors CallBuffers::TensorsIn(absl::string_view bytes,
                                   std::optional<size_t> output) const {
  const std::vector<absl::string_view> parts = Split(bytes);
  CallTensors tensors;
  for (size_t i = 0; i + 1 < parts.size(); ++i) {
    const auto& [buffer, layout, op] = entries_[i];
    if (buffer.role <= BufferRole::kLabels) {
      tensors.has_non_finite_input |=
          FirstNonFinite(PackElements(layout, parts[i]), WalkOf(layout, false))
              .has_value();
      continue;
    }
    tensors.inputs.push_back({&layout, PackElements(layout, parts[i])});
    tensors.has_non_finite_input |=
        output && FirstNonFinite(tensors.inputs.back().bytes, buffer.walk);
  }
  if (!output || *output >= entries_.size()) return tensors;
  const Entry& result = entries_[*output];
  if (const std::optional<int64_t> position = FirstNonFinite(
          PackElements(result.layout, parts.back()), result.buffer.walk))
    tensors.non_finite = {result.layout.name, *position};
  return tensors;
}

}  // namespace tensorsift::importer

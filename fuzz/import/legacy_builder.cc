// Turns logged descriptors into tensors, scaling factors into ops, and equal
// addresses into outputs that overwrite an input.

#include "fuzz/import/legacy_builder.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "engine/graph/layout.h"
#include "engine/graph/validator.h"
#include "engine/legacy/match.h"
#include "fuzz/import/logged_op.h"

namespace tensorsift::importer {

bool LegacyBuilder::Read(const LoggedCall& call, absl::string_view buffers) {
  call_ = &call;
  buffers_.clear();
  const std::vector<std::string> names = absl::StrSplit(buffers, ' ');
  if (names.size() != call.buffers().size()) return false;
  for (size_t i = 0; i < names.size(); ++i) {
    if (names[i] != "-") buffers_[names[i]] = call.buffers()[i];
  }
  return true;
}

std::string LegacyBuilder::Text(const std::string& key) {
  std::string text = call_->Value(key);
  Require(!text.empty(), "the log lacks its ", key);
  return text;
}

std::string LegacyBuilder::Choice(const std::string& key,
                                  absl::string_view prefix) {
  return absl::AsciiStrToLower(absl::StripPrefix(Text(key), prefix));
}

int64_t LegacyBuilder::Integer(const std::string& key) {
  int32_t value = 0;
  Require(absl::SimpleAtoi(Text(key), &value), "its ", key, " is no integer");
  return value;
}

double LegacyBuilder::Real(const std::string& key) {
  double value = 0;
  const bool is_number = absl::SimpleAtod(Text(key), &value);
  Require(is_number && std::isfinite(value), "its ", key,
          " is no finite number");
  return value;
}

Dims LegacyBuilder::List(const std::string& key, size_t size) {
  const std::string text = Text(key);
  absl::string_view entries = text;
  bool is_list =
      absl::ConsumePrefix(&entries, "[") && absl::ConsumeSuffix(&entries, "]");
  Dims list;
  for (const absl::string_view entry : absl::StrSplit(entries, ',')) {
    int32_t value = 0;
    is_list = is_list && absl::SimpleAtoi(entry, &value);
    list.push_back(value);
  }
  Require(is_list, "its ", key, " is no list of integers");
  if (size == 0) return list;
  Require(list.size() == size, "its ", key, " needs ", size, " entries");
  list.resize(size);
  return list;
}

DataType LegacyBuilder::Type(const std::string& key) {
  const absl::StatusOr<DataType> type = ReadLoggedType(Text(key));
  Require(type.ok(), type.status().message());
  return type.value_or(DataType::kF32);
}

uint64_t LegacyBuilder::AddressOf(const std::string& buffer) const {
  return buffers_.contains(buffer) ? buffers_.at(buffer).address : 0;
}

std::string LegacyBuilder::DescriptorOf(const std::string& buffer) const {
  return buffers_.contains(buffer) ? buffers_.at(buffer).descriptor : "";
}

Tensor LegacyBuilder::Packed(const std::string& buffer, DataType type,
                             const Dims& dim) {
  Tensor tensor{buffer, type, dim, PackedStrides(dim)};
  const uint64_t address = AddressOf(buffer) | kDefaultAlignment;
  tensor.alignment = int64_t{1} << std::countr_zero(address);
  return tensor;
}

Tensor LegacyBuilder::Described(const std::string& buffer) {
  const std::string field = DescriptorOf(buffer) + ".";
  const DataType type = Type(field + "dataType");
  Tensor tensor = Packed(buffer, type, List(field + "dimA"));
  const std::string format = call_->Value(field + "format");
  const std::string vector = call_->Value(field + "vect");
  Require(
      format != "CUDNN_TENSOR_NCHW_VECT_C" && (vector.empty() || vector == "0"),
      "no legacy case has a vectorized tensor");
  if (format.empty()) {
    tensor.stride = List(field + "strideA", tensor.dim.size());
  } else if (format == "CUDNN_TENSOR_NHWC" && tensor.rank() > 2) {
    tensor.stride = PackedStrides(tensor.dim, ChannelsLast(tensor.rank()));
  }
  return tensor;
}

std::string LegacyBuilder::Input(Tensor tensor) {
  return imported_.graph.tensors.emplace_back(std::move(tensor)).name;
}

std::string LegacyBuilder::Output(Tensor tensor) {
  tensor.output = true;
  for (const auto& [name, buffer] : buffers_) {
    if (name == tensor.name || !Has(tensor.name) ||
        buffer.address != AddressOf(tensor.name) ||
        std::ranges::count(in_place_, tensor.name) > 0)
      continue;
    if (tensor.overwrites.empty()) {
      tensor.overwrites = name;
      in_place_.push_back(tensor.name);
    } else {
      Assume(absl::StrCat("'", name, "' has a buffer apart from '", tensor.name,
                          "', though the program gave both the same one"));
    }
  }
  return Input(std::move(tensor));
}

std::string LegacyBuilder::Virtual(const std::string& name,
                                   const Tensor& like) {
  return Input({name, like.type, like.dim, PackedStrides(like.dim)});
}

std::string LegacyBuilder::Scalar(const std::string& name, double value,
                                  const Tensor& operand) {
  const Dims ones(operand.rank(), 1);
  return Input({.name = name,
                .type = legacy::ComputeTypeFor(operand),
                .dim = ones,
                .stride = ones,
                .by_value = true,
                .values = {value}});
}

DataType LegacyBuilder::ComputeTypeOf(const std::string& operand) const {
  const std::vector<Tensor>& tensors = imported_.graph.tensors;
  const auto tensor = std::ranges::find(tensors, operand, &Tensor::name);
  return compute_.value_or(tensor == tensors.end()
                               ? DataType::kF32
                               : legacy::ComputeTypeFor(*tensor));
}

void LegacyBuilder::AddOp(Op op) {
  op.compute = ComputeTypeOf(op.in.front());
  imported_.graph.ops.push_back(std::move(op));
}

Op& LegacyBuilder::OpNamed(const std::string& name) {
  return *std::ranges::find(imported_.graph.ops, name, &Op::name);
}

void LegacyBuilder::AddFusedOp(const char* op, std::vector<std::string> in,
                               const std::string& out) {
  // A call that sums integers still scales the result in f32.
  const DataType compute = ComputeTypeOf(in.front());
  fused_ops_.push_back(
      {op, std::move(in), {out}, IsFloat(compute) ? compute : DataType::kF32});
}

void LegacyBuilder::Multiply(const Tensor& operand, const std::string& factor,
                             const std::string& product) {
  const double value = Real(factor);
  Require(value != 0, "its ", factor,
          " is 0 to the six decimals that the log has, and a case cannot scale "
          "by 0");
  AddFusedOp("mul",
             {operand.name, Scalar(operand.name + "_factor", value, operand)},
             product);
}

std::string LegacyBuilder::Scaled(const Tensor& operand,
                                  const std::string& factor,
                                  const Tensor& result) {
  if (Real(factor) == 1) return operand.name;
  Tensor like = operand;
  like.type = result.type;
  std::string product = Virtual("scaled_" + operand.name, like);
  Multiply(operand, factor, product);
  return product;
}

void LegacyBuilder::AddEarlierContents(const std::string& term, Tensor output,
                                       const std::string& beta) {
  Tensor earlier = output;
  earlier.name = "old_" + output.name;
  output.overwrites = Input(earlier);
  AddFusedOp("add", {term, Scaled(earlier, beta, output)}, Output(output));
}

std::string LegacyBuilder::Blended(const Tensor& output, FactorNames factors) {
  const bool scales = factors.alpha != nullptr && Real(factors.alpha) != 1;
  const bool adds = Real(factors.beta) != 0;
  if (!scales && !adds) return Output(output);
  Tensor result = output;
  result.name = Virtual("new_" + output.name, output);
  if (adds) {
    AddEarlierContents(
        scales ? Scaled(result, factors.alpha, output) : result.name, output,
        factors.beta);
  } else {
    Multiply(result, factors.alpha, Output(output));
  }
  return result.name;
}

absl::StatusOr<Imported> LegacyBuilder::Finish() {
  if (!failure_.empty()) return CannotImport(failure_);
  Graph& graph = imported_.graph;
  graph.ops.insert(graph.ops.end(), fused_ops_.begin(), fused_ops_.end());
  // The buffers of a series' earlier calls may have been freed since.
  for (const auto& [name, buffer] : buffers_) {
    if (buffer.address != 0) imported_.sources[name] = buffer.address;
  }
  for (const Tensor& tensor : graph.tensors) {
    if (tensor.overwrites.empty()) continue;
    if (const uint64_t address =
            std::max(AddressOf(tensor.name), AddressOf(tensor.overwrites)))
      imported_.sources[tensor.name] = imported_.sources[tensor.overwrites] =
          address;
  }
  MaybeViolation violation = FindViolation(graph);
  for (const std::string& name : in_place_) {
    if (!violation) break;
    std::ranges::find(graph.tensors, name, &Tensor::name)->overwrites.clear();
    Assume(absl::StrCat("'", name,
                        "' has a buffer of its own, though the program "
                        "computed it in place"));
    violation = FindViolation(graph);
  }
  if (violation)
    return CannotImport("as logged, the graph is invalid: ",
                        violation->ToString());
  return imported_;
}

}  // namespace tensorsift::importer

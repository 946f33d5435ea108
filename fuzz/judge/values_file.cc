// Implements the safetensors format: the length of a JSON header, that header,
// and then the bytes of the tensors.

#include "fuzz/judge/values_file.h"

#include <algorithm>
#include <cstring>
#include <fstream>
#include <map>

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <nlohmann/json.hpp>

#include "engine/graph/layout.h"
#include "engine/graph/status_macros.h"
#include "oracle/encoding.h"

namespace tensorsift::judge {

namespace {

constexpr const char* kMetadata = "__metadata__";

// Returns the name that safetensors has for the type, or null.
const char* SafetensorsName(DataType type) {
  using enum DataType;
  static const auto* const kNames = new std::map<DataType, const char*>{
      {kF16, "F16"},      {kBf16, "BF16"},    {kF32, "F32"},      {kF64, "F64"},
      {kE4m3, "F8_E4M3"}, {kE5m2, "F8_E5M2"}, {kE8m0, "F8_E8M0"}, {kI8, "I8"},
      {kU8, "U8"},        {kI32, "I32"},      {kI64, "I64"}};
  return kNames->contains(type) ? kNames->at(type) : nullptr;
}

// A values file whose header has been checked against a graph.
class ValuesFile {
 public:
  explicit ValuesFile(const std::string& path)
      : path_(path), stream_(path, std::ios::binary | std::ios::ate) {}

  absl::Status Open(const Graph& graph) {
    constexpr uint64_t kLongestHeader = 100 << 20;
    if (!stream_) return Bad(std::generic_category().message(errno));
    size_ = stream_.tellg();
    uint64_t length = 0;
    stream_.seekg(0).read(reinterpret_cast<char*>(&length), sizeof(length));
    if (!stream_ || length > kLongestHeader)
      return Bad("it is not a safetensors file");
    std::string text(length, ' ');
    if (!stream_.read(text.data(), std::ssize(text)))
      return Bad("it is cut short");
    start_ = stream_.tellg();
    try {
      const nlohmann::json header = nlohmann::json::parse(text);
      for (const auto& [name, entry] : header.items())
        TS_RETURN_IF_ERROR(name == kMetadata ? TakeMetadata(graph, entry)
                                             : TakeEntry(graph, name, entry));
    } catch (const nlohmann::json::exception&) {
      return Bad("its header is not that of a safetensors file");
    }
    return absl::OkStatus();
  }

  const std::optional<NonFiniteElement>& non_finite() const {
    return non_finite_;
  }

  // Sets the tensor's values, if the file has them.
  absl::Status ReadInto(Tensor& tensor) {
    if (!offsets_.contains(tensor.name)) return absl::OkStatus();
    const size_t width = ElementBytes(tensor.type);
    tensor.values.resize(ElementCount(tensor.dim));
    std::string bytes(tensor.values.size() * width, '\0');
    if (!stream_.seekg(start_ + offsets_.at(tensor.name))
             .read(bytes.data(), std::ssize(bytes)))
      return Bad("it is cut short");
    const NumberFormat& format = FormatOf(tensor.type);
    for (size_t i = 0; i < tensor.values.size(); ++i) {
      uint64_t bits = 0;
      std::memcpy(&bits, &bytes[i * width], width);
      tensor.values[i] = oracle::Decode(bits, format);
    }
    return absl::OkStatus();
  }

 private:
  absl::Status Bad(const auto&... why) const {
    return absl::InvalidArgumentError(
        absl::StrCat("the values in ", path_, " cannot be used: ", why...));
  }

  absl::Status TakeEntry(const Graph& graph, const std::string& name,
                         const nlohmann::json& entry) {
    const auto tensor = std::ranges::find(graph.tensors, name, &Tensor::name);
    if (tensor == graph.tensors.end() || tensor->output ||
        !FitsValuesFile(*tensor))
      return Bad("the case has no input '", name, "' that can take them");
    if (entry.at("dtype") != SafetensorsName(tensor->type) ||
        entry.at("shape") != tensor->dim)
      return Bad("'", name, "' has another type or shape in the case");
    const int64_t begin = entry.at("data_offsets").at(0);
    const int64_t end = entry.at("data_offsets").at(1);
    if (begin < 0 || end < begin || end > size_ - start_ ||
        end - begin != ElementCount({ElementCount(tensor->dim),
                                     ElementBytes(tensor->type)}))
      return Bad("it is cut short, or has the wrong size for '", name, "'");
    offsets_[name] = begin;
    return absl::OkStatus();
  }

  absl::Status TakeMetadata(const Graph& graph, const nlohmann::json& entry) {
    if (!entry.contains("non_finite_tensor")) return absl::OkStatus();
    NonFiniteElement element{entry.at("non_finite_tensor")};
    const auto tensor =
        std::ranges::find(graph.tensors, element.tensor, &Tensor::name);
    if (tensor == graph.tensors.end() || !tensor->output ||
        !absl::SimpleAtoi(entry.at("non_finite_position").get<std::string>(),
                          &element.position) ||
        element.position < 0 || element.position >= ElementCount(tensor->dim))
      return Bad("it names an element that no output of the case has");
    non_finite_ = element;
    return absl::OkStatus();
  }

  std::string path_;
  std::ifstream stream_;
  int64_t size_ = 0;                        // Of the whole file, in bytes.
  int64_t start_ = 0;                       // Where the tensors' bytes begin.
  std::map<std::string, int64_t> offsets_;  // From `start_`, by tensor.
  std::optional<NonFiniteElement> non_finite_;
};

}  // namespace

bool FitsValuesFile(const Tensor& tensor) {
  return SafetensorsName(tensor.type) != nullptr &&
         tensor.ragged_offset.empty() && tensor.vector_count == 1 &&
         tensor.reordering == Reordering::kNone;
}

absl::Status WriteValuesFile(
    const std::string& path, const std::vector<KeptTensor>& tensors,
    const std::optional<NonFiniteElement>& non_finite) {
  nlohmann::json header = nlohmann::json::object();
  size_t offset = 0;
  for (const auto& [tensor, bytes] : tensors) {
    header[tensor->name] = {{"dtype", SafetensorsName(tensor->type)},
                            {"shape", tensor->dim},
                            {"data_offsets", {offset, offset + bytes.size()}}};
    offset += bytes.size();
  }
  if (non_finite)
    header[kMetadata] = {
        {"non_finite_tensor", non_finite->tensor},
        {"non_finite_position", absl::StrCat(non_finite->position)}};
  std::string text = header.dump();
  // The padding aligns the tensors, for readers that map the file.
  text.resize((text.size() + 7) / 8 * 8, ' ');
  const uint64_t length = text.size();
  std::ofstream stream(path, std::ios::binary);
  stream.write(reinterpret_cast<const char*>(&length), sizeof(length)) << text;
  for (const KeptTensor& kept : tensors) stream << kept.bytes;
  if (stream.flush()) return absl::OkStatus();
  return absl::InternalError(absl::StrCat(
      "could not write ", path, ": ", std::generic_category().message(errno)));
}

absl::StatusOr<std::optional<NonFiniteElement>> CheckValuesFile(
    const Case& test_case) {
  if (test_case.data.values_file.empty()) return std::nullopt;
  ValuesFile file(test_case.data.values_file);
  TS_RETURN_IF_ERROR(file.Open(test_case.graph));
  return file.non_finite();
}

absl::Status ListValuesOfFile(Case& test_case) {
  if (test_case.data.values_file.empty()) return absl::OkStatus();
  ValuesFile file(test_case.data.values_file);
  TS_RETURN_IF_ERROR(file.Open(test_case.graph));
  for (Tensor& tensor : test_case.graph.tensors)
    TS_RETURN_IF_ERROR(file.ReadInto(tensor));
  test_case.data.values_file.clear();
  return absl::OkStatus();
}

}  // namespace tensorsift::judge

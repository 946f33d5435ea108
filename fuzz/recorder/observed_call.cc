// Decides when each buffer of a call is read, so that the program seldom waits.

#include "fuzz/recorder/observed_call.h"

#include <algorithm>
#include <cstring>
#include <mutex>
#include <optional>
#include <set>

#include "fuzz/recorder/link.h"

namespace tensorsift::recorder {

namespace {

using Role = Buffer::Role;

int64_t SumOfIntegers(const std::string& bytes) {
  int64_t sum = 0;
  for (size_t at = 0; at + sizeof(int32_t) <= bytes.size();
       at += sizeof(int32_t)) {
    int32_t value = 0;
    std::memcpy(&value, &bytes[at], sizeof(value));
    sum += std::max(value, 0);
  }
  return sum;
}

void ReportUnreadable() {
  Send(
      {Kind::kAssumed},
      {"CUDA did not let some buffers be read, so their values are generated"});
}

}  // namespace

bool ObservedCall::Has(Role role) const {
  return std::ranges::any_of(buffers_, [&](const PlacedBuffer& placed) {
    return placed.buffer.role == role;
  });
}

std::vector<size_t> ObservedCall::IndicesUpTo(Role last) const {
  std::vector<size_t> indices;
  for (size_t i = 0; i < buffers_.size(); ++i) {
    if (buffers_[i].buffer.role <= last) indices.push_back(i);
  }
  return indices;
}

const std::string* ObservedCall::BytesOf(size_t index) {
  if (!bytes_.contains(index)) {
    Buffer& buffer = buffers_[index].buffer;
    if (buffer.role == Role::kLabels)
      buffer.bytes = std::min<uint64_t>(
          buffer.bytes, SumOfIntegers(bytes_[index - 1]) * sizeof(int32_t));
    std::optional<std::string> bytes = stream_.Read(buffers_[index]);
    if (!bytes) return nullptr;
    bytes_[index] = *std::move(bytes);
  }
  return &bytes_[index];
}

void ObservedCall::SendBuffers(Header header,
                               const std::vector<size_t>& indices) {
  std::vector<std::string_view> parts;
  for (const size_t index : indices) {
    const std::string* bytes = BytesOf(index);
    if (bytes == nullptr) return ReportUnreadable();
    parts.emplace_back(*bytes);
  }
  Send(header, parts);
}

void ObservedCall::ReadBeforeLaunch() {
  for (size_t i = 0; i < buffers_.size() && stream_.capture() == 0; ++i) {
    const Buffer& buffer = buffers_[i].buffer;
    if (buffer.role <= Role::kLabels || buffer.is_overwritten) BytesOf(i);
  }
}

void ObservedCall::SendParameters(bool is_first) {
  const std::vector<size_t> indices = IndicesUpTo(Role::kLengths);
  if (indices.empty()) return;
  if (!bytes_.empty() || (!Has(Role::kParameter) && !Has(Role::kLengths))) {
    SendBuffers({Kind::kParameters, call_}, indices);
  } else if (is_first || Has(Role::kLengths) || stream_.capture() != 0) {
    std::vector<PlacedBuffer> parameters;
    parameters.reserve(indices.size());
    for (const size_t index : indices) parameters.push_back(buffers_[index]);
    stream_.SendParametersLater(call_, parameters);
  }
}

void ObservedCall::SendTensors() {
  if (!Has(Role::kInputToKeep) && !Has(Role::kOutput)) return;
  if (stream_.capture() != 0)
    return Send({Kind::kAssumed},
                {"the tensors of calls inside CUDA graphs were not looked at"});
  std::vector<size_t> indices = IndicesUpTo(Role::kInput);
  if (Has(Role::kInputToKeep))
    return SendBuffers({Kind::kTensors, call_}, indices);
  const std::optional<size_t> output =
      stream_.FindNonFinite(buffers_, Role::kOutput);
  if (output == buffers_.size()) return;
  const std::optional<size_t> input =
      stream_.FindNonFinite(buffers_, Role::kInput);
  if (!output || !input) return ReportUnreadable();
  if (*input < buffers_.size()) return Send({Kind::kGotNonFinite, call_});
  // A plan that overflows in every step is not worth a copy of its tensors each
  // time.
  static std::mutex mutex;
  static auto* const kSentCalls = new std::set<uint64_t>;
  if (const std::scoped_lock lock(mutex); !kSentCalls->insert(call_).second)
    return;
  indices.push_back(*output);
  SendBuffers({.kind = Kind::kTensors, .call = call_, .number = *output + 1},
              indices);
}

}  // namespace tensorsift::recorder

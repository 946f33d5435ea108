// Reads the indented lines in which cuDNN logs a call's arguments.

#include "fuzz/import/legacy_call.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>

#include "fuzz/import/log_line.h"

namespace tensorsift::importer {

void LoggedCall::TakeField(absl::string_view line) {
  // cuDNN cuts its records off at half of this size.
  constexpr size_t kLongestRecord = 128 << 10;
  if (bytes_ + line.size() > kLongestRecord) return;
  bytes_ += line.size();
  const absl::string_view field = absl::StripLeadingAsciiWhitespace(line);
  const size_t depth = line.size() - field.size();
  std::string key(field.substr(0, field.find(':')));
  if (depth <= argument_depth_.value_or(depth)) {
    argument_depth_ = argument_depth_.value_or(depth);
    last_argument_ = key;
    for (const char* type :
         {"=cudnnTensorDescriptor_t", "=cudnnFilterDescriptor_t",
          "=cudnnRNNDataDescriptor_t"}) {
      if (absl::StrContains(field, type)) last_descriptor_ = key;
    }
  } else if (last_argument_ == "handle") {
    return;
  } else {
    key = absl::StrCat(last_argument_, ".", key);
  }
  if (!absl::EndsWith(field, ";")) return;
  if (const auto text = TextBetween(field, "; addr=", ";")) {
    uint64_t address = 0;
    if (*text == "NULL_PTR" || absl::SimpleHexAtoi(*text, &address))
      buffers_.push_back({last_descriptor_, address});
  } else if (const auto value = TextBetween(field, "; val=", ";")) {
    Add(key, value->substr(0, value->find(" (")));
  }
}

std::string LoggedCall::Value(const std::string& key) const {
  const auto found = values_.find(key);
  return found == values_.end() ? "" : found->second;
}

std::map<std::string, std::string> LoggedCall::FieldsOf(
    const std::string& descriptor) const {
  std::map<std::string, std::string> fields;
  for (const auto& [key, value] : values_) {
    if (key.starts_with(descriptor + "."))
      fields[key.substr(descriptor.size() + 1)] = value;
  }
  return fields;
}

}  // namespace tensorsift::importer

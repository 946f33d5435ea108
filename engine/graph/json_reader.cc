// Implements JsonCursor and its error messages, which suggest the nearest known
// name for a misspelt one.

#include "engine/graph/json_reader.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "engine/graph/case_text.h"
#include "engine/graph/status_macros.h"

namespace tensorsift {
namespace {

using Json = nlohmann::json;

std::string DescribeValue(const Json& value) {
  if (value.is_structured()) return value.is_array() ? "a list" : "an object";
  std::string text = value.dump(-1, ' ', /*ensure_ascii=*/true);
  return text.size() <= kMaxQuotedLength
             ? text
             : text.substr(0, kMaxQuotedLength) + "...";
}

size_t EditDistance(absl::string_view a, absl::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j < row.size(); ++j) {
      const size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = std::exchange(
          row[j], std::min({replaced, row[j] + 1, row[j - 1] + 1}));
    }
  }
  return row.back();
}

std::string UnknownNameMessage(absl::string_view what, const std::string& word,
                               const std::vector<std::string>& known) {
  const std::string lower =
      absl::AsciiStrToLower(word.substr(0, kMaxQuotedLength));
  const std::string& nearest = *std::ranges::min_element(
      known, {},
      [&](const std::string& name) { return EditDistance(lower, name); });
  const std::string start =
      absl::StrCat("unknown ", what, " ", DescribeValue(word));
  if (EditDistance(lower, nearest) <= (lower.size() + 2) / 4) {
    return absl::StrCat(start, "; did you mean \"", nearest, "\"?");
  }
  return absl::StrCat(start, "; expected one of ", absl::StrJoin(known, ", "));
}

}  // namespace

absl::StatusOr<Json> ParseJson(absl::string_view bytes) {
  TS_ASSIGN_OR_RETURN(const std::string text, CheckedUtf8Json(bytes));
  // The parser would take a NUL for the end of the text.
  if (const size_t nul = text.find('\0'); nul != std::string::npos)
    return absl::InvalidArgumentError(
        absl::StrCat("byte ", nul, " is NUL: this is binary, and not text"));
  try {
    return Json::parse(text, nullptr, /*allow_exceptions=*/true,
                       /*ignore_comments=*/true);
  } catch (const Json::exception& error) {
    return absl::InvalidArgumentError(MessageOf(error));
  }
}

std::string MessageOf(const Json::exception& error) {
  constexpr size_t kMaxMessage = 300;
  const absl::string_view message = error.what();
  return std::string(message.substr(message.find(' ') + 1, kMaxMessage));
}

bool JsonCursor::AsBool() const {
  return Expect(value_->is_boolean(), "true or false") && value_->get<bool>();
}

int64_t JsonCursor::AsInteger() const {
  const bool fits =
      value_->is_number_integer() &&
      (!value_->is_number_unsigned() || value_->get<uint64_t>() <= INT64_MAX);
  return Expect(fits, "a whole number of at most 63 bits")
             ? value_->get<int64_t>()
             : 0;
}

uint64_t JsonCursor::AsUnsigned() const {
  return Expect(value_->is_number_unsigned(), "a whole number from 0 up")
             ? value_->get<uint64_t>()
             : 0;
}

double JsonCursor::AsReal() const {
  if (value_->is_number()) return value_->get<double>();
  if (*value_ == "nan") return std::numeric_limits<double>::quiet_NaN();
  if (*value_ == "inf") return HUGE_VAL;
  Expect(*value_ == "-inf", R"(a number, "nan", "inf" or "-inf")");
  return -HUGE_VAL;
}

std::vector<double> JsonCursor::AsReals() const {
  std::vector<double> reals;
  if (!Expect(value_->is_array(), "a list")) return reals;
  reals.reserve(value_->size());
  for (const Json& item : *value_) {
    reals.push_back(item.is_number() ? item.get<double>()
                                     : Item(reals.size()).AsReal());
  }
  return reals;
}

std::string JsonCursor::AsString() const {
  return Expect(value_->is_string(), "a string") ? value_->get<std::string>()
                                                 : "";
}

std::vector<JsonCursor> JsonCursor::AsList() const {
  std::vector<JsonCursor> items;
  if (!Expect(value_->is_array(), "a list")) return items;
  items.reserve(value_->size());
  for (size_t i = 0; i < value_->size(); ++i) items.push_back(Item(i));
  return items;
}

std::string JsonCursor::AsChoice(
    absl::string_view what, const std::vector<std::string>& choices) const {
  std::string choice = AsString();
  if (std::ranges::find(choices, choice) != choices.end()) return choice;
  std::string lower = absl::AsciiStrToLower(choice);
  if (std::ranges::find(choices, lower) == choices.end())
    Fail(UnknownNameMessage(what, choice, choices));
  return lower;
}

void JsonCursor::RequireFormat(int format) const {
  const JsonCursor found = Required("format");
  if (found.AsInteger() < 1 || found.AsInteger() > format)
    found.Fail(absl::StrCat("this release reads format ",
                            format > 1 ? "1 to " : "", format, ", not ",
                            found.AsInteger()));
}

void JsonCursor::AllowKeys(const std::vector<std::string>& keys) const {
  if (!Expect(value_->is_object(), "an object")) return;
  for (const auto& item : value_->items()) {
    if (std::ranges::find(keys, item.key()) == keys.end()) {
      Fail(UnknownNameMessage("key", item.key(), keys));
      return;
    }
  }
}

std::optional<JsonCursor> JsonCursor::Optional(const std::string& key) const {
  if (!Expect(value_->is_object(), "an object") || !value_->contains(key))
    return std::nullopt;
  return JsonCursor(value_->at(key), *status_,
                    path_.empty() ? key : absl::StrCat(path_, ".", key));
}

JsonCursor JsonCursor::Required(const std::string& key) const {
  if (std::optional<JsonCursor> child = Optional(key)) return *std::move(child);
  Fail(absl::StrCat("the key \"", key, "\" is missing"));
  static const auto* const kNull = new Json;
  return {*kNull, *status_, path_};
}

void JsonCursor::Fail(absl::string_view cause) const {
  status_->Update(absl::InvalidArgumentError(
      absl::StrCat(path_.empty() ? "top level" : path_, ": ", cause)));
}

JsonCursor JsonCursor::Item(size_t index) const {
  return {(*value_)[index], *status_, absl::StrCat(path_, "[", index, "]")};
}

bool JsonCursor::Expect(bool holds, absl::string_view expected) const {
  if (!holds)
    Fail(absl::StrCat("expected ", expected, ", found ",
                      DescribeValue(*value_)));
  return holds;
}

}  // namespace tensorsift

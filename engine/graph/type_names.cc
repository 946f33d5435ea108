// The table of the other names that each data type goes by.

#include "engine/graph/type_names.h"

#include <algorithm>
#include <array>

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

namespace tensorsift {

std::vector<std::string> SpellingsOf(DataType type) {
  static constexpr auto kOthers = std::to_array<absl::string_view>(
      {"half float16 fp16", "bfloat16", "float float32 fp32",
       "double float64 fp64", "fp8_e4m3 float8_e4m3fn", "fp8_e5m2 float8_e5m2",
       "int4", "int8", "uint8", "int32", "int64", "boolean", "fp4_e2m1",
       "fp8_e8m0 float8_e8m0fnu"});
  static_assert(kOthers.size() == kEnumNames<DataType>.size());
  std::vector<std::string> spellings =
      absl::StrSplit(kOthers[static_cast<size_t>(type)], ' ');
  spellings.emplace(spellings.begin(), Name(type));
  return spellings;
}

std::optional<DataType> ParseDataType(absl::string_view text) {
  if (const std::optional<DataType> own = FromName<DataType>(text)) return own;
  const std::string lower = absl::AsciiStrToLower(text);
  const std::string bare(
      absl::StripPrefix(absl::StripPrefix(lower, "cudnn_data_"), "torch."));
  for (DataType type : AllValues<DataType>()) {
    if (std::ranges::count(SpellingsOf(type), bare) > 0) return type;
  }
  return std::nullopt;
}

}  // namespace tensorsift

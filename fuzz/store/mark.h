#ifndef TENSORSIFT_FUZZ_STORE_MARK_H_
#define TENSORSIFT_FUZZ_STORE_MARK_H_

#include <cstdint>
#include <set>
#include <string>

#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include "engine/graph/enum_names.h"

namespace tensorsift {

// Where a cause stands, in the order of a page. A person gives it the last
// three.
enum class Standing : uint8_t {
  kNew,
  kFlaky,    // It did not repeat.
  kLikely,   // A known issue fits it, and no experiment has settled that.
  kInvalid,  // An invalid graph that was accepted.
  kKnown,
  kBaseline,
  kFiled,
  kDuplicate,
  kWontfix,
};
template <>
inline constexpr auto kEnumNames<Standing> = std::to_array<absl::string_view>(
    {"new", "flaky", "likely", "invalid", "known", "baseline", "filed",
     "duplicate", "wontfix"});

// What a person has decided about a cause.
struct Mark {
  std::string id;  // That of the cause when it was marked.
  Standing status = Standing::kFiled;
  std::string link;
  absl::Time time;                   // Of two marks, the later holds.
  std::set<std::string> signatures;  // By which any campaign knows the cause.
};

std::string FormatMark(const Mark& mark);
absl::StatusOr<Mark> ParseMark(absl::string_view text);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_STORE_MARK_H_

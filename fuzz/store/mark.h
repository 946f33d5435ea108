// Defines the status of a cause, and the mark with which a user records that a
// cause is filed, a duplicate, or will not be fixed.

#ifndef TENSORSIFT_FUZZ_STORE_MARK_H_
#define TENSORSIFT_FUZZ_STORE_MARK_H_

#include <cstdint>
#include <set>
#include <string>

#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include "engine/graph/enum_names.h"
#include "fuzz/match/fingerprint.h"

namespace tensorsift::store {

// The status of a cause, in the order in which reports list them. The last
// three come from a user's mark.
enum class CauseStatus : uint8_t {
  // Nothing explains the failure.
  kNew,
  // The failure did not repeat in a fresh worker.
  kFlaky,
  // A known issue fits, but no experiment has confirmed it.
  kLikely,
  // The library accepted an invalid graph, or crashed on one.
  kInvalid,
  // The failure is certainly a known issue.
  kKnown,
  // The baseline campaign has the same bug.
  kBaseline,
  kFiled,
  kDuplicate,
  kWontfix,
};
constexpr auto EnumNames(CauseStatus /*unused*/) {
  return std::to_array<absl::string_view>({"new", "flaky", "likely", "invalid",
                                           "known", "baseline", "filed",
                                           "duplicate", "wontfix"});
}

// A user's decision about a cause.
struct Mark {
  // The ID that the cause had when it was marked.
  std::string id;
  CauseStatus status = CauseStatus::kFiled;
  std::string link;
  // When the mark was made. If two marks apply, the later one holds.
  absl::Time time;
  // The signatures by which any campaign recognises the cause.
  std::set<std::string> signatures;
  match::Symptoms symptoms;
  // Whether the mark was copied from a baseline campaign, which may have tested
  // another release.
  bool is_carried = false;
};

std::string FormatMark(const Mark& mark);
absl::StatusOr<Mark> ParseMark(absl::string_view text);

}  // namespace tensorsift::store

#endif  // TENSORSIFT_FUZZ_STORE_MARK_H_

#ifndef TENSORSIFT_FUZZ_STORE_MARK_H_
#define TENSORSIFT_FUZZ_STORE_MARK_H_

#include <cstdint>
#include <set>
#include <string>

#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include "engine/graph/enum_names.h"
#include "fuzz/judge/outcome.h"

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

// The ways in which a cause was seen to fail. One signature covers several
// verdicts and any place among the plans, so a later failure can have the same
// signature and still be another bug, or a worse one.
struct Symptoms {
  std::set<std::string> verdicts;
  bool default_plan = false;

  void Add(const Failure& failure) {
    verdicts.emplace(Name(failure.diagnosis.verdict));
    default_plan = default_plan || failure.hits_default_plan;
  }
  bool Include(const Failure& failure) const {
    return verdicts.contains(std::string(Name(failure.diagnosis.verdict))) &&
           (default_plan || !failure.hits_default_plan);
  }
};

// What a person has decided about a cause.
struct Mark {
  std::string id;  // That of the cause when it was marked.
  Standing status = Standing::kFiled;
  std::string link;
  absl::Time time;                   // Of two marks, the later holds.
  std::set<std::string> signatures;  // By which any campaign knows the cause.
  Symptoms symptoms;
  // Whether it came from a baseline, which may have run on another library.
  bool is_carried = false;
};

std::string FormatMark(const Mark& mark);
absl::StatusOr<Mark> ParseMark(absl::string_view text);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_STORE_MARK_H_

// Answers the question "is this the same bug?" for triage, the gate, marks and
// waivers alike. They differ only in the strength that they demand.

#ifndef TENSORSIFT_FUZZ_MATCH_COMPARE_H_
#define TENSORSIFT_FUZZ_MATCH_COMPARE_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "engine/rules/known_issue.h"
#include "fuzz/match/fingerprint.h"

namespace tensorsift::match {

// All that is known of one bug: a known issue, a finding, a mark, or a failure
// of the gate.
struct Bug {
  // The failures that have shown the bug.
  std::vector<Fingerprint> sightings;
  // The known issue that says which graphs and engines have the bug, or null.
  const KnownIssue* issue = nullptr;
  // If set, a failure with any other symptom is at most a possible match.
  std::optional<Symptoms> symptoms;
};

// How well a failure matches a bug, the weakest first.
enum class Strength : uint8_t {
  kApart,     // Something tells the two apart, or nothing joins them.
  kPossible,  // A known issue's rule fits, but no sighting was like this one.
  kLikely,    // The failure is like a sighting, and may have another cause.
  kSame,      // A reduction or the place of a crash shows that they are one.
};

struct Comparison {
  Strength strength = Strength::kApart;
  const char* reason = "";  // A clause that can follow "because".
};

// Returns the result for the sighting that the failure matches best.
Comparison Compare(const Fingerprint& failure, const Bug& bug);

// Returns whether the two fail so differently that even one signature does not
// make them one bug.
bool DifferInManner(const Fingerprint& a, const Fingerprint& b);

}  // namespace tensorsift::match

#endif  // TENSORSIFT_FUZZ_MATCH_COMPARE_H_

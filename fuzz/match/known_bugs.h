// Looks a failure up among the known issues, without running anything.

#ifndef TENSORSIFT_FUZZ_MATCH_KNOWN_BUGS_H_
#define TENSORSIFT_FUZZ_MATCH_KNOWN_BUGS_H_

#include <string>
#include <vector>

#include "engine/graph/executor.h"
#include "fuzz/match/compare.h"

namespace tensorsift::match {

// A known issue that may explain a failure.
struct Candidate : Comparison {
  const KnownIssue* issue = nullptr;
};

class KnownBugs {
 public:
  // `issues` are those that apply to the library under test, as LiveIssuesOn or
  // IssuesToRecognizeOn returns them, and must outlive this object.
  explicit KnownBugs(const KnownIssues& issues);

  // Returns the issues that possibly explain the failure, the closest first.
  std::vector<Candidate> CandidatesFor(const Fingerprint& failure) const;

  // Returns an issue that is likely the failure, by what was seen on this exact
  // release and with this verdict. Each failing engine needs such an issue, and
  // the first is returned. Returns null if the failure is not excused.
  const KnownIssue* FindWaiver(const judge::Failure& failure,
                               const Environment& environment) const;

  // Splits a failure on several engines into one failure for each group of
  // engines with the same closest issue. Only the first result names a plan.
  // The others carry that plan's diagnosis until they are run themselves.
  std::vector<judge::Failure> Split(const judge::Failure& failure) const;

 private:
  std::vector<Bug> bugs_;
};

// Returns the failure as it would be if only these of its engines failed.
judge::Failure OnEngines(judge::Failure failure,
                         std::vector<std::string> engines);

}  // namespace tensorsift::match

#endif  // TENSORSIFT_FUZZ_MATCH_KNOWN_BUGS_H_

#ifndef TENSORSIFT_FUZZ_TARGETS_REPEATED_FAILURES_H_
#define TENSORSIFT_FUZZ_TARGETS_REPEATED_FAILURES_H_

#include <functional>
#include <string>
#include <vector>

#include "engine/graph/case.h"
#include "engine/rules/known_issue.h"
#include "fuzz/judge/outcome.h"
#include "fuzz/targets/shared_counts.h"

namespace tensorsift {

// Keeps a campaign's jobs from paying again and again for one failure: a
// restart for each death of the worker, or a compilation for each wrong result.
//
// Once an engine has failed on some ops, all jobs count its trials and failures
// by each trait of the graph, and by each pair of notable ones. Where enough of
// them failed, the engine gets such graphs ever more seldom. So it does where a
// known issue was seen to end the worker. Planning counts as the engine "".
class RepeatedFailures {
 public:
  // `issues` must outlive it.
  RepeatedFailures(const Path& shared_counts, const KnownIssues& issues)
      : counts_(shared_counts), issues_(issues) {}

  // Whether to keep the case from an engine. The answer refers to this object
  // and to the case.
  std::function<bool(absl::string_view engine)> Avoids(
      const Case& test_case, const Version& cudnn) const;

  void Learn(const Case& test_case, const Outcome& outcome);

 private:
  double ShareKept(const std::string& subject,
                   const std::vector<std::string>& kinds) const;

  SharedCounts counts_;
  const KnownIssues& issues_;
};

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_TARGETS_REPEATED_FAILURES_H_

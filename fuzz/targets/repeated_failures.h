// Steers a campaign's jobs away from graphs on which an engine keeps failing.

#ifndef TENSORSIFT_FUZZ_TARGETS_REPEATED_FAILURES_H_
#define TENSORSIFT_FUZZ_TARGETS_REPEATED_FAILURES_H_

#include <functional>
#include <string>
#include <vector>

#include "engine/graph/case.h"
#include "engine/rules/known_issue.h"
#include "fuzz/judge/outcome.h"
#include "fuzz/targets/shared_counts.h"

namespace tensorsift::targets {

// Keeps a campaign's jobs from paying again and again for one failure: a
// restart for each death of the worker, or a compilation for each wrong result.
//
// Once an engine has failed on some ops, all jobs count its runs and failures
// for each trait of the graph, and for each pair of notable traits. Where
// enough of the runs failed, the engine gets such graphs ever more seldom. The
// engine also gets few of the graphs on which a known issue was seen to end the
// worker. A failure during planning is counted for the engine with the empty
// name.
class RepeatedFailures {
 public:
  // `issues` must outlive this object.
  RepeatedFailures(const sys::Path& shared_counts, const KnownIssues& issues)
      : counts_(shared_counts), issues_(issues) {}

  // Returns a predicate that says whether an engine should skip the case. The
  // predicate keeps references to this object and to the case.
  std::function<bool(absl::string_view engine)> Avoids(
      const Case& test_case, const Version& cudnn) const;

  // Counts the engines that ran the case, and those that failed on it.
  void Learn(const Case& test_case, const judge::Outcome& outcome);

 private:
  // Returns the share of graphs with these traits that the engine still gets.
  double ShareToRun(const std::string& engine_key,
                    const std::vector<std::string>& trait_keys) const;

  SharedCounts counts_;
  const KnownIssues& issues_;
};

}  // namespace tensorsift::targets

#endif  // TENSORSIFT_FUZZ_TARGETS_REPEATED_FAILURES_H_

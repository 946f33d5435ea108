// Chooses which of the plans that a library offers are tried.

#ifndef TENSORSIFT_FUZZ_JUDGE_PLAN_CHOICE_H_
#define TENSORSIFT_FUZZ_JUDGE_PLAN_CHOICE_H_

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "engine/graph/plan.h"

namespace tensorsift::judge {

struct PlanChoice {
  enum class Kind : uint8_t {
    kAll,
    kFirst,  // The default plan, which is the first that builds.
    kNamed,  // The plan `name`, or every plan of the engine `name`.
    // A random sample: the first plan, and as many different engines as are
    // cheap to run.
    kSample,
    // Every precompiled plan, and one run-time compiled plan of each engine.
    // For the engine of `name`, that is `name` itself.
    kSurvey,
    // Among the plans of `engines`: the one most like `name`, all precompiled
    // ones, and those in `also`.
    kEngines,
    kNone,      // No plan is run, and the graph is only planned.
    kUsed,      // The default plan, and the plans in the case's `used`.
    kOnlyUsed,  // The plans in the case's `used`, without the default plan.
  };

  // Reads "all", "first", "used", "sample", or the name of a plan or an engine.
  static PlanChoice Parse(const std::string& text);

  Kind kind = Kind::kAll;
  std::string name;
  std::vector<std::string> engines;
  // The next four functions steer kSample, and each may be empty. The sample
  // prefers plans for which this one is true.
  std::function<bool(const std::string&)> is_untried;
  // The sample compiles one plan of an engine for which this is true, even when
  // there are enough precompiled plans.
  std::function<bool(absl::string_view engine)> needs_compiled_plan;
  // The sample leaves out the engines for which this is true.
  std::function<bool(absl::string_view engine)> is_avoided;
  // The sample always has a plan of an engine for which this is true, if one is
  // offered and not avoided.
  std::function<bool(absl::string_view engine)> is_favoured;
  // Further run-time compiled plans for kEngines to run, if they are offered.
  std::vector<std::string> also;
};

// Returns ascending indices into `offers`, or none if no plan fits the choice.
// For kFirst, kUsed, kOnlyUsed and kNone it returns all of them, and the caller
// narrows them down.
std::vector<int> ChoosePlans(const std::vector<PlanOffer>& offers,
                             const PlanChoice& choice, uint64_t seed);

}  // namespace tensorsift::judge

#endif  // TENSORSIFT_FUZZ_JUDGE_PLAN_CHOICE_H_

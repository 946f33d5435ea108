#ifndef TENSORSIFT_FUZZ_JUDGE_PLAN_CHOICE_H_
#define TENSORSIFT_FUZZ_JUDGE_PLAN_CHOICE_H_

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "engine/graph/plan.h"

namespace tensorsift {

// Which of the offered plans to try.
struct PlanChoice {
  enum class Kind : uint8_t {
    kAll,
    kFirst,    // The first that builds, which is cuDNN's default.
    kNamed,    // One plan, or every plan of one engine.
    kSample,   // The first, and as many different engines as are cheap to run.
    kSurvey,   // Every precompiled plan, and one of each other engine.
    kEngines,  // The named plan or its like, then the precompiled ones of
               // `engines`.
    kNone,     // The graph is only planned.
    kUsed,     // The first that builds, and those in the case's `used`.
  };

  // From "all", "first", "used", "sample" or a name.
  static PlanChoice Parse(const std::string& text);

  Kind kind = Kind::kAll;
  std::string name;
  std::vector<std::string> engines;
  // A sample prefers the plans of which this holds. May be empty.
  std::function<bool(const std::string&)> is_untried;
  // And pays for one compilation of an engine of which this holds. Likewise.
  std::function<bool(absl::string_view engine)> is_owed_a_turn;
  // And leaves out the engines of which this holds. Likewise.
  std::function<bool(absl::string_view engine)> is_avoided;
  // Further compiled plans for kEngines, each only where it is offered.
  std::vector<std::string> also;
};

// Indices into `offers`, ascending. Empty when no plan fits.
std::vector<int> ChoosePlans(const std::vector<PlanOffer>& offers,
                             const PlanChoice& choice, uint64_t seed);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_JUDGE_PLAN_CHOICE_H_

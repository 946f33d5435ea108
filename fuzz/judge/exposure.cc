// Works out a case's exposure from the plans that its program used and, if need
// be, from those that cuDNN offers.

#include "fuzz/judge/exposure.h"

#include <algorithm>

#include "fuzz/judge/library_spec.h"

namespace tensorsift::judge {

void ExposureFinder::PlanOnce() {
  if (!open_) return;
  executor_ = std::exchange(open_, nullptr)();
  if (executor_ == nullptr) return;
  const absl::StatusOr<std::vector<PlanOffer>> offers =
      executor_->Plan(case_.graph, case_.graph.api);
  offers_ = offers.value_or(std::vector<PlanOffer>());
  // A refusal without a GPU proves nothing, as some engines are offered only
  // with one.
  is_declined_ = offers.status().code() == kDeclined &&
                 !executor_->environment().gpu.empty();
}

const std::string& ExposureFinder::DefaultPlan() {
  if (default_plan_) return *default_plan_;
  // A case that names a plan runs that plan, if cuDNN offers it.
  if (std::ranges::count(offers_, case_.run.plan, &PlanOffer::name) > 0)
    return default_plan_.emplace(case_.run.plan);
  const auto first = std::ranges::find_if(offers_, [&](const PlanOffer& offer) {
    return executor_->environment().gpu.empty() ||
           executor_->Build(offer.name).status().code() != kDeclined;
  });
  return default_plan_.emplace(first == offers_.end() ? "" : first->name);
}

Exposure ExposureFinder::To(const KnownIssue& issue) {
  const auto covers = [&](const std::string& plan) {
    return !plan.empty() && issue.Covers(plan);
  };
  if (issue.engines_are_unknown) return Exposure::kUnknown;
  if (std::ranges::any_of(case_.used, covers) || covers(case_.run.plan))
    return Exposure::kUsed;
  if (issue.engines.empty()) return Exposure::kDefault;
  if (!LibrarySpecOf(issue.library).has_heuristics) return Exposure::kUnknown;
  PlanOnce();
  if (is_declined_) return Exposure::kNotOffered;
  if (offers_.empty()) {
    // Without the offers, only a log from the release in question can show that
    // the program runs other plans.
    const bool is_logged = !case_.used.empty() && version_ &&
                           ParseVersion(case_.used_on) == version_;
    return is_logged ? Exposure::kOffered : Exposure::kUnknown;
  }
  if (std::ranges::any_of(offers_, covers, &PlanOffer::name))
    return covers(DefaultPlan()) ? Exposure::kDefault : Exposure::kOffered;
  // Without a GPU cuDNN leaves out engines, and one of them may be the default.
  // Then only the log of this version shows that the program runs another.
  const Environment& here = executor_->environment();
  const bool is_logged = !case_.used.empty() &&
                         (case_.used_on.empty() || case_.used_on == here.cudnn);
  return !here.gpu.empty() || is_logged ? Exposure::kNotOffered
                                        : Exposure::kUnknown;
}

}  // namespace tensorsift::judge

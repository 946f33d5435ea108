#include "fuzz/judge/mlir_judge.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "engine/graph/mma_instruction.h"
#include "engine/graph/status_macros.h"
#include "engine/graph/validator.h"
#include "engine/rules/guard.h"
#include "fuzz/judge/execution.h"
#include "fuzz/judge/signature.h"

namespace tensorsift {
namespace {

// A verifier that reads on past a short shape dies, or finds fault with a
// matrix by what it read, as the heap has it. Both are one finding.
bool ReadPastShape(const Ruling& verified) {
  return verified.verdict == Verdict::kCrash ||
         absl::StrContains(verified.reason, "warp-wide") ||
         absl::StrContains(verified.reason, "to be shaped");
}

class MlirTrip {
 public:
  MlirTrip(Engine& engine, const Topology& topology, const Case& test_case,
           const JudgeOptions& options)
      : engine_(engine),
        topology_(topology),
        case_(test_case),
        options_(options) {}

  std::optional<Outcome> Run() {
    if (const MaybeViolation violation = Validate(topology_)) {
      flawed_ = FindMmaFlaw(topology_);
      if (!flawed_ || options_.guard != nullptr)
        return {{{Verdict::kRefused,
                  absl::StrCat("by the validator: ", violation->ToString())}}};
    } else {
      outcome_.documented = Documented::kYes;
    }
    const absl::Status verified = Verify();
    if (absl::IsNotFound(verified)) return std::nullopt;
    if (verified.code() == kKnownIssue) {
      AddStage(kVerifierStage,
               {Verdict::kRefused,
                absl::StrCat("by the guard: ", verified.message())});
    } else if (verified.ok()) {
      Lower();
    } else {
      AddStage(kVerifierStage, RulingOfVerifier(verified));
    }
    Sum(topology_, case_.data.pattern, outcome_);
    return std::move(outcome_);
  }

 private:
  bool Has(MmaFlaw flaw) const { return flawed_ && flawed_->flaw == flaw; }

  void AddStage(const std::string& stage, Ruling ruling) {
    // A failure to reach NVVM is not one to reach PTX.
    if (ruling.verdict == Verdict::kExecuteError)
      ruling.site = stage == kNvvmStage ? stage : "ptx";
    // The code generator dies of a broken graph wherever it next touches it.
    if (ruling.site.starts_with("llvm::")) ruling.site = "libLLVM";
    outcome_.plans.push_back(
        {std::move(ruling), stage, /*is_default=*/stage != kBinaryRoute});
    outcome_.plans.back().data = case_.data;
  }

  absl::Status Verify() {
    const KnownIssues none;
    TS_ASSIGN_OR_RETURN(
        planned_,
        PlanGuarded(
            topology_, options_.guard != nullptr ? *options_.guard : none,
            ParseVersion(engine_.environment().mlir).value_or(Version()),
            [&](Route route) { return engine_.Plan(topology_.graph(), route); },
            Target::kMlir));
    outcome_.offers = planned_.offers;
    outcome_.warnings = planned_.warnings;
    return absl::OkStatus();
  }

  Ruling RulingOfVerifier(const absl::Status& status) const {
    Ruling ruling =
        Ruling::Of(status, flawed_ ? Verdict::kRefused : Verdict::kUnsupported);
    if (Has(MmaFlaw::kShortShape) && ReadPastShape(ruling))
      return {Verdict::kOutOfBounds,
              absl::StrCat("it read past the end of mmaShape, and then: ",
                           ruling.reason),
              ruling.log};
    return AsRefusal(std::move(ruling));
  }

  Ruling AsRefusal(Ruling ruling) const {
    if (ruling.verdict == Verdict::kRefused)
      ruling.reason =
          absl::StrCat("by MLIR (", ruling.reason, "); the validator says ",
                       flawed_->violation.ToString());
    return ruling;
  }

  // Whether the stage succeeded.
  bool Build(const std::string& stage) {
    const absl::Status status = engine_.Build(stage).status();
    if (!status.ok())
      AddStage(stage,
               AsRefusal(Ruling::Of(status, flawed_ ? Verdict::kRefused
                                                    : Verdict::kExecuteError)));
    return status.ok();
  }

  std::vector<int> ChooseRoutes() const {
    PlanChoice choice = options_.plans;
    if (choice.kind == PlanChoice::Kind::kNone) return {};
    if (choice.kind == PlanChoice::Kind::kFirst) return {0};
    if (choice.kind == PlanChoice::Kind::kSample) choice = {};
    if (choice.kind == PlanChoice::Kind::kAll && IsMlirStage(case_.run.plan))
      choice = {PlanChoice::Kind::kNamed, case_.run.plan};
    return ChoosePlans(outcome_.offers, choice, case_.data.seed);
  }

  void Lower() {
    const bool lowered = Build(kNvvmStage);
    // MLIR has a rewrite that turns tf32 on, so f32 without it is wrong only
    // once it is lowered.
    if (flawed_ && (lowered || !Has(MmaFlaw::kNoTf32))) {
      AddStage(kVerifierStage,
               {Verdict::kAcceptedInvalid, "MLIR accepted it in spite of " +
                                               flawed_->violation.ToString()});
      std::swap(outcome_.plans.front(), outcome_.plans.back());
    }
    if (!lowered) return;
    std::vector<int> routes = ChooseRoutes();
    if (routes.empty() && options_.plans.kind == PlanChoice::Kind::kNamed &&
        !IsMlirStage(options_.plans.name)) {
      AddStage(kNvvmStage, {Verdict::kHarnessError,
                            absl::StrCat("no plan named ", options_.plans.name,
                                         " is offered for this graph")});
    } else if (routes.empty() && !flawed_) {
      AddStage(kNvvmStage, {Verdict::kPlanned,
                            "not executed: it was lowered to NVVM only"});
    }
    std::erase_if(routes, [this](int route) {
      return !Build(outcome_.offers[route].name);
    });
    if (!flawed_ && !routes.empty() && !engine_.environment().gpu.empty()) {
      std::ranges::move(
          ExecutePlans(engine_, topology_, case_, planned_, routes, options_),
          std::back_inserter(outcome_.plans));
      return;
    }
    for (int route : routes)
      AddStage(outcome_.offers[route].name,
               {Verdict::kPlanned, flawed_ ? "not executed: it is illegal"
                                           : "not executed: there is no GPU"});
  }

  Engine& engine_;
  const Topology& topology_;
  const Case& case_;
  const JudgeOptions& options_;
  std::optional<FlawedMma> flawed_;
  GuardedPlans planned_;
  Outcome outcome_;
};

}  // namespace

std::optional<Outcome> JudgeOnMlir(Engine& engine, const Topology& topology,
                                   const Case& test_case,
                                   const JudgeOptions& options) {
  return MlirTrip(engine, topology, test_case, options).Run();
}

bool IsOnMlir(const Failure& failure) {
  return !failure.engines.empty() && IsMlirStage(failure.engines.front());
}

}  // namespace tensorsift

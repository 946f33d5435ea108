// Takes a case through MLIR's stages, of which each that fails or reaches PTX
// stands as a plan. An illegal op goes as far as it gets, and is never
// executed.

#include <algorithm>
#include <set>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "engine/graph/status_macros.h"
#include "engine/graph/validator.h"
#include "engine/ops/mma_instruction.h"
#include "fuzz/judge/backend.h"

namespace tensorsift {
namespace {

// A verifier that reads on past a short shape dies, or finds fault with a
// matrix by what it read, as the heap has it. Both are one finding.
bool ReadPastShape(const Diagnosis& verified) {
  return verified.verdict == Verdict::kCrash ||
         absl::StrContains(verified.reason, "warp-wide") ||
         absl::StrContains(verified.reason, "to be shaped");
}

class Pipeline {
 public:
  Pipeline(Engine& engine, const Topology& topology, const Case& test_case,
           const JudgeOptions& options)
      : engine_(engine),
        topology_(topology),
        case_(test_case),
        options_(options) {}

  std::optional<Planning> Run() {
    if (const MaybeViolation violation = Validate(topology_)) {
      flawed_ = FindMmaFlaw(topology_);
      if (!flawed_ || options_.guard != nullptr)
        return Planning{{{Verdict::kRefused,
                          "by the validator: " + violation->ToString()}}};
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
      AddStage(kVerifierStage, DiagnoseVerifier(verified));
    }
    return Planning{std::move(outcome_), planned_, routes_,
                    flawed_ ? "it is illegal" : nullptr};
  }

 private:
  bool Has(MmaFlaw flaw) const { return flawed_ && flawed_->flaw == flaw; }

  void AddStage(const std::string& stage, Diagnosis diagnosis) {
    // A failure to reach NVVM is not one to reach PTX.
    if (diagnosis.verdict == Verdict::kExecuteError)
      diagnosis.site = stage == kNvvmStage ? stage : "ptx";
    // The code generator dies of a broken graph wherever it next touches it.
    if (diagnosis.site.starts_with("llvm::")) diagnosis.site = "libLLVM";
    outcome_.plans.push_back(
        {std::move(diagnosis), stage, /*is_default=*/stage != kBinaryRoute});
    outcome_.plans.back().data = case_.data;
  }

  absl::Status Verify() {
    const KnownIssues none;
    TS_ASSIGN_OR_RETURN(
        planned_,
        PlanGuarded(
            topology_, options_.guard != nullptr ? *options_.guard : none,
            [&](Route route) { return engine_.Plan(topology_.graph(), route); },
            Target::kMlir));

    return absl::OkStatus();
  }

  Diagnosis DiagnoseVerifier(const absl::Status& status) const {
    Diagnosis diagnosis = Diagnosis::Of(
        status, flawed_ ? Verdict::kRefused : Verdict::kUnsupported);
    if (Has(MmaFlaw::kShortShape) && ReadPastShape(diagnosis))
      return {Verdict::kOutOfBounds,
              absl::StrCat("it read past the end of mmaShape, and then: ",
                           diagnosis.reason),
              diagnosis.log};
    return AsRefusal(std::move(diagnosis));
  }

  Diagnosis AsRefusal(Diagnosis diagnosis) const {
    if (diagnosis.verdict == Verdict::kRefused)
      diagnosis.reason =
          absl::StrCat("by MLIR (", diagnosis.reason, "); the validator says ",
                       flawed_->violation.ToString());
    return diagnosis;
  }

  // Whether the stage succeeded.
  bool Build(const std::string& stage) {
    const absl::Status status = engine_.Build(stage).status();
    if (!status.ok())
      AddStage(stage, AsRefusal(Diagnosis::Of(
                          status, flawed_ ? Verdict::kRefused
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
    return ChoosePlans(planned_.offers, choice, case_.data.seed);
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
    routes_ = ChooseRoutes();
    if (routes_.empty() && options_.plans.kind == PlanChoice::Kind::kNamed &&
        !IsMlirStage(options_.plans.name)) {
      AddStage(kNvvmStage, {Verdict::kHarnessError,
                            absl::StrCat("no plan named ", options_.plans.name,
                                         " is offered for this graph")});
    } else if (routes_.empty() && !flawed_) {
      AddStage(kNvvmStage, {Verdict::kPlanned,
                            "not executed: it was lowered to NVVM only"});
    }
    std::erase_if(routes_, [this](int route) {
      return !Build(planned_.offers[route].name);
    });
  }

  Engine& engine_;
  const Topology& topology_;
  const Case& case_;
  const JudgeOptions& options_;
  std::optional<FlawedMma> flawed_;
  GuardedPlans planned_;
  std::vector<int> routes_;
  Outcome outcome_;
};

std::optional<Planning> PlanStages(Engine& engine, const Topology& topology,
                                   const Case& test_case,
                                   const JudgeOptions& options) {
  return Pipeline(engine, topology, test_case, options).Run();
}

// An instruction has few traits, and its operands' types are the first of them.
std::vector<Trait> TraitsOfMma(const Topology& topology, Verdict verdict,
                               std::optional<Pattern> data) {
  const std::optional<FlawedMma> flawed = FindMmaFlaw(topology);
  std::set<absl::string_view> names;
  bool sparse = false;
  for (const Node& node : topology.nodes()) {
    names.insert({Name(node.in[0]->type), Name(node.in[1]->type)});
    sparse = sparse || node.op->Get("sparse", false);
  }
  if (flawed) names = {Name(flawed->flaw)};
  std::vector<Trait> traits;
  std::ranges::transform(names, std::back_inserter(traits), TraitNamed);
  // Dense and sparse ops share their verifier.
  if (sparse && (!flawed || verdict == Verdict::kCrash))
    traits.push_back(TraitNamed("sparse"));
  if (const auto trait = TraitOf(data.value_or(Pattern::kIntegers));
      trait && !flawed && IsWrongKernel(verdict))
    traits.push_back(*trait);
  return traits;
}

}  // namespace

const Backend& MlirBackend() {
  static constexpr Backend kBackend = {
      .target = Target::kMlir,
      .name = "MLIR",
      .version = &Environment::mlir,
      .observed_version = &Observation::mlir,
      .documented_as = "legal in the PTX ISA",
      .has_heuristics = false,
      .plan = PlanStages,
      .traits = TraitsOfMma,
      .support =
          [](const Topology& /*topology*/, const Platform& platform) {
            Support support(platform);
            support.Cite(
                {"the PTX ISA",
                 "https://docs.nvidia.com/cuda/parallel-thread-execution/"});
            return support;
          },
      .patterns =
          [](const Topology& /*topology*/) {
            return std::vector{Pattern::kIntegers, Pattern::kExtremes};
          }};
  return kBackend;
}

}  // namespace tensorsift

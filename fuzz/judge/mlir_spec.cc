// Takes a case through MLIR's stages. Each stage that fails or that produces
// PTX is reported as a plan. An illegal op is lowered as far as MLIR allows,
// but is never executed.

#include <algorithm>
#include <set>

#include <absl/strings/str_cat.h>

#include "engine/graph/status_macros.h"
#include "engine/graph/validator.h"
#include "engine/ops/mma_instruction.h"
#include "fuzz/judge/library_spec.h"

namespace tensorsift::judge {
namespace {

// Returns whether the verifier read past the end of an mmaShape that is too
// short. Depending on what the heap holds there, the verifier crashes or
// complains about a matrix's shape. Both are the same bug.
bool ReadPastShape(const Diagnosis& verified) {
  return verified.verdict == Verdict::kCrash ||
         verified.detail == Detail::kOperandShape;
}

// Verifies and lowers one case, and records how each stage went.
class MlirPipeline {
 public:
  MlirPipeline(Executor& executor, const Topology& topology,
               const Case& test_case, const JudgeOptions& options)
      : executor_(executor),
        topology_(topology),
        case_(test_case),
        options_(options) {}

  std::optional<Planning> Run() {
    if (const MaybeViolation violation = FindViolation(topology_)) {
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
    return Planning{std::move(outcome_), planned_, ptx_stages_,
                    flawed_ ? "it is illegal" : nullptr};
  }

 private:
  bool Has(MmaFlaw flaw) const { return flawed_ && flawed_->flaw == flaw; }

  void AddStage(const std::string& stage, Diagnosis diagnosis) {
    // The site keeps a failure to lower to NVVM apart from a failure to emit
    // PTX.
    if (diagnosis.verdict == Verdict::kExecuteError)
      diagnosis.site = stage == kNvvmStage ? stage : "ptx";
    // LLVM's code generator crashes in whichever function next touches its
    // broken graph, so the function's name does not identify the bug.
    if (diagnosis.site.starts_with("llvm::")) diagnosis.site = "libLLVM";
    outcome_.plans.push_back(
        {std::move(diagnosis), stage, /*is_default=*/stage != kBinaryStage});
    outcome_.plans.back().data = case_.data;
  }

  absl::Status Verify() {
    const KnownIssues none;
    TS_ASSIGN_OR_RETURN(
        planned_,
        PlanGuarded(
            topology_, options_.guard != nullptr ? *options_.guard : none,
            [&](Api api) { return executor_.Plan(topology_.graph(), api); },
            Library::kMlir));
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
    return ExplainRefusal(std::move(diagnosis));
  }

  // Adds the validator's view of the graph to the reason, if MLIR refused it.
  Diagnosis ExplainRefusal(Diagnosis diagnosis) const {
    if (diagnosis.verdict == Verdict::kRefused)
      diagnosis.reason =
          absl::StrCat("by MLIR (", diagnosis.reason, "); the validator says ",
                       flawed_->violation.ToString());
    return diagnosis;
  }

  // Runs a stage and returns whether it succeeded. A failure is recorded.
  bool Build(const std::string& stage) {
    const absl::Status status = executor_.Build(stage).status();
    if (!status.ok())
      AddStage(stage, ExplainRefusal(Diagnosis::Of(
                          status, flawed_ ? Verdict::kRefused
                                          : Verdict::kExecuteError)));
    return status.ok();
  }

  // Returns which of the offered ways from NVVM to a kernel are to be tried.
  std::vector<int> ChoosePtxStages() const {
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
    // MLIR has a rewrite that turns tf32 on, so accepting an f32 op without
    // tf32 is a bug only if the op is also lowered.
    if (flawed_ && (lowered || !Has(MmaFlaw::kNoTf32))) {
      AddStage(kVerifierStage,
               {Verdict::kAcceptedInvalid, "MLIR accepted it in spite of " +
                                               flawed_->violation.ToString()});
      std::swap(outcome_.plans.front(), outcome_.plans.back());
    }
    if (!lowered) return;
    ptx_stages_ = ChoosePtxStages();
    if (ptx_stages_.empty() &&
        options_.plans.kind == PlanChoice::Kind::kNamed &&
        !IsMlirStage(options_.plans.name)) {
      AddStage(kNvvmStage, {Verdict::kHarnessError,
                            absl::StrCat("no plan named ", options_.plans.name,
                                         " is offered for this graph")});
    } else if (ptx_stages_.empty() && !flawed_) {
      AddStage(kNvvmStage, {Verdict::kPlanned,
                            "not executed: it was lowered to NVVM only"});
    }
    std::erase_if(ptx_stages_, [this](int stage) {
      return !Build(planned_.offers[stage].name);
    });
  }

  Executor& executor_;
  const Topology& topology_;
  const Case& case_;
  const JudgeOptions& options_;
  std::optional<FlawedMma> flawed_;  // Set if the op is illegal.
  GuardedPlans planned_;
  std::vector<int> ptx_stages_;
  Outcome outcome_;
};

std::optional<Planning> PlanStages(Executor& executor, const Topology& topology,
                                   const Case& test_case,
                                   const JudgeOptions& options) {
  return MlirPipeline(executor, topology, test_case, options).Run();
}

// Returns the traits of an mma's signature: the types of A and B, or the flaw
// of an illegal op, and then sparsity and the data pattern where they matter.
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
  // Dense and sparse ops share their verifier, so for an illegal op sparsity
  // matters only to a crash.
  if (sparse && (!flawed || verdict == Verdict::kCrash))
    traits.push_back(TraitNamed("sparse"));
  if (const auto trait = TraitOf(data.value_or(Pattern::kIntegers));
      trait && !flawed && IsWrongKernel(verdict))
    traits.push_back(*trait);
  return traits;
}

Support SupportInPtx(const Topology& topology, const Platform& platform) {
  Support support(platform);
  support.Cite({"the PTX ISA",
                "https://docs.nvidia.com/cuda/parallel-thread-execution/"});
  support.Require(CanWriteInstructions(topology),
                  "every op is an mma instruction");
  return support;
}

}  // namespace

const LibrarySpec& MlirSpec() {
  static constexpr LibrarySpec kSpec = {
      .library = Library::kMlir,
      .name = "MLIR",
      .version = &Environment::mlir,
      .documented_as = "legal in the PTX ISA",
      .has_heuristics = false,
      .has_mma_instruction = true,
      .stand_in = Library::kCudnn,
      .stand_in_note = "as a matmul and an add on cuDNN: ",
      .plan = PlanStages,
      .traits = TraitsOfMma,
      .support = SupportInPtx,
      .patterns =
          [](const Topology& /*topology*/) {
            return std::vector{Pattern::kIntegers, Pattern::kExtremes};
          },
      .release = [](const Environment& found) { return "MLIR " + found.mlir; },
      .reported_versions =
          [](const Environment& found) {
            return ReportedVersions{
                {"MLIR", found.mlir + " (" + found.mlir_source + ")"}};
          }};
  return kSpec;
}

}  // namespace tensorsift::judge

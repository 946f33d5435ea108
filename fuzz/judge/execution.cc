#include "fuzz/judge/execution.h"

#include <algorithm>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <utility>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "engine/graph/layout.h"
#include "engine/graph/status_macros.h"
#include "engine/graph/traits.h"
#include "engine/ops/family.h"
#include "fuzz/judge/backend.h"
#include "fuzz/judge/trial.h"
#include "fuzz/system/clock.h"
#include "oracle/inputs.h"
#include "oracle/reference.h"

namespace tensorsift {

namespace {

// Up to these, sending tensors to the worker costs less than computing their
// reference there. No generated case but a `large` one is past them.
constexpr Cost kLargestOnHost = {.elements = 0x1p22 * 1.125,
                                 .buffer_bytes = 0x1p25,
                                 .multiplications = 0x1p27};
constexpr int64_t kLargestWorkspaceOnHost = int64_t{2} << 30;

// The GPU has a reference for every op but mma.
DeviceChecker* CheckerFor(Engine& engine, const Topology& topology) {
  return HasFamilyThat(topology, &FamilySpec::is_instruction)
             ? nullptr
             : engine.checker();
}

// How many plans share one sending of the inputs. Each brings its outputs back.
size_t BatchSize(const Topology& topology) {
  constexpr int64_t kMostBytes = int64_t{1} << 25;
  int64_t bytes = 1;
  for (const Tensor* output : topology.TensorsWith(Role::kOutput)) {
    for (const Piece& piece : PiecesOf(*output)) bytes += piece.bytes;
  }
  return std::max<int64_t>(kMostBytes / bytes, 1);
}

// Overridden shapes are given at execution, so that is where cuDNN declines
// them.
void TakeRefusalOfShapes(const Graph& graph, Diagnosis& diagnosis) {
  if (diagnosis.verdict == Verdict::kExecuteError &&
      !graph.usage.override_shapes.empty() &&
      absl::StrContains(diagnosis.reason, "CUDNN_STATUS_NOT_SUPPORTED"))
    diagnosis.verdict = Verdict::kUnsupported;
}

// The case's own data first, then others that catch other faults.
std::vector<Pattern> VariedPatterns(const Topology& topology,
                                    const Case& test_case) {
  const Pattern own = test_case.data.pattern;
  // A large graph costs more to check than to compile.
  constexpr double kMostElements = 0x1p20;
  if (CostOf(topology).elements > kMostElements) return {own};
  std::vector<Pattern> patterns = BackendOf(test_case).patterns(topology);
  std::erase(patterns, own);
  patterns.insert(patterns.begin(), own);
  return patterns;
}

class Execution {
 public:
  Execution(Engine& engine, const Topology& topology, const Case& test_case,
            const JudgeOptions& options)
      : engine_(engine),
        topology_(topology),
        case_(test_case),
        options_(options),
        checker_(CheckerFor(engine, topology)),
        is_large_(!CostOf(topology).Within(
            checker_ != nullptr ? kLargestOnHost : kOracleLimit)) {}
  Execution(const Execution&) = delete;
  Execution& operator=(const Execution&) = delete;
  ~Execution() {
    if (loaded_) checker_->Unload();
  }

  std::vector<PlanOutcome> Run(const GuardedPlans& planned,
                               const std::vector<int>& chosen) {
    const std::vector<PlanOffer>& offers = planned.offers;
    if (options_.heed_warnings) warnings_ = planned.warned_of;
    const size_t batch_size = is_large_ ? SIZE_MAX : BatchSize(topology_);
    const bool all_chosen = options_.plans.kind != PlanChoice::Kind::kFirst &&
                            options_.plans.kind != PlanChoice::Kind::kUsed;
    expected_plans_ = all_chosen ? chosen.size() : 1;
    // Precompiled plans are many, and cheap to meet again on another graph.
    const size_t batch_sets =
        options_.plans.kind == PlanChoice::Kind::kSample ? 2 : 1;
    std::vector<PlanOutcome*> batch;
    // How many of the first offers are known not to build.
    int unbuildable = 0;
    for (int index : chosen) {
      if (options_.plans.kind == PlanChoice::Kind::kUsed &&
          index > unbuildable &&
          std::ranges::count(case_.used, offers[index].name) == 0)
        continue;
      PlanOutcome& plan = plans_.emplace_back();
      plan.name = offers[index].name;
      plan.data = case_.data;
      plan.is_default = index == unbuildable && !offers[index].sampled;
      const bool runnable = Build(plan);
      if (plan.is_default && (plan.verdict == Verdict::kUnsupported ||
                              plan.verdict == Verdict::kCompileError)) {
        plan.is_default = false;
        ++unbuildable;
      }
      if (runnable && offers[index].runtime_compiled) {
        // Alone, so that another plan's fault does not cost a compilation.
        RunPlans({&plan}, SIZE_MAX);
      } else if (runnable) {
        batch.push_back(&plan);
      }
      if (batch.size() >= batch_size)
        RunPlans(std::exchange(batch, {}), batch_sets);
      if (done_ ||
          (options_.plans.kind == PlanChoice::Kind::kFirst && plan.is_default))
        break;
    }
    if (!batch.empty()) RunPlans(batch, batch_sets);

    return {plans_.begin(), plans_.end()};
  }

 private:
  void Rule(PlanOutcome& plan, Diagnosis diagnosis) {
    TakeRefusalOfShapes(case_.graph, diagnosis);
    done_ = done_ || diagnosis.verdict == Verdict::kHarnessError ||
            MonotonicNow() > options_.deadline ||
            (options_.stop_at_first_finding && IsFinding(diagnosis.verdict)) ||
            (options_.stop_at_first_death &&
             diagnosis.verdict <= Verdict::kDeviceFault);
    static_cast<Diagnosis&>(plan) = std::move(diagnosis);
  }

  // Whether the plan can now be run.
  bool Build(PlanOutcome& plan) {
    const absl::StatusOr<BuiltPlan> built = engine_.Build(plan.name);
    if (!built.ok()) {
      plan.numerics = kUsualNumerics;
      Rule(plan, Diagnosis::Of(
                     built.status(),
                     absl::StartsWith(built.status().message(), kDidNotCompile)
                         ? Verdict::kCompileError
                         : Verdict::kUnsupported));
      return false;
    }
    plan.numerics = built->numerics;
    if (built->workspace_bytes < 0) {
      Rule(plan, {Verdict::kExecuteError,
                  absl::StrCat("it asks for a workspace of ",
                               built->workspace_bytes, " bytes")});
      return false;
    }
    plan.workspace_bytes = built->workspace_bytes;
    const bool can_run = checker_ != nullptr || !NeedsDevice(plan);
    Rule(plan, {Verdict::kPlanned,
                can_run ? "not executed"
                        : "not executed: it is too large for the host, and has "
                          "no reference on the GPU"});
    return can_run;
  }

  bool NeedsDevice(const PlanOutcome& plan) const {
    return is_large_ || plan.workspace_bytes > kLargestWorkspaceOnHost;
  }

  // Runs the plans on the first `most_sets` sets of data, each until it fails.
  void RunPlans(std::vector<PlanOutcome*> plans, size_t most_sets) {
    const std::vector<Pattern> sets = options_.vary_data
                                          ? VariedPatterns(topology_, case_)
                                          : std::vector{case_.data.pattern};
    for (size_t set = 0; set < std::min(sets.size(), most_sets); ++set) {
      // The first set runs what has been built, even after another's finding.
      if (set > 0 && done_) return;
      RunOn(plans, sets[set]);
    }
    // Data that a user has chosen is not replaced.
    if (done_ || !HasLongSums(topology_) ||
        (!options_.vary_data && case_.data.pattern != Pattern::kIntegers))
      return;
    std::erase_if(plans, [](const PlanOutcome* plan) {
      return plan->verdict != Verdict::kInconclusive;
    });
    RunOn(plans, Pattern::kSparse);
  }

  void RunOn(std::vector<PlanOutcome*> plans, Pattern data) {
    std::erase_if(plans, [&](PlanOutcome* plan) {
      const KnownIssue* warning = WarningOf(plan->name, data);
      if (warning != nullptr && plan->verdict == Verdict::kPlanned)
        plan->reason = "not executed: " + warning->ToString();
      return warning != nullptr || IsFinding(plan->verdict);
    });
    std::vector<PlanOutcome*> on_host;
    std::vector<PlanOutcome*> on_device;
    for (PlanOutcome* plan : plans)
      (NeedsDevice(*plan) ? on_device : on_host).push_back(plan);
    const DataSpec spec{case_.data.seed, data};
    if (!on_host.empty())
      RunBatch(
          on_host,
          trials_.try_emplace(data, topology_, spec, case_.run).first->second);
    RunOnDevice(on_device, spec);
  }

  void RunOnDevice(std::vector<PlanOutcome*> plans, const DataSpec& data) {
    // The GPU holds one reference at a time.
    std::ranges::sort(plans, {}, [&](const PlanOutcome* plan) {
      return std::tuple(NotesThatMatter(topology_, plan->numerics),
                        plan->workspace_bytes, plan->name);
    });
    for (PlanOutcome* plan : plans) {
      if (const absl::Status status = TryOnDevice(*plan, data, case_.run);
          !status.ok())
        Blame(*plan, status, data);
      if (done_) return;
    }
  }

  absl::Status TryOnDevice(PlanOutcome& plan, const DataSpec& data,
                           const RunSpec& run) {
    if (const std::pair wanted(data, run.placement); loaded_ != wanted) {
      checker_->Load(
          {.graph = case_.graph,
           .data = data,
           .run = {.placement = run.placement, .poison = run.poison}});
      loaded_ = wanted;
    }
    TS_ASSIGN_OR_RETURN(PlanCheck checked, checker_->Check(plan.name));
    Record(std::move(checked), data, plan);
    return absl::OkStatus();
  }

  // Raises `plan` to the worst that it has shown, and counts its runs.
  void Record(PlanCheck checked, const DataSpec& data, PlanOutcome& plan) {
    TakeRefusalOfShapes(case_.graph, checked.diagnosis);
    // One conclusive set of data makes a pass, whatever the others could not
    // tell.
    const bool first = plan.runs == 0;
    const Verdict verdict = checked.diagnosis.verdict;
    if (verdict == Verdict::kInconclusive
            ? first
            : (verdict != Verdict::kPass || !IsFinding(plan.verdict))) {
      static_cast<Diagnosis&>(plan) = std::move(checked.diagnosis);
      plan.data = data;
    }
    plan.kernels.insert(checked.kernels.begin(), checked.kernels.end());
    plan.runs += checked.runs;
    plan.bound_used = std::max(plan.bound_used, checked.bound_used);
    if (first && options_.on_progress)
      options_.on_progress(std::min(static_cast<double>(++checked_plans_) /
                                        static_cast<double>(expected_plans_),
                                    1.0));
  }

  // The issue that keeps this data from the plan, if one does.
  const KnownIssue* WarningOf(const std::string& plan, Pattern data) const {
    const auto found =
        std::ranges::find_if(warnings_, [&](const KnownIssue* issue) {
          return issue->Covers(plan) && issue->MayShowOn(data);
        });
    return found == warnings_.end() ? nullptr : *found;
  }

  void RunBatch(const std::vector<PlanOutcome*>& batch, Trial& trial) {
    const absl::Status status = TryBatch(batch, trial);
    if (status.ok()) return;
    // Large graphs of other jobs have the memory, and there it is waited for.
    if (absl::IsResourceExhausted(status) && checker_ != nullptr)
      return RunOnDevice(batch, trial.data());
    const Diagnosis diagnosis = Diagnosis::Of(status, Verdict::kExecuteError);
    if (batch.size() == 1 || diagnosis.verdict == Verdict::kHarnessError) {
      Blame(*batch.front(), status, trial.data());
      return;
    }
    // The engine has started afresh, so each plan now answers for itself.
    bool blamed = false;
    for (PlanOutcome* plan : batch) {
      if (done_) return;
      if (const absl::Status alone = TryBatch({plan}, trial); !alone.ok()) {
        Blame(*plan, alone, trial.data());
        blamed = true;
      }
    }
    if (blamed) return;
    // It happened all the same, and must not be reported as a pass.
    PlanOutcome& whole = plans_.emplace_back();
    whole.name = "several plans";
    whole.data = trial.data();
    Rule(whole, diagnosis);
    absl::StrAppend(&whole.reason,
                    ", in a batch whose plans did not repeat it alone");
  }

  absl::Status TryBatch(const std::vector<PlanOutcome*>& batch, Trial& trial) {
    if (std::exchange(loaded_, std::nullopt)) checker_->Unload();
    std::vector<std::string> names;
    names.reserve(batch.size());
    for (const PlanOutcome* plan : batch) names.push_back(plan->name);
    TS_ASSIGN_OR_RETURN(const std::vector<PlanResult> results,
                        engine_.Execute(names, trial.rounds()));
    for (size_t i = 0; i < batch.size(); ++i)
      Record(trial.Check(batch[i]->numerics, results.at(i)), trial.data(),
             *batch[i]);
    return absl::OkStatus();
  }

  // A kernel may read a tensor's gaps, and those between far pieces are not
  // mapped.
  bool HasUnmappedGaps() const {
    return std::ranges::any_of(
        topology_.graph().tensors, [&](const Tensor& tensor) {
          return topology_.RoleOf(tensor) != Role::kVirtual &&
                 PiecesOf(tensor).size() > 1;
        });
  }

  Diagnosis DiagnosisOf(const absl::Status& status) const {
    if (absl::IsResourceExhausted(status) && checker_ != nullptr)
      return {Verdict::kPlanned,
              absl::StrCat("not executed: ", status.message())};
    return Diagnosis::Of(status, Verdict::kExecuteError);
  }

  Verdict VerdictOnPlainBuffers(PlanOutcome plan, const DataSpec& data) {
    const RunSpec run{.placement = Placement::kPlain};
    plan.runs = 0;
    absl::Status status;
    if (NeedsDevice(plan)) {
      status = TryOnDevice(plan, data, run);
    } else {
      Trial plain(topology_, data, run);
      status = TryBatch({&plan}, plain);
    }
    return status.ok() ? plan.verdict : DiagnosisOf(status).verdict;
  }

  void Blame(PlanOutcome& plan, const absl::Status& status,
             const DataSpec& data) {
    Diagnosis diagnosis = DiagnosisOf(status);
    // What an earlier set of data showed still stands.
    if (diagnosis.verdict == Verdict::kPlanned && plan.runs > 0) return;
    plan.data = data;
    if (diagnosis.verdict == Verdict::kDeviceFault &&
        (options_.retry_faults_on_plain_buffers || HasUnmappedGaps()) &&
        case_.run.placement != Placement::kPlain) {
      const Verdict verdict = VerdictOnPlainBuffers(plan, data);
      if (HasUnmappedGaps() && !IsFinding(verdict)) {
        diagnosis = {Verdict::kInconclusive,
                     "it touched an unmapped page, which may lie in a tensor's "
                     "own gaps"};
      }
      absl::StrAppend(&diagnosis.reason, kOnPlainBuffers, Name(verdict));
    }
    Rule(plan, std::move(diagnosis));
  }

  Engine& engine_;
  const Topology& topology_;
  const Case& case_;
  const JudgeOptions& options_;
  DeviceChecker* checker_;  // May be null.
  bool is_large_;
  std::vector<const KnownIssue*> warnings_;  // Those to heed.
  std::deque<PlanOutcome> plans_;            // Batches point into it.
  std::map<Pattern, Trial> trials_;
  std::optional<std::pair<DataSpec, std::optional<Placement>>> loaded_;
  size_t expected_plans_ = 1;
  size_t checked_plans_ = 0;
  bool done_ = false;  // Nothing more is to be tried.
};

}  // namespace

std::vector<PlanOutcome> ExecutePlans(Engine& engine, const Topology& topology,
                                      const Case& test_case,
                                      const GuardedPlans& planned,
                                      const std::vector<int>& chosen,
                                      const JudgeOptions& options) {
  return Execution(engine, topology, test_case, options).Run(planned, chosen);
}

}  // namespace tensorsift

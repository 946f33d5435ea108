// Decides which plans run together, on which data, and whether they are
// compared on the host or on the GPU. When a run fails, it retries plans until
// the right one is blamed.

#include "fuzz/judge/execution.h"

#include <algorithm>
#include <deque>
#include <future>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <utility>

#include <absl/strings/str_cat.h>

#include "engine/graph/family.h"
#include "engine/graph/layout.h"
#include "engine/graph/size_class.h"
#include "engine/graph/status_macros.h"
#include "engine/graph/traits.h"
#include "fuzz/judge/library_spec.h"
#include "fuzz/judge/trial.h"
#include "fuzz/judge/values_file.h"
#include "fuzz/system/clock.h"
#include "oracle/inputs.h"
#include "oracle/reference.h"

namespace tensorsift::judge {

namespace {

using Batch = std::vector<PlanOutcome*>;

// Identifies a set of data and its rounds within one case.
using TrialKey = std::pair<Pattern, std::optional<Placement>>;

// Where a plan's outputs are compared with what is expected.
enum class CompareOn : uint8_t { kHost, kGpu };

// Returns the executor's checker, or null if the GPU cannot check this graph.
// The GPU has a reference for every op but mma.
DeviceChecker* CheckerFor(Executor& executor, const Topology& topology) {
  return HasFamilyThat(topology, &FamilySpec::is_instruction)
             ? nullptr
             : executor.checker();
}

// Returns how many plans may share one upload of the inputs. The limit is the
// size of the outputs, which each plan sends back.
size_t BatchSize(const Topology& topology) {
  constexpr int64_t kMostBytes = int64_t{1} << 25;
  int64_t bytes = 1;
  for (const Tensor* output : topology.TensorsWith(Role::kOutput)) {
    for (const Piece& piece : PiecesOf(*output)) bytes += piece.bytes;
  }
  return std::max<int64_t>(kMostBytes / bytes, 1);
}

// Turns a failed launch into `unsupported` if cuDNN declined something that it
// first sees at execution: overridden shapes, or a legacy call's arguments.
void ReclassifyLateRefusal(const Graph& graph, Diagnosis& diagnosis) {
  if (diagnosis.verdict == Verdict::kExecuteError &&
      (!graph.usage.override_shapes.empty() || graph.api == Api::kLegacy) &&
      diagnosis.detail == Detail::kNotSupported)
    diagnosis.verdict = Verdict::kUnsupported;
}

// Returns the case's own data pattern, followed by others that catch other
// bugs.
std::vector<Pattern> VariedPatterns(const Topology& topology,
                                    const Case& test_case) {
  const Pattern own = test_case.data.pattern;
  if (CostOf(topology).elements > kMostElementsForExtraData) return {own};
  std::vector<Pattern> patterns = LibrarySpecOf(test_case).patterns(topology);
  std::erase(patterns, own);
  patterns.insert(patterns.begin(), own);
  return patterns;
}

// The state of one call of ExecutePlans.
class Execution {
 public:
  Execution(Executor& executor, const Topology& topology, const Case& test_case,
            const JudgeOptions& options)
      : executor_(executor),
        topology_(topology),
        case_(test_case),
        options_(options),
        checker_(CheckerFor(executor, topology)),
        fits_host_(checker_ != nullptr
                       ? SizeClassOf(topology) == SizeClass::kSmall
                       : CostOf(topology).Within(kOracleLimit)) {}
  Execution(const Execution&) = delete;
  Execution& operator=(const Execution&) = delete;
  ~Execution() {
    if (loaded_) checker_->Unload();
  }

  std::vector<PlanOutcome> Run(const GuardedPlans& planned,
                               const std::vector<int>& chosen) {
    const std::vector<PlanOffer>& offers = planned.offers;
    api_ = planned.api;
    if (options_.skip_warned_data) warnings_ = planned.warning_issues;
    const size_t batch_size = fits_host_ ? BatchSize(topology_) : SIZE_MAX;
    const bool all_chosen = options_.plans.kind != PlanChoice::Kind::kFirst &&
                            options_.plans.kind != PlanChoice::Kind::kUsed;
    expected_plans_ = all_chosen ? chosen.size() : 1;
    // Precompiled plans get few sets of data, because they are many and cost
    // little to run again on another graph.
    const size_t batch_sets =
        options_.plans.kind == PlanChoice::Kind::kSample ? 2 : 1;
    const bool has_gpu = !executor_.environment().gpu.empty();
    if (has_gpu && !chosen.empty() && offers[chosen.front()].runtime_compiled)
      StartFirstTrial();
    Batch batch;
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
      const bool runnable = has_gpu && Build(plan);
      if (!has_gpu) Compile(offers[index], plan);
      // A compiled plan runs alone. In a batch, another plan's fault would
      // restart the worker, and this plan would have to be compiled again. A
      // legacy plan must run before it is known to be the default.
      if (runnable && (offers[index].runtime_compiled ||
                       (plan.is_default && api_ == Api::kLegacy))) {
        RunOnDataSets({&plan}, SIZE_MAX);
      } else if (runnable) {
        batch.push_back(&plan);
      }
      if (plan.is_default && (!runnable || api_ == Api::kLegacy) &&
          (plan.verdict == Verdict::kUnsupported ||
           plan.verdict == Verdict::kCompileError)) {
        plan.is_default = false;
        ++unbuildable;
      }
      if (batch.size() >= batch_size)
        RunOnDataSets(std::exchange(batch, {}), batch_sets);
      if (done_ ||
          (options_.plans.kind == PlanChoice::Kind::kFirst && plan.is_default))
        break;
    }
    if (!batch.empty()) RunOnDataSets(batch, batch_sets);

    return {plans_.begin(), plans_.end()};
  }

 private:
  // Has another thread make the case's own data and its bounds, while the
  // worker compiles. A tiny graph is not worth the thread.
  void StartFirstTrial() {
    constexpr double kLeastElements = 0x1p16;
    if (!fits_host_ || !case_.data.values_file.empty() ||
        CostOf(topology_).elements < kLeastElements)
      return;
    first_trial_ = std::async(std::launch::async, [this] {
      HostTrial trial(topology_, case_.data, case_.run);
      trial.Anticipate({.tensor_core = true});
      return trial;
    });
  }

  // Sets the plan's diagnosis, and decides whether to stop after it.
  void SetDiagnosis(PlanOutcome& plan, Diagnosis diagnosis) {
    ReclassifyLateRefusal(case_.graph, diagnosis);
    done_ = done_ || diagnosis.verdict == Verdict::kHarnessError ||
            sys::MonotonicNow() > options_.deadline ||
            (options_.stop_at_first_finding && IsFinding(diagnosis.verdict)) ||
            (options_.stop_at_first_death && IsFatal(diagnosis.verdict));
    static_cast<Diagnosis&>(plan) = std::move(diagnosis);
  }

  // Without a GPU, compiles the plan's kernel if it has one to compile. Any
  // other refusal may be for want of the GPU, and so leaves the plan planned.
  void Compile(const PlanOffer& offer, PlanOutcome& plan) {
    Diagnosis planned{Verdict::kPlanned, "not executed: there is no GPU"};
    const absl::Status status = offer.runtime_compiled
                                    ? executor_.Build(plan.name).status()
                                    : absl::OkStatus();
    if (DetailOf(status) == Detail::kCompilationFailed ||
        (!status.ok() && status.code() != kDeclined)) {
      plan.numerics = kUsualNumerics;
      return SetDiagnosis(plan, Diagnosis::Of(status, Verdict::kCompileError));
    }
    if (!status.ok()) {
      planned.detail = Detail::kNotCompiled;
      absl::StrAppend(&planned.reason, "; ", status.message());
    } else if (offer.runtime_compiled) {
      planned.reason += "; its kernel compiles";
    }
    SetDiagnosis(plan, std::move(planned));
  }

  // Builds the plan, and returns whether it can be run.
  bool Build(PlanOutcome& plan) {
    const absl::StatusOr<BuiltPlan> built = executor_.Build(plan.name);
    if (!built.ok()) {
      plan.numerics = kUsualNumerics;
      SetDiagnosis(
          plan, Diagnosis::Of(built.status(), DetailOf(built.status()) ==
                                                      Detail::kCompilationFailed
                                                  ? Verdict::kCompileError
                                                  : Verdict::kUnsupported));
      return false;
    }
    plan.numerics = built->numerics;
    if (built->workspace_bytes < 0) {
      SetDiagnosis(plan, {Verdict::kExecuteError,
                          absl::StrCat("it asks for a workspace of ",
                                       built->workspace_bytes, " bytes")});
      return false;
    }
    plan.workspace_bytes = built->workspace_bytes;
    const bool can_run =
        checker_ != nullptr || WhereToCompare(plan) == CompareOn::kHost;
    SetDiagnosis(
        plan, {Verdict::kPlanned,
               can_run ? "not executed"
                       : "not executed: it is too large for the host, and has "
                         "no reference on the GPU"});
    return can_run;
  }

  CompareOn WhereToCompare(const PlanOutcome& plan) const {
    return fits_host_ && plan.workspace_bytes <= kMostWorkspaceBytesInBatch
               ? CompareOn::kHost
               : CompareOn::kGpu;
  }

  // Runs the plans on up to `most_sets` sets of data. A plan that has failed
  // gets no further set.
  void RunOnDataSets(Batch plans, size_t most_sets) {
    const std::vector<Pattern> sets = options_.vary_data
                                          ? VariedPatterns(topology_, case_)
                                          : std::vector{case_.data.pattern};
    for (size_t set = 0; set < std::min(sets.size(), most_sets); ++set) {
      // Plans that have been built run on the first set even if another plan's
      // finding has ended the case.
      if (set > 0 && done_) return;
      RunOnData(plans, sets[set]);
    }
    // Inconclusive plans are tried again on data that suits them better, unless
    // the user has chosen the data.
    if (!case_.data.values_file.empty()) return;
    if (!options_.vary_data && case_.data.pattern != Pattern::kIntegers) return;
    const auto is_settled = [](const PlanOutcome* plan) {
      return plan->verdict != Verdict::kInconclusive;
    };
    std::erase_if(plans, is_settled);
    if (!done_ && oracle::HasLongSums(topology_))
      RunOnData(plans, Pattern::kSparse);
    // The error of a transform is in proportion to the operands, so it is small
    // beside sums whose terms do not cancel.
    std::erase_if(plans, [&](const PlanOutcome* plan) {
      return is_settled(plan) ||
             !(plan->numerics.winograd || plan->numerics.fft);
    });
    if (!done_) RunOnData(plans, Pattern::kPositive);
  }

  void RunOnData(Batch plans, Pattern data) {
    std::erase_if(plans, [&](PlanOutcome* plan) {
      const KnownIssue* warning = IssueTriggeredBy(plan->name, data);
      if (warning != nullptr && plan->verdict == Verdict::kPlanned)
        plan->reason = "not executed: " + warning->ToString();
      return warning != nullptr || IsFinding(plan->verdict) ||
             plan->verdict == Verdict::kUnsupported;
    });
    Batch on_host;
    Batch on_gpu;
    for (PlanOutcome* plan : plans)
      (WhereToCompare(*plan) == CompareOn::kHost ? on_host : on_gpu)
          .push_back(plan);
    if (!on_host.empty()) RunWithRetries(on_host, CompareOn::kHost, data);
    RunEachOnGpu(on_gpu, data);
  }

  void RunEachOnGpu(Batch plans, Pattern data) {
    // The GPU holds one reference at a time, so plans that share one run in a
    // row.
    std::ranges::sort(plans, {}, [&](const PlanOutcome* plan) {
      return std::tuple(
          oracle::RelevantNumerics(topology_, plan->numerics, data),
          plan->workspace_bytes, plan->name);
    });
    for (PlanOutcome* plan : plans) {
      RunWithRetries({plan}, CompareOn::kGpu, data);
      if (done_) return;
    }
  }

  // Runs a batch, and after a failure as many more runs as are needed to blame
  // the right plan.
  void RunWithRetries(const Batch& batch, CompareOn where, Pattern data) {
    const absl::Status status = RunOnce(batch, where, data, case_.run);
    if (status.ok()) return;
    // Other jobs' large graphs hold the memory, and the checker can wait for
    // it.
    if (where == CompareOn::kHost && LacksMemory(status))
      return RunEachOnGpu(batch, data);
    const Diagnosis diagnosis = Diagnosis::Of(status, Verdict::kExecuteError);
    if (batch.size() == 1 || diagnosis.verdict == Verdict::kHarnessError)
      return Blame(*batch.front(), status, data);
    // The worker has been restarted, so a plan that fails alone is at fault.
    // Even a case that is to end goes on until one is found, or the batch's
    // failure would be lost.
    bool blamed = false;
    for (PlanOutcome* plan : batch) {
      if (blamed && done_) return;
      if (const absl::Status alone = RunOnce({plan}, where, data, case_.run);
          !alone.ok()) {
        Blame(*plan, alone, data);
        blamed = true;
      }
    }
    if (blamed) return;
    // No plan failed alone, but the batch did, so the case must not pass.
    PlanOutcome& whole = plans_.emplace_back();
    whole.name = kWholeBatch;
    whole.data = DataOf(data);
    SetDiagnosis(whole, diagnosis);
    absl::StrAppend(&whole.reason,
                    ", in a batch whose plans did not repeat it alone");
  }

  // Runs a batch in every round and records each plan's result. An error means
  // that nothing was recorded. A batch that is compared on the GPU has one
  // plan.
  absl::Status RunOnce(const Batch& batch, CompareOn where, Pattern data,
                       const RunSpec& run) {
    const TrialKey key(data, run.placement);
    if (where == CompareOn::kGpu) {
      if (std::exchange(loaded_, key) != key)
        checker_->Load(
            {.graph = case_.graph,
             .data = DataOf(data),
             .run = {.placement = run.placement, .poison = run.poison}});
      TS_ASSIGN_OR_RETURN(PlanCheck checked,
                          checker_->Check(batch.front()->name));
      Record(std::move(checked), data, *batch.front());
      return absl::OkStatus();
    }
    if (std::exchange(loaded_, std::nullopt)) checker_->Unload();
    TS_ASSIGN_OR_RETURN(const Topology* topology, TopologyWithValues());
    if (first_trial_.valid())
      trials_.emplace(TrialKey(case_.data.pattern, case_.run.placement),
                      first_trial_.get());
    HostTrial& trial =
        trials_.try_emplace(key, *topology, DataOf(data), run).first->second;
    std::vector<std::string> names;
    names.reserve(batch.size());
    for (const PlanOutcome* plan : batch) names.push_back(plan->name);
    TS_ASSIGN_OR_RETURN(const std::vector<PlanResult> results,
                        executor_.Execute(names, trial.rounds()));
    for (size_t i = 0; i < batch.size(); ++i)
      Record(trial.Check(batch[i]->numerics, results.at(i)), data, *batch[i]);
    return absl::OkStatus();
  }

  // Returns the graph with the values of the case's file listed in its tensors.
  // For a check on the GPU, the worker reads that file itself.
  absl::StatusOr<const Topology*> TopologyWithValues() {
    if (case_.data.values_file.empty()) return &topology_;
    if (!topology_with_values_) {
      case_with_values_ = case_;
      TS_RETURN_IF_ERROR(ListValuesOfFile(case_with_values_));
      topology_with_values_.emplace(case_with_values_.graph);
    }
    return &*topology_with_values_;
  }

  // Adds the result of one set of data to the plan's outcome.
  void Record(PlanCheck checked, Pattern data, PlanOutcome& plan) {
    ReclassifyLateRefusal(case_.graph, checked.diagnosis);
    if (!case_.data.values_file.empty()) HideValues(checked.diagnosis);
    // A pass on one set of data outweighs inconclusive results on the others.
    const bool first = plan.runs == 0;
    const Verdict verdict = checked.diagnosis.verdict;
    if (verdict == Verdict::kInconclusive
            ? first
            : (verdict != Verdict::kPass || !IsFinding(plan.verdict))) {
      static_cast<Diagnosis&>(plan) = std::move(checked.diagnosis);
      plan.data = DataOf(data);
    }
    plan.kernels.insert(checked.kernels.begin(), checked.kernels.end());
    plan.runs += checked.runs;
    plan.bound_used = std::max(plan.bound_used, checked.bound_used);
    if (first && options_.on_progress)
      options_.on_progress(std::min(static_cast<double>(++checked_plans_) /
                                        static_cast<double>(expected_plans_),
                                    1.0));
  }

  // Returns the known issue that this data may trigger in this plan, or null. A
  // plan is not run on such data.
  const KnownIssue* IssueTriggeredBy(const std::string& plan,
                                     Pattern data) const {
    const auto found =
        std::ranges::find_if(warnings_, [&](const KnownIssue* issue) {
          return issue->Covers(plan, api_) && issue->MayShowOn(data);
        });
    return found == warnings_.end() ? nullptr : *found;
  }

  // Returns whether some tensor has gaps so wide that they are not mapped. A
  // correct kernel may read a tensor's gaps, and would then fault.
  bool HasUnmappedGaps() const {
    return std::ranges::any_of(
        topology_.graph().tensors, [&](const Tensor& tensor) {
          return topology_.RoleOf(tensor) != Role::kVirtual &&
                 PiecesOf(tensor).size() > 1;
        });
  }

  // Returns whether a run failed only for lack of GPU memory, which is no error
  // where there is a checker.
  bool LacksMemory(const absl::Status& status) const {
    return absl::IsResourceExhausted(status) && checker_ != nullptr;
  }

  Diagnosis DiagnosisOf(const absl::Status& status) const {
    if (LacksMemory(status))
      return {Verdict::kPlanned,
              absl::StrCat("not executed: ", status.message())};
    return Diagnosis::Of(status, Verdict::kExecuteError);
  }

  // Runs a copy of the plan without guard pages, and returns its verdict.
  Verdict VerdictOnPlainBuffers(PlanOutcome plan, Pattern data) {
    plan.runs = 0;
    const absl::Status status = RunOnce({&plan}, WhereToCompare(plan), data,
                                        {.placement = Placement::kPlain});
    return status.ok() ? plan.verdict : DiagnosisOf(status).verdict;
  }

  // Records a failed run as the plan's result. After a device fault, the plan
  // may first be retried without guard pages.
  void Blame(PlanOutcome& plan, const absl::Status& status, Pattern data) {
    Diagnosis diagnosis = DiagnosisOf(status);
    // A lack of memory does not replace the result of an earlier set of data.
    if (diagnosis.verdict == Verdict::kPlanned && plan.runs > 0) return;
    plan.data = DataOf(data);
    if (diagnosis.verdict == Verdict::kDeviceFault &&
        (options_.retry_faults_on_plain_buffers || HasUnmappedGaps()) &&
        case_.run.placement != Placement::kPlain) {
      const Verdict verdict = VerdictOnPlainBuffers(plan, data);
      if (HasUnmappedGaps() && !IsFinding(verdict)) {
        diagnosis = {Verdict::kInconclusive,
                     "it touched an unmapped page, which may lie in a tensor's "
                     "own gaps"};
      }
      diagnosis.NoteOnPlainBuffers(verdict);
    }
    SetDiagnosis(plan, std::move(diagnosis));
  }

  DataSpec DataOf(Pattern pattern) const {
    return {case_.data.seed, pattern, case_.data.values_file};
  }

  Executor& executor_;
  const Topology& topology_;
  const Case& case_;
  const JudgeOptions& options_;
  DeviceChecker* checker_;  // May be null.
  bool fits_host_;  // Whether the graph's outputs can be compared on the host.
  Api api_ = Api::kGraphApi;
  std::vector<const KnownIssue*> warnings_;  // The guard's warnings to heed.
  std::deque<PlanOutcome> plans_;  // A deque, because batches point into it.
  Case case_with_values_;
  std::optional<Topology> topology_with_values_;
  std::map<TrialKey, HostTrial> trials_;
  std::future<HostTrial> first_trial_;  // Valid until it joins `trials_`.
  std::optional<TrialKey> loaded_;      // What the checker holds on the GPU.
  // These two are for reporting progress.
  size_t expected_plans_ = 1;
  size_t checked_plans_ = 0;
  bool done_ = false;  // Whether no further plan is to be tried.
};

}  // namespace

std::vector<PlanOutcome> ExecutePlans(Executor& executor,
                                      const Topology& topology,
                                      const Case& test_case,
                                      const GuardedPlans& planned,
                                      const std::vector<int>& chosen,
                                      const JudgeOptions& options) {
  return Execution(executor, topology, test_case, options).Run(planned, chosen);
}

}  // namespace tensorsift::judge

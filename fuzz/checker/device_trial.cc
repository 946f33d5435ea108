// Sizes and allocates the memory of a graph that is checked on the GPU,
// computes its reference, and has the oracle confirm both the reference and
// each mismatch.

#include "fuzz/checker/device_trial.h"

#include <algorithm>
#include <utility>

#include <absl/strings/str_cat.h>

#include "engine/graph/status_macros.h"
#include "fuzz/generate/around.h"
#include "oracle/device/agreement.h"
#include "oracle/reference.h"

namespace tensorsift::checker {

DeviceTrial::GpuState::GpuState(DeviceTrial& trial, device::Device* device,
                                const device::Allocation* memory)
    : queue(device, memory),
      reference(queue, trial.topology_, trial.recipes_),
      rounds(reference, trial.tensors_, trial.case_.run) {}

DeviceTrial::DeviceTrial(device::Launcher& launcher, Case test_case)
    : launcher_(launcher),
      budget_(launcher.device()),
      case_(std::move(test_case)),
      topology_(case_.graph),
      only_placement_(case_.run.placement == Placement::kPlain
                          ? case_.run.placement
                          : std::nullopt) {
  for (Role role : {Role::kOutput, Role::kInput}) {
    for (const Tensor* tensor : topology_.TensorsWith(role)) {
      if (tensor->by_value || topology_.IsOverwritten(*tensor)) continue;
      tensors_.push_back({tensor, {*tensor, only_placement_}});
      if (only_placement_) tensors_.back().buffer.JoinPieces();
    }
  }
  // Making the recipes takes time in proportion to the graph's size, so empty
  // ones are used until the graph is known to fit the GPU.
  recipes_.resize(case_.graph.tensors.size());
}

bool DeviceTrial::NeedsDropoutMask(const std::string& plan) const {
  return mask_plan_ != plan && !oracle::RandomOutputs(topology_).empty();
}

void DeviceTrial::Free() {
  launcher_.device().Synchronize().IgnoreError();
  gpu_state_.reset();
  computed_for_.reset();
  mask_plan_.clear();
  reference_memory_.reset();
  for (PlanTensor& tensor : tensors_) tensor.buffer.Free();
  spaces_.clear();
  budget_.Release();
}

bool DeviceTrial::SpacesFit(const BuiltPlan& built) const {
  constexpr int64_t kMostUnused = int64_t{1} << 30;
  return std::ranges::all_of(built.SpaceBytes(), [&](const auto& wanted) {
    const auto found = spaces_.find(wanted.first);
    return found != spaces_.end() && wanted.second <= found->second.span() &&
           found->second.span() - wanted.second <= kMostUnused;
  });
}

absl::Status DeviceTrial::AllocateSpaces() {
  for (auto& [space, buffer] : spaces_)
    TS_RETURN_IF_ERROR(buffer.Allocate(launcher_.device()));
  return absl::OkStatus();
}

absl::Status DeviceTrial::AllocateAll() {
  device::Device& device = launcher_.device();
  TS_ASSIGN_OR_RETURN(reference_memory_,
                      device.AllocatePlain(reference_bytes_));
  for (PlanTensor& tensor : tensors_)
    TS_RETURN_IF_ERROR(tensor.buffer.Allocate(device));
  return AllocateSpaces();
}

absl::Status DeviceTrial::Reserve(const BuiltPlan& built, bool may_wait) {
  // With a workspace of at least this size, most graphs need only one mapping
  // for all their plans.
  constexpr int64_t kLeastWorkspace = int64_t{64} << 20;
  if (gpu_state_ && SpacesFit(built)) return absl::OkStatus();
  std::map<Space, device::GuardedBuffer> spaces;
  double space_bytes = 0;
  for (auto [space, bytes] : built.SpaceBytes()) {
    if (space == Space::kWorkspace) bytes = std::max(bytes, kLeastWorkspace);
    space_bytes += spaces.try_emplace(space, bytes, only_placement_)
                       .first->second.memory_bytes();
  }
  const auto total = [&] {
    double bytes = static_cast<double>(reference_bytes_) + space_bytes;
    for (const PlanTensor& tensor : tensors_)
      bytes += tensor.buffer.memory_bytes();
    return bytes;
  };
  const auto measure_reference = [&] {
    GpuState dry_run(*this, nullptr, nullptr);
    dry_run.reference.Compute({});
    reference_bytes_ = dry_run.queue.needed_bytes();
  };
  if (reference_bytes_ == 0) measure_reference();
  TS_RETURN_IF_ERROR(budget_.CheckPossible(total()));
  if (!std::exchange(has_recipes_, true)) {
    recipes_ = oracle::MakeRecipes(topology_, case_.data);
    measure_reference();
  }
  const double bytes = total();
  spaces_ = spaces;
  if (gpu_state_ &&
      budget_.TryReserve(space_bytes, [&] { return AllocateSpaces(); }).ok())
    return absl::OkStatus();
  // Free everything before waiting. Two workers that each held memory and
  // waited for more would deadlock.
  Free();
  launcher_.runner().FreeMappings();
  const auto allocate = [&] {
    spaces_ = spaces;
    absl::Status status = AllocateAll();
    if (!status.ok()) Free();
    return status;
  };
  TS_RETURN_IF_ERROR(may_wait ? budget_.Reserve(bytes, allocate)
                              : budget_.TryReserve(bytes, allocate));
  gpu_state_.emplace(*this, &launcher_.device(), reference_memory_.get());
  return gpu_state_->queue.Finish();
}

absl::Status DeviceTrial::ComputeReference(const Numerics& numerics) {
  reference::DeviceReference& reference = gpu_state_->reference;
  reference.Compute(numerics);
  gpu_state_->rounds.SealReference();
  best_diagnosis_ =
      reference.IsConclusive() ? judge::Diagnosis() : judge::Inconclusive();
  confirmed_.clear();
  TS_RETURN_IF_ERROR(gpu_state_->queue.Finish());
  TS_ASSIGN_OR_RETURN(const std::vector<const Tensor*> unchecked,
                      reference::CheckBoxes(reference, case_.data.seed));
  if (unchecked.empty()) return absl::OkStatus();
  // Even one element of these outputs is too much work for the oracle, so it
  // checks the reference's kernels on the same graph with smaller sizes.
  generate::Rng rng(case_.data.seed);
  if (const std::optional<Case> smaller = generate::ShrinkToFit(rng, case_))
    return reference::CheckWhole(launcher_.device(), Topology(smaller->graph),
                                 case_.data, numerics);
  best_diagnosis_ = {
      Verdict::kInconclusive,
      absl::StrCat("Eigen could not check the GPU's reference for '",
                   unchecked.front()->name, "'")};
  return absl::OkStatus();
}

absl::Status DeviceTrial::Prepare(const std::string& plan,
                                  const BuiltPlan& built) {
  TS_RETURN_IF_ERROR(Reserve(built, /*may_wait=*/true));
  const Numerics numerics =
      oracle::RelevantNumerics(topology_, built.numerics, case_.data.pattern);
  if (computed_for_ != numerics && !NeedsDropoutMask(plan)) {
    computed_for_.reset();
    TS_RETURN_IF_ERROR(ComputeReference(numerics));
    computed_for_ = numerics;
  }
  return gpu_state_->queue.Finish();
}

absl::Status DeviceTrial::ConfirmWithOracle(const judge::WrongMap& wrong) {
  if (wrong.first.empty()) return absl::OkStatus();
  const std::string element = wrong.tensor + wrong.first[0].ToString();
  if (std::exchange(confirmed_, element) == element) return absl::OkStatus();
  return reference::ConfirmWrong(
      gpu_state_->reference,
      *std::ranges::find(case_.graph.tensors, wrong.tensor, &Tensor::name),
      wrong.first[0]);
}

absl::StatusOr<std::optional<judge::PlanCheck>> DeviceTrial::Check(
    const std::string& plan, const BuiltPlan& built) {
  if (!gpu_state_) return absl::InternalError("a check needs a prepared graph");
  const DeviceRounds::Plan run{launcher_, plan, built, spaces_};
  if (NeedsDropoutMask(plan)) {
    TS_ASSIGN_OR_RETURN(const bool is_new,
                        gpu_state_->rounds.AdoptDropoutMasks(run));
    if (is_new) computed_for_.reset();
    mask_plan_ = plan;
    return std::nullopt;
  }
  TS_ASSIGN_OR_RETURN(judge::PlanCheck checked, gpu_state_->rounds.Check(run));
  if (gpu_state_->rounds.is_reference_damaged()) Free();
  TS_RETURN_IF_ERROR(ConfirmWithOracle(checked.diagnosis.wrong));
  judge::KeepWorse(best_diagnosis_, checked.diagnosis);
  return checked;
}

absl::StatusOr<std::vector<double>> DeviceTrial::Time(const std::string& plan,
                                                      const BuiltPlan& built,
                                                      judge::Clock clock) {
  if (!gpu_state_) return absl::InternalError("timing needs a prepared graph");
  return gpu_state_->rounds.Time({launcher_, plan, built, spaces_}, clock);
}

}  // namespace tensorsift::checker

// Writes the reference's inputs into a plan's buffers, queues the kernels that
// compare its outputs, and reads their counts back as a diagnosis.

#include "fuzz/checker/device_rounds.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <iterator>
#include <span>

#include "engine/graph/status_macros.h"
#include "engine/graph/tiles.h"
#include "engine/ops/ragged.h"
#include "fuzz/system/clock.h"
#include "oracle/indexing.h"
#include "oracle/reference.h"

namespace tensorsift::checker {

namespace {

constexpr size_t kDigestBytes = sizeof(uint64_t);

// Returns whether the tensor's span may hold bits that belong to no element.
bool HasGaps(const Tensor& tensor) {
  return !tensor.ragged_offset.empty() ||
         FormatOf(tensor.type).storage_bits < 8 ||
         !IsPacked(tensor, OrderOf(tensor));
}

// Converts what the GPU counted in an output to the form that the host's
// comparison has. The bytes that were written in gaps are left at zero.
oracle::Comparison ComparisonOf(const Tensor& output,
                                const reference::OutputTally& tally) {
  oracle::Comparison comparison{
      .wrong = static_cast<int64_t>(tally.wrong),
      .unwritten = static_cast<int64_t>(tally.unwritten),
      .bound_used = std::bit_cast<double>(tally.bound_used_bits)};
  for (size_t i = 0;
       i < std::min<size_t>(tally.wrong, oracle::Comparison::kListed); ++i) {
    const reference::OutputTally::Wrong& wrong = tally.first_wrong[i];
    comparison.first_wrong.push_back(
        {oracle::Unravel(static_cast<int64_t>(~tally.inverted_first[i]),
                         output.dim),
         wrong.expected, wrong.actual, wrong.unwritten});
  }
  if (tally.wrong > 0)
    comparison.marks.assign(tally.marks.data(),
                            std::min<size_t>(ElementCount(output.dim),
                                             oracle::Comparison::kMarked));
  return comparison;
}

}  // namespace

DeviceRounds::DeviceRounds(reference::DeviceReference& reference,
                           const std::vector<PlanTensor>& tensors,
                           const RunSpec& run)
    : reference_(reference),
      topology_(reference.topology()),
      queue_(reference.queue()),
      tensors_(tensors),
      rounds_(judge::RoundsOf(run)),
      scalars_(topology_.graph().tensors.size()) {
  // There is a damage counter for each tensor's elements, one for each of its
  // pieces, and one for each space.
  size_t damages = tensors.size() + kEnumNames<Space>.size();
  for (const auto& [tensor, buffer] : tensors) {
    batch_offsets_.push_back(queue_.Upload(BatchOffsets(*tensor, topology_)));
    damages += PiecesOf(*tensor).size();
    if (!tensor->output) continue;
    first_bits_.push_back(queue_.Allocate(
        ElementCount({ElementCount(tensor->dim), ElementBytes(tensor->type)})));
  }
  round_report_bytes_ = first_bits_.size() * sizeof(reference::OutputTally) +
                        damages * sizeof(device::Damage);
  report_ =
      queue_.Allocate(kDigestBytes + rounds_.size() * round_report_bytes_);
  for (const Tensor* input : topology_.TensorsWith(Role::kInput)) {
    if (input->by_value)
      scalars_[topology_.IndexOf(*input)] = oracle::Encode(
          reference::ReadBox(queue_, reference.Of(*input).operand, *input,
                             oracle::Box::Whole(input->dim))[0]
              .value,
          input->type);
  }
}

DeviceRounds::RoundReport DeviceRounds::PartOf(std::byte* report,
                                               size_t round) const {
  auto* tallies = reinterpret_cast<reference::OutputTally*>(
      report + kDigestBytes + round * round_report_bytes_);
  auto* damages =
      reinterpret_cast<device::Damage*>(tallies + first_bits_.size());
  return {tallies, damages, damages + tensors_.size()};
}

void DeviceRounds::SealReference() {
  queue_.Clear(report_, kDigestBytes);
  reference_.Digest(report_.get<uint64_t>());
  sealed_digest_ = queue_.Download<uint64_t>(report_);
}

device::RoundMemory DeviceRounds::LayOut(const Plan& plan, size_t round) {
  const judge::RoundSetup& setup = rounds_[round];
  device::RoundMemory memory{setup.placement,
                             {std::vector<void*>(scalars_.size())}};
  for (size_t i = 0; i < scalars_.size(); ++i) {
    if (topology_.graph().tensors[i].by_value)
      memory.bindings.tensors[i] = &scalars_[i];
  }
  // CheckTensors checks the elements, so the search for stray writes can skip a
  // buffer that holds nothing else. Marking the buffer writable has that
  // effect.
  for (const auto& [tensor, buffer] : tensors_)
    memory.Add(
        topology_.IndexOf(*tensor), buffer, buffer.span(),
        {.poison = setup.RedZoneWord(*tensor), .writable = !HasGaps(*tensor)});
  ShareOverwrittenBuffers(topology_.graph(), memory.bindings);
  for (const auto [space, bytes] : plan.built.SpaceBytes())
    memory.Add(StrayWrite::NumberOf(space), plan.spaces.at(space), bytes,
               {.poison = setup.poison_word(), .writable = true});
  device::Damage* damage =
      PartOf(report_.get<std::byte>(), round).region_damages;
  for (device::Region& region : memory.regions) region.damage = damage++;
  return memory;
}

reference::BufferContent DeviceRounds::ContentOf(
    size_t i, size_t round, const device::RoundMemory& memory) const {
  const Tensor& tensor = *tensors_[i].tensor;
  reference::PlacedTensor placed{
      .start = static_cast<uint8_t*>(
          memory.bindings.tensors[topology_.IndexOf(tensor)]),
      .bits = FormatOf(tensor.type).storage_bits,
      .batch_offsets = batch_offsets_[i].get<int64_t>()};
  // These map an element to its offset and, if ragged, to its batch and its
  // row.
  std::array<Dims, 3> strides = {tensor.stride, Dims(tensor.rank()),
                                 Dims(tensor.rank())};
  if (placed.batch_offsets != nullptr) {
    strides[1][0] = strides[2][2] = 1;
    placed.batch_stride = tensor.stride[0];
    placed.row_stride = tensor.stride[2];
  }
  placed.walk = {tensor.dim, OrderOf(tensor), strides};
  if (IsTiled(tensor)) {
    const Tensor view = Untiled(tensor, OrderOf(tensor));
    placed.walk = {view.dim,
                   RowMajor(view.rank()),
                   {view.stride, Dims(view.rank()), Dims(view.rank())}};
  }
  const reference::DeviceTensor& values = reference_.Of(tensor);
  const Tensor* overwritten = topology_.OverwrittenBy(tensor);
  return {placed, tensor.output ? values.expected : values.operand,
          rounds_[round].poison_word(),
          overwritten == nullptr ? reference::DeviceArray()
                                 : reference_.Of(*overwritten).operand};
}

absl::Status DeviceRounds::Run(const Plan& plan, size_t round,
                               const device::RoundMemory& memory, bool check,
                               std::set<std::string>& kernels) {
  const reference::DeviceBuffer regions = queue_.Upload(memory.regions);
  if (!queue_.is_running()) return queue_.Finish();
  device::RoundSteps steps{.on_side_stream = rounds_[round].on_side_stream};
  steps.write_tensors = [&] {
    for (size_t i = 0; i < tensors_.size(); ++i)
      queue_.Run(reference::PlaceKernel{ContentOf(i, round, memory)},
                 ElementCount(tensors_[i].tensor->dim));
  };
  steps.launch = [&] {
    // If the inputs could not be written, that error must not be taken for a
    // failure of the plan.
    if (!queue_.is_running()) return queue_.Finish();
    return plan.launcher.Launch(plan.name, memory.bindings, kernels);
  };
  steps.check_tensors = [&] { CheckTensors(plan, round, memory); };
  if (!check) steps.check_tensors = nullptr;
  return memory.Run(plan.launcher.device(), regions.get<device::Region>(),
                    steps);
}

void DeviceRounds::CheckTensors(const Plan& plan, size_t round,
                                const device::RoundMemory& memory) {
  using enum reference::OutputCheck::Repeat;
  const bool must_repeat =
      judge::MustRepeatBits(topology_.graph(), plan.built.numerics);
  const auto repeat = !must_repeat || round > 1 ? kNothing
                      : round == 0              ? kKeepBits
                                                : kCompareBits;
  const RoundReport report = PartOf(report_.get<std::byte>(), round);
  for (size_t i = 0; i < tensors_.size(); ++i) {
    const Tensor& tensor = *tensors_[i].tensor;
    const int64_t elements = ElementCount(tensor.dim);
    const reference::BufferContent content = ContentOf(i, round, memory);
    if (tensor.output) {
      const reference::OutputCheck check{content,
                                         repeat,
                                         {reference::DeviceArray::Kind::kValues,
                                          tensor.type, first_bits_[i].get()},
                                         report.tallies + i};
      queue_.Run(
          reference::CompareKernel{check, reference::PositionOfDense(tensor)},
          elements);
      queue_.Run(reference::ListErrorsKernel{check, reference::DenseOfPosition(
                                                        tensor)},
                 std::min<int64_t>(elements, oracle::Comparison::kMarked));
    } else {
      queue_.Run(reference::CheckInputKernel{content, report.input_damages + i},
                 elements);
    }
    // Once the elements are poison again, any other byte is a write to a gap.
    if (HasGaps(tensor))
      queue_.Run(reference::RepoisonKernel{content.placed,
                                           rounds_[round].RedZoneWord(tensor)},
                 elements);
  }
}

void DeviceRounds::Diagnose(size_t round, const device::RoundMemory& memory,
                            const RoundReport& report,
                            judge::PlanCheck& checked) const {
  std::vector<StrayWrite> writes;
  for (size_t i = 0; i < tensors_.size(); ++i) {
    if (const device::Damage& damage = report.input_damages[i];
        damage.bytes > 0)
      writes.push_back({topology_.IndexOf(*tensors_[i].tensor),
                        static_cast<int64_t>(~damage.inverted_first),
                        static_cast<int64_t>(damage.bytes)});
  }
  std::ranges::copy(memory.StrayWrites(report.region_damages),
                    std::back_inserter(writes));
  std::vector<oracle::Comparison> comparisons;
  judge::Diagnosis varying;
  for (size_t i = 0; i < first_bits_.size(); ++i) {
    const Tensor& output = *tensors_[i].tensor;
    const reference::OutputTally& tally = report.tallies[i];
    oracle::Comparison& comparison =
        comparisons.emplace_back(ComparisonOf(output, tally));
    const auto in_gap =
        std::ranges::find_if(writes, [&](const StrayWrite& write) {
          return write.tensor == topology_.IndexOf(output) &&
                 write.first_offset >= 0 &&
                 write.first_offset < SpanBytes(output);
        });
    if (in_gap != writes.end()) {
      comparison.gap_bytes_written = in_gap->bytes;
      comparison.first_gap_written = in_gap->first_offset;
    }
    if (tally.inverted_first_varying != 0)
      judge::KeepWorse(
          judge::VaryingBits(
              output, static_cast<int64_t>(~tally.inverted_first_varying),
              tally.varying_bits[0], tally.varying_bits[1]),
          varying);
  }
  checked.AddRound(topology_, rounds_[round], comparisons, writes);
  judge::KeepWorse(varying, checked.diagnosis);
}

absl::StatusOr<judge::PlanCheck> DeviceRounds::Check(const Plan& plan) {
  std::vector<std::byte> report(kDigestBytes +
                                rounds_.size() * round_report_bytes_);
  queue_.Clear(report_, report.size());
  std::vector<device::RoundMemory> memories;
  std::set<std::string> kernels;
  for (size_t round = 0; round < rounds_.size(); ++round) {
    memories.push_back(LayOut(plan, round));
    TS_RETURN_IF_ERROR(
        Run(plan, round, memories.back(), /*check=*/true, kernels));
  }
  reference_.Digest(report_.get<uint64_t>());
  queue_.Download(report_.get<std::byte>(), std::span(report));
  TS_RETURN_IF_ERROR(queue_.Finish());

  judge::PlanCheck checked{.kernels = {kernels.begin(), kernels.end()}};
  is_reference_damaged_ =
      std::memcmp(report.data(), &sealed_digest_, kDigestBytes) != 0;
  if (is_reference_damaged_) {
    checked.runs = static_cast<int>(rounds_.size());
    checked.diagnosis = {Verdict::kOutOfBounds,
                         "it wrote far outside its buffers, into the reference "
                         "that it is compared with"};
    return checked;
  }
  for (size_t round = 0; round < rounds_.size(); ++round)
    Diagnose(round, memories[round], PartOf(report.data(), round), checked);
  return checked;
}

absl::StatusOr<bool> DeviceRounds::AdoptDropoutMasks(const Plan& plan) {
  const device::RoundMemory memory = LayOut(plan, 0);
  std::set<std::string> kernels;
  TS_RETURN_IF_ERROR(Run(plan, 0, memory, /*check=*/false, kernels));
  // The digest's word of the report counts the elements that change.
  queue_.Clear(report_, kDigestBytes);
  for (const Tensor* dump : oracle::RandomOutputs(topology_)) {
    const auto i = std::ranges::find(tensors_, dump, &PlanTensor::tensor) -
                   tensors_.begin();
    queue_.Run(reference::AdoptMaskKernel{ContentOf(i, 0, memory),
                                          reference_.AdoptDraws(*dump),
                                          report_.get<uint64_t>()},
               ElementCount(dump->dim));
  }
  const auto changes = queue_.Download<uint64_t>(report_);
  TS_RETURN_IF_ERROR(queue_.Finish());
  return changes > 0;
}

absl::StatusOr<std::vector<double>> DeviceRounds::Time(const Plan& plan,
                                                       judge::Clock clock) {
  // CUDA events are accurate to about a microsecond, so short plans are
  // launched repeatedly until they take this long.
  constexpr absl::Duration kLongEnough = absl::Microseconds(500);
  constexpr int64_t kMostLaunches = 32;
  // Samples come several at a time, because the GPU takes longer to switch
  // between two workers than most samples take.
  constexpr size_t kSamples = 3;
  device::RoundMemory memory = LayOut(plan, 0);
  std::set<std::string> kernels;
  // The first launch loads the kernels and warms the caches.
  TS_RETURN_IF_ERROR(Run(plan, 0, memory, /*check=*/false, kernels));
  if (clock == judge::Clock::kNone) {
    TS_RETURN_IF_ERROR(queue_.Finish());
    return std::vector<double>();
  }
  memory.bindings.is_timed = true;
  absl::Duration to_enqueue = absl::Microseconds(100);
  const auto time = [&](int64_t launches) {
    const auto launch = [&] {
      const absl::Time start = sys::MonotonicNow();
      for (int64_t i = 0; i < launches; ++i)
        TS_RETURN_IF_ERROR(
            plan.launcher.Launch(plan.name, memory.bindings, kernels));
      to_enqueue = (sys::MonotonicNow() - start) / launches;
      return absl::OkStatus();
    };
    return clock == judge::Clock::kKernels
               ? plan.launcher.KernelTime(launch)
               : plan.launcher.device().Time(2 * launches * to_enqueue, launch);
  };
  TS_ASSIGN_OR_RETURN(const absl::Duration one, time(1));
  const int64_t launches =
      clock == judge::Clock::kKernels
          ? 1
          : std::clamp<int64_t>(kLongEnough / one, 1, kMostLaunches);
  std::vector<double> samples;
  if (launches == 1) samples.push_back(absl::ToDoubleMicroseconds(one));
  while (samples.size() < kSamples) {
    TS_ASSIGN_OR_RETURN(const absl::Duration all, time(launches));
    samples.push_back(absl::ToDoubleMicroseconds(all / launches));
  }
  return samples;
}

}  // namespace tensorsift::checker

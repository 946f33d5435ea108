#include "fuzz/checker/device_rounds.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <span>

#include "engine/graph/status_macros.h"
#include "engine/graph/tiles.h"
#include "engine/graph/traits.h"
#include "engine/ops/ragged.h"
#include "fuzz/system/clock.h"
#include "oracle/indexing.h"
#include "oracle/reference.h"

namespace tensorsift {

namespace {

bool HasGaps(const Tensor& tensor) {
  return !tensor.ragged_offset.empty() ||
         FormatOf(tensor.type).storage_bits < 8 ||
         !IsPacked(tensor, OrderOf(tensor));
}

template <typename T>
T Read(const std::vector<std::byte>& report, size_t offset) {
  T value;
  std::memcpy(&value, &report[offset], sizeof(T));
  return value;
}

Comparison ComparisonOf(const Tensor& output, const OutputTally& tally) {
  Comparison comparison{
      .wrong = static_cast<int64_t>(tally.wrong),
      .unwritten = static_cast<int64_t>(tally.unwritten),
      .bound_used = std::bit_cast<double>(tally.bound_used_bits)};
  for (size_t i = 0; i < std::min<size_t>(tally.wrong, Comparison::kListed);
       ++i) {
    const OutputTally::Wrong& wrong = tally.first_wrong[i];
    comparison.first_wrong.push_back(
        {Unravel(static_cast<int64_t>(~tally.inverted_first[i]), output.dim),
         wrong.expected, wrong.actual, wrong.unwritten});
  }
  if (tally.wrong > 0)
    comparison.marks.assign(
        tally.marks.data(),
        std::min<size_t>(ElementCount(output.dim), Comparison::kMarked));
  return comparison;
}

}  // namespace

struct DeviceRounds::RoundMemory {
  // What a count of damaged bytes belongs to, and where its offsets start.
  struct Watched {
    int tensor;
    int64_t origin;
  };

  Bindings bindings;
  std::vector<BufferContent> contents;  // As the tensors.
  std::vector<Watched> watched;  // The tensors' elements, and then the regions.
  DeviceBuffer regions;
  size_t region_count = 0;
};

DeviceRounds::DeviceRounds(DeviceReference& reference,
                           const std::vector<PlanTensor>& tensors,
                           const RunSpec& run)
    : reference_(reference),
      queue_(reference.queue()),
      tensors_(tensors),
      rounds_(RoundsOf(run)),
      scalars_(reference.topology().graph().tensors.size()),
      damages_per_round_(tensors.size() + 1) {
  const Topology& topology = reference.topology();
  for (const auto& [tensor, buffer] : tensors) {
    batch_offsets_.push_back(queue_.Upload(BatchOffsets(*tensor, topology)));
    damages_per_round_ += PiecesOf(*tensor).size();
    if (!tensor->output) continue;
    first_bits_.push_back(queue_.Allocate(
        ElementCount({ElementCount(tensor->dim), ElementBytes(tensor->type)})));
    ++outputs_;
  }
  report_ = queue_.Allocate(static_cast<int64_t>(DamageAt(rounds_.size(), 0)));
  for (const Tensor* input : topology.TensorsWith(Role::kInput)) {
    if (input->by_value)
      scalars_[topology.IndexOf(*input)] =
          Encode(ReadBox(queue_, reference.Of(*input).operand, *input,
                         Box::Whole(input->dim))[0]
                     .value,
                 input->type);
  }
}

size_t DeviceRounds::TallyAt(size_t round, size_t output) const {
  return sizeof(uint64_t) + (round * outputs_ + output) * sizeof(OutputTally);
}

size_t DeviceRounds::DamageAt(size_t round, size_t index) const {
  return TallyAt(rounds_.size(), 0) +
         (round * damages_per_round_ + index) * sizeof(Damage);
}

void DeviceRounds::SealReference() {
  queue_.Clear(report_, sizeof(uint64_t));
  reference_.Digest(report_.get<uint64_t>());
  digest_ = queue_.Download<uint64_t>(report_);
}

DeviceRounds::RoundMemory DeviceRounds::LayOut(const Plan& plan, size_t round) {
  const Poison poison = rounds_[round].poison;
  const Topology& topology = reference_.topology();
  RoundMemory memory{.bindings = {std::vector<void*>(scalars_.size())}};
  for (const Tensor* input : topology.TensorsWith(Role::kInput)) {
    if (input->by_value)
      memory.bindings.tensors[topology.IndexOf(*input)] =
          &scalars_[topology.IndexOf(*input)];
  }
  for (const PlanTensor& entry : tensors_)
    memory.watched.push_back({topology.IndexOf(*entry.tensor), 0});
  std::vector<Region> regions;
  // `exempt` leaves the buffer itself out of the search for stray writes.
  const auto place = [&](int tensor, const GuardedBuffer& buffer, int64_t bytes,
                         uint64_t word, bool exempt) {
    std::byte* start = buffer.Start(rounds_[round].placement, bytes);
    for (Region region : buffer.Regions(rounds_[round].placement, bytes)) {
      region.poison = word;
      region.writable = exempt;
      region.damage = InReport<Damage>(DamageAt(round, memory.watched.size()));
      memory.watched.push_back(
          {tensor, reinterpret_cast<std::byte*>(region.words) - start});
      regions.push_back(region);
    }
    return start;
  };
  for (size_t i = 0; i < tensors_.size(); ++i) {
    const Tensor& tensor = *tensors_[i].tensor;
    const int index = topology.IndexOf(tensor);
    void* start = memory.bindings.tensors[index] =
        place(index, tensors_[i].buffer, tensors_[i].buffer.span(),
              RedZoneWord(poison, tensor.output), !HasGaps(tensor));
    PlacedTensor placed{static_cast<uint8_t*>(start),
                        FormatOf(tensor.type).storage_bits};
    std::array<Dims, 3> strides = {tensor.stride, Dims(tensor.rank()),
                                   Dims(tensor.rank())};
    if (placed.batch_offsets = batch_offsets_[i].get<int64_t>();
        placed.batch_offsets != nullptr) {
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
    memory.contents.push_back({placed,
                               tensor.output ? reference_.Of(tensor).expected
                                             : reference_.Of(tensor).operand,
                               PoisonWord(poison)});
  }
  memory.bindings.workspace =
      place(StrayWrite::kWorkspace, plan.workspace, plan.built.workspace_bytes,
            PoisonWord(poison), true);
  memory.regions = queue_.Upload(regions);
  memory.region_count = regions.size();
  return memory;
}

absl::Status DeviceRounds::Launch(const Plan& plan, const RoundMemory& memory,
                                  std::set<std::string>& kernels) {
  if (!queue_.is_running()) return queue_.Finish();
  TS_RETURN_IF_ERROR(plan.launcher.device().Fill(memory.regions.get<Region>(),
                                                 memory.region_count));
  for (size_t i = 0; i < tensors_.size(); ++i)
    queue_.Run(PlaceKernel{memory.contents[i]},
               ElementCount(tensors_[i].tensor->dim));
  absl::Status launched =
      plan.launcher.Launch(plan.name, memory.bindings, kernels);
  // A launch also fails when an earlier kernel has faulted.
  if (!launched.ok()) TS_RETURN_IF_ERROR(queue_.Finish());
  return launched;
}

absl::Status DeviceRounds::Inspect(const Plan& plan, size_t round,
                                   const RoundMemory& memory) {
  using enum OutputCheck::Repeat;
  const bool must_repeat = !plan.built.numerics.nondeterministic &&
                           !WaivesDeterminism(reference_.topology().graph());
  const auto repeat = !must_repeat || round > 1 ? kNothing
                      : round == 0              ? kKeepBits
                                                : kCompareBits;
  for (size_t i = 0; i < tensors_.size(); ++i) {
    const Tensor& tensor = *tensors_[i].tensor;
    const int64_t elements = ElementCount(tensor.dim);
    if (tensor.output) {
      const OutputCheck check{
          memory.contents[i],
          repeat,
          {Store::Kind::kValues, tensor.type, first_bits_[i].get()},
          InReport<OutputTally>(TallyAt(round, i))};
      queue_.Run(CompareKernel{check, PositionOfDense(tensor)}, elements);
      queue_.Run(DescribeKernel{check, DenseOfPosition(tensor)},
                 std::min<int64_t>(elements, Comparison::kMarked));
    } else {
      queue_.Run(CheckInputKernel{memory.contents[i],
                                  InReport<Damage>(DamageAt(round, i))},
                 elements);
    }
    if (HasGaps(tensor))
      queue_.Run(WipeKernel{memory.contents[i].placed,
                            RedZoneWord(rounds_[round].poison, tensor.output)},
                 elements);
  }
  return plan.launcher.device().Inspect(memory.regions.get<Region>(),
                                        memory.region_count);
}

void DeviceRounds::Rule(size_t round, const RoundMemory& memory,
                        const std::vector<std::byte>& report,
                        PlanCheck& checked) const {
  std::vector<StrayWrite> writes;
  for (size_t i = 0; i < memory.watched.size(); ++i) {
    if (const auto damage = Read<Damage>(report, DamageAt(round, i));
        damage.bytes > 0)
      writes.push_back({memory.watched[i].tensor,
                        memory.watched[i].origin +
                            static_cast<int64_t>(~damage.inverted_first),
                        static_cast<int64_t>(damage.bytes)});
  }
  for (size_t i = 0; i < outputs_; ++i) {
    const Tensor& output = *tensors_[i].tensor;
    const auto tally = Read<OutputTally>(report, TallyAt(round, i));
    Comparison comparison = ComparisonOf(output, tally);
    const auto in_gap =
        std::ranges::find_if(writes, [&](const StrayWrite& write) {
          return write.tensor == memory.watched[i].tensor &&
                 write.first_offset >= 0 &&
                 write.first_offset < SpanBytes(output);
        });
    if (in_gap != writes.end()) {
      comparison.gap_bytes_written = in_gap->bytes;
      comparison.first_gap_written = in_gap->first_offset;
    }
    checked.bound_used = std::max(checked.bound_used, comparison.bound_used);
    KeepWorseRound(rounds_[round], RuleOnOutput(output, comparison),
                   checked.diagnosis);
    if (tally.inverted_first_varying != 0)
      KeepWorse(VaryingBits(output,
                            static_cast<int64_t>(~tally.inverted_first_varying),
                            tally.varying_bits[0], tally.varying_bits[1]),
                checked.diagnosis);
  }
  KeepWorse(RuleOnStrayWrites(reference_.topology().graph(), writes),
            checked.diagnosis);
}

absl::StatusOr<PlanCheck> DeviceRounds::Check(const Plan& plan) {
  std::vector<std::byte> report(DamageAt(rounds_.size(), 0));
  queue_.Clear(report_, report.size());
  std::vector<RoundMemory> memories;
  std::set<std::string> kernels;
  for (size_t round = 0; round < rounds_.size(); ++round) {
    memories.push_back(LayOut(plan, round));
    const auto run = [&] {
      TS_RETURN_IF_ERROR(Launch(plan, memories.back(), kernels));
      return Inspect(plan, round, memories.back());
    };
    TS_RETURN_IF_ERROR(rounds_[round].on_side_stream
                           ? plan.launcher.device().OnSideStream(run)
                           : run());
    memories.back().regions = {};
  }
  reference_.Digest(report_.get<uint64_t>());
  queue_.Download(report_.get<std::byte>(), std::span(report));
  TS_RETURN_IF_ERROR(queue_.Finish());

  PlanCheck checked{.runs = static_cast<int>(rounds_.size()),
                    .kernels = {kernels.begin(), kernels.end()}};
  is_reference_damaged_ = Read<uint64_t>(report, 0) != digest_;
  if (is_reference_damaged_) {
    checked.diagnosis = {Verdict::kOutOfBounds,
                         "it wrote far outside its buffers, into the reference "
                         "that it is compared with"};
    return checked;
  }
  for (size_t round = 0; round < rounds_.size(); ++round)
    Rule(round, memories[round], report, checked);
  return checked;
}

absl::StatusOr<bool> DeviceRounds::AdoptDraws(const Plan& plan) {
  const RoundMemory memory = LayOut(plan, 0);
  std::set<std::string> kernels;
  TS_RETURN_IF_ERROR(Launch(plan, memory, kernels));
  queue_.Clear(report_, sizeof(uint64_t));
  for (const Tensor* dump : DrawnOutputs(reference_.topology())) {
    const auto i = std::ranges::find(tensors_, dump, &PlanTensor::tensor) -
                   tensors_.begin();
    queue_.Run(AdoptMaskKernel{memory.contents[i], reference_.AdoptDraws(*dump),
                               report_.get<uint64_t>()},
               ElementCount(dump->dim));
  }
  const auto changes = queue_.Download<uint64_t>(report_);
  TS_RETURN_IF_ERROR(queue_.Finish());
  return changes > 0;
}

absl::StatusOr<absl::Duration> DeviceRounds::Time(const Plan& plan) {
  // An event's time is good to about a microsecond.
  constexpr absl::Duration kLongEnough = absl::Microseconds(500);
  constexpr int64_t kMostLaunches = 32;
  const RoundMemory memory = LayOut(plan, 0);
  std::set<std::string> kernels;
  // The first launch loads the kernels and warms the caches.
  TS_RETURN_IF_ERROR(Launch(plan, memory, kernels));
  absl::Duration to_enqueue = absl::Microseconds(100);
  const auto time = [&](int64_t launches) {
    return plan.launcher.device().Time(2 * launches * to_enqueue, [&] {
      const absl::Time start = MonotonicNow();
      for (int64_t i = 0; i < launches; ++i)
        TS_RETURN_IF_ERROR(
            plan.launcher.Launch(plan.name, memory.bindings, kernels));
      to_enqueue = (MonotonicNow() - start) / launches;
      return absl::OkStatus();
    });
  };
  TS_ASSIGN_OR_RETURN(const absl::Duration one, time(1));
  const int64_t launches = std::min(kLongEnough / one, kMostLaunches);
  if (launches <= 1) return one;
  TS_ASSIGN_OR_RETURN(const absl::Duration all, time(launches));
  return all / launches;
}

}  // namespace tensorsift

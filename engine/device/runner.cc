// Packs all that a batch of plans needs into one staging buffer, so that the
// batch costs one upload, one download and one synchronisation.

#include "engine/device/runner.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <deque>
#include <utility>

#include "engine/device/round_memory.h"
#include "engine/graph/status_macros.h"
#include "engine/graph/topology.h"

namespace tensorsift::device {
namespace {

// Rounds a size up to a power of two, so that later cases can reuse the memory.
size_t ReusableSize(size_t bytes) {
  return std::max(std::bit_ceil(bytes), kPageBytes);
}

}  // namespace

// The state of one call of Run. The staging buffer holds, in this order: the
// regions and the tensors' images, which are uploaded; the damage counters,
// which go both ways; and the outputs, which are downloaded.
class Runner::Batch {
 public:
  Batch(Runner& runner, const Graph& graph, const std::vector<BuiltPlan>& plans)
      : runner_(runner), graph_(graph), plans_(plans) {}

  // Gives every buffer its memory, and uploads the staging buffer.
  absl::Status Stage(const std::vector<Round>& rounds) {
    size_t regions = 0;
    size_t image_bytes = 0;
    size_t result_bytes = 0;
    for (const Round& round : rounds) {
      for (const BuiltPlan& plan : plans_) regions += plan.SpaceBytes().size();
      for (const BufferImage& buffer : round.buffers) {
        regions +=
            PiecesOf(graph_.tensors[buffer.tensor]).size() * plans_.size();
        image_bytes += buffer.bytes.size();
        if (graph_.tensors[buffer.tensor].output)
          result_bytes += buffer.bytes.size() * plans_.size();
      }
    }
    next_image_ = regions * sizeof(Region);
    damage_begin_ = RoundUp(next_image_ + image_bytes, alignof(Damage));
    const size_t results_begin = damage_begin_ + regions * sizeof(Damage);
    next_result_ = results_begin;
    TS_RETURN_IF_ERROR(runner_.ReserveStaging(results_begin + result_bytes));
    std::memset(OnHost(damage_begin_), 0, results_begin - damage_begin_);

    for (const Round& round : rounds) TS_RETURN_IF_ERROR(StageRound(round));
    return runner_.device_->Copy(OnDevice(0), OnHost(0), results_begin);
  }

  absl::StatusOr<std::vector<PlanResult>> Execute(Launch launch) {
    Device& device = *runner_.device_;
    std::vector<PlanResult> results(plans_.size());
    for (const PlanRound& staged : staged_) {
      if (!results[staged.plan].launch_status.ok()) continue;
      const absl::Status status = staged.memory.Run(
          device, OnDevice<Region>(0) + staged.first_region,
          {.launch =
               [&] { return launch(staged.plan, staged.memory.bindings); },
           .on_side_stream = staged.round.on_side_stream});
      if (status.code() != kDeclined) TS_RETURN_IF_ERROR(status);
      results[staged.plan].launch_status = status;
    }
    TS_RETURN_IF_ERROR(device.Copy(OnHost(damage_begin_),
                                   OnDevice(damage_begin_),
                                   next_result_ - damage_begin_));
    TS_RETURN_IF_ERROR(device.Synchronize());
    for (const PlanRound& staged : staged_) {
      if (results[staged.plan].launch_status.ok())
        results[staged.plan].rounds.push_back(Collect(staged));
    }
    return results;
  }

 private:
  // One round of one plan, and where its parts of the staging buffer begin.
  struct PlanRound {
    size_t plan;
    const Round& round;
    RoundMemory memory;
    size_t first_region;
    size_t result_offset;
  };

  // How many of the kept mappings of each size a round is using.
  using MappingsInUse = std::map<size_t, size_t>;

  absl::Status StageRound(const Round& round) {
    MappingsInUse in_use;
    RoundMemory tensors{round.placement,
                        {std::vector<void*>(graph_.tensors.size())}};
    for (const BufferImage& image : round.buffers) {
      const Tensor& tensor = graph_.tensors[image.tensor];
      if (tensor.by_value) {
        tensors.bindings.tensors[image.tensor] = &scalars_.emplace_back();
        std::memcpy(&scalars_.back(), image.bytes.data(),
                    std::min(image.bytes.size(), sizeof(uint64_t)));
        continue;
      }
      TS_ASSIGN_OR_RETURN(const GuardedBuffer buffer,
                          TensorBuffer(tensor, round.placement, in_use));
      tensors.Add(image.tensor, buffer, buffer.span(),
                  {.poison = image.poison,
                   .image = OnDevice(next_image_),
                   .writable = tensor.output});
      std::memcpy(OnHost(next_image_), image.bytes.data(), image.bytes.size());
      next_image_ += image.bytes.size();
    }
    ShareOverwrittenBuffers(graph_, tensors.bindings);
    for (size_t plan = 0; plan < plans_.size(); ++plan) {
      staged_.push_back({plan, round, tensors, next_region_, next_result_});
      RoundMemory& memory = staged_.back().memory;
      // Plans run one after another, so their spaces can share mappings.
      MappingsInUse with_spaces = in_use;
      for (const auto [space, bytes] : plans_[plan].SpaceBytes()) {
        GuardedBuffer buffer(bytes, round.placement);
        TS_RETURN_IF_ERROR(GiveMemory(buffer, round.placement, with_spaces));
        memory.Add(StrayWrite::NumberOf(space), buffer, buffer.span(),
                   {.poison = round.workspace_poison, .writable = true});
      }
      for (const Region& region : memory.regions) StageRegion(region);
    }
    return absl::OkStatus();
  }

  absl::StatusOr<GuardedBuffer> TensorBuffer(const Tensor& tensor,
                                             Placement placement,
                                             MappingsInUse& in_use) {
    GuardedBuffer buffer(tensor, placement);
    if (buffer.is_one_piece()) {
      TS_RETURN_IF_ERROR(GiveMemory(buffer, placement, in_use));
      return buffer;
    }
    // The driver maps pieces one by one, so rounds of one placement share them.
    const auto [entry, is_new] =
        sparse_buffers_.try_emplace({&tensor, placement}, buffer);
    if (is_new) TS_RETURN_IF_ERROR(entry->second.Allocate(*runner_.device_));
    return entry->second;
  }

  // Gives a buffer of one piece the next free kept mapping, or in the plain
  // placement an allocation of its own.
  absl::Status GiveMemory(GuardedBuffer& buffer, Placement placement,
                          MappingsInUse& in_use) {
    const size_t size = ReusableSize(buffer.padded_bytes());
    TS_ASSIGN_OR_RETURN(
        allocations_.emplace_back(),
        placement == Placement::kPlain
            ? runner_.device_->AllocatePlain(buffer.padded_bytes())
            : runner_.Mapping(size, in_use[size]++));
    buffer.Adopt(allocations_.back());
    return absl::OkStatus();
  }

  // Writes a region to the staging buffer, with a damage counter and, for an
  // output, room for the result.
  void StageRegion(Region region) {
    region.damage = OnDevice<Damage>(damage_begin_) + next_region_;
    const bool is_output = region.writable && region.image != nullptr;
    if (is_output) {
      region.result = OnDevice(next_result_);
      next_result_ += region.end - region.begin;
    }
    OnHost<Region>(0)[next_region_++] = region;
  }

  // Reads one round's outputs and stray writes from the downloaded buffer.
  RoundResult Collect(const PlanRound& staged) const {
    RoundResult result{
        .stray_writes = staged.memory.StrayWrites(
            OnHost<Damage>(damage_begin_) + staged.first_region)};
    const char* next = OnHost<char>(staged.result_offset);
    for (const BufferImage& image : staged.round.buffers) {
      if (!graph_.tensors[image.tensor].output) continue;
      result.outputs.emplace_back(next, image.bytes.size());
      next += image.bytes.size();
    }
    return result;
  }

  // These two turn an offset in the staging buffer into an address.
  template <typename T = uint8_t>
  T* OnHost(size_t offset) const {
    return reinterpret_cast<T*>(runner_.host_staging_->data() + offset);
  }
  template <typename T = uint8_t>
  T* OnDevice(size_t offset) const {
    return reinterpret_cast<T*>(runner_.device_staging_->data() + offset);
  }

  Runner& runner_;
  const Graph& graph_;
  const std::vector<BuiltPlan>& plans_;
  size_t next_region_ = 0;  // An index. The next three are offsets in bytes.
  size_t next_image_ = 0;
  size_t damage_begin_ = 0;
  size_t next_result_ = 0;
  std::vector<PlanRound> staged_;
  // These three own the memory that the staged rounds point to.
  std::vector<std::shared_ptr<Allocation>> allocations_;
  std::map<std::pair<const Tensor*, Placement>, GuardedBuffer> sparse_buffers_;
  std::deque<uint64_t> scalars_;
};

absl::StatusOr<std::vector<PlanResult>> Runner::Run(
    const Graph& graph, const std::vector<BuiltPlan>& plans,
    const std::vector<Round>& rounds, Launch launch) {
  constexpr size_t kMostKeptBytes = size_t{2} << 30;
  if (mapped_bytes_ > kMostKeptBytes) FreeMappings();
  Batch batch(*this, graph, plans);
  TS_RETURN_IF_ERROR(batch.Stage(rounds));
  return batch.Execute(launch);
}

void Runner::FreeMappings() {
  mappings_.clear();
  mapped_bytes_ = 0;
}

absl::StatusOr<std::shared_ptr<Allocation>> Runner::Mapping(size_t bytes,
                                                            size_t index) {
  auto& mappings = mappings_[bytes];
  while (mappings.size() <= index) {
    TS_ASSIGN_OR_RETURN(
        auto mapping,
        device_->AllocateGuarded(bytes, {{0, static_cast<int64_t>(bytes)}}));
    mapped_bytes_ += mapping->size();
    mappings.push_back(std::move(mapping));
  }
  return mappings[index];
}

absl::Status Runner::ReserveStaging(size_t bytes) {
  if (device_staging_ != nullptr && device_staging_->size() >= bytes)
    return absl::OkStatus();
  device_staging_.reset();
  host_staging_.reset();
  const size_t size = ReusableSize(bytes);
  TS_ASSIGN_OR_RETURN(host_staging_, device_->AllocatePinned(size));
  TS_ASSIGN_OR_RETURN(device_staging_, device_->AllocatePlain(size));
  return absl::OkStatus();
}

}  // namespace tensorsift::device

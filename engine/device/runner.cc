#include "engine/device/runner.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <string>
#include <utility>

#include "engine/device/placement.h"
#include "engine/graph/layout.h"
#include "engine/graph/status_macros.h"

namespace tensorsift {
namespace {

constexpr size_t kMaxKeptBytes = size_t{2} << 30;

size_t SizeClass(size_t bytes) {
  return std::max(std::bit_ceil(bytes), kPageBytes);
}

}  // namespace

// One call of Run. Its staging buffer holds the regions and the images, which
// go to the device; the damage counts, which go both ways; and the results,
// which come back.
class Runner::Batch {
 public:
  Batch(Runner& runner, const Graph& graph,
        const std::vector<int64_t>& workspace_bytes,
        const std::vector<Round>& rounds)
      : runner_(runner),
        graph_(graph),
        workspace_bytes_(workspace_bytes),
        rounds_(rounds) {}

  absl::Status Stage() {
    size_t regions = 0;
    size_t image_bytes = 0;
    size_t result_bytes = 0;
    for (const Round& round : rounds_) {
      regions += workspace_bytes_.size();
      for (const BufferImage& buffer : round.buffers) {
        regions += PiecesOf(graph_.tensors[buffer.tensor]).size() *
                   workspace_bytes_.size();
        image_bytes += buffer.bytes.size();
        if (graph_.tensors[buffer.tensor].output)
          result_bytes += buffer.bytes.size() * workspace_bytes_.size();
      }
    }
    next_image_ = regions * sizeof(Region);
    damage_begin_ = RoundUp(next_image_ + image_bytes, alignof(Damage));
    results_begin_ = next_result_ = damage_begin_ + regions * sizeof(Damage);
    TS_RETURN_IF_ERROR(runner_.ReserveStaging(results_begin_ + result_bytes));
    host_ = runner_.host_staging_->data();
    device_ = runner_.device_staging_->data();
    std::memset(host_ + damage_begin_, 0, results_begin_ - damage_begin_);

    for (const Round& round : rounds_) TS_RETURN_IF_ERROR(StageRound(round));
    std::memcpy(host_, regions_.data(), regions_.size() * sizeof(Region));
    return runner_.device_->Copy(device_, host_, results_begin_);
  }

  absl::StatusOr<std::vector<PlanResult>> Execute(Launch launch) {
    Device& device = *runner_.device_;
    std::vector<PlanResult> results(workspace_bytes_.size());
    for (const Step& step : steps_) {
      if (!results[step.plan].error.empty()) continue;
      const Region* regions =
          reinterpret_cast<const Region*>(device_) + step.first_region;
      TS_RETURN_IF_ERROR(device.Fill(regions, step.tensors.size()));
      const auto run = [&] {
        if (absl::Status status = launch(step.plan, step.bindings);
            !status.ok()) {
          // A launch also fails when an earlier kernel has faulted.
          TS_RETURN_IF_ERROR(device.Synchronize());
          if (status.code() != kDeclined) return status;
          results[step.plan].error = std::string(status.message());
        }
        return device.Inspect(regions, step.tensors.size());
      };
      TS_RETURN_IF_ERROR(step.on_side_stream ? device.OnSideStream(run)
                                             : run());
    }
    TS_RETURN_IF_ERROR(device.Copy(host_ + damage_begin_,
                                   device_ + damage_begin_,
                                   next_result_ - damage_begin_));
    TS_RETURN_IF_ERROR(device.Synchronize());
    for (const Step& step : steps_) {
      if (results[step.plan].error.empty())
        results[step.plan].rounds.push_back(Collect(step));
    }
    return results;
  }

 private:
  // One launch of one plan.
  struct Step {
    size_t plan;
    size_t first_region;
    std::vector<int> tensors;  // Of its regions.
    Bindings bindings;
    bool on_side_stream;
  };

  // How many mappings of each size class a step is using.
  using Taken = std::map<size_t, size_t>;

  absl::Status StageRound(const Round& round) {
    Taken taken;
    Step shared{
        .bindings = {.tensors = std::vector<void*>(graph_.tensors.size())},
        .on_side_stream = round.on_side_stream};
    std::vector<Region> buffers;
    for (const BufferImage& buffer : round.buffers) {
      const Tensor& tensor = graph_.tensors[buffer.tensor];
      std::byte* image = host_ + next_image_;
      std::memcpy(image, buffer.bytes.data(), buffer.bytes.size());
      next_image_ += buffer.bytes.size();
      if (tensor.by_value) {
        scalars_.push_back(std::make_unique<uint64_t>());
        std::memcpy(scalars_.back().get(), image,
                    std::min(buffer.bytes.size(), sizeof(uint64_t)));
        shared.bindings.tensors[buffer.tensor] = scalars_.back().get();
        continue;
      }
      const size_t alignment =
          std::max<int64_t>(tensor.alignment, ElementBytes(tensor.type));
      TS_ASSIGN_OR_RETURN(
          std::vector<Region> regions,
          AllocateTensor(tensor, alignment, round.placement, taken));
      shared.bindings.tensors[buffer.tensor] = Start(regions.front());
      for (Region& region : regions) {
        region.poison = buffer.poison;
        region.image =
            reinterpret_cast<const uint8_t*>(device_ + (image - host_));
        region.writable = tensor.output;
        image += region.end - region.begin;
        buffers.push_back(region);
        shared.tensors.push_back(buffer.tensor);
      }
    }
    for (size_t plan = 0; plan < workspace_bytes_.size(); ++plan) {
      Step step = shared;
      step.plan = plan;
      step.first_region = regions_.size();
      for (const Region& region : buffers)
        AddRegion(region, /*keep=*/region.writable);
      // Plans run one after another, so they can share a workspace.
      Taken with_workspace = taken;
      TS_ASSIGN_OR_RETURN(Region workspace,
                          Allocate(workspace_bytes_[plan], kWorkspaceAlignment,
                                   round.placement, with_workspace));
      workspace.poison = round.workspace_poison;
      workspace.writable = true;
      AddRegion(workspace, /*keep=*/false);
      step.tensors.push_back(StrayWrite::kWorkspace);
      step.bindings.workspace = Start(workspace);
      steps_.push_back(std::move(step));
    }
    return absl::OkStatus();
  }

  // One region for each of its pieces.
  absl::StatusOr<std::vector<Region>> AllocateTensor(const Tensor& tensor,
                                                     size_t alignment,
                                                     Placement placement,
                                                     Taken& taken) {
    std::vector<Piece> pieces = PiecesOf(tensor);
    const size_t span = SpanBytes(tensor);
    if (pieces.size() == 1) {
      TS_ASSIGN_OR_RETURN(const Region region,
                          Allocate(span, alignment, placement, taken));
      return std::vector{region};
    }
    const size_t room = RoundUp(span + 2 * alignment, kPageBytes);
    const size_t begin = Place(0, room, span, alignment, placement);
    for (Piece& piece : pieces) piece.offset += static_cast<int64_t>(begin);
    // The driver maps pieces one by one, so the rounds share them.
    std::unique_ptr<Allocation>& memory = scattered_[{&tensor, placement}];
    if (memory == nullptr) {
      TS_ASSIGN_OR_RETURN(memory,
                          placement == Placement::kPlain
                              ? runner_.device_->AllocatePlain(room)
                              : runner_.device_->AllocateSparse(room, pieces));
    }
    std::vector<Region> regions;
    for (const Piece& piece : pieces) {
      const size_t page = piece.offset / kPageBytes * kPageBytes;
      const size_t end = piece.offset + piece.bytes - page;
      regions.push_back(
          {.words = reinterpret_cast<uint64_t*>(memory->data() + page),
           .word_count = RoundUp(end, kPageBytes) / sizeof(uint64_t),
           .begin = piece.offset - page,
           .end = end});
    }
    return regions;
  }

  absl::StatusOr<Region> Allocate(size_t bytes, size_t alignment,
                                  Placement placement, Taken& taken) {
    const size_t room = RoundUp(bytes + 2 * alignment, sizeof(uint64_t));
    const Allocation* memory = nullptr;
    if (placement == Placement::kPlain) {
      TS_ASSIGN_OR_RETURN(owned_.emplace_back(),
                          runner_.device_->AllocatePlain(room));
      memory = owned_.back().get();
    } else {
      TS_ASSIGN_OR_RETURN(memory,
                          runner_.Mapping(room, taken[SizeClass(room)]++));
    }
    // An empty workspace still gets a pointer into mapped memory.
    const size_t begin =
        Place(reinterpret_cast<size_t>(memory->data()), memory->size(),
              std::max<size_t>(bytes, 1), alignment, placement);
    return Region{.words = reinterpret_cast<uint64_t*>(memory->data()),
                  .word_count = memory->size() / sizeof(uint64_t),
                  .begin = begin,
                  .end = begin + bytes};
  }

  void AddRegion(Region region, bool keep) {
    region.damage =
        reinterpret_cast<Damage*>(device_ + damage_begin_) + regions_.size();
    if (keep) {
      region.result = reinterpret_cast<uint8_t*>(device_ + next_result_);
      next_result_ += region.end - region.begin;
    }
    regions_.push_back(region);
  }

  static void* Start(const Region& region) {
    return reinterpret_cast<std::byte*>(region.words) + region.begin;
  }

  template <typename T>
  const T* OnHost(const void* on_device) const {
    return reinterpret_cast<const T*>(
        host_ + (static_cast<const std::byte*>(on_device) - device_));
  }

  RoundResult Collect(const Step& step) const {
    RoundResult result;
    for (size_t i = 0; i < step.tensors.size(); ++i) {
      const Region& region = regions_[step.first_region + i];
      const int tensor = step.tensors[i];
      if (region.result != nullptr) {
        if (i == 0 || step.tensors[i - 1] != tensor)
          result.outputs.emplace_back();
        result.outputs.back().append(OnHost<char>(region.result),
                                     region.end - region.begin);
      }
      if (const Damage& damage = *OnHost<Damage>(region.damage);
          damage.bytes > 0) {
        const void* start = tensor == StrayWrite::kWorkspace
                                ? step.bindings.workspace
                                : step.bindings.tensors[tensor];
        const std::byte* first =
            reinterpret_cast<const std::byte*>(region.words) +
            ~damage.inverted_first;
        result.stray_writes.push_back(
            {tensor, first - static_cast<const std::byte*>(start),
             static_cast<int64_t>(damage.bytes)});
      }
    }
    return result;
  }

  Runner& runner_;
  const Graph& graph_;
  const std::vector<int64_t>& workspace_bytes_;
  const std::vector<Round>& rounds_;
  std::byte* host_ = nullptr;
  std::byte* device_ = nullptr;
  size_t next_image_ = 0;
  size_t damage_begin_ = 0;
  size_t results_begin_ = 0;
  size_t next_result_ = 0;
  std::vector<Region> regions_;
  std::vector<Step> steps_;
  std::vector<std::unique_ptr<Allocation>> owned_;
  std::map<std::pair<const Tensor*, Placement>, std::unique_ptr<Allocation>>
      scattered_;
  std::vector<std::unique_ptr<uint64_t>> scalars_;
};

absl::StatusOr<std::vector<PlanResult>> Runner::Run(
    const Graph& graph, const std::vector<int64_t>& workspace_bytes,
    const std::vector<Round>& rounds, Launch launch) {
  if (mapped_bytes_ > kMaxKeptBytes) Release();
  Batch batch(*this, graph, workspace_bytes, rounds);
  TS_RETURN_IF_ERROR(batch.Stage());
  return batch.Execute(launch);
}

void Runner::Release() {
  mappings_.clear();
  mapped_bytes_ = 0;
}

absl::StatusOr<Allocation*> Runner::Mapping(size_t bytes, size_t index) {
  auto& mappings = mappings_[SizeClass(bytes)];
  while (mappings.size() <= index) {
    TS_ASSIGN_OR_RETURN(auto mapping,
                        device_->AllocateGuarded(SizeClass(bytes)));
    mapped_bytes_ += mapping->size();
    mappings.push_back(std::move(mapping));
  }
  return mappings[index].get();
}

absl::Status Runner::ReserveStaging(size_t bytes) {
  if (device_staging_ != nullptr && device_staging_->size() >= bytes)
    return absl::OkStatus();
  device_staging_.reset();
  host_staging_.reset();
  TS_ASSIGN_OR_RETURN(host_staging_, device_->AllocatePinned(SizeClass(bytes)));
  TS_ASSIGN_OR_RETURN(device_staging_,
                      device_->AllocatePlain(SizeClass(bytes)));
  return absl::OkStatus();
}

}  // namespace tensorsift

// Has each graph and plan described once, times the building of plans, and
// reports every execution.

#include "fuzz/recorder/cudnn_calls.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <chrono>
#include <cstdlib>
#include <map>
#include <mutex>
#include <optional>
#include <set>

#include "fuzz/recorder/call_scope.h"
#include "fuzz/recorder/cuda_graphs.h"
#include "fuzz/recorder/link.h"
#include "fuzz/recorder/observed_call.h"
#include "fuzz/recorder/real_functions.h"

namespace tensorsift::recorder {

namespace {

// What is known of one descriptor.
struct Known {
  // Set for a descriptor that takes part in building a plan.
  std::optional<cudnnBackendDescriptorType_t> type;
  std::optional<Wanted> wanted;  // Set for a plan that has been executed.
  // These two are set for a variant pack.
  std::vector<uint64_t> uids;
  std::vector<const void*> addresses;
};

// The descriptors that exist. The object is thread-safe.
class Descriptors {
 public:
  static Descriptors& Get() {
    static auto* const kAll = new Descriptors;
    return *kAll;
  }

  Known Find(Descriptor descriptor) {
    const std::scoped_lock lock(mutex_);
    const auto found = known_.find(descriptor);
    return found == known_.end() ? Known() : found->second;
  }
  template <typename Field, typename Value>
  void Set(Descriptor descriptor, Field Known::* field, Value value) {
    const std::scoped_lock lock(mutex_);
    known_[descriptor].*field = std::move(value);
  }
  void Erase(Descriptor descriptor) {
    const std::scoped_lock lock(mutex_);
    known_.erase(descriptor);
  }

 private:
  std::mutex mutex_;
  std::map<Descriptor, Known> known_;
};

// The time of building that has not been reported yet.
std::atomic<uint64_t> build_nanoseconds = 0;

cudnnStatus_t TimeAsBuilding(const RealCall& call) {
  const auto start = std::chrono::steady_clock::now();
  const cudnnStatus_t status = call();
  build_nanoseconds +=
      std::chrono::nanoseconds(std::chrono::steady_clock::now() - start)
          .count();
  return status;
}

CallScope::Listener AppendTo(std::string& records) {
  return [&records](std::string_view /*function*/, const std::string& record) {
    records += record;
  };
}

ProgramStream StreamOf(cudnnHandle_t handle) {
  cudaStream_t stream = nullptr;
  TS_REAL(cudnnGetStream)(handle, &stream);
  return ProgramStream(stream);
}

// Returns the buffers at their addresses in the variant pack, or none if it
// lacks one of them.
std::vector<PlacedBuffer> PlaceBuffers(const std::vector<Buffer>& buffers,
                                       Descriptor variant_pack) {
  if (buffers.empty()) return {};
  const auto [type, wanted, uids, addresses] =
      Descriptors::Get().Find(variant_pack);
  std::vector<PlacedBuffer> placed;
  for (const Buffer& buffer : buffers) {
    const size_t index = std::ranges::find(uids, buffer.source) - uids.begin();
    if (index >= std::min(uids.size(), addresses.size()) ||
        addresses[index] == nullptr) {
      Send({Kind::kAssumed}, {"some buffers were not in their variant pack, so "
                              "their values are generated"});
      return {};
    }
    placed.push_back({buffer, addresses[index]});
  }
  return placed;
}

// Returns the addresses that a call only reads. XLA gives each trial new
// outputs, and passes an output for an addend that the graph does not use.
std::set<const void*> InputAddressesOf(
    const std::vector<PlacedBuffer>& buffers) {
  std::set<const void*> addresses;
  for (const auto& [buffer, address] : buffers) {
    if (buffer.role == Buffer::Role::kInput) addresses.insert(address);
  }
  for (const auto& [buffer, address] : buffers) {
    if (buffer.role == Buffer::Role::kOutput) addresses.erase(address);
  }
  return addresses;
}

// Returns whether this call is the one that an autotuner times: the repeat of a
// plan's first call, which took over the inputs of the plan before it. XLA
// holds its stream until that call has returned, so waiting for the GPU in it
// would cost 100 ms and falsify the time.
bool IsTimedTrial(uint64_t plan, bool is_first,
                  const std::vector<PlacedBuffer>& buffers) {
  thread_local uint64_t last_plan = 0;
  thread_local std::set<const void*> last_inputs;
  thread_local bool last_was_trial = false;
  std::set<const void*> inputs = InputAddressesOf(buffers);
  const bool has_same_inputs = !inputs.empty() && inputs == last_inputs;
  const bool is_timed = last_was_trial && has_same_inputs && plan == last_plan;
  last_was_trial = is_first && has_same_inputs;
  last_plan = plan;
  last_inputs = std::move(inputs);
  return is_timed;
}

// One successful call of a plan.
struct PlanCall {
  void Report(const ProgramStream& stream, Descriptor variant_pack) const {
    stream.ReportReplays();
    Send({Kind::kExecuted, wanted.call, stream.capture(),
          static_cast<uint64_t>(gettid())});
    const std::vector<PlacedBuffer> buffers =
        PlaceBuffers(wanted.buffers, variant_pack);
    ObservedCall observed(stream, wanted.call, buffers);
    observed.SendParameters(is_first);
    if (!IsTimedTrial(wanted.call, is_first, buffers)) observed.SendTensors();
  }

  Wanted wanted;
  bool is_first;  // Whether the plan has not run before.
};

// Makes a call that runs a plan, and then calls `report` if it has succeeded.
// cuDNN describes only the first call of each plan.
cudnnStatus_t RunPlan(const RealCall& call, Descriptor plan,
                      const std::function<void(const PlanCall&)>& report) {
  const std::optional<Wanted> known = Descriptors::Get().Find(plan).wanted;
  std::string records;
  const CallScope scope(known ? nullptr : AppendTo(records));
  const cudnnStatus_t status = call();
  if (status != CUDNN_STATUS_SUCCESS) return status;
  const PlanCall made{known ? *known : Ask({Kind::kDescribePlan}, records),
                      !known};
  if (made.is_first) {
    // An input is kept from one execution only.
    Wanted later = made.wanted;
    std::erase_if(later.buffers, [](const Buffer& buffer) {
      return buffer.role == Buffer::Role::kInputToKeep;
    });
    Descriptors::Get().Set(plan, &Known::wanted, later);
    ReportLibraries();
  }
  report(made);
  return status;
}

// Whether `capture` may want to read buffers of this legacy function. For the
// others the program need not wait for its answer.
bool MayHaveWantedBuffers(std::string_view function) {
  return std::getenv(kWantsValuesVariable) != nullptr ||
         function.starts_with("cudnnCTCLoss");
}

}  // namespace

cudnnStatus_t RecordCreate(const RealCall& call,
                           cudnnBackendDescriptorType_t type,
                           const Descriptor* descriptor) {
  const CallScope scope;
  const cudnnStatus_t status = call();
  if (status == CUDNN_STATUS_SUCCESS &&
      (type == CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR ||
       type == CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR ||
       type == CUDNN_BACKEND_ENGINE_DESCRIPTOR ||
       type == CUDNN_BACKEND_ENGINECFG_DESCRIPTOR ||
       type == CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR))
    Descriptors::Get().Set(*descriptor, &Known::type, type);
  return status;
}

cudnnStatus_t RecordDestroy(const RealCall& call, Descriptor descriptor) {
  const CallScope scope;
  Descriptors::Get().Erase(descriptor);
  return call();
}

cudnnStatus_t RecordAttribute(const RealCall& call, Descriptor descriptor) {
  const CallScope scope;
  return Descriptors::Get().Find(descriptor).type ? TimeAsBuilding(call)
                                                  : call();
}

cudnnStatus_t RecordFinalize(const RealCall& call, Descriptor descriptor) {
  const auto type = Descriptors::Get().Find(descriptor).type;
  const bool is_graph = type == CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR;
  std::string records;
  const CallScope scope(is_graph ? AppendTo(records) : nullptr);
  if (!type) return call();
  const cudnnStatus_t status = TimeAsBuilding(call);
  const bool is_built = status == CUDNN_STATUS_SUCCESS;
  if (is_graph && is_built) Send({Kind::kLog}, {records});
  const bool is_plan = type == CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR;
  if (is_plan)
    Send({.kind = Kind::kBuilt,
          .call = is_built ? 1U : 0U,
          .number = build_nanoseconds.exchange(0)});
  if (is_graph || is_plan) ReportLibraries();
  return status;
}

cudnnStatus_t RecordExecute(const RealCall& call, cudnnHandle_t handle,
                            Descriptor plan, Descriptor variant_pack) {
  return RunPlan(call, plan, [&](const PlanCall& made) {
    made.Report(StreamOf(handle), variant_pack);
  });
}

void NoteVariantPack(Descriptor descriptor,
                     cudnnBackendAttributeName_t attribute, int64_t count,
                     const void* elements) {
  if (attribute == CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS) {
    const auto* uids = static_cast<const uint64_t*>(elements);
    Descriptors::Get().Set(descriptor, &Known::uids,
                           std::vector(uids, uids + count));
  } else if (attribute == CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS) {
    const auto* addresses = static_cast<const void* const*>(elements);
    Descriptors::Get().Set(descriptor, &Known::addresses,
                           std::vector(addresses, addresses + count));
  }
}

cudnnStatus_t RecordPopulate(cudnnHandle_t handle, Descriptor plan,
                             Descriptor variant_pack, cudaGraph_t graph) {
  const OwnedGraph child = NewGraph();
  bool is_added = false;
  const cudnnStatus_t status = RunPlan(
      [&] {
        return TS_REAL(cudnnBackendPopulateCudaGraph)(
            handle, plan, variant_pack, child.get());
      },
      plan,
      [&](const PlanCall& made) {
        is_added = AddChild(graph, child.get());
        if (!ProgramStream::AddToGraph(graph, [&](const ProgramStream& stream) {
              made.Report(stream, variant_pack);
            }))
          Send({Kind::kLeftOut}, {"a plan runs inside a CUDA graph that this "
                                  "driver cannot add to"});
      });
  return status == CUDNN_STATUS_SUCCESS && !is_added ? CUDNN_STATUS_BAD_PARAM
                                                     : status;
}

cudnnStatus_t RecordUpdate(cudnnHandle_t handle, Descriptor plan,
                           Descriptor variant_pack, cudaGraph_t graph) {
  const CallScope scope;
  std::vector<const void*> parameters;
  for (const auto& [buffer, address] : PlaceBuffers(
           Descriptors::Get().Find(plan).wanted.value_or(Wanted()).buffers,
           variant_pack)) {
    if (buffer.role == Buffer::Role::kParameter ||
        buffer.role == Buffer::Role::kLengths)
      parameters.push_back(address);
  }
  SetSourcesOfCopies(graph, parameters);
  return TS_REAL(cudnnBackendUpdateCudaGraph)(handle, plan, variant_pack,
                                              ChildOf(graph));
}

cudnnStatus_t RecordLegacyCall(const RealCall& call, std::string_view function,
                               cudnnHandle_t handle) {
  std::optional<ProgramStream> stream;
  std::optional<ObservedCall> observed;
  // cuDNN logs the arguments before it launches a kernel, under the function's
  // name with or without a suffix. The other records are of inner calls.
  const CallScope scope(
      [&](std::string_view logged, const std::string& record) {
        if (!logged.starts_with(function.substr(0, function.find('_')))) return;
        if (record.starts_with('E')) return Send({Kind::kLog}, {record});
        if (observed) return;
        Wanted wanted;
        if (MayHaveWantedBuffers(function)) {
          wanted =
              Ask({.kind = Kind::kDescribeLegacy, .capture = stream->capture()},
                  record);
        } else {
          Send({.kind = Kind::kLog, .capture = stream->capture()}, {record});
        }
        std::vector<PlacedBuffer> placed;
        placed.reserve(wanted.buffers.size());
        for (const Buffer& buffer : wanted.buffers)
          placed.push_back({buffer, std::bit_cast<const void*>(buffer.source)});
        observed.emplace(*stream, wanted.call, placed).ReadBeforeLaunch();
      });
  stream = StreamOf(handle);
  const cudnnStatus_t status = call();
  if (status != CUDNN_STATUS_SUCCESS) return status;
  ReportLibraries();
  if (!observed) {
    Send({Kind::kLeftOut}, {function, ": cuDNN did not log the call"});
    return status;
  }
  stream->ReportReplays();
  observed->SendParameters(/*is_first=*/true);
  observed->SendTensors();
  return status;
}

}  // namespace tensorsift::recorder

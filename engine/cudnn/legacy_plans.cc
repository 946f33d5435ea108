// Makes the calls that a graph's legacy plans list: those that set a plan up
// when it is built, and the others when it is launched.

#include <algorithm>
#include <cstring>
#include <deque>
#include <map>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "engine/cudnn/cuda_runtime.h"
#include "engine/cudnn/legacy_functions.h"
#include "engine/cudnn/libraries.h"
#include "engine/cudnn/plans.h"
#include "engine/cudnn/refusal.h"
#include "engine/graph/executor.h"
#include "engine/graph/layout.h"
#include "engine/graph/status_macros.h"
#include "engine/graph/validator.h"
#include "engine/legacy/plan.h"

namespace tensorsift::cudnn {

namespace {

// A plan whose descriptors have been created, and the sizes that its queries
// have returned.
class LegacyExecutable {
 public:
  LegacyExecutable(const Graph& graph, const legacy::Plan& plan)
      : graph_(graph), plan_(plan) {}

  // Without a handle there is no GPU, and only the calls before the first that
  // needs one are made.
  absl::Status SetUp(cudnnHandle_t handle) {
    for (const legacy::DescriptorSpec& descriptor : plan_.descriptors) {
      TS_ASSIGN_OR_RETURN(descriptors_.emplace_back(),
                          CreateLegacyDescriptor(descriptor.kind));
    }
    for (const legacy::Call& call : plan_.set_up) {
      if (handle == nullptr &&
          std::ranges::any_of(call.arguments, [](const auto& argument) {
            return std::holds_alternative<legacy::Handle>(argument);
          }))
        break;
      TS_RETURN_IF_ERROR(Make(call, handle, {}));
    }
    return absl::OkStatus();
  }

  BuiltPlan built() const {
    BuiltPlan built{.numerics = plan_.numerics};
    for (const auto [space, bytes] : bytes_) {
      if (bytes == 0) continue;
      (space == Space::kWorkspace ? built.workspace_bytes
                                  : built.opaque_bytes[space]) =
          static_cast<int64_t>(bytes);
    }
    return built;
  }

  absl::Status Launch(cudnnHandle_t handle, const Bindings& bindings) {
    for (const auto* calls : {&plan_.copy_in, &plan_.calls, &plan_.copy_out}) {
      if (bindings.is_timed && calls != &plan_.calls) continue;
      for (const legacy::Call& call : *calls)
        TS_RETURN_IF_ERROR(Make(call, handle, bindings));
    }
    return absl::OkStatus();
  }

 private:
  // Turns the arguments of one call into values, and keeps alive whatever those
  // point to.
  struct Arguments {
    using Value = absl::StatusOr<LegacyValue>;

    Value operator()(legacy::Handle /*unused*/) const { return handle; }
    Value operator()(legacy::Null /*unused*/) const { return nullptr; }
    Value operator()(int64_t integer) const { return integer; }
    Value operator()(const legacy::Constant& constant) const {
      return LegacyConstant(constant.name);
    }
    Value operator()(legacy::Descriptor descriptor) const {
      return owner.descriptors_[descriptor.index].get();
    }
    Value operator()(const legacy::Address& address) const {
      return static_cast<std::byte*>(bindings.tensors[address.tensor]) +
             address.byte_offset;
    }
    Value operator()(const Dims& list) {
      return lists.emplace_back(list.begin(), list.end()).data();
    }

    Value operator()(const legacy::Real& real) {
      using enum legacy::Real::As;
      double value = real.value;
      if (real.tensor >= 0) {
        const void* scalar = bindings.tensors[real.tensor];
        value = owner.graph_.tensors[real.tensor].type == DataType::kF64
                    ? *static_cast<const double*>(scalar)
                    : *static_cast<const float*>(scalar);
      }
      if (real.as == kNumber) return value;
      if (real.as == kHalf) return Keep(static_cast<_Float16>(value));
      return real.as == kFloat ? Keep(static_cast<float>(value)) : Keep(value);
    }

    Value operator()(const legacy::SpaceArgument& argument) {
      using enum legacy::SpaceArgument::Part;
      const size_t bytes = owner.bytes_[argument.space];
      if (argument.part == kBytesResult) return &answers[argument.space];
      if (argument.part == kBytes) return static_cast<int64_t>(bytes);
      if (bytes == 0) return nullptr;
      return argument.space == Space::kWorkspace
                 ? bindings.workspace
                 : bindings.opaque.at(argument.space);
    }

    template <typename Number>
    void* Keep(Number number) {
      return std::memcpy(&numbers.emplace_back(), &number, sizeof(number));
    }

    LegacyExecutable& owner;
    cudnnHandle_t handle;
    const Bindings& bindings;
    std::deque<std::vector<int32_t>> lists;
    std::deque<uint64_t> numbers;
    std::map<Space, size_t> answers;
  };

  absl::Status Make(const legacy::Call& call, cudnnHandle_t handle,
                    const Bindings& bindings) {
    Arguments arguments{*this, handle, bindings};
    std::vector<LegacyValue> values;
    for (const legacy::Argument& argument : call.arguments) {
      TS_ASSIGN_OR_RETURN(values.emplace_back(),
                          std::visit(arguments, argument));
    }
    TS_ASSIGN_OR_RETURN(const cudnnStatus_t status,
                        CallLegacyFunction(call.function, values, resources_));
    for (const auto [space, bytes] : arguments.answers)
      bytes_[space] = std::max(bytes_[space], bytes);
    absl::Status result = CheckCudnn(call.function, status);
    // The legacy calls say "bad parameter" for a type or a layout that they
    // lack, so that is a refusal like any other.
    if (CUDNN_STATUS_CATEGORY(status) == CUDNN_STATUS_BAD_PARAM)
      return WithDetail(std::move(result), Detail::kNotSupported);
    return result;
  }

  const Graph& graph_;
  const legacy::Plan& plan_;
  LegacyResources resources_;
  std::vector<std::shared_ptr<void>> descriptors_;
  std::map<Space, size_t> bytes_;
};

// Launches the plan of an invalid graph once, on zeros, because a legacy call
// checks its arguments only when it is made. Each buffer is far larger than any
// of the tensors, so that a call which accepts them does not fault.
absl::Status TryOnZeros(const Graph& graph, LegacyExecutable& executable,
                        cudnnHandle_t handle) {
  constexpr int64_t kMostSpan = int64_t{1} << 20;
  constexpr size_t kBufferBytes = 64 * kMostSpan;
  for (const Tensor& tensor : graph.tensors) {
    double span = 1;
    double elements = 1;
    for (int axis = 0; axis < tensor.rank(); ++axis) {
      const auto size = static_cast<double>(std::abs(tensor.dim[axis]));
      span += size * static_cast<double>(std::abs(tensor.stride[axis]));
      elements *= std::max(size, 1.0);
    }
    if (std::max(span, elements) > kMostSpan)
      return {kDeclined, "an invalid graph of this size is not tried"};
  }
  const size_t bytes =
      graph.tensors.size() * kBufferBytes + executable.built().workspace_bytes;
  void* memory = nullptr;
  if (Cudart().allocate(&memory, bytes) != cudaSuccess)
    return {kDeclined, "the GPU has no memory left to try the invalid graph"};
  const std::shared_ptr<void> owner(memory, Cudart().free);
  Cudart().fill_async(memory, 0, bytes, nullptr);
  Bindings bindings;
  auto* next = static_cast<std::byte*>(memory);
  // A tensor starts in the middle of its buffer, as a stride may be negative.
  for (size_t i = 0; i < graph.tensors.size(); ++i, next += kBufferBytes)
    bindings.tensors.push_back(next + kBufferBytes / 2);
  bindings.workspace = next;
  absl::Status launched = executable.Launch(handle, bindings);
  if (const cudaError_t error = Cudart().synchronize(); error != cudaSuccess)
    return {kDeviceFault, Cudart().get_error_name(error)};
  return launched;
}

class LegacyPlans : public Plans {
 public:
  LegacyPlans(const Graph& graph, std::vector<legacy::Plan> plans,
              cudnnHandle_t handle)
      : graph_(graph),
        plans_(std::move(plans)),
        handle_(handle),
        is_invalid_(FindViolation(graph).has_value()) {
    for (const legacy::Plan& plan : plans_)
      offers_.push_back({plan.name, plan.runtime_compiled});
  }

  const std::vector<PlanOffer>& offers() const override { return offers_; }

  absl::StatusOr<BuiltPlan> Build(const std::string& name) override {
    if (const auto found = built_.find(name); found != built_.end())
      return found->second->built();
    const auto plan = std::ranges::find(plans_, name, &legacy::Plan::name);
    if (plan == plans_.end())
      return absl::Status(kDeclined, "the graph has no legacy plan " + name);
    auto executable = std::make_unique<LegacyExecutable>(graph_, *plan);
    TS_RETURN_IF_ERROR(executable->SetUp(handle_));
    if (is_invalid_ && handle_ != nullptr)
      TS_RETURN_IF_ERROR(TryOnZeros(graph_, *executable, handle_));
    return (built_[name] = std::move(executable))->built();
  }

  absl::Status Launch(const std::string& plan, cudnnHandle_t handle,
                      const Bindings& bindings) const override {
    return built_.at(plan)->Launch(handle, bindings);
  }

 private:
  const Graph& graph_;
  std::vector<legacy::Plan> plans_;
  cudnnHandle_t handle_;
  bool is_invalid_;
  std::vector<PlanOffer> offers_;
  std::map<std::string, std::unique_ptr<LegacyExecutable>> built_;
};

// Returns the parts of cuDNN that the graph's calls are in.
std::vector<std::string> PartsNeededBy(const Topology& topology) {
  if (topology.Has(Family::kRnn) || topology.Has(Family::kCtc))
    return {"ops", "adv"};
  if (topology.Has(Family::kConv)) return {"ops", "cnn"};
  return {"ops"};
}

}  // namespace

PlansOr PlanLegacyCalls(const Graph& graph, cudnnHandle_t handle) {
  // Calling a function of a missing part would load the part of another
  // installation.
  if (IsJitOnly())
    return absl::Status(kDeclined,
                        "the JIT-only configuration has no legacy calls");
  const Topology topology(graph);
  for (const std::string& part : PartsNeededBy(topology)) {
    if (!HasCudnnPart(part))
      return absl::Status(kDeclined, absl::StrCat("this cuDNN has no libcudnn_",
                                                  part, ".so.9"));
  }
  absl::StatusOr<std::vector<legacy::Plan>> listed = legacy::PlansOf(topology);
  if (!listed.ok()) return absl::InternalError(listed.status().message());
  auto plans = std::make_unique<LegacyPlans>(graph, *std::move(listed), handle);
  // Without a GPU nothing is built later, so cuDNN sees the descriptors now.
  if (handle == nullptr)
    TS_RETURN_IF_ERROR(plans->Build(plans->offers().front().name).status());
  return plans;
}

}  // namespace tensorsift::cudnn

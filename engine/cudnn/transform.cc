// Runs a change of layout through cudnnTransformTensor. NVIDIA has deprecated
// that function, but it takes strides that the graph API refuses.

#include <algorithm>
#include <map>
#include <type_traits>

#include <climits>

#include "engine/cudnn/libraries.h"
#include "engine/cudnn/plans.h"
#include "engine/cudnn/refusal.h"
#include "engine/graph/layout.h"
#include "engine/graph/status_macros.h"
#include "engine/graph/topology.h"
#include "engine/graph/traits.h"

namespace tensorsift::cudnn {

namespace {

using TensorDescriptor =
    std::unique_ptr<std::remove_pointer_t<cudnnTensorDescriptor_t>,
                    decltype(&cudnnDestroyTensorDescriptor)>;

absl::StatusOr<TensorDescriptor> Describe(const Tensor& tensor) {
  const std::map<DataType, cudnnDataType_t> types = {
      {DataType::kF16, CUDNN_DATA_HALF},
      {DataType::kBf16, CUDNN_DATA_BFLOAT16},
      {DataType::kF32, CUDNN_DATA_FLOAT},
      {DataType::kF64, CUDNN_DATA_DOUBLE}};
  if (!types.contains(tensor.type) || SpanElements(tensor) > INT_MAX ||
      ElementCount(tensor.dim) > INT_MAX) {
    return Refusal("cudnnTransformTensor",
                   "it takes f16, bf16, f32 and f64 tensors that span under "
                   "2^31 elements");
  }
  // cudnnTransformTensor needs at least four axes, and a stride that it accepts
  // even on an axis of size 1.
  constexpr int kLeastRank = 4;
  const auto span = static_cast<int>(SpanElements(tensor));
  std::vector<int> dim(std::max(kLeastRank - tensor.rank(), 0), 1);
  std::vector<int> stride(dim.size(), span);
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    dim.push_back(static_cast<int>(tensor.dim[axis]));
    stride.push_back(
        tensor.dim[axis] == 1 ? span : static_cast<int>(tensor.stride[axis]));
  }
  cudnnTensorDescriptor_t created = nullptr;
  TS_RETURN_IF_ERROR(CheckCudnn("cudnnCreateTensorDescriptor",
                                cudnnCreateTensorDescriptor(&created)));
  TensorDescriptor descriptor(created, cudnnDestroyTensorDescriptor);
  TS_RETURN_IF_ERROR(
      CheckCudnn("cudnnSetTensorNdDescriptor",
                 cudnnSetTensorNdDescriptor(created, types.at(tensor.type),
                                            static_cast<int>(dim.size()),
                                            dim.data(), stride.data())));
  return descriptor;
}

class Transform : public Plans {
 public:
  struct Operand {
    int tensor;
    TensorDescriptor descriptor;
  };

  Transform(Operand x, Operand y, bool doubles)
      : x_(std::move(x)), y_(std::move(y)), doubles_(doubles) {}

  const std::vector<PlanOffer>& offers() const override { return offers_; }
  absl::StatusOr<BuiltPlan> Build(const std::string& /*plan*/) override {
    return BuiltPlan();
  }

  absl::Status Launch(const std::string& /*plan*/, cudnnHandle_t handle,
                      const Bindings& bindings) const override {
    // This computes y = 1 * x + 0 * y. The factors are doubles for f64 tensors,
    // and floats otherwise.
    const auto run = [&](auto one, auto zero) {
      return CheckCudnn("cudnnTransformTensor",
                        cudnnTransformTensor(handle, &one, x_.descriptor.get(),
                                             bindings.tensors[x_.tensor], &zero,
                                             y_.descriptor.get(),
                                             bindings.tensors[y_.tensor]));
    };
    return doubles_ ? run(1.0, 0.0) : run(1.0F, 0.0F);
  }

 private:
  Operand x_;
  Operand y_;
  bool doubles_;
  std::vector<PlanOffer> offers_ = {{.name = std::string(kTransformPlan)}};
};

}  // namespace

PlansOr PlanTransform(const Graph& graph) {
  // A JIT-only cuDNN lacks this function, and calling it would load the library
  // of another installation.
  if (IsJitOnly())
    return Refusal("cudnnTransformTensor",
                   "the JIT-only configuration has no legacy functions");
  const Topology topology(graph);
  const Tensor& x = *topology.nodes().front().in[0];
  const Tensor& y = *topology.nodes().front().out[0];
  TS_ASSIGN_OR_RETURN(TensorDescriptor from, Describe(x));
  TS_ASSIGN_OR_RETURN(TensorDescriptor to, Describe(y));
  return std::make_unique<Transform>(
      Transform::Operand{topology.IndexOf(x), std::move(from)},
      Transform::Operand{topology.IndexOf(y), std::move(to)},
      x.type == DataType::kF64);
}

}  // namespace tensorsift::cudnn

// Writes the descriptors and the calls of one legacy plan.

#ifndef TENSORSIFT_ENGINE_LEGACY_PLAN_BUILDER_H_
#define TENSORSIFT_ENGINE_LEGACY_PLAN_BUILDER_H_

#include <array>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "engine/legacy/match.h"
#include "engine/legacy/plan.h"

namespace tensorsift::legacy {

// Most legacy calls take only tensors of at least this rank, so a tensor of a
// lower rank is given further axes of size 1.
inline constexpr int kLeastRank = 4;

// Returns the name of cuDNN's constant for a type, or nothing if the legacy
// calls have none.
std::optional<Constant> ConstantOf(DataType type);

// Returns `list` with copies of `filler` appended until it has `size` entries.
Dims Extended(Dims list, size_t size, int64_t filler);

// A value of cudnnMathType_t, and what it lets a plan do.
struct MathType {
  const char* suffix;  // What it adds to a plan's name.
  const char* constant;
  Numerics numerics;
};
// Even the default lets cuDNN multiply f32 as TF32.
// clang-format off
inline constexpr auto kMathTypes = std::to_array<MathType>({
  {"", "CUDNN_DEFAULT_MATH", {.tensor_core = true}},
  {"_tensor-op", "CUDNN_TENSOR_OP_MATH", {.tensor_core = true}},
  {"_allow-conversion", "CUDNN_TENSOR_OP_MATH_ALLOW_CONVERSION", {.tensor_core = true, .narrows_inputs = true}},
  {"_fma", "CUDNN_FMA_MATH", {}},
});
// clang-format on

inline SpaceArgument AddressOf(Space space) {
  return {space, SpaceArgument::Part::kAddress};
}
inline SpaceArgument BytesOf(Space space) {
  return {space, SpaceArgument::Part::kBytes};
}
inline SpaceArgument BytesResultOf(Space space) {
  return {space, SpaceArgument::Part::kBytesResult};
}

// A plan that is being written. It is offered to the match when Offer is
// called. Wherever a tensor is null, the argument is Null.
class PlanBuilder {
 public:
  PlanBuilder(const Match& match, std::string name, Numerics numerics = {})
      : match_(match), plan_{std::move(name), numerics} {}

  Plan& plan() { return plan_; }

  // Adds a descriptor of this kind, and a call to `setter` that passes the
  // descriptor and then `arguments`.
  Descriptor Describe(const std::string& kind, std::string setter,
                      std::vector<Argument> arguments,
                      const Tensor* tensor = nullptr);
  // Returns the tensor's descriptor, which is added on first use.
  Argument Describe(const Tensor* tensor, int least_rank = kLeastRank);

  Argument Data(const Tensor* tensor) const;
  // Returns a pointer to the factor, in the type that goes with `scaled`.
  Real Pointer(const Factor& factor, const Tensor& scaled) const;
  Real Alpha(const Blend& blend) const {
    return Pointer(blend.alpha, *blend.tensor);
  }
  Real Beta(const Blend& blend) const {
    return Pointer(blend.beta, *blend.tensor);
  }
  // Returns the value of a scalar, or 0 if it is null.
  Real Number(const Tensor* scalar) const;

  void SetUp(std::string function, std::vector<Argument> arguments) {
    plan_.set_up.push_back({std::move(function), std::move(arguments)});
  }
  void Launch(std::string function, std::vector<Argument> arguments) {
    plan_.calls.push_back({std::move(function), std::move(arguments)});
  }
  void Offer() { match_.Offer(std::move(plan_)); }

 private:
  int IndexOf(const Tensor* tensor) const {
    return tensor == nullptr ? -1 : match_.topology().IndexOf(*tensor);
  }

  const Match& match_;
  Plan plan_;
};

}  // namespace tensorsift::legacy

#endif  // TENSORSIFT_ENGINE_LEGACY_PLAN_BUILDER_H_

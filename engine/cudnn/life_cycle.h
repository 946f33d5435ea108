// Helpers for the steps through which cudnn-frontend takes a graph, from
// creating it to choosing plans.

#ifndef TENSORSIFT_ENGINE_CUDNN_LIFE_CYCLE_H_
#define TENSORSIFT_ENGINE_CUDNN_LIFE_CYCLE_H_

#include <exception>
#include <memory>
#include <new>
#include <unordered_map>
#include <vector>

#include <absl/status/statusor.h>
#include <absl/strings/str_cat.h>

#include "engine/cudnn/lowering.h"
#include "engine/cudnn/refusal.h"
#include "engine/graph/library_timer.h"

namespace tensorsift::cudnn {

using FeGraph = std::shared_ptr<fe::graph::Graph>;
using KnobSettings = std::unordered_map<fe::KnobType_t, int64_t>;

// Runs one call of the frontend, and turns its error code or exception into a
// status. A CUDA call that fails during a launch counts as the plan's failure.
// In any other step it counts as a fault of this machine.
template <typename Step>
absl::Status CallFrontend(const char* name, Step step, bool is_launch = false) {
  try {
    const LibraryTimer timer;
    fe::error_t error = step();
    if (error.is_good()) return absl::OkStatus();
    if (error.get_code() == fe::error_code_t::CUDA_API_FAILED && !is_launch)
      return absl::InternalError(
          absl::StrCat("CUDA failed in ", name, ": ", error.get_message()));
    return Refusal(name, error.get_message());
  } catch (const std::bad_alloc&) {
    return absl::ResourceExhaustedError(
        absl::StrCat("memory ran out in ", name));
  } catch (const MissingCudaFunction& missing) {
    return absl::InternalError(missing.what());
  } catch (const std::exception& exception) {
    return Refusal(name, absl::StrCat("threw ", exception.what()));
  }
}

template <typename Step>
absl::Status CallFrontendLaunch(const char* name, Step step) {
  return CallFrontend(name, step, /*is_launch=*/true);
}

// Returns an empty frontend graph for the handle's GPU, or for the chosen GPU
// profile when the handle is null.
absl::StatusOr<FeGraph> NewGraph(cudnnHandle_t handle);

inline fe::error_t AskHeuristics(fe::graph::Graph& graph) {
  return graph.create_execution_plans(
      {fe::HeurMode_t::A, fe::HeurMode_t::B, fe::HeurMode_t::FALLBACK});
}

// Creates the plan of this engine with these knobs, and checks that cuDNN
// supports it.
absl::Status CreateSupportedPlan(fe::graph::Graph& graph, int64_t engine,
                                 const KnobSettings& settings);

// Misuses the frontend on a throwaway graph, as the case's usage asks, to see
// whether it crashes. Errors from the frontend are expected and ignored.
absl::Status MisuseThrowawayGraph(const Topology& topology,
                                  cudnnHandle_t handle);

// Draws knob settings for every engine. Returns one copy of the lowered graph
// for each resulting plan that cuDNN says it supports. `lowered` must have no
// plans yet.
std::vector<FeGraph> SampleKnobs(const fe::graph::Graph& lowered,
                                 uint64_t seed);

}  // namespace tensorsift::cudnn

#endif  // TENSORSIFT_ENGINE_CUDNN_LIFE_CYCLE_H_

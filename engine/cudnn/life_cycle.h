#ifndef TENSORSIFT_ENGINE_CUDNN_LIFE_CYCLE_H_
#define TENSORSIFT_ENGINE_CUDNN_LIFE_CYCLE_H_

// The steps that the frontend takes a graph through. Only the unity build
// includes this.

#include <exception>
#include <memory>
#include <new>
#include <vector>

#include <absl/status/statusor.h>
#include <absl/strings/str_cat.h>

#include "engine/cudnn/lowering.h"
#include "engine/cudnn/refusal.h"
#include "engine/graph/library_timer.h"

namespace tensorsift {

using FeGraph = std::shared_ptr<fe::graph::Graph>;

// Runs one of the frontend's steps, which reports some errors by exception. A
// call of CUDA that fails within a launch is the plan's failure. In any other
// step it is this machine's.
template <typename Step>
absl::Status Attempt(const char* name, Step step, bool is_launch = false) {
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
absl::Status AttemptLaunch(const char* name, Step step) {
  return Attempt(name, step, /*is_launch=*/true);
}

// An empty graph for the handle's GPU, or for the planning profile when the
// handle is null.
absl::StatusOr<FeGraph> NewGraph(cudnnHandle_t handle);

inline fe::error_t AskHeuristics(fe::graph::Graph& graph) {
  return graph.create_execution_plans(
      {fe::HeurMode_t::A, fe::HeurMode_t::B, fe::HeurMode_t::FALLBACK});
}

// Misuses a graph of its own as the usage says. Only the harness's own failures
// are errors.
absl::Status Rehearse(const Topology& topology, cudnnHandle_t handle);

// Copies of a lowered graph without plans, each with one plan that cuDNN says
// it supports.
std::vector<FeGraph> SampleKnobs(const fe::graph::Graph& lowered,
                                 uint64_t seed);

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_CUDNN_LIFE_CYCLE_H_

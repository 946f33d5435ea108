#ifndef TENSORSIFT_FUZZ_WORKER_PROTOCOL_H_
#define TENSORSIFT_FUZZ_WORKER_PROTOCOL_H_

// What the client and the worker say to each other. The worker speaks first,
// with its environment, and then answers one request at a time.

#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include "engine/graph/engine.h"
#include "fuzz/system/channel.h"

namespace tensorsift {

// NOLINTBEGIN(readability-identifier-naming): the library fixes these names.
// These two are stored too, and older files lack their last keys.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(
    Environment, gpu, driver, cuda, cudnn, cudnn_path, cudnn_headers, frontend,
    warnings, mlir, mlir_source, mlir_shape_is_array, cudnn_config, sm,
    planned_for, gpu_is_exclusive)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Numerics, tensor_core,
                                                narrows_inputs, narrows_sums,
                                                fft, winograd, nondeterministic,
                                                mma_instruction,
                                                leaves_padded_stats)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PlanOffer, name, runtime_compiled, sampled)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BuiltPlan, numerics, workspace_bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StrayWrite, tensor, first_offset, bytes)
// NOLINTEND(readability-identifier-naming)

inline constexpr const char* kNameKernelsFlag = "--name-kernels";

// A request's header has "call"; a reply's has "code", "error", "value",
// "peak_bytes" and "library_seconds".
Message PlanRequest(const Graph& graph, Route route);
Message BuildRequest(const std::string& plan);
Message ExecuteRequest(const std::vector<std::string>& plans,
                       const std::vector<Round>& rounds);

// A graph whose tensors stay on the GPU has five more calls. "load" brings the
// case, with its values. "prepare" makes the inputs and the reference for a
// plan, and gives why they do not fit, or "". "check" runs the plan, and gives
// null if both must be called again. "time" gives the microseconds of one
// launch, and its "prepare" leaves out the reference. "unload" frees the
// memory.
Message LoadRequest(const Case& test_case);

std::vector<Round> TakeRounds(Message& request);

Message ResultsReply(std::vector<PlanResult> results);
std::vector<PlanResult> TakeResults(Message& reply);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_WORKER_PROTOCOL_H_

// The messages between a WorkerClient and its worker. The worker first sends
// its Environment, and then answers one request at a time.

#ifndef TENSORSIFT_FUZZ_WORKER_PROTOCOL_H_
#define TENSORSIFT_FUZZ_WORKER_PROTOCOL_H_

#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include "engine/graph/executor.h"
#include "fuzz/system/channel.h"
#include "fuzz/system/json_fields.h"

// NOLINTBEGIN(readability-identifier-naming): the library fixes these names.
template <>
struct nlohmann::adl_serializer<absl::Status> {
  static void to_json(nlohmann::json& json, const absl::Status& status) {
    json = {status.code(), std::string(status.message()),
            tensorsift::DetailOf(status)};
  }
  static void from_json(const nlohmann::json& json, absl::Status& status) {
    status = tensorsift::WithDetail(
        {json.at(0).get<absl::StatusCode>(), json.at(1).get<std::string>()},
        json.at(2));
  }
};

// The JSON library looks for a type's conversions in that type's namespace.
namespace tensorsift {

// Environment and Numerics are also stored in files.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Environment, gpu, driver, cuda, cudnn,
                                   cudnn_path, cudnn_headers, frontend,
                                   warnings, mlir, mlir_source,
                                   mlir_shape_is_array, cudnn_config, sm,
                                   planned_for, gpu_is_exclusive)
// Findings store the notes too, and an older one lacks the newer notes.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Numerics, tensor_core,
                                                narrows_inputs, narrows_sums,
                                                fft, winograd, nondeterministic,
                                                mma_instruction,
                                                leaves_padded_stats,
                                                regroups_terms, propagates_nan)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PlanOffer, name, runtime_compiled, sampled)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BuiltPlan, numerics, workspace_bytes,
                                   opaque_bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StrayWrite, tensor, first_offset, bytes)
// NOLINTEND(readability-identifier-naming)

}  // namespace tensorsift

namespace tensorsift::worker {

inline constexpr const char* kNameKernelsFlag = "--name-kernels";

// These make the requests for the executor's Plan, Build and Execute. The
// header of a request names its "call". The header of a reply has "status",
// "value", "peak_bytes" and "library_seconds".
sys::Message PlanRequest(const Graph& graph, Api api);
sys::Message BuildRequest(const std::string& plan);
sys::Message ExecuteRequest(const std::vector<std::string>& plans,
                            const std::vector<Round>& rounds);

// Makes the request "load", the first of five calls for a graph whose tensors
// stay on the GPU:
//   load     sends the case, with its values.
//   prepare  makes the inputs and the reference for a plan. It returns why they
//            do not fit in memory, or "".
//   check    runs the plan and returns a PlanCheck, or null if "prepare" and
//            "check" must be called again.
//   time     returns samples of the microseconds of one launch. The "prepare"
//            before it leaves out the reference. As "kernel_time", it adds up
//            the durations of the kernels. As "warm_up", it takes no sample.
//   unload   frees the GPU's memory.
sys::Message LoadRequest(const Case& test_case);

// Returns the rounds of an ExecuteRequest, moving their buffers out of it.
std::vector<Round> TakeRounds(sys::Message& request);

// Makes the reply to an ExecuteRequest.
sys::Message ResultsReply(std::vector<PlanResult> results);
// Returns the results in a ResultsReply, moving their outputs out of it.
std::vector<PlanResult> TakeResults(sys::Message& reply);

}  // namespace tensorsift::worker

#endif  // TENSORSIFT_FUZZ_WORKER_PROTOCOL_H_

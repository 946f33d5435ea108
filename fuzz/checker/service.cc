// Answers the calls "load", "prepare", "check", "time" and "unload", which
// fuzz/worker/protocol.h describes.

#include "fuzz/checker/service.h"

#include <memory>
#include <string>
#include <utility>

#include "engine/graph/case_json.h"
#include "engine/graph/status_macros.h"
#include "fuzz/checker/device_trial.h"
#include "fuzz/judge/values_file.h"
#include "fuzz/system/heap.h"
#include "fuzz/worker/outcome_json.h"

namespace tensorsift::checker {

namespace {

absl::StatusOr<nlohmann::json> Answer(Executor& executor,
                                      const sys::Message& request,
                                      std::unique_ptr<DeviceTrial>& trial) {
  const std::string call = request.header.at("call");
  if (call == "load" || call == "unload") trial.reset();
  if (call == "unload") return nullptr;
  if (executor.launcher() == nullptr)
    return absl::InternalError("this engine cannot keep tensors on a GPU");
  if (call == "load") {
    TS_ASSIGN_OR_RETURN(Case test_case, ParseCase(request.blobs.at(0)));
    TS_RETURN_IF_ERROR(judge::ListValuesOfFile(test_case));
    trial = std::make_unique<DeviceTrial>(*executor.launcher(),
                                          std::move(test_case));
    return nullptr;
  }
  if (trial == nullptr) return absl::InternalError("no case is loaded");
  const std::string plan = request.header.at("plan");
  TS_ASSIGN_OR_RETURN(const BuiltPlan built, executor.Build(plan));
  if (call == "prepare") {
    const absl::Status status =
        request.header.at("to_time")
            ? trial->Reserve(built, request.header.at("may_wait"))
            : trial->Prepare(plan, built);
    if (!absl::IsResourceExhausted(status)) TS_RETURN_IF_ERROR(status);
    return nlohmann::json(std::string(status.message()));
  }
  if (const auto clock = FromName<judge::Clock>(call)) {
    TS_ASSIGN_OR_RETURN(const std::vector<double> samples,
                        trial->Time(plan, built, *clock));
    return nlohmann::json(samples);
  }
  TS_ASSIGN_OR_RETURN(const std::optional<judge::PlanCheck> checked,
                      trial->Check(plan, built));
  return checked ? nlohmann::json(*checked) : nlohmann::json();
}

}  // namespace

int ServeWithChecker(absl::FunctionRef<worker::ExecutorOr()> open_executor) {
  sys::KeepFreedMemory();
  std::unique_ptr<DeviceTrial> trial;
  // The second function frees the trial's memory before the executor closes the
  // GPU.
  return worker::Serve(open_executor,
                       {[&](Executor& executor, const sys::Message& request) {
                          return Answer(executor, request, trial);
                        },
                        [&] { trial.reset(); }});
}

}  // namespace tensorsift::checker

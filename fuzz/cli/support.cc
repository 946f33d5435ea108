// `tensorsift support`: lists the ops, types and layouts for which cuDNN's
// graph API offers a plan.

#include <iostream>
#include <set>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include "engine/graph/family.h"
#include "engine/graph/status_macros.h"
#include "fuzz/cli/commands.h"
#include "fuzz/generate/probes.h"
#include "fuzz/judge/judge.h"
#include "fuzz/system/stored_json.h"
#include "fuzz/worker/pool.h"

namespace tensorsift::cli {

namespace {

struct ProbeAnswer {
  std::set<std::string> engines;
  std::string reason;  // Why cuDNN refused the first graph.
  bool crashed = false;
  absl::Status status;
};

// Plans the probe's graphs in turn, and returns the engines of the first one
// that gets a plan.
ProbeAnswer PlanProbe(Executor& executor, const generate::SupportProbe& probe) {
  ProbeAnswer answer;
  for (const Graph& graph : probe.graphs) {
    const judge::Outcome outcome =
        judge::Judge(executor, {.graph = graph, .library = Library::kCudnn},
                     {.plans = {judge::PlanChoice::Kind::kNone}});
    if (outcome.verdict == Verdict::kHarnessError)
      return {.status = absl::InternalError(outcome.reason)};
    for (const PlanOffer& offer : outcome.offers)
      answer.engines.emplace(EngineOf(offer.name));
    if (!answer.engines.empty()) return {.engines = answer.engines};
    answer.crashed = answer.crashed || IsFinding(outcome.verdict);
    if (answer.reason.empty()) answer.reason = outcome.reason;
  }
  return answer;
}

void PrintTable(const std::vector<generate::SupportProbe>& probes,
                const std::vector<ProbeAnswer>& answers) {
  constexpr absl::string_view kRow = "%-24s %-14s %s\n";
  std::cout << absl::StrFormat(kRow, "op", "layout", "types that get a plan");
  for (size_t first = 0, next = 0; first < probes.size(); first = next) {
    std::vector<std::string> types;
    for (; next < probes.size() && probes[next].op == probes[first].op &&
           probes[next].layout == probes[first].layout;
         ++next) {
      const ProbeAnswer& answer = answers[next];
      if (!answer.engines.empty() || answer.crashed)
        types.push_back(absl::StrCat(Name(probes[next].type),
                                     answer.crashed ? "(crashes)" : ""));
    }
    std::cout << absl::StrFormat(
        kRow, probes[first].op, probes[first].layout,
        types.empty() ? "-" : absl::StrJoin(types, " "));
  }
}

}  // namespace

absl::Status SupportCommand(const SupportArguments& arguments,
                            Account& /*account*/) {
  std::vector<std::string> ops = arguments.ops;
  for (const std::string& op : ops) {
    if (FindOpSpec(op) == nullptr)
      return absl::InvalidArgumentError(
          absl::StrCat("there is no op '", op, "'"));
    if (FamilyOf(FindOpSpec(op)->family).is_legacy)
      return absl::InvalidArgumentError(absl::StrCat(
          "only cuDNN's legacy calls have '", op,
          "', and this command asks the graph API; run `tensorsift replay` on "
          "a case with that op"));
  }
  for (const OpSpec& spec : AllOpSpecs()) {
    if (arguments.ops.empty() && !FamilyOf(spec.family).is_legacy)
      ops.push_back(spec.name);
  }
  TS_ASSIGN_OR_RETURN(auto worker,
                      setup::OpenWorker(arguments, /*libraries=*/{}));
  setup::AnnounceEnvironment(
      worker->environment(),
      ": planned for an H200, without the engines that need cuBLAS");

  const std::vector<generate::SupportProbe> probes = generate::MakeProbes(ops);
  std::vector<ProbeAnswer> answers(probes.size());
  absl::Status status = worker::RunOnWorkers(
      *worker, arguments.worker, arguments.jobs, probes.size(),
      [&](worker::WorkerClient& executor, size_t i) {
        answers[i] = PlanProbe(executor, probes[i]);
      });
  for (const ProbeAnswer& answer : answers) status.Update(answer.status);
  TS_RETURN_IF_ERROR(status);
  if (!arguments.json) {
    PrintTable(probes, answers);
    return absl::OkStatus();
  }
  for (size_t i = 0; i < probes.size(); ++i) {
    std::cout << sys::JsonLine({{"op", probes[i].op},
                                {"type", Name(probes[i].type)},
                                {"layout", probes[i].layout},
                                {"planned", !answers[i].engines.empty()},
                                {"engines", answers[i].engines},
                                {"crashed", answers[i].crashed},
                                {"reason", answers[i].reason}});
  }
  return absl::OkStatus();
}

}  // namespace tensorsift::cli

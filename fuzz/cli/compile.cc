// `tensorsift compile`: stores MLIR's kernels on disk with their cases, for a
// GPU host that has no MLIR.

#include <iostream>
#include <string>
#include <utility>
#include <vector>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "engine/graph/case_json.h"
#include "engine/graph/status_macros.h"
#include "fuzz/cli/case_files.h"
#include "fuzz/cli/commands.h"
#include "fuzz/generate/mma_cases.h"
#include "fuzz/judge/judge.h"
#include "fuzz/system/terminal.h"
#include "fuzz/worker/pool.h"

namespace tensorsift::cli {
namespace {

using NamedCases = std::vector<std::pair<std::string, Case>>;

std::string FileNameOfMma(const Graph& graph) {
  const Op& op = graph.ops[0];
  const auto selector = op.Get<int64_t>("selector", 0);
  return absl::StrCat(op.Get("sparse", false) ? "sparse_" : "dense_",
                      Name(graph.tensors[0].type), "_",
                      Name(graph.tensors[1].type), "_",
                      Name(graph.tensors[2].type), "_",
                      absl::StrJoin(op.Get("shape", Dims()), "x"),
                      selector == 0 ? "" : absl::StrCat("_selector", selector));
}

// Returns three cases for each legal mma op: the op on exact data, a chain of
// two of them, and the op on extreme values.
NamedCases EveryLegalMmaCase() {
  NamedCases cases;
  for (Case single : generate::LegalMmas()) {
    const std::string name = FileNameOfMma(single.graph);
    single.library = Library::kMlir;
    cases.emplace_back(name, single);
    cases.emplace_back(name + "_twice", generate::Doubled(single));
    single.data.pattern = Pattern::kExtremes;
    if (single.graph.ops[0].Get("sparse", false) &&
        single.graph.tensors[0].type != DataType::kF32)
      single.graph.ops[0].attributes["descending"] = true;
    cases.emplace_back(name + "_extremes", single);
  }
  return cases;
}

absl::StatusOr<std::vector<judge::Outcome>> CompileAndStore(
    const CompileArguments& arguments, const NamedCases& cases) {
  worker::WorkerOptions options = arguments.worker;
  options.library = Library::kMlir;
  options.keep_kernels = arguments.out;
  // Nothing is executed, so a GPU would only slow each worker's start.
  options.variables[worker::kVisibleDevices] = "";
  TS_RETURN_IF_ERROR(sys::MakeFolder(arguments.out));
  TS_ASSIGN_OR_RETURN(const auto worker, worker::WorkerClient::Open(options));
  std::vector<judge::Outcome> outcomes(cases.size());
  TS_RETURN_IF_ERROR(worker::RunOnWorkers(
      *worker, options, arguments.jobs, cases.size(),
      [&](worker::WorkerClient& executor, size_t i) {
        outcomes[i] = judge::Judge(executor, cases[i].second, {});
      }));
  int kept = 0;
  for (size_t i = 0; i < cases.size(); ++i) {
    const auto& [name, test_case] = cases[i];
    const judge::Outcome& outcome = outcomes[i];
    if (outcome.verdict == Verdict::kHarnessError)
      return absl::InternalError(
          sys::Printable(absl::StrCat(name, ": ", outcome.reason)));
    if (outcome.verdict == Verdict::kPlanned) {
      TS_RETURN_IF_ERROR(sys::WriteFile(arguments.out / (name + ".json"),
                                        FormatCase(test_case)));
      ++kept;
    } else {
      std::cout << sys::Printable(absl::StrCat(
                       name, ": ", Name(outcome.verdict), ": ", outcome.reason))
                << "\n";
    }
  }
  std::cout << kept << " of " << cases.size()
            << " cases have kernels from MLIR " << worker->environment().mlir
            << " in " << arguments.out.string() << "\n";
  if (kept == 0) return absl::InternalError("no kernel was compiled");
  return outcomes;
}

}  // namespace

absl::Status CompileCommand(const CompileArguments& arguments,
                            Account& account) {
  NamedCases cases = EveryLegalMmaCase();
  std::vector<gate::CaseResult> given = LoadCases(arguments.paths, account);
  for (gate::CaseResult& entry : given) {
    entry.test_case.library = Library::kMlir;
    entry.test_case.run = {};
    cases.emplace_back(absl::StrCat("given_", cases.size(), "_",
                                    sys::Path(entry.name).stem().string()),
                       std::move(entry.test_case));
  }
  if (account.has_bad_input()) return absl::OkStatus();
  TS_ASSIGN_OR_RETURN(const std::vector<judge::Outcome> outcomes,
                      CompileAndStore(arguments, cases));
  for (size_t i = 0; i < given.size(); ++i) {
    const judge::Outcome& outcome = outcomes[cases.size() - given.size() + i];
    if (outcome.verdict == Verdict::kPlanned) {
      account.Passed(given[i].name);
    } else {
      account.NotChecked(given[i].name,
                         "no kernel was stored: " + outcome.reason);
    }
  }
  return absl::OkStatus();
}

}  // namespace tensorsift::cli

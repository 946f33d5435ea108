#include <iostream>

#include <absl/strings/str_cat.h>

#include "engine/graph/case_json.h"
#include "engine/graph/status_macros.h"
#include "fuzz/cli/case_files.h"
#include "fuzz/cli/commands.h"
#include "fuzz/cli/terminal.h"
#include "fuzz/judge/judge.h"
#include "fuzz/system/stored_json.h"
#include "fuzz/triage/triage.h"

namespace tensorsift {

namespace {

absl::StatusOr<Finding> FindFailure(const ReduceArguments& arguments,
                                    const Case& test_case,
                                    const KnownIssues* guard) {
  TS_ASSIGN_OR_RETURN(const auto worker, OpenWorker(arguments.engine));
  const Outcome outcome =
      Judge(*worker, test_case,
            {.guard = guard, .retry_faults_on_plain_buffers = false});
  const std::vector<Failure> failures = FailuresOf(test_case, outcome);
  if (!failures.empty())
    return Finding{failures.front(), worker->environment(),
                   arguments.engine.worker.sanitizer
                       ? Detector::kComputeSanitizer
                       : Detector::kWorker};
  const std::string message = Printable(
      absl::StrCat(arguments.file.string(),
                   " does not fail here, so there is nothing to reduce (",
                   Name(outcome.verdict), ": ", outcome.reason, ")"));
  const bool undecided = outcome.verdict == Verdict::kHarnessError ||
                         outcome.verdict == Verdict::kPlanned;
  return undecided ? absl::FailedPreconditionError(message)
                   : absl::InvalidArgumentError(message);
}

absl::Status Reduce(const ReduceArguments& arguments) {
  TS_ASSIGN_OR_RETURN(const Case test_case, LoadCase(arguments.file));
  TS_ASSIGN_OR_RETURN(const KnownIssues issues,
                      arguments.engine.LoadKnownIssues());
  const TriageOptions options{
      .worker = arguments.engine.worker,
      .guard = arguments.engine.guarded ? &issues : nullptr,
      .patience = absl::Minutes(5),
      .gather_evidence = !arguments.evidence.empty()};
  TS_ASSIGN_OR_RETURN(const Finding raw,
                      FindFailure(arguments, test_case, options.guard));
  TS_ASSIGN_OR_RETURN(Triaged triaged, Group(raw, options));
  if (triaged.finding.stage != Stage::kDone) {
    TS_ASSIGN_OR_RETURN(triaged, Finish(triaged.finding, options));
  }
  const Finding& finding = triaged.finding;
  Case reduced = finding.failure.failing;
  reduced.note = finding.what_matters;
  const std::string text = FormatCase(reduced);

  if (!arguments.out.empty())
    TS_RETURN_IF_ERROR(WriteFile(arguments.out, text));
  if (!arguments.evidence.empty()) {
    TS_RETURN_IF_ERROR(MakeFolder(arguments.evidence));
    triaged.attachments["case.json"] = text;
    triaged.attachments["finding.json"] = JsonPage(ToJson(finding));
    for (const auto& [name, file] : triaged.attachments)
      TS_RETURN_IF_ERROR(WriteFile(arguments.evidence / name, file));
  }
  std::cerr << finding.Id() << "  " << Printable(finding.signature()) << "\n  "
            << Printable(finding.what_matters) << "\n  "
            << Printable(finding.failure.ruling.reason) << "\n  "
            << DescribeRepeats(finding)
            << "; ops: " << test_case.graph.ops.size() << " before, "
            << reduced.graph.ops.size() << " after\n";
  if (arguments.engine.json) {
    nlohmann::json json = ToJson(finding);
    json["case"] = nlohmann::json::parse(text);
    std::cout << JsonLine(json);
  } else if (arguments.out.empty()) {
    std::cout << text;
  }
  return absl::OkStatus();
}

}  // namespace

ExitCode ReduceCommand(const ReduceArguments& arguments) {
  const absl::Status status = Reduce(arguments);
  return status.ok() ? ExitCode::kClean : Fail(status);
}

}  // namespace tensorsift

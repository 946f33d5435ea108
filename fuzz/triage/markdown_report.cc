// Writes a finding's report.md, in the form of cudnn-frontend's template for
// bug reports.

#include <sys/utsname.h>

#include <ranges>

#include <absl/strings/str_cat.h>

#include "engine/graph/case_json.h"
#include "fuzz/judge/library_spec.h"
#include "fuzz/system/files.h"
#include "fuzz/system/markdown.h"
#include "fuzz/triage/evidence.h"
#include "fuzz/triage/regression.h"
#include "fuzz/triage/statement.h"
#include "fuzz/triage/title.h"

namespace tensorsift::triage {

namespace {

// Returns the text as a fenced code block, with a fence so long that nothing in
// the text can close it.
std::string CodeBlock(absl::string_view language, const std::string& text) {
  std::string fence = "```";
  while (text.find(fence) != std::string::npos) fence += '`';
  return absl::StrCat(fence, language, "\n", text,
                      text.ends_with('\n') ? "" : "\n", fence, "\n\n");
}

std::string Versions(const Finding& finding) {
  const Environment& found = finding.environment;
  std::string text;
  const auto add = [&](const char* name, const std::string& value) {
    absl::StrAppend(&text, "- ", name, ": ",
                    sys::EscapeMarkdown(sys::WithoutFolders(value)), "\n");
  };
  for (const auto& [name, value] :
       judge::LibrarySpecOf(finding.failure).reported_versions(found))
    add(name, value);
  add("CUDA Toolkit/Runtime Version", found.cuda);
  add("GPU",
      found.gpu.empty() ? "none, as the graph was only planned" : found.gpu);
  if (!found.gpu.empty()) add("CUDA driver", "for CUDA " + found.driver);
  if (utsname system{}; uname(&system) == 0)
    add("OS",
        absl::StrCat(system.sysname, " ", system.release, " ", system.machine));
  return text + "\n";
}

std::string PlanTable(const Finding& finding) {
  constexpr int kMostPlans = 40;
  if (finding.plans.empty()) return "";
  std::string text =
      "The plans, in the heuristics' order:\n\n| Plan | Verdict |\n|---|---|\n";
  for (const PlanRow& plan : finding.plans | std::views::take(kMostPlans))
    absl::StrAppend(&text, "| `", plan.name, "`",
                    plan.is_default ? " (default)" : "", " | ", plan.verdict,
                    " |\n");
  text += "\n";
  const std::string lines = DeselectionLines(finding);
  return lines.empty() ? text
                       : absl::StrCat(text,
                                      "Other engines get it right. To leave "
                                      "out those that fail:\n\n",
                                      CodeBlock("cpp", lines));
}

// Returns the steps to reproduce the failure. They name the shortest
// reproducer, and quote it if it has fewer than `room` bytes.
std::string StepsToReproduce(const Finding& finding,
                             const Attachments& attachments, size_t room) {
  if (!finding.failure.failing.run.before.empty())
    return "It fails only after the other graphs in `case.json` have run in "
           "the same process.\n\n";
  for (const auto& [name, language] : {std::pair("repro.mlir", "mlir"),
                                       {"repro.py", "python"},
                                       {"repro.cc", "cpp"}}) {
    const auto program = attachments.find(name);
    if (program == attachments.end()) continue;
    const bool fits = program->second.size() < room;
    return absl::StrCat(
        "Run `", name, fits ? "`, below" : "`, which is attached",
        ", as its first lines say. It exits non-zero while the bug lives.\n\n",
        fits ? CodeBlock(language, program->second) : "");
  }
  return "Run `tensorsift replay` on the attached `case.json`.\n\n";
}

std::string DescribeMatch(const Finding& finding) {
  return absl::StrCat("This is ",
                      finding.match == Match::kLikely ? "likely " : "",
                      finding.variant_of.empty()
                          ? "the " + finding.known_as
                          : "the bug of the finding " + finding.variant_of,
                      ", because ", finding.match_reason, ".");
}

}  // namespace

std::string MarkdownReport(const Finding& finding,
                           const Attachments& attachments) {
  constexpr size_t kLongestText = 1 << 13;
  const judge::Failure& failure = finding.failure;
  Case bare{.graph = failure.failing.graph};
  for (Tensor& tensor : bare.graph.tensors) {
    if (tensor.values.size() > 16) tensor.values.clear();
  }
  const Statement statement = StatementOf(finding);
  std::string facts;
  for (const std::string& fact :
       {finding.what_matters, finding.at_real_size,
        finding.on_baseline ? "This is " + DescribeRegression(finding) + "."
                            : "",
        finding.is_attributed() && !finding.match_reason.empty()
            ? DescribeMatch(finding)
            : "",
        finding.pytorch, "Confirmation: " + DescribeRepeats(finding),
        "Signature: " + finding.signature()}) {
    if (!fact.empty())
      absl::StrAppend(&facts, "\n- ",
                      sys::EscapeMarkdown(sys::WithoutFolders(fact)));
  }
  const std::string description = absl::StrCat(
      "# [Bug]: ", sys::EscapeMarkdown(TitleOf(finding)),
      "\n\n### Description\n\n**Expected:** ",
      sys::EscapeMarkdown(statement.expected), "\n\n**Actual:** ",
      sys::EscapeMarkdown(statement.actual), "\n\n**Why this is a bug:** ",
      sys::EscapeMarkdown(statement.why),
      statement.link.empty() ? "" : " See <" + statement.link + ">.", "\n",
      facts, "\n\nThe graph, with strides in elements:\n\n",
      CodeBlock("json", FormatCase(bare).substr(0, kLongestText)),
      "### Steps to reproduce\n\n");
  const std::string& plan = failure.failing.run.plan;
  const auto sanitizer = attachments.find("sanitizer.txt");
  const std::string& log = sanitizer == attachments.end()
                               ? failure.diagnosis.log
                               : sanitizer->second;
  const std::string rest = absl::StrCat(
      "### Expected behavior\n\n", sys::EscapeMarkdown(statement.expected),
      "\n\n### Actual behavior\n\n",
      CodeBlock("", absl::StrCat(Name(failure.diagnosis.verdict),
                                 plan.empty() ? "" : " with plan ", plan, "\n",
                                 sys::WithoutFolders(failure.diagnosis.reason)
                                     .substr(0, kLongestText))),
      PlanTable(finding), "### Environment\n\n", Versions(finding),
      "### Last known working version\n\n",
      sys::EscapeMarkdown(DescribeLastWorkingRelease(finding)),
      "\n\n### Relevant logs\n\n",
      log.empty()
          ? ""
          : CodeBlock("", sys::WithoutFolders(log).substr(0, kLongestText)),
      attachments.contains("backend.log")
          ? "`frontend.log` and `backend.log` have cuDNN's own logs.\n"
      : log.empty() ? "None.\n"
                    : "");
  constexpr size_t kRoomForInstructions = 200;
  const size_t taken =
      std::min(description.size() + rest.size() + kRoomForInstructions,
               reproducer::kLongestReproducer);
  return absl::StrCat(description,
                      StepsToReproduce(finding, attachments,
                                       reproducer::kLongestReproducer - taken),
                      rest);
}

}  // namespace tensorsift::triage

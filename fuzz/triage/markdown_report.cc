
#include <absl/strings/str_cat.h>

#include "engine/graph/case_json.h"
#include "fuzz/judge/backend.h"
#include "fuzz/system/markdown.h"
#include "fuzz/triage/evidence.h"

namespace tensorsift {

namespace {

// A fence that nothing in the text can close.
std::string Block(absl::string_view language, const std::string& text) {
  std::string fence = "```";
  while (text.find(fence) != std::string::npos) fence += '`';
  return absl::StrCat(fence, language, "\n", text,
                      text.ends_with('\n') ? "" : "\n", fence, "\n\n");
}

std::string Versions(const Finding& finding) {
  const Environment& found = finding.environment;
  const std::string libraries =
      BackendOf(finding.failure).target == Target::kMlir
          ? absl::StrCat("MLIR | ", EscapeMarkdown(found.mlir), " (",
                         EscapeMarkdown(found.mlir_source), ")")
          : absl::StrCat("cuDNN | ", found.cudnn, " (headers ",
                         found.cudnn_headers, ") |\n| cudnn-frontend | ",
                         found.frontend);
  return absl::StrCat(
      "| | |\n|---|---|\n| ", libraries, " |\n| CUDA | ", found.cuda,
      " |\n| GPU | ",
      found.gpu.empty() ? "none: planned for an H200"
                        : absl::StrCat(EscapeMarkdown(found.gpu),
                                       ", driver for CUDA ", found.driver),
      " |\n| Graph | ", DescribeSupport(finding), " |\n| Confirmation | ",
      DescribeRepeats(finding), " |\n\n");
}

std::string PlanTable(const Finding& finding) {
  if (finding.plans.empty()) return "";
  std::string text =
      "## Plans, in the heuristics' order\n\n| Plan | Verdict |\n|---|---|\n";
  for (const PlanRow& plan : finding.plans)
    absl::StrAppend(&text, "| `", plan.name, "`",
                    plan.is_default ? " (default)" : "", " | ", plan.verdict,
                    " |\n");
  text += "\n";
  const std::string lines = DeselectionLines(finding);
  return lines.empty() ? text
                       : absl::StrCat(text,
                                      "Other engines get it right. To leave "
                                      "out those that fail:\n\n",
                                      Block("cpp", lines));
}

}  // namespace

std::string MarkdownReport(const Finding& finding,
                           const Attachments& attachments) {
  const Failure& failure = finding.failure;
  std::string text = absl::StrCat(
      "# ", EscapeMarkdown(finding.signature()), "\n\n",
      EscapeMarkdown(finding.what_matters), "\n\n", Versions(finding),
      "## What happens\n\n",
      Block("", absl::StrCat(
                    Name(failure.diagnosis.verdict),
                    failure.failing.run.plan.empty() ? "" : " with plan ",
                    failure.failing.run.plan, "\n", failure.diagnosis.reason)));
  if (const auto report = attachments.find("sanitizer.txt");
      report != attachments.end()) {
    absl::StrAppend(&text, "compute-sanitizer reports:\n\n",
                    Block("", report->second));
  } else if (!failure.diagnosis.log.empty()) {
    absl::StrAppend(&text, Block("", failure.diagnosis.log));
  }
  Case bare{.graph = failure.failing.graph};
  for (Tensor& tensor : bare.graph.tensors) {
    if (tensor.values.size() > 64) tensor.values.clear();
  }
  absl::StrAppend(&text, "## Graph\n\nStrides are in elements.\n\n",
                  Block("json", FormatCase(bare)), PlanTable(finding));
  if (!failure.failing.run.before.empty())
    absl::StrAppend(&text,
                    "It fails only after the other graphs in `case.json` have "
                    "run in the same process.\n\n");
  if (const auto source = attachments.find("repro.mlir");
      source != attachments.end())
    absl::StrAppend(&text, "## To reproduce\n\n",
                    Block("mlir", source->second));
  if (attachments.contains("repro.cc")) {
    absl::StrAppend(&text,
                    "## To reproduce\n\n`repro.cc` needs only cudnn-frontend",
                    attachments.contains("repro.py")
                        ? ", and `repro.py` only its Python binding"
                        : "",
                    ". The first lines say how to run it. It exits non-zero "
                    "while the bug lives.\n");
  }
  return text;
}

}  // namespace tensorsift

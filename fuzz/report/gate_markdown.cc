// Formats a gate's result as a short Markdown comment for a pull request.

#include <algorithm>

#include <absl/strings/str_cat.h>

#include "fuzz/report/gate_causes.h"
#include "fuzz/report/gate_reports.h"
#include "fuzz/report/gate_rows.h"
#include "fuzz/system/markdown.h"

namespace tensorsift::report {

std::string FormatMarkdown(const gate::GateRun& run,
                           const gate::Decision& decision) {
  constexpr size_t kMostRowsPerList = 3;
  constexpr size_t kLongestCell = 200;
  std::string text =
      absl::StrCat("### The cuDNN gate is ", Name(decision.colour), "\n\n");
  for (const std::string& sentence : Overview(run, decision))
    absl::StrAppend(&text, sys::EscapeMarkdown(sentence), "\n\n");
  constexpr size_t kMostCauses = 5;
  const std::vector<CauseEntry> causes = CauseEntriesOf(run, decision);
  for (size_t i = 0; i < std::min(causes.size(), kMostCauses); ++i)
    absl::StrAppend(&text, i == 0 ? "The worst causes:\n\n" : "", i + 1, ". ",
                    sys::EscapeMarkdown(causes[i].title), " (",
                    sys::EscapeMarkdown(Name(causes[i].impact)), ")\n");
  if (!causes.empty()) text += "\n";
  std::string table;
  for (const auto& lists : {ListsOfDiffs(run), ListsOfCoverage(run.coverage),
                            ListsOfDecision(run, decision)}) {
    for (const auto& [heading, rows, is_shown_whole] : lists) {
      const size_t most = is_shown_whole ? rows.size() : kMostRowsPerList;
      for (size_t i = 0; i < std::min(rows.size(), most); ++i)
        absl::StrAppend(
            &table, "| ",
            i == 0 ? absl::StrCat("**", heading, ": ", rows.size(), "**") : "",
            " | ", sys::EscapeMarkdown(rows[i].name), " | ",
            sys::EscapeMarkdown(rows[i].text.substr(0, kLongestCell)), " |\n");
      if (rows.size() > most)
        absl::StrAppend(&table, "| | and ", rows.size() - most, " more | |\n");
    }
  }
  return table.empty()
             ? text
             : absl::StrCat(text,
                            "| List | Case | What happened |\n|---|---|---|\n",
                            table);
}

}  // namespace tensorsift::report

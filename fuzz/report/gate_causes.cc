// Collects the cases, the evidence and the folder of each cause of a gate.

#include "fuzz/report/gate_causes.h"

#include <algorithm>
#include <array>

namespace tensorsift::report {

std::vector<CauseEntry> CauseEntriesOf(const gate::GateRun& run,
                                       const gate::Decision& decision) {
  std::vector<CauseEntry> entries;
  for (const gate::Cause& cause : decision.causes) {
    CauseEntry& entry =
        entries.emplace_back(CauseEntry{cause.title, cause.impact});
    for (const size_t index : cause.diffs) {
      entry.diffs.push_back(&run.diffs[index]);
      const std::string& name = run.results.cases[run.diffs[index].index].name;
      if (std::ranges::count(entry.cases, name) == 0)
        entry.cases.push_back(name);
    }
    if (const auto reduced = run.reduced.find(cause.key);
        reduced != run.reduced.end()) {
      entry.what_matters = reduced->second.finding.what_matters;
      entry.id = reduced->second.finding.Id();
      entry.folder = run.findings_folder / entry.id;
    }
  }
  return entries;
}

const char* HeadingOf(gate::Impact impact) {
  constexpr std::array kHeadings = {
      "Documented graphs that fail on their default plan",
      "Documented graphs that fail on another plan",
      "Documented graphs that have lost support",
      "Documented graphs that used to be declined",
      "Graphs that NVIDIA does not document",
      "Invalid graphs",
      "Errors the size of rounding",
      "Bugs of the baseline that more graphs now reach"};
  return kHeadings.at(static_cast<size_t>(impact));
}

}  // namespace tensorsift::report

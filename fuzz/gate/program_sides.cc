// Matches the cases that the gate was given with the runs in capture.json.

#include "fuzz/gate/program_sides.h"

#include <algorithm>
#include <map>
#include <set>

#include "fuzz/gate/coverage.h"

namespace tensorsift::gate {

namespace {

// Returns what the runs did with each case, by the real path of its file.
std::map<sys::Path, importer::CaseUse> UsesIn(
    const std::vector<CapturedFolder>& folders) {
  std::map<sys::Path, importer::CaseUse> uses;
  for (const auto& [path, record] : folders) {
    for (const importer::CapturedRun& run : record) {
      for (const auto& [name, use] : run.uses) {
        importer::CaseUse& sum = uses[sys::RealPath(path / name)];
        sum.graph = use.graph;
        sum.Add(use);
      }
    }
  }
  return uses;
}

}  // namespace

std::vector<CapturedFolder> RunsOn(const std::vector<CapturedFolder>& folders,
                                   const std::string& cudnn) {
  std::vector<CapturedFolder> chosen = folders;
  for (CapturedFolder& folder : chosen) {
    std::erase_if(folder.record, [&](const importer::CapturedRun& run) {
      // A capture that did not finish has no version, and must not go
      // unnoticed.
      return !run.cudnn.empty() &&
             (run.cudnn != cudnn || run.uses.size() != run.cases.size());
    });
    if (std::ranges::count(folder.record, cudnn,
                           &importer::CapturedRun::cudnn) == 0)
      return {};
  }
  return chosen;
}

Side ObservedSide(const std::vector<CaseResult>& cases,
                  const std::vector<CapturedFolder>& own,
                  const std::vector<CapturedFolder>& all,
                  const std::string& cudnn) {
  const std::map<sys::Path, importer::CaseUse> own_uses = UsesIn(own);
  const std::map<sys::Path, importer::CaseUse> all_uses = UsesIn(all);
  // The plans of each graph that ran, with no runs counted.
  std::map<std::string, importer::PlanUse> by_graph;
  for (auto [file, use] : own_uses) {
    for (auto& [plan, runs] : use.kept) runs = 0;
    if (!use.Plans().empty()) by_graph[use.graph].Add(use);
  }
  Side side{.program = ProgramRun{.graphs = std::ssize(by_graph)}};
  for (const CapturedFolder& folder : own) {
    for (const importer::CapturedRun& run : folder.record) {
      side.program->built_plans += run.built_plans;
      side.program->build_seconds += run.build_seconds;
      if (!run.frontend.empty()) side.program->frontend = run.frontend;
    }
  }
  for (CaseResult entry : cases) {
    const sys::Path file =
        entry.origin == Origin::kUser ? sys::RealPath(entry.name) : "";
    if (const auto captured = all_uses.find(file); captured != all_uses.end()) {
      if (!by_graph.contains(captured->second.graph)) continue;
      entry.observed = by_graph.at(captured->second.graph);
      if (own_uses.contains(file)) entry.observed->Add(own_uses.at(file));
      entry.test_case.used = entry.observed->Plans();
      entry.test_case.used_on = cudnn;
    }
    side.cases.push_back(std::move(entry));
  }
  return side;
}

void AddTriedGraphs(const Side& candidate, Side& baseline) {
  std::set<std::string> names;
  for (const CaseResult& entry : baseline.cases) names.insert(entry.name);
  for (CaseResult entry : candidate.cases) {
    if (!entry.observed || entry.observed->tried.empty() ||
        names.contains(entry.name))
      continue;
    entry.observed->kept.clear();
    entry.test_case.used = entry.observed->Plans();
    baseline.cases.push_back(std::move(entry));
  }
}

bool MayPickAnyPlan(const std::vector<CaseResult>& baseline,
                    const std::vector<CaseResult>& candidate) {
  for (size_t i = 0; i < candidate.size(); ++i) {
    const std::vector<std::string>& used = candidate[i].test_case.used;
    if (used.empty() || !candidate[i].FallsBackToDefault()) continue;
    if (used.size() > 1 || (candidate[i].runs > 0 && baseline[i].runs > 0 &&
                            used[0] != candidate[i].default_plan &&
                            used[0] != baseline[i].default_plan))
      return true;
  }
  return false;
}

}  // namespace tensorsift::gate

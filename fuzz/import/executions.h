// Collects what the logs say about the plans that a program executed. A graph
// and its executions may be in different logs, so they are matched only after
// all logs are read.

#ifndef TENSORSIFT_FUZZ_IMPORT_EXECUTIONS_H_
#define TENSORSIFT_FUZZ_IMPORT_EXECUTIONS_H_

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "fuzz/import/graph_outline.h"

namespace tensorsift::importer {

using PlanNames = std::set<std::string>;
// How often each plan ran.
using PlanCounts = std::map<std::string, int64_t>;

// Returns how often the most used plan ran for its results. An autotuner runs
// each of its candidates equally often to time it, the winner too, so with
// three or more plans the count of the least used one is taken off.
int64_t RunsAfterAutotuning(const PlanCounts& counts);

// What the frontend's log says about one graph.
struct FrontendHistory {
  // The graph's Imported::Key, or "" if it could not be imported.
  std::string graph;
  std::optional<GraphOutline> outline;
  PlanNames built;  // The plans that were built for the graph.
  PlanCounts executed;
  // Plans that this graph probably executed: the log does not say which graph
  // ran them, but this was the only one that had built and not yet run them.
  PlanNames likely_executed;
  std::string why_not_imported;

  // Whether the graph may have been lowered to the backend graph with this
  // outline. It is false if either outline is missing.
  bool MayLowerTo(const std::optional<GraphOutline>& of_backend) const {
    return outline && of_backend && outline->MayLowerTo(*of_backend);
  }
};

// What the backend's log says about one graph.
struct BackendHistory {
  // The Imported::Key of each JSON that was logged for the graph, with "" for
  // one that could not be imported. Empty until such a JSON has been seen.
  std::set<std::string> graphs;
  // Set only if the graph is attention or could not be imported, since only
  // then may the frontend's log describe it better.
  std::optional<GraphOutline> outline;
  PlanCounts executed;
  std::string why_not_imported;
};

// What the backend's log says about the graph of one legacy case.
struct LegacyHistory {
  PlanCounts executed;
  // One execution may be several calls, such as a forward and a backward one.
  int64_t calls = 0;
};

// How many of the program's calls each graph stands for. Each call is counted
// once.
struct CallCounts {
  std::map<std::string, int64_t> by_graph;  // By Imported::Key.
  // The executions that no imported graph covers, by the reason.
  std::map<std::string, int64_t> left_out;
};

// The histories of all graphs in all logs.
struct Executions {
  std::vector<FrontendHistory> frontend;
  // Keyed by the hash of the text with which the log describes the graph.
  std::map<uint64_t, BackendHistory> backend;
  std::map<std::string, LegacyHistory> legacy;  // By Imported::Key.
  // The number of executions whose plan is not known, by the reason.
  std::map<std::string, int64_t> unnamed;
  // The versions of cuDNN that executed a plan.
  std::set<std::string> versions;

  // Returns how often each plan ran on each graph, by the graph's
  // Imported::Key.
  std::map<std::string, PlanCounts> PlansByGraph() const;
  // Counts executions from the backend's logs, or from the frontend's if the
  // backend's show none.
  CallCounts Calls() const;
  // Whether the frontend's log has an imported graph that may have been lowered
  // to the backend graph with this outline.
  bool HasFrontendGraphOf(const std::optional<GraphOutline>& of_backend) const;
};

}  // namespace tensorsift::importer

#endif  // TENSORSIFT_FUZZ_IMPORT_EXECUTIONS_H_

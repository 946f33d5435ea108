#ifndef TENSORSIFT_FUZZ_IMPORT_EXECUTIONS_H_
#define TENSORSIFT_FUZZ_IMPORT_EXECUTIONS_H_

// What all the logs say of the plans that a program executed. A graph and its
// execution may be in different logs, so they are paired at the end.

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "fuzz/import/graph_outline.h"

namespace tensorsift {

using PlanNames = std::set<std::string>;
// How often each plan ran.
using PlanCounts = std::map<std::string, int64_t>;

// One of the frontend's graphs. `graph` is as Imported::Key gives it, and empty
// for one that could not be imported.
struct FrontendHistory {
  std::string graph;
  std::optional<GraphOutline> outline;
  PlanNames built;
  PlanCounts executed;
  // Executed next after this graph built them, though another has them too.
  PlanNames likely_executed;
  std::string why_not_imported;
};

// One of the backend's graphs.
struct BackendHistory {
  // Empty as long as its JSON has not been seen.
  std::set<std::string> graphs;
  // Set if the graph is attention or could not be imported. Only then may the
  // frontend's log say more of it.
  std::optional<GraphOutline> outline;
  PlanCounts executed;
  std::string why_not_imported;
};

// How often the program executed each graph. Each execution is counted once.
struct CallCounts {
  std::map<std::string, int64_t> by_graph;
  std::map<std::string, int64_t> left_out;  // By the reason.
};

struct Executions {
  std::vector<FrontendHistory> frontend;
  // By a hash of the text in which an execution spells its graph.
  std::map<uint64_t, BackendHistory> backend;
  // Executions whose plan is not known, by the reason.
  std::map<std::string, int64_t> unnamed;
  std::set<std::string> versions;  // Of the cuDNNs that executed a plan.

  std::map<std::string, PlanCounts> PlansByGraph() const;
  CallCounts Calls() const;
  // Whether a graph that was imported from the frontend's log has this outline.
  bool HasWholeGraphOf(const GraphOutline& of_backend) const;
};

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_IMPORT_EXECUTIONS_H_

// Collects what the logs say about the plans that a program executed. A graph
// and its executions may be in different logs, so they are matched only after
// all logs are read.

#ifndef TENSORSIFT_FUZZ_IMPORT_EXECUTIONS_H_
#define TENSORSIFT_FUZZ_IMPORT_EXECUTIONS_H_

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "fuzz/import/capture_record.h"
#include "fuzz/import/graph_outline.h"
#include "fuzz/import/imported.h"

namespace tensorsift::importer {

using PlanNames = std::set<std::string>;
// How often each plan ran.
using PlanCounts = std::map<std::string, int64_t>;

// The consecutive executions of one graph on one thread. An autotuner runs its
// candidates in such a burst, equally often each, and the program then goes on
// with the winner.
class Burst {
 public:
  void Add(const std::string& plan) {
    ++counts_[plan];
    last_ = plan;
  }
  // Returns the executions that only served to time a plan. There are none if
  // just one plan ran.
  PlanCounts Trials() const;

 private:
  PlanCounts counts_;
  std::string last_;
};

// A CUDA graph that the program captured from a stream.
struct CudaGraph {
  int64_t launches = 0;
  // The counts in Executions that each launch adds 1 to. The capture itself has
  // been counted in them too.
  std::vector<int64_t*> counts;
};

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
  std::shared_ptr<const Imported> imported;  // Null if `graph` is empty.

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
  PlanCounts trials;  // The part of `executed` that was an autotuner's.
  std::string why_not_imported;
  std::shared_ptr<const Imported> imported;  // The last of `graphs`, or null.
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
  std::deque<CudaGraph> cuda_graphs;

  // Counts the launches of `cuda_graphs`, and forgets them.
  void CountReplays();
  // Returns the plans that ran on each graph, by the graph's Imported::Key.
  std::map<std::string, PlanUse> PlansByGraph() const;
  // Returns the graph that an execution of this plan on this backend graph is
  // counted for, with the uids that it has there. Returns null if there is
  // none.
  std::shared_ptr<const Imported> GraphOf(uint64_t text_hash,
                                          const std::string& plan) const;
  // Counts executions from the backend's logs, or from the frontend's if the
  // backend's show none.
  CallCounts Calls() const;
  // Returns the keys of the frontend's graphs whose tensors have the default
  // alignment in the backend's log.
  std::set<std::string> GraphsSeenAligned() const;
  // Whether the frontend's log has an imported graph that may have been lowered
  // to the backend graph with this outline.
  bool HasFrontendGraphOf(const std::optional<GraphOutline>& of_backend) const;
};

}  // namespace tensorsift::importer

#endif  // TENSORSIFT_FUZZ_IMPORT_EXECUTIONS_H_

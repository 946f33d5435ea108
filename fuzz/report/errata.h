// Builds a file for cudnn-frontend's errata filter, with which a program skips
// plans that are known to fail.

#ifndef TENSORSIFT_FUZZ_REPORT_ERRATA_H_
#define TENSORSIFT_FUZZ_REPORT_ERRATA_H_

#include <set>
#include <string>
#include <vector>

#include <absl/status/status.h>
#include <nlohmann/json.hpp>

#include "engine/graph/graph.h"

namespace tensorsift::report {

// A list of errata rules. Each one makes the frontend skip an engine or a plan
// for one kind of convolution.
class Errata {
 public:
  // Adds a rule that blocks `plan` on this graph, with `why` as its
  // description. With `whole_engine`, the rule blocks every plan of that
  // engine. Fails with the reason if the errata format cannot express the rule.
  absl::Status Block(const Graph& graph, const std::string& plan,
                     bool whole_engine, const std::string& why);
  // Whether the rules block this plan in a program that ignores their shapes,
  // as PyTorch does.
  bool Blocks(const Graph& graph, const std::string& plan) const;

  size_t size() const { return rules_.size(); }
  // Returns the errata file for a GPU of the architecture `sm`. The file also
  // has PyTorch's built-in rules, because PyTorch drops those when it is given
  // a file.
  nlohmann::json ToJson(int sm) const;

 private:
  std::vector<nlohmann::json> rules_;
  // The text of each rule without its ID and description, to detect repeats.
  std::set<std::string> known_;
};

}  // namespace tensorsift::report

#endif  // TENSORSIFT_FUZZ_REPORT_ERRATA_H_

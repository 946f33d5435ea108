#ifndef TENSORSIFT_FUZZ_REPORT_ERRATA_H_
#define TENSORSIFT_FUZZ_REPORT_ERRATA_H_

#include <set>
#include <string>
#include <vector>

#include <absl/status/status.h>
#include <nlohmann/json.hpp>

#include "engine/graph/graph.h"

namespace tensorsift {

// cudnn-frontend's errata filter, which makes a program skip plans.
class Errata {
 public:
  // `plan` is a plan's name, or with `whole_engine` an engine's. Fails with the
  // reason where the format cannot say it.
  absl::Status Block(const Graph& graph, const std::string& plan,
                     bool whole_engine, const std::string& why);
  // Whether a program that does not look at shapes, as PyTorch, skips the plan.
  bool Blocks(const Graph& graph, const std::string& plan) const;

  size_t size() const { return rules_.size(); }
  // The file, for a GPU of this architecture. PyTorch applies it in place of
  // its own rules, so it has those too.
  nlohmann::json ToJson(int sm) const;

 private:
  std::vector<nlohmann::json> rules_;
  std::set<std::string> known_;  // Each rule without its description.
};

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_REPORT_ERRATA_H_

// Simplifies how a graph is built and launched, and attention's sequence
// lengths.

#include <algorithm>
#include <numeric>

#include "engine/graph/edits.h"
#include "engine/graph/validator.h"
#include "fuzz/reduce/simplify.h"

namespace tensorsift::reduce {

Candidates SimplifyUsage(const Case& test_case) {
  Candidates candidates;
  const Usage& usage = test_case.graph.usage;
  if (usage == Usage()) return candidates;
  const auto add = [&]() -> Usage& {
    return candidates.emplace_back(test_case).graph.usage;
  };
  add() = {};
  add().knob_seed = 0;
  add().transfer = Transfer::kNone;
  add().launch = LaunchMode::kDirect;
  add().kernel_cache.clear();
  add().override_shapes.clear();
  add().sm_count = 0;
  add().opensource = false;
  add().names = Naming::kOwn;
  if (const Dims& seeds = usage.damage_seeds;
      seeds.size() == 2 && seeds[0] < seeds[1]) {
    const int64_t middle = std::midpoint(seeds[0], seeds[1]);
    add().damage_seeds[1] = middle;
    add().damage_seeds[0] = middle + 1;
  }
  if (usage.launch == LaunchMode::kUpdate) add().launch = LaunchMode::kPopulate;
  if (usage.launch == LaunchMode::kOrphan) add().launch = LaunchMode::kCapture;
  if (usage.launch == LaunchMode::kThreads) add().launch = LaunchMode::kStreams;
  const auto drop_each = [&](auto list) {
    for (int i = 0; i < std::ssize(usage.*list); ++i) {
      auto& shorter = add().*list;
      shorter.erase(shorter.begin() + i);
    }
  };
  drop_each(&Usage::unset);
  drop_each(&Usage::calls);
  return candidates;
}

Candidates SimplifyLengths(const Case& test_case) {
  Candidates candidates;
  if (FindViolation(test_case.graph)) return candidates;
  for (size_t i = 0; i < test_case.graph.tensors.size(); ++i) {
    const Tensor& lengths = test_case.graph.tensors[i];
    if (lengths.values.empty() || !HoldsLengths(test_case.graph, lengths))
      continue;
    Graph& full = candidates.emplace_back(test_case).graph;
    full.tensors[i].values.clear();
    InferShapes(full);
    // Zeros are replaced only in a list with one length for each batch.
    // Cumulative lengths have one more entry, and must start at 0.
    if (std::ranges::count(lengths.values, 0) == 0 ||
        lengths.dim[0] != test_case.graph.tensors[0].dim[0])
      continue;
    Graph& filled = candidates.emplace_back(test_case).graph;
    std::ranges::replace(filled.tensors[i].values, 0.0, 1.0);
    InferShapes(filled);
  }
  return candidates;
}

}  // namespace tensorsift::reduce

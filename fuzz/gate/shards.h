#ifndef TENSORSIFT_FUZZ_GATE_SHARDS_H_
#define TENSORSIFT_FUZZ_GATE_SHARDS_H_

// A gate that is split among tasks, each of which runs every nth case.

#include <cstdint>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "fuzz/gate/decision.h"

namespace tensorsift {

// What `merge` looks for in a task's folder.
inline constexpr const char* kShardFile = "gate.json";

struct Shard {
  int index = 0;
  int count = 1;
  uint64_t gate = 0;  // A hash of all of the gate's cases and their plans.
  // Names what it ran against: the baseline, and the known issues. Empty in
  // older files.
  std::string against;
  GateRun run;
  std::string library;  // The fingerprint of its cuDNN. Empty in older files.
};

// Leaves in `cases` those of this shard, and returns the hash of all that there
// were.
uint64_t KeepShard(int index, int count, std::vector<CaseResult>& cases);

// Leaves in a saved baseline what this shard answers for: its own cases, and
// for shard 0 those that are in no shard. `all` are the whole gate's cases.
void KeepBaselineOfShard(const Shard& shard, const std::vector<CaseResult>& all,
                         Results& baseline);

std::string FormatShard(const Shard& shard);
absl::StatusOr<Shard> ParseShard(absl::string_view text);

// Puts together what there is. The run has an error unless that is each shard
// of one gate, once, and conclusive.
GateRun JoinShards(const std::vector<Shard>& shards);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_GATE_SHARDS_H_

// Splits a gate into shards, each of which runs every nth case, and joins their
// results again.

#ifndef TENSORSIFT_FUZZ_GATE_SHARDS_H_
#define TENSORSIFT_FUZZ_GATE_SHARDS_H_

#include <cstdint>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "fuzz/gate/decision.h"

namespace tensorsift::gate {

// The name under which `merge` looks for a shard in a task's folder.
inline constexpr const char* kShardFile = "gate.json";

// One shard's results, and what is needed to check that several shards belong
// to the same gate.
struct Shard {
  int index = 0;
  int count = 1;
  uint64_t gate = 0;  // A hash of all of the gate's cases and their plans.
  // A hash of the baseline and the known issues that the shard ran against.
  // Empty in shards of older releases.
  std::string against;
  GateRun run;
  // The candidate's FingerprintOf. Empty in shards of older releases.
  std::string library;
};

// Removes the cases of the other shards, and returns the hash of all cases for
// Shard::gate.
uint64_t KeepCasesOfShard(int index, int count, std::vector<CaseResult>& cases);

// Removes the cases of the other shards from a saved baseline. Shard 0 also
// keeps the baseline's cases that are in no shard. `all` are the cases of the
// whole gate.
void KeepBaselineOfShard(const Shard& shard, const std::vector<CaseResult>& all,
                         Results& baseline);

std::string FormatShard(const Shard& shard);
absl::StatusOr<Shard> ParseShard(absl::string_view text);

// Joins the shards into one run. The run has an error unless every shard of one
// gate is there exactly once and the joined results pass CheckConclusive.
GateRun JoinShards(const std::vector<Shard>& shards);

}  // namespace tensorsift::gate

#endif  // TENSORSIFT_FUZZ_GATE_SHARDS_H_

// Runs a gate: the same cases on a candidate release of cuDNN and on a
// baseline, to find out whether anything got worse.

#ifndef TENSORSIFT_FUZZ_GATE_GATE_H_
#define TENSORSIFT_FUZZ_GATE_GATE_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "fuzz/gate/shards.h"
#include "fuzz/import/run_import.h"
#include "fuzz/setup/run_config.h"

namespace tensorsift::gate {

struct GateConfig : setup::RunConfig {
  // The user's own cases and those of the corpus.
  std::vector<CaseResult> cases;
  // The capture.json files that came with the user's cases.
  std::vector<sys::Path> capture_records;
  // The program to run on each library. Its command is empty if there is none.
  importer::CaptureConfig program = {.out = "tensorsift-program"};
  // Whether the gate may be green although those files list calls that no case
  // covers.
  bool allow_unchecked = false;
  bool only = false;  // Whether only `cases` run, without the generated suite.
  // The number of generated cases. The default is 2000, or the whole suite of a
  // saved baseline.
  std::optional<int64_t> suite;
  std::optional<GatePlans> plans;
  // A cuDNN, named as for --cudnn, or a file of saved results. Empty for none.
  sys::Path baseline;
  // Whether the baseline runs even the cases whose results are in the cache.
  bool rerun_baseline = false;
  std::optional<double> max_slowdown;  // A fraction: 0.1 is 10%.
  // Whether plans are timed even without a baseline, so that the results can
  // serve as one later.
  bool always_time = false;
  bool host_only = false;  // Whether graphs are only planned.
  // How many of the worst causes to reduce. A shard and a gate of a program
  // reduce none.
  int reduced_causes = 3;
  int shard = 0;
  int shards = 0;  // 0 for a whole gate.
};

// Runs the gate, or one shard of it, and returns what Decide needs in `run`.
// The other fields of the result matter only for a shard. A gate that stops
// early returns what it has found so far, with the reason in `run.error`. It
// calls PrepareWorkers itself.
Shard RunGate(GateConfig config);

}  // namespace tensorsift::gate

#endif  // TENSORSIFT_FUZZ_GATE_GATE_H_

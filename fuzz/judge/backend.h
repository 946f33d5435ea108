// What differs between cuDNN and MLIR, for the one judge that tries both.

#ifndef TENSORSIFT_FUZZ_JUDGE_BACKEND_H_
#define TENSORSIFT_FUZZ_JUDGE_BACKEND_H_

#include <optional>
#include <string>
#include <vector>

#include "engine/graph/engine.h"
#include "engine/ops/support.h"
#include "engine/rules/guard.h"
#include "fuzz/judge/judge.h"

namespace tensorsift {

// How far a case got before any kernel ran.
struct Planning {
  // Its verdict counts only when it has no plans, and none is chosen.
  Outcome outcome;
  GuardedPlans planned;
  std::vector<int> chosen;  // Among the offers.
  // Why they are not to be executed, even on a GPU. May be null.
  const char* obstacle = nullptr;
};

struct Backend {
  Target target;
  const char* name;
  std::string Environment::* version;
  Version Observation::* observed_version;
  const char* documented_as;  // What Documented::kYes means here.
  // Its plans are engines that heuristics rank, which can be logged, timed and
  // deselected. Otherwise they are a compiler's stages.
  bool has_heuristics;

  // Empty when this engine cannot try the case at all.
  std::optional<Planning> (*plan)(Engine&, const Topology&, const Case&,
                                  const JudgeOptions&);
  // Those of a signature. `data` is empty when no plan ran.
  std::vector<Trait> (*traits)(const Topology&, Verdict,
                               std::optional<Pattern> data);
  // These two need a valid graph. The second gives further data for a plan that
  // had to be compiled.
  Support (*support)(const Topology&, const Platform&);
  std::vector<Pattern> (*patterns)(const Topology&);
};

const Backend& CudnnBackend();
const Backend& MlirBackend();

inline const Backend& BackendOf(Target target) {
  return target == Target::kMlir ? MlirBackend() : CudnnBackend();
}
const Backend& BackendOf(const Case& test_case);
// The one that has these plans or engines. cuDNN for none.
const Backend& BackendOf(const std::vector<std::string>& plans);
inline const Backend& BackendOf(const Failure& failure) {
  return BackendOf(failure.engines);
}

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_JUDGE_BACKEND_H_

// Describes what differs between the libraries under test, cuDNN and MLIR, so
// that one judge can serve both.

#ifndef TENSORSIFT_FUZZ_JUDGE_LIBRARY_SPEC_H_
#define TENSORSIFT_FUZZ_JUDGE_LIBRARY_SPEC_H_

#include <array>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "engine/graph/executor.h"
#include "engine/graph/support.h"
#include "engine/ops/mma_instruction.h"
#include "engine/rules/guard.h"
#include "fuzz/judge/judge.h"

namespace tensorsift::judge {

// The result of planning a case, before any kernel has run.
struct Planning {
  // The outcome so far. Its own verdict becomes the case's only if it lists no
  // plans and `chosen` is empty.
  Outcome outcome;
  GuardedPlans planned;
  std::vector<int> chosen;  // The plans to try, as indices of the offers.
  // Why the chosen plans must not be executed even on a GPU, or null if they
  // may.
  const char* obstacle = nullptr;
};

using ReportedVersions = std::vector<std::pair<const char*, std::string>>;

// The facts and functions that are particular to one library.
struct LibrarySpec {
  Library library;
  const char* name;
  std::string Environment::* version;  // The field that holds its version.
  const char* documented_as;  // Documented::kYes, in this library's words.
  // Whether the library's plans are engines that heuristics rank, and that can
  // be logged, timed and deselected. Otherwise the plans are a compiler's
  // stages.
  bool has_heuristics;
  // Whether the library runs an mma op as one instruction. Otherwise it runs a
  // matmul and an add.
  bool has_mma_instruction;
  // Whether a crash on an invalid graph shows only that the library does not
  // check a constraint. Otherwise each such crash is a bug of its own.
  bool crash_shows_missing_check;
  // The library that runs a case which names none, if this one is not
  // installed, and the words that then say so in the case's reason.
  std::optional<Library> stand_in;
  const char* stand_in_note;

  // Plans a case and chooses which plans to try. Returns nothing when the
  // executor cannot try the case at all.
  std::optional<Planning> (*plan)(Executor&, const Topology&, const Case&,
                                  const JudgeOptions&);
  // Returns the traits that go into a failure's signature. `data` is empty when
  // no plan ran.
  std::vector<Trait> (*traits)(const Topology&, Verdict,
                               std::optional<Pattern> data);
  // Returns what the library's documents say about a valid graph.
  Support (*support)(const Topology&, const Platform&);
  // Returns the data patterns that JudgeOptions::vary_data tries on a valid
  // graph.
  std::vector<Pattern> (*patterns)(const Topology&);
  // Returns the library's name and release, such as "MLIR 22.1.8".
  std::string (*release)(const Environment&);
  // Returns the versions that a bug report lists, each under its heading.
  ReportedVersions (*reported_versions)(const Environment&);
};

const LibrarySpec& CudnnSpec();
const LibrarySpec& MlirSpec();

inline const LibrarySpec& LibrarySpecOf(Library library) {
  constexpr std::array kSpecs = {CudnnSpec, MlirSpec};
  static_assert(kSpecs.size() == kEnumNames<Library>.size());
  return kSpecs.at(static_cast<size_t>(library))();
}
inline const LibrarySpec& LibrarySpecOf(const Case& test_case) {
  return LibrarySpecOf(LibraryOf(test_case));
}
inline const LibrarySpec& LibrarySpecOf(const Failure& failure) {
  return LibrarySpecOf(failure.diagnosis.library);
}

}  // namespace tensorsift::judge

#endif  // TENSORSIFT_FUZZ_JUDGE_LIBRARY_SPEC_H_

#ifndef TENSORSIFT_FUZZ_JUDGE_SIGNATURE_H_
#define TENSORSIFT_FUZZ_JUDGE_SIGNATURE_H_

#include <string>

#include <absl/strings/string_view.h>

#include "engine/graph/topology.h"
#include "fuzz/judge/outcome.h"

namespace tensorsift {

// What findings are grouped by: the kind of failure with the engine, the ops
// and the graph's traits, or with the place of a crash. It holds no size,
// address or version, so it is the same on every host. `plan` may be empty.
std::string SignatureOf(const Topology& topology, const Ruling& ruling,
                        absl::string_view plan);

std::string CrashSignature(absl::string_view site);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_JUDGE_SIGNATURE_H_

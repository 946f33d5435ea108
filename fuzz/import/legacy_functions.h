// The legacy functions that can be imported, and the case that logged calls of
// them make.

#ifndef TENSORSIFT_FUZZ_IMPORT_LEGACY_FUNCTIONS_H_
#define TENSORSIFT_FUZZ_IMPORT_LEGACY_FUNCTIONS_H_

#include <cstdint>
#include <string>
#include <vector>

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>

#include "fuzz/import/imported.h"
#include "fuzz/import/legacy_call.h"

namespace tensorsift::importer {

// A call's place in a series of calls that make one case, such as the three
// passes of an RNN.
struct SeriesPlace {
  // The same for all calls of a series, and made of the address that links
  // them. Empty for a call that is a case by itself.
  std::string link;
  size_t index = 0;  // 0 for the forward call.
};

SeriesPlace PlaceOf(const LoggedCall& call);

// Whether a later call of a series has the descriptors of its forward call. If
// it does not, the two share an address only by chance.
bool AgreesWith(const LoggedCall& forward, const LoggedCall& later);

// Whether cuDNN itself made the call `inner`, while it was in `outer`.
bool IsInnerCall(const LoggedCall& outer, const LoggedCall& inner);

struct LegacyImport {
  Imported imported;
  std::string plan;  // The name of the plan that makes the logged calls.
};

// Imports the calls of one series, from its forward call on.
absl::StatusOr<LegacyImport> ImportLegacyCalls(
    const std::vector<LoggedCall>& calls);

}  // namespace tensorsift::importer

#endif  // TENSORSIFT_FUZZ_IMPORT_LEGACY_FUNCTIONS_H_

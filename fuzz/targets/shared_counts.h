// Counters that all jobs of a campaign share through a file.

#ifndef TENSORSIFT_FUZZ_TARGETS_SHARED_COUNTS_H_
#define TENSORSIFT_FUZZ_TARGETS_SHARED_COUNTS_H_

#include <cstdint>

#include <absl/strings/string_view.h>

#include "fuzz/system/descriptor.h"
#include "fuzz/system/files.h"

namespace tensorsift::targets {

// Counters that are looked up by name, in a file that all jobs of a campaign
// share. The counts only steer the fuzzer, so it is no error when one is lost
// to a race, a full disk or a collision of names.
class SharedCounts {
 public:
  // With an empty path, the counts are private to this object.
  explicit SharedCounts(const sys::Path& file);

  uint32_t Get(absl::string_view name) const;
  // Adds 1 to the count, and returns its previous value.
  uint32_t Increment(absl::string_view name);

 private:
  sys::Descriptor file_;
};

}  // namespace tensorsift::targets

#endif  // TENSORSIFT_FUZZ_TARGETS_SHARED_COUNTS_H_

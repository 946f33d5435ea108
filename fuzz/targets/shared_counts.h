#ifndef TENSORSIFT_FUZZ_TARGETS_SHARED_COUNTS_H_
#define TENSORSIFT_FUZZ_TARGETS_SHARED_COUNTS_H_

#include <cstdint>

#include <absl/strings/string_view.h>

#include "fuzz/system/descriptor.h"
#include "fuzz/system/files.h"

namespace tensorsift {

// Counts by name, in a file that all jobs of a campaign share. They only steer,
// so a count that is lost to a race, a full disk or a colliding name is no
// error.
class SharedCounts {
 public:
  // Without a file, the counts are this object's own.
  explicit SharedCounts(const Path& file);

  uint32_t Get(absl::string_view name) const;
  // Returns the count before.
  uint32_t Increment(absl::string_view name);

 private:
  Descriptor file_;
};

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_TARGETS_SHARED_COUNTS_H_

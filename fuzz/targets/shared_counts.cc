// Stores each count in a sparse file, at an offset that is a hash of its name.

#include "fuzz/targets/shared_counts.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "oracle/random.h"

namespace tensorsift::targets {

namespace {

off_t FileOffsetOf(absl::string_view name) {
  constexpr uint64_t kPlaces = 1 << 22;
  return static_cast<off_t>(oracle::SplitMix(oracle::StableHash(name)).Next() %
                            kPlaces * sizeof(uint32_t));
}

rlim_t FileSizeLimit() {
  rlimit limit{};
  getrlimit(RLIMIT_FSIZE, &limit);
  return limit.rlim_cur;
}

}  // namespace

SharedCounts::SharedCounts(const sys::Path& file)
    : file_(file.empty()
                ? memfd_create("counts", MFD_CLOEXEC)
                : open(file.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666)) {}

uint32_t SharedCounts::Get(absl::string_view name) const {
  uint32_t count = 0;
  return pread(file_.get(), &count, sizeof(count), FileOffsetOf(name)) ==
                 sizeof(count)
             ? count
             : 0;
}

uint32_t SharedCounts::Increment(absl::string_view name) {
  const uint32_t count = Get(name) + 1;
  // A write past `ulimit -f` would end the process with a signal.
  static const rlim_t kLargestFile = FileSizeLimit();
  if (const off_t offset = FileOffsetOf(name);
      offset + sizeof(count) <= kLargestFile)
    std::ignore = pwrite(file_.get(), &count, sizeof(count), offset);
  return count - 1;
}

}  // namespace tensorsift::targets

// Makes workers queue for GPU memory, with two lock files in the temporary
// folder.

#include "fuzz/checker/memory_budget.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <system_error>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/time/clock.h>

#include "engine/graph/status_macros.h"
#include "fuzz/system/clock.h"
#include "fuzz/system/files.h"

namespace tensorsift::checker {

namespace {

// Returns how many bytes a graph may take. The rest stays free for small graphs
// and for the kernels that cuDNN loads. Less is held back when no other worker
// holds memory.
double UsableBytes(const device::DeviceMemory& memory, bool alone) {
  return static_cast<double>(memory.free) -
         static_cast<double>(memory.total) / (alone ? 16 : 8);
}

absl::Status DoesNotFit(double bytes, double usable) {
  return absl::ResourceExhaustedError(absl::StrFormat(
      "it needs %.1f GiB of GPU memory, and %.1f GiB can be had",
      bytes / 0x1p30, std::max(usable, 0.0) / 0x1p30));
}

bool Lock(const sys::Descriptor& file, int how) {
  return TEMP_FAILURE_RETRY(flock(file.get(), how)) == 0;
}

}  // namespace

absl::StatusOr<sys::Descriptor> MemoryBudget::OpenLockFile(
    const char* name) const {
  std::error_code ignored;
  const sys::Path path = std::filesystem::temp_directory_path(ignored) /
                         absl::StrCat("tensorsift-", getuid(), "-",
                                      device_->Identity(), ".", name);
  sys::Descriptor file(
      open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600));
  if (file.get() < 0)
    return absl::InternalError(sys::SystemError("open", path).message());
  return file;
}

absl::Status MemoryBudget::CheckPossible(double bytes) const {
  TS_ASSIGN_OR_RETURN(const device::DeviceMemory memory, device_->Memory());
  const double most = UsableBytes({memory.total, memory.total}, /*alone=*/true);
  return bytes <= most ? absl::OkStatus() : DoesNotFit(bytes, most);
}

absl::Status MemoryBudget::TryReserve(
    double bytes, absl::FunctionRef<absl::Status()> allocate) {
  TS_ASSIGN_OR_RETURN(const device::DeviceMemory memory, device_->Memory());
  const double usable = UsableBytes(memory, /*alone=*/false);
  return bytes <= usable ? allocate() : DoesNotFit(bytes, usable);
}

absl::Status MemoryBudget::Reserve(double bytes,
                                   absl::FunctionRef<absl::Status()> allocate) {
  // The driver frees a dead worker's memory a little after its locks are gone.
  constexpr absl::Duration kGrace = absl::Seconds(3);
  TS_RETURN_IF_ERROR(CheckPossible(bytes));
  TS_ASSIGN_OR_RETURN(const sys::Descriptor turn, OpenLockFile("turn"));
  TS_ASSIGN_OR_RETURN(sys::Descriptor held, OpenLockFile("held"));
  if (!Lock(turn, LOCK_EX))
    return absl::InternalError("could not lock the GPU's memory budget");
  for (absl::Time give_up = sys::MonotonicNow() + kGrace;;
       absl::SleepFor(absl::Milliseconds(5))) {
    const bool alone = Lock(held, LOCK_EX | LOCK_NB);
    if (!alone) give_up = sys::MonotonicNow() + kGrace;
    TS_ASSIGN_OR_RETURN(const device::DeviceMemory memory, device_->Memory());
    const double usable = UsableBytes(memory, alone);
    absl::Status status =
        bytes <= usable ? allocate() : DoesNotFit(bytes, usable);
    if (status.ok()) {
      if (Lock(held, LOCK_SH)) held_ = std::move(held);
      return status;
    }
    if (!absl::IsResourceExhausted(status)) return status;
    if (sys::MonotonicNow() > give_up) return DoesNotFit(bytes, usable);
  }
}

}  // namespace tensorsift::checker

// Reads the limits on cores and memory from the CPU affinity, control groups
// and Slurm's environment variables.

#include "fuzz/system/allowance.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

namespace tensorsift::sys {
namespace {

// Parses a limit. Returns nothing for "max", -1 and 0, which all mean no limit.
std::optional<int64_t> Limit(absl::string_view text) {
  int64_t limit = 0;
  return absl::SimpleAtoi(text, &limit) && limit > 0 ? std::optional(limit)
                                                     : std::nullopt;
}

void NarrowCores(Allowance& allowance, std::optional<int64_t> cores) {
  allowance.cores = static_cast<int>(
      std::clamp<int64_t>(cores.value_or(allowance.cores), 1, allowance.cores));
}

void NarrowMemory(Allowance& allowance, std::optional<int64_t> bytes) {
  allowance.memory_bytes =
      std::min(allowance.memory_bytes, bytes.value_or(INT64_MAX));
}

// Applies the limits of the control group in the folder `group`. Versions 1 and
// 2 of cgroups use different file names, so both sets of files are tried.
void NarrowToGroup(Allowance& allowance, const Path& group) {
  const auto read = [&](const char* name) {
    return ReadFile(group / name).value_or("");
  };
  const std::pair<std::string, std::string> both =
      absl::StrSplit(read("cpu.max"), ' ');
  for (const auto& [quota, period] :
       {both, {read("cpu.cfs_quota_us"), read("cpu.cfs_period_us")}}) {
    if (Limit(quota) && Limit(period))
      NarrowCores(allowance, (*Limit(quota) - 1) / *Limit(period) + 1);
  }
  for (const char* name : {"memory.max", "memory.limit_in_bytes"})
    NarrowMemory(allowance, Limit(read(name)));
}

}  // namespace

int Allowance::Jobs() const {
  // A job needs memory for its own worker and for a triage worker. Each may
  // grow to 1.5 GiB before it is restarted.
  constexpr int64_t kJobBytes = int64_t{3} << 30;
  return static_cast<int>(
      std::clamp<int64_t>(memory_bytes / kJobBytes, 1, cores));
}

Allowance WithinLimits(
    Allowance machine, const Path& root,
    absl::FunctionRef<std::string(const char*)> get_variable) {
  const std::string groups = ReadFile(root / "proc/self/cgroup").value_or("");
  for (absl::string_view line : absl::StrSplit(groups, '\n')) {
    // A line is "4:memory:/a/b", or "0::/a/b" in version 2 of cgroups. The
    // limits of a group's ancestors apply too.
    const std::vector<std::string> fields =
        absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() != 3) continue;
    Path group = root / "sys/fs/cgroup" / fields[1];
    NarrowToGroup(machine, group);
    for (const Path& step : Path(fields[2]).relative_path())
      NarrowToGroup(machine, group /= step);
  }
  NarrowCores(machine, Limit(get_variable("SLURM_CPUS_ON_NODE")));
  NarrowCores(machine, Limit(get_variable("SLURM_CPUS_PER_TASK")));
  for (const auto& [name, shares] : {std::pair("SLURM_MEM_PER_NODE", 1),
                                     {"SLURM_MEM_PER_CPU", machine.cores}}) {
    if (const auto mebibytes = Limit(get_variable(name)))
      NarrowMemory(machine,
                   (std::min<int64_t>(*mebibytes, INT32_MAX) << 20) * shares);
  }
  return machine;
}

Allowance AllowanceOfThisProcess() {
  cpu_set_t cores;
  const Allowance machine{
      sched_getaffinity(0, sizeof(cores), &cores) == 0 ? CPU_COUNT(&cores) : 1,
      sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)};
  return WithinLimits(machine, "/", GetVariable);
}

}  // namespace tensorsift::sys

// Starts, watches and stops child processes.

#ifndef TENSORSIFT_FUZZ_SYSTEM_PROCESS_H_
#define TENSORSIFT_FUZZ_SYSTEM_PROCESS_H_

#include <sys/types.h>

#include <map>
#include <memory>
#include <string>
#include <vector>

#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include "fuzz/system/channel.h"
#include "fuzz/system/descriptor.h"

namespace tensorsift::sys {

// The file descriptor at which a child of Process finds its end of the channel.
inline constexpr int kChannelFd = 3;

// A program to run, with its arguments and environment.
struct Command {
  std::vector<std::string> arguments;  // The first is the program's path.
  // Environment variables that add to or replace those of this process.
  std::map<std::string, std::string> variables;

  bool operator==(const Command&) const = default;
};

// How a process ended.
struct Exit {
  int code = 0;
  int signal = 0;  // The signal that ended the process, or 0.

  bool IsSuccess() const { return code == 0 && signal == 0; }
  // Returns text such as "SIGSEGV" or "exit code 1".
  std::string ToString() const;
};

// The descriptors of this process that become a program's standard output and
// standard error.
struct Redirection {
  int output = STDOUT_FILENO;
  int error = STDERR_FILENO;
};

// Runs a program from PATH on this process's terminal, and waits for it to end.
// Ctrl-C stops the program but not this process. A signal that a DeferredStop
// records is passed on to the program and all its descendants.
absl::StatusOr<Exit> RunInForeground(const Command& command,
                                     Redirection redirection);

// A child process with a channel to it, whose output is captured. The child is
// killed when this object is destroyed or this process ends, even if that is by
// kill -9. Ctrl-C does not reach the child.
class Process {
 public:
  static absl::StatusOr<std::unique_ptr<Process>> Start(const Command& command);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process() { Stop(absl::ZeroDuration()); }

  Channel& channel() { return channel_; }

  // Closes the channel, waits for the child to end, and kills it after `grace`.
  Exit Stop(absl::Duration grace);

  // Kills the child and its process group, without waiting for them to end.
  void Kill() const;

  // Returns the last 64 KiB of the child's standard output and error.
  std::string Output() const;
  // Forgets the output so far, so that Output returns only what follows.
  void DiscardOutput();

  // Returns the CPU time of all the child's threads, or zero once it is
  // stopped.
  absl::Duration CpuTime() const;

 private:
  Process() = default;

  pid_t pid_ = 0;  // 0 once the child has been stopped.
  Exit exit_;
  Channel channel_;
  Descriptor output_;  // A file in memory that the child's output goes to.
};

}  // namespace tensorsift::sys

#endif  // TENSORSIFT_FUZZ_SYSTEM_PROCESS_H_

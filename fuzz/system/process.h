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

namespace tensorsift {

// Where a child finds its end of the channel.
inline constexpr int kChannelFd = 3;

struct Command {
  std::vector<std::string> arguments;  // The first is the program's path.
  std::map<std::string, std::string> variables;  // Set on top of our own.
};

struct Exit {
  int code = 0;
  int signal = 0;  // When one ended the process.

  bool IsSuccess() const { return code == 0 && signal == 0; }
  // "SIGSEGV" or "exit code 1"
  std::string ToString() const;
};

// Runs a program that is looked up on PATH, with our terminal, and waits for
// it. Ctrl-C stops it and not us. A signal that a DeferredStop notes goes to it
// and to all that it has started. `output_to_error` keeps our standard output
// clean.
absl::StatusOr<Exit> RunInForeground(const Command& command,
                                     bool output_to_error);

// A child with a channel to it. It dies with this object, and with the thread
// that started it, even under kill -9. Ctrl-C does not reach it.
class Process {
 public:
  static absl::StatusOr<std::unique_ptr<Process>> Start(const Command& command);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process() { Stop(absl::ZeroDuration()); }

  Channel& channel() { return channel_; }

  // Closes the channel, waits for the child to end, and kills it after `grace`.
  Exit Stop(absl::Duration grace);

  // Kills the child, and does not wait.
  void Kill() const;

  // The last of what it has written to its standard output and error.
  std::string Output() const;
  void DiscardOutput();

  // How long its threads have computed, together. Zero if it has ended.
  absl::Duration CpuTime() const;

 private:
  Process() = default;

  pid_t pid_ = 0;
  Exit exit_;
  Channel channel_;
  Descriptor output_;
};

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_SYSTEM_PROCESS_H_

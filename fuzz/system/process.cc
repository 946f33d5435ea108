// Implements child processes with vfork, exec and posix_spawn, and makes sure
// that none is left running.

#include "fuzz/system/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <condition_variable>
#include <csignal>
#include <cstring>
#include <ctime>
#include <future>
#include <mutex>
#include <queue>
#include <thread>

#include <absl/cleanup/cleanup.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <absl/time/clock.h>

#include "fuzz/system/clock.h"
#include "fuzz/system/deferred_stop.h"
#include "fuzz/system/files.h"

namespace tensorsift::sys {

namespace {

// Returns the child's whole environment, as "NAME=value" strings.
std::vector<std::string> EnvironmentOf(const Command& command) {
  std::vector<std::string> variables;
  for (char** inherited = environ; *inherited != nullptr; ++inherited) {
    const std::string variable = *inherited;
    if (!command.variables.contains(variable.substr(0, variable.find('='))))
      variables.push_back(variable);
  }
  for (const auto& [name, value] : command.variables)
    variables.push_back(absl::StrCat(name, "=", value));
  return variables;
}

// Returns the null-terminated array of pointers that exec takes.
std::vector<char*> Pointers(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

// Sets up the child after vfork, and executes the program. Until then the child
// shares its parent's memory, so this function makes only system calls.
[[noreturn]] void BecomeChild(pid_t parent, int socket, int output,
                              char** arguments, char** variables) {
  constexpr int kCouldNotRun = 127;
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(kCouldNotRun);
  // Crashes are routine in a fuzzer, and their core dumps would fill the disk.
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  const int inherited = fcntl(socket, F_DUPFD_CLOEXEC, kChannelFd + 1);
  dup2(output, STDOUT_FILENO);
  dup2(output, STDERR_FILENO);
  dup2(inherited, kChannelFd);
  execve(arguments[0], arguments, variables);
  _exit(kCouldNotRun);
}

// Starts a child, and returns its ID or the negated error. Unlike fork, vfork
// takes no longer when the parent has much memory.
pid_t Spawn(int socket, int output, char** arguments, char** variables) {
  const pid_t parent = getpid();
  // NOLINTNEXTLINE(*-vfork,*-unsafe-functions)
  const pid_t pid = vfork();
  if (pid == 0) BecomeChild(parent, socket, output, arguments, variables);
  return pid < 0 ? -errno : pid;
}

// A thread that lasts as long as the process. Linux kills a child when the
// thread that started it ends, so all children are started from this one.
class SpawningThread {
 public:
  static pid_t Run(std::packaged_task<pid_t()> task) {
    static auto* const kThread = new SpawningThread;
    std::future<pid_t> result = task.get_future();
    {
      const std::scoped_lock lock(kThread->mutex_);
      kThread->tasks_.push(std::move(task));
    }
    kThread->has_task_.notify_one();
    return result.get();
  }

 private:
  SpawningThread() { std::thread(&SpawningThread::Serve, this).detach(); }

  [[noreturn]] void Serve() {
    std::unique_lock lock(mutex_);
    for (;; tasks_.pop()) {
      has_task_.wait(lock, [this] { return !tasks_.empty(); });
      tasks_.front()();
    }
  }

  std::mutex mutex_;
  std::condition_variable has_task_;
  std::queue<std::packaged_task<pid_t()>> tasks_;
};

Exit ExitOf(int status) {
  return WIFSIGNALED(status) ? Exit{.signal = WTERMSIG(status)}
                             : Exit{.code = WEXITSTATUS(status)};
}

// Returns every process below this one: children, grandchildren and so on.
std::vector<pid_t> Descendants() {
  std::multimap<pid_t, pid_t> children;
  for (const Path& folder : ListFolder("/proc").value_or(std::vector<Path>())) {
    pid_t pid = 0;
    if (!absl::SimpleAtoi(folder.filename().string(), &pid)) continue;
    // The line is "PID (NAME) STATE PARENT ...", and a name may hold anything.
    const std::string line = ReadFile(folder / "stat").value_or("");
    const std::vector<std::string> fields = absl::StrSplit(
        line.substr(line.rfind(')') + 1), ' ', absl::SkipEmpty());
    if (pid_t parent = 0;
        fields.size() > 1 && absl::SimpleAtoi(fields[1], &parent))
      children.emplace(parent, pid);
  }
  std::vector<pid_t> family = {getpid()};
  for (size_t i = 0; i < family.size(); ++i) {
    for (auto [child, end] = children.equal_range(family[i]); child != end;
         ++child)
      family.push_back(child->second);
  }
  return {family.begin() + 1, family.end()};
}

// Sends `signal` to every descendant, and kills those that are still running
// five seconds later.
void StopDescendants(int signal) {
  for (const int sent : {signal, SIGKILL}) {
    for (const pid_t pid : Descendants()) kill(pid, sent);
    const absl::Time deadline = MonotonicNow() + absl::Seconds(5);
    // waitpid fails once no child is left.
    while (waitpid(-1, nullptr, WNOHANG) >= 0 && MonotonicNow() < deadline)
      absl::SleepFor(absl::Milliseconds(5));
  }
}

bool HasEnded(pid_t pid) {
  siginfo_t info{};
  return waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 ||
         info.si_pid != 0;
}

}  // namespace

std::string Exit::ToString() const {
  if (signal == 0) return absl::StrCat("exit code ", code);
  const char* name = sigabbrev_np(signal);
  return name == nullptr ? absl::StrCat("signal ", signal)
                         : absl::StrCat("SIG", name);
}

absl::StatusOr<Exit> RunInForeground(const Command& command,
                                     Redirection redirection) {
  std::vector<std::string> arguments = command.arguments;
  std::vector<std::string> variables = EnvironmentOf(command);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (redirection.output != STDOUT_FILENO)
    posix_spawn_file_actions_adddup2(&actions, redirection.output,
                                     STDOUT_FILENO);
  if (redirection.error != STDERR_FILENO)
    posix_spawn_file_actions_adddup2(&actions, redirection.error,
                                     STDERR_FILENO);
  // Survive Ctrl-C with an empty handler. SIG_IGN would be inherited, and would
  // make the program ignore Ctrl-C too.
  const auto interrupt = std::signal(SIGINT, [](int) {});
  const absl::Cleanup restore = [&] {
    std::signal(SIGINT, interrupt);
    posix_spawn_file_actions_destroy(&actions);
  };
  // Adopt orphaned descendants, so that StopDescendants still finds them.
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  pid_t pid = 0;
  int status = 0;
  errno = posix_spawnp(&pid, arguments.front().c_str(), &actions, nullptr,
                       Pointers(arguments).data(), Pointers(variables).data());
  if (errno != 0) return SystemError("start", arguments.front());
  while (waitpid(pid, &status, WNOHANG) == 0) {
    if (const int signal = DeferredStop::PendingSignal(); signal != 0) {
      StopDescendants(signal);
      return Exit{.signal = signal};
    }
    absl::SleepFor(absl::Milliseconds(10));
  }
  return ExitOf(status);
}

absl::StatusOr<std::unique_ptr<Process>> Process::Start(
    const Command& command) {
  const std::string& program = command.arguments.front();
  std::array<int, 2> ends{};
  if (access(program.c_str(), X_OK) != 0 ||
      socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return SystemError("start", program);
  }
  std::unique_ptr<Process> process(new Process);
  process->channel_ = Channel(Descriptor(ends[0]));
  const Descriptor far_end(ends[1]);
  process->output_ = Descriptor(memfd_create("output", MFD_CLOEXEC));
  // With O_APPEND, DiscardOutput can truncate the file while the child has it
  // open.
  if (!process->output_.valid() ||
      fcntl(process->output_.get(), F_SETFL, O_APPEND) != 0)
    return SystemError("start", program);

  std::vector<std::string> arguments = command.arguments;
  std::vector<std::string> variables = EnvironmentOf(command);
  std::vector<char*> argument_pointers = Pointers(arguments);
  std::vector<char*> variable_pointers = Pointers(variables);
  const pid_t pid = SpawningThread::Run(std::packaged_task<pid_t()>([&] {
    return Spawn(far_end.get(), process->output_.get(),
                 argument_pointers.data(), variable_pointers.data());
  }));
  if (pid < 0) {
    errno = -pid;
    return SystemError("start", program);
  }
  process->pid_ = pid;
  return process;
}

void Process::Kill() const {
  if (pid_ == 0) return;
  kill(-pid_, SIGKILL);
  kill(pid_, SIGKILL);
}

Exit Process::Stop(absl::Duration grace) {
  if (pid_ == 0) return exit_;
  channel_ = Channel();
  const auto ends_within = [this](absl::Duration wait, bool heeds_stop) {
    const absl::Time deadline = MonotonicNow() + wait;
    while (!HasEnded(pid_)) {
      if (MonotonicNow() >= deadline ||
          (heeds_stop && DeferredStop::PendingSignal() != 0))
        return false;
      absl::SleepFor(absl::Milliseconds(2));
    }
    return true;
  };
  ends_within(grace, /*heeds_stop=*/true);
  Kill();

  // The wait is limited because a process that is stuck inside a GPU driver may
  // never end, even after SIGKILL.
  exit_ = {.signal = SIGKILL};
  if (int status = 0; ends_within(absl::Seconds(20), /*heeds_stop=*/false) &&
                      waitpid(pid_, &status, WNOHANG) == pid_) {
    exit_ = ExitOf(status);
  }
  pid_ = 0;
  return exit_;
}

std::string Process::Output() const {
  constexpr off_t kKept = 1 << 16;
  const off_t size = lseek(output_.get(), 0, SEEK_END);
  std::string text(std::clamp<off_t>(size, 0, kKept), '\0');
  const ssize_t count =
      pread(output_.get(), text.data(), text.size(), size - std::ssize(text));
  text.resize(std::max<ssize_t>(count, 0));
  return text;
}

absl::Duration Process::CpuTime() const {
  clockid_t clock = 0;
  timespec time{};
  if (pid_ != 0 && clock_getcpuclockid(pid_, &clock) == 0)
    clock_gettime(clock, &time);
  return absl::DurationFromTimespec(time);
}

void Process::DiscardOutput() {
  if (ftruncate(output_.get(), 0) == 0) lseek(output_.get(), 0, SEEK_SET);
}

}  // namespace tensorsift::sys

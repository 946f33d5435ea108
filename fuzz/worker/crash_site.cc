// Implements the handler for fatal signals, and the parsing of the stacks that
// it and the sanitizers print.

#include "fuzz/worker/crash_site.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <utility>
#include <vector>

#include <absl/debugging/symbolize.h>
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "engine/graph/executor.h"

namespace tensorsift::worker {

namespace {

constexpr const char* kStackHeading = "tensorsift: the stack at the crash";

// The action to take for each signal after the stack is printed: the handler of
// libFuzzer, ASan or a library, or the default action.
std::array<struct sigaction, NSIG>
    earlier_actions;  // NOLINT(*-global-variables)

// Whether PrintStack is the handler of each signal.
std::array<bool, NSIG> prints_stack{};  // NOLINT(*-non-const-global-variables)

void PrintStack(int signal, siginfo_t* info, void* /*context*/) {
  prints_stack[signal] = false;
  sigaction(signal, &earlier_actions[signal], nullptr);
  dprintf(STDERR_FILENO, "%s\n", kStackHeading);
  std::array<void*, 64> frames{};
  const int count = backtrace(frames.data(), frames.size());
  // Skip two frames: this handler, and the kernel's signal trampoline.
  for (int i = 2; i < count; ++i) {
    std::array<char, 512> name{};
    Dl_info library{};
    const bool named = absl::Symbolize(static_cast<char*>(frames[i]) - 1,
                                       name.data(), name.size());
    const bool placed = dladdr(frames[i], &library) != 0;
    dprintf(STDERR_FILENO, "    #%d %p %s%s (%s)\n", i - 2, frames[i],
            named ? "in " : "", name.data(), placed ? library.dli_fname : "?");
  }
  // Pass the signal on to the restored action. A faulting instruction needs no
  // help, because it runs again when this handler returns.
  if (info->si_code <= 0 || signal == SIGTRAP) raise(signal);
}

// Returns a function's name without template arguments and parameters, such as
// "a::B::d" for "a::B<c>::d(e) const file:1".
std::string PlainFunctionName(absl::string_view function) {
  constexpr absl::string_view kAnonymous = "(anonymous namespace)::";
  std::string name;
  int depth = 0;
  for (size_t i = 0; i < function.size(); ++i) {
    const char letter = function[i];
    if (absl::StartsWith(function.substr(i), kAnonymous)) {
      i += kAnonymous.size() - 1;
    } else if (letter == '<' || letter == '>') {
      depth += letter == '<' ? 1 : -1;
    } else if (depth <= 0 && letter == '(') {
      break;
    } else if (depth <= 0) {
      name += letter;
    }
  }
  // A function template is printed with its return type, which ends at a space.
  const absl::string_view stripped = absl::StripAsciiWhitespace(name);
  return std::string(stripped.substr(stripped.rfind(' ') + 1));
}

// Returns the name of the shared library of a frame, such as "libcudnn_graph"
// for one that ends in "(/lib/libcudnn_graph.so.9+0x1f)".
std::string SharedLibraryOf(absl::string_view frame) {
  frame = frame.substr(0, frame.find(" (BuildId"));
  frame.remove_prefix(frame.rfind('/') + 1);
  return std::string(frame.substr(0, frame.find_first_of(".+):")));
}

// Whether a frame is in general-purpose code, after which no crash is named.
bool IsRuntime(absl::string_view function, absl::string_view library) {
  const auto prefixes = std::to_array<absl::string_view>(
      {"std::", "nlohmann::", "__", "fuzzer::", "operator", "new", "delete",
       "abort", "raise", "free", "malloc", "mem", "str", "pthread_", "gsignal",
       // These accessors crash only on a null pointer that their caller passed,
       // so the caller is the better name for the crash.
       "cudnn_frontend::graph::Tensor_attributes::get_",
       "cudnn_frontend::BackendDescriptor::get_"});
  const auto libraries =
      std::to_array<absl::string_view>({"libc", "libstdc", "libgcc_s"});
  return std::ranges::count(libraries, library) > 0 ||
         std::ranges::any_of(prefixes, [&](absl::string_view prefix) {
           return absl::StartsWith(function, prefix);
         });
}

}  // namespace

void PrintStackOnCrash() {
  static bool installed = false;
  if (std::exchange(installed, true)) return;
  absl::InitializeSymbolizer("/proc/self/exe");
  // The first call of backtrace loads the unwinder, which would not be safe
  // inside a signal handler.
  void* frame = nullptr;
  backtrace(&frame, 1);
  // The handler gets a stack of its own, so that it runs after a stack
  // overflow.
  static std::array<char, 1 << 18> spare_stack;
  const stack_t stack{.ss_sp = spare_stack.data(),
                      .ss_size = spare_stack.size()};
  sigaltstack(&stack, nullptr);

  struct sigaction action{};
  action.sa_sigaction = PrintStack;
  action.sa_flags = SA_ONSTACK | SA_SIGINFO | SA_NODEFER;
  for (int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP})
    prints_stack[signal] =
        sigaction(signal, &action, &earlier_actions[signal]) == 0;
}

bool SetActionAfterStack(int signal, const struct sigaction* action,
                         struct sigaction* old) {
  if (signal <= 0 || signal >= NSIG || !prints_stack[signal]) return false;
  const struct sigaction before = earlier_actions[signal];
  if (action != nullptr) earlier_actions[signal] = *action;
  if (old != nullptr) *old = before;
  return true;
}

std::string CrashLog(absl::string_view output) {
  constexpr size_t kKept = 8000;
  // Drop libFuzzer's own report, which is about its run and not about the
  // crash.
  output = output.substr(0, output.find("ERROR: libFuzzer: deadly signal"));
  return std::string(absl::StripAsciiWhitespace(output.substr(0, kKept)));
}

Detail DetailOfCrash(absl::string_view log) {
  if (absl::StrContains(log, "AddressSanitizer: heap-") ||
      absl::StrContains(log, "AddressSanitizer: stack-"))
    return Detail::kAddressSanitizer;
  return absl::StrContains(log, "stl_vector.h") &&
                 absl::StrContains(log, "Assertion")
             ? Detail::kVectorAssertion
             : Detail::kNone;
}

absl::Status CrashStatus(const std::string& site, const sys::Exit& exit,
                         absl::string_view output) {
  const std::string log = CrashLog(output);
  return WithDetail(
      {kCrashed, absl::StrCat(site.empty() ? exit.ToString() : site, "\n",
                              exit.ToString(), "\n", log)},
      DetailOfCrash(log));
}

absl::Status CheckLibrariesLoaded(absl::string_view output) {
  for (absl::string_view line : absl::StrSplit(output, '\n')) {
    if (absl::StrContains(line,
                          "error while loading shared libraries: libcudnn"))
      return absl::InternalError(
          "there is no cuDNN 9 here. Run: pip install 'tensorsift[cudnn]', or "
          "'tensorsift[cudnn-cuda12]' beside CUDA 12, or give --cudnn");
    if (absl::StrContains(line, "error while loading shared libraries") ||
        absl::StrContains(line, "symbol lookup error") ||
        absl::StrContains(line, "' not found (required by"))
      return absl::InternalError(
          absl::StrCat("a library could not be loaded: ", line));

    if (absl::StartsWith(line, "Invalid handle. Cannot load symbol ") ||
        absl::StartsWith(line, "Unable to load any of {") ||
        absl::StartsWith(line, "Could not load library ") ||
        absl::StartsWith(line, "Could not load symbol "))
      return absl::InternalError(absl::StrCat(
          "cuDNN could not load a library that it needs, such as cuBLAS; add "
          "its folder to LD_LIBRARY_PATH (",
          line, ")"));
  }
  return absl::OkStatus();
}

std::string DescribeDeath(const sys::Exit& exit, absl::string_view output) {
  constexpr size_t kQuoted = 400;
  const std::string site = CrashSite(output);
  output = absl::StripAsciiWhitespace(
      output.substr(output.size() - std::min(output.size(), kQuoted)));
  return absl::StrCat(
      "ended with ", exit.ToString(),
      site.empty() ? absl::StrCat(": ", output) : " in " + site);
}

std::string CrashSite(absl::string_view output) {
  // Prefer the stack from PrintStack to a sanitizer's, because its names are
  // the same on every host, whether or not a symbolizer is installed.
  if (const size_t own = output.find(kStackHeading);
      own != absl::string_view::npos)
    output.remove_prefix(own);
  for (absl::string_view line : absl::StrSplit(output, '\n')) {
    // A frame is "#3 0x55d0 in function file" or "#3 0x55d0 (library+0x1f)".
    const std::vector<absl::string_view> parts = absl::StrSplit(
        absl::StripAsciiWhitespace(line), absl::MaxSplits(' ', 2));
    if (parts.size() != 3 || !absl::StartsWith(parts[0], "#") ||
        !absl::StartsWith(parts[1], "0x"))
      continue;
    absl::string_view rest = parts[2];
    const std::string library = SharedLibraryOf(rest);
    const std::string function =
        absl::ConsumePrefix(&rest, "in ")
            ? PlainFunctionName(rest.substr(0, rest.find(" /")))
            : "";
    if (!IsRuntime(function, library))
      return function.empty() ? library : function;
  }
  return "";
}

}  // namespace tensorsift::worker

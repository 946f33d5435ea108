// Defines the functions that libFuzzer and the sanitizers look up by name:
// initialization with our flags, mutation, crossover and default options.

#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <map>
#include <string>
#include <vector>

#include <absl/strings/match.h>
#include <absl/strings/str_split.h>

#include "engine/graph/case_json.h"
#include "fuzz/system/heap.h"
#include "fuzz/targets/session.h"

namespace tensorsift::targets {

namespace {

Session* session = nullptr;  // NOLINT(*-non-const-global-variables)

[[noreturn]] void ExitOnBadFlag(absl::string_view flag) {
  std::cerr
      << "tensorsift: " << flag
      << " is not understood. Beside libFuzzer's flags (-help=1) there are:\n"
      << "  --focus=A,B  of " << AllNames<generate::Focus>() << "\n"
      << "  --guarded    keep invalid graphs and known issues from cuDNN\n"
      << "  --around=DIR, --known-issues=FILE, --from-scratch, --unguided  as "
         "in tensorsift "
         "fuzz\n"
      << "  --cudnn=DIR  another cuDNN, for fuzz_differential\n"
      << "  --mlir-opt=FILE, --kernels=DIR  another MLIR, or stored kernels in "
         "its place\n";
  _exit(2);
}

void ReadFlag(absl::string_view flag, TargetFlags& flags) {
  const std::map<absl::string_view, bool*> switches = {
      {"--from-scratch", &flags.from_scratch},
      {"--unguided", &flags.unguided},
      {"--guarded", &flags.guarded},
      {"--require-gpu", &flags.needs_gpu},
      {"--only-mlir", &flags.only_mlir},
      {"--supervised", &flags.supervised}};
  const std::map<absl::string_view, sys::Path*> paths = {
      {"--cudnn=", &flags.worker.cudnn},
      {"--mlir-opt=", &flags.worker.mlir_opt},
      {"--kernels=", &flags.worker.kernels},
      {"--around=", &flags.around},
      {"--ledger=", &flags.ledger},
      {"--shared-counts=", &flags.shared_counts}};
  // The key ends with the first "=", and is empty if the flag has none.
  const absl::string_view key = flag.substr(0, flag.find('=') + 1);
  const std::string value(flag.substr(key.size()));
  if (switches.contains(flag)) {
    *switches.at(flag) = true;
  } else if (paths.contains(key)) {
    *paths.at(key) = value;
  } else if (key == "--focus=") {
    for (absl::string_view name : absl::StrSplit(value, ',')) {
      const std::optional<generate::Focus> focus =
          FromName<generate::Focus>(name);
      if (!focus) ExitOnBadFlag(flag);
      flags.focuses.push_back(*focus);
    }
  } else if (key == "--worker=") {
    flags.worker.command = {value};
  } else if (key == "--new-engine=") {
    flags.new_engines.insert(value);
  } else if (key == "--known-issues=") {
    flags.known_issue_files.emplace_back(value);
  } else if (absl::StartsWith(flag, "--")) {
    ExitOnBadFlag(flag);
  }
}

// Writes the case's JSON to `out` and returns its size. Returns 0 when there is
// no case or it does not fit.
size_t WriteCase(const std::optional<Case>& child, uint8_t* out,
                 size_t max_size) {
  const std::string text = child ? FormatCase(*child) : "";
  if (text.size() > max_size) return 0;
  std::ranges::copy(text, out);
  return text.size();
}

}  // namespace

Session& Session::Get() { return *session; }

size_t MutateCase(uint8_t* data, size_t size, size_t max_size, unsigned seed) {
  generate::Rng rng(seed);
  return WriteCase(session->MakeNextCase(rng, AsText(data, size), std::nullopt),
                   data, max_size);
}

extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  // These libFuzzer flags suit cases better than libFuzzer's defaults. The
  // user's flags come after them, and so override them.
  static auto* const kArguments = new std::vector<const char*>{
      (*argv)[0], "-max_len=1048576", "-reload=0", "-detect_leaks=0",
      // With the frontend's 100,000 features, the entropic schedule takes half
      // of the fuzzer's time.
      "-entropic=0",
      // A shorter text is not a simpler case.
      "-reduce_inputs=0",
      // Naming each new function of the frontend takes seconds.
      "-print_funcs=0"};
  sys::KeepFreedMemory();
  TargetFlags flags;
  for (int i = 1; i < *argc; ++i) {
    ReadFlag((*argv)[i], flags);
    // libFuzzer's -jobs and -fork start processes with these same arguments.
    kArguments->push_back((*argv)[i]);
  }
  *argc = static_cast<int>(kArguments->size());
  kArguments->push_back(nullptr);
  *argv = const_cast<char**>(kArguments->data());  // NOLINT(*-const-cast)
  session = new Session(flags);
  return 0;
}

// This definition is weak so that a target can supply its own mutator.
extern "C" [[gnu::weak]] size_t LLVMFuzzerCustomMutator(uint8_t* data,
                                                        size_t size,
                                                        size_t max_size,
                                                        unsigned seed) {
  return MutateCase(data, size, max_size, seed);
}

extern "C" size_t LLVMFuzzerCustomCrossOver(const uint8_t* first,
                                            size_t first_size,
                                            const uint8_t* second,
                                            size_t second_size, uint8_t* out,
                                            size_t max_size, unsigned seed) {
  generate::Rng rng(seed);
  return WriteCase(session->MakeNextCase(rng, AsText(first, first_size),
                                         AsText(second, second_size)),
                   out, max_size);
}

// NOLINTBEGIN(*-reserved-identifier,*-identifier-naming)
// ASan's shadow gap is left unprotected because CUDA maps memory there. The
// stacks of allocations are not recorded, because that is slow and triage
// records them when it reruns a case.
extern "C" const char* __asan_default_options() {
  return "protect_shadow_gap=0:detect_leaks=0:quarantine_size_mb=64:malloc_"
         "context_size=0";
}
extern "C" const char* __ubsan_default_options() {
  return "print_stacktrace=1";
}
// NOLINTEND(*-reserved-identifier,*-identifier-naming)

}  // namespace tensorsift::targets

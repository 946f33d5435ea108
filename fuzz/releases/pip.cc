// Finds a working pip, runs it as a child process and reads its output.

#include "fuzz/releases/pip.h"

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "engine/graph/status_macros.h"
#include "fuzz/system/process.h"

namespace tensorsift::releases {

namespace {

// Returns the command that runs pip. The last resort is uv, because an
// environment that uv has made has no pip of its own.
absl::StatusOr<std::vector<std::string>> FindPip() {
  using Words = std::vector<std::string>;
  const sys::Path python = sys::FindProgram("python3");
  Words with_uv = {sys::FindProgram("uv"), "tool", "run", "--quiet"};
  // Without --python, uv would download a Python instead of using the
  // environment's.
  if (!python.empty()) with_uv.push_back("--python=" + python.string());
  with_uv.emplace_back("pip");
  for (const Words& command :
       {Words{python, "-m", "pip"}, Words{sys::FindProgram("pip3")}, with_uv}) {
    Words asked = command;
    asked.emplace_back("--version");
    const auto process = sys::Process::Start({asked});
    if (process.ok() && (*process)->Stop(absl::Minutes(2)).IsSuccess())
      return command;
  }
  return absl::UnavailableError(
      "neither pip nor uv could be run; put one of them on PATH");
}

// Runs pip and returns what it printed. If pip fails, the error quotes its last
// lines. `temporary`, if given, is the folder for pip's temporary files.
absl::StatusOr<std::string> RunPip(const std::vector<std::string>& arguments,
                                   const sys::Path& temporary = {}) {
  static const auto* const kPip = new auto(FindPip());
  TS_RETURN_IF_ERROR(kPip->status());
  sys::Command command{**kPip,
                       {{"PIP_REQUIRE_VIRTUALENV", "0"},
                        {"PIP_USER", "0"},
                        {"PIP_ROOT_USER_ACTION", "ignore"}}};
  command.arguments.insert(
      command.arguments.end(),
      {"--no-input", "--retries=1", "--disable-pip-version-check"});
  command.arguments.insert(command.arguments.end(), arguments.begin(),
                           arguments.end());
  if (!temporary.empty()) command.variables["TMPDIR"] = temporary;
  TS_ASSIGN_OR_RETURN(const auto process, sys::Process::Start(command));

  const sys::Exit exit = process->Stop(absl::Hours(2));
  std::string output = process->Output();
  if (exit.IsSuccess()) return output;
  std::vector<absl::string_view> lines =
      absl::StrSplit(output, '\n', absl::SkipWhitespace());
  std::erase_if(lines, [](absl::string_view line) {
    return absl::StrContains(line, "experimental command");
  });
  constexpr size_t kQuoted = 3;
  if (lines.size() > kQuoted) lines.erase(lines.begin(), lines.end() - kQuoted);
  return absl::UnavailableError(absl::StrCat("pip ended with ", exit.ToString(),
                                             ": ", absl::StrJoin(lines, " ")));
}

}  // namespace

absl::StatusOr<std::vector<std::string>> ListVersions(
    const std::string& package) {
  TS_ASSIGN_OR_RETURN(const std::string output,
                      RunPip({"index", "versions", package}));
  for (absl::string_view line : absl::StrSplit(output, '\n')) {
    if (absl::ConsumePrefix(&line, "Available versions: "))
      return std::vector<std::string>(absl::StrSplit(line, ", "));
  }
  return absl::UnavailableError("pip lists no versions of " + package);
}

absl::Status UnpackWheels(const std::vector<std::string>& wheels,
                          const sys::Path& into) {
  std::vector<std::string> arguments = {"install",        "--quiet",
                                        "--no-deps",      "--no-compile",
                                        "--no-cache-dir", "--only-binary=:all:",
                                        "--target",       into};
  arguments.insert(arguments.end(), wheels.begin(), wheels.end());
  // A pip that is killed leaves its download behind. The download therefore
  // goes beside `into`, where the caller cleans up, and not into /tmp.
  return RunPip(arguments, into.parent_path()).status();
}

}  // namespace tensorsift::releases

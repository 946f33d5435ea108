// Gives Mustache the embedded templates, and the code of the headers that
// reproducers share with the harness.

#include "fuzz/reproducer/program_text.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <kainjow/mustache.hpp>

#include "fuzz/reproducer/python_lines.h"
#include "fuzz/system/mustache_data.h"

namespace tensorsift::reproducer {

// The build makes these from the files that CMakeLists.txt lists.
using EmbeddedFile = const char*();
EmbeddedFile CppProgram, CppLegacyProgram, CppBasics, CppGuardedRuns;
EmbeddedFile CppHostChecks, CppGpuChecks, CppCompile, CppContention;
EmbeddedFile PythonProgram, PythonHostChecks, PythonGpuChecks;
EmbeddedFile PythonDraws, PythonPlain, TorchProgram, TorchLegacy;
// CudaAttention computes attention's forward pass anew, in 2.7 KB. The GPU
// reference's kernels cannot serve: they are 42 KB without comments, the host
// code that drives them is 36 KB more, and a whole reproducer may have 64 KB.
EmbeddedFile CudaKernels, CudaAttention, CudaNorm;
EmbeddedFile CaseHeader, DataTypeHeader, DamageHeader, PlacementHeader;
EmbeddedFile SplitMixHeader, NumberBitsHeader, ContentionKernelsHeader;
EmbeddedFile ElementAccessHeader, GeneratedValuesHeader;

namespace {

namespace mustache = kainjow::mustache;

// Mustache drops a line on which tags print nothing, but kainjow does so only
// after it has entered a section there. So each section and comment gets an
// empty section in front of it, which is always entered. The last newline goes
// because the line that includes a partial has its own.
std::string AsPartial(absl::string_view text) {
  return absl::StrReplaceAll(absl::StripSuffix(text, "\n"),
                             {{"{{#", "{{^_}}{{/_}}{{#"},
                              {"{{^", "{{^_}}{{/_}}{{^"},
                              {"{{!", "{{^_}}{{/_}}{{!"}});
}

// Returns the code inside a header's namespace. Blank lines and comments are
// left out, to leave room for the case's data.
std::string CodeOf(absl::string_view header) {
  header = header.substr(0, header.rfind("}  // namespace"));
  std::string code;
  for (absl::string_view line : absl::StrSplit(header, '\n')) {
    line = absl::StripTrailingAsciiWhitespace(line.substr(0, line.find("//")));
    if (!line.empty() && line[0] != '#' && !absl::StartsWith(line, "namespace"))
      absl::StrAppend(&code, "\n", line);
  }
  return code;
}

// Returns the definition of one type, from a header that holds more.
std::string TypeOf(absl::string_view header, absl::string_view declaration) {
  header.remove_prefix(header.find(declaration));
  return CodeOf(header.substr(0, header.find("\n};") + 3));
}

}  // namespace

std::string RenderProgram(const std::string& name, const TemplateData& data) {
  mustache::data root =
      sys::ToMustacheData(data, [](std::string code) { return code; });
  for (const auto& [file, text] : {std::pair("program.cc", &CppProgram),
                                   {"legacy_program.cc", CppLegacyProgram},
                                   {"basics.cc", CppBasics},
                                   {"guarded_runs.cc", CppGuardedRuns},
                                   {"host_checks.cc", CppHostChecks},
                                   {"gpu_checks.cc", CppGpuChecks},
                                   {"compile.cc", CppCompile},
                                   {"contention.cc", CppContention},
                                   {"program.py", PythonProgram},
                                   {"host_checks.py", PythonHostChecks},
                                   {"gpu_checks.py", PythonGpuChecks},
                                   {"draws.py", PythonDraws},
                                   {"plain.py", PythonPlain},
                                   {"torch.py", TorchProgram},
                                   {"torch_legacy.py", TorchLegacy},
                                   {"kernels.cu", CudaKernels},
                                   {"attention.cu", CudaAttention},
                                   {"norm.cu", CudaNorm}})
    root.set(file, AsPartial(text()));
  root.set("contention_kernels_h", CodeOf(ContentionKernelsHeader()));
  root.set("late_copies_h",
           TypeOf(ContentionKernelsHeader(), "struct LateCopies "));
  root.set("damage_h", CodeOf(DamageHeader()));
  root.set("element_access_h", CodeOf(ElementAccessHeader()));
  root.set("placement_h", TypeOf(CaseHeader(), "enum class Placement ") +
                              CodeOf(PlacementHeader()));
  root.set("values_h", TypeOf(DataTypeHeader(), "struct NumberFormat ") +
                           CodeOf(SplitMixHeader()) +
                           CodeOf(NumberBitsHeader()) +
                           CodeOf(GeneratedValuesHeader()));
  mustache::mustache program(absl::StrCat("{{>", name, "}}\n"));
  program.set_custom_escape([](const std::string& code) { return code; });
  const std::string text = program.render(root);
  return name.ends_with(".py") ? WrapPython(text) : text;
}

}  // namespace tensorsift::reproducer

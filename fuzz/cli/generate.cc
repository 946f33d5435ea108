// `tensorsift generate`: writes generated cases to files without running them.

#include <iostream>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include "engine/graph/case_json.h"
#include "engine/graph/status_macros.h"
#include "fuzz/cli/commands.h"
#include "fuzz/generate/generator.h"

namespace tensorsift::cli {

absl::Status GenerateCommand(const GenerateArguments& arguments,
                             Account& /*account*/) {
  const std::vector<generate::Focus> focuses = arguments.focuses.empty()
                                                   ? generate::DefaultFocuses()
                                                   : arguments.focuses;
  TS_RETURN_IF_ERROR(sys::MakeFolder(arguments.out));
  generate::Rng rng(arguments.seed);
  for (int64_t i = 0; i < arguments.count; ++i) {
    const generate::Focus focus = focuses[i % focuses.size()];
    const std::string text = FormatCase(generate::Generate(rng, focus));
    const sys::Path file =
        arguments.out /
        absl::StrFormat("%s_%d_%06d.json", Name(focus), arguments.seed, i);
    if (sys::ReadFile(file).value_or(text) != text)
      return absl::InvalidArgumentError(
          absl::StrCat(file.string(),
                       " already holds another case; give --out a new folder"));
    TS_RETURN_IF_ERROR(sys::WriteFile(file, text));
  }
  std::cout << "Wrote " << arguments.count << " cases to "
            << arguments.out.string() << " with --seed " << arguments.seed
            << "\n";
  return absl::OkStatus();
}

}  // namespace tensorsift::cli

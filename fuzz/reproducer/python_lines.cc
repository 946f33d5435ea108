// Chooses where generated statements and comments are broken.

#include "fuzz/reproducer/python_lines.h"

#include <optional>
#include <tuple>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

namespace tensorsift::reproducer {

namespace {

// A space at which a line can be broken.
struct Break {
  size_t column;
  int depth;  // How many brackets are open there.
};

// Returns the best break of a line at whose start `depth` brackets are open. It
// lies in the line's second half, after a comma, inside few brackets and far to
// the right, in this order of importance.
std::optional<Break> FindBreak(absl::string_view line, int depth) {
  const auto merit = [&](const Break& at) {
    return std::tuple(at.column > kPythonColumns / 2,
                      line[at.column - 1] == ',', -at.depth, at.column);
  };
  std::optional<Break> best;
  bool is_in_string = false;
  for (size_t i = line.find_first_not_of(' '); i <= kPythonColumns; ++i) {
    if (line[i] == '"') is_in_string = !is_in_string;
    if (is_in_string) continue;
    if (absl::StrContains("([{", line[i])) ++depth;
    if (absl::StrContains(")]}", line[i])) --depth;
    const Break here{i, depth};
    if (line[i] == ' ' && depth > 0 && (!best || merit(here) > merit(*best)))
      best = here;
  }
  return best;
}

void AppendWrapped(absl::string_view line, std::string& text) {
  const size_t indent = line.find_first_not_of(' ');
  const size_t word_end = line.find(' ', indent);
  const absl::string_view first_word = line.substr(indent, word_end - indent);
  const bool is_comment = first_word == "#" || first_word == "//";
  const std::string continuation =
      is_comment ? std::string(line.substr(0, word_end + 1))
                 : std::string(indent + 4, ' ');
  // `start` and `line` together are what remains of the line.
  std::string start;
  int depth = 0;
  while (start.size() + line.size() > kPythonColumns) {
    const std::string head =
        absl::StrCat(start, line.substr(0, kPythonColumns + 1 - start.size()));
    const std::optional<Break> at =
        is_comment ? Break{head.rfind(' '), 0} : FindBreak(head, depth);
    if (!at || at->column <= continuation.size()) break;
    absl::StrAppend(&text, head.substr(0, at->column), "\n");
    line.remove_prefix(at->column + 1 - start.size());
    start = continuation;
    depth = at->depth;
  }
  absl::StrAppend(&text, start, line);
}

}  // namespace

std::vector<std::string> ChainCalls(const std::string& subject,
                                    const std::vector<std::string>& calls,
                                    size_t room) {
  std::vector<std::string> statements;
  for (const std::string& call : calls) {
    if (statements.empty() || statements.back().size() + call.size() >= room)
      statements.push_back(subject);
    absl::StrAppend(&statements.back(), ".", call);
  }
  return statements;
}

std::string WrapPython(absl::string_view program) {
  std::string text;
  for (const absl::string_view line : absl::StrSplit(program, '\n')) {
    if (line.size() > kPythonColumns) {
      AppendWrapped(line, text);
    } else {
      absl::StrAppend(&text, line);
    }
    text += '\n';
  }
  text.pop_back();
  return text;
}

}  // namespace tensorsift::reproducer

// Keeps the lines of generated Python within the width that linters allow.

#ifndef TENSORSIFT_FUZZ_REPRODUCER_PYTHON_LINES_H_
#define TENSORSIFT_FUZZ_REPRODUCER_PYTHON_LINES_H_

#include <string>
#include <vector>

#include <absl/strings/string_view.h>

namespace tensorsift::reproducer {

inline constexpr size_t kPythonColumns = 100;

// Returns `subject` with the method calls chained to it, in as few statements
// of at most `room` columns as will hold them.
std::vector<std::string> ChainCalls(const std::string& subject,
                                    const std::vector<std::string>& calls,
                                    size_t room);

// Breaks each long line of code at spaces inside its brackets, and each long
// line that is a comment between words. The same serves for the CUDA source
// that a program holds in a string. String literals stay whole.
std::string WrapPython(absl::string_view program);

}  // namespace tensorsift::reproducer

#endif  // TENSORSIFT_FUZZ_REPRODUCER_PYTHON_LINES_H_

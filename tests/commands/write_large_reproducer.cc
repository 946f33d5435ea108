// Prints the large form of a case's reproducer, which makes its data on the
// GPU, even if the case is small enough for the tests to run it on the host.
//
// Usage: write_large_reproducer cpp|python < CASE

#include <iostream>
#include <iterator>
#include <string>

#include "engine/graph/case_json.h"
#include "engine/graph/status_macros.h"
#include "fuzz/reproducer/reproducer.h"

namespace tensorsift {
namespace {

absl::Status Print(absl::string_view name) {
  const std::optional<cudnn::Language> language =
      FromName<cudnn::Language>(name);
  if (!language) return absl::InvalidArgumentError("give cpp or python");
  const std::string text(std::istreambuf_iterator<char>(std::cin), {});
  TS_ASSIGN_OR_RETURN(const Case test_case, ParseCase(text));
  TS_ASSIGN_OR_RETURN(
      const std::string program,
      reproducer::WriteLargeReproducer(
          test_case,
          {.tensor_core = true, .narrows_inputs = true, .propagates_nan = true},
          *language, {}));
  std::cout << program;
  return absl::OkStatus();
}

}  // namespace
}  // namespace tensorsift

int main(int argc, char** argv) {
  const absl::Status status = tensorsift::Print(argc == 2 ? argv[1] : "");
  if (!status.ok()) std::cerr << status.message() << "\n";
  return status.ok() ? 0 : 2;
}

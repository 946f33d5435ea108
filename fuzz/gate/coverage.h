#ifndef TENSORSIFT_FUZZ_GATE_COVERAGE_H_
#define TENSORSIFT_FUZZ_GATE_COVERAGE_H_

// How much of the user's program a gate's cases stand for, from capture.json.

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include "fuzz/gate/results.h"
#include "fuzz/import/capture_record.h"
#include "fuzz/system/files.h"

namespace tensorsift {

struct Coverage {
  int64_t calls = 0;  // All that the program was seen to make into cuDNN.
  std::map<uint64_t, int64_t> calls_by_case;  // By CaseResult::Key.
  std::vector<LeftOut> left_out;
  std::set<std::string> assumed;
  bool allows_unchecked = false;  // Whether the user accepts what is left out.

  // Adds the record of a folder. A case that it names and that is not among the
  // gate's `cases` is left out too.
  void Add(const Path& folder, const CaptureRecord& record,
           const std::vector<CaseResult>& cases);

  bool operator==(const Coverage&) const = default;
};

// NOLINTNEXTLINE(readability-identifier-naming): the library fixes these names.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Coverage, calls, calls_by_case, left_out,
                                   assumed, allows_unchecked)

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_GATE_COVERAGE_H_

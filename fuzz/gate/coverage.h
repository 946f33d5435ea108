// How much of the user's program the gate's cases cover, according to the
// capture.json files beside them.

#ifndef TENSORSIFT_FUZZ_GATE_COVERAGE_H_
#define TENSORSIFT_FUZZ_GATE_COVERAGE_H_

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include "fuzz/gate/results.h"
#include "fuzz/import/capture_record.h"
#include "fuzz/system/files.h"

namespace tensorsift::gate {

struct Coverage {
  int64_t calls = 0;  // All calls into cuDNN that the program was seen to make.
  // The calls that each case covers, keyed by CaseResult::Key.
  std::map<uint64_t, int64_t> calls_by_case;
  // What the program did in cuDNN that no case covers.
  std::vector<importer::LeftOut> left_out;
  // What the importer had to assume, because the logs did not say it.
  std::set<std::string> assumed;
  // Whether the gate may be green although `left_out` has entries.
  bool allows_unchecked = false;

  // Adds the capture.json of `folder`. A case that the record names and that is
  // not among the gate's `cases` counts as left out.
  void Add(const sys::Path& folder, const importer::CaptureRecord& record,
           const std::vector<CaseResult>& cases);

  bool operator==(const Coverage&) const = default;
};

// NOLINTNEXTLINE(readability-identifier-naming): the library fixes these names.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Coverage, calls, calls_by_case, left_out,
                                   assumed, allows_unchecked)

}  // namespace tensorsift::gate

#endif  // TENSORSIFT_FUZZ_GATE_COVERAGE_H_
